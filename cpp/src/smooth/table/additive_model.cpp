#include "smooth/table/additive_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "smooth/scattered/rows.hpp"
#include "smooth/table/tuning.hpp"
#include "support/parallel.hpp"

namespace locbayes::table {
namespace {

constexpr double kWidestPrior = 1e10;

// (G + V⁻¹)⁻¹ = S (I + S G S)⁻¹ S, where S² = V is diagonal.
Eigen::MatrixXd posterior_covariance(const Eigen::MatrixXd& gram, const Eigen::VectorXd& sd) {
  const auto size = static_cast<int>(sd.size());
  scattered::Matrix scaled(size, size);
  for (int i = 0; i < size; ++i) {
    for (int j = i; j < size; ++j) scaled[i][j] = sd[i] * gram(j, i) * sd[j];
  }
  const scattered::Matrix inverse = scattered::invert_plus_identity(scaled, size);
  Eigen::MatrixXd covariance(size, size);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < size; ++j) covariance(j, i) = sd[i] * inverse[i][j] * sd[j];
  }
  return covariance;
}

// The covariance of two different rows of a level, less its standard error. A column of
// identifiers has no such pairs, and gets none.
double variance_of_levels(const Eigen::ArrayXd& weight, const Eigen::ArrayXd& pairs,
                          const Eigen::ArrayXd& products, double noise, double guess) {
  const Eigen::ArrayXd trust = (1 + guess * weight).square().inverse();
  const double total = (trust * pairs).sum();
  if (!(total > 1e-9 * (trust * weight.square()).sum())) return 0;
  const double error = std::sqrt(2 * (trust.square() * pairs).sum()) / total;
  return std::clamp((trust * products).sum() / total / noise - error / 2, 0.0,
                    kWidestPrior / weight.sum());
}

// Pools adjacent violators among the values at the knots.
void make_monotone(const ColumnBasis& column, double* values) {
  struct KnotRun {
    double mean, weight;
    int length;
  };
  std::vector<KnotRun> runs;
  for (int k = 0; k + 1 < column.nodes(); ++k) {
    KnotRun run{values[k], column.shares()[k] + 1e-9, 1};
    for (; !runs.empty() && column.direction() * (run.mean - runs.back().mean) < 0;
         runs.pop_back()) {
      const KnotRun& last = runs.back();
      run.weight += last.weight;
      run.mean += (last.mean - run.mean) * last.weight / run.weight;
      run.length += last.length;
    }
    runs.push_back(run);
  }
  for (const KnotRun& run : runs) values = std::fill_n(values, run.length, run.mean);
}

}  // namespace

AdditiveModel::AdditiveModel(std::shared_ptr<const TableDesign> design)
    : design_(std::move(design)), novelty_(design_->width()), levels_(design_->width()) {
  for (const std::size_t k : design_->apart)
    levels_[k].mean = levels_[k].variance = Eigen::VectorXd::Zero(design_->columns[k].nodes());
}

// Of the terms with each other
Eigen::MatrixXd AdditiveModel::products(Values weight) const {
  const TableDesign& design = *design_;
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(design.basis.rows(), design.basis.rows());
  Touches row;
  in_chunks(weight.size(), 1, [&](std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
      design.touch(design.row(i), row);
      for (std::size_t a = 0; a < row.count; ++a) {
        double* column = &sums(0, row.node[a]);
        const double share = weight[i] * row.share[a];
        for (std::size_t b = 0; b <= a; ++b) column[row.node[b]] += share * row.share[b];
      }
    }
  });
  const Eigen::MatrixXd half = Eigen::MatrixXd(sums.selfadjointView<Eigen::Upper>()) * design.basis;
  return Eigen::MatrixXd(half.transpose()) * design.basis;
}

