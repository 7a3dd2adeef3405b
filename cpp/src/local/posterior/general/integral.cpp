#include "local/posterior/general/integral.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

// A window of fewer rows than these for each coefficient may have tails that fall as a power.
constexpr int kFewRows = 5;

// Where no force presses it against the constraints, a Laplace approximation touches them at 1 sd.
double share_of_laplace(const RowLikelihoods& likelihood) {
  return likelihood.form() == Likelihood::kBand ? 0.6 : 1;
}

// Reflects the axes across the lines so that the first alone moves the functional. The lattice is
// at its most even along one coordinate.
void align(const Vector& functional, int across, ConditionalQuadrature::Axes& axes) {
  ConditionalQuadrature::Coordinates normal{};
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

}  // namespace

bool Integral::start_quadrature(PosteriorTerms& terms, const LaplaceMixture& laplace,
                                const Frames& window, double bound) {
  const Problem& problem = terms.problem();
  const bool many = terms.statistics.count >= kFewRows * problem.size();
  // A polynomial that dives toward low readings has a posterior like a funnel.
  const bool misleads =
      problem.likelihood.proportional() ? !laplace.modes.empty() : laplace.modes.size() > 1;
  if (many && !misleads) {
    const Reach constraints{0, 6 * share_of_laplace(problem.likelihood)};
    summariser_.to_quadratic(terms, {laplace.mean, &laplace.root, {}, constraints, true, true},
                             terms_.statistics);
    is_summarised_ = true;
    if (settle(laplace, window, bound) && keeps_to(laplace)) return true;
  }
  return settle_on_rows(terms, laplace, window, bound);
}

bool Integral::settle_on_rows(const PosteriorTerms& terms, const LaplaceMixture& laplace,
                              const Frames& window, double bound) {
  is_summarised_ = false;
  terms_.statistics = terms.statistics;
  if (terms.statistics.series.order > 2) {
    terms.write_quadratic(terms_.statistics.series);
  } else {
    terms.problem().basis.move(terms_.statistics.series, laplace.mean);
  }
  return settle(laplace, window, bound);
}

bool Integral::settle(const LaplaceMixture& laplace, const Frames& window, double bound) {
  const auto& [model, cells, monomials, basis, likelihood, levels] = terms_.problem();
  terms_.lay_out(window, bound);
  terms_.curved.times(laplace.mean.data(), terms_.readings.usual);
  factors_.clear(terms_.curved.count());
  if (terms_.curved.count() > 0) likelihood.curved_part().factorise(terms_.readings, factors_);
  basis.quadratic_part(terms_.statistics.series, sums_);
  terms_.curved.add_sums(factors_.slope.data(), nullptr, sums_);
  pull_ = laplace.pull;

  ConditionalQuadrature::Coordinates origin{};
  ConditionalQuadrature::Axes axes{};
  for (int p = 0; p < model.size; ++p) {
    origin[p] = laplace.mean[p];
    for (int q = 0; q <= p; ++q) {
      axes[model.size - 1 - p][q] = share_of_laplace(likelihood) * laplace.root.row(p)[q];
    }
  }
  monomials.reader(0, terms_.statistics.frames, window, axis_);
  align(axis_, model.size - 1, axes);
  const bool powers = likelihood.form() == Likelihood::kGeneral || likelihood.proportional();
  quadrature_.start(model.size, origin, axes,
                    powers && terms_.statistics.count < kFewRows * model.size);
  return quadrature_.settle(
      [&](const Nodes& run, double* log_density) { weigh(run, log_density); });
}

// Whether the quadrature has stayed where the summary statistics hold.
bool Integral::keeps_to(const LaplaceApproximation& laplace) {
  constexpr double kFurthest = 3;
  const int size = terms_.problem().size();
  axis_.assign(quadrature_.origin().begin(), quadrature_.origin().begin() + size);
  bool near = laplace.root.distance(axis_, laplace.mean) < kFurthest;
  pulled_.assign(size, 0);
  for (int j = 0; j < size; ++j) {
    axis_.assign(quadrature_.axis(j).begin(), quadrature_.axis(j).begin() + size);
    near &= laplace.root.distance(axis_, pulled_) < kFurthest;
  }
  return near;
}

// The quadratic of a convex row rises without end, and more nodes may be the first to stray there.
bool Integral::refine(const PosteriorTerms& terms, const LaplaceMixture& laplace,
                      const Frames& window, double bound, bool for_tails) {
  if (!add_nodes(for_tails)) return false;
  if (!is_summarised_ || keeps_to(laplace)) return true;
  return settle_on_rows(terms, laplace, window, bound) && add_nodes(for_tails);
}

bool Integral::add_nodes(bool for_tails) {
  // Only a window that fits very badly has so many rows left.
  const double share_of_most = terms_.curved.count() + terms_.constraints.count() > 256 ? 0.25 : 1;
  return quadrature_.refine([&](const Nodes& run, double* log_density) { weigh(run, log_density); },
                            for_tails ? 2 : 1, share_of_most);
}

