#include "smooth/grid/survey/noise_scale.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "support/quantile.hpp"

namespace locbayes::grid {
namespace {

// The mean of logarithms of energies, with the far ones drawn in, and its standard error. Heavy
// tails scatter the energies more than the cells' number would.
std::array<double, 2> robust_mean(std::vector<double>& logs) {
  const double middle = select_median(logs);
  double sum = 0;
  double squares = 0;
  for (const double value : logs) {
    const double gap = std::clamp(value - middle, -1.5, 1.5);
    sum += gap;
    squares += gap * gap;
  }
  const auto count = static_cast<double>(logs.size());
  return {middle + sum / count, std::sqrt(squares + 0.1) / count};
}

// Together, patches show a grain that is too faint for each alone.
bool share_a_grain(const SurveyPatches& patches) {
  std::array<double, 4> sums{};
  double cells = 0;
  for (const SurveyPatch* patch : patches) {
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += patch->count * patch->likeness[k];
    cells += patch->count;
  }
  return std::any_of(sums.begin(), sums.end(), [&](double sum) {
    return std::abs(sum) / cells > 0.08 + 2 / std::sqrt(cells);
  });
}

// Patches of about the same level
struct LevelBin {
  Eigen::Vector3d powers = Eigen::Vector3d::Zero();  // the means of 1, the level and its square
  double variance = 0;
  double precision = 0;  // of its logarithm
};

// At a level that is mostly texture, the few white patches are only its finest part.
std::vector<LevelBin> bins_by_level(SurveyPatches varied) {
  std::stable_sort(varied.begin(), varied.end(),
                   [](const SurveyPatch* a, const SurveyPatch* b) { return a->level < b->level; });
  const std::size_t count = std::min<std::size_t>(varied.size() / 5, 24);
  std::vector<LevelBin> bins;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t first = k * varied.size() / count;
    const std::size_t last = (k + 1) * varied.size() / count;
    LevelBin bin;
    SurveyPatches white;
    std::vector<double> logs;
    for (std::size_t i = first; i < last; ++i) {
      const SurveyPatch& patch = *varied[i];
      if (patch.colour() > kWhite) continue;
      bin.powers += Eigen::Vector3d(1, patch.level, patch.level * patch.level);
      white.push_back(&patch);
      logs.push_back(std::log(patch.both));
    }
    if (2 * logs.size() <= last - first || share_a_grain(white)) continue;
    const auto [centre, error] = robust_mean(logs);
    // Texture and a law that is only nearly right leave about a tenth unexplained.
    bins.push_back({bin.powers / logs.size(), std::exp(centre), 1 / (error * error + 0.01)});
  }
  return bins;
}

struct Curve {
  Eigen::Vector3d coefficients = Eigen::Vector3d::Zero();
  double cost = kInfinity;
};

// Least squares on relative errors, over the span of the first `count` columns of `basis`
Curve fit_curve(const std::vector<LevelBin>& bins, Eigen::Matrix3d basis, int count) {
  constexpr double kPenalty = 6;
  basis.rightCols(3 - count).setZero();
  Curve curve;
  for (int round = 0; round < 3; ++round) {
    Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
    Eigen::Vector3d right = Eigen::Vector3d::Zero();
    for (const LevelBin& bin : bins) {
      const double expected = std::max(curve.coefficients.dot(bin.powers),
                                       round == 0 ? bin.variance : bin.variance / 4);
      const Eigen::Vector3d row = basis.transpose() * bin.powers / expected;
      normal += bin.precision * row * row.transpose();
      right += bin.precision * row * bin.variance / expected;
    }
    curve.coefficients = basis * normal.ldlt().solve(right);
  }
  curve.cost = kPenalty * count;
  for (const LevelBin& bin : bins) {
    const double expected = curve.coefficients.dot(bin.powers);
    if (!(expected > 0)) return {};
    curve.cost += bin.precision * std::pow(std::log(bin.variance / expected), 2);
  }
  return curve;
}

// The candidates are a constant, counts, speckle, a line and a parabola.
NoiseScale scale_by_level(const SurveyPatches& varied, double zero, double event, double evident) {
  const std::vector<LevelBin> bins = bins_by_level(varied);
  if (bins.size() < 3) return {};
  const Eigen::Matrix3d powers = Eigen::Matrix3d::Identity();
  const auto alone = [&](double constant, double linear, double square) {
    Eigen::Matrix3d basis = Eigen::Matrix3d::Zero();
    basis.col(0) << constant, linear, square;
    return fit_curve(bins, basis, 1);
  };
  Curve best = fit_curve(bins, powers, 1);
  // Whole readings whose variance is their mean are counts, however little the level varies.
  const Curve counts = alone(-zero, 1, 0);
  const bool are_counts =
      std::abs(counts.coefficients[1] - event) < 0.15 * event && counts.cost < best.cost;
  if (are_counts) best = counts;
  best.cost -= 10;
  for (const Curve& curve : {counts, alone(zero * zero, -2 * zero, 1), fit_curve(bins, powers, 2),
                             fit_curve(bins, powers, 3)}) {
    if (curve.cost < best.cost) best = curve;
  }
  double least = kInfinity;
  double most = 0;
  for (const LevelBin& bin : bins) {
    least = std::min(least, best.coefficients.dot(bin.powers));
    most = std::max(most, best.coefficients.dot(bin.powers));
  }
  if (!(most > (are_counts ? 1 : evident) * least)) return {};
  const Eigen::Vector3d& c = best.coefficients;
  return {{c[0], c[1], c[2]}, std::max(least / 4, 1e-5 * most), {1, 1}, std::sqrt(most / least)};
}

struct Places {
  // The least and the most variance of a window. One window at each end is passed over.
  std::array<double, 2> range{1, 1};
  // The ratio of the two that chance could give
  double by_chance = 1;

