#include "local/posterior/general/support.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

// The outermost f at which each reading was found possible, and the next that was tried.
struct Brackets {
  std::vector<double> possible, beyond;
};

class SupportSearch {
 public:
  SupportSearch(const Law& law, Values y, Values weight)
      : law_(law),
        y_(y),
        weight_(weight),
        likeliest_(law.likeliest(y, storage_)),
        f_(y.size()),
        value_(y.size()) {
    for (Brackets* side : {&low_, &high_}) {
      side->possible.assign(y.size(), NAN);
      side->beyond.assign(y.size(), side == &low_ ? -kInfinity : kInfinity);
    }
  }

  // Tries rising values of f. A support far narrower than the noise's scale, as a multiplicative
  // law's is near 0, lies between the nearest of them and the likeliest f itself.
  void scan() {
    std::vector<double> steps{0};
    for (int power = -12; power <= 20; power += 2) {
      steps.insert(steps.begin(), -std::ldexp(1.0, power));
      steps.push_back(std::ldexp(1.0, power));
    }
    std::vector<double> previous(y_.size(), -kInfinity);
    for (const double step : steps) {
      for (std::size_t i = 0; i < y_.size(); ++i) f_[i] = likeliest_[i] + step * law_.scale();
      evaluate();
      for (std::size_t i = 0; i < y_.size(); ++i) {
        if (value_[i] > -kInfinity) {
          if (std::isnan(low_.possible[i])) low_.possible[i] = f_[i], low_.beyond[i] = previous[i];
          high_.possible[i] = f_[i];
          high_.beyond[i] = kInfinity;
        } else if (high_.possible[i] == previous[i]) {
          high_.beyond[i] = f_[i];
        }
      }
      previous = f_;
    }
    for (const double found : low_.possible) {
      require(!std::isnan(found), "logpdf is -inf or NaN at every f that was tried for one of the ",
              "readings: check that the density allows all of y");
    }
  }

  bool limited(bool above) const {
    const std::vector<double>& beyond = (above ? high_ : low_).beyond;
    return std::any_of(beyond.begin(), beyond.end(), [](double f) { return std::isfinite(f); });
  }

  // A reading with no limit on this side gets the furthest f that was tried.
  void bisect(bool above, double* limits) {
    Brackets& side = above ? high_ : low_;
    for (int round = 0; round < 52 && limited(above); ++round) {
      for (std::size_t i = 0; i < y_.size(); ++i) {
        const double gap = std::isfinite(side.beyond[i]) ? side.beyond[i] - side.possible[i] : 0;
        f_[i] = side.possible[i] + gap / 2;
      }
      evaluate();
      for (std::size_t i = 0; i < y_.size(); ++i) {
        (value_[i] > -kInfinity ? side.possible : side.beyond)[i] = f_[i];
      }
    }
    std::copy(side.possible.begin(), side.possible.end(), limits);
  }

 private:
  void evaluate() {
    checkpoint();
    law_.log_likelihood({y_, weight_, f_}, value_);
    const Range range = law_.range();
    for (std::size_t i = 0; i < f_.size(); ++i) {
      if (f_[i] < range.low || f_[i] > range.high) value_[i] = -kInfinity;
    }
  }

  const Law& law_;
  Values y_, weight_;
  Buffer<double> storage_;
  Values likeliest_;
  std::vector<double> f_, value_;
  Brackets low_, high_;
};

}  // namespace

void find_support(const Law& law, Values y, Values weight, Buffer<double>& floor,
                  Buffer<double>& ceiling) {
  // Most laws have no limits, which a few readings show.
  const auto [lowest, highest] = std::minmax_element(y.begin(), y.end());
  std::vector<double> few{*lowest, *highest};
  for (std::size_t i = 0; i < y.size(); i += 1 + y.size() / 64) few.push_back(y[i]);
  SupportSearch pilot(law, few, {});
  pilot.scan();
  if (pilot.limited(false)) floor.resize(y.size());
  if (pilot.limited(true)) ceiling.resize(y.size());

  constexpr std::size_t kBatch = 1 << 14;
  for (std::size_t i = 0; i < y.size() && !(floor.empty() && ceiling.empty()); i += kBatch) {
    const std::size_t count = std::min(kBatch, y.size() - i);
    SupportSearch search(law, y.subspan(i, count),
                         weight.empty() ? weight : weight.subspan(i, count));
    search.scan();
    if (!floor.empty()) search.bisect(false, &floor[i]);
    if (!ceiling.empty()) search.bisect(true, &ceiling[i]);
  }
}

double find_tail_power(const Law& law, double y) {
  constexpr double kFar = 0x1p20;
  // A power on the very limit of a finite variance must not be rounded past it.
  constexpr double kRoundedDown = 1 - 1e-6;
  const std::vector<double> readings(2, y);
  Buffer<double> storage;
  const double far = kFar * (std::abs(law.likeliest(readings, storage)[0]) + law.scale());
  const std::vector<double> f{far, 2 * far};
  std::vector<double> values(2);
  law.log_likelihood({readings, {}, f}, values);
  const double power = kRoundedDown * (values[0] - values[1]) / kLog2;
  return power > 0 ? power : 0;
}

int find_gamma(const Law& law, const Sample& sample) {
  if (law.likelihood() != Likelihood::kGeneral) return law.gamma();
  // A density that merely fades is far lower at its limit, which is found to rounding error.
  constexpr double kMostFall = 3;
  const std::vector<double> y{sample.lowest_y, sample.highest_y};
  Buffer<double> floor, ceiling, storage;
  find_support(law, y, {}, floor, ceiling);
  std::vector<double> at_peak(2), at_limit(2);
  law.log_likelihood({y, {}, law.likeliest(y, storage)}, at_peak);
  for (const Buffer<double>* limits : {&floor, &ceiling}) {
    if (limits->empty() || std::abs((*limits)[1] - (*limits)[0]) < 1e-6 * law.scale()) continue;
    law.log_likelihood({y, {}, *limits}, at_limit);
    if (at_limit[0] > at_peak[0] - kMostFall && at_limit[1] > at_peak[1] - kMostFall) return 1;
  }
  return 2;
}

}  // namespace locbayes
