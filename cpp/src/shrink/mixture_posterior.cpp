#include "shrink/mixture_posterior.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "shrink/component.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

// Exact atoms at one place become one.
std::vector<NormalPart> make_normals(PriorMixture components) {
  std::sort(components.begin(), components.end(), [](const auto& a, const auto& b) {
    return std::tie(a.mean, a.sd) < std::tie(b.mean, b.sd);
  });
  std::vector<NormalPart> normals;
  normals.reserve(components.size());
  for (const PriorComponent& component : components) {
    if (normals.empty() || component.sd > 0 || normals.back().prior_mean != component.mean) {
      NormalPart& normal = normals.emplace_back();
      normal.prior_mean = component.mean;
      normal.prior_sd = component.sd;
      normal.rival = component.rival;
      normal.atom = component.blurred_atom || component.sd == 0;
    }
    normals.back().prior_weight += component.weight;
  }
  return normals;
}

std::vector<UniformPart> make_steps(PriorMixture uniforms) {
  // Ends that differ by rounding alone are one, and the narrowest component places it best.
  std::sort(uniforms.begin(), uniforms.end(), [](auto& a, auto& b) { return a.sd < b.sd; });
  std::vector<double> ends;
  std::vector<std::pair<double, double>> supports;
  for (const PriorComponent& uniform : uniforms) {
    const auto end_near = [&](double place) {
      for (const double end : ends) {
        if (std::abs(end - place) < 1e-12 * uniform.sd) return end;
      }
      return ends.emplace_back(place);
    };
    const double low = end_near(uniform.mean - kRootThree * uniform.sd);
    supports.emplace_back(low, end_near(uniform.mean + kRootThree * uniform.sd));
  }
  std::sort(ends.begin(), ends.end());
  std::vector<UniformPart> steps;
  steps.reserve(ends.size());
  for (std::size_t j = 1; j < ends.size(); ++j) {
    UniformPart step{{}, ends[j - 1], ends[j]};
    for (std::size_t k = 0; k < uniforms.size(); ++k) {
      const auto [low, high] = supports[k];
      if (low > step.low || high < step.high) continue;
      step.prior_weight += uniforms[k].weight * ((step.high - step.low) / (high - low));
    }
    if (step.prior_weight > 0) steps.push_back(step);
  }
  return steps;
}

template <class Part>
std::vector<Part> for_each_node(const std::vector<Part>& parts, std::size_t nodes) {
  std::vector<Part> copies;
  copies.reserve(parts.size() * nodes);
  for (const Part& part : parts) {
    for (std::size_t node = 0; node < nodes; ++node) copies.emplace_back(part).node = node;
  }
  return copies;
}

void set_nodes(MixturePosterior& posterior) {
  double ratio[kStudentNodes * kLanes], weight[kStudentNodes * kLanes];
  if (posterior.nodes.size() == 1) {
    std::fill_n(ratio, kLanes, 1.0);
    std::fill_n(weight, kLanes, 1.0);
  } else {
    student_nodes(posterior.inverse_df.values, kLanes, ratio, weight);
  }
  for (std::size_t j = 0; j < posterior.nodes.size(); ++j) {
    ErrorNode& node = posterior.nodes[j];
    for (std::size_t i = 0; i < kLanes; ++i) {
      node.variance[i] = posterior.variance[i] * ratio[j * kLanes + i];
      node.per_se[i] = 1 / std::sqrt(node.variance[i]);
      node.weight[i] = weight[j * kLanes + i];
    }
  }
}

// An exact atom is the same under every node, and the search for a quantile must meet it whole.
void join_atoms(MixturePosterior& posterior) {
  for (std::size_t k = 0; k < posterior.normals.size(); ++k) {
    NormalPart& part = posterior.normals[k];
    if (part.node == 0 || part.prior_sd > 0) continue;
    NormalPart& whole = posterior.normals[k - part.node];
    whole.matters = whole.matters || part.matters;
    for (std::size_t i = 0; i < kLanes; ++i) {
      if (part.variance[i] == 0) whole.share[i] += std::exchange(part.share[i], 0);
    }
  }
}

template <class Posterior, class Use>
LOCBAYES_INLINE void each_part(Posterior& posterior, const Use& use) {
  for (auto& normal : posterior.normals) use(normal);
  for (auto& step : posterior.steps) use(step);
}

// Until the top is known, a part's share lacks its factor e^exponent.
LOCBAYES_INLINE void store(Update update, double weight, PosteriorPart& part, std::size_t i,
                           Lanes& top) {
  part.exponent[i] = update.exponent;
  part.share[i] = weight * update.factor;
  part.mean[i] = update.mean;
  part.variance[i] = update.variance;
  top[i] = simd::max(top[i], update.exponent);
}

