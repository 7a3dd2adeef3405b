// Exposes the kernels for scattered points to tests/test_scattered_kernels.py.
#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

#include "smooth/scattered/cosine_basis.hpp"
#include "smooth/scattered/tile.hpp"

using namespace locbayes;
using namespace locbayes::scattered;

namespace {

Matrix read(const double* values, std::size_t rows, std::size_t columns) {
  Matrix matrix(rows, columns);
  for (std::size_t i = 0; i < rows; ++i) std::copy_n(values + i * columns, columns, matrix[i]);
  return matrix;
}

void write(const Matrix& matrix, std::size_t rows, std::size_t columns, double* out) {
  for (std::size_t i = 0; i < rows; ++i) std::copy_n(matrix[i], columns, out + i * columns);
}

PointSet locations_of(const double* x, std::size_t axes, std::size_t count) {
  PointSet locations(static_cast<int>(axes), static_cast<int>(axes), count);
  locations.at = read(x, axes, count);
  return locations;
}

}  // namespace

extern "C" {

void invert(const double* matrix, std::size_t size, double* out) {
  write(invert_plus_identity(read(matrix, size, size), static_cast<int>(size)), size, size, out);
}

// `frequencies` has a row for each cosine and a column for each axis. `data` is the weights and y.
void cosines(const double* x, std::size_t axes, std::size_t count, const double* frequencies,
             std::size_t size, const double* data, const double* mean, const double* covariance,
             double* products, double* sums) {
  const PointSet locations = locations_of(x, axes, count);
  Cosines basis(size);
  for (std::size_t k = 0; k < size; ++k) {
    for (std::size_t axis = 0, j = 0; axis < axes; ++axis) {
      if (frequencies[k * axes + axis] == 0) continue;
      basis[k].axis[j] = static_cast<std::uint8_t>(axis);
      basis[k].frequency[j++] = static_cast<std::uint8_t>(frequencies[k * axes + axis]);
    }
  }
  const Matrix rows = read(data, 2, count);
  const std::size_t terms = size + axes;
  write(CosineProducts(locations, rows[0], rows[1], 9, 2)(basis), terms + 1, terms + 1, products);
  const Matrix spread = read(covariance, terms, terms);
  Matrix out(2, count);
  CosineSum(locations.axes, basis, {mean, mean + terms}, &spread)
      .evaluate(locations, out[0], out[1], 2);
  write(out, 2, count, sums);
}

// `data` is y, the precisions, the process and its leverage. Gives the tile's results at its own
// points, and its log weight and its share on the process.
void tile(const double* x, std::size_t count, const double* data, double* results, double* scores) {
  const PointSet locations = locations_of(x, 2, count);
  const Matrix rows = read(data, 4, count);
  const Monomials monomials({1, 1});
  std::vector<Index> points(count);
  std::iota(points.begin(), points.end(), 0);
  Patch patch(monomials);
  Extents frame;
  patch.gather({locations, rows[0], rows[1], rows[2], rows[3]}, points, frame);
  const TileFit fit(patch, patch.weight(), static_cast<double>(count), {3, true});
  const Tile kept(fit);
  Matrix out(Tile::kResults, count);
  kept.evaluate(patch.terms(), patch.length(), out);
  write(out, Tile::kResults, count, results);
  scores[0] = fit.log_weight();
  scores[1] = kept.on_process();
}
}
