#include "local/posterior/general/summariser.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {
namespace {

// The error in θ₀, in sd, that a window's rows may cause together.
constexpr double kBudget = 0.02;
// The few rows that are left after the others have gone into a series may spend this share more.
constexpr double kShareOfLeftovers = 0.05;

// The rows' errors differ in sign, and few rows are at their worst at once. This share is left.
constexpr double kUncancelled = 0.1;

// An error in a row's slope moves θ₀ by its covariance with θ₀. Their correlation is about 1 / √D.
LOCBAYES_VECTORISED void weigh_slope_errors(int count, const double* sd, int size, double* error) {
  const double factor = kUncancelled / std::sqrt(size);
#pragma omp simd
  for (int i = 0; i < count; ++i) error[i] *= factor * sd[i];
}

// A quadratic misses the skew of θ₀, and ℓ‴ δ² / 2 + ℓ⁗ δ³ / 6 of the slope where a posterior lies
// δ from its Laplace approximation.
LOCBAYES_VECTORISED void add_cubic_errors(int count, const double* third, const double* fourth,
                                          const double* sd, int size, double* error) {
  const double cubic = (0.15 + 0.3 / size) / std::sqrt(size);
  const double quartic = (0.15 + 0.05 / size) / std::sqrt(size);
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    const double s = sd[i];
    error[i] += s * s * s * (cubic * std::abs(third[i]) + quartic * s * std::abs(fourth[i]));
  }
}

// The highest threshold below which the errors average at most `allowed`.
LOCBAYES_VECTORISED double error_threshold(int count, const double* error, double allowed) {
  double threshold = 1024 * allowed;
  for (int round = 0; round < 5; ++round, threshold /= 4) {
    double excess = 0;
#pragma omp simd reduction(+ : excess)
    for (int i = 0; i < count; ++i) excess += error[i] <= threshold ? error[i] - allowed : 0.0;
    if (excess <= 0) break;
  }
  return threshold;
}

// Takes each row's derivatives from `from` to `to`, and adds the rounding error of that.
LOCBAYES_VECTORISED void move_rows(int count, const double* from, const double* to,
                                   const double* sd, RowSeries& rows, double* error) {
  double *first = rows.derivatives[0].data(), *second = rows.derivatives[1].data();
  double *third = rows.derivatives[2].data(), *fourth = rows.derivatives[3].data();
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    const double d = to[i] - from[i];
    const double change = d * (second[i] + d / 2 * (third[i] + d / 3 * fourth[i]));
    first[i] += change;
    second[i] += d * (third[i] + d / 2 * fourth[i]);
    third[i] += d * fourth[i];
    error[i] += 1e-15 * std::abs(change) * sd[i];
  }
}

}  // namespace

void Summariser::to_quadratic(PosteriorTerms& terms, const Vicinity& vicinity,
                              SummaryStatistics& shorter) {
  const SummaryStatistics& statistics = terms.statistics;
  const int count = terms.curved.count();
  terms.measure(*vicinity.root, widths_);
  terms.expand(vicinity.centre, widths_, expansion_);
  shorter.frames = statistics.frames;
  shorter.count = statistics.count;
  terms.write_quadratic(shorter.series);

  rows_.assign(statistics.curved, 2);
  std::copy_n(expansion_.slope.data(), count, rows_.derivatives[0].data());
  for (int i = 0; i < count; ++i) rows_.derivatives[1][i] = -expansion_.curvature[i];
  error_.assign(count, 0);
  add_quadratic_errors(rows_.derivatives[1].data(), expansion_.third.data(),
                       expansion_.fourth.data());
  shorter.curved.clear();
  keep_within(kBudget / statistics.count, rows_, shorter.curved);
  terms.moments.add(rows_, statistics.frames, shorter.series);
  keep_near(terms, vicinity, shorter);
}

