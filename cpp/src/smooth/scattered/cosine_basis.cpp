// With two axes, cos a cos b = (cos(a + b) + cos(a - b)) / 2 turns the M²/2 products of M cosines
// into 4M cosines. That makes a point of a plane many times cheaper.
#include "smooth/scattered/cosine_basis.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

constexpr std::size_t kBlock = 128;
constexpr std::size_t kTask = 16 * kBlock;

// Rows 0 to `top` of cos kθ, by Chebyshev's recurrence
LOCBAYES_VECTORISED void fill_cosines(const double* x, std::size_t length, int top, Rows out) {
#pragma omp simd
  for (std::size_t i = 0; i < length; ++i) {
    out[0][i] = 1;
    out[1][i] = x[i] * (kCosineRate - kCosineCubic * x[i] * x[i]);
  }
  for (int k = 2; k <= top; ++k) {
#pragma omp simd
    for (std::size_t i = 0; i < length; ++i) {
      out[k][i] = 2 * out[1][i] * out[k - 1][i] - out[k - 2][i];
    }
  }
}

// The cosines of one block of points along each axis
class CosineTable {
 public:
  explicit CosineTable(std::vector<int> tops) : tops_(std::move(tops)), first_{0} {
    for (const int top : tops_) first_.push_back(first_.back() + std::max(top, 1) + 1);
    table_.reshape(first_.back(), kBlock);
  }

  void load(const PointSet& locations, std::size_t first, std::size_t length) {
    for (int axis = 0; axis < locations.axes; ++axis) {
      fill_cosines(locations.at[axis] + first, length, tops_[axis], table_.from(first_[axis], 0));
    }
  }

  ConstRows along(int axis) const { return table_.from(first_[axis], 0); }

  void expand(const Cosines& cosines, std::size_t length, Rows out) const {
    for (std::size_t k = 0; k < cosines.size(); ++k) {
      const auto factor = [&](int j) { return along(cosines[k].axis[j])[cosines[k].frequency[j]]; };
      multiply(factor(0), factor(1), length, out[k]);
      if (cosines[k].frequency[2] > 0) multiply(out[k], factor(2), length, out[k]);
    }
  }

 private:
  std::vector<int> tops_;
  std::vector<int> first_;
  Matrix table_;
};

std::vector<int> top_frequencies(const Cosines& cosines, int axes) {
  std::vector<int> tops(axes);
  for (const Cosine& cosine : cosines) {
    for (int j = 0; j < kMostFactors; ++j) {
      tops[cosine.axis[j]] = std::max<int>(tops[cosine.axis[j]], cosine.frequency[j]);
    }
  }
  return tops;
}

std::vector<std::array<int, 2>> plane_frequencies(const Cosines& cosines) {
  std::vector<std::array<int, 2>> frequencies(cosines.size());
  for (std::size_t k = 0; k < cosines.size(); ++k) {
    for (int j = 0; j < 2; ++j) frequencies[k][cosines[k].axis[j]] += cosines[k].frequency[j];
  }
  return frequencies;
}

// Calls `visit` on the four cosines whose mean is the product of two cosines of a plane.
template <class Visit>
void for_product(const std::array<int, 2>& a, const std::array<int, 2>& b, const Visit& visit) {
  for (const int j : {a[0] + b[0], std::abs(a[0] - b[0])}) {
    for (const int k : {a[1] + b[1], std::abs(a[1] - b[1])}) visit(j, k);
  }
}

// The total of what `add(cosines, first, length, scratch, sum)` gives for each block of points
template <class Add>
Matrix sum_over_blocks(const PointSet& locations, const std::vector<int>& tops, int side, int rows,
                       int threads, const Add& add) {
  constexpr std::size_t kMostParts = 8;
  const std::size_t parts = std::min(kMostParts, 1 + locations.count / (2 * kTask));
  const std::size_t blocks = (locations.count + kBlock - 1) / kBlock;
  std::vector<Matrix> sums(parts);
  parallel_for(parts, threads, [&](std::size_t part) {
    sums[part] = Matrix(rows, side);
    CosineTable table(tops);
    Matrix scratch;
    scratch.reshape(side, kBlock);
    for (std::size_t block = blocks * part / parts; block < blocks * (part + 1) / parts; ++block) {
      checkpoint();
      const std::size_t first = block * kBlock;
      const std::size_t length = std::min(kBlock, padded(locations.count) - first);
      table.load(locations, first, length);
      add(table, first, length, scratch, sums[part]);
    }
  });
  for (std::size_t part = 1; part < parts; ++part) {
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < side; ++j) sums[0][i][j] += sums[part][i][j];
    }
  }
  return std::move(sums[0]);
}

