#include "local/posterior/general/marginals.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {

Sketch sketch_of(const Bell& bell, const Vector& reader, const Problem& problem, Index count) {
  const double mean = dot(reader, bell.mean) + problem.sites.offset();
  if (!bell.solid) return {{mean, 0}};
  const Summary summary{mean, std::sqrt(bell.root.variance(reader))};
  if (bell.free) return {summary, 0.3 * summary.sd, false, 0.95, 1.5};
  if (!problem.sites.peaked()) return {summary, 1.2 * summary.sd, false, 0.45, 3};
  if (count < 8 * problem.size()) return {summary, 0.9 * summary.sd, false, 0.6, 3};
  return {summary, 0.5 * summary.sd, false, 0.85, 2};
}

void Marginals::find_bell(const Outline* start) {
  const Digest& digest = terms_.digest;
  const Sites& sites = problem_.sites;
  bound_ = problem_.model.bound;
  if (!problem_.model.bounded() && problem_.lacks_variance(digest.count)) {
    bound_ = 0;
    for (const Index place : digest.curved) bound_ = std::max(bound_, 10 * sites.y(place));
  }
  terms_.lay_out(window_, bound_);
  search_.find(terms_, start, bell_);
  read_ = -1;
  read(0);
  if (!bell_.solid) {
    route_ = Route::kStandIn;
  } else if (problem_.size() == 1 && !sites.peaked()) {
    route_ = Route::kConstant;
    constant_.fit(terms_);
  } else {
    route_ = bell_.free && shape_.is_near_normal() ? Route::kBell : Route::kUnsurveyed;
  }
}

Summary Marginals::summary() {
  if (route_ == Route::kUnsurveyed) survey();
  refine(false);
  const double median = value(0, 0.5);
  return {median, sd_, bell_.violation > 0};
}

double Marginals::quantile(int p, double probability) {
  refine(true);
  return value(p, probability);
}

std::optional<Sketch> Marginals::glance() {
  if (route_ != Route::kUnsurveyed || !bell_.modes.empty()) return std::nullopt;
  return sketch_of(bell_, reader_, problem_, terms_.digest.count);
}

std::optional<Sketch> Marginals::sketch() {
  if (route_ != Route::kUnsurveyed) return std::nullopt;
  // Few nodes may miss a mode, but the bell spans them all.
  if (bell_.modes.size() > 1) {
    const Summary summary = sketch_of(bell_, reader_, problem_, terms_.digest.count).summary;
    return Sketch{summary, 2 * summary.sd, false, 0.1, 4};
  }
  // The bell of a smooth posterior is too narrow, if anything.
  if (bell_.free && shape_.roughness < 1) {
    const double median = problem_.allowed(0, problem_.sites.offset() + normal_value(0.5));
    const double doubt = shape_.roughness + std::abs(shape_.skew) / 4;
    return Sketch{{median, sd_}, (0.1 + doubt) * sd_, false, 0.9, 1.2 + 4 * doubt};
  }
  if (!survey()) return std::nullopt;
  // A cloud is as good as its number of nodes, but few of them miss much of a heavy tail.
  const double median = value(0, 0.5);
  const double doubt = 1 / std::sqrt(integral_.cloud().effective());
  double most = 1 + 3.5 * doubt;
  if (problem_.sites.proportional() || problem_.sites.form() == Likelihood::kGeneral) {
    most = terms_.digest.count < 3 * problem_.size() || !bell_.modes.empty() ? 4 : 1 + 8 * doubt;
  }
  return Sketch{{median, sd_}, 3.5 * doubt * sd_, false, 1 - 2.5 * doubt, most};
}

// A posterior that spans orders of magnitude can lead a cloud astray. The bell then has to do.
bool Marginals::survey() {
  const bool settled = integral_.survey(terms_, bell_, window_, bound_);
  route_ = settled ? Route::kCloud : Route::kBell;
  return settled;
}

void Marginals::refine(bool for_tails) {
  if (route_ == Route::kCloud && !integral_.refine(for_tails)) route_ = Route::kBell;
}

void Marginals::read(int p) {
  if (p == read_) return;
  read_ = p;
  problem_.monomials.reader(p, terms_.digest.frames, window_, reader_);
  shape_ = bell_.free ? search_.shape(terms_, bell_, reader_) : Shape{};
}

// Cornish and Fisher's expansion, to first order.
double Marginals::normal_value(double probability) {
  const double z = normal_quantile_(probability);
  const double skew = std::clamp(shape_.skew, -3 / (std::abs(z) + 2), 3 / (std::abs(z) + 2));
  sd_ = std::sqrt(bell_.root.variance(reader_));
  return dot(reader_, bell_.mean) + sd_ * (z + skew * (z * z - 1) / 6);
}

double Marginals::value(int p, double probability) {
  read(p);
  double found = 0;
  if (route_ == Route::kBell) {
    found = normal_value(probability);
  } else if (route_ == Route::kStandIn) {
    sd_ = std::min(problem_.sites.size(), bound_) / terms_.digest.count + bell_.violation;
    found = dot(reader_, bell_.mean) + sd_ * normal_quantile_(probability);
  } else if (route_ == Route::kConstant) {
    sd_ = constant_.sd();
    found = constant_.quantile(probability);
  } else {
    sd_ = integral_.cloud().take_marginal(reader_).sd;
    found = integral_.cloud().quantile(probability);
  }
  return problem_.allowed(p, found + (p == 0 ? problem_.sites.offset() : 0));
}

}  // namespace locbayes
