#include "local/posterior/general/conditional_quadrature.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

// Student's law with 2 degrees of freedom, centred as near `peak` as the limits allow and cut to
// them. With x = v / spread, it is uniform in s = x / √(1 + x²). An empty line has no volume.
LOCBAYES_VECTORISED void place_between(const LatticeSequence& lattice, int first, int count,
                                       const float* low, const float* high,
                                       const LineProposal proposal, float* node, float* volume) {
  constexpr float kInside = 1 - 1e-6F;
  const float *share = lattice.share + first, *across = lattice.volume + first;
  const float* tail = lattice.stretch + first;
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    const float spread = proposal.spread * simd::max(tail[k], 1.0F);
    const float reach = proposal.spread * proposal.reach;
    const float centre = simd::min(simd::max(proposal.peak, low[k]), high[k]);
    const float per_spread = 1 / spread;
    const float below = simd::clamp(low[k] - centre, -reach, 0.0F) * per_spread;
    const float above = simd::min(high[k] - centre, reach) * per_spread;
    const float from = below / std::sqrt(1 + below * below);
    const float length = above / std::sqrt(1 + above * above) - from;
    const float s = simd::clamp(from + share[k] * length, -kInside, kInside);
    const float stretch = 1 / std::sqrt(1 - s * s);
    node[k] = simd::clamp(centre + spread * s * stretch, -1e15F, 1e15F);
    volume[k] = across[k] * length * stretch * stretch * stretch * simd::max(tail[k], 1.0F);
  }
}

// Multiplies each volume by its density, relative to the highest of those, which it returns.
LOCBAYES_VECTORISED double weigh_run(int count, double* log_density, float* mass) {
  double peak = -kInfinity;
#pragma omp simd reduction(max : peak)
  for (int k = 0; k < count; ++k) {
    log_density[k] = mass[k] > 0 ? log_density[k] : -kInfinity;
    peak = simd::max(log_density[k], peak);
  }
#pragma omp simd
  for (int k = 0; k < count; ++k) {
    // e^x is (e^(x/32))³², to a few parts in 10⁵ where it matters. Subnormal numbers are slow.
    const auto x = static_cast<float>(simd::max(log_density[k] - peak, -64.0)) * (1.0F / 32);
    float power =
        1 / (1 - x * (1 - x * (0.5F - x * (1.0F / 6 - x * (1.0F / 24 - x * (1.0F / 120))))));
    LOCBAYES_UNROLL
    for (int squaring = 0; squaring < 5; ++squaring) power *= power;
    mass[k] = x > -2 ? mass[k] * power : 0;
  }
  return peak;
}

// Σ mass a and Σ mass a b
LOCBAYES_VECTORISED std::array<double, 2> sum_products(int count, const float* mass, const float* a,
                                                       const float* b) {
  float first = 0, second = 0;
#pragma omp simd reduction(+ : first, second)
  for (int k = 0; k < count; ++k) {
    first += mass[k] * a[k];
    second += mass[k] * a[k] * b[k];
  }
  return {first, second};
}

// Returns the sum, and the sum of squares.
LOCBAYES_VECTORISED std::array<double, 2> rescale(int count, float factor, float* mass) {
  float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
  for (int k = 0; k < count; ++k) {
    mass[k] = mass[k] * factor > 1e-15F ? mass[k] * factor : 0;
    sum += mass[k];
    squares += mass[k] * mass[k];
  }
  return {sum, squares};
}

LOCBAYES_VECTORISED void add_multiple(int count, float factor, const float* values, float* sums) {
#pragma omp simd
  for (int k = 0; k < count; ++k) sums[k] += factor * values[k];
}

// Each node's mass is spread evenly over a width of 1 / steepness.
LOCBAYES_VECTORISED Cumulative cumulate_nodes(int count, const float* mass, const float* values,
                                              float steepness, float value) {
  float probability = 0, near = 0;
#pragma omp simd reduction(+ : probability, near)
  for (int k = 0; k < count; ++k) {
    const float share = (value - values[k]) * steepness;
    probability += mass[k] * (0.5F + simd::clamp(share, -0.5F, 0.5F));
    near += std::abs(share) < 0.5F ? mass[k] : 0.0F;
  }
  return {probability, near * steepness};
}

