#include "structural/harmonics.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "structural/tuning.hpp"
#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::structural {
namespace {

constexpr int kHighestOrder = 200;
constexpr std::size_t kMostRows = 1 << 16;  // about, in a Fourier sum

// The filter's work grows as the square of this.
std::size_t most_harmonics(std::size_t rows) {
  return static_cast<std::size_t>(std::clamp(7000 / std::sqrt(rows), 14.0, 42.0));
}

// Each reading less the mean over a period around it
std::vector<double> detrended(Observations rows, double length) {
  std::vector<double> rest(rows.size());
  double sum = 0;
  for (std::size_t i = 0, first = 0, last = 0; i < rows.size(); ++i) {
    const double start =
        std::max(std::min(rows[i].x - length / 2, rows.back().x - length), rows.front().x);
    for (; last < rows.size() && (last <= i || rows[last].x < start + length * (1 - 1e-9)); ++last)
      sum += rows[last].y;
    for (; rows[first].x < start; ++first) sum -= rows[first].y;
    rest[i] = rows[i].y - sum / static_cast<double>(last - first);
  }
  return rest;
}

// The mean square of each harmonic's two coefficients, from a plain Fourier sum
std::vector<double> harmonic_powers(const Model& model, const Period& period, Observations rows,
                                    Values rest, int highest) {
  constexpr std::size_t kPiece = 256;
  Model one = model;
  one.cycles = {{period}};
  for (int order = 1; order <= highest; ++order) one.cycles[0].harmonics.push_back({order, 0});
  std::vector<double> sums(one.size());
  double used = 0;
  for (std::size_t first = 0, piece = 1; first < rows.size(); ++piece) {
    checkpoint();
    const std::size_t count = std::min(kPiece, rows.size() - first);
    const Buffer<double> z = loadings(one, rows.subspan(first, count));
    for (std::size_t i = 0; i < count; ++i) {
      const double y = rows[first + i].outlier > 0 ? 0 : rest[first + i];
      for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += y * z[i * sums.size() + j];
    }
    used += count;
    const std::size_t longest_skip = 2 * kPiece * (rows.size() / kMostRows);
    first += kPiece + static_cast<std::size_t>(std::fmod(0.618034 * piece, 1) * longest_skip);
  }
  std::vector<double> powers(highest);
  for (std::size_t k = 0; k < powers.size(); ++k) {
    powers[k] =
        2 *
        std::pow(std::hypot(sums[kFirstHarmonic + 2 * k], sums[kFirstHarmonic + 2 * k + 1]) / used,
                 2);
  }
  return powers;
}

// Whether the span cannot tell this frequency from one of the model's.
bool is_taken(const Model& model, double frequency) {
  return std::any_of(model.cycles.begin(), model.cycles.end(), [&](const Cycle& cycle) {
    return std::any_of(cycle.harmonics.begin(), cycle.harmonics.end(),
                       [&](const Harmonic& harmonic) {
                         return std::abs(harmonic.order / cycle.period.length - frequency) *
                                    model.steps * model.step <
                                0.3;
                       });
  });
}

}  // namespace

bool choose_harmonics(const Model& model, Cycle& cycle, Observations rows, Values innovations) {
  // In multiples of the power of noise
  constexpr double kWanted = 3;
  constexpr double kClear = 10;
  const double length = cycle.period.length;
  const int highest = static_cast<int>(std::clamp(
      std::min(length / model.step / 2 + 0.01, rows.size() / 3.0), 1.0, 1.0 * kHighestOrder));
  std::vector<double> powers = harmonic_powers(model, cycle.period, rows, innovations, highest);
  const auto count = static_cast<double>(rows.size());
  const double total =
      std::inner_product(innovations.begin(), innovations.end(), innovations.begin(), 0.0) / count;
  const double left = std::max(total - std::reduce(powers.begin(), powers.end()), 0.05 * total);
  const double noise = 2 * left / std::min<double>(std::max(count - 2 * highest, 1.0), kMostRows);
  for (const Harmonic& harmonic : cycle.harmonics) {
    if (harmonic.order <= highest) powers[harmonic.order - 1] = kInfinity;
  }

  std::vector<int> orders;
  for (int order = 1; order <= highest; ++order) {
    double& power = powers[order - 1];
    if (order <= model.low_orders) power = kInfinity;
    if (power > kWanted * noise && !is_taken(model, order / length)) orders.push_back(order);
  }
  std::stable_sort(orders.begin(), orders.end(),
                   [&](int a, int b) { return powers[a - 1] > powers[b - 1]; });
  const std::size_t most = most_harmonics(rows.size());
  const std::size_t room =
      std::max(most - std::min((model.size() - kFirstHarmonic) / 2, most), most / 3);
  const bool has_room = orders.size() <= room || powers[orders[room] - 1] < kClear * noise;
  orders.resize(std::min(orders.size(), room));
  std::sort(orders.begin(), orders.end());

  cycle.harmonics.clear();
  for (const int order : orders) cycle.harmonics.push_back({order, 0});
  if (!orders.empty() && cycle.is_exact) {
    cycle.harmonics.back().has_sine =
        std::any_of(rows.begin(), rows.end(), [&](const Observation& row) {
          return std::abs(std::sin(orders.back() * phase(cycle.period, model.origin, row.x))) > 0.2;
        });
  }
  return has_room;
}

