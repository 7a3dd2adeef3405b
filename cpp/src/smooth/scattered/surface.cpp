#include "smooth/scattered/surface.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "support/normal.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"

namespace locbayes::scattered {
namespace {

std::uint64_t digest(Values values) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &values[i], sizeof bits);
    sum += mix(bits, i);
  }
  return sum;
}

class Surface final : public FittedFunction {
 public:
  explicit Surface(SurfaceParts parts)
      : parts_(std::move(parts)),
        columns_(parts_.space.columns()),
        inputs_digest_(digest(parts_.inputs)) {
    rein_in(parts_.at_inputs);
  }

  Method method() const override { return parts_.method; }

  void estimate(Values x, const Estimates& out, int threads) const override {
    const Span<const Axis> axes = parts_.space.axes();
    visit(x, threads, [&](std::size_t i, const PointMoments& moments, std::size_t at) {
      out.value[i] = moments.value[at];
      out.sd[i] = sd(moments, at);
      out.violated[i] = 0;
      for (std::size_t column = 0; column < columns_; ++column) {
        const double width = parts_.space.width(column, x[i * columns_ + column],
                                                &moments.log_widths[at * axes.size()]);
        out.bandwidth[i * columns_ + column] = width;
      }
    });
    undo_link_in_the_mean(parts_.link, out.value, out.sd);
  }

  // By central differences, since the surface is a ratio of sums over many tiles.
  void derivative(Values x, int /*order*/, Span<double> out, int threads) const override {
    constexpr double kStep = 1e-6;
    std::fill(out.begin(), out.end(), 0.0);
    in_batches(x, threads, [&](std::size_t first, PointSet locations) {
      for (int k = 0; k < locations.coordinates; ++k) {
        const Axis& axis = parts_.space.coordinates()[k];
        if (axis.levels() == 1) continue;
        const auto moved = [&](double step) {
          for (std::size_t i = 0; i < locations.count; ++i) locations.at[k][i] += step;
          PointMoments moments = moments_at(locations);
          Buffer<double> sds(locations.count);
          for (std::size_t i = 0; i < locations.count; ++i) sds[i] = sd(moments, i);
          undo_link_in_the_mean(parts_.link, {moments.value.data(), locations.count}, sds);
          return std::move(moments.value);
        };
        const Buffer<double> above = moved(kStep);
        const Buffer<double> below = moved(-2 * kStep);
        for (std::size_t i = 0; i < locations.count; ++i) {
          locations.at[k][i] += kStep;
          const std::size_t at = (first + i) * columns_ + axis.column();
          out[at] += (above[i] - below[i]) / (2 * kStep * axis.unit_at(x[at]));
        }
      }
    });
  }

  void interval(Values x, double level, Span<double> low, Span<double> high,
                int threads) const override {
    const double z = -normal::quantile((1 - level) / 2);
    visit(x, threads, [&](std::size_t i, const PointMoments& moments, std::size_t at) {
      low[i] = moments.value[at] - z * sd(moments, at);
      high[i] = moments.value[at] + z * sd(moments, at);
    });
    undo_link(parts_.link, low);
    undo_link(parts_.link, high);
  }

  std::vector<double> coefficients(Values /*x*/, int /*threads*/) const override {
    refuse("Tilings averages over many windows, and has no coefficients: use predict with ",
           "derivative=1, or fit with Window, Minimax or Lepski");
  }

 private:
  double sd(const PointMoments& moments, std::size_t at) const {
    // `within` takes the spectrum and the cuts as given, though the same readings chose them.
    constexpr double kCostOfChoosing = 1.3;
    const double within = kCostOfChoosing * parts_.inflation * moments.within[at];
    return std::sqrt(within + moments.between[at]);
  }

  // In a void the surface may swing beyond all its values at the inputs. It keeps such an excess
  // only as far as it is sure of it, and what it gives up joins the variance.
  void rein_in(PointMoments& moments) const {
    constexpr double kHalfKeptAt = 4;  // the squared standard errors at which half is kept
    const FittedRange& fitted_range = parts_.fitted_range;
    for (std::size_t i = 0; i < moments.count; ++i) {
      const double excess = moments.value[i] - std::clamp(moments.value[i], fitted_range.values.low,
                                                          fitted_range.values.high);
      if (excess == 0) continue;
      // A bend too slight to show among the data grows far faster than a plane's own error.
      const double remoteness = std::max(moments.within[i] / (fitted_range.within + 1e-300), 1.0);
      const double variance =
          kHalfKeptAt * (moments.within[i] + moments.between[i]) * remoteness * remoteness;
      const double retreat = variance > 0 ? excess / (1 + excess * excess / variance) : 0;
      moments.value[i] -= retreat;
      moments.between[i] += retreat * retreat / 4;
    }
  }

  PointMoments moments_at(const PointSet& locations) const {
    const PointMoments smooth = process_moments(parts_.process, parts_.dispersion, locations, 1);
    PointMoments moments = parts_.forest.revise(locations, smooth, true, 1);
    rein_in(moments);
    return moments;
  }

  template <class Task>
  void in_batches(Values x, int threads, const Task& task) const {
    const std::size_t batch = Forest::kBatch * columns_;
    parallel_for((x.size() + batch - 1) / batch, threads, [&](std::size_t k) {
      const Values some = x.subspan(k * batch, std::min(batch, x.size() - k * batch));
      task(k * Forest::kBatch, parts_.space.map(some));
    });
  }

  // Calls `use(i, moments, at)` for each point i, whose moments are those at `at`.
  template <class Use>
  void visit(Values x, int threads, const Use& use) const {
    if (x.size() == parts_.inputs.size() && digest(x) == inputs_digest_) {
      return in_chunks(x.size() / columns_, threads, [&](std::size_t first, std::size_t last) {
        for (std::size_t i = first; i < last; ++i) use(i, parts_.at_inputs, i);
      });
    }
    in_batches(x, threads, [&](std::size_t first, const PointSet& locations) {
      const PointMoments moments = moments_at(locations);
      for (std::size_t at = 0; at < locations.count; ++at) use(first + at, moments, at);
    });
  }

  SurfaceParts parts_;
  std::size_t columns_;
  /// The inputs may be gone by now, and other points may have their address.
  std::uint64_t inputs_digest_;
};

}  // namespace

std::unique_ptr<FittedFunction> make_surface(SurfaceParts parts) {
  return std::make_unique<Surface>(std::move(parts));
}

}  // namespace locbayes::scattered
