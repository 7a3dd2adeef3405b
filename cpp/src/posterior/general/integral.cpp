#include "posterior/general/integral.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "posterior/bounded/design_rule.hpp"
#include "support/parallel.hpp"

namespace locbayes {
namespace {

constexpr auto kFinest = static_cast<int>(Cloud::Grade::kFinest);

double along(const Vector& functional, const Cloud::Point& axis) {
  return std::inner_product(functional.begin(), functional.end(), axis.begin(), 0.0);
}

// Reflects the axes across the fibres so that the first alone moves the functional. The lattice is
// at its most even along one coordinate.
void align(const Vector& functional, int across, Cloud::Axes& axes) {
  Cloud::Point normal{};
  for (int j = 0; j < across; ++j) normal[j] = along(functional, axes[j]);
  const auto square = [&] {
    return std::inner_product(normal.begin(), normal.end(), normal.begin(), 0.0);
  };
  normal[0] += std::sqrt(square());
  const double half_square = square() / 2;
  for (int p = 0; p <= across && half_square > 0; ++p) {
    double sum = 0;
    for (int j = 0; j < across; ++j) sum += normal[j] * axes[j][p];
    for (int j = 0; j < across; ++j) axes[j][p] -= normal[j] / half_square * sum;
  }
}

LOCBAYES_VECTORISED void rule_out(int count, const double* slack, const double* low,
                                  const double* high, double* log_density) {
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    log_density[k] = ((slack[k] >= 0) & (low[k] < high[k])) ? 0.0 : -kInfinity;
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

bool Integral::survey(Terms& terms, const Outline& bell, const Frames& window, double bound) {
  const Sites& sites = terms.problem().sites;
  const int size = terms.problem().size();
  // Where no force presses it against the walls, the bell touches them at 1 sd.
  const double scale = sites.form() == Likelihood::kBand ? 0.6 : 1;
  if (terms.digest.count > 4 * size && bell.lead() > kNegligibleMode) {
    terms.condense({bell.mean, &bell.root, 1.5, 0, 6 * scale, true}, terms_.digest);
  } else {
    terms_.digest = terms.digest;
  }
  terms_.lay_out(window, bound);
  terms_.curved.times(bell.mean.data(), terms_.readings.usual);
  all_factored_ = sites.factorise(terms_.readings, factors_, values_);
  terms_.curved.add_sums(values_.data(), nullptr, terms_.digest.sums);

  Cloud::Point origin{};
  Cloud::Axes axes{};
  for (int p = 0; p < size; ++p) {
    origin[p] = bell.mean[p];
    for (int q = 0; q <= p; ++q) axes[size - 1 - p][q] = scale * bell.root.row(p)[q];
  }
  terms.problem().monomials.reader(0, terms.digest.frames, window, axis_);
  align(axis_, size - 1, axes);
  pull_ = bell.pull;
  // Where the likelihood falls as a power, so does a small window's posterior.
  const bool powers = sites.form() == Likelihood::kGeneral || sites.law().variance().square > 0;
  cloud_.start_fibred(size, origin, axes, powers && terms.digest.count < 5 * size);
  return cloud_.settle([&](double* density) { weigh(density); }, 16);
}

bool Integral::refine(bool for_tails) {
  const auto weigher = [&](double* density) { weigh(density); };
  const double usual = 400 * (std::min(terms_.problem().size(), 6) - 0.7) * (for_tails ? 2 : 1);
  // Only a window that fits very badly has so many rows left.
  const int finest = terms_.curved.count() > 256 ? kFinest - 1 : kFinest;
  for (auto grade = static_cast<int>(cloud_.grade()); grade < finest;) {
    // So many effective nodes give a median to about 0.013 sd. Their share hardly depends on the
    // grade.
    const double share = cloud_.effective() / cloud_.count();
    const double enough = usual * (1.3 - share);
    if (grade > 0 && cloud_.effective() >= 0.8 * enough) break;
    const bool pilot = grade == 0;
    do {
      ++grade;
    } while (grade < finest &&
             share * cloud_.count_at(static_cast<Cloud::Grade>(grade)) < 0.6 * enough);
    // The pilot is too rough a guide for so many nodes.
    if (pilot && grade == finest) grade = 1;
    if (!cloud_.refine(static_cast<Cloud::Grade>(grade), weigher)) return false;
  }
  return true;
}

const UniformMixture& Integral::marginal(const Vector& functional) {
  const auto size = static_cast<int>(functional.size());
  planes_.resize(size + 1);
  for (int j = 0; j <= size; ++j) {
    const Cloud::Point& point = j == 0 ? cloud_.origin() : cloud_.axis(j - 1);
    planes_[j].assign(1, along(functional, point));
  }
  evaluate_planes(cloud_, planes_, 0, 1, 0, cloud_.count(), values_);
  marginal_.assign(cloud_.mass(), values_);
  return marginal_;
}

void Integral::project(const Design& design) {
  const int size = terms_.problem().size();
  planes_.resize(size + 1);
  design.times(cloud_.origin().data(), planes_[0]);
  for (int j = 0; j < size; ++j) design.times(cloud_.axis(j).data(), planes_[j + 1]);
}

void Integral::confine(double* log_density) {
  const int size = terms_.problem().size();
  const int count = cloud_.count();
  project(terms_.walls);
  const double per_unit = 1 / cloud_.axis(size - 1)[0];
  const auto least = [&](int first, int last, double sign, Buffer<double>& result) {
    coarse_.clear(size - 1);
    for (int i = first; i < last; ++i)
      coarse_.add(planes_, i, -per_unit * terms_.limits[i], per_unit);
    coarse_.least(cloud_, sign, result);
  };
  least(0, terms_.first_ceiling, -1, low_);
  least(terms_.first_ceiling, terms_.first_upright, 1, high_);
  least(terms_.first_upright, terms_.walls.count(), 1, values_);
  // Along a fibre the density has a peak, rises toward a wall, or is flat.
  constexpr double kSpread = 1.25, kFar = 100;
  const bool flat = terms_.problem().sites.form() == Likelihood::kBand;
  const double spread = pull_ != 0 ? kSpread * per_unit / std::abs(pull_) : (flat ? 10 : kSpread);
  cloud_.confine(low_.data(), high_.data(), pull_ != 0 ? std::copysign(kFar, pull_) : 0, spread);
  rule_out(count, values_.data(), low_.data(), high_.data(), log_density);
}

// With t = origin + A v, the slope becomes Aᵀ (slope - C origin), and the curvature Aᵀ C A.
void Integral::add_quadratic(double* log_density) {
  const QuadraticForm& sums = terms_.digest.sums;
  const int size = terms_.problem().size();
  if (sums.slope[0] == 0 && sums.curvature[0] == 0) return;
  form_.clear(size);
  axis_.assign(cloud_.origin().begin(), cloud_.origin().begin() + size);
  pulled_ = sums.slope;
  sums.add_product(-1, axis_, pulled_);
  for (int i = 0; i < size; ++i) form_.slope[i] = along(pulled_, cloud_.axis(i));
  for (int i = 0; i < size; ++i) {
    axis_.assign(cloud_.axis(i).begin(), cloud_.axis(i).begin() + size);
    pulled_.assign(size, 0);
    sums.add_product(1, axis_, pulled_);
    for (int j = 0; j <= i; ++j) {
      form_.curvature[QuadraticForm::entry(i, j)] = along(pulled_, cloud_.axis(j));
    }
  }
  add_quadratic_form(cloud_, form_, log_density);
}

void Integral::add_curved(double* log_density) {
  const Sites& sites = terms_.problem().sites;
  const int rows = terms_.curved.count();
  project(terms_.curved);
  double power = sites.factor_power();
  for (const std::vector<Sites::Factor>& factors : factors_) {
    for (std::size_t next = 0; next < factors.size();) {
      coarse_.clear(terms_.problem().size());
      for (; next < factors.size() && coarse_.count() < CoarsePlanes::kMostFactors; ++next) {
        coarse_.add(planes_, factors[next].row, factors[next].start, factors[next].rate);
      }
      coarse_.product(cloud_, values_);
      add_logs(cloud_.count(), power, values_.data(), log_density);
    }
    power *= 2;
  }
  if (all_factored_) return;
  // A call of the law itself may be dear, and other batches should stay in the cache.
  const bool dear = sites.form() == Likelihood::kGeneral;
  const int used = std::min(cloud_.count(), dear ? 1024 : 128);
  const int step = dear ? 16384 / used : 16;
  for (int start = 0; start < cloud_.count(); start += used) {
    if (rows > 64) checkpoint();
    for (int first = 0; first < rows; first += step) {
      const int last = std::min(rows, first + step);
      evaluate_planes(cloud_, planes_, first, last, start, used, terms_.batch.f);
      sites.add_values(terms_.readings, first, last, terms_.batch, log_density + start);
    }
  }
}

void Integral::weigh(double* density) {
  checkpoint();
  confine(density);
  add_quadratic(density);
  add_curved(density);
  exponentiate(cloud_.count(), density);
}

}  // namespace locbayes
