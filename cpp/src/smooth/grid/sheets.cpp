#include "smooth/grid/sheets.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "smooth/grid/state.hpp"
#include "smooth/grid/survey/components.hpp"
#include "smooth/grid/survey/hidden_channels.hpp"
#include "smooth/grid/survey/survey.hpp"
#include "smooth/grid/tuning.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes::grid {
namespace {

// Surveys each sheet, and joins those of one family that can be mixed.
class Divider {
 public:
  Divider(const DenoiseOptions& options, int threads) : options_(options), threads_(threads) {}

  void add(Source source, std::size_t series, std::size_t family) {
    families_[family].push_back(found_.sources.size());
    found_.sources.push_back(std::move(source));
    found_.survey.sheets.push_back({series});
  }

  DividedArray run() && {
    std::vector<Sheet>& sheets = found_.survey.sheets;
    if (options_.survey) {
      found_.survey = options_.survey->pictures;
      require(sheets.size() == found_.sources.size(),
              "survey is of another number of series or axes than the array has");
      for (std::size_t k = 0; k < sheets.size(); ++k) {
        if (!sheets[k].model) sheets[k].model = survey(found_.sources[k], options_.noise, threads_);
      }
      return std::move(found_);
    }
    share_threads(sheets.size(), cells_in(found_.sources[0].shape()), threads_,
                  [&](std::size_t k, int share) {
                    sheets[k].model = survey(found_.sources[k], options_.noise, share);
                  });
    for (const auto& [family, members] : families_) {
      pool_evidence(members);
      join(members);
    }
    return std::move(found_);
  }

 private:
  // The channels went through the same processing, which shows better in some than in others.
  void pool_evidence(const std::vector<std::size_t>& members) {
    std::vector<Sheet>& sheets = found_.survey.sheets;
    double squares = 0;
    for (const std::size_t k : members) {
      if (const auto& model = sheets[k].model) squares += model->floor_share * model->floor_share;
    }
    const double pooled = std::sqrt(squares / members.size());
    if (members.size() == 1 || pooled == 0) return;
    parallel_for(members.size(), threads_, [&](std::size_t i) {
      std::optional<NoiseModel>& model = sheets[members[i]].model;
      if (model && model->floor_share < pooled)
        model = survey(found_.sources[members[i]], options_.noise, 1, pooled);
    });
  }

  void join(const std::vector<std::size_t>& members) {
    SheetGroup group;
    std::vector<const Source*> sources;
    std::vector<const NoiseModel*> models;
    bool measures = true;
    for (const std::size_t k : members) {
      const std::optional<NoiseModel>& model = found_.survey.sheets[k].model;
      if (!model || !model->is_mean() || model->noiseless ||
          model->usual_skewness > tuning::kMostMixedSkewness) {
        found_.survey.groups.push_back({{k}});
        continue;
      }
      group.sheets.push_back(k);
      sources.push_back(&found_.sources[k]);
      models.push_back(&*model);
      measures = measures && model->is_estimated && !model->varies_with_place();
    }
    if (sources.size() > 1) group.components = find_components(sources, models, measures, threads_);
    if (group.components) {
      found_.survey.groups.push_back(std::move(group));
    } else {
      for (const std::size_t k : group.sheets) found_.survey.groups.push_back({{k}});
    }
  }

  const DenoiseOptions& options_;
  int threads_;
  std::map<std::size_t, std::vector<std::size_t>> families_;
  DividedArray found_;
};

// Nothing unless all the slices can be mixed, since apart they would lose to the volume.
std::optional<DividedArray> divide_into_slices(const Source& source, const DenoiseOptions& options,
                                               int threads) {
  const std::optional<std::size_t> axis = axis_of_low_rank(source);
  if (!axis) return std::nullopt;
  Divider divider(options, threads);
  for (Offset k = 0; k < source.shape()[*axis]; ++k) divider.add(source.slice(*axis, k), 0, 0);
  DividedArray found = std::move(divider).run();
  if (found.survey.groups.size() > 1) return std::nullopt;
  return found;
}

}  // namespace

DividedArray divide_by_series(const GridView& array, const DenoiseOptions& options,
                              const Layout& layout, int threads) {
  Divider divider(options, threads);
  for (std::size_t series = 0; series < layout.series_count(); ++series)
    divider.add(Source(array, options, layout, series), series, layout.first_channel(series));
  return std::move(divider).run();
}

DividedArray divide(const GridView& array, const DenoiseOptions& options, const Layout& layout,
                    int threads) {
  if (options.survey || layout.has_channels())
    return divide_by_series(array, options, layout, threads);
  if (layout.series_count() == 1 && (std::holds_alternative<noise::Auto>(options.noise) ||
                                     std::holds_alternative<noise::Gaussian>(options.noise))) {
    if (auto found = divide_into_slices({array, options, layout, 0}, options, threads))
      return std::move(*found);
  }
  Divider divider(options, threads);
  for (std::size_t series = 0; series < layout.series_count(); ++series) {
    checkpoint();
    const Source source(array, options, layout, series);
    // Only these laws can report a noise that differs from plane to plane.
    const RowRules rules = rules_of(options.noise);
    const bool may_split = std::holds_alternative<noise::Auto>(options.noise) ||
                           std::holds_alternative<noise::Gaussian>(options.noise) ||
                           rules.has_counts();
    if (!may_split || !is_mosaic(source)) {
      divider.add(source, series, 4 * series);
      continue;
    }
    // The planes lie half a cell apart, which their components would take for detail.
    for (Offset k = 0; k < 4; ++k)
      divider.add(source.every_other({k / 2, k % 2}), series, 4 * series + k);
  }
  return std::move(divider).run();
}

void share_threads(std::size_t count, Offset cells, int threads,
                   const std::function<void(std::size_t, int)>& job) {
  constexpr Offset kSmall = 150'000;
  const bool small = cells < kSmall && count > 1;
  parallel_for(count, small ? threads : 1, [&](std::size_t k) { job(k, small ? 1 : threads); });
}

}  // namespace locbayes::grid
