#include "smooth/kriging/matern.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::kriging {
namespace {

constexpr double kJitter = 1e-12;  // of the variance, which keeps the factorisation sound

// The three are exp(-d) times 1, 1 + d and 1 + d + d² / 3. `rough` and `smooth` are the shares of
// the first and the last.
LOCBAYES_VECTORISED void blend(Span<double> distances, double variance, double rough,
                               double smooth) {
  for (double& d : distances)
    d = variance * simd::exp(-simd::min(d, 600.0)) * (1 + (1 - rough) * d + smooth * d * d / 3);
}

// Runs along the path show the detail, and the same over every so many stations the wider shape.
std::vector<std::vector<Index>> blocks_of(std::size_t count) {
  constexpr std::size_t kLength = 64;
  constexpr std::size_t kRuns = 6;
  const auto run = [&](std::size_t first, std::size_t stride) {
    std::vector<Index> block;
    for (std::size_t i = first; i < count && block.size() < kLength; i += stride)
      block.push_back(static_cast<Index>(i));
    return block;
  };
  std::vector<std::vector<Index>> blocks;
  blocks.reserve(2 * kRuns);
  const std::size_t runs = std::clamp<std::size_t>(count / kLength, 1, kRuns);
  for (std::size_t k = 0; k < runs; ++k) blocks.push_back(run(k * count / runs, 1));
  for (std::size_t stride = count / kLength; stride > 2; stride /= 8)
    blocks.push_back(run((count - stride * kLength) / 2, stride));
  return blocks;
}

// Each station's error given the earlier ones of its block, and the logarithm of its sd. A block's
// first station only sets the level.
struct BlockErrors {
  BlockErrors(const MaternModel& model, const Stations& stations,
              const std::vector<std::vector<Index>>& blocks) {
    for (const std::vector<Index>& block : blocks) {
      const Eigen::MatrixXd all = model.covariance(stations, block);
      const auto size = all.rows() - 1;
      const Eigen::VectorXd shared = all.col(0).tail(size).array() - all(0, 0) / 2;
      const Eigen::LLT<Eigen::MatrixXd> factor(
          (all.bottomRightCorner(size, size).colwise() - shared).rowwise() - shared.transpose());
      is_sound = is_sound && factor.info() == Eigen::Success;
      Eigen::VectorXd y(size);
      for (int i = 0; i < size; ++i) y[i] = stations.mean[block[i + 1]] - stations.mean[block[0]];
      y = factor.matrixL().solve(y);
      error.conservativeResize(error.size() + size);
      log_sd.conservativeResize(error.size());
      error.tail(size) = y.array() * factor.matrixLLT().diagonal().array();
      log_sd.tail(size) = factor.matrixLLT().diagonal().array().log();
    }
  }

  Eigen::ArrayXd scores() const { return error * (-log_sd).exp(); }
  double log_likelihood() const {
    return is_sound ? -(log_sd + scores().square() / 2).sum() : -kInfinity;
  }

  Eigen::ArrayXd error, log_sd;
  bool is_sound = true;
};

// The parameters are free on the whole line, and have normal priors about 0 with these sds: the
// variance, the nugget, the smoothness, the range, and the ratio of each other axis's range to it.
constexpr std::array kPriorSd{10.0, 8.0, 2.0, 1.5, 1.0, 1.0};

MaternModel model_at(const Eigen::VectorXd& theta, const MaternModel& usual) {
  MaternModel model = usual;
  model.variance *= std::exp(theta[0]);
  model.nugget *= std::exp(theta[1]);
  model.smoothness = 1.5 + std::tanh(theta[2] / 2);
  for (int k = 0; k + 3 < theta.size(); ++k)
    model.ranges[k] *= std::exp(theta[3] + (k > 0 ? theta[3 + k] : 0));
  return model;
}

}  // namespace

Location MaternModel::scaled(const Location& at) const {
  return {at[0] / ranges[0], at[1] / ranges[1], at[2] / ranges[2]};
}

// A little of the rougher kind goes a long way, hence the cubes.
void MaternModel::covariances(Span<double> distances) const {
  const double rough = std::pow(std::max(1.5 - smoothness, 0.0), 3);
  blend(distances, variance, rough, 1 - std::pow(std::min(2.5 - smoothness, 1.0), 3));
}

