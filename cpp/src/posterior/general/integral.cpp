#include "posterior/general/integral.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace locbayes {
namespace {

constexpr int kBlock = Lattice::kBlock;

// Affine functions of a node's first `dimensions` coordinates.
struct Planes {
  std::array<const double*, kMostIntegrated + 1> terms;
  int dimensions;

  Planes(const std::vector<Buffer<double>>& columns, int used) : terms{}, dimensions(used) {
    for (int j = 0; j <= used; ++j) terms[j] = columns[j].data();
  }
};

// The coordinates of some nodes. In the cloud they lie so far apart that they would evict one
// another from the cache.
struct NodeBlock {
  alignas(64) double v[kMostIntegrated][kBlock];

  LOCBAYES_INLINE NodeBlock(const double* nodes, std::ptrdiff_t count, int dimensions) {
    for (int j = 0; j < dimensions; ++j) {
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) v[j][k] = nodes[j * count + k];
    }
  }

  LOCBAYES_INLINE void evaluate(const Planes& planes, int i, double* value) const {
    const double constant = planes.terms[0][i];
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) value[k] = constant;
    for (int j = 0; j < planes.dimensions; ++j) {
      const double rate = planes.terms[j + 1][i];
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) value[k] += rate * v[j][k];
    }
  }
};

// `factor` times the least of the planes [first, last) at each node.
LOCBAYES_VECTORISED void least_plane(const Planes& planes, int first, int last, const double* nodes,
                                     int count, double factor, double* result) {
  for (int start = 0; start < count; start += kBlock) {
    const NodeBlock block(nodes + start, count, planes.dimensions);
    double least[kBlock];
    for (double& value : least) value = 1e100 / std::abs(factor);
    for (int i = first; i < last; ++i) {
      double value[kBlock];
      block.evaluate(planes, i, value);
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) least[k] = simd::min(least[k], value[k]);
    }
#pragma omp simd
    for (int k = 0; k < kBlock; ++k) result[start + k] = factor * least[k];
  }
}

// Each plane in turn, at `used` of the `count` nodes.
LOCBAYES_VECTORISED void all_planes(const Planes& planes, int rows, const double* nodes, int count,
                                    std::ptrdiff_t used, double* result) {
  for (int start = 0; start < used; start += kBlock) {
    const NodeBlock block(nodes + start, count, planes.dimensions);
    for (int i = 0; i < rows; ++i) {
      double value[kBlock];
      block.evaluate(planes, i, value);
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) result[i * used + start + k] = value[k];
    }
  }
}

LOCBAYES_VECTORISED void add_form(const QuadraticForm& form, int dimensions, bool linear,
                                  const double* nodes, int count, double* sums) {
  for (int start = 0; start < count; start += kBlock) {
    const NodeBlock block(nodes + start, count, dimensions);
    const double* curvature = form.curvature.data();
    for (int i = 0; i < dimensions; curvature += ++i) {
      double rate[kBlock];
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) rate[k] = form.slope[i] - curvature[i] / 2 * block.v[i][k];
      for (int j = 0; j < i && !linear; ++j) {
#pragma omp simd
        for (int k = 0; k < kBlock; ++k) rate[k] -= curvature[j] * block.v[j][k];
      }
#pragma omp simd
      for (int k = 0; k < kBlock; ++k) sums[start + k] += rate[k] * block.v[i][k];
    }
  }
}

LOCBAYES_VECTORISED void rule_out(int count, const double* slack, const double* low,
                                  const double* high, double* log_density) {
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    log_density[k] = (slack[k] >= 0) & (low[k] < high[k]) ? 0.0 : -kInfinity;
  }
}

LOCBAYES_VECTORISED void exponentiate(int count, double* values) {
  double peak = -kInfinity;
#pragma omp simd reduction(max : peak)
  for (int k = 0; k < count; ++k) peak = simd::max(values[k], peak);
#pragma omp simd
  for (int k = 0; k < count; ++k) values[k] = simd::exp(values[k] - peak);
}

}  // namespace

bool Integral::survey(Terms& terms, const Bell& bell, const Frames& window, double bound) {
  const Sites& sites = terms.problem().sites;
  const int size = terms.problem().size();
  // Where no force presses it against the walls, the bell touches them at 1 sd.
  const double scale = sites.form() == Likelihood::kBand ? 0.6 : 1;
  if (terms.digest.count > 4 * size && bell.lead > kNegligibleMode) {
    terms.condense({bell.mean, &bell.root, 1.5, 0, 6 * scale, true}, terms_.digest);
  } else {
    terms_.digest = terms.digest;
  }
  terms_.lay_out(window, bound);

  Cloud::Point origin{};
  Cloud::Axes axes{};
  for (int p = 0; p < size; ++p) {
    origin[p] = bell.mean[p];
    for (int q = 0; q <= p; ++q) axes[size - 1 - p][q] = scale * bell.root.row(p)[q];
  }
  cloud_.start_fibred(size, origin, axes);
  return cloud_.settle([&](double* density) { weigh(density); });
}