void Summariser::to_series(PosteriorTerms& terms, const Vicinity& vicinity,
                           SummaryStatistics& statistics) {
  const int count = terms.curved.count();
  if (count > 0 && vicinity.root != nullptr && problem_.basis.order() == kHighestOrder) {
    expand_widely(terms, vicinity, statistics.series.reference, rows_);
    statistics.curved.clear();
    keep_within(kBudget * std::max(1.0 / statistics.count, kShareOfLeftovers / count), rows_,
                statistics.curved);
    terms.moments.add(rows_, statistics.frames, statistics.series);
  }
  keep_near(terms, vicinity, statistics);
}

void Summariser::split(PosteriorTerms& terms, const Vicinity& vicinity, const Vector& reference,
                       Span<const Index> fringe, RowSeries& plain, std::vector<Index>& others) {
  const RowLikelihoods& likelihood = problem_.likelihood;
  if (likelihood.curved()) {
    expand_widely(terms, vicinity, reference, plain);
  } else {
    likelihood.write_series(fringe, plain);
    error_.assign(fringe.size(), 0);
  }
  measure_constraints(terms, vicinity);
  for (int i = 0; i < static_cast<int>(fringe.size()); ++i) {
    if ((likelihood.has_floors() && is_near(vicinity, i)) ||
        (likelihood.has_ceilings() && is_near(vicinity, terms.first_ceiling + i))) {
      error_[i] = kInfinity;
    }
  }
  // A window holds about half of the fringe, and few are at its worst.
  keep_within(2 * kBudget / fringe.size(), plain, others);
}

void Summariser::expand_widely(PosteriorTerms& terms, const Vicinity& vicinity,
                               const Vector& reference, RowSeries& rows) {
  const int count = terms.curved.count();
  Buffer<double>& sd = widths_.sd;
  terms.curved.deviations(*vicinity.root, sd);
  terms.curved.times(vicinity.centre.data(), terms.f);
  resize_column(reach_, count);
  for (int i = 0; i < count; ++i) reach_[i] = vicinity.bulk.at(sd[i]);
  rows.assign(terms.statistics.curved, kHighestOrder);
  resize_column(error_, count);
  problem_.likelihood.curved_part().expand_widely(terms.readings, terms.f.data(), reach_.data(),
                                                  terms.batch, rows, error_.data());
  weigh_slope_errors(count, sd.data(), problem_.size(), error_.data());
  const auto& [first, second, third, fourth] = rows.derivatives;
  if (vicinity.integrated) add_quadratic_errors(second.data(), third.data(), fourth.data());
  terms.curved.times(reference.data(), reach_);
  move_rows(count, terms.f.data(), reach_.data(), sd.data(), rows, error_.data());
}

void Summariser::add_quadratic_errors(const double* second, const double* third,
                                      const double* fourth) {
  const auto count = static_cast<int>(error_.size());
  const Buffer<double>& sd = widths_.sd;
  add_cubic_errors(count, third, fourth, sd.data(), problem_.size(), error_.data());
  // A convex row may be near a point of inflection, where its derivatives seem harmless.
  constexpr double kMostConvex = 0.02;
  for (int i = 0; i < count; ++i) {
    if (second[i] * sd[i] * sd[i] > kMostConvex) error_[i] = kInfinity;
  }
}

// Keeps the rows of least error that average at most `allowed`, and appends the rest to `others`.
void Summariser::keep_within(double allowed, RowSeries& rows, std::vector<Index>& others) {
  const auto count = static_cast<int>(rows.count());
  checkpoint();
  const double threshold = error_threshold(count, error_.data(), allowed);
  std::size_t kept = 0;
  for (int i = 0; i < count; ++i) {
    if (error_[i] <= threshold) {
      for (int k = 0; k < rows.order; ++k) rows.derivatives[k][kept] = rows.derivatives[k][i];
      rows.places[kept++] = rows.places[i];
    } else {
      others.push_back(rows.places[i]);
    }
  }
  rows.places.resize(kept);
}

void Summariser::measure_constraints(const PosteriorTerms& terms, const Vicinity& vicinity) {
  terms.slacks(vicinity.centre, slack_);
  if (vicinity.root != nullptr) {
    terms.constraints.deviations(*vicinity.root, constraint_sd_);
  } else {
    constraint_sd_.assign(slack_.size(), 0);
  }
}