double MaternModel::noise(const Stations& stations, Index k) const {
  return nugget / stations.row_weight[k] + stations.scatter[k] + kJitter * variance;
}

Eigen::MatrixXd MaternModel::covariance(const Stations& stations,
                                        const std::vector<Index>& some) const {
  const std::size_t size = some.size();
  std::vector<Location> at(size);
  for (std::size_t i = 0; i < size; ++i) at[i] = scaled(stations.at[some[i]]);
  Buffer<double> packed(size * (size + 1) / 2);
  for (std::size_t j = 0, k = 0; j < size; ++j) {
    for (std::size_t i = j; i < size; ++i) packed[k++] = std::sqrt(squared_distance(at[i], at[j]));
  }
  covariances(packed);
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(size, size);
  for (std::size_t j = 0, k = 0; j < size; k += size - j++) {
    double* column = matrix.data() + j * (size + 1);
    std::copy_n(&packed[k], size - j, column);
    *column += noise(stations, some[j]);
  }
  return matrix;
}

// Fisher scoring, with the information Σ ∂v ∂vᵀ / sd² + 2 ∂ln sd ∂ln sdᵀ from differences
MaternModel fit_model(Eigen::VectorXd& theta, const Stations& stations, int axes, int threads) {
  constexpr double kNudge = 1e-2;
  constexpr int kMostSteps = 25;
  const std::size_t count = stations.mean.size();
  const std::vector<std::vector<Index>> blocks = blocks_of(count);
  const Eigen::Map<const Eigen::ArrayXd> y(stations.mean.data(), count);
  MaternModel usual;
  usual.variance = (y - y.mean()).square().mean() + 1e-200;
  usual.nugget = 0.01 * usual.variance * stations.row_weight[count / 2];
  if (theta.size() == 0) theta.setZero(3 + axes);
  const Eigen::ArrayXd prior =
      Eigen::Map<const Eigen::ArrayXd>(kPriorSd.data(), theta.size()).square().inverse();
  const auto errors_at = [&](const Eigen::VectorXd& at) {
    return BlockErrors(model_at(at, usual), stations, blocks);
  };
  const auto score = [&](const BlockErrors& errors, const Eigen::VectorXd& at) {
    return errors.log_likelihood() - (prior * at.array().square()).sum() / 2;
  };

  BlockErrors here = errors_at(theta);
  double gain = 1;
  for (int step = 0; step < kMostSteps && gain > 0.05 && here.is_sound; ++step) {
    Eigen::MatrixXd by_error(here.error.size(), theta.size()), by_sd = by_error;
    parallel_for(theta.size(), threads, [&](std::size_t k) {
      const auto j = static_cast<Eigen::Index>(k);
      const BlockErrors there = errors_at(theta + kNudge * Eigen::VectorXd::Unit(theta.size(), j));
      by_error.col(j) = (there.error - here.error) * (-here.log_sd).exp() / kNudge;
      by_sd.col(j) = (there.log_sd - here.log_sd) / kNudge;
    });
    const Eigen::ArrayXd z = here.scores();
    const Eigen::VectorXd slope = by_sd.transpose() * (z.square() - 1).matrix() -
                                  by_error.transpose() * z.matrix() -
                                  (prior * theta.array()).matrix();
    Eigen::MatrixXd information =
        by_error.transpose().lazyProduct(by_error) + 2 * by_sd.transpose().lazyProduct(by_sd);
    information.diagonal().array() += prior + 0.3;
    Eigen::VectorXd move = information.llt().solve(slope);
    move /= std::max(move.cwiseAbs().maxCoeff() / 3, 1.0);
    gain = 0;
    for (int tries = 0; tries < 4 && !(gain > 0); ++tries, move /= 3) {
      BlockErrors there = errors_at(theta + move);
      gain = score(there, theta + move) - score(here, theta);
      if (!(gain > 0)) continue;
      theta += move;
      here = std::move(there);
    }
  }
  return model_at(theta, usual);
}

}  // namespace locbayes::kriging
