#include "smooth/scattered/gaussian_process.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "smooth/scattered/effect_search.hpp"
#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::scattered {
namespace {

// The normal equations lose all their digits if the signal exceeds the noise by much more.
constexpr double kLargestInformation = 1e12;

// The number of cosines to start with, and the most that there may come to be
struct Budget {
  double per_root;  // of the number of points
  double fewest;
  double most_at_first;
  double most;
};
constexpr Budget kOnAPlane{3.5, 96, 560, 1400};
constexpr Budget kPastAPlane{6, 64, 448, 900};

// Every `step`-th response less their mean, and their products with the terms
class CentredResponses {
 public:
  CentredResponses(const PointResponses& all, std::size_t step, int top, int threads)
      : thinned_(step > 1 ? std::optional(all.locations.thinned(step)) : std::nullopt),
        locations(thinned_ ? *thinned_ : all.locations),
        weight(take(all.weight, step, 0)),
        total_weight(std::reduce(weight.begin(), weight.end())),
        mean(dot(take(all.y, step, 0).data(), weight.data(), locations.count) / total_weight),
        y(take(all.y, step, mean)),
        products(locations, weight.data(), y.data(), top, threads) {}

 private:
  Buffer<double> take(const double* values, std::size_t step, double offset) const {
    Buffer<double> some(padded(locations.count), 0.0);
    for (std::size_t i = 0; i < locations.count; ++i) some[i] = values[i * step] - offset;
    return some;
  }

  std::optional<PointSet> thinned_;

 public:
  const PointSet& locations;
  const Buffer<double> weight;
  const double total_weight;
  const double mean;
  const Buffer<double> y;
  const CosineProducts products;
};

}  // namespace

GaussianProcess::GaussianProcess(const Space& space, std::size_t points, double detail) {
  for (const Axis& axis : space.axes()) levels_.push_back(axis.levels());
  for (const Axis& coordinate : space.coordinates()) {
    axis_of_slope_.push_back(std::max(space.axis_of(coordinate.column()), 0));
  }
  const auto count = static_cast<double>(points);
  const Budget budget = is_plane() ? kOnAPlane : kPastAPlane;
  most_cosines_ = std::min(count / 2, budget.most);
  make_room(detail *
            std::clamp(budget.per_root * std::sqrt(count), budget.fewest, budget.most_at_first));
}

void GaussianProcess::make_room(double cosines) {
  room_.cosines = static_cast<int>(cosines);
  const auto top =
      static_cast<int>(is_plane() ? 1.5 * std::sqrt(cosines) : std::max(cosines / 8, 16.0));
  room_.top.clear();
  for (const int levels : levels_) room_.top.push_back(std::min(top, levels - 1));
}

// Little more than half of the cosines of a plane can be told apart within the cube.
bool GaussianProcess::enlarge() {
  if (freedom_ < 0.55 * room_.cosines || 1.3 * room_.cosines > most_cosines_) return false;
  make_room(std::min(2.0 * room_.cosines, most_cosines_));
  return true;
}

