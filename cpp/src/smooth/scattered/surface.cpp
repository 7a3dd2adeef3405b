#include "smooth/scattered/surface.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/normal.hpp"
#include "support/parallel.hpp"

namespace locbayes::scattered {
namespace {

class Surface final : public FittedFunction {
 public:
  explicit Surface(SurfaceParts parts)
      : parts_(std::move(parts)), columns_(parts_.space.columns()) {
    rein_in(parts_.at_inputs);
  }

  Method method() const override { return parts_.method; }

  void estimate(Values x, const Estimates& out, int threads) const override {
    const Span<const Axis> axes = parts_.space.axes();
    visit(x, threads, [&](std::size_t i, const Beliefs& beliefs, std::size_t at) {
      out.value[i] = to_f(beliefs.value[at]);
      out.sd[i] = sd(beliefs, at) * (parts_.output.logarithmic ? out.value[i] : 1);
      out.violated[i] = 0;
      for (std::size_t column = 0; column < columns_; ++column) {
        const double width = parts_.space.width(column, x[i * columns_ + column],
                                                &beliefs.log_widths[at * axes.size()]);
        out.bandwidth[i * columns_ + column] = width;
      }
    });
  }

  // By central differences, since the surface is a ratio of sums over many tiles.
  void derivative(Values x, int /*order*/, Span<double> out, int threads) const override {
    constexpr double kStep = 1e-6;
    std::fill(out.begin(), out.end(), 0.0);
    in_batches(x, threads, [&](std::size_t first, Cloud cloud) {
      for (int k = 0; k < cloud.coordinates; ++k) {
        const Axis& axis = parts_.space.coordinates()[k];
        if (axis.levels() == 1) continue;
        const auto moved = [&](double step) {
          for (std::size_t i = 0; i < cloud.count; ++i) cloud.at[k][i] += step;
          return beliefs_at(cloud).value;
        };
        const Buffer<double> above = moved(kStep);
        const Buffer<double> below = moved(-2 * kStep);
        for (std::size_t i = 0; i < cloud.count; ++i) {
          cloud.at[k][i] += kStep;
          const std::size_t at = (first + i) * columns_ + axis.column();
          out[at] += (to_f(above[i]) - to_f(below[i])) / (2 * kStep * axis.unit_at(x[at]));
        }
      }
    });
  }

  // Toward an end of its range a rate's variance falls, so the band leans away from that end.
  void interval(Values x, double level, Span<double> low, Span<double> high,
                int threads) const override {
    const double z = -normal::quantile((1 - level) / 2);
    const Range range = parts_.range;
    visit(x, threads, [&](std::size_t i, const Beliefs& beliefs, std::size_t at) {
      const double value = beliefs.value[at];
      const double half = z * sd(beliefs, at);
      const auto lean = [&](double room) {
        return half > 0 ? half / 2 * (half / (room + half)) : 0;
      };
      const double middle = value + lean(value - range.low) - lean(range.high - value);
      low[i] = to_f(std::max(middle - half, range.low));
      high[i] = to_f(std::min(middle + half, range.high));
    });
  }

  std::vector<double> coefficients(Values /*x*/, int /*threads*/) const override {
    refuse("Tilings averages over many windows, and has no coefficients: use predict with ",
           "derivative=1, or fit with Window, Minimax or Lepski");
  }

 private:
  double to_f(double value) const { return parts_.output.logarithmic ? simd::exp(value) : value; }

  double sd(const Beliefs& beliefs, std::size_t at) const {
    // `within` takes the spectrum and the cuts as given, though the same readings chose them.
    constexpr double kCostOfChoosing = 1.3;
    const double within = kCostOfChoosing * parts_.output.inflation * beliefs.within[at];
    return std::sqrt(within + beliefs.between[at]);
  }

  // In a void the surface may swing beyond all its values at the inputs. It keeps such an excess
  // only as far as it is sure of it, and what it gives up joins the variance.
  void rein_in(Beliefs& beliefs) const {
    constexpr double kDoubt = 4;  // the squared standard errors at which half is kept
    const Seen& seen = parts_.seen;
    for (std::size_t i = 0; i < beliefs.count; ++i) {
      const double excess =
          beliefs.value[i] - std::clamp(beliefs.value[i], seen.values.low, seen.values.high);
      if (excess == 0) continue;
      // A bend too slight to show among the data grows far faster than a plane's own error.
      const double remoteness = std::max(beliefs.within[i] / (seen.within + 1e-300), 1.0);
      const double doubt =
          kDoubt * (beliefs.within[i] + beliefs.between[i]) * remoteness * remoteness;
      const double retreat = doubt > 0 ? excess / (1 + excess * excess / doubt) : 0;
      beliefs.value[i] -= retreat;
      beliefs.between[i] += retreat * retreat / 4;
    }
  }

  Beliefs beliefs_at(const Cloud& cloud) const {
    const Beliefs smooth = believe(parts_.backdrop, parts_.dispersion, cloud, 1);
    Beliefs beliefs = parts_.forest.revise(cloud, smooth, true, 1);
    keep_within(parts_.range, beliefs, smooth);
    rein_in(beliefs);
    return beliefs;
  }

  template <class Task>
  void in_batches(Values x, int threads, const Task& task) const {
    const std::size_t batch = Forest::kBatch * columns_;
    parallel_for((x.size() + batch - 1) / batch, threads, [&](std::size_t k) {
      const Values some = x.subspan(k * batch, std::min(batch, x.size() - k * batch));
      task(k * Forest::kBatch, parts_.space.map(some));
    });
  }

  // Calls `use(i, beliefs, at)` for each point i, whose beliefs are those at `at`.
  template <class Use>
  void visit(Values x, int threads, const Use& use) const {
    if (x.data() == parts_.inputs.data()) {
      return in_chunks(x.size() / columns_, threads, [&](std::size_t first, std::size_t last) {
        for (std::size_t i = first; i < last; ++i) use(i, parts_.at_inputs, i);
      });
    }
    in_batches(x, threads, [&](std::size_t first, const Cloud& cloud) {
      const Beliefs beliefs = beliefs_at(cloud);
      for (std::size_t at = 0; at < cloud.count; ++at) use(first + at, beliefs, at);
    });
  }

  SurfaceParts parts_;
  std::size_t columns_;
};

}  // namespace

std::unique_ptr<FittedFunction> make_surface(SurfaceParts parts) {
  return std::make_unique<Surface>(std::move(parts));
}

}  // namespace locbayes::scattered