int power_of_two(int exponent) { return static_cast<int>(std::ldexp(1, exponent)); }

}  // namespace

void ConditionalQuadrature::start(int size, const Coordinates& origin, const Axes& axes,
                                  bool power_tails) {
  size_ = size;
  power_tails_ = power_tails;
  origin_ = origin;
  axes_ = axes;
}

int ConditionalQuadrature::pilot_count() const {
  return size_ <= 3 ? 16 * power_of_two(size_) : (size_ <= 6 ? 256 : (size_ <= 10 ? 1024 : 2048));
}

// A density of awkward shape needs more nodes to show itself.
bool ConditionalQuadrature::settle(const Weigh& weigh) {
  constexpr int kMostRounds = 16;
  constexpr double kFewest = 16, kGuiding = 256;
  for (int round = 0; round < kMostRounds; ++round) {
    if (round > 0) adapt();
    measure(pilot_count() * power_of_two(std::min(round / 2, 4)), weigh);
    take_moments();
    if (effective_ < kFewest || !(misfit() < 1.7)) continue;
    if (effective_ >= kGuiding || enough(1) < 24 * effective_) return true;
    // So few are too rough a guide for the very many that will be needed.
    adapt();
    measure(std::max(8 * pilot_count(), count_), weigh);
    take_moments();
    if (effective_ >= kFewest) return true;
  }
  return false;
}

// Even nodes do better than their effective number says, the more so the more of them count.
double ConditionalQuadrature::enough(double effort) const {
  return effort * 400 * (std::min(size_, 6) - 0.7) * (1.3 - effective_ / count_);
}

bool ConditionalQuadrature::refine(const Weigh& weigh, double effort, double share_of_most) {
  const int pilot = pilot_count();
  const double most =
      share_of_most * std::min(LatticeSequence::kMostNodes, (size_ <= 4 ? 64 : 256) * pilot);
  for (int round = 0; round < 3; ++round) {
    if (count_ > pilot && (effective_ >= 0.8 * enough(effort) || count_ >= most)) break;
    // Three halves of a lattice are even too.
    const double wanted = std::clamp(enough(effort) / effective_ * count_, 2.0 * pilot, most);
    const int below = power_of_two(std::ilogb(wanted));
    const bool between = wanted < 1.6 * below && below >= 2 * kLongestRun;
    if (!has_moments_) take_moments();
    adapt();
    if (!measure(wanted < 1.1 * below ? below : (between ? below / 2 * 3 : 2 * below), weigh)) {
      return false;
    }
  }
  return true;
}

void ConditionalQuadrature::place(const Nodes& run, const float* low, const float* high,
                                  const LineProposal& proposal) {
  place_between(lattice_, run.first, run.count, low, high, proposal, &along_[run.first],
                &mass_[run.first]);
}

bool ConditionalQuadrature::measure(int count, const Weigh& weigh) {
  count_ = count;
  has_moments_ = false;
  lattice_ = LatticeSequence::of(size_, count, power_tails_);
  along_.resize(count);
  mass_.resize(count);
  const int length = std::min(count, kLongestRun), runs = count / length;
  log_density_.resize(length);
  std::array<double, LatticeSequence::kMostNodes / kLongestRun> peaks{};
  for (int run = 0; run < runs; ++run) {
    checkpoint();
    weigh(nodes(run * length, length), log_density_.data());
    peaks[run] = weigh_run(length, log_density_.data(), &mass_[std::size_t{1} * run * length]);
  }
  const double peak = *std::max_element(peaks.begin(), peaks.begin() + runs);
  double total = 0;
  for (int run = 0; run < runs; ++run) {
    const auto factor = static_cast<float>(simd::exp(peaks[run] - peak));
    total += rescale(length, factor, &mass_[std::size_t{1} * run * length])[0];
  }
  effective_ = total > 0 ? 1 / rescale(count, static_cast<float>(1 / total), mass_.data())[1] : 0;
  return effective_ > 0;
}