void Integral::project(const Design& design) {
  const int size = terms_.problem().size();
  planes_.resize(size + 1);
  design.times(quadrature_.origin().data(), planes_[0]);
  for (int j = 0; j < size; ++j) design.times(quadrature_.axis(j).data(), planes_[j + 1]);
}

// Each slack is in units of the last axis.
void Integral::project_constraints() {
  const int across = terms_.problem().size() - 1;
  project(terms_.constraints);
  const double per_unit = 1 / quadrature_.axis(across)[0];
  for (CoarsePlanes* constraints : {&floors_, &ceilings_, &cross_constraints_})
    constraints->clear(across);
  for (int i = 0; i < terms_.constraints.count(); ++i) {
    CoarsePlanes& constraints = i < terms_.first_ceiling
                                    ? floors_
                                    : (i < terms_.first_cross ? ceilings_ : cross_constraints_);
    constraints.add(planes_, i, -per_unit * terms_.limits[i], per_unit);
  }
}

// With t = reference + d + A v, the slope becomes Aᵀ (slope - C d), and the curvature Aᵀ C A.
void Integral::project_quadratic() {
  const int size = terms_.problem().size();
  form_.clear(size);
  axis_ = terms_.statistics.series.reference;
  for (int p = 0; p < size; ++p) axis_[p] = quadrature_.origin()[p] - axis_[p];
  pulled_ = sums_.slope;
  sums_.add_product(-1, axis_, pulled_);
  for (int i = 0; i < size; ++i) form_.slope[i] = along(pulled_, quadrature_.axis(i));
  if (terms_.statistics.series.order < 2) return;
  for (int i = 0; i < size; ++i) {
    axis_.assign(quadrature_.axis(i).begin(), quadrature_.axis(i).begin() + size);
    pulled_.assign(size, 0);
    sums_.add_product(1, axis_, pulled_);
    for (int j = 0; j <= i; ++j) {
      form_.curvature[QuadraticForm::entry(i, j)] = along(pulled_, quadrature_.axis(j));
    }
  }
}

void Integral::project_curved() {
  project(terms_.curved);
  for (std::size_t digit = 0; digit < products_.size(); ++digit) {
    products_[digit].clear(terms_.problem().size());
    for (const auto& [row, start, rate, base] : factors_.products[digit]) {
      products_[digit].add(planes_, row, start, rate);
      if (factors_.squared) products_[digit].square_last(base);
    }
  }
}

void Integral::weigh(const Nodes& run, double* log_density) {
  const RowLikelihoods& likelihood = terms_.problem().likelihood;
  if (run.first == 0) {
    project_constraints();
    project_quadratic();
    project_curved();
  }
  alignas(64) float low[ConditionalQuadrature::kLongestRun],
      high[ConditionalQuadrature::kLongestRun];
  ceilings_.least(run, 1, high);
  if (!cross_constraints_.empty()) {
    cross_constraints_.least(run, 1, low);
    for (int k = 0; k < run.count; ++k) high[k] = low[k] < 0 ? -CoarsePlanes::kNone : high[k];
  }
  floors_.least(run, -1, low);
  // Along a line the density has a peak, rises toward a constraint, or is flat.
  constexpr double kSpread = 1.25, kFlat = 10, kFar = 100;
  double spread = likelihood.form() == Likelihood::kBand ? kFlat : kSpread;
  if (pull_ != 0)
    spread = kSpread / std::abs(pull_ * quadrature_.axis(terms_.problem().size() - 1)[0]);
  spread = std::clamp(spread, 1e-15, 1e15);
  // A quadratic stands for its rows only so far.
  const double reach = terms_.statistics.series.order < 2 ? 1e3 : (pull_ != 0 ? 25 : 12);
  quadrature_.place(run, low, high,
                    {static_cast<float>(pull_ != 0 ? std::copysign(kFar, pull_) : 0),
                     static_cast<float>(spread), static_cast<float>(reach)});

  evaluate_form(run, form_, log_density);
  double power = factors_.power;
  for (const CoarsePlanes& product : products_) {
    product.add_log_product(run, power, log_density);
    power *= 2;
  }
  if (!factors_.has_rest) return;
  // A call of the law itself may be dear, and other batches should stay in the cache.
  const bool dear = likelihood.form() == Likelihood::kGeneral;
  const int rows = terms_.curved.count();
  const int used = std::min(run.count, dear ? run.count : 128);
  const int step = (dear ? 8192 : 2048) / used;
  for (int first = 0; first < rows; first += step) {
    if (first % 1024 < step) checkpoint();
    const int last = std::min(rows, first + step);
    for (int start = 0; start < run.count; start += used) {
      evaluate_planes(run.part(start, used), planes_, first, last, terms_.batch.f);
      likelihood.curved_part().add_rest(terms_.readings, first, last, terms_.batch,
                                        log_density + start);
    }
  }
}

}  // namespace locbayes
