#include "local/posterior/general/multistart.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

// Under Student's law with 3 degrees of freedom.
LOCBAYES_VECTORISED double weigh_residuals(const Readings& readings, const double* f,
                                           double* weight) {
  const double *y = readings.y.data(), *precision = readings.weight.data();
  const int count = readings.count();
  double loss = 0;
#pragma omp simd reduction(+ : loss)
  for (int i = 0; i < count; ++i) {
    const double spread = simd::min(3 + precision[i] * (y[i] - f[i]) * (y[i] - f[i]), 1e200);
    weight[i] = precision[i] / spread;
    loss += simd::log(spread);
  }
  return loss;
}

// Where the noise is in proportion to f, a polynomial gains by diving toward low readings. These
// positive ones lean toward each side of the window, and in the plane toward each corner.
std::vector<Vector> leaning_starts(const PosteriorTerms& terms) {
  constexpr double kLean = 0.95;
  const Problem& problem = terms.problem();
  const int axes = problem.monomials.variables();
  std::vector<Vector> starts;
  for (int side = 0; side < (axes == 2 ? 8 : 2 * axes); ++side) {
    Vector& t = starts.emplace_back(problem.size(), 0);
    t[0] = 1;
    if (side < 2 * axes) {
      t[1 + side / 2] = side % 2 == 0 ? kLean : -kLean;
    } else {
      t[1] = (side % 2 == 0 ? kLean : -kLean) / 2;
      t[2] = (side < 6 ? kLean : -kLean) / 2;
    }
  }
  const Readings& readings = terms.readings;
  Buffer<double> f;
  for (Vector& t : starts) {
    terms.curved.times(t.data(), f);
    double mean = 0, highest = 0;
    for (int i = 0; i < readings.count(); ++i) {
      mean += readings.y[i] / f[i] / readings.count();
      highest = std::max(highest, readings.y[i] / f[i]);
    }
    for (double& coefficient : t)
      coefficient *= problem.likelihood.peaked() ? mean : 1.25 * highest;
  }
  return starts;
}

}  // namespace

// Many readings lie far from the Laplace approximation, or where the noise is in proportion to f,
// far below it.
bool may_be_multimodal(const PosteriorTerms& terms) {
  const RowLikelihoods& likelihood = terms.problem().likelihood;
  const int count = terms.curved.count();
  if (count < terms.statistics.count) return false;
  if (likelihood.form() == Likelihood::kGeneral) return 12 * terms.count_far(4) > count;
  if (!likelihood.proportional() || terms.problem().size() == 1) return false;
  double mean = 0, mean_log = 0;
  for (int i = 0; i < count; ++i) {
    mean += terms.readings.y[i] / terms.f[i] / count;
    mean_log += simd::log(terms.readings.y[i] / terms.f[i]) / count;
  }
  if (!likelihood.peaked()) return mean < 0.39 - 0.4 / std::sqrt(count);
  // Noise alone gives gamma readings a mean deviance of about 1 / shape.
  const double deviance = 2 * (mean - 1 - mean_log), square = likelihood.law().variance().square;
  return deviance > 0.2 + square * (1 + square / 6) * (1 + 3 / std::sqrt(count));
}

std::vector<Vector> Multistart::find(const PosteriorTerms& terms) {
  if (terms.problem().likelihood.proportional()) return leaning_starts(terms);
  constexpr std::size_t kMostRows = 512;
  const auto& [model, cells, monomials, basis, likelihood, levels] = terms.problem();
  const std::vector<Index>& curved = terms.statistics.curved;
  checkpoint();
  places_.resize(std::min(curved.size(), kMostRows));
  for (std::size_t i = 0; i < places_.size(); ++i) {
    places_[i] = curved[i * curved.size() / places_.size()];
  }
  // In the tree's order, a run of rows fills a compact part of the window.
  std::sort(places_.begin(), places_.end());
  design_.clear(model.size);
  design_.add(monomials, cells, terms.statistics.frames, places_);
  likelihood.read(places_, readings_);
  for (double& weight : readings_.weight) weight /= likelihood.scale() * likelihood.scale();
  weight_.resize(places_.size());
  weighted_.resize(places_.size());

  start_from(terms);
  advance(3, 10);
  advance(3, 6);
  advance(3, 5);
  std::vector<Vector> found;
  found.reserve(candidates_.size());
  for (StartCandidate& candidate : candidates_) found.push_back(std::move(candidate.t));
  return found;
}