void ConditionalQuadrature::take_moments() {
  has_moments_ = true;
  mean_ = {};
  const auto column = [&](int j) {
    return j + 1 < size_ ? lattice_.across + j * lattice_.stride : along_.data();
  };
  double variance = 0;
  for (int i = 0; i < size_; ++i) {
    for (int j = 0; j <= i; ++j) {
      const auto [first, second] = sum_products(count_, mass_.data(), column(i), column(j));
      mean_[i] = first;
      factor_[i][j] = second - first * mean_[j];
    }
    variance += std::max(factor_[i][i], 0.0) / size_;
  }
  // The quadrature starts with about the right shape, which few nodes would only blur. They lean to
  // a smaller quadrature if they are near its centre, and to a larger one if they lie beyond its
  // edge.
  const double trust = effective_ / (effective_ + 6 * size_);
  const double lean = size_ / (size_ + 2 * effective_);
  const double off_centre = std::inner_product(mean_.begin(), mean_.end(), mean_.begin(), 0.0);
  const double fallback = effective_ > 0 ? 0.25 + off_centre / 8 : 0.02;
  const double round = (1 - lean) * (1 - trust) * variance + lean * fallback;
  for (int i = 0; i < size_; ++i) {
    for (int j = 0; j <= i; ++j) {
      double entry = (1 - lean) * trust * factor_[i][j] + (i == j ? round : 0);
      for (int k = 0; k < j; ++k) entry -= factor_[i][k] * factor_[j][k];
      factor_[i][j] = i == j ? std::sqrt(std::max(entry, round)) : entry / factor_[j][j];
    }
  }
}

double ConditionalQuadrature::misfit() const {
  double worst = 1;
  for (int i = 0; i < size_; ++i) {
    worst = std::max({worst, factor_[i][i], 1 / factor_[i][i], 1 + std::abs(mean_[i])});
    for (int j = 0; j < i; ++j) worst = std::max(worst, 1 + std::abs(factor_[i][j]));
  }
  return worst;
}

// v = mean + factor v′ gives the new origin and axes.
void ConditionalQuadrature::adapt() {
  for (int j = 0; j < size_; ++j) {
    for (int p = 0; p < size_; ++p) {
      origin_[p] += mean_[j] * axes_[j][p];
      axes_[j][p] *= factor_[j][j];
      for (int i = j + 1; i < size_; ++i) axes_[j][p] += factor_[i][j] * axes_[i][p];
    }
  }
}

Spread ConditionalQuadrature::take_marginal(const Vector& functional) {
  constexpr double kSmoothness = 0.2;  // it sets how closely a quantile is first sought
  Coordinates rates{};
  unit_ = 1e-300;
  for (int j = 0; j < size_; ++j) unit_ += std::abs(rates[j] = along(functional, axes_[j]));
  offset_ = along(functional, origin_);
  values_.assign(count_, 0);
  for (int j = 0; j < size_; ++j) {
    const float* column = j + 1 < size_ ? lattice_.across + j * lattice_.stride : along_.data();
    add_multiple(count_, static_cast<float>(rates[j] / unit_), column, values_.data());
  }
  const auto [mean, square] = sum_products(count_, mass_.data(), values_.data(), values_.data());
  spread_ = {mean, std::sqrt(std::max(square - mean * mean, 1e-12)), kSmoothness};
  return {offset_ + unit_ * mean, unit_ * spread_.sd};
}

// A little blur joins the steps of the CDF. A wider one then evens out the noise of the nodes, and
// Richardson's extrapolation removes its bias.
double ConditionalQuadrature::quantile(double probability) const {
  const auto cumulative = [&](double value, double blur) {
    return cumulate_nodes(count_, mass_.data(), values_.data(), static_cast<float>(1 / blur),
                          static_cast<float>(value));
  };
  const double slight = spread_.sd / 16;
  double value =
      invert([&](double at) { return cumulative(at, slight); }, probability, spread_, false);
  const double tail = std::min(probability, 1 - probability);
  const double blur = 0.6 * tail / cumulative(value, 2 * slight).density;
  if (blur > 2 * slight && blur < spread_.sd) {
    const Cumulative near = cumulative(value, blur), far = cumulative(value, 2 * blur);
    value += (probability - (4 * near.probability - far.probability) / 3) / near.density;
  }
  return offset_ + unit_ * value;
}

}  // namespace locbayes
