#include "smooth/grid/survey/hidden_channels.hpp"

#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <vector>

#include "smooth/grid/survey/patches.hpp"
#include "support/parallel.hpp"

namespace locbayes::grid {
namespace {

// A row for each of some boxes across the axis, with their mean in each slice. Means show faint
// structure that single cells would hide.
Eigen::MatrixXd box_means(const Source& source, std::size_t axis) {
  const MultiIndex& shape = source.shape();
  const Offset slices = shape[axis];
  const std::size_t down = axis == 0 ? 1 : 0;
  const std::size_t across = axis == 2 ? 1 : 2;
  Offset side = 4;
  while (side > 1 && (shape[down] / side) * (shape[across] / side) < 4 * slices) side /= 2;
  const Offset columns = shape[across] / side;
  const Offset boxes = shape[down] / side * columns;
  const Offset wanted = std::min(boxes, std::max<Offset>(4 * slices, 1024));
  Eigen::MatrixXd means(wanted, slices);
  Eigen::VectorXd y(slices), root(slices);
  Offset rows = 0;
  for (Offset k = 0; k < wanted; ++k) {
    checkpoint();
    const Offset box = k * boxes / wanted + k * k % (boxes / wanted);
    bool whole = true;
    means.row(rows).setZero();
    for (Offset i = 0; i < side * side && whole; ++i) {
      MultiIndex cell(3, 0);
      cell[down] = box / columns * side + i / side;
      cell[across] = box % columns * side + i % side;
      source.read(cell, axis, slices, y.data(), root.data());
      means.row(rows) += y / (side * side);
      whole = root.minCoeff() > 0;
    }
    rows += whole ? 1 : 0;
  }
  return means.topRows(rows);
}

// The slices for each picture that they blend, or 0 if they are no such blends
double slices_per_picture(Eigen::MatrixXd means) {
  const Eigen::Index slices = means.cols();
  if (means.rows() < 3 * slices) return 0;
  means.rowwise() -= means.colwise().mean().eval();
  const Eigen::RowVectorXd sizes = means.cwiseAbs().colwise().maxCoeff();
  if (!(sizes.minCoeff() > 0) || !sizes.allFinite()) return 0;
  means.array().rowwise() /= sizes.array();
  Eigen::MatrixXd covariance = means.transpose() * means;
  covariance.diagonal() *= 1 + 1e-10;
  checkpoint();
  // A slice's noise is what the others cannot predict of it, which has the variance 1 / (C⁻¹)ᵢᵢ.
  const double aspect = static_cast<double>(slices) / means.rows();
  const Eigen::MatrixXd inverse = covariance.llt().solve(Eigen::MatrixXd::Identity(slices, slices));
  const Eigen::VectorXd per_sd = (inverse.diagonal() * (1 - aspect)).cwiseSqrt();
  checkpoint();
  const Eigen::VectorXd values =
      Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(
          per_sd.asDiagonal() * covariance * per_sd.asDiagonal(), Eigen::EigenvaluesOnly)
          .eigenvalues();
  // Noise alone reaches Marchenko and Pastur's edge, which has some leeway here.
  const double edge = 1.2 * std::pow(1 + std::sqrt(aspect), 2);
  const auto rank = static_cast<double>((values.array() > edge).count());
  // The eigenvalues of curved bodies fall as 1 / k², and those of blends far faster.
  return rank > 0 && values.maxCoeff() > 30 * rank * rank * edge ? slices / rank : 0;
}

}  // namespace

// In any other picture, a cell is at least as like the next one as the one after that.
bool is_mosaic(const Source& source) {
  const MultiIndex& shape = source.shape();
  if (shape.size() != 2 || std::min(shape[0], shape[1]) < 2 * kPatchSide) return false;
  const std::vector<SurveyPatch> patches = read_patches(source);
  for (const bool down : {false, true}) {
    double farther = 0;
    double nearer = 0;
    for (const SurveyPatch& patch : patches) {
      const Offset step = down ? patch.columns : 1;
      for (Offset i = 0; i + 2 * step < patch.cells(); ++i) {
        if (!down && i % patch.columns + 2 >= patch.columns) continue;
        if (patch.root[i] == 0 || patch.root[i + step] == 0 || patch.root[i + 2 * step] == 0)
          continue;
        const double first = std::abs(patch.given[i + step] - patch.given[i]);
        const double second = std::abs(patch.given[i + 2 * step] - patch.given[i]);
        farther += first > second ? 1 : 0;
        nearer += first < second ? 1 : 0;
      }
    }
    const double both = farther + nearer;
    if (farther - nearer <= 0.1 * both + 5 * std::sqrt(both)) return false;
  }
  return true;
}

std::optional<std::size_t> axis_of_low_rank(const Source& source) {
  constexpr Offset kFewestSlices = 8;
  constexpr Offset kMostSlices = 512;
  const MultiIndex& shape = source.shape();
  std::optional<std::size_t> found;
  // A volume's own windows pool about as many slices.
  double most = kFewestSlices - 0.5;
  for (std::size_t axis = 0; axis < 3 && shape.size() == 3; ++axis) {
    const Offset narrowest = std::min(shape[(axis + 1) % 3], shape[(axis + 2) % 3]);
    if (shape[axis] < kFewestSlices || shape[axis] > kMostSlices || narrowest < 4 * kPatchSide)
      continue;
    if (const double pooled = slices_per_picture(box_means(source, axis)); pooled > most) {
      most = pooled;
      found = axis;
    }
  }
  return found;
}

}  // namespace locbayes::grid