void AdditiveModel::fit(const WeightedRows& rows, double least_variance) {
  const TableDesign& design = *design_;
  const bool is_first = scale_.empty();
  if (is_first) scale_.assign(design.width() * kTermKinds, 0.3 * rows.size());
  total_weight_ = std::reduce(rows.weight.begin(), rows.weight.end());
  const Eigen::MatrixXd gram = products(rows.weight);

  // The joint columns and the others take turns.
  Buffer<double> rest(rows.y.begin(), rows.y.end());
  for (const std::size_t k : design.apart) {
    for (std::size_t i = 0; i < rest.size(); ++i) rest[i] -= levels_[k].mean[design.row(i)[k].node];
  }
  const int turns = design.apart.empty() ? 1 : is_first ? 4 : 2;
  for (int turn = 0; turn < turns; ++turn) {
    solve(gram, {rest, rows.weight}, (is_first ? 8 : 2) / turns, least_variance);
    if (!design.apart.empty()) fit_levels(rows, rest);
  }

  for (const std::size_t k : design.joint) {
    const ColumnBasis& column = design.columns[k];
    if (column.direction() != 0) make_monotone(column, &mean_[design.first_node[k]]);
  }

  const Eigen::MatrixXd half = term_covariance_ * design.basis.transpose();
  covariance_ = Eigen::MatrixXd(half.transpose()) * design.basis.transpose();
  for (const std::size_t k : design.joint) {
    const ColumnBasis& column = design.columns[k];
    const auto effect = mean_.segment(design.first_node[k], column.nodes());
    novelty_[k] = column.shares()[column.nodes() - 1] > 0 ? 0
                  : column.is_category() ? scale_[k * kTermKinds + kLevels] / total_weight_
                                         : column.shares().dot(effect.cwiseAbs2()) / noise_;
  }
}

// MacKay's updates: a group's variance becomes Σ β² / Σ γ, where γ = 1 - posterior / prior variance
// is a term's degrees of freedom.
void AdditiveModel::solve(const Eigen::MatrixXd& gram, const WeightedRows& rest, int steps,
                          double least_variance) {
  const TableDesign& design = *design_;
  const double centre =
      std::inner_product(rest.y.begin(), rest.y.end(), rest.weight.begin(), 0.0) / total_weight_;
  Eigen::VectorXd sums = Eigen::VectorXd::Zero(design.basis.rows());
  double squares = 0;
  Touches row;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    design.touch(design.row(i), row);
    const double pull = rest.weight[i] * (rest.y[i] - centre);
    squares += pull * (rest.y[i] - centre);
    for (std::size_t a = 0; a < row.count; ++a) sums[row.node[a]] += pull * row.share[a];
  }
  const Eigen::VectorXd pulls = design.basis.transpose() * sums;

  Eigen::VectorXd prior(pulls.size());
  for (int step = 0;; ++step) {
    checkpoint();
    for (int j = 0; j < prior.size(); ++j)
      prior[j] = (j == 0 ? 1e4 : scale_[design.group[j]] * design.variance[j]) / total_weight_;
    term_covariance_ = posterior_covariance(gram, prior.cwiseSqrt());
    const Eigen::VectorXd beta = term_covariance_ * pulls;
    const Eigen::ArrayXd gamma = (1 - term_covariance_.diagonal().array() / prior.array()).max(0.0);
    const double misfit = squares - beta.dot(2 * pulls - gram * beta);
    const double left = std::max(rest.size() - gamma.sum() - freedom_apart_, 0.1 * rest.size());
    noise_ = std::max({misfit / left, least_variance, 1e-12 * squares / rest.size(), 1e-280});
    if (step == steps) {
      mean_ = design.basis * beta;
      mean_[0] += centre;
      return;
    }

    std::vector<double> power(scale_.size()), freedom(scale_.size()), information(scale_.size());
    for (int j = 1; j < prior.size(); ++j) {
      const std::size_t group = design.group[j];
      power[group] += total_weight_ * beta[j] * beta[j] / (design.variance[j] * noise_);
      freedom[group] += gamma[j];
      information[group] =
          std::max(information[group], gram(j, j) * design.variance[j] / total_weight_);
    }
    double logs = 0;
    double slopes = 0;
    for (std::size_t group = kLinear; group < scale_.size(); group += kTermKinds) {
      if (information[group] == 0) continue;
      logs += std::log(1 + power[group]);
      slopes += 1;
    }
    for (std::size_t group = 0; group < scale_.size(); ++group) {
      if (information[group] == 0) continue;
      const bool is_slope = group % kTermKinds == kLinear;
      const double lean = is_slope ? tuning::kSlopeFreedom : tuning::kTermFreedom;
      const double usual = is_slope ? std::exp(logs / slopes) : 0.5 / information[group];
      scale_[group] =
          std::min((power[group] + lean * usual) / (freedom[group] + lean), kWidestPrior);
    }
  }
}

