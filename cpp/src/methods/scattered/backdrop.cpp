#include "methods/scattered/backdrop.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "support/parallel.hpp"

namespace locbayes::scattered {
namespace {

// The normal equations lose all their digits if the signal exceeds the noise by much more.
constexpr double kLargestInformation = 1e12;
constexpr double kLargestLogit = 30;

struct Linked {
  double f;
  double slope;  // df / dη
};

LOCBAYES_INLINE Linked unlink(Link link, double eta) {
  if (link == Link::kIdentity) return {eta, 1};
  const double bound = link == Link::kLog ? 200 : kLargestLogit;
  const double odds = simd::exp(simd::clamp(eta, -bound, bound));
  if (link == Link::kLog) return {odds, odds};
  return {odds / (1 + odds), odds / ((1 + odds) * (1 + odds))};
}

// The Gaussian readings of η, less an offset, on which a step of Fisher scoring is taken
class Working {
 public:
  Working(const Readings& readings, const Scatter& scatter, std::size_t step)
      : scatter_(scatter), cloud_(readings.cloud.thinned(step)), rows_(kRows, cloud_.count) {
    for (std::size_t i = 0; i < cloud_.count; ++i) {
      rows_[kGivenY][i] = readings.y[i * step];
      rows_[kGivenWeight][i] = readings.weight[i * step];
    }
  }

  const Cloud& cloud() const { return cloud_; }
  const double* y() const { return rows_[kY]; }
  const double* weight() const { return rows_[kWeight]; }
  double total_weight() const { return std::reduce(weight(), weight() + cloud_.count); }

  // Starts from the means of short runs of neighbours, and returns the offset.
  double start() {
    constexpr std::size_t kRun = 32;
    const double* y = rows_[kGivenY];
    const double* weight = rows_[kGivenWeight];
    const std::size_t count = cloud_.count;
    const double total = std::reduce(weight, weight + count);
    double mean = dot(y, weight, count) / total;
    if (scatter_.link == Link::kIdentity) return mean;
    // Half an event, or half a failure, keeps a mean off the ends of its range.
    const double event = scatter_.variance.linear / 2;
    mean = scatter_.link == Link::kLog ? mean + event / total
                                       : (mean * total + event) / (total + 2 * event);
    const auto link = [&](double f) {
      return std::log(scatter_.link == Link::kLog ? f : f / (1 - f));
    };
    const double prior = event / (scatter_.link == Link::kLog ? mean : mean * (1 - mean));
    double offset = 0;
    for (std::size_t first = 0; first < count; first += kRun) {
      const std::size_t length = std::min(kRun, count - first);
      const double eta = link((dot(y + first, weight + first, length) + prior * mean) /
                              (std::reduce(weight + first, weight + first + length) + prior));
      std::fill_n(rows_[kEta] + first, length, eta);
      offset += eta * length / count;
    }
    return offset;
  }

  // Moves η toward `sum`, if there is one. Returns the mean square of the move over that of noise.
  double linearise(const WaveSum* sum, double offset, int threads) {
    constexpr double kLargestMove = 2;
    if (sum != nullptr) sum->evaluate(cloud_, rows_[kSum], nullptr, threads);
    checkpoint();
    double moved = 0;
    for (std::size_t i = 0; i < cloud_.count; ++i) {
      double& eta = rows_[kEta][i];
      if (sum != nullptr) {
        const double move = offset + rows_[kSum][i] - eta;
        const bool free = scatter_.link == Link::kIdentity;
        eta += free ? move : std::clamp(move, -kLargestMove, kLargestMove);
        moved += rows_[kWeight][i] * move * move;
      }
      const auto [f, slope] = unlink(scatter_.link, eta);
      rows_[kY][i] = eta - offset + (rows_[kGivenY][i] - f) / slope;
      rows_[kWeight][i] = rows_[kGivenWeight][i] * slope * slope / scatter_.variance(f);
    }
    return moved / cloud_.count;
  }

  const double* residuals() {
    for (std::size_t i = 0; i < cloud_.count; ++i) rows_[kSum][i] = y()[i] - rows_[kSum][i];
    return rows_[kSum];
  }

 private:
  enum Row { kGivenY, kGivenWeight, kEta, kSum, kY, kWeight, kRows };

