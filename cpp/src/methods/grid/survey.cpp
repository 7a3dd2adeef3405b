#include "methods/grid/survey.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "methods/grid/noise_size.hpp"
#include "noise/evidence.hpp"
#include "noise/student_fit.hpp"
#include "support/parallel.hpp"

namespace locbayes::grid {
namespace {

// In robust standard deviations: where strays begin under a symmetric law, and under a skewed one
constexpr double kCut = 5;
constexpr double kWideCut = 25;

constexpr OutlierRule kRareOutliers{5, 3, 0, true};
constexpr OutlierRule kAboveCeiling{12, 3, 1, true};
constexpr OutlierRule kManyOutliers{2.6F, 0.5F};

double quantile(std::vector<double> values, double share) {
  double* place = &values[static_cast<std::size_t>(share * (values.size() - 1))];
  std::nth_element(values.data(), place, values.data() + values.size());
  return *place;
}

class Survey {
 public:
  // Takes the patches to units in which readings and weights are near 1.
  Survey(std::vector<Patch> patches, int threads)
      : patches_(std::move(patches)), threads_(threads) {
    constexpr std::size_t kFew = 2048;
    const std::size_t stride = (patches_.size() * patches_[0].cells() / kFew) | 1U;
    for (std::size_t every : {stride, std::size_t{1}}) {
      if (y_.size() >= kFew / 8) break;
      y_.clear();
      root_.clear();
      std::size_t seen = 0;
      for_cells([&](Patch& patch, Offset i) {
        if (seen++ / kPatchSide % every != 0) return;
        y_.push_back(patch.given[i]);
        root_.push_back(patch.root[i]);
      });
    }
    centre_ = quantile(y_, 0.5);
    root_unit_ = quantile(root_, 0.5);
    std::vector<double> sizes;
    for (const double y : y_) {
      if (y != centre_) sizes.push_back(std::abs(y - centre_));
    }
    scale_ = sizes.empty() ? (centre_ == 0 ? 1 : std::abs(centre_)) : quantile(sizes, 0.5);
    double pairs = 0;
    double ties = 0;
    double step = kInfinity;
    for_cells([&](Patch& patch, Offset i) {
      patch.y[i] = std::clamp((patch.given[i] - centre_) / scale_, -1e30, 1e30);
      patch.root[i] = std::clamp(patch.root[i] / root_unit_, 1e-4, 1e4);
      if (i == 0 || patch.root[i - 1] == 0) return;
      const double gap = std::abs(patch.y[i] - patch.y[i - 1]);
      pairs += 1;
      ties += gap == 0 ? 1 : 0;
      step = gap > 0 ? std::min(step, gap) : step;
    });
    step_ = ties > pairs / 10 && step < kInfinity ? step : 0;
  }

  NoiseModel under(const Noise& noise) {
    NoiseModel model;
    model.centre = centre_;
    model.unit = scale_;
    model.root_unit = root_unit_;
    if (std::holds_alternative<noise::Auto>(noise)) {
      choose(model);
    } else {
      fit(noise, model);
    }
    return model;
  }

 private:
  template <class Visit>
  void for_cells(const Visit& visit) {
    for (Patch& patch : patches_) {
      for (Offset i = 0; i < patch.cells(); ++i) {
        if (patch.root[i] > 0) visit(patch, i);
      }
    }
  }

  template <class Visit>
  static void for_cells_of(const Patches& patches, const Visit& visit) {
    for (const Patch* patch : patches) {
      for (Offset i = 0; i < patch->cells(); ++i) {
        if (patch->root[i] > 0) visit(*patch, i);
      }
    }
  }

  void analyse(double cut) {
    constexpr std::size_t kTask = 128;
    parallel_for((patches_.size() + kTask - 1) / kTask, threads_, [&](std::size_t task) {
      for (std::size_t k = task * kTask; k < std::min(patches_.size(), (task + 1) * kTask); ++k) {
        patches_[k].analyse(cut, step_);
      }
    });
    white_ = whitest(patches_, 1.6);
    quiet_ = quietest(patches_, 1.6);
    analysed_ = true;
  }