void copy_coordinates(const PointSet& locations, std::size_t first, std::size_t length, Rows out) {
  for (int k = 0; k < locations.coordinates; ++k)
    std::copy_n(locations.at[k] + first, length, out[k]);
}

LOCBAYES_VECTORISED void add_columns(ConstRows a, ConstRows b, int count, std::size_t length,
                                     double* out) {
  for (int k = 0; k < count; ++k) {
#pragma omp simd
    for (std::size_t i = 0; i < length; ++i) out[i] += a[k][i] * b[k][i];
  }
}

}  // namespace

CosineProducts::CosineProducts(const PointSet& locations, const double* weight, const double* y,
                               int top, int threads)
    : locations_(locations), weight_(weight), y_(y), top_(top), threads_(threads) {
  if (locations.axes > 2) return;
  const int side = 2 * top + 1;
  const int others = locations.coordinates + 1;
  const int among = side + others * (top + 1);
  plane_ = sum_over_blocks(
      locations, {2 * top, 2 * top}, std::max(side, others + 1), among + others, threads,
      [&](const CosineTable& table, std::size_t first, std::size_t length, Rows other, Rows sum) {
        add_products(table.along(0), side, table.along(1), side, weight + first, length, sum);
        copy_coordinates(locations, first, length, other);
        std::copy_n(y + first, length, other[others - 1]);
        add_products(other, others, other, others, weight + first, length, sum.from(among, 0));
        for (int k = 0; k < others; ++k) {
          multiply(weight + first, other[k], length, other[k]);
          add_products(table.along(0), top + 1, table.along(1), top + 1, other[k], length,
                       sum.from(side + k * (top + 1), 0));
        }
      });
}

Matrix CosineProducts::operator()(const Cosines& cosines) const {
  const int count = static_cast<int>(cosines.size());
  const int others = locations_.coordinates + 1;
  const int all = count + others;
  if (locations_.axes > 2) {
    return sum_over_blocks(locations_, top_frequencies(cosines, locations_.axes), all, all,
                           threads_,
                           [&](const CosineTable& table, std::size_t first, std::size_t length,
                               Rows values, Rows sum) {
                             table.expand(cosines, length, values);
                             copy_coordinates(locations_, first, length, values.from(count, 0));
                             std::copy_n(y_ + first, length, values[all - 1]);
                             add_products(values, all, values, all, weight_ + first, length, sum);
                           });
  }
  const std::vector<std::array<int, 2>> frequencies = plane_frequencies(cosines);
  const auto with_other = [&](int k) { return plane_.from(2 * top_ + 1 + k * (top_ + 1), 0); };
  Matrix products;
  products.reshape(all, all);
  for (int a = 0; a < count; ++a) {
    for (int b = a; b < count; ++b) {
      double sum = 0;
      for_product(frequencies[a], frequencies[b], [&](int j, int k) { sum += plane_[j][k]; });
      products[a][b] = sum / 4;
    }
    for (int k = 0; k < others; ++k) {
      products[a][count + k] = with_other(k)[frequencies[a][0]][frequencies[a][1]];
    }
  }
  for (int k = 0; k < others; ++k) {
    std::copy_n(with_other(others)[k], others, products[count + k] + count);
  }
  return products;
}