  Scatter scatter_;
  Cloud cloud_;
  Matrix rows_;
};

}  // namespace

Backdrop::Backdrop(const Space& space, std::size_t points, double detail) {
  for (const Axis& axis : space.axes()) levels_.push_back(axis.levels());
  const auto count = static_cast<double>(points);
  most_waves_ = std::min(count / 2, levels_.size() == 2 ? 1400.0 : 900.0);
  make_room(detail * (levels_.size() == 2 ? std::clamp(3.5 * std::sqrt(count), 96.0, 560.0)
                                          : std::clamp(6 * std::sqrt(count), 160.0, 448.0)));
}

void Backdrop::make_room(double waves) {
  room_.waves = static_cast<int>(waves);
  const auto top = static_cast<int>(levels_.size() == 2 ? 1.5 * std::sqrt(waves) : waves / 8);
  room_.top.clear();
  for (const int levels : levels_) room_.top.push_back(std::min(top, levels - 1));
}

// Little more than half of the waves of a plane can be told apart within the cube.
bool Backdrop::enlarge() {
  if (freedom_ < 0.55 * room_.waves || 1.3 * room_.waves > most_waves_) return false;
  make_room(std::min(2.0 * room_.waves, most_waves_));
  return true;
}

void Backdrop::start(const Readings& readings, double variance) {
  const int axes = readings.cloud.axes;
  for (int a = 0; a < axes; ++a) {
    effects_.emplace_back(std::vector{a}, variance / axes);
    for (int b = a + 1; b < axes && axes <= 6; ++b) {
      effects_.emplace_back(std::vector{a, b}, 8 * variance / (axes * axes));
    }
  }
  if (axes == 3) effects_.emplace_back(std::vector{0, 1, 2}, variance);
  started_ = true;
}

// With D the prior sd over that of the noise, the posterior precision is I + D G D in prior units.
Matrix Backdrop::infer(const Matrix& products, Basis& basis, std::vector<double>& mean,
                       double count, const Scatter& scatter) {
  checkpoint();
  const int size = static_cast<int>(basis.waves.size());
  std::vector<double> scale(size);
  std::vector<double> right(size);
  for (int k = 0; k < size; ++k) {
    scale[k] =
        std::sqrt(std::min(basis.variance[k] / dispersion_, kLargestInformation / products[0][0]));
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
    usage[k] = {share, std::max(square, share * share), mean[k] * mean[k] / basis.variance[k]};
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
  return covariance;
}

// A window is about as wide as one period of the fastest wave that it lets through.
void Backdrop::describe(const Basis& basis, const std::vector<Usage>& usage) {
  freedom_ = 0;
  relevance_.assign(room_.top.size(), 0);
  std::vector<double> frequencies(room_.top.size());
  for (std::size_t k = 0; k < usage.size(); ++k) {
    freedom_ += usage[k].share;
    const Wave& wave = basis.waves[k];
    for (int j = 0; j < kMostFactors && wave.frequency[j] > 0; ++j) {
      relevance_[wave.axis[j]] += usage[k].share;
      frequencies[wave.axis[j]] += usage[k].share * wave.frequency[j];
    }
  }
  widths_.clear();
  for (std::size_t axis = 0; axis < frequencies.size(); ++axis) {
    const double fastest = 2 * frequencies[axis] / (relevance_[axis] + 1);
    widths_.push_back(4 / std::max(kWaveShare * fastest, 2.0));
  }
}

void Backdrop::fit(const Readings& readings, const Scatter& scatter, int threads) {
  // Past two axes the products are costly, so the spectrum of many points is found on some of them.
  constexpr std::size_t kEnough = 16384;
  const bool plane = readings.cloud.axes == 2;
  const bool linked = scatter.link != Link::kIdentity;
  std::size_t step = plane ? 1 : 1 + readings.cloud.count / kEnough;
  link_ = scatter.link;
  std::optional<Working> working(std::in_place, readings, scatter, step);
  offset_ = working->start();
  working->linearise(nullptr, offset_, threads);

  checkpoint();
  const std::size_t length = padded(working->cloud().count);
  std::vector<double> pull(length);
  multiply(working->weight(), working->y(), length, pull.data());
  const double squares = dot(pull.data(), working->y(), length);
  const double variance = (squares + scatter.least_dispersion) / working->total_weight();
  const int least_rounds = started_ ? 1 : (plane && !linked ? 2 : 3);
  if (!started_) {
    start(readings, variance);
    dispersion_ = std::clamp(0.2 * squares / working->cloud().count, scatter.least_dispersion,
                             scatter.most_dispersion);
  } else if (scatter.least_dispersion != least_dispersion_) {
    dispersion_ = scatter.least_dispersion;  // The weights have taken on other units.
  }
  least_dispersion_ = scatter.least_dispersion;

  const int top = *std::max_element(room_.top.begin(), room_.top.end());
  const int most_rounds = least_rounds + (linked ? 8 : 4);
  std::optional<WaveProducts> products;
  bool settled = true;
  for (int round = 1;; ++round) {
    const bool last = round >= most_rounds || (round > least_rounds && settled);
    if (last && step > 1) {
      working.emplace(readings, scatter, step = 1);
      working->start();
      for (int k = 0; k < (linked ? 3 : 1); ++k) working->linearise(&sum_, offset_, threads);
      products.reset();
    }
    const Cloud& cloud = working->cloud();
    if (!products || linked) products.emplace(cloud, working->weight(), working->y(), top, threads);
    room_.least_variance = 0.1 * dispersion_ / working->total_weight();
    Basis basis = choose_basis(effects_, room_, 100 * variance);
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
    settled = std::abs(freedom_ - before) < 1 + 0.04 * freedom_;
    if (plane && !linked) continue;
    settled =
        (working->linearise(&sum_, offset_, threads) < 0.02 * dispersion_ || !linked) && settled;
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
