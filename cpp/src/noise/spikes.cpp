#include "noise/spikes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>

#include "noise/differences.hpp"
#include "support/join.hpp"
#include "support/quantile.hpp"
#include "support/scan.hpp"
#include "support/simd.hpp"

namespace locbayes {
namespace {

constexpr std::size_t kLongestRun = 4;
constexpr int kRadius = kLongestRun + 3;
constexpr std::size_t kFewestRows = 9;

// Adjacent readings that stand out together. Heights are in standard deviations.
struct Run {
  std::size_t first;
  std::size_t length;
  std::array<double, kLongestRun> level;
  double shoulder;  // on both sides, and in proportion to the height
  double higher_shoulder;
  double unrest;
  double doubt;  // the height that the curve itself might reach there
};

// The readings around one, less their slope, in its standard deviations and with it on top.
class Surroundings {
 public:
  Surroundings(const Series& series, std::size_t centre, double sd)
      : series_(series),
        centre_(centre),
        lowest_(-static_cast<int>(std::min<std::size_t>(centre, kRadius))),
        highest_(static_cast<int>(std::min<std::size_t>(series.size() - 1 - centre, kRadius))),
        unit_(sd / std::sqrt(series.weight_at(centre))) {}

  std::optional<Run> find_run(double least, double sign, bool is_two_sided) {
    unit_ = std::copysign(unit_, sign);
    slope_ = steep_slope();
    for (int first = 0, last = 0; last - first < static_cast<int>(kLongestRun);) {
      const double before = level(first, -1);
      const double after = level(last, 1);
      const double high = std::max(before, after);
      const double left = first > lowest_ ? at(first - 1) - level(first - 1, -1) : -kInfinity;
      const double right = last < highest_ ? at(last + 1) - level(last + 1, 1) : -kInfinity;
      const double needed = std::max(least, -high / 6);  // lest noise join a tall run
      const bool grows_left =
          first > lowest_ && left > least && at(first - 1) - level(last + 1, 1) > needed;
      const bool grows_right =
          last < highest_ && right > least && at(last + 1) - level(first - 1, -1) > needed;
      // The highest readings of a run speak for it.
      if ((first > lowest_ && at(first - 1) > 2) || (last < highest_ && at(last + 1) > 2)) break;
      const double shoulder = both_shoulders(left, right, -high);
      if (shoulder > least || !(grows_left || grows_right)) {
        if (-high < least || (is_two_sided && continues_trend(first, last, least))) break;
        Run run = describe(first, last, before, after);
        run.shoulder = shoulder;
        run.higher_shoulder =
            std::max(std::isfinite(left) ? left : 0, std::isfinite(right) ? right : 0);
        run.unrest = unrest(first, last, -high);
        if (run.unrest > 0.63) break;
        run.doubt = doubt(first, last);
        return run;
      }
      first -= grows_left ? 1 : 0;
      last += grows_right ? 1 : 0;
    }
    return std::nullopt;
  }

 private:
  double distance(int offset) const { return series_.x[centre_ + offset] - series_.x[centre_]; }
  double rise(int offset) const { return series_.y[centre_ + offset] - series_.y[centre_]; }
  double at(int offset) const { return (rise(offset) - slope_ * distance(offset)) / unit_; }

  // The median slope between neighbours, or 0 if the noise could explain it.
  double steep_slope() const {
    const int from = std::max(lowest_, -5);
    const int to = std::min(highest_, 5);
    std::array<double, 10> gaps, slopes;
    std::size_t count = 0;
    for (int k = from; k < to; ++k) {
      gaps[count] = distance(k + 1) - distance(k);
      slopes[count] = rise(k + 1) - rise(k);
      count += gaps[count] > 0 && k != 0 && k != -1 ? 1 : 0;
    }
    if (count < 3) return 0;
    const double least = 1.5 * count * std::abs(unit_) / (distance(to) - distance(from));
    std::size_t rising = 0, falling = 0;
    for (std::size_t k = 0; k < count; ++k) {
      slopes[k] /= gaps[k];
      rising += slopes[k] > least ? 1 : 0;
      falling += slopes[k] < -least ? 1 : 0;
    }
    if (2 * std::max(rising, falling) < count) return 0;  // spares most the search for the median
    const double median = select_median({slopes.data(), count});
    return std::abs(median) > least ? median : 0;
  }

  // The median of the three readings past an offset. With fewer than two, that side has no say.
  double level(int offset, int direction) const {
    const int room = direction < 0 ? offset - lowest_ : highest_ - offset;
    if (room < 2) return -kInfinity;
    const double a = at(offset + direction);
    const double b = at(offset + 2 * direction);
    if (room == 2) return std::min(a, b);
    return std::max(std::min(a, b), std::min(std::max(a, b), at(offset + 3 * direction)));
  }

