#include "shrink/mixture_law.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "shrink/component.hpp"
#include "support/normal.hpp"
#include "support/root.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

// Components of one shape, field by field, before and after one observation.
struct Parts {
  std::vector<double> prior_weight, prior_mean, prior_sd;
  std::vector<double> exponent, weight, mean, sd;

  std::size_t size() const { return prior_weight.size(); }

  void add(const PriorComponent& component) {
    prior_weight.push_back(component.weight);
    prior_mean.push_back(component.mean);
    prior_sd.push_back(component.sd);
    for (auto* field : {&exponent, &weight, &mean, &sd}) field->push_back(0);
  }
};

// Returns the largest exponent. The weights still lack their factor e^exponent.
template <bool kUniform>
LOCBAYES_VECTORISED_TEMPLATE double observe(Parts& parts, Point point, double added_variance) {
  const double *prior_weight = parts.prior_weight.data(), *prior_mean = parts.prior_mean.data(),
               *prior_sd = parts.prior_sd.data();
  double *exponent = parts.exponent.data(), *weight = parts.weight.data(),
         *mean = parts.mean.data(), *sd = parts.sd.data();
  const double per_se = 1 / std::sqrt(point.variance);
  double top = -kInfinity;
#pragma omp simd reduction(max : top)
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Update update =
        kUniform ? update_uniform(prior_mean[k], kRootThree * prior_sd[k], point.x, point.variance,
                                  per_se)
                 : update_normal(prior_mean[k], prior_sd[k] * prior_sd[k] + added_variance, point.x,
                                 point.variance);
    exponent[k] = update.exponent;
    weight[k] = prior_weight[k] * update.factor;
    mean[k] = update.mean;
    sd[k] = std::sqrt(update.variance);
    top = simd::max(top, update.exponent);
  }
  return top;
}

LOCBAYES_VECTORISED double weigh(Parts& parts, double top) {
  double* weight = parts.weight.data();
  const double* exponent = parts.exponent.data();
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (std::size_t k = 0; k < parts.size(); ++k) {
    weight[k] *= simd::exp(exponent[k] - top);
    total += weight[k];
  }
  return total;
}

// Σ weight · E(θ - origin) and Σ weight · E(θ - origin)²
LOCBAYES_VECTORISED std::pair<double, double> moments(const Parts& parts, double origin) {
  const double *weight = parts.weight.data(), *mean = parts.mean.data(), *sd = parts.sd.data();
  double first = 0, second = 0;
#pragma omp simd reduction(+ : first, second)
  for (std::size_t k = 0; k < parts.size(); ++k) {
    first += weight[k] * (mean[k] - origin);
    second += weight[k] * (sd[k] * sd[k] + (mean[k] - origin) * (mean[k] - origin));
  }
  return {first, second};
}

// The weight strictly beyond t on one side (+1 or -1), and its density at t.
struct Tail {
  double mass, density;
};

LOCBAYES_VECTORISED Tail normal_tail(const Parts& parts, const double* weight, double t,
                                     double side) {
  const double *mean = parts.mean.data(), *sd = parts.sd.data();
  double mass = 0, density = 0;
#pragma omp simd reduction(+ : mass, density)
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const double gap = side * (t - mean[k]);
    const double per_sd = sd[k] > 0 ? 1 / sd[k] : 0.0;
    const double z = simd::min(std::abs(gap) * per_sd, 50.0);
    const double height = sd[k] > 0 ? simd::exp(-0.5 * z * z) * (1 / kRootTwoPi) : 0.0;
    const double beyond = height * mills_ratio(z);
    mass += weight[k] * (gap >= 0 ? beyond : 1 - beyond);
    density += weight[k] * height * per_sd;
  }
  return {mass, density};
}

// The part of a uniform component beyond t is another uniform component.
LOCBAYES_VECTORISED Tail uniform_tail(const Parts& parts, Point point, double top, double t,
                                      double side) {
  const double *weight = parts.prior_weight.data(), *middle = parts.prior_mean.data(),
               *sd = parts.prior_sd.data();
  const double per_se = 1 / std::sqrt(point.variance);
  double mass = 0, prior_density = 0;
#pragma omp simd reduction(+ : mass, prior_density)
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const double half = kRootThree * sd[k];
    const double end = middle[k] + side * half;
    const double left = simd::clamp(side * (end - t) / 2, 0.0, half);
    const Update update = update_uniform(end - side * left, left, point.x, point.variance, per_se);
    const double level = weight[k] / (2 * half);
    const double part = update.factor * simd::exp(simd::min(update.exponent - top, 0.0));
    mass += left > 0 ? level * 2 * left * part : 0.0;
    prior_density += ((left > 0) & (left < half)) ? level : 0.0;
  }
  const Update at_t = update_normal(t, 0, point.x, point.variance);
  return {mass, prior_density * at_t.factor * simd::exp(at_t.exponent - top)};
}

class MixtureLaw : public RowLaw {
 public:
  MixtureLaw(const PriorMixture& mixture, const ScaledRows& rows) : rows_(rows) {
    for (const PriorComponent& component : mixture) {
      if (component.weight == 0) continue;
      if (component.uniform && component.sd > 0) {
        uniforms_.add(component);
        continue;
      }
      if (component.blurred_atom || component.sd == 0) atom_parts_.push_back(normals_.size());
      if (component.sd == 0) atoms_.push_back(component.mean);
      normals_.add(component);
    }
    std::sort(atoms_.begin(), atoms_.end());
  }

