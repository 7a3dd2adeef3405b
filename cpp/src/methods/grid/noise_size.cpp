#include "methods/grid/noise_size.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace locbayes::grid {
namespace {

// Nine in ten patches of pure noise have a colour below the first, and six in ten below the second.
constexpr double kWhite = 1.6;
constexpr double kVeryWhite = 1.1;

double median(std::vector<double> values) {
  double* middle = &values[values.size() / 2];
  std::nth_element(values.data(), middle, values.data() + values.size());
  return *middle;
}

// In a white patch both bands are noise. Their mean does not depend on their ratio, so choosing
// patches by the ratio does not bias it.
double energy(const Patch& patch) { return patch.colour() < kVeryWhite ? patch.both : patch.high; }

// Patches of about the same level
struct Bin {
  Eigen::Vector3d powers = Eigen::Vector3d::Zero();  // the means of 1, the level and its square
  double variance = 0;
  double precision = 0;  // of its logarithm
};

std::vector<Bin> bins_by_level(Patches white) {
  std::stable_sort(white.begin(), white.end(),
                   [](const Patch* a, const Patch* b) { return a->level < b->level; });
  std::vector<Bin> bins(std::min<std::size_t>(white.size() / 4, 24));
  for (std::size_t k = 0; k < bins.size(); ++k) {
    const Patches members(&white[k * white.size() / bins.size()],
                          white.data() + (k + 1) * white.size() / bins.size());
    std::vector<double> energies;
    for (const Patch* patch : members) energies.push_back(patch->both);
    const double most = 5 * median(energies);
    double cells = 0;
    for (const Patch* patch : members) {
      bins[k].powers += Eigen::Vector3d(1, patch->level, patch->level * patch->level);
      bins[k].variance += std::min(patch->both, most);
      cells += patch->count;
    }
    bins[k].variance /= bins[k].powers[0];
    bins[k].powers /= static_cast<double>(members.size());
    // Texture and a law that is only nearly right leave about a tenth unexplained.
    bins[k].precision = 1 / (4 / cells + 0.01);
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
NoiseSize size_by_level(const Patches& white, double zero) {
  const std::vector<Bin> bins = bins_by_level(white);
  if (bins.size() < 3) return {};
  const Eigen::Matrix3d powers = Eigen::Matrix3d::Identity();
  const auto alone = [&](double constant, double linear, double square) {
    Eigen::Matrix3d basis = Eigen::Matrix3d::Zero();
    basis.col(0) << constant, linear, square;
    return fit_curve(bins, basis, 1);
  };
  Curve best = fit_curve(bins, powers, 1);
  best.cost -= 10;
  for (const Curve& curve : {alone(-zero, 1, 0), alone(zero * zero, -2 * zero, 1),
                             fit_curve(bins, powers, 2), fit_curve(bins, powers, 3)}) {
    if (curve.cost < best.cost) best = curve;
  }
  double least = kInfinity;
  double most = 0;
  for (const Bin& bin : bins) {
    least = std::min(least, best.coefficients.dot(bin.powers));
    most = std::max(most, best.coefficients.dot(bin.powers));
  }
  if (!(most > 2.2 * least)) return {};
  const Eigen::Vector3d& c = best.coefficients;
  return {{c[0], c[1], c[2]}, std::max(least / 4, 1e-5 * most), {1, 1}, std::sqrt(most / least)};
}

// The least and the most variance of a window, over `size`. One window at each end is passed over.
std::array<double, 2> range_by_place(const Patches& white, const NoiseSize& size) {
  std::vector<double> windows;
  std::vector<double> members;
  for (std::size_t i = 0; i < white.size(); ++i) {
    members.push_back(white[i]->both / size.at(white[i]->level));
    if (i + 1 < white.size() && white[i + 1]->window == white[i]->window) continue;
    if (members.size() >= 9) windows.push_back(median(members));
    members.clear();
  }
  if (windows.size() < 2) return {1, 1};
  std::sort(windows.begin(), windows.end());
  const std::size_t passed = windows.size() > 16 ? 1 : 0;
  return {windows[passed], windows[windows.size() - 1 - passed]};
}

}  // namespace

Patches whitest(const std::vector<Patch>& patches, double most) {
  Patches varied;
  std::vector<double> colours;
  for (const Patch& patch : patches) {
    if (!patch.is_usable() || patch.is_constant()) continue;
    varied.push_back(&patch);
    colours.push_back(patch.colour());
  }
  if (varied.empty()) return {};
  double* sixth = &colours[colours.size() / 6];
  std::nth_element(colours.data(), sixth, colours.data() + colours.size());
  const double limit = std::max(most, *sixth);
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
    sum += patch->count * std::min(energy(*patch) / shape.at(patch->level), 6 * usual);
    cells += patch->count;
  }
  return sum / cells;
}

NoiseSize find_noise_size(const std::vector<Patch>& patches, double zero, bool by_place) {
  constexpr double kEvident = 2.2;
  const Patches white = whitest(patches, kWhite);
  NoiseSize size = size_by_level(white, zero);
  const auto spread = [&](const NoiseSize& shape) {
    const auto [least, most] = range_by_place(white, shape);
    return most / least;
  };
  const bool varies = by_place && spread(size) > kEvident;
  // A level that merely goes along with the place explains little of the spread.
  if (varies && spread(size) > std::pow(spread({}), 0.6)) size = {};
  const double factor = noise_variance(patches, size);
  size.curve = {factor * size.curve.constant, factor * size.curve.linear,
                factor * size.curve.square};
  size.least *= factor;
  if (varies) {
    size.local = range_by_place(white, size);
    size.ratio = std::max(size.ratio, std::sqrt(size.local[1] / size.local[0]));
  }
  return size;
}

}  // namespace locbayes::grid