  // Nothing tells how the curve goes on past the last reading but one. It may level off, or grow a
  // few times steeper, and a wide gap leaves it more room. One-sided noise hides such a trend.
  bool continues_trend(int first, int last, double least) const {
    constexpr double kSteepening = 8;
    if (first != lowest_ && last != highest_) return false;
    const int inward = first == lowest_ ? 1 : -1;
    const int edge = inward > 0 ? last : first;
    if (inward > 0 ? edge + 6 > highest_ : edge - 6 < lowest_) return false;
    const auto median_from = [&](int offset) {
      std::array heights{rise(offset), rise(offset + inward), rise(offset + 2 * inward)};
      return select_median(heights) / unit_;
    };
    const double near = median_from(edge + inward);
    const double trend = near - median_from(edge + 4 * inward);
    // Neighbours on a steep straight line show that it does neither.
    const double bend =
        std::abs(at(edge + inward) - 2 * at(edge + 3 * inward) + at(edge + 5 * inward));
    if (std::abs(trend) > 12 + 5 * bend) return false;
    const double beside = distance(edge + 6 * inward) - distance(edge + inward);
    const double gaps = 5 * (distance(edge + inward) - distance(edge)) / beside;
    const double room = beside == 0 ? 0 : 2 * std::clamp(gaps - 1, 0.0, 15.0);
    return -near < least + room + kSteepening * std::max(trend - 1, 0.0);
  }

  // Where x is too sparse for the curve, every reading stands out. So this gives the share of a
  // run's neighbours that disagree with each other, or 1 if none is close.
  double unrest(int first, int last, double height) const {
    const auto is_close = [&](int edge, int direction) {
      const int far = std::clamp(edge + 4 * direction, lowest_, highest_);
      return std::abs(far - edge) >= 2 &&
             std::abs(distance(edge + direction) - distance(edge)) <=
                 3.0173 * std::abs(distance(far) - distance(edge + direction));
    };
    if (!is_close(first, -1) && !is_close(last, 1)) return 1;
    const double carried = std::abs(slope_ / unit_) * (distance(std::min(last + 1, highest_)) -
                                                       distance(std::max(first - 1, lowest_)));
    if (!(is_close(first, -1) && is_close(last, 1)) && height < carried / 4) return 1;
    constexpr double kNoisy = 3;
    double pairs = 0;
    double rough = 0;
    for (int k = std::max(lowest_, first - 4); k < std::min(highest_, last + 4); ++k) {
      if (k >= first - 1 && k <= last) continue;
      pairs += 1;
      rough += std::abs(at(k + 1) - at(k)) < std::max(kNoisy, height / 8) ? 0 : 1;
    }
    return rough / pairs;
  }

  // From how far the other readings stray from a line beyond their noise, one of them aside, and
  // from how wide the run's gaps are beside theirs.
  double doubt(int first, int last) const {
    constexpr double kRangeOfNoise = 3.5;
    const int near_end = first - lowest_ < 3 ? last + 2 : lowest_ + 1;
    const int far_end = highest_ - last < 3 ? first - 2 : highest_ - 1;
    const double width = near_end < far_end ? distance(far_end) - distance(near_end) : 0;
    const double tilt = width > 0 ? (level(far_end - 2, 1) - level(near_end - 2, 1)) / width : 0;
    std::vector<double> others;
    for (int k = lowest_; k <= highest_; ++k) {
      if (k < first || k > last) others.push_back(at(k) - tilt * distance(k));
    }
    std::sort(others.begin(), others.end());
    const double range =
        std::min(others.back() - others[1], others[others.size() - 2] - others.front());
    const int from = std::max(first - 1, lowest_);
    const int to = std::min(last + 1, highest_);
    const double own = distance(to) - distance(from);
    const double rest = distance(highest_) - distance(lowest_) - own;
    const double sparseness =
        own > 0 ? own / (to - from) / (rest / (highest_ - lowest_ - (to - from))) : 1;
    const double bent =
        std::max(range - kRangeOfNoise, 0.0) + std::abs((slope_ / unit_ + tilt) * own) / 10;
    return bent * std::clamp(sparseness, 1.0, 30.0) * (to - from == last - first + 2 ? 1.5 : 3);
  }

  // A jump beside a spike makes one shoulder only, and noise makes small ones.
  static double both_shoulders(double left, double right, double height) {
    if (!std::isfinite(left)) left = right;
    if (!std::isfinite(right)) right = left;
    const double lower = std::min(left, right);
    const double mean = (left + right) / 2;
    return lower > 0.2 * std::max(left, right) && mean > 0.08 * height ? std::min(mean, 1.4 * lower)
                                                                       : 0;
  }

  Run describe(int first, int last, double before, double after) const {
    const double high = std::max(before, after);
    // Beside a jump, a run is taken to belong to the nearer side.
    const double middle = high - std::min(before, after) < 3 ? (before + after) / 2 : high;
    Run run{centre_ + first, static_cast<std::size_t>(last - first + 1), {}, 0, 0, 0, 0};
    for (int k = first; k <= last; ++k) {
      run.level[k - first] = series_.y[centre_] + middle * unit_ + slope_ * distance(k);
    }
    return run;
  }

