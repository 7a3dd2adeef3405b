#include "smooth/curve/search/refine_cuts.hpp"

#include <algorithm>
#include <cmath>

#include "smooth/curve/tuning.hpp"

namespace locbayes::curve {

namespace {

// Linear interpolation, at points that never fall.
class RisingLookup {
 public:
  RisingLookup(Values from, Values to) : from_(from), to_(to) {}

  double operator()(double at) {
    while (next_ + 1 < from_.size() && from_[next_] <= at) ++next_;
    const double share = (at - from_[next_ - 1]) / (from_[next_] - from_[next_ - 1]);
    return to_[next_ - 1] + share * (to_[next_] - to_[next_ - 1]);
  }

 private:
  Values from_;
  Values to_;
  std::size_t next_ = 1;
};

}  // namespace

// The harmonic mean of the two cells, so that a cut at the edge of a dense patch counts as dense.
double gaps_represented(const Cuts& cuts, std::size_t index) {
  if (index == 0 || index + 1 == cuts.size()) return 1;
  const double before = cuts[index] - cuts[index - 1];
  const double after = cuts[index + 1] - cuts[index];
  return 2 * before * after / (before + after);
}

std::vector<double> tile_scale(const Cuts& cuts, Values probability, const Cuts& wanted) {
  // The expected number of cuts so far, made to rise strictly
  std::vector<double> count(cuts.size());
  for (std::size_t i = 1; i < cuts.size(); ++i) {
    count[i] = count[i - 1] + (probability[i - 1] + probability[i]) / 2 + 1e-6;
  }
  const std::vector<double> points(cuts.begin(), cuts.end());
  RisingLookup count_at(points, count);
  RisingLookup before(count, points);
  RisingLookup after(count, points);
  std::vector<double> scale(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const double here = count_at(wanted[i]);
    const double low = std::max(here - tuning::kCutRateRadius, 0.0);
    const double high = std::min(here + tuning::kCutRateRadius, count.back());
    scale[i] = (after(high) - before(low)) / (high - low);
  }
  return scale;
}

Cuts refine_cuts(const Cuts& cuts, Values probability, double share, double most_share) {
  constexpr std::size_t kMostMerged = 4;
  const std::size_t last = cuts.size() - 1;
  const std::vector<double> scale = tile_scale(cuts, probability, cuts);
  // A cut shares its probability between its two cells, unless it is placed to the point.
  const auto loose = [&](std::size_t index) {
    return gaps_represented(cuts, index) > 1 ? probability[index] / 2 : 0.0;
  };
  Cuts refined;
  refined.reserve(2 * cuts.size());
  refined.push_back(0);
  double passed = 0;
  std::size_t last_kept = 0;
  for (std::size_t index = 1; index <= last; ++index) {
    const std::size_t width = cuts[index] - cuts[index - 1];
    const double widest = 1.5 * share * std::max(scale[index - 1], scale[index]);
    const double wanted =
        std::max((loose(index - 1) + loose(index)) / std::min(share, most_share), width / widest);
    // Sure cuts ask for round numbers. The odd offset keeps rounding errors from deciding them.
    const auto parts = static_cast<std::size_t>(std::min<double>(width, wanted + 0.7371));
    for (std::size_t part = 1; part < parts; ++part) {
      refined.push_back(cuts[index - 1] + (width * part + parts / 2) / parts);
    }
    passed += probability[index];
    const bool kept = index == last || index == last_kept + kMostMerged || passed > 0.3 * share ||
                      std::max(probability[index - 1], probability[index + 1]) > share / 2 ||
                      cuts[index + 1] - refined.back() > widest;
    if (!kept) continue;
    refined.push_back(cuts[index]);
    passed = 0;
    last_kept = index;
  }
  return refined;
}

bool resolved(const Cuts& cuts, Values probability, double share) {
  constexpr double kTolerated = 0.03;  // for each tile
  double loose = 0;
  for (std::size_t index = 1; index + 1 < cuts.size(); ++index) {
    if (probability[index] > 3 * share && gaps_represented(cuts, index) > 1) loose += 1;
  }
  return loose <= kTolerated * cuts.size() * share;
}

}  // namespace locbayes::curve
