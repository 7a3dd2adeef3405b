#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "noise/law.hpp"

namespace locbayes::custom {

/// The caller's log density, for y and f in multiples of a unit.
class Density {
 public:
  Density(noise::Custom given, double unit) : given_(std::move(given)), unit_(unit) {}

  const noise::Custom& given() const { return given_; }

  /// NaN counts as impossible. So does +∞, which a density has at single points only.
  void operator()(Values y, Values f, Span<double> out) const {
    if (unit_ == 1) {
      given_.logpdf(y, f, out);
    } else {
      given_.logpdf(scaled(y), scaled(f), out);
    }
    for (double& value : out) value = value < kInfinity ? value : -kInfinity;
  }

  std::vector<double> operator()(Values y, Values f) const {
    std::vector<double> out(y.size());
    (*this)(y, f, out);
    return out;
  }

  /// For one y at many f.
  std::vector<double> at(double y, const std::vector<double>& f) const {
    return (*this)(std::vector<double>(f.size(), y), f);
  }

 private:
  std::vector<double> scaled(Values values) const {
    std::vector<double> result(values.begin(), values.end());
    for (double& value : result) value *= unit_;
    return result;
  }

  noise::Custom given_;
  double unit_;
};

}  // namespace locbayes::custom
