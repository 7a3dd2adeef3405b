#include "fit/auto/sharper_law.hpp"

#include <cmath>
#include <vector>

#include "fit/auto/describe.hpp"
#include "noise/evidence.hpp"
#include "noise/sample_moments.hpp"

namespace locbayes::automatic {
namespace {

// Of the rows whose residuals the fit has hardly blurred. Under the uniform law none is a rare
// event.
std::vector<std::size_t> reliable_places(const Residuals& rows) {
  constexpr double kLeastReliability = 0.85;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < rows.size(); i += stride_for(rows.size())) {
    if (rows.reliability[i] > kLeastReliability * rows.normality[i]) places.push_back(i);
  }
  return places;
}

}  // namespace

Noise sharper_law(const Residuals& rows, const NoiseParameters& noise) {
  // A little correlation is as likely to be detail that only the sharper fit can follow.
  constexpr double kMostCorrelation = 0.15;
  const bool is_additive = !noise.by_level.vanishes() && rows.support.resolution == 0;
  const Dependence& dependence = noise.dependence;
  const std::vector<std::size_t> places = reliable_places(rows);
  if (!is_additive || dependence.shared > 1 || dependence.correlation > kMostCorrelation ||
      places.size() < 10) {
    return noise::Gaussian{};
  }
  std::vector<double> residuals;
  double leverage = 0;
  for (const std::size_t i : places) {
    residuals.push_back(rows.pearson[i]);
    leverage += rows.f_sd[i] * rows.f_sd[i] / rows.variance[i] / places.size();
  }
  const Noise law = choose_law(residuals, std::sqrt(leverage));
  const auto& [below, above] = noise.tails;
  if (std::holds_alternative<noise::Student>(law) && below.evidence > 0 && above.evidence > 0) {
    return noise::Student{};
  }
  if (std::holds_alternative<noise::Uniform>(law) && noise.is_steady()) return noise::Uniform{};
  return noise::Gaussian{};
}

bool agrees(const FittedFunction& uniform, const FittedFunction& mean, const Residuals& rows) {
  constexpr double kMostMisfit = 2;      // in the mean's variances
  constexpr double kLeastMotion = 0.04;  // the variance of f, over that of the noise
  const std::vector<std::size_t> places = reliable_places(rows);
  const FitAtRows sharp(uniform, rows.sample, places);
  const FitAtRows plain(mean, rows.sample, places);
  double squares = 0;
  double freedom = 0;
  for (std::size_t k = 0; k < places.size(); ++k) {
    squares += std::pow(sharp.f[k] - plain.f[k], 2) / rows.variance[places[k]];
    freedom += plain.sd[k] * plain.sd[k] / rows.variance[places[k]];
  }
  // Readings that fill the same limits everywhere are scores, whose mean may move within them.
  const bool moves = sample_moments(sharp.f).variance >
                     kLeastMotion * rows.variance[places[0]] * rows.series.weight_at(places[0]);
  return moves && squares < kMostMisfit * freedom;
}

}  // namespace locbayes::automatic