  const Series& series_;
  std::size_t centre_;
  int lowest_;
  int highest_;
  double unit_;
  double slope_ = 0;
};

// A spike bends the line through its neighbours by 0.82 of its height, and one of a pair by half
// that.
void find_runs(const Series& series, std::size_t from, std::size_t to, const SpikeSearch& search,
               Buffer<Run>& runs) {
  constexpr std::size_t kBlock = 1024;
  const auto examine = [&](std::size_t place, double sign) {
    if (sign * search.side < 0) return;
    const auto run =
        Surroundings(series, place, search.sd).find_run(search.least, sign, search.side == 0);
    if (run) runs.push_back(*run);
  };
  const double suspicious = 0.7 * search.least * search.sd;
  std::array<double, kBlock> difference;
  if (from == 0) examine(0, 1), examine(0, -1);
  const std::size_t end = std::min(to, series.size() - 1);
  for (std::size_t first = std::max<std::size_t>(from, 1); first < end; first += kBlock) {
    const std::size_t count = std::min(kBlock, end - first);
    second_differences(series, first, 1, {difference.data(), count});
    const Values some(difference.data(), count);
    for (std::size_t i = 0; (i = next_beyond(some, i, suspicious)) < count; ++i) {
      examine(first + i, difference[i]);
    }
  }
  if (to == series.size()) examine(to - 1, 1), examine(to - 1, -1);
}

Buffer<Run> find_all_runs(const Series& series, const SpikeSearch& search, int threads) {
  return collect<Run>(series.size(), threads,
                      [&](std::size_t first, std::size_t last, Buffer<Run>& runs) {
                        find_runs(series, first, last, search, runs);
                      });
}

// A doubtful run is judged by the company that it keeps: how many plain spikes and plain peaks
// there are.
class Company {
 public:
  Company(const Buffer<Run>& runs, const Series& series, double sd, double least)
      : series_(series), sd_(sd), least_(least) {
    for (const Run& run : runs) {
      const bool plain = run.length == 1 && run.unrest < kRestless && run.higher_shoulder < 2;
      singles_ += plain && std::abs(height(run, 0)) > least + 1.5 + run.doubt ? 1 : 0;
      peaks_ += run.shoulder > 2.5 && run.higher_shoulder > 3.3 ? 1 : 0;
    }
  }

  bool spikes_are_common() const { return singles_ >= 3; }

  std::vector<Spike> spikes_among(const Buffer<Run>& runs) const {
    std::vector<Spike> spikes;
    for (const Run& run : runs) {
      if (!is_spike(run)) continue;
      for (std::size_t k = 0; k < run.length; ++k) {
        if (!spikes.empty() && spikes.back().place >= run.first + k) continue;
        spikes.push_back({run.first + k, run.level[k], height(run, k)});
      }
    }
    return spikes;
  }

 private:
  static constexpr double kRestless = 0.3;

  double height(const Run& run, std::size_t k) const {
    return (series_.y[run.first + k] - run.level[k]) * std::sqrt(series_.weight_at(run.first + k)) /
           sd_;
  }

  bool is_spike(const Run& run) const {
    if (run.length > longest_chance_run(singles_, series_.size(), 1)) return false;
    // Where peaks are commoner than spikes, one shoulder is enough to make another.
    if (peaks_ > singles_ + 1 && run.higher_shoulder > 1.5) return false;
    // Where spikes are common, noise will give one of them shoulders.
    if (spikes_are_common()) return run.shoulder <= 3.3;
    const double size = std::abs(height(run, 0));
    return run.shoulder <= 2 && size > least_ + run.doubt && (run.unrest < kRestless || size > 9);
  }

  const Series& series_;
  double sd_;
  double least_;
  double singles_ = 0;
  double peaks_ = 0;
};

}  // namespace

std::size_t longest_chance_run(double singles, std::size_t rows, std::size_t reach) {
  constexpr double kLeastChance = 0.003;
  const double rate = std::min(singles * reach / rows, 0.5);
  std::size_t longest = 1;
  if (singles < 3) return longest;
  while (longest < kLongestRun && singles * std::pow(rate, longest) > kLeastChance) ++longest;
  return longest;
}

// Spikes that lie close together hide each other. So where there are many, those found are levelled
// and the search is repeated.
std::vector<Spike> find_spikes(const Series& series, const SpikeSearch& search, int threads) {
  constexpr int kMostSearches = 4;
  if (series.size() < kFewestRows) return {};
  Buffer<Run> runs = find_all_runs(series, search, threads);
  const Company company(runs, series, search.sd, search.least);
  std::vector<Spike> spikes = company.spikes_among(runs);
  if (!company.spikes_are_common()) return spikes;

  Buffer<double> y(series.y.begin(), series.y.end());
  const Series levelled(series.x, y, series.weight);
  for (std::size_t done = 0, pass = 1; done < spikes.size() && pass < kMostSearches; ++pass) {
    for (; done < spikes.size(); ++done) y[spikes[done].place] = spikes[done].level;
    for (const Spike& spike : company.spikes_among(find_all_runs(levelled, search, threads))) {
      if (y[spike.place] == series.y[spike.place]) spikes.push_back(spike);
    }
  }
  std::sort(spikes.begin(), spikes.end(),
            [](const Spike& a, const Spike& b) { return a.place < b.place; });
  return spikes;
}

}  // namespace locbayes