void Summariser::keep_near(const PosteriorTerms& terms, const Vicinity& vicinity,
                           SummaryStatistics& shorter) {
  measure_constraints(terms, vicinity);
  const auto keep = [&](int first, const std::vector<Index>& places, std::vector<Index>& result) {
    result.resize(places.size());
    std::size_t count = 0;
    for (int i = first; i < first + static_cast<int>(places.size()); ++i) {
      result[count] = i;
      count += is_near(vicinity, i) ? 1 : 0;
    }
    result.resize(count);
    thin(terms.constraints, vicinity, result);
    for (Index& constraint : result) constraint = places[constraint - first];
  };
  keep(0, terms.statistics.floors, shorter.floors);
  keep(terms.first_ceiling, terms.statistics.ceilings, shorter.ceilings);
}

// Drops the constraints that the closest one in their cell of a grid shields. A polynomial varies
// fastest at the edge of its rows, so the cells there are narrow.
void Summariser::thin(const Design& constraints, const Vicinity& vicinity,
                      std::vector<Index>& kept) {
  const int axes = problem_.monomials.variables();
  constexpr int kSteps[] = {1, 64, 20, 10};
  if (axes > 3) return;
  int steps = kSteps[axes];
  if (kept.size() <= 1.5 * std::pow(steps, axes)) return;
  // An end of f's range is one smooth constraint, for which any nearby point will do, so long as f
  // cannot sag between those points by as much as its sd.
  const bool any_will_do = vicinity.steady && problem_.likelihood.form() == Likelihood::kFamily;
  if (any_will_do) {
    double furthest = 0, least_sd = kInfinity;
    for (const Index constraint : kept) {
      furthest = std::max(furthest, slack_[constraint]);
      least_sd = std::min(least_sd, constraint_sd_[constraint]);
    }
    const double needed = std::sqrt(40 * furthest / least_sd);
    if (!(kept.size() > 1.5 * std::pow(needed, axes))) return;
    if (axes > 0) steps = std::max(steps, static_cast<int>(needed));
  }
  const auto cells = static_cast<std::size_t>(std::pow(steps, axes));
  const auto coordinate = [&](Index constraint, int a) {
    return constraints(constraint, 0) * constraints(constraint, 1 + a);
  };
  std::vector<int> cell(kept.size(), 0);
  for (int a = 0; a < axes; ++a) {
    const auto [low, high] = std::minmax_element(kept.begin(), kept.end(), [&](Index i, Index j) {
      return coordinate(i, a) < coordinate(j, a);
    });
    const Frame frame = Frame::spanning(coordinate(*low, a), coordinate(*high, a));
    for (std::size_t k = 0; k < cell.size(); ++k) {
      const double u = frame(coordinate(kept[k], a));
      const double warped = std::copysign(1 - std::sqrt(std::abs(1 - std::abs(u))), u);
      cell[k] = cell[k] * steps + std::min(static_cast<int>((1 + warped) / 2 * steps), steps - 1);
    }
  }
  std::vector<Index> closest(cells, -1);
  for (std::size_t k = 0; k < cell.size(); ++k) {
    Index& best = closest[cell[k]];
    if (best < 0 || slack_[kept[k]] < slack_[best]) best = kept[k];
  }
  std::size_t count = 0;
  for (std::size_t k = 0; k < cell.size(); ++k) {
    const Index constraint = kept[k], best = closest[cell[k]];
    double apart = 0;
    for (int a = 0; a < axes; ++a)
      apart += std::abs(coordinate(constraint, a) - coordinate(best, a));
    const double tilt =
        any_will_do ? 0 : 2 * apart * vicinity.constraints.at(constraint_sd_[constraint]);
    if (constraint == best || slack_[constraint] - slack_[best] < tilt) kept[count++] = constraint;
  }
  kept.resize(count);
}

}  // namespace locbayes
