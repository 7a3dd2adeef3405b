#include "noise/custom/peaks.hpp"

#include <algorithm>
#include <cmath>

#include "support/require.hpp"

namespace locbayes::custom {
namespace {

std::vector<double> some_readings(const Sample& sample) {
  constexpr std::size_t kMost = 48;
  std::vector<double> y{sample.lowest_y, sample.highest_y};
  for (std::size_t i = 0; i < sample.y.size(); i += stride_for(sample.y.size()))
    y.push_back(sample.y[i]);
  std::sort(y.begin(), y.end());
  y.erase(std::unique(y.begin(), y.end()), y.end());
  if (y.size() <= kMost) return y;
  // Closer together toward the ends, where readings are far apart
  std::vector<double> chosen;
  chosen.reserve(kMost);
  for (std::size_t k = 0; k < kMost; ++k) {
    chosen.push_back(y[std::lround((1 - std::cos(kPi * k / (kMost - 1))) / 2 * (y.size() - 1))]);
  }
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

// Values of f near y, in proportion to it, and of every size.
std::vector<double> ladder(double y, double sd, const Range& range) {
  std::vector<double> f{y, 0};
  for (int k = -24; k <= 24; ++k) {
    const double factor = std::exp2(k * (1 + std::abs(k) / 24.0) / 2);
    f.insert(f.end(), {y + sd * factor, y - sd * factor, y * factor, factor, -factor,
                       factor / (1 + factor)});
  }
  for (double& value : f) value = std::clamp(value, range.low, range.high);
  std::sort(f.begin(), f.end());
  f.erase(std::unique(f.begin(), f.end()), f.end());
  return f;
}

// Where the likelihood rises forever, as that of a zero does with -ln rate, the peak is taken to be
// where it has nearly stopped.
double peak_of(const Density& density, double y, double sd, const Range& range, double unit) {
  constexpr double kNearly = 0.1;
  constexpr int kPoints = 33;
  std::vector<double> f = ladder(y, sd, range);
  for (int round = 0;; ++round) {
    const std::vector<double> values = density.at(y, f);
    const std::size_t best = std::max_element(values.begin(), values.end()) - values.begin();
    require(values[best] > -kInfinity, "logpdf is -inf or NaN at y = ", y * unit,
            " for every f that was tried: check that the density can produce that reading");
    const double middle = values[values.size() / 2];
    require(
        round > 0 || std::min(values.front(), values.back()) <= middle + 1 || middle == -kInfinity,
        "logpdf rises on both sides as f moves away: give the log density, and not a loss");
    const auto is_near = [&](double value) { return value > values[best] - kNearly; };
    if (round == 0 && range.low == -kInfinity &&
        is_near(values.front()) != is_near(values.back())) {
      return is_near(values.back())
                 ? f[std::find_if(values.begin(), values.end(), is_near) - values.begin()]
                 : f[values.rend() - std::find_if(values.rbegin(), values.rend(), is_near) - 1];
    }
    const double peak = f[best];
    // A flat top has its peak in the middle.
    const double last =
        f[values.rend() - std::find(values.rbegin(), values.rend(), values[best]) - 1];
    if (round == 0 && last - peak > sd) return peak / 2 + last / 2;
    if (round == 3) return peak;
    const double low = f[best - (best > 0 ? 1 : 0)];
    const double high = f[std::min(best + 1, f.size() - 1)];
    f.resize(kPoints);
    for (int k = 0; k < kPoints; ++k) {
      const double share = std::abs(2.0 * k / (kPoints - 1) - 1);
      f[k] = peak + share * ((2 * k < kPoints ? low : high) - peak);
    }
  }
}

}  // namespace

double Polyline::operator()(double at) const {
  const std::size_t next = std::upper_bound(x.begin(), x.end(), at) - x.begin();
  if (next == 0 || next == x.size()) return next == 0 ? y.front() : y.back();
  return y[next - 1] + (y[next] - y[next - 1]) * ((at - x[next - 1]) / (x[next] - x[next - 1]));
}

Peaks find_peaks(const Density& density, const Sample& sample, double sd) {
  Peaks peaks{{some_readings(sample), {}}, true, {}};
  const std::vector<double>& y = peaks.likeliest.x;
  std::vector<double>& f = peaks.likeliest.y;
  const auto find_all = [&] {
    f.clear();
    for (const double reading : y)
      f.push_back(peak_of(density, reading, sd, peaks.range, sample.y_unit));
  };
  find_all();

  // The likelihood of additive noise moves with the reading.
  for (const double step : {0.0173, -0.31, 0.53}) {
    std::vector<double> moved(y.size());
    for (std::size_t k = 0; k < y.size(); ++k) moved[k] = y[k] + (f[0] - y[0]) + step * sd;
    const std::vector<double> values = density(y, moved);
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    peaks.additive =
        peaks.additive && (*least == *most || *most - *least < 1e-6 * (1 + std::abs(*most)));
  }
  if (peaks.additive && y.size() > 1) return peaks;

  // A formula often runs on past the end of f's range for the most extreme reading, such as a zero.
  const auto rules_out = [&](double reading, const Range& beyond) {
    const std::vector<double> values = density.at(reading, ladder(reading, sd, beyond));
    return *std::max_element(values.begin(), values.end()) == -kInfinity;
  };
  const double top = y.back() != 0 ? y.back() : 1;
  if (std::any_of(f.begin() + 1, f.end(), [](double peak) { return peak < 0; }) ||
      !rules_out(top, {-kInfinity, -1e-300}))
    return peaks;
  peaks.range.low = 0;
  if (std::all_of(f.begin(), f.end() - 1, [](double peak) { return peak <= 1; }) &&
      rules_out(y.front(), {1 + 1e-9, kInfinity}))
    peaks.range.high = 1;
  find_all();
  return peaks;
}

}  // namespace locbayes::custom
