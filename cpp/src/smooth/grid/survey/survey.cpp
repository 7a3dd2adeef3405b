#include "smooth/grid/survey/survey.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "noise/dispersed_law.hpp"
#include "smooth/grid/survey/atoms.hpp"
#include "smooth/grid/survey/patches.hpp"
#include "support/quantile.hpp"

namespace locbayes::grid {
namespace {

// In the units of y at the usual weight. Cells too sparse for patches leave the law's own guess.
double noise_sd(const PatchSurvey& survey, const SampledLaw& made) {
  if (is_noiseless(survey.patches)) return 0;
  if (survey.white.empty()) return made.law->rough_scale() * made.sample.y_unit;
  return survey.scale * std::sqrt(noise_variance(survey.patches));
}

// The cells' own exposures and sds are in their weights, so the law is made for weight 1.
std::shared_ptr<SampledLaw> make(const PatchSurvey& survey, const Noise& noise) {
  std::vector<double> y = survey.y;
  // One wild reading must not set the law's unit.
  const double reach = 1e9 * survey.scale;
  for (double& value : y) value = std::clamp(value, survey.centre - reach, survey.centre + reach);
  const RowRules rules = rules_of(noise);
  Noise plain = rules.has_row_parameter() ? noise::Gaussian{survey.scale} : noise;
  if (rules.has_counts()) {
    plain = with_row_parameter(noise, {1});
    y = {0, 1};
  }
  std::vector<double> x(y.size());
  std::iota(x.begin(), x.end(), 0.0);
  auto made = std::make_shared<SampledLaw>();
  made->sample = apply_rules(rules_of(plain), make_sample(x, y, {}, 1));
  made->law = make_law(plain, made->sample);
  return made;
}

// How the variance follows the level, up to a factor
NoiseScale shape_of(const SampledLaw& made, const PatchSurvey& survey) {
  const Variance variance = made.law->variance();
  if (variance.square <= 0) return {};
  const double zero = -survey.centre / survey.scale;
  const double linear = variance.linear * made.sample.y_unit /
                        (survey.root_unit * survey.root_unit * survey.scale * variance.square);
  return {{zero * (zero - linear), linear - 2 * zero, 1}, 1e-12};
}

// Whether the usual patch holds more texture than noise
bool is_faint(const PatchSurvey& survey, const NoiseScale& shape) {
  if (survey.white.empty() || !is_all_texture(survey.patches)) return false;
  std::vector<double> energies;
  for (const SurveyPatch* patch : whitest(survey.patches, kInfinity))
    energies.push_back(patch->both / shape.at(patch->level));
  return select_median(energies) > 2 * noise_variance(survey.patches, shape);
}

// How much of the residuals' sd in these patches is noise
double share_of_noise(const PatchSurvey& survey, const SurveyPatches& patches,
                      const NoiseScale& shape) {
  if (!survey.spectrum && !is_all_texture(survey.patches)) return 1;
  double squares = 0;
  double cells = 0;
  for_cells_of(patches, [&](const SurveyPatch& patch, Offset i) {
    if (patch.outlier[i]) return;
    squares += patch.residual[i] * patch.residual[i] / shape.at(patch.level);
    cells += 1 - 3.0 / patch.count;
  });
  const double share = std::sqrt(noise_variance(survey.patches, shape) * cells / squares);
  // The planes have taken more than their due of correlated noise.
  return survey.spectrum ? share : std::min(share, 1.0);
}

// A custom law gets the readings as they are, as it may not allow any others. Under the rest, the
// patch's mean is a steadier f than its plane.
void refine(const PatchSurvey& survey, SampledLaw& made, Support support) {
  const bool custom = support == Support::kAny;
  const bool steady = support == Support::kAdditive;
  const SurveyPatches patches =
      custom ? survey.white : (steady ? without_corners(survey.quiet) : survey.quiet);
  if (patches.empty()) return;
  const double share = share_of_noise(survey, patches, shape_of(made, survey));
  const auto restore = [&](double y) {
    return (survey.centre + survey.scale * y) / made.sample.y_unit;
  };
  std::vector<double> y, weight, f;
  const std::size_t stride = stride_for(patches.size() * patches[0]->cells()) | 1U;
  std::size_t seen = 0;
  for_cells_of(patches, [&](const SurveyPatch& patch, Offset i) {
    if (seen++ % stride != 0 || (patch.outlier[i] && !steady)) return;
    f.push_back(restore(custom ? patch.y[i] - patch.residual[i] : patch.level));
    y.push_back(custom ? patch.given[i] / made.sample.y_unit
                       : restore(patch.level + share * patch.residual[i]));
    weight.push_back(survey.root_unit * survey.root_unit);
  });
  Buffer<double> storage;
  const Batch batch{y, weight, made.law->likeliest(f, storage)};
  for (int round = 0; round < (custom ? 3 : 1); ++round)
    made.law->refine(batch, 3.0 * patches.size() / seen);
}

// 0 if there is none
double least_positive(const PatchSurvey& survey) {
  double least = kInfinity;
  for (const SurveyPatch& patch : survey.patches) {
    for (const double y : patch.given) least = y > 0 ? std::min(least, y) : least;
  }
  return least < kInfinity ? least : 0;
}

// The unit is the usual reading, or one event if that is more.
void scale_with_f(const PatchSurvey& survey, Likelihood form, const Variance& variance,
                  double y_unit, NoiseModel& model) {
  const double event = variance.linear * y_unit / (survey.root_unit * survey.root_unit);
  model.centre = 0;
  model.unit = std::max(std::abs(survey.centre) + survey.scale, event);
  model.reported = {variance.constant * std::pow(y_unit / model.unit / survey.root_unit, 2),
                    event / model.unit,
                    Variance{0, 0, variance.square, variance.overdispersion}(
                        1, survey.root_unit * survey.root_unit),
                    variance.overdispersion};
  VarianceCurve& curve = model.variance;
  curve.constant = model.reported.constant;
  curve.linear = curve.event = model.reported.linear;
  curve.square = model.reported.square;
  curve.least = std::max(1e-6 * curve.event * curve.event + 1e-14 * std::abs(curve.square), 1e-30);
  if (form == Likelihood::kCeiling) {
    model.summary = BoxStatistic::kCeiling;
    curve.square *= 4;
    model.faintest = std::max<double>(least_positive(survey) / model.unit / 2, model.faintest);
    model.outliers = {12, 3, 1, true, 8 * model.faintest};
  } else if (curve.event == 0) {
    // Speckle's long tail ruffles the later stages more than its variance says.
    curve.square *= 1.04F;
  }
}

// V' / √V, as in an exponential family. Readings that are rounded coarsely are mostly sparse
// counts.
double skewness_at(double y, const NoiseModel& model) {
  if (model.findings.rounding > 0 && y == 0) return kInfinity;
  const float z = model.to_z(y);
  const VarianceCurve& variance = model.variance;
  return std::abs(variance.linear + 2 * variance.square * z) / std::sqrt(variance(z));
}

}  // namespace

NoiseModel model_under(const Noise& noise, PatchSurvey& survey) {
  NoiseModel model{survey.centre, survey.scale, survey.root_unit};
  const std::shared_ptr<SampledLaw> made = make(survey, noise);
  Law& law = *made->law;
  const double y_unit = made->sample.y_unit;
  const Likelihood form = law.likelihood();
  const RowRules rules = rules_of(noise);
  const bool centred = rules.support == Support::kAdditive && law.side() == 0;
  if (law.scale_is_estimated() || law.needs_pilot() || form == Likelihood::kGeneral ||
      form == Likelihood::kBand) {
    if (!survey.analysed) {
      survey.analyse(centred ? kCut : kWideCut);
      if (form == Likelihood::kQuadratic || form == Likelihood::kFamily)
        survey.allow_correlation(shape_of(*made, survey));
    }
    model.spectrum = survey.spectrum;
    model.floor_share = survey.spectrum ? survey.floor_share : 0;
    model.findings.correlation = survey.spectrum ? survey.spectrum->correlation() : 0;
    model.noiseless = is_noiseless(survey.patches);
    const NoiseScale shape = shape_of(*made, survey);
    model.is_faint = is_faint(survey, shape);
    if (model.is_faint && (law.scale_is_estimated() || law.needs_pilot()))
      model.hidden = static_cast<float>(understatement(survey.patches, shape) - 1);
  }
  model.is_estimated = law.scale_is_estimated() || law.needs_pilot();
  if (law.scale_is_estimated()) {
    const double sd = noise_sd(survey, *made) * survey.root_unit / y_unit;
    law.refine_scale(1);
    law.refine_scale(std::max(sd / std::sqrt(law.variance().constant), made->sample.y_rounding()));
  }
  if (law.needs_pilot() && !model.noiseless) refine(survey, *made, rules.support);
  model.parameters = law.scale_is_estimated() || law.needs_pilot() ? law.parameters() : noise;
  if (rules.parameter != nullptr) {
    model.parameters = with_row_parameter(
        model.parameters, rules.has_row_parameter() ? std::vector<double>() : *rules.parameter);
  }
  model.range = {law.range().low * y_unit, law.range().high * y_unit};

  const Variance variance = law.variance();
  if (form == Likelihood::kFamily || form == Likelihood::kCeiling) {
    scale_with_f(survey, form, variance, y_unit, model);
    return model;
  }
  const double scale = rules.has_row_parameter() ? 1 : law.scale() * y_unit;
  model.unit = scale / survey.root_unit;
  model.reported = {variance.constant / (law.scale() * law.scale())};
  if (form == Likelihood::kBand || form == Likelihood::kEdge) {
    model.summary = form == Likelihood::kBand ? BoxStatistic::kBand : BoxStatistic::kFloor;
    model.unit *= law.side() < 0 ? -1 : 1;
    model.variance.constant = 1.0F / 3;
    model.outliers = survey.outlier_rule();
    model.outliers.side = form == Likelihood::kBand ? 0 : -1;
  } else if (const std::optional<double> df = law.degrees_of_freedom()) {
    model.df = *df;
  } else if (form == Likelihood::kGeneral && !model.noiseless) {
    model.general = made;
    model.unit = noise_sd(survey, *made);
    model.reported = {variance.constant * std::pow(y_unit / model.unit, 2)};
  }
  if (model.noiseless) {
    // A unit that lets a float hold the readings, as the search for outliers needs
    const double unit = 1e-4 * survey.scale;
    model.reported.constant *= std::pow(model.unit / unit, 2);
    model.unit = std::copysign(unit, model.unit);
  }
  return model;
}

std::optional<NoiseModel> survey(const Source& source, const Noise& noise, int threads,
                                 double floor_share) {
  std::vector<SurveyPatch> patches = read_patches(source);
  if (patches.empty()) return std::nullopt;
  // The law of counts says itself how often they are 0.
  std::vector<double> codes;
  if (!rules_of(noise).has_counts()) codes = remove_atoms(patches);
  PatchSurvey found(std::move(patches), source.shape(), threads);
  found.floor_share = floor_share;
  // A picture's texture would pass for extra scatter.
  NoiseModel model = std::holds_alternative<noise::Auto>(noise)
                         ? recognise(found)
                         : model_under(literal_by_default(noise), found);
  model.usual_skewness = skewness_at(found.centre, model);
  model.findings.codes = std::move(codes);
  return model;
}

}  // namespace locbayes::grid