CosineSum::CosineSum(int axes, Cosines cosines, std::vector<double> mean, const Matrix* covariance)
    : cosines_(std::move(cosines)), mean_(std::move(mean)) {
  const int count = static_cast<int>(cosines_.size());
  const int terms = static_cast<int>(mean_.size());
  const auto empty_form = [](int a, int b) { return BilinearForm{Matrix(a, b), {a, b}}; };
  const auto twice_above = [&](int a, int b) { return (*covariance)[a][b] * (a == b ? 1 : 2); };
  const auto triangle_from = [&](int first) {
    BilinearForm form = empty_form(terms - first, terms - first);
    for (int a = first; a < terms; ++a) {
      for (int b = a; b < terms; ++b) form.factors[a - first][b - first] = twice_above(a, b);
    }
    return form;
  };
  if (axes > 2) {
    if (covariance != nullptr) variance_ = triangle_from(0);
    return;
  }
  const std::vector<int> tops = top_frequencies(cosines_, axes);
  const auto frequencies = plane_frequencies(cosines_);
  const auto sum_of_cosines = [&](const auto& coefficient) {
    BilinearForm form = empty_form(tops[0] + 1, tops[1] + 1);
    for (int a = 0; a < count; ++a) {
      form.factors[frequencies[a][0]][frequencies[a][1]] = coefficient(a);
    }
    return form;
  };
  plane_mean_ = sum_of_cosines([&](int a) { return mean_[a]; });
  if (covariance == nullptr) return;
  variance_ = triangle_from(count);
  for (int b = count; b < terms; ++b) {
    with_coordinate_.push_back(sum_of_cosines([&](int a) { return twice_above(a, b); }));
  }
  among_cosines_ = empty_form(2 * tops[0] + 1, 2 * tops[1] + 1);
  for (int a = 0; a < count; ++a) {
    for (int b = a; b < count; ++b) {
      const double entry = twice_above(a, b) / 4;
      for_product(frequencies[a], frequencies[b],
                  [&](int j, int k) { among_cosines_.factors[j][k] += entry; });
    }
  }
}

void CosineSum::BilinearForm::add(ConstRows a, ConstRows b, std::size_t length, Rows four,
                                  double* out) const {
  for (int k = 0; k < sides[1]; k += 4) {
    for (int j = 0; j < 4; ++j) std::fill_n(four[j], length, 0.0);
    const int depth = a.data == b.data ? std::min(k + 4, sides[0]) : sides[0];
    add_four_combinations(factors.from(0, k), a, depth, length, four);
    add_columns(four, b.from(k, 0), std::min(4, sides[1] - k), length, out);
  }
}

void CosineSum::evaluate(const PointSet& locations, double* value, double* variance,
                         int threads) const {
  const bool plane = locations.axes == 2;
  // The cosines of a plane are never written out.
  const int expanded = plane ? 0 : static_cast<int>(cosines_.size());
  const int rows = expanded + locations.coordinates;
  std::vector<int> tops = top_frequencies(cosines_, locations.axes);
  if (plane && variance != nullptr) tops = {2 * tops[0], 2 * tops[1]};
  parallel_for((locations.count + kTask - 1) / kTask, threads, [&](std::size_t task) {
    CosineTable table(tops);
    Matrix terms;
    terms.reshape(rows, kBlock);
    Matrix four(4, kBlock);
    Matrix crossed(with_coordinate_.size(), kBlock);
    const ConstRows a = table.along(0);
    const ConstRows b = table.along(1);
    const std::size_t end = std::min(padded(locations.count), (task + 1) * kTask);
    for (std::size_t first = task * kTask; first < end; first += kBlock) {
      const std::size_t length = std::min(kBlock, end - first);
      table.load(locations, first, length);
      if (!plane) table.expand(cosines_, length, terms);
      copy_coordinates(locations, first, length, terms.from(expanded, 0));
      combine(&mean_[mean_.size() - rows], terms, rows, length, value + first);
      if (plane) plane_mean_.add(a, b, length, four, value + first);
      if (variance == nullptr) continue;
      std::fill_n(variance + first, length, 0.0);
      variance_.add(terms, terms, length, four, variance + first);
      if (!plane) continue;
      among_cosines_.add(a, b, length, four, variance + first);
      for (int k = 0; k < rows; ++k) {
        std::fill_n(crossed[k], length, 0.0);
        with_coordinate_[k].add(a, b, length, four, crossed[k]);
      }
      add_columns(crossed, terms, rows, length, variance + first);
    }
  });
}

}  // namespace locbayes::scattered