  double ratio() const { return range[1] / range[0]; }
};

Places compare_places(const SurveyPatches& white, const NoiseScale& scale) {
  std::vector<double> windows, errors, logs;
  SurveyPatches window;
  for (std::size_t i = 0; i < white.size(); ++i) {
    window.push_back(white[i]);
    logs.push_back(std::log(white[i]->both / scale.at(white[i]->level)));
    if (i + 1 < white.size() && white[i + 1]->window == white[i]->window) continue;
    if (logs.size() >= 11 && !share_a_grain(window)) {
      const auto [centre, error] = robust_mean(logs);
      windows.push_back(std::exp(centre));
      errors.push_back(error);
    }
    logs.clear();
    window.clear();
  }
  if (windows.size() < 2) return {};
  std::sort(windows.begin(), windows.end());
  const std::size_t passed = windows.size() > 16 ? 1 : 0;
  return {{windows[passed], windows[windows.size() - 1 - passed]},
          std::exp(7 * select_median(errors))};
}

// The least ratio of variances that texture would not explain
double evident_ratio(const std::vector<SurveyPatch>& patches) {
  return std::pow(2.2, 1 / clarity(patches));
}

}  // namespace

NoiseScale shape_by_level(const std::vector<SurveyPatch>& patches, double zero, double event) {
  return scale_by_level(whitest(patches, kInfinity), zero, event, evident_ratio(patches));
}

NoiseScale find_noise_scale(const std::vector<SurveyPatch>& patches, double zero, double event,
                            bool by_place) {
  const SurveyPatches white = whitest(patches, kWhite);
  const double evident = evident_ratio(patches);
  NoiseScale scale = shape_by_level(patches, zero, event);
  const Places places = compare_places(white, scale);
  const bool varies = by_place && places.ratio() > std::max(evident, places.by_chance);
  // A level that merely goes along with the place explains little of the spread.
  if (varies && places.ratio() > std::pow(compare_places(white, {}).ratio(), 0.6)) scale = {};
  const double factor = noise_variance(patches, scale);
  scale.curve = {factor * scale.curve.constant, factor * scale.curve.linear,
                 factor * scale.curve.square};
  scale.least *= factor;
  if (varies) {
    scale.local = compare_places(white, scale).range;
    scale.ratio = std::max(scale.ratio, std::sqrt(scale.local[1] / scale.local[0]));
  }
  return scale;
}

}  // namespace locbayes::grid