  // In the units of y at the usual weight. Cells too sparse for patches leave the law's own guess.
  double noise_sd(const SampledLaw& made) const {
    if (is_noiseless(patches_)) return 0;
    if (white_.empty()) return made.law->rough_size() * made.sample.y_unit;
    return scale_ * std::sqrt(noise_variance(patches_));
  }

  // The cells' own exposures and sds are in their weights, so the law is made for weight 1.
  std::shared_ptr<SampledLaw> make(const Noise& noise) const {
    std::vector<double> y = y_;
    Noise plain = cell_parameter(noise) != nullptr ? noise::Gaussian{scale_} : noise;
    if (std::holds_alternative<noise::Poisson>(noise)) plain = noise::Poisson{};
    if (std::holds_alternative<noise::Binomial>(noise)) plain = noise::Binomial{};
    if (std::holds_alternative<noise::Poisson>(noise) ||
        std::holds_alternative<noise::Binomial>(noise))
      y = {0, 1};
    std::vector<double> x(y.size());
    std::iota(x.begin(), x.end(), 0.0);
    auto made = std::make_shared<SampledLaw>();
    made->sample = make_sample(x, y, {}, 1);
    made->law = make_law(plain, made->sample);
    return made;
  }

  // A custom law gets the readings as they are, as it may not allow any others. Under the rest, the
  // patch's mean is a steadier f than its plane.
  void refine(SampledLaw& made, const Noise& noise) const {
    const bool custom = std::holds_alternative<noise::Custom>(noise);
    const bool steady = std::holds_alternative<noise::Student>(noise);
    const Patches patches = custom ? white_ : (steady ? without_corners(quiet_) : quiet_);
    if (patches.empty()) return;
    const auto restore = [&](double y) { return (centre_ + scale_ * y) / made.sample.y_unit; };
    std::vector<double> y, weight, f;
    const std::size_t stride = stride_for(patches.size() * patches[0]->cells()) | 1U;
    std::size_t seen = 0;
    for_cells_of(patches, [&](const Patch& patch, Offset i) {
      if (seen++ % stride != 0) return;
      f.push_back(restore(custom ? patch.y[i] - patch.residual[i] : patch.level));
      y.push_back(custom ? patch.given[i] / made.sample.y_unit
                         : restore(patch.level + patch.residual[i]));
      weight.push_back(root_unit_ * root_unit_);
    });
    Buffer<double> storage;
    const Batch batch{y, weight, made.law->likeliest(f, storage)};
    for (int round = 0; round < (custom ? 3 : 1); ++round)
      made.law->refine(batch, 3.0 * patches.size() / seen);
  }

  void fit(const Noise& noise, NoiseModel& model) {
    const std::shared_ptr<SampledLaw> made = make(noise);
    Law& law = *made->law;
    const double y_unit = made->sample.y_unit;
    const Likelihood form = law.likelihood();
    const bool centred = form == Likelihood::kQuadratic || form == Likelihood::kBand ||
                         std::holds_alternative<noise::Student>(noise);
    if (law.size_is_estimated() || law.needs_pilot() || form == Likelihood::kGeneral) {
      if (!analysed_) analyse(centred ? kCut : kWideCut);
      model.noiseless = is_noiseless(patches_);
    }
    if (law.size_is_estimated()) {
      const double sd = noise_sd(*made) * root_unit_ / y_unit;
      law.refine_size(1);
      law.refine_size(std::max(sd / std::sqrt(law.variance().constant), made->sample.y_rounding()));
    }
    if (law.needs_pilot() && !model.noiseless) refine(*made, noise);
    model.parameters = cell_parameter(noise) != nullptr ? with_cell_parameter(noise, {}) : noise;
    if (law.size_is_estimated() || law.needs_pilot()) model.parameters = law.parameters();
    model.range = {law.range().low * y_unit, law.range().high * y_unit};

    const Variance variance = law.variance();
    if (form == Likelihood::kFamily || form == Likelihood::kCeiling) {
      scale_with_f(form, variance, y_unit, model);
      return;
    }
    const double size = cell_parameter(noise) != nullptr ? 1 : law.size() * y_unit;
    model.unit = size / root_unit_;
    model.reported = {variance.constant / (law.size() * law.size())};
    if (form == Likelihood::kBand || form == Likelihood::kEdge) {
      model.summary = form == Likelihood::kBand ? Summary::kBand : Summary::kFloor;
      model.unit *= law.side() < 0 ? -1 : 1;
      model.variance.constant = 1.0F / 3;
      model.outliers = has_many_outliers() ? kManyOutliers : kRareOutliers;
      model.outliers.side = form == Likelihood::kBand ? 0 : -1;
    } else if (const auto* student = std::get_if<noise::Student>(&model.parameters)) {
      model.df = student->df.value_or(0);
    } else if (form == Likelihood::kGeneral && !model.noiseless) {
      model.general = made;
      model.unit = noise_sd(*made);
      model.reported = {variance.constant * std::pow(y_unit / model.unit, 2)};
    }
  }