void absorb_harmonics(Model& model, Cycle& cycle) {
  const double length = cycle.period.length;
  const double reach = std::min(length / (model.steps * model.step), 0.1) / 2;
  for (auto old = model.cycles.begin(); old != model.cycles.end();) {
    const double order = length / old->period.length;
    const double whole = std::max(std::rint(order), 1.0);
    const int top = old->harmonics.empty() ? 1 : old->harmonics.back().order;
    if (std::abs(order - whole) > reach || whole * top > kHighestOrder) {
      ++old;
      continue;
    }
    for (const Harmonic& harmonic : old->harmonics)
      cycle.harmonics.push_back({harmonic.order * static_cast<int>(whole), 0});
    cycle.drift = old->drift;
    cycle.renewal = old->renewal;
    old = model.cycles.erase(old);
  }
}

void split_off_short_cycle(Model& model, Cycle& cycle) {
  constexpr double kFewestSteps = 3.9;
  for (const Cycle& other : model.cycles) {
    if (std::abs(std::remainder(cycle.period.length / other.period.length, 1)) < 1e-6) return;
  }
  int best = 0;
  double most = 0;
  for (const Harmonic& harmonic : cycle.harmonics) {
    if (harmonic.order < 3 || cycle.period.length < kFewestSteps * harmonic.order * model.step)
      continue;
    if (harmonic.order > 4 && harmonic.variance > 3 * most &&
        (best == 0 || harmonic.order % best != 0))
      best = harmonic.order;
    most = std::max(most, harmonic.variance);
  }
  if (best == 0) return;
  Cycle shorter = cycle;
  shorter.period.length /= best;
  const auto is_multiple = [best](const Harmonic& harmonic) { return harmonic.order % best == 0; };
  const auto multiples = std::stable_partition(cycle.harmonics.begin(), cycle.harmonics.end(),
                                               std::not_fn(is_multiple));
  shorter.harmonics.assign(multiples, cycle.harmonics.end());
  cycle.harmonics.erase(multiples, cycle.harmonics.end());
  for (Harmonic& harmonic : shorter.harmonics) harmonic.order /= best;
  model.cycles.push_back(std::move(shorter));
}

void start_harmonics(const Model& model, Cycle& cycle, Observations rows) {
  if (cycle.harmonics.empty()) return;
  const std::vector<double> powers =
      harmonic_powers(model, cycle.period, rows, detrended(rows, cycle.period.length),
                      cycle.harmonics.back().order);
  for (Harmonic& harmonic : cycle.harmonics) {
    // Gaps and trends blur the sums, so the neighbours have a say.
    const std::size_t k = harmonic.order - 1;
    harmonic.variance =
        2 * powers[k] +
        0.1 * std::min(powers[k > 0 ? k - 1 : k], powers[std::min(k + 1, powers.size() - 1)]) +
        1e-12;
  }
}

// The readings alone put a coefficient of prior variance a at r / N, with the variance 1 / N - a.
int shrink_harmonics(Model& model, const StateMoments& first_scores) {
  constexpr double kEvident = 7;
  constexpr double kWorthKeeping = 2.5;
  const std::size_t size = model.size();
  std::size_t j = kFirstHarmonic;
  int divisor = 0;
  for (Cycle& cycle : model.cycles) {
    std::vector<Harmonic> kept;
    divisor = 0;
    // A cycle that is often renewed is more than its first coefficients.
    const double memory = 1 / (1 + cycle.renewal * model.steps);
    for (Harmonic harmonic : cycle.harmonics) {
      double power = 0;
      double error = 0;
      const double count = harmonic.has_sine ? 2 : 1;
      for (const std::size_t k : {j, harmonic.has_sine ? j + 1 : j}) {
        const double curvature = std::max(first_scores.matrix[k * (size + 1)], 1e-12);
        power += std::pow(first_scores.vector[k] / curvature, 2) / 2;
        error += std::max(1 / curvature - cycle.prior_variance(harmonic, model.steps), 0.0) / 2;
      }
      j += 2;
      if (count * power * memory > 2 * kEvident * error)
        divisor = std::gcd(divisor, harmonic.order);
      // A weak harmonic of low order stays if it may drift, or if the filter has time for it.
      const bool is_spared = harmonic.order <= model.low_orders &&
                             (model.steps < kMostRows ||
                              cycle.drift_of(harmonic) * model.steps > kWorthKeeping * error);
      if (harmonic.order > 1 && !is_spared && power < kWorthKeeping * error) continue;
      // What the readings cannot tell must not make the prior wider.
      if (error < harmonic.variance || power < harmonic.variance) {
        const double shrunk = power * power / (power + tuning::kHarmonicShrinkage * error + 1e-300);
        harmonic.variance += memory * (shrunk - harmonic.variance) + 1e-12;
      }
      kept.push_back(harmonic);
    }
    cycle.harmonics = std::move(kept);
  }
  return divisor;
}

}  // namespace locbayes::structural
