#include "methods/grid/noise_size.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace locbayes::grid {
namespace {

// Six in ten patches of pure noise have a colour below this.
constexpr double kVeryWhite = 1.1;
// With fewer white patches than this, texture is everywhere.
constexpr double kClearShare = 0.65;

double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

// The mean of logarithms of energies, with the far ones drawn in, and its standard error. Heavy
// tails scatter the energies more than the cells' number would.
std::array<double, 2> robust_mean(const std::vector<double>& logs) {
  const double middle = median(logs);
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

// In a white patch both bands are noise. Their mean does not depend on their ratio, so choosing
// patches by the ratio does not bias it.
double energy(const Patch& patch) { return patch.colour() < kVeryWhite ? patch.both : patch.high; }

// Fine texture is white too. But the noise is no larger than the high frequencies of the patches
// that have the least in their middle ones.
double calmest_variance(Patches varied, const NoiseSize& shape) {
  const auto middle = [&](const Patch* patch) { return patch->middle / shape.at(patch->level); };
  std::stable_sort(varied.begin(), varied.end(),
                   [&](const Patch* a, const Patch* b) { return middle(a) < middle(b); });
  varied.resize(std::min(varied.size(), 8 + varied.size() / 40));
  double sum = 0;
  for (const Patch* patch : varied) sum += patch->high / shape.at(patch->level);
  return sum / varied.size();
}

// Patches of about the same level
struct Bin {
  Eigen::Vector3d powers = Eigen::Vector3d::Zero();  // the means of 1, the level and its square
  double variance = 0;
  double precision = 0;  // of its logarithm
};

// At a level that is mostly texture, the few white patches are only its finest part.
std::vector<Bin> bins_by_level(Patches varied) {
  std::stable_sort(varied.begin(), varied.end(),
                   [](const Patch* a, const Patch* b) { return a->level < b->level; });
  const std::size_t count = std::min<std::size_t>(varied.size() / 5, 24);
  std::vector<Bin> bins;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t first = k * varied.size() / count;
    const std::size_t last = (k + 1) * varied.size() / count;
    Bin bin;
    std::vector<double> logs;
    for (std::size_t i = first; i < last; ++i) {
      const Patch& patch = *varied[i];
      if (patch.colour() > kWhite) continue;
      bin.powers += Eigen::Vector3d(1, patch.level, patch.level * patch.level);
      logs.push_back(std::log(patch.both));
    }
    if (2 * logs.size() <= last - first) continue;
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
Curve fit_curve(const std::vector<Bin>& bins, Eigen::Matrix3d basis, int count) {
  constexpr double kPrice = 6;
  basis.rightCols(3 - count).setZero();
  Curve curve;
  for (int round = 0; round < 3; ++round) {
    Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
    Eigen::Vector3d right = Eigen::Vector3d::Zero();
    for (const Bin& bin : bins) {
      const double expected = std::max(curve.coefficients.dot(bin.powers),
                                       round == 0 ? bin.variance : bin.variance / 4);
      const Eigen::Vector3d row = basis.transpose() * bin.powers / expected;
      normal += bin.precision * row * row.transpose();
      right += bin.precision * row * bin.variance / expected;
    }
    curve.coefficients = basis * normal.ldlt().solve(right);
  }
  curve.cost = kPrice * count;
  for (const Bin& bin : bins) {
    const double expected = curve.coefficients.dot(bin.powers);
    if (!(expected > 0)) return {};
    curve.cost += bin.precision * std::pow(std::log(bin.variance / expected), 2);
  }
  return curve;
}

// The candidates are a constant, counts, speckle, a line and a parabola.
NoiseSize size_by_level(const Patches& varied, double zero, double event, double evident) {
  const std::vector<Bin> bins = bins_by_level(varied);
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
  for (const Bin& bin : bins) {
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

Places compare_places(const Patches& white, const NoiseSize& size) {
  std::vector<double> windows, errors, logs;
  for (std::size_t i = 0; i < white.size(); ++i) {
    logs.push_back(std::log(white[i]->both / size.at(white[i]->level)));
    if (i + 1 < white.size() && white[i + 1]->window == white[i]->window) continue;
    if (logs.size() >= 11) {
      const auto [centre, error] = robust_mean(logs);
      windows.push_back(std::exp(centre));
      errors.push_back(error);
    }
    logs.clear();
  }
  if (windows.size() < 2) return {};
  std::sort(windows.begin(), windows.end());
  const std::size_t passed = windows.size() > 16 ? 1 : 0;
  return {{windows[passed], windows[windows.size() - 1 - passed]}, std::exp(7 * median(errors))};
}

}  // namespace

double quantile(std::vector<double> values, double share) {
  double* place = &values[static_cast<std::size_t>(share * values.size())];
  std::nth_element(values.data(), place, values.data() + values.size());
  return *place;
}

Patches whitest(const std::vector<Patch>& patches, double most) {
  Patches varied;
  std::vector<double> colours;
  for (const Patch& patch : patches) {
    if (!patch.is_usable() || patch.is_constant()) continue;
    varied.push_back(&patch);
    colours.push_back(patch.colour());
  }
  if (varied.empty()) return {};
  const double limit = std::max(most, quantile(colours, 1.0 / 6));
  varied.erase(std::remove_if(varied.begin(), varied.end(),
                              [&](const Patch* patch) { return patch->colour() > limit; }),
               varied.end());
  return varied;
}

// The other patches of a window say much about texture, and nothing about a patch's own noise.
Patches quietest(const std::vector<Patch>& patches, double most) {
  const auto tint = [](const Patch& patch) {
    return patch.is_usable() && !patch.is_constant() ? std::min(patch.colour(), 2.5) : 2.5;
  };
  // The sum of the tints of each window, and their number
  std::map<std::size_t, std::array<double, 2>> windows;
  for (const Patch& patch : patches) {
    windows[patch.window][0] += tint(patch);
    windows[patch.window][1] += 1;
  }
  const auto around = [&](const Patch* patch) {
    const auto [sum, count] = windows[patch->window];
    return (sum - tint(*patch) + 1) / count;
  };
  constexpr std::size_t kFewest = 64;
  Patches white = whitest(patches, most);
  std::vector<std::pair<double, const Patch*>> ranked;
  for (const Patch* patch : white) ranked.emplace_back(around(patch), patch);
  std::sort(ranked.begin(), ranked.end());
  white.resize(std::min(white.size(), std::max(kFewest, white.size() / 3)));
  for (std::size_t k = 0; k < white.size(); ++k) white[k] = ranked[k].second;
  return white;
}

Patches without_corners(Patches patches) {
  if (patches.empty()) return {};
  std::vector<double> energies;
  for (const Patch* patch : patches) energies.push_back(patch->both);
  const double most = 2.2 * median(energies);
  patches.erase(std::remove_if(patches.begin(), patches.end(),
                               [&](const Patch* patch) { return patch->both > most; }),
                patches.end());
  return patches;
}

double clarity(const std::vector<Patch>& patches) {
  const Patches white = whitest(patches, kWhite);
  double fill = 0;
  for (const Patch* patch : white) fill += patch->fill;
  return fill / std::max<double>(white.size(), kClearShare * whitest(patches, kInfinity).size());
}

bool is_noiseless(const std::vector<Patch>& patches) {
  double constant = 0;
  double varied = 0;
  double white = 0;
  for (const Patch& patch : patches) {
    if (!patch.is_usable()) continue;
    (patch.is_constant() ? constant : varied) += 1;
    if (!patch.is_constant() && patch.colour() < kWhite) white += 1;
  }
  return constant > 0 && constant > varied / 4 && white <= 0.4 * varied;
}

// With no noise at all, edges are whiter than smooth parts. The median keeps them from counting.
double noise_variance(const std::vector<Patch>& patches, const NoiseSize& shape) {
  std::vector<double> all;
  for (const Patch* patch : whitest(patches, kInfinity))
    all.push_back(patch->high / shape.at(patch->level));
  const double usual = median(all);
  double sum = 0;
  double cells = 0;
  for (const Patch* patch : quietest(patches, kVeryWhite)) {
    sum += patch->count * std::min(energy(*patch) / shape.at(patch->level),
                                   (1.5 + 4.5 * patch->fill * patch->fill) * usual);
    cells += patch->count;
  }
  if (whitest(patches, kWhite).size() > kClearShare * all.size()) return sum / cells;
  return std::min(sum / cells, 1.1 * calmest_variance(whitest(patches, kInfinity), shape));
}

NoiseSize find_noise_size(const std::vector<Patch>& patches, double zero, double event,
                          bool by_place) {
  const Patches white = whitest(patches, kWhite);
  const double evident = std::pow(2.2, 1 / clarity(patches));
  NoiseSize size = size_by_level(whitest(patches, kInfinity), zero, event, evident);
  const Places places = compare_places(white, size);
  const bool varies = by_place && places.ratio() > std::max(evident, places.by_chance);
  // A level that merely goes along with the place explains little of the spread.
  if (varies && places.ratio() > std::pow(compare_places(white, {}).ratio(), 0.6)) size = {};
  const double factor = noise_variance(patches, size);
  size.curve = {factor * size.curve.constant, factor * size.curve.linear,
                factor * size.curve.square};
  size.least *= factor;
  if (varies) {
    size.local = compare_places(white, size).range;
    size.ratio = std::max(size.ratio, std::sqrt(size.local[1] / size.local[0]));
  }
  return size;
}

}  // namespace locbayes::grid
