#include "smooth/table/table_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/parallel.hpp"
#include "support/random.hpp"
#include "support/scan.hpp"
#include "support/simd.hpp"

namespace locbayes::table {
namespace {

constexpr double kMostLeverage = 0.9;

// Halfway between neighbouring values, with about as many rows in each bin
std::vector<double> bin_edges(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  std::vector<double> edges;
  for (auto from = values.begin(); edges.size() + 1 < BoostedTrees::kBins;) {
    const auto share =
        (values.end() - from) / (BoostedTrees::kBins - static_cast<int>(edges.size()));
    from = std::upper_bound(from, values.end(), from[std::max<std::ptrdiff_t>(share - 1, 0)]);
    if (from == values.end()) break;
    edges.push_back(from[-1] / 2 + from[0] / 2);
  }
  return edges;
}

double mean_of_folds(const FoldSums& sums, std::size_t i) {
  double sum = 0;
  for (const Buffer<float>& fold : sums) sum += fold[i];
  return sum / kFolds;
}

}  // namespace

TableModel::TableModel(const Sample& sample, std::shared_ptr<const TableDesign> design,
                       bool multiplies)
    : sample_(sample), design_(std::move(design)), multiplies_(multiplies), additive_(design_) {}

// A sum of effects can reach far past all that was seen, and its exponential much farther.
double TableModel::to_response(double eta) const {
  return multiplies_ ? std::exp(std::clamp(eta, eta_range_.low, eta_range_.high)) : eta;
}

// About g = exp η, the response is η + (y - g) / g, and its weight is w g².
void TableModel::linearise(const WeightedRows& rows) {
  working_.y.assign(rows.y.begin(), rows.y.end());
  working_.weight.assign(rows.weight.begin(), rows.weight.end());
  if (!multiplies_) return;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double g =
        eta_.empty() ? 0.75 * std::max(rows.y[i], 0.0) + 0.25 * mean_ : to_response(eta_[i]);
    working_.y[i] = std::log(g) + (rows.y[i] - g) / g;
    working_.weight[i] *= g * g;
  }
}

double TableModel::fit_additive(const WeightedRows& rows, double least_variance, int threads) {
  const std::size_t count = rows.size();
  fits_ = {Buffer<double>(count), Buffer<double>(count), Buffer<double>(count)};
  // Responses on another link need a fresh start.
  const double mean = std::max(std::reduce(rows.y.begin(), rows.y.end()) / count, 1e-150);
  const double size =
      std::sqrt(std::inner_product(rows.y.begin(), rows.y.end(), rows.y.begin(), 0.0));
  if (std::abs(size - size_) > 0.2 * size) {
    eta_.clear();
    additive_ = AdditiveModel(design_);
  }
  size_ = size;
  mean_ = mean;
  eta_range_ = {std::log(1e-4 * mean), std::log(1.2 * std::max(range_of(rows.y).high, mean))};
  for (int pass = multiplies_ && eta_.empty() ? 2 : 1; pass > 0; --pass) {
    linearise(rows);
    additive_.fit({working_.y, working_.weight}, least_variance);
    eta_.resize(count);
    leverage_.resize(count);
    in_chunks(count, threads, [&](std::size_t first, std::size_t last) {
      Touches scratch;
      for (std::size_t i = first; i < last; ++i) {
        const auto [eta, variance] = additive_.predict(design_->row(i), scratch);
        const double own = std::min(variance * working_.weight[i], kMostLeverage);
        eta_[i] = eta;
        leverage_[i] = own;
        fits_.held_out[i] = to_response(eta - own / (1 - own) * (working_.y[i] - eta));
      }
    });
  }
  double error = 0;
  for (std::size_t i = 0; i < count; ++i)
    error += rows.weight[i] * std::pow(rows.y[i] - fits_.held_out[i], 2);
  return error;
}