// `rest` is y less these effects, before and after.
void AdditiveModel::fit_levels(const WeightedRows& rows, Buffer<double>& rest) {
  const TableDesign& design = *design_;
  Buffer<double> joint(rest.size(), 0);
  Touches row;
  for (std::size_t i = 0; i < rest.size(); ++i) {
    design.touch(design.row(i), row);
    for (std::size_t a = 0; a < row.count; ++a) joint[i] += row.share[a] * mean_[row.node[a]];
  }
  freedom_apart_ = 0;
  for (const std::size_t k : design.apart) {
    checkpoint();
    LevelEffects& own = levels_[k];
    Eigen::ArrayXd weight = Eigen::ArrayXd::Zero(own.mean.size());
    Eigen::ArrayXd sum = weight, pairs = weight, products = weight;
    for (std::size_t i = 0; i < rest.size(); ++i) {
      const int node = design.row(i)[k].node;
      rest[i] += own.mean[node];
      const double pull = rows.weight[i] * (rest[i] - joint[i]);
      pairs[node] += 2 * rows.weight[i] * weight[node];
      products[node] += 2 * pull * sum[node];
      weight[node] += rows.weight[i];
      sum[node] += pull;
    }
    const double prior =
        variance_of_levels(weight, pairs, products, noise_, own.variance.tail(1)[0]);
    own.variance = prior / (1 + prior * weight);
    own.mean = sum * own.variance.array();
    // The constant takes the levels' mean at once, which it would else creep toward.
    const double shift = own.mean.sum() / std::max((weight * own.variance.array()).sum(), 1e-300);
    own.mean.array() -= shift * weight * own.variance.array();
    mean_[0] += shift;
    freedom_apart_ += (weight * own.variance.array()).sum();
    for (std::size_t i = 0; i < rest.size(); ++i) {
      rest[i] -= own.mean[design.row(i)[k].node];
      joint[i] += shift;
    }
  }
}

Prediction AdditiveModel::predict(const NodePlace* at, Touches& scratch) const {
  const TableDesign& design = *design_;
  design.touch(at, scratch);
  Prediction sum{0, 0};
  for (std::size_t a = 0; a < scratch.count; ++a) {
    const double* column = covariance_.col(scratch.node[a]).data();
    double across = 0;
    for (std::size_t b = 0; b < a; ++b) across += column[scratch.node[b]] * scratch.share[b];
    sum.mean += scratch.share[a] * mean_[scratch.node[a]];
    sum.variance += scratch.share[a] * (2 * across + scratch.share[a] * column[scratch.node[a]]);
  }
  sum.variance = std::max(sum.variance, 0.0);
  for (const std::size_t k : design.joint)
    sum.variance += at[k].node + 1 == design.columns[k].nodes() ? novelty_[k] : 0;
  for (const std::size_t k : design.apart) {
    sum.mean += levels_[k].mean[at[k].node];
    sum.variance += levels_[k].variance[at[k].node];
  }
  return sum;
}

Prediction AdditiveModel::effect(std::size_t column, NodePlace at) const {
  if (const LevelEffects& own = levels_[column]; own.mean.size() > 0) {
    return {own.mean[at.node] - own.mean.dot(design_->columns[column].shares()),
            own.variance[at.node]};
  }
  const int a = design_->first_node[column] + at.node;
  const int b = at.share > 0 ? a + 1 : a;
  const double t = at.share;
  const double variance = (1 - t) * ((1 - t) * covariance_(a, a) + 2 * t * covariance_(a, b)) +
                          t * t * covariance_(b, b);
  return {(1 - t) * mean_[a] + t * mean_[b], std::max(variance, 0.0)};
}

}  // namespace locbayes::table