LOCBAYES_VECTORISED void update_parts(MixturePosterior& posterior) {
  const Lanes x = posterior.x, added = posterior.added_variance;
  Lanes top;
  std::fill_n(top.values, kLanes, -kInfinity);
  for (NormalPart& normal : posterior.normals) {
    const double weight = normal.prior_weight, mean = normal.prior_mean;
    const double own = normal.prior_sd * normal.prior_sd;
    const ErrorNode& node = posterior.nodes[normal.node];
#pragma omp simd
    for (std::size_t i = 0; i < kLanes; ++i) {
      store(update_normal(mean, own + added[i], x[i], node.variance[i]), weight * node.weight[i],
            normal, i, top);
      normal.per_sd[i] = simd::step(normal.variance[i]) / std::sqrt(normal.variance[i] + 1e-300);
    }
  }
  for (UniformPart& step : posterior.steps) {
    const double weight = step.prior_weight;
    const double middle = (step.low + step.high) / 2, half = (step.high - step.low) / 2;
    const ErrorNode& node = posterior.nodes[step.node];
#pragma omp simd
    for (std::size_t i = 0; i < kLanes; ++i) {
      store(update_uniform(middle, half, x[i], node.variance[i], node.per_se[i]),
            weight * node.weight[i], step, i, top);
    }
  }
  posterior.top = top;
}

// The rivals keep their joint share, and divide it by their weights alone.
LOCBAYES_INLINE void share_among_rivals(MixturePosterior& posterior) {
  const std::size_t nodes = posterior.nodes.size();
  Lanes joint{}, weights{};
  for (std::size_t k = 0; k < posterior.normals.size(); k += nodes) {
    if (!posterior.normals[k].rival) continue;
    NormalPart* parts = &posterior.normals[k];
    Lanes own{};
    for (std::size_t j = 0; j < nodes; ++j) {
      for (std::size_t i = 0; i < kLanes; ++i) own[i] += parts[j].share[i];
    }
    for (std::size_t i = 0; i < kLanes; ++i) {
      const bool kept = own[i] > kLeastRivalDensity * parts->prior_weight;
      joint[i] += own[i];
      weights[i] += kept ? parts->prior_weight : 0.0;
      own[i] = kept ? parts->prior_weight / own[i] : 0.0;
    }
    for (std::size_t j = 0; j < nodes; ++j) {
      for (std::size_t i = 0; i < kLanes; ++i) parts[j].share[i] *= own[i];
    }
  }
  for (std::size_t i = 0; i < kLanes; ++i) joint[i] /= simd::max(weights[i], kLeastRivalDensity);
  for (NormalPart& normal : posterior.normals) {
    for (std::size_t i = 0; normal.rival && i < kLanes; ++i) normal.share[i] *= joint[i];
  }
}

LOCBAYES_VECTORISED void share_out(MixturePosterior& posterior, double least) {
  const Lanes top = posterior.top;
  Lanes total{}, per_total;
  each_part(posterior, [&](PosteriorPart& part) LOCBAYES_INLINE_LAMBDA {
#pragma omp simd
    for (std::size_t i = 0; i < kLanes; ++i) {
      part.share[i] *= simd::exp(part.exponent[i] - top[i]);
      total[i] += part.share[i];
    }
  });
  share_among_rivals(posterior);
#pragma omp simd
  for (std::size_t i = 0; i < kLanes; ++i) per_total[i] = 1 / total[i];
  each_part(posterior, [&](PosteriorPart& part) LOCBAYES_INLINE_LAMBDA {
    double kept = 0;
#pragma omp simd reduction(+ : kept)
    for (std::size_t i = 0; i < kLanes; ++i) {
      const double share = part.share[i] * per_total[i];
      part.share[i] = share >= least ? share : 0.0;
      kept += part.share[i];
    }
    part.matters = kept > 0;
  });
  posterior.per_total = per_total;
}

LOCBAYES_VECTORISED LaneMoments sum_moments(const MixturePosterior& posterior,
                                            const Lanes& origin) {
  Lanes first{}, second{};
  each_part(posterior, [&](const PosteriorPart& part) LOCBAYES_INLINE_LAMBDA {
    if (!part.matters) return;
#pragma omp simd
    for (std::size_t i = 0; i < kLanes; ++i) {
      const double gap = part.mean[i] - origin[i];
      first[i] += part.share[i] * gap;
      second[i] += part.share[i] * (part.variance[i] + gap * gap);
    }
  });
  return {first, second};
}