  // The unit is the usual reading, or one event if that is more.
  void scale_with_f(Likelihood form, const Variance& variance, double y_unit,
                    NoiseModel& model) const {
    const double event = variance.linear * y_unit / (root_unit_ * root_unit_);
    model.centre = 0;
    model.unit = std::max(std::abs(centre_) + scale_, event);
    model.reported = {variance.constant * std::pow(y_unit / model.unit / root_unit_, 2),
                      event / model.unit, variance.square / (root_unit_ * root_unit_)};
    VarianceCurve& curve = model.variance;
    curve.constant = model.reported.constant;
    curve.linear = curve.event = model.reported.linear;
    curve.square = model.reported.square;
    curve.least =
        std::max(1e-6 * curve.event * curve.event + 1e-14 * std::abs(curve.square), 1e-30);
    if (form == Likelihood::kCeiling) {
      model.summary = Summary::kCeiling;
      curve.square *= 4;
      model.outliers = kAboveCeiling;
    }
  }

  double skewness() const {
    double sum = 0;
    double count = 0;
    for (const Patch* patch : white_) {
      double cubes = 0;
      for (Offset i = 0; i < patch->cells(); ++i) {
        const double residual = patch->stray[i] ? 0 : patch->residual[i];
        cubes += residual * residual * residual;
      }
      sum += cubes / (patch->both * std::sqrt(patch->both));
      count += patch->count;
    }
    const double skewness = sum / count;
    return std::abs(skewness) > 0.25 + 10 / std::sqrt(count) ? skewness : 0;
  }

  // Salt and pepper: the strays keep taking the highest or the lowest reading of all.
  std::array<double, 2> drop_stuck_cells() {
    std::array<double, 2> ends{kInfinity, -kInfinity};
    for_cells([&](const Patch& patch, Offset i) {
      ends = {std::min(ends[0], patch.y[i]), std::max(ends[1], patch.y[i])};
    });
    std::array<double, 2> hits{};
    double strays = 0;
    for_cells_of(white_, [&](const Patch& patch, Offset i) {
      if (!patch.stray[i]) return;
      strays += 1;
      for (const std::size_t end : {0, 1}) hits[end] += patch.y[i] == ends[end] ? 1 : 0;
    });
    for (const std::size_t end : {0, 1}) {
      if (hits[end] < 5 + strays / 5) ends[end] = std::nan("");
    }
    if (std::isnan(ends[0]) && std::isnan(ends[1])) return ends;
    for_cells([&](Patch& patch, Offset i) {
      if (patch.y[i] == ends[0] || patch.y[i] == ends[1]) patch.root[i] = 0;
    });
    analyse(kCut);
    return ends;
  }

  // Strays are outliers if the rest is Gaussian or uniform, and tails if it is heavy-tailed too.
  Noise steady_law(double variance) const {
    // A few corners would hide uniform noise, under which hardly a patch goes this far.
    Patches patches = without_corners(quiet_);
    const auto far = std::stable_partition(patches.begin(), patches.end(), [&](const Patch* patch) {
      for (Offset i = 0; i < patch->cells(); ++i) {
        if (!patch->stray[i] && patch->residual[i] * patch->residual[i] > 6.5 * variance)
          return false;
      }
      return true;
    });
    if (6 * (patches.end() - far) < patches.end() - patches.begin())
      patches.erase(far, patches.end());
    std::vector<double> residuals;
    double spent = 0;
    for_cells_of(patches, [&](const Patch& patch, Offset i) {
      if (patch.stray[i]) return;
      residuals.push_back(patch.residual[i]);
      spent += 3.0 / patch.count;
    });
    const double kept = 1 - spent / residuals.size();
    const double total =
        std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0) /
        residuals.size();
    return choose_law(residuals,
                      std::sqrt(std::max(total - kept * kept * variance, (1 - kept) * total)));
  }

