#include "smooth/scattered/backdrop.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "smooth/scattered/effect_search.hpp"
#include "support/parallel.hpp"

namespace locbayes::scattered {
namespace {

// The normal equations lose all their digits if the signal exceeds the noise by much more.
constexpr double kLargestInformation = 1e12;

// The number of waves to start with, and the most that there may come to be
struct Budget {
  double per_root;  // of the number of points
  double fewest;
  double most_at_first;
  double most;
};
constexpr Budget kOnAPlane{3.5, 96, 560, 1400};
constexpr Budget kPastAPlane{6, 64, 448, 900};

}  // namespace

Backdrop::Backdrop(const Space& space, std::size_t points, double detail) {
  for (const Axis& axis : space.axes()) levels_.push_back(axis.levels());
  for (const Axis& coordinate : space.coordinates()) {
    axis_of_slope_.push_back(std::max(space.axis_of(coordinate.column()), 0));
  }
  const auto count = static_cast<double>(points);
  const Budget budget = is_plane() ? kOnAPlane : kPastAPlane;
  most_waves_ = std::min(count / 2, budget.most);
  make_room(detail *
            std::clamp(budget.per_root * std::sqrt(count), budget.fewest, budget.most_at_first));
}

void Backdrop::make_room(double waves) {
  room_.waves = static_cast<int>(waves);
  const auto top =
      static_cast<int>(is_plane() ? 1.5 * std::sqrt(waves) : std::max(waves / 8, 16.0));
  room_.top.clear();
  for (const int levels : levels_) room_.top.push_back(std::min(top, levels - 1));
}

// Little more than half of the waves of a plane can be told apart within the cube.
bool Backdrop::enlarge() {
  if (freedom_ < 0.55 * room_.waves || 1.3 * room_.waves > most_waves_) return false;
  make_room(std::min(2.0 * room_.waves, most_waves_));
  return true;
}

// The waves start from what the plane leaves, so that a steep slope hides nothing from them.
void Backdrop::start(const Matrix& products, double count, const Scatter& scatter) {
  constexpr double kFirstNoiseShare = 0.3;
  constexpr double kHeadroom = 3;  // a spectrum that starts too low may never rise
  constexpr int kFewAxes = 6;      // of more, a pair must first show in the residuals
  const auto slopes = static_cast<int>(axis_of_slope_.size());
  const double squares = products[1 + slopes][1 + slopes] + scatter.least_dispersion;
  // Under a link, a first fit that chases the noise can leave Fisher scoring to swing for good.
  const double most_variance = scatter.link == Link::kIdentity ? kInfinity : 0.5;
  slopes_ = SlopePrior(slopes, std::min(squares / products[0][0], most_variance));
  dispersion_ = kFirstNoiseShare * squares / count;
  Basis plane{{Wave{}}, {kInfinity}, {1}};
  std::vector<double> mean;
  infer(products, plane, mean, count, {scatter.link, scatter.variance, scatter.least_dispersion});
  const double variance = std::min(kHeadroom * dispersion_ * count / products[0][0], most_variance);
  dispersion_ = std::min(dispersion_, scatter.most_dispersion);
  const auto axes = static_cast<int>(levels_.size());
  for (int a = 0; a < axes; ++a) {
    effects_.emplace_back(std::vector{a}, variance / axes);
    for (int b = a + 1; b < axes && axes <= kFewAxes; ++b) {
      effects_.emplace_back(std::vector{a, b}, 8 * variance / (axes * axes));
    }
  }
  if (axes == 3) effects_.emplace_back(std::vector{0, 1, 2}, variance);
}

// With D the prior sd over that of the noise, the posterior precision is I + D G D in prior units.
Matrix Backdrop::infer(const Matrix& products, Basis& basis, std::vector<double>& mean,
                       double count, const Scatter& scatter) {
  checkpoint();
  const int waves = static_cast<int>(basis.waves.size());
  const int size = waves + static_cast<int>(axis_of_slope_.size());
  std::vector<double> variance = basis.variance;
  for (int k = waves; k < size; ++k) {
    const double centre = products[0][k] / products[0][0];
    const double spread = products[k][k] / products[0][0] - centre * centre;
    variance.push_back(slopes_.variance(k - waves) / std::max(spread, 1e-6));
  }
  std::vector<double> scale(size);
  std::vector<double> right(size);
  for (int k = 0; k < size; ++k) {
    scale[k] = std::sqrt(std::min(variance[k] / dispersion_, kLargestInformation / products[0][0]));
    right[k] = scale[k] * products[k][size];
  }
  Matrix scaled;
  scaled.reshape(size, size);
  for (int k = 0; k < size; ++k) {
    for (int j = k; j < size; ++j) scaled[k][j] = scale[k] * scale[j] * products[k][j];
  }
  Matrix covariance = invert_plus_identity(scaled, size);
  std::vector<Usage> usage(size);
  mean.resize(size);
  for (int k = 0; k < size; ++k) {
    const double coefficient = dot(covariance[k], right.data(), size);
    mean[k] = scale[k] * coefficient;
    const double share = std::max(1 - covariance[k][k], 0.0);
    const double square = dot(covariance[k], covariance[k], size) + 2 * share - 1;
    usage[k] = {share, std::max(square, share * share), mean[k] * mean[k] / variance[k]};
    for (int j = k; j < size; ++j) covariance[k][j] *= scale[k] * scale[j];
  }
  double misfit = products[size][size];
  for (int k = 0; k < size; ++k) {
    const double later = dot(products[k] + k + 1, mean.data() + k + 1, size - k - 1);
    misfit += mean[k] * (mean[k] * products[k][k] + 2 * later - 2 * products[k][size]);
  }
  describe(basis, usage);
  dispersion_ = std::max(misfit / std::max(count - freedom_, 1.0),
                         products[size][size] / kLargestInformation);
  dispersion_ = std::clamp(dispersion_, scatter.least_dispersion, scatter.most_dispersion);
  refit_spectrum(effects_, basis, usage);
  slopes_.refit({&usage[waves], usage.size() - waves}, dispersion_ / products[0][0]);
  return covariance;
}

// A window is about as wide as one period of the fastest wave that it lets through.
void Backdrop::describe(const Basis& basis, const std::vector<Usage>& usage) {
  freedom_ = 0;
  relevance_.assign(room_.top.size(), 0);
  std::vector<double> frequencies(room_.top.size());
  for (std::size_t k = 0; k < basis.waves.size(); ++k) {
    freedom_ += usage[k].share;
    const Wave& wave = basis.waves[k];
    for (int j = 0; j < kMostFactors && wave.frequency[j] > 0; ++j) {
      relevance_[wave.axis[j]] += usage[k].share;
      frequencies[wave.axis[j]] += usage[k].share * wave.frequency[j];
    }
  }
  // An idle slope takes a share too. The more the surface bends, the more a tile needs its few
  // terms for other axes. So a slope with the t statistic z counts by z² / (z² + hurdle).
  const double hurdle = freedom_ / 30;
  for (std::size_t k = 0; k < axis_of_slope_.size(); ++k) {
    const auto [share, square, energy] = usage[basis.waves.size() + k];
    freedom_ += share;
    relevance_[axis_of_slope_[k]] +=
        share * energy / (energy + hurdle * share * (1 - share) + 1e-300);
  }
  widths_.clear();
  for (std::size_t axis = 0; axis < frequencies.size(); ++axis) {
    const double fastest = 2 * frequencies[axis] / (relevance_[axis] + 1);
    widths_.push_back(2 * kPi / std::max(kWaveRate * fastest, kPi));
  }
}

void Backdrop::fit(const Readings& readings, const Scatter& scatter, int threads) {
  // Past two axes the products are costly, so the spectrum of many points is found on some of them.
  constexpr std::size_t kEnough = 16384;
  constexpr double kLeastShare = 0.1;  // the degrees of freedom that a wave must be able to take
  const bool plane = is_plane();
  const bool linked = scatter.link != Link::kIdentity;
  std::size_t step = plane ? 1 : 1 + readings.cloud.count / kEnough;
  link_ = scatter.link;
  std::optional<Working> working(std::in_place, readings, scatter, step);
  offset_ = working->first_mean();

  const int top = *std::max_element(room_.top.begin(), room_.top.end());
  std::optional<WaveProducts> products;
  const auto take_products = [&] {
    products.emplace(working->cloud(), working->weight(), working->y(), top, threads);
  };
  take_products();
  const int least_rounds = started_ ? 1 : (plane && !linked ? 2 : 3);
  if (!started_) {
    started_ = true;
    start((*products)({Wave{}}), static_cast<double>(working->cloud().count), scatter);
  } else if (scatter.least_dispersion != least_dispersion_) {
    dispersion_ = scatter.least_dispersion;  // The weights have taken on other units.
  }
  least_dispersion_ = scatter.least_dispersion;

  const int most_rounds = least_rounds + (linked ? 8 : 4);
  bool settled = true;
  for (int round = 1;; ++round) {
    const bool last = round >= most_rounds || (round > least_rounds && settled);
    if (last && step > 1) {
      working.emplace(readings, scatter, step = 1);
      for (int k = 0; k < (linked ? 3 : 1); ++k) working->move(sum_, offset_, threads);
      take_products();
    } else if (linked && round > 1) {
      take_products();
    }
    const Cloud& cloud = working->cloud();
    room_.least_variance = kLeastShare * dispersion_ / working->total_weight();
    Basis basis = choose_basis(effects_, room_);
    const Matrix sums = (*products)(basis.waves);
    const double before = freedom_;
    std::vector<double> mean;
    Matrix covariance;
    for (int k = 0; k < (plane ? 1 : 3); ++k) {
      covariance = infer(sums, basis, mean, static_cast<double>(cloud.count), scatter);
    }
    sum_ =
        WaveSum(cloud.axes, std::move(basis.waves), std::move(mean), last ? &covariance : nullptr);
    if (last) return;
    settled = std::abs(freedom_ - before) < 1 + 0.07 * freedom_;
    if (plane && !linked) continue;
    settled = (working->move(sum_, offset_, threads) < 0.02 * dispersion_ || !linked) && settled;
    for (Effect& effect : find_effects(effects_, cloud, working->weight(), working->residuals())) {
      effects_.push_back(std::move(effect));
      settled = false;
    }
  }
}

void Backdrop::evaluate(const Cloud& cloud, double* value, double* variance, int threads) const {
  sum_.evaluate(cloud, value, variance, threads);
  for (std::size_t i = 0; i < cloud.count; ++i) {
    const auto [f, slope] = unlink(link_, offset_ + value[i]);
    value[i] = f;
    if (variance != nullptr) variance[i] = std::max(variance[i], 0.0) * slope * slope;
  }
}

}  // namespace locbayes::scattered