// The cosines start from what the plane leaves, so that a steep slope hides nothing from them.
void GaussianProcess::start(const Matrix& products, double count) {
  constexpr double kFirstNoiseShare = 0.3;
  constexpr double kHeadroom = 3;  // a spectrum that starts too low may never rise
  constexpr int kFewAxes = 6;      // of more, a pair must first show in the residuals
  const auto slopes = static_cast<int>(axis_of_slope_.size());
  const double squares = products[1 + slopes][1 + slopes] + least_dispersion_;
  slopes_ = SlopePrior(slopes, squares / products[0][0]);
  dispersion_ = kFirstNoiseShare * squares / count;
  Basis plane{{Cosine{}}, {kInfinity}, {1}};
  std::vector<double> mean;
  infer(products, plane, mean, count);
  const double variance = kHeadroom * dispersion_ * count / products[0][0];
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
Matrix GaussianProcess::infer(const Matrix& products, Basis& basis, std::vector<double>& mean,
                              double count) {
  checkpoint();
  const int cosines = static_cast<int>(basis.cosines.size());
  const int size = cosines + static_cast<int>(axis_of_slope_.size());
  std::vector<double> variance = basis.variance;
  for (int k = cosines; k < size; ++k) {
    const double centre = products[0][k] / products[0][0];
    const double spread = products[k][k] / products[0][0] - centre * centre;
    variance.push_back(slopes_.variance(k - cosines) / std::max(spread, 1e-6));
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
  dispersion_ = std::max(dispersion_, least_dispersion_);
  refit_spectrum(effects_, basis, usage);
  slopes_.refit({&usage[cosines], usage.size() - cosines}, dispersion_ / products[0][0]);
  return covariance;
}

// A window is about as wide as one period of the fastest cosine that it lets through.
void GaussianProcess::describe(const Basis& basis, const std::vector<Usage>& usage) {
  freedom_ = 0;
  relevance_.assign(room_.top.size(), 0);
  std::vector<double> frequencies(room_.top.size());
  for (std::size_t k = 0; k < basis.cosines.size(); ++k) {
    freedom_ += usage[k].share;
    const Cosine& cosine = basis.cosines[k];
    for (int j = 0; j < kMostFactors && cosine.frequency[j] > 0; ++j) {
      relevance_[cosine.axis[j]] += usage[k].share;
      frequencies[cosine.axis[j]] += usage[k].share * cosine.frequency[j];
    }
  }
  // An idle slope takes a share too. The more the surface bends, the more a tile needs its few
  // terms for other axes. So a slope with the t statistic z counts by z² / (z² + hurdle).
  const double hurdle = freedom_ / 30;
  for (std::size_t k = 0; k < axis_of_slope_.size(); ++k) {
    const auto [share, square, energy] = usage[basis.cosines.size() + k];
    freedom_ += share;
    relevance_[axis_of_slope_[k]] +=
        share * energy / (energy + hurdle * share * (1 - share) + 1e-300);
  }
  widths_.clear();
  for (std::size_t axis = 0; axis < frequencies.size(); ++axis) {
    const double fastest = 2 * frequencies[axis] / (relevance_[axis] + 1);
    widths_.push_back(2 * kPi / std::max(kCosineRate * fastest, kPi));
  }
}

void GaussianProcess::fit(const PointResponses& responses, const ResponseVariance& noise,
                          int threads) {
  // Past two axes the products are costly, so the spectrum of many points is found on some of them.
  constexpr std::size_t kEnough = 16384;
  constexpr double kLeastShare = 0.1;  // the degrees of freedom that a cosine must be able to take
  const bool plane = is_plane();
  const int top = *std::max_element(room_.top.begin(), room_.top.end());
  std::size_t step = plane ? 1 : 1 + responses.locations.count / kEnough;
  std::optional<CentredResponses> rows(std::in_place, responses, step, top, threads);

  const int least_rounds = started_ ? 1 : (plane ? 2 : 3);
  // A stated dispersion may come with weights in other units than the last.
  if (noise.is_stated && noise.least != least_dispersion_) dispersion_ = noise.least;
  least_dispersion_ = noise.least;
  if (!std::exchange(started_, true)) start(rows->products({Cosine{}}), rows->locations.count);

  bool settled = true;
  for (int round = 1;; ++round) {
    const bool last = round >= least_rounds + 4 || (round > least_rounds && settled);
    if (last && step > 1) rows.emplace(responses, step = 1, top, threads);
    const PointSet& locations = rows->locations;
    room_.least_variance = kLeastShare * dispersion_ / rows->total_weight;
    Basis basis = choose_basis(effects_, room_);
    const Matrix sums = rows->products(basis.cosines);
    const double before = freedom_;
    std::vector<double> mean;
    Matrix covariance;
    for (int k = 0; k < (plane ? 1 : 3); ++k)
      covariance = infer(sums, basis, mean, locations.count);
    offset_ = rows->mean;
    sum_ = CosineSum(locations.axes, std::move(basis.cosines), std::move(mean),
                     last ? &covariance : nullptr);
    if (last) return;
    settled = std::abs(freedom_ - before) < 1 + 0.07 * freedom_;
    if (plane) continue;
    std::vector<double> residuals(padded(locations.count));
    sum_.evaluate(locations, residuals.data(), nullptr, threads);
    for (std::size_t i = 0; i < locations.count; ++i) residuals[i] = rows->y[i] - residuals[i];
    for (CosineEffect& effect :
         find_effects(effects_, locations, rows->weight.data(), residuals.data())) {
      effects_.push_back(std::move(effect));
      settled = false;
    }
  }
}

void GaussianProcess::evaluate(const PointSet& locations, double* value, double* variance,
                               int threads) const {
  sum_.evaluate(locations, value, variance, threads);
  for (std::size_t i = 0; i < locations.count; ++i) {
    value[i] += offset_;
    if (variance != nullptr) variance[i] = std::max(variance[i], 0.0);
  }
}

}  // namespace locbayes::scattered
