// What "auto" makes of the noise on a grid.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "noise/evidence.hpp"
#include "noise/sample_moments.hpp"
#include "noise/tails.hpp"
#include "smooth/grid/survey/survey.hpp"

namespace locbayes::grid {
namespace {

// 0 unless the noise has a long tail on one side
double skewness(const PatchSurvey& survey) {
  std::vector<double> z;
  const std::size_t stride = stride_for(survey.white.size() * survey.white[0]->cells());
  for (std::size_t k = 0; k < survey.white.size(); k += stride) {
    const double sd = std::sqrt(survey.white[k]->both);
    for_cells_of({survey.white[k]}, [&](const SurveyPatch& patch, Offset i) {
      if (!patch.outlier[i]) z.push_back(patch.residual[i] / sd);
    });
  }
  return long_side(z) != 0 ? sample_moments(z).skewness : 0;
}

// Salt and pepper: the outliers keep taking the highest or the lowest reading of all.
std::array<double, 2> drop_stuck_cells(PatchSurvey& survey) {
  std::array<double, 2> ends{kInfinity, -kInfinity};
  survey.for_cells([&](const SurveyPatch& patch, Offset i) {
    ends = {std::min(ends[0], patch.y[i]), std::max(ends[1], patch.y[i])};
  });
  std::array<double, 2> hits{};
  double outliers = 0;
  for_cells_of(survey.white, [&](const SurveyPatch& patch, Offset i) {
    if (!patch.outlier[i]) return;
    outliers += 1;
    for (const std::size_t end : {0, 1}) hits[end] += patch.y[i] == ends[end] ? 1 : 0;
  });
  for (const std::size_t end : {0, 1}) {
    if (hits[end] < 5 + outliers / 5) ends[end] = std::nan("");
  }
  if (std::isnan(ends[0]) && std::isnan(ends[1])) return ends;
  survey.for_cells([&](SurveyPatch& patch, Offset i) {
    if (patch.y[i] == ends[0] || patch.y[i] == ends[1]) patch.root[i] = 0;
  });
  survey.analyse(kCut);
  return ends;
}

// Far residuals are outliers if the rest is Gaussian or uniform, and tails if it is heavy too.
Noise steady_law(const PatchSurvey& survey, double variance) {
  // A few corners would hide uniform noise, under which hardly a patch goes this far.
  SurveyPatches patches = without_corners(survey.quiet);
  const auto far =
      std::stable_partition(patches.begin(), patches.end(), [&](const SurveyPatch* patch) {
        for (Offset i = 0; i < patch->cells(); ++i) {
          if (!patch->outlier[i] && patch->residual[i] * patch->residual[i] > 6.5 * variance)
            return false;
        }
        return true;
      });
  if (6 * (patches.end() - far) < patches.end() - patches.begin())
    patches.erase(far, patches.end());
  std::vector<double> residuals;
  double spent = 0;
  for_cells_of(patches, [&](const SurveyPatch& patch, Offset i) {
    if (patch.outlier[i]) return;
    residuals.push_back(patch.residual[i]);
    spent += 3.0 / patch.count;
  });
  const double kept = 1 - spent / residuals.size();
  const double total =
      std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0) /
      residuals.size();
  const double blur = std::max(total - kept * kept * variance, (1 - kept) * total);
  Noise law = choose_law(residuals, std::sqrt(blur));
  // Residuals that are mostly a fine pattern of two levels have short tails too.
  if (std::holds_alternative<noise::Uniform>(law) && blur > total / 2) return noise::Gaussian{};
  return law;
}

// The size of a count, or 0 if the readings cannot be counts
double event_of(const PatchSurvey& survey) {
  const auto is_count = [](double y) { return y >= 0 && y == std::rint(y); };
  return std::all_of(survey.y.begin(), survey.y.end(), is_count) ? 1 / survey.scale : 0;
}

void vary(const PatchSurvey& survey, const NoiseScale& scale, NoiseModel& model) {
  const double sd = std::sqrt(scale.at(0));
  model.unit = sd * survey.scale;
  model.parameters = noise::Gaussian{model.unit * survey.root_unit};
  model.reported = {scale.curve.constant / (sd * sd), scale.curve.linear / sd, scale.curve.square};
  model.variance = {
      static_cast<float>(model.reported.constant), static_cast<float>(model.reported.linear),
      static_cast<float>(model.reported.square), static_cast<float>(scale.least / (sd * sd))};
  if (scale.local[0] < scale.local[1]) {
    // The windows average over their own width, and the most extreme were passed over.
    model.local_scale = {static_cast<float>(0.7 * std::sqrt(scale.local[0])),
                         static_cast<float>(1.3 * std::sqrt(scale.local[1]))};
  }
  model.findings.size_ratio = scale.ratio;
}

}  // namespace

NoiseModel recognise(PatchSurvey& survey) {
  survey.analyse(kCut);
  const std::array<double, 2> stuck = drop_stuck_cells(survey);
  survey.allow_correlation(
      survey.white.empty()
          ? NoiseScale{}
          : shape_by_level(survey.patches, -survey.centre / survey.scale, event_of(survey)));
  const bool noisy = !survey.white.empty() && !is_noiseless(survey.patches) &&
                     noise_variance(survey.patches) > 1e-12;
  const double skew = noisy && clarity(survey.patches) > 0.9 ? skewness(survey) : 0;
  if (skew != 0 && !survey.spectrum) survey.analyse(kWideCut);
  Noise law = noise::Gaussian{};
  NoiseScale scale;
  bool rounded = false;
  if (noisy && !survey.white.empty()) {
    rounded = survey.step * survey.step > noise_variance(survey.patches);
    scale = find_noise_scale(survey.patches, -survey.centre / survey.scale, event_of(survey),
                             !rounded && !survey.spectrum);
    if (scale.is_steady() && !rounded && skew == 0 && !survey.spectrum)
      law = steady_law(survey, scale.curve.constant);
  }
  // Texture passes for heavy tails.
  const auto* student = std::get_if<noise::Student>(&law);
  if (student != nullptr && student->df.value_or(0) < 6 * std::pow(clarity(survey.patches), 2) &&
      std::isnan(stuck[0]) && std::isnan(stuck[1])) {
    return model_under(noise::Student{}, survey);
  }
  NoiseModel model = model_under(
      std::holds_alternative<noise::Uniform>(law) ? Noise(noise::Uniform{}) : noise::Gaussian{},
      survey);
  if (!scale.is_steady()) vary(survey, scale, model);
  model.is_estimated = true;
  model.findings.skewness = skew;
  model.findings.rounding = rounded ? survey.step * survey.scale : 0;

  model.outliers = survey.outlier_rule();
  if (skew != 0) model.outliers.sds *= 4;
  const double speck = model.outliers.only_alone ? survey.largest_speck() : 0;
  model.outliers.least =
      model.noiseless ? 0 : std::max(4 * survey.step, speck) * survey.scale / model.unit;
  model.evens_tails = skew != 0 && model.variance.is_flat() && !rounded;
  for (const std::size_t end : {0, 1})
    model.outliers.stuck[end] = stuck[end] * survey.scale / model.unit;
  return model;
}

}  // namespace locbayes::grid