// Rare levels are not told apart, since each of their rows has shaped their effect. Nor is a
// monotone column split, which trees would not keep so.
void TableModel::choose_features() {
  constexpr double kFewestRows = 25;
  const TableDesign& design = *design_;
  for (const std::size_t k : design.joint) {
    TreeFeature feature{k, {}, {}};
    const ColumnBasis& column = design.columns[k];
    if (column.direction() != 0) continue;
    for (int node = 0; column.is_category() && node < column.nodes(); ++node) {
      const bool is_rare = column.shares()[node] * sample_.size() < kFewestRows;
      feature.level_effects.push_back(is_rare ? 0 : additive_.effect(k, {node, 0}).mean);
    }
    std::vector<double> values;
    for (Index i = 0; i < sample_.size(); i += 1 + sample_.size() / 16384) {
      values.push_back(column.is_category() ? feature.level_effects[design.row(i)[k].node]
                                            : sample_.point(i)[k]);
    }
    feature.edges = bin_edges(std::move(values));
    if (!feature.edges.empty()) features_.push_back(std::move(feature));
  }
  bins_ = std::make_unique<BinnedRows>(binned(sample_.points, design.places.data()));
}

BinnedRows TableModel::binned(Values x, const NodePlace* places) const {
  const std::size_t width = design_->width();
  BinnedRows out(features_.size(), x.size() / width);
  for (std::size_t i = 0; i < out.rows; ++i) {
    for (std::size_t j = 0; j < features_.size(); ++j) {
      const auto& [column, effects, edges] = features_[j];
      const std::size_t at = i * width + column;
      const double value = effects.empty() ? x[at] : effects[places[at].node];
      std::uint8_t bin = 0;
      for (const double edge : edges) bin += value > edge ? 1 : 0;
      out.bins[j * out.rows + i] = bin;
    }
  }
  return out;
}

// A linear smoother of the leverage h has residuals whose variance is (1 - h) / (1 + h) of that of
// its errors on new rows. That gives the trees a leverage.
void TableModel::fit_trees(const WeightedRows& rows, bool regrow, int threads) {
  if (!bins_) choose_features();
  const std::size_t count = rows.size();
  const Buffer<double>& weight = working_.weight;
  Buffer<double> residual(count), held_out(count);
  Buffer<std::uint8_t> folds(count);
  for (std::size_t i = 0; i < count; ++i) {
    residual[i] = working_.y[i] - eta_[i];
    held_out[i] = residual[i] / (1 - leverage_[i]);
    // Tied rows stay together.
    folds[i] = mix(0, sample_.site.empty() ? i : sample_.site[i]) % kFolds;
  }
  const FoldSums sums = trees_.fit(*bins_, folds, {residual, weight}, held_out, regrow, threads);

  double inside = 0;
  double outside = 1e-300;
  for (std::size_t i = 0; i < count; ++i) {
    const double all = trees_.unit() * mean_of_folds(sums, i);
    const double others = trees_.unit() * sums[folds[i]][i];
    fits_.mean[i] = to_response(eta_[i] + all);
    fits_.held_out[i] = to_response(working_.y[i] - held_out[i] + others);
    inside += weight[i] * std::pow(residual[i] - all, 2);
    outside += weight[i] * std::pow(residual[i] - others, 2);
  }
  const double leverage = std::clamp((outside - inside) / (outside + inside), 0.0, 0.5);
  tree_variance_ = leverage * count / std::reduce(weight.begin(), weight.end());
  for (std::size_t i = 0; i < count; ++i)
    fits_.leverage[i] = std::min(leverage_[i] + tree_variance_ * weight[i], kMostLeverage);
}

void TableModel::predict(Values x, Span<double> mean, Span<double> variance) const {
  const std::size_t width = design_->width();
  Buffer<NodePlace> places(x.size());
  for (std::size_t at = 0; at < x.size(); at += width) design_->locate(&x[at], &places[at]);
  const FoldSums sums = trees_.predict(binned(x, places.data()));
  Touches scratch;
  for (std::size_t i = 0; i < mean.size(); ++i) {
    const Prediction eta = additive_.predict(&places[i * width], scratch);
    mean[i] = to_response(eta.mean + trees_.unit() * mean_of_folds(sums, i));
    variance[i] = (eta.variance + tree_variance_) * (multiplies_ ? mean[i] * mean[i] : 1);
  }
}

}  // namespace locbayes::table