  // Glints and specks of a photograph are few where it is quiet, and seldom stand far out.
  bool has_many_outliers() const {
    double strays = 0;
    double cells = 0;
    for_cells_of(quiet_, [&](const Patch& patch, Offset i) {
      strays += patch.stray[i] && patch.strays_beside(i) == 0 &&
                        patch.residual[i] * patch.residual[i] > 36 * patch.both
                    ? 1
                    : 0;
      cells += 1;
    });
    return cells > 0 && strays > 3 + 1e-3 * cells / std::pow(clarity(patches_), 2);
  }

  void choose(NoiseModel& model) {
    analyse(kCut);
    const std::array<double, 2> stuck = drop_stuck_cells();
    const bool noisy =
        !white_.empty() && !is_noiseless(patches_) && noise_variance(patches_) > 1e-12;
    const double skew = noisy && clarity(patches_) > 0.9 ? skewness() : 0;
    if (skew != 0) analyse(kWideCut);
    Noise law = noise::Gaussian{};
    NoiseSize size;
    bool rounded = false;
    if (noisy && !white_.empty()) {
      rounded = step_ * step_ > noise_variance(patches_);
      const bool whole =
          std::all_of(y_.begin(), y_.end(), [](double y) { return y >= 0 && y == std::rint(y); });
      size = find_noise_size(patches_, -centre_ / scale_, whole ? 1 / scale_ : 0, !rounded);
      if (size.is_steady() && !rounded && skew == 0) law = steady_law(size.curve.constant);
    }
    // Texture passes for heavy tails.
    const auto* student = std::get_if<noise::Student>(&law);
    if (student != nullptr && student->df.value_or(0) < 6 * std::pow(clarity(patches_), 2) &&
        std::isnan(stuck[0]) && std::isnan(stuck[1])) {
      return fit(noise::Student{}, model);
    }
    fit(std::holds_alternative<noise::Uniform>(law) ? Noise(noise::Uniform{}) : noise::Gaussian{},
        model);
    if (!size.is_steady()) vary(size, model);
    model.findings.skewness = skew;
    model.findings.rounding = rounded ? step_ * scale_ : 0;

    model.outliers = has_many_outliers() ? kManyOutliers : kRareOutliers;
    if (skew != 0) model.outliers.sizes *= 4;
    model.outliers.least = 4 * step_ * scale_ / model.unit;
    model.evens_tails = skew != 0 && model.variance.is_flat() && !rounded;
    for (const std::size_t end : {0, 1})
      model.outliers.stuck[end] = stuck[end] * scale_ / model.unit;
  }

  void vary(const NoiseSize& size, NoiseModel& model) const {
    const double sd = std::sqrt(size.at(0));
    model.unit = sd * scale_;
    model.parameters = noise::Gaussian{model.unit * root_unit_};
    model.reported = {size.curve.constant / (sd * sd), size.curve.linear / sd, size.curve.square};
    model.variance = {
        static_cast<float>(model.reported.constant), static_cast<float>(model.reported.linear),
        static_cast<float>(model.reported.square), static_cast<float>(size.least / (sd * sd))};
    if (size.local[0] < size.local[1]) {
      // The windows average over their own width, and the most extreme were passed over.
      model.local_size = {static_cast<float>(0.7 * std::sqrt(size.local[0])),
                          static_cast<float>(1.3 * std::sqrt(size.local[1]))};
    }
    model.findings.size_ratio = size.ratio;
  }

  std::vector<Patch> patches_;
  int threads_;
  bool analysed_ = false;
  Patches white_, quiet_;
  // Some short runs of observed cells, as they were read
  std::vector<double> y_, root_;
  double centre_, scale_, root_unit_;
  // To which the readings are rounded, if that shows
  double step_;
};

}  // namespace

std::optional<NoiseModel> survey(const Source& source, const Noise& noise, int threads) {
  std::vector<Patch> patches = read_patches(source);
  if (patches.empty()) return std::nullopt;
  return Survey(std::move(patches), threads).under(noise);
}

}  // namespace locbayes::grid