bool Integral::refine(bool for_tails) {
  const auto weigher = [&](double* density) { weigh(density); };
  if (cloud_.grade() == Cloud::Grade::kFine) return true;
  if (cloud_.grade() == Cloud::Grade::kPilot && !cloud_.refine(Cloud::Grade::kStandard, weigher)) {
    return false;
  }
  const double enough = std::min(0.4 * cloud_.count(), 1000.0) * (for_tails ? 2 : 1);
  return cloud_.effective() >= enough || cloud_.refine(Cloud::Grade::kFine, weigher);
}

const UniformMixture& Integral::marginal(const Vector& functional) {
  const auto size = static_cast<int>(functional.size());
  planes_.resize(size + 1);
  for (int j = 0; j <= size; ++j) {
    const Cloud::Point& point = j == 0 ? cloud_.origin() : cloud_.axis(j - 1);
    planes_[j].assign(1,
                      std::inner_product(functional.begin(), functional.end(), point.begin(), 0.0));
  }
  values_.resize(cloud_.count());
  all_planes({planes_, size}, 1, cloud_.nodes(), cloud_.count(), cloud_.count(), values_.data());
  marginal_.assign(cloud_.mass(), values_);
  return marginal_;
}

void Integral::project(const Design& design, std::vector<Buffer<double>>& planes) const {
  const int size = terms_.problem().size();
  planes.resize(size + 1);
  design.times(cloud_.origin().data(), planes[0]);
  for (int j = 0; j < size; ++j) design.times(cloud_.axis(j).data(), planes[j + 1]);
}

void Integral::confine(double* log_density) {
  const int size = terms_.problem().size();
  const int count = cloud_.count();
  project(terms_.walls, planes_);
  for (int i = 0; i < terms_.walls.count(); ++i) planes_[0][i] -= terms_.limits[i];
  const Planes across(planes_, size - 1);
  const double per_unit = 1 / cloud_.axis(size - 1)[0];
  for (Buffer<double>* column : {&low_, &high_, &values_}) column->resize(count);
  const auto least = [&](int first, int last, double factor, Buffer<double>& result) {
    if (first == last) return std::fill(result.begin(), result.end(), std::copysign(1e100, factor));
    least_plane(across, first, last, cloud_.nodes(), count, factor, result.data());
  };
  least(0, terms_.first_ceiling, -per_unit, low_);
  least(terms_.first_ceiling, terms_.first_upright, per_unit, high_);
  least(terms_.first_upright, terms_.walls.count(), 1, values_);
  cloud_.confine(low_.data(), high_.data());
  rule_out(count, values_.data(), low_.data(), high_.data(), log_density);
}

// The digest's form, in the cloud's coordinates.
void Integral::add_quadratic(double* log_density) {
  const QuadraticForm& sums = terms_.digest.sums;
  const int size = terms_.problem().size();
  if (sums.slope[0] == 0 && sums.curvature[0] == 0) return;
  const auto along = [&](int j) {
    return std::inner_product(pulled_.begin(), pulled_.end(), cloud_.axis(j).begin(), 0.0);
  };
  form_.clear(size);
  axis_.assign(cloud_.origin().begin(), cloud_.origin().begin() + size);
  sums.add_product(-1, axis_, pulled_ = sums.slope);
  for (int j = 0; j < size; ++j) form_.slope[j] = along(j);
  const bool linear = sums.curvature[0] == 0;
  for (int i = 0; i < size && !linear; ++i) {
    axis_.assign(cloud_.axis(i).begin(), cloud_.axis(i).begin() + size);
    pulled_.assign(size, 0);
    sums.add_product(1, axis_, pulled_);
    for (int j = 0; j <= i; ++j) form_.curvature[QuadraticForm::entry(i, j)] = along(j);
  }
  add_form(form_, size, linear, cloud_.nodes(), cloud_.count(), log_density);
}

void Integral::add_curved(double* log_density) {
  const Problem& problem = terms_.problem();
  const int rows = terms_.curved.count();
  if (rows == 0) return;
  project(terms_.curved, planes_);
  // A call of the law itself may be dear, and other batches should stay in the cache.
  const int batch = problem.sites.form() == Likelihood::kGeneral ? 1 << 14 : 1 << 12;
  const int step = kBlock * std::max(1, batch / kBlock / rows);
  for (int start = 0; start < cloud_.count(); start += step) {
    const int used = std::min(step, cloud_.count() - start);
    terms_.batch.f.resize(static_cast<std::size_t>(rows) * used);
    all_planes({planes_, problem.size()}, rows, cloud_.nodes() + start, cloud_.count(), used,
               terms_.batch.f.data());
    problem.sites.add_values(terms_.readings, used, terms_.batch, log_density + start);
  }
}

void Integral::weigh(double* density) {
  confine(density);
  add_quadratic(density);
  add_curved(density);
  exponentiate(cloud_.count(), density);
}

}  // namespace locbayes
