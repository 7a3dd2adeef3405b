#include "smooth/grid/survey/components.hpp"

#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <utility>

#include "smooth/grid/stages/stabiliser.hpp"
#include "smooth/grid/survey/patches.hpp"
#include "smooth/grid/survey/survey.hpp"
#include "smooth/grid/tuning.hpp"
#include "support/parallel.hpp"
#include "support/quantile.hpp"

namespace locbayes::grid {
namespace {

// The same patches in every channel, on the scales on which the noises are steady
struct ChannelPatches {
  std::vector<SurveyPatch> places;
  // A row for each cell of each patch, and a column for each channel
  Eigen::MatrixXf values;
  // The least of the channels' roots
  std::vector<double> roots;

  ChannelPatches(const std::vector<const Source*>& sources,
                 const std::vector<const NoiseModel*>& models)
      : places(read_patches(*sources[0])),
        values(places.size() * cells(), sources.size()),
        roots(values.rows(), kInfinity) {
    for (std::size_t channel = 0; channel < sources.size(); ++channel) {
      checkpoint();
      const Stabiliser stabiliser(models[channel]->variance);
      for (std::size_t k = 0; k < places.size(); ++k) {
        SurveyPatch patch = places[k];
        read_patch(*sources[channel], patch);
        add(patch, *models[channel], stabiliser, &values(k * cells(), channel),
            &roots[k * cells()]);
      }
    }
  }

  Offset cells() const { return places.empty() ? 0 : places[0].cells(); }

  // u(m) + u'(m) (z - m), with m the patch's mean
  static void add(const SurveyPatch& patch, const NoiseModel& model, const Stabiliser& stabiliser,
                  float* z, double* root) {
    float mean = 0;
    float count = 0;
    for (Offset i = 0; i < patch.cells(); ++i) {
      const bool seen = patch.root[i] > 0 && !model.is_code(patch.given[i]);
      root[i] = std::min(root[i], seen ? model.relative_root(patch.root[i]) : 0);
      z[i] = seen ? model.to_z(patch.given[i]) : 0;
      mean += seen ? (z[i] - mean) / ++count : 0;
    }
    float steady = mean;
    float slope = 1;
    stabiliser.forward(&steady, &slope, 1);
    for (Offset i = 0; i < patch.cells(); ++i) z[i] = steady + slope * (z[i] - mean);
  }

  // Of the detail in the patches, and of their means. No cell counts for more than the usual few
  // dozen, so that hot pixels do not turn the components.
  std::optional<Eigen::MatrixXd> covariance() const {
    const Eigen::Index channels = values.cols();
    Eigen::MatrixXd detail = Eigen::MatrixXd::Zero(values.rows(), channels);
    Eigen::MatrixXd means(places.size(), channels);
    Eigen::Index rows = 0;
    Eigen::Index patches = 0;
    for (Offset first = 0; first < values.rows(); first += cells()) {
      const Eigen::Index start = rows;
      for (Offset i = first; i < first + cells(); ++i) {
        if (roots[i] > 0) detail.row(rows++) = values.row(i).cast<double>();
      }
      if (rows == start) continue;
      means.row(patches) = detail.middleRows(start, rows - start).colwise().mean();
      detail.middleRows(start, rows - start).rowwise() -= means.row(patches++);
    }
    if (rows < 4 * channels) return std::nullopt;
    const Eigen::VectorXd squares = detail.topRows(rows).rowwise().squaredNorm();
    std::vector<double> sorted(squares.data(), squares.data() + rows);
    const double most = 30 * select_quantile(sorted, 0.9);
    Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(channels, channels);
    constexpr Eigen::Index kRun = 256;
    for (Eigen::Index first = 0; first < rows; first += kRun) {
      checkpoint();
      auto run = detail.middleRows(first, std::min(kRun, rows - first));
      for (Eigen::Index i = 0; i < run.rows(); ++i) {
        if (squares[first + i] > most) run.row(i) *= std::sqrt(most / squares[first + i]);
      }
      sum.noalias() += run.transpose() * run / rows;
    }
    const Eigen::MatrixXd centred =
        means.topRows(patches).rowwise() - means.topRows(patches).colwise().mean();
    return sum + std::pow(tuning::kMeanInComponents, 2) / patches * centred.transpose() * centred;
  }

  std::vector<SurveyPatch> combined(const Eigen::VectorXf& factors) const {
    const Eigen::VectorXf sums = values * factors;
    std::vector<SurveyPatch> patches;
    for (std::size_t k = 0; k < places.size(); ++k) {
      SurveyPatch patch = places[k];
      for (Offset i = 0; i < cells(); ++i) {
        patch.root[i] = roots[k * cells() + i];
        patch.given[i] = patch.root[i] > 0 ? sums[k * cells() + i] : 0;
      }
      if (patch.varies()) patches.push_back(patch);
    }
    return patches;
  }
};

NoiseModel independent_noise(const std::vector<const NoiseModel*>& models) {
  NoiseModel model;
  for (const NoiseModel* channel : models) {
    if (!model.spectrum) model.spectrum = channel->spectrum;
    model.is_faint = model.is_faint || channel->is_faint;
    model.hidden += channel->hidden / models.size();
  }
  return model;
}

}  // namespace

std::optional<Components> find_components(const std::vector<const Source*>& sources,
                                          const std::vector<const NoiseModel*>& models,
                                          bool measures, int threads) {
  const ChannelPatches sample(sources, models);
  const std::optional<Eigen::MatrixXd> covariance = sample.covariance();
  if (!covariance) return std::nullopt;
  const Eigen::MatrixXf vectors = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(*covariance)
                                      .eigenvectors()
                                      .rowwise()
                                      .reverse()
                                      .cast<float>();
  Components components{{vectors.data(), vectors.data() + vectors.size()},
                        std::vector<NoiseModel>(models.size(), independent_noise(models))};
  if (!measures) return components;
  parallel_for(models.size(), threads, [&](std::size_t k) {
    std::vector<SurveyPatch> patches = sample.combined(vectors.col(k));
    if (patches.empty()) return;
    PatchSurvey survey(std::move(patches), sources[0]->shape(), 1);
    // Noise that was processed in the channels was so in every component.
    for (const NoiseModel* channel : models)
      survey.floor_share += channel->floor_share / models.size();
    // The lesser components hold little detail that could pass for it.
    if (k > 0) survey.floor_share = std::min(tuning::kLesserShare * survey.floor_share, 1.0);
    NoiseModel model = model_under(noise::Gaussian{}, survey);
    // Channels that are copies of each other leave components with no noise at all.
    constexpr double kLeastSd = 0.01;
    model.unit = std::max(model.noiseless ? 0 : model.unit * model.root_unit, kLeastSd);
    model.unit *= k == 0 ? 1 : std::pow(tuning::kLesserMargin, model.floor_share);
    components.noise[k] = std::move(model);
  });
  return components;
}

}  // namespace locbayes::grid