  void select(std::size_t row) override {
    exact_ = rows_.is_exact(row);
    centre_ = exact_ ? rows_.x[row] : at(rows_.centre, row);
    if (exact_) return;
    point_ = rows_.point(row);
    added_sd_ = at(rows_.centre_sd, row) / rows_.unit;
    top_ = std::max(observe<false>(normals_, point_, added_sd_ * added_sd_),
                    observe<true>(uniforms_, point_, 0));
    total_ = weigh(normals_, top_) + weigh(uniforms_, top_);
  }

  double error(double estimate) override {
    return exact_ ? 0 : rows_.unit * std::sqrt(moments_about(scaled(estimate)).second);
  }

  double above(double threshold) override {
    if (exact_ || std::isinf(scaled(threshold))) return centre_ > threshold ? 1 : 0;
    return tail(scaled(threshold), 1).mass;
  }

  double quantile(double probability, bool upper) override {
    if (exact_) return centre_;
    // In u = side · θ, the quantile is the least u with at most `probability` beyond it.
    const double side = upper ? 1 : -1;
    const double mean = moments_about(0).first;
    const double sd = std::sqrt(moments_about(mean).second);
    // Cantelli's inequality bounds it.
    Range range{side * mean - 1.01 * sd, side * mean + sd / std::sqrt(probability)};
    if (added_sd_ == 0) {
      if (const double* atom = search_atoms(probability, side, range)) return unscaled(*atom);
    }
    if (probability != last_probability_) {
      last_probability_ = probability;
      normal_score_ = -normal::quantile(probability);
    }
    // The log of a tail is nearer to a line than the tail is.
    const auto shortfall = [&](double u) {
      const Tail beyond = tail(side * u, side);
      return std::pair(std::log(probability / beyond.mass), beyond.density / beyond.mass);
    };
    return unscaled(side * find_root(shortfall, side * mean + normal_score_ * sd, range, 1e-5));
  }

  // An atom that cannot be told from 0 is taken for 0, which makes either sign wrong.
  double false_sign_rate() override {
    constexpr double kTellingDistance = 3;
    if (exact_) return centre_ == 0 ? 1 : 0;
    const double zero = scaled(0);
    signed_weight_ = normals_.weight;
    double null = 0;
    for (const std::size_t k : atom_parts_) {
      const double blur = std::hypot(normals_.prior_sd[k], added_sd_);
      if (std::abs(normals_.prior_mean[k] - zero) <= kTellingDistance * blur) {
        null += std::exchange(signed_weight_[k], 0);
      }
    }
    return null / total_ +
           std::min(tail(zero, 1, signed_weight_).mass, tail(zero, -1, signed_weight_).mass);
  }

 private:
  double scaled(double value) const { return (value - centre_) / rows_.unit; }
  double unscaled(double value) const { return centre_ + rows_.unit * value; }

  std::pair<double, double> moments_about(double origin) const {
    const auto normal = moments(normals_, origin), uniform = moments(uniforms_, origin);
    return {(normal.first + uniform.first) / total_, (normal.second + uniform.second) / total_};
  }

  Tail tail(double t, double side, const std::vector<double>& normal_weight) const {
    const Tail normal = normal_tail(normals_, normal_weight.data(), t, side);
    const Tail uniform =
        uniforms_.size() > 0 ? uniform_tail(uniforms_, point_, top_, t, side) : Tail{0, 0};
    return {(normal.mass + uniform.mass) / total_, (normal.density + uniform.density) / total_};
  }

  Tail tail(double t, double side) const { return tail(t, side, normals_.weight); }

  // Returns the atom at which the tail jumps over `probability`, or cuts the atoms out of `range`.
  const double* search_atoms(double probability, double side, Range& range) const {
    std::size_t first = 0, last = atoms_.size();
    while (first < last) {
      const std::size_t middle = (first + last) / 2;
      const double& atom = atoms_[side > 0 ? middle : atoms_.size() - 1 - middle];
      if (tail(atom, side).mass > probability) {
        range.low = std::max(range.low, side * atom);
        first = middle + 1;
      } else if (1 - tail(atom, -side).mass < probability) {
        range.high = std::min(range.high, side * atom);
        last = middle;
      } else {
        return &atom;
      }
    }
    range.high = std::max(range.low, range.high);
    return nullptr;
  }

  ScaledRows rows_;
  Parts normals_, uniforms_;
  std::vector<double> atoms_;            // the exact ones, in order
  std::vector<std::size_t> atom_parts_;  // the exact and the blurred, as indices into normals_
  std::vector<double> signed_weight_;
  double last_probability_ = 0, normal_score_ = 0;

  // The selected row
  bool exact_ = false;
  Point point_{};
  double centre_ = 0, added_sd_ = 0, top_ = 0, total_ = 1;
};

}  // namespace

std::unique_ptr<RowLaw> mixture_law(const PriorMixture& mixture, const ScaledRows& rows) {
  return std::make_unique<MixtureLaw>(mixture, rows);
}

}  // namespace locbayes::shrinkage
