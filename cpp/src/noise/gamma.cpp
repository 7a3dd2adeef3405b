// y = f G, where G ~ Gamma(shape, 1 / shape)
#include <algorithm>
#include <cmath>
#include <numeric>

#include "noise/family.hpp"
#include "noise/registry.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

constexpr double kSmallestShape = 1e-3;
constexpr double kLargestShape = 1e28;  // noise at the rounding error of y
constexpr std::size_t kMostPairs = 1 << 14;

// The share of two neighbours' sum that one of them holds is Beta(shape, shape), whatever f is. So
// E [(a - b) / (a + b)]² = 1 / (2 shape + 1).
double shape_from_neighbours(Values y) {
  double squares = 0;
  double pairs = 0;
  for (std::size_t i = 1; i < y.size(); i += 1 + y.size() / kMostPairs) {
    if (y[i] + y[i - 1] == 0) continue;
    squares += std::pow((y[i] - y[i - 1]) / (y[i] + y[i - 1]), 2);
    pairs += 1;
  }
  return pairs > 0 ? std::clamp((pairs / squares - 1) / 2, 0.02, kLargestShape) : 1;
}

// f is the mean of y, so the zeros together may add only a small share to their sum.
double reading_for_zero(const Sample& sample, double rounded) {
  constexpr double kMostShare = 0.01;
  if (sample.lowest_y > 0 || sample.highest_y == 0) return rounded;
  const double sum = std::reduce(sample.y.begin(), sample.y.end());
  return std::min(rounded, kMostShare * sum / std::count(sample.y.begin(), sample.y.end(), 0.0));
}

// -shape (y / f + ln f)
LOCBAYES_VECTORISED void speckle(const Batch& batch, double shape, double lowest,
                                 Span<double> out) {
  for_readings(batch, out, [=](double y, double weight, double f) LOCBAYES_INLINE_LAMBDA {
    return f > 0 ? -shape * weight * (simd::max(y, lowest) / f + simd::log(f)) : -kInfinity;
  });
}

class GammaLaw : public FamilyLaw {
 public:
  GammaLaw(double shape, bool estimated, const Sample& sample)
      : FamilyLaw({0, 0, 1 / shape}, {0, kInfinity}, sample),
        estimated_(estimated),
        resolution_(half_of_least_positive(sample)),
        lowest_reading_(reading_for_zero(sample, resolution_)) {}

  Noise parameters() const override { return noise::Gamma{shape()}; }
  double lowest_reading() const override { return lowest_reading_; }
  bool needs_pilot() const override { return estimated_; }

  void log_likelihood(const Batch& batch, Span<double> out) const override {
    speckle(batch, shape(), lowest_reading_, out);
  }

  // Pearson's estimate, which unlike the likelihood's is not thrown by readings rounded to 0.
  void refine(const Batch& batch, double spent) override {
    if (!estimated_ || spent > 0.9) return;
    double squares = 0;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const double ratio = batch.y[i] / std::max(batch.f[i], resolution_);
      squares += batch.weight_at(i) * (ratio - 1) * (ratio - 1);
    }
    const double dispersion = squares / (batch.size() * (1 - spent));
    if (std::isnan(dispersion)) return;  // readings hundreds of orders apart overflow the pilot
    set_variance({0, 0, std::clamp(dispersion, 1 / kLargestShape, 1 / kSmallestShape)});
  }

 private:
  double shape() const { return 1 / variance().square; }

  bool estimated_;
  double resolution_;  // an f below this leaves readings too coarse to show the shape
  double lowest_reading_;
};

}  // namespace

RowRules row_rules(const noise::Gamma& /*noise*/) { return {"gamma", Support::kNotNegative}; }

std::unique_ptr<Law> fit_law(const noise::Gamma& noise, const Sample& sample) {
  require(!noise.shape || (*noise.shape >= kSmallestShape && *noise.shape <= kLargestShape),
          "shape must lie between 0.001 and 1e28, got ", noise.shape.value_or(0),
          ": leave it out to have it estimated");
  require(noise.shape || sample.size() >= 2, "y has one observed point, too few to estimate the ",
          "noise from: give more points, or the law's parameter");
  const double shape = noise.shape ? *noise.shape : shape_from_neighbours(sample.y);
  return std::make_unique<GammaLaw>(shape, !noise.shape, sample);
}

}  // namespace locbayes