LOCBAYES_VECTORISED TailMass tail_of_normals(const MixturePosterior& posterior, const Lanes& u,
                                             double side) {
  const double far = posterior.far;
  Lanes mass{}, density{}, z;
  for (const NormalPart& normal : posterior.normals) {
    if (!normal.matters) continue;
    double nearest = far;
#pragma omp simd reduction(min : nearest)
    for (std::size_t i = 0; i < kLanes; ++i) {
      const double gap = u[i] - side * normal.mean[i], share = normal.share[i];
      const double distance = simd::min(std::abs(gap) * normal.per_sd[i], far);
      z[i] = ((normal.per_sd[i] > 0) & (share > 0)) ? distance : far;
      nearest = simd::min(nearest, z[i]);
      mass[i] += gap < 0 ? share : 0.0;
    }
    if (nearest == far) continue;
#pragma omp simd
    for (std::size_t i = 0; i < kLanes; ++i) {
      const double height = simd::exp(-0.5 * z[i] * z[i]) * (1 / kRootTwoPi);
      const double weight = normal.share[i] * simd::step(far - z[i]) * height;
      const double beyond = weight * mills_ratio(z[i]);
      mass[i] += u[i] - side * normal.mean[i] < 0 ? -beyond : beyond;
      density[i] += weight * normal.per_sd[i];
    }
  }
  return {mass, density};
}

LOCBAYES_INLINE double scaled_density(Update update, double top) {
  return update.factor * simd::exp(simd::min(update.exponent - top, 0.0));
}

// Whole steps lie beyond u, and a piece of one, which is itself a uniform component.
LOCBAYES_VECTORISED void add_tail_of_steps(const MixturePosterior& posterior, std::size_t index,
                                           const Lanes& u, double side, TailMass& tail) {
  const ErrorNode& node = posterior.nodes[index];
  Lanes whole{}, level{}, end = u;
  for (const UniformPart& step : posterior.steps) {
    if (step.node != index || !step.matters) continue;
    const double inner = side > 0 ? step.low : -step.high, outer = side > 0 ? step.high : -step.low;
    const double own_level = step.prior_weight / (outer - inner);
#pragma omp simd
    for (std::size_t i = 0; i < kLanes; ++i) {
      const double place = u[i], share = step.share[i];
      const bool within = (inner <= place) & (place < outer);
      const bool cut = within & (share > 0);
      whole[i] += place < inner ? share : 0.0;
      level[i] = cut ? own_level : level[i];
      end[i] = cut ? outer : end[i];
    }
  }
#pragma omp simd
  for (std::size_t i = 0; i < kLanes; ++i) {
    const double x = side * posterior.x[i], variance = node.variance[i];
    const double top = posterior.top[i],
                 height = level[i] * node.weight[i] * posterior.per_total[i];
    const double per_se = node.per_se[i], z = (u[i] - x) * per_se;
    const double half = simd::max((end[i] - u[i]) / 2, 0.0);
    const double piece =
        scaled_density(update_uniform(end[i] - half, half, x, variance, per_se), top);
    tail.mass[i] += whole[i] + (height > 0 ? 2 * half * height * piece : 0.0);
    tail.density[i] += height * per_se * simd::exp(simd::min(-0.5 * z * z - top, 0.0));
  }
}

}  // namespace

MixturePosterior::MixturePosterior(const PriorMixture& prior, ErrorLaw law)
    : nodes(law == ErrorLaw::kStudent ? kStudentNodes : 1) {
  PriorMixture uniforms, others;
  for (const PriorComponent& component : prior) {
    // A width that is lost in the rounding of its ends counts as none.
    const bool uniform = component.uniform && component.sd > 1e-15 * std::abs(component.mean);
    if (component.weight > 0) (uniform ? uniforms : others).push_back(component);
  }
  normals = for_each_node(make_normals(std::move(others)), nodes.size());
  steps = for_each_node(make_steps(std::move(uniforms)), nodes.size());
}

void MixturePosterior::observe(double least) {
  far = std::sqrt(-2 * std::log(least));
  set_nodes(*this);
  update_parts(*this);
  share_out(*this, least);
  join_atoms(*this);
}

LaneMoments MixturePosterior::moments(const Lanes& origin) const {
  return sum_moments(*this, origin);
}

TailMass MixturePosterior::tail(const Lanes& u, double side) const {
  TailMass sum = tail_of_normals(*this, u, side);
  for (std::size_t node = 0; !steps.empty() && node < nodes.size(); ++node)
    add_tail_of_steps(*this, node, u, side, sum);
  return sum;
}

}  // namespace locbayes::shrinkage