// A mode may follow one part of the window, or the low or high readings all over it.
void Multistart::start_from(const PosteriorTerms& terms) {
  const int count = readings_.count(), size = terms.problem().size();
  candidates_.clear();
  sums_.clear(size);
  add_start([](int /*i*/) { return true; });
  Buffer<double> residuals;
  design_.times(candidates_[0].t.data(), residuals);
  for (int i = 0; i < count; ++i) residuals[i] = readings_.y[i] - residuals[i];
  add_start([&](int i) { return residuals[i] < 0; });
  add_start([&](int i) { return residuals[i] >= 0; });
  for (const double probability : {0.1, 0.5, 0.9}) {
    candidates_.push_back({Vector(size, 0), 0});
    candidates_.back().t[0] = readings_.quantile(probability);
  }
  // Every choice of a few of its parts, or a fair sample of them.
  const unsigned parts = std::clamp(count / 4, 2, 8), every_part = (1U << parts) - 1;
  const unsigned choices = size > 1 ? std::min(every_part - 1, 4U * size) : 0;
  for (unsigned choice = 1; choice <= choices; ++choice) {
    const unsigned chosen = choice * 157 % every_part;
    add_start([&](unsigned i) { return (chosen >> (i * parts / count) & 1U) != 0; });
  }
}

template <class Takes>
void Multistart::add_start(const Takes& takes) {
  constexpr double kSlight = 1e-6;
  for (int i = 0; i < readings_.count(); ++i) {
    weight_[i] = readings_.weight[i] * (takes(i) ? 1 : kSlight);
  }
  fit(candidates_.emplace_back().t);
}

void Multistart::fit(Vector& t) {
  const auto size = static_cast<int>(sums_.slope.size());
  for (int i = 0; i < readings_.count(); ++i) weighted_[i] = weight_[i] * readings_.y[i];
  sums_.clear(size);
  design_.add_sums(weighted_.data(), weight_.data(), sums_);
  root_.factor(sums_.curvature, size);
  root_.solve(sums_.slope, t);
}

double Multistart::reweigh(const Vector& t) {
  design_.times(t.data(), f_);
  return weigh_residuals(readings_, f_.data(), weight_.data());
}

void Multistart::advance(int steps, std::size_t count) {
  for (StartCandidate& candidate : candidates_) {
    for (int step = 0; step < steps; ++step) {
      candidate.loss = reweigh(candidate.t);
      fit(candidate.t);
    }
  }
  std::stable_sort(
      candidates_.begin(), candidates_.end(),
      [](const StartCandidate& a, const StartCandidate& b) { return a.loss < b.loss; });
  // Two polynomials that are mostly within the noise of each other will meet.
  const auto is_like = [&](const Vector& a, const Vector& b) {
    apart_ = a;
    for (std::size_t p = 0; p < a.size(); ++p) apart_[p] -= b[p];
    design_.times(apart_.data(), f_);
    double squares = 0;
    for (int i = 0; i < readings_.count(); ++i) squares += readings_.weight[i] * f_[i] * f_[i];
    return !(squares > readings_.count());
  };
  std::size_t kept = 1;
  for (std::size_t k = 1; k < candidates_.size() && kept < count; ++k) {
    const auto repeats = [&](const StartCandidate& other) {
      return is_like(other.t, candidates_[k].t);
    };
    if (std::none_of(candidates_.data(), &candidates_[kept], repeats)) {
      std::swap(candidates_[kept++], candidates_[k]);
    }
  }
  candidates_.resize(kept);
}

}  // namespace locbayes
