// The bins are merged in pairs, again and again. At each size the means of the residuals have a χ²,
// whose excess over its degrees of freedom d estimates the squared bias at that size and above.
// Each size is a hypothesis, beside that of no bias, and the result is the posterior mean.
#include "smooth/lack_of_fit.hpp"

#include <algorithm>
#include <cmath>

namespace locbayes {

double expected_lack_of_fit(std::vector<ResidualSum> bins, double freedom) {
  constexpr double kPriorOdds = 5;         // of a bias at one size, times its degrees of freedom
  constexpr double kVarianceDoubt = 0.03;  // the share by which that of the noise may be too low
  double total = 1;
  double bias = 0;
  while (bins.size() > freedom + 2) {
    double squares = 0;
    double left = -freedom;
    for (const ResidualSum& bin : bins) {
      if (!(bin.weight > 0)) continue;
      squares += bin.residual * bin.residual / bin.weight;
      left += 1;
    }
    const double expected = left * (1 + kVarianceDoubt);
    if (left >= 2 && squares > expected) {
      // 2 ln likelihood ratio = χ² - d - d ln(χ² / d)
      const double evidence = (squares - expected - expected * std::log(squares / expected)) / 2;
      const double weight = kPriorOdds / left * std::exp(std::min(evidence, 100.0));
      total += weight;
      bias += weight * (squares - expected);
    }
    // An odd one out joins no other, and is in the middle so that x may run either way.
    const std::size_t half = bins.size() / 2;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < bins.size(); ++i, ++kept) {
      bins[kept] = bins[i];
      if (i + 1 == bins.size() || (bins.size() % 2 == 1 && kept == half / 2)) continue;
      bins[kept].weight += bins[++i].weight;
      bins[kept].residual += bins[i].residual;
    }
    bins.resize(kept);
  }
  return bias / total;
}

}  // namespace locbayes
