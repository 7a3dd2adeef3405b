// Fisher's scoring under one beta or gamma law. A row's score, k - n · E[rate | k], is then linear
// in k, so the slopes are those of the mean whatever the true prior. Far outliers have components
// of their own, and little say.
#include "shrink/count_trend.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "shrink/choice.hpp"
#include "shrink/count_rows.hpp"
#include "shrink/likelihood.hpp"
#include "shrink/linear_model.hpp"
#include "support/quantile.hpp"
#include "support/simd.hpp"

namespace locbayes::shrinkage {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kHighestDegree = 3;

class CountRegression {
 public:
  CountRegression(ErrorLaw law, Values events, Values exposure, double target)
      : rows_{law, events, exposure},
        centre_(VectorXd::Constant(static_cast<Index>(events.size()), target)),
        target_(target),
        design_(0, centre_.size()),
        score_(centre_.size()),
        weight_(centre_.size()) {
    rows_.centre = centre_;
  }

  // Adds these columns, which lie within ±1, and fits all the slopes again.
  void add(const MatrixXd& columns) {
    const Index old = design_.rows(), all = old + columns.rows();
    design_.conservativeResize(all, Eigen::NoChange);
    design_.bottomRows(columns.rows()) = columns;
    slopes_.conservativeResizeLike(VectorXd::Zero(all));
    origin_.conservativeResizeLike(VectorXd::Zero(all));
    constexpr int kMostSteps = 30;
    for (int step = 0; step < kMostSteps; ++step) {
      if (!scored_) update_scores();
      // The last step was a tenth of a standard error.
      if (take_step() < 0.01) break;
    }
  }

  // How many of these further columns, taken in order, are worth adding. Each one's score is
  // measured by its own scatter, so that no single row can decide.
  Index worth_adding(const MatrixXd& columns) {
    // Schwarz's penalty, but 3 standard errors at least: a false curve harms the vaguest rows most.
    const double penalty = std::max(9.0, std::log(centre_.size()));
    if (!scored_) update_scores();
    MatrixXd known(design_.rows() + 1, design_.cols());
    known << design_, Eigen::RowVectorXd::Ones(design_.cols());
    const MatrixXd root = inverse_root(weighted_gram(known, weight_));
    const MatrixXd fitted =
        columns * weight_.asDiagonal() * known.transpose() * root.transpose() * root;
    const MatrixXd news = columns - fitted * known;
    // What is left of a column that the design already holds is rounding.
    const MatrixXd scatter = weighted_gram(news, score_.cwiseAbs2() + 1e-9 * weight_) +
                             1e-9 * weight_.sum() * MatrixXd::Identity(news.rows(), news.rows());
    const VectorXd pull = news * score_;
    Index best = 0;
    double top = 0;
    for (Index count = 1; count <= columns.rows(); ++count) {
      const double gain =
          (inverse_root(scatter.topLeftCorner(count, count)) * pull.head(count)).squaredNorm() -
          penalty * static_cast<double>(count);
      if (gain > top) top = gain, best = count;
    }
    return best;
  }

  const VectorXd& centre() const { return centre_; }
  double target() const { return target_; }
  int rank() const { return rank_; }
  PriorTrend trend(const VectorXd& origin, const VectorXd& size) const {
    return make_trend(slopes_, root_, origin + origin_.cwiseProduct(size), size);
  }

 private:
  void update_scores() {
    const PriorMixture prior = robust_normal(summarise(rows_), {true, rank_});
    level_ = prior[0].mean;
    in_blocks(centre_.size(), [&](Index first, Index count) {
      const Measurements part = rows_.slice(first, count);
      const std::vector<double> rate = apply_mixture(prior, part).mean;
      for (Index i = 0; i < count; ++i) {
        score_[first + i] = part.events[i] - part.exposure[i] * rate[i];
        weight_[first + i] = 1 / part.total_variance(i, level_, prior[0].sd);
      }
    });
    scored_ = true;
  }

  // Returns the step's squared length, in standard errors.
  double take_step() {
    // A weak prior keeps a slope finite where a category has no events.
    constexpr double kSlopeSd = 5;
    // A step of the log link overshoots when it is long.
    constexpr double kLongestMove = 2;
    const VectorXd mean = design_ * weight_ / weight_.sum();
    design_.colwise() -= mean;
    origin_ += mean;
    target_ += mean.dot(slopes_);
    MatrixXd gram = weighted_gram(design_, weight_);
    rank_ = rank_of(inverse_root(gram));
    gram.diagonal().array() += 1 / (kSlopeSd * kSlopeSd);
    root_ = inverse_root(gram);
    const VectorXd pull = root_ * (design_ * score_ - slopes_ / (kSlopeSd * kSlopeSd));
    const VectorXd change = root_.transpose() * pull;
    const double longest = (design_.transpose() * change).cwiseAbs().maxCoeff();
    slopes_ += change / std::max(1.0, longest / kLongestMove);
    target_ += level_;
    centre_.noalias() = design_.transpose() * slopes_;
    centre_.array() += target_;
    scored_ = false;
    return pull.squaredNorm();
  }

  CountRows rows_;
  VectorXd centre_;
  double target_, level_ = 0;  // the working prior's mean lies `level_` above the centres
  MatrixXd design_, root_;
  VectorXd slopes_, origin_, score_, weight_;
  int rank_ = 0;
  bool scored_ = false;
};

// A curve is not carried into the few most extreme exposures, which it would pass through.
MatrixXd exposure_columns(Values exposure, CountPrior& prior) {
  constexpr double kExtreme = 0.01;
  std::vector<double> reordered(exposure.begin(), exposure.end());
  prior.least_log_exposure = std::log(select_quantile(reordered, kExtreme));
  prior.most_log_exposure = std::log(select_quantile(reordered, 1 - kExtreme));
  if (prior.most_log_exposure - prior.least_log_exposure < 1e-6) return {};
  CountPrior curved = prior;
  curved.exposure_degree = kHighestDegree;
  MatrixXd columns(kHighestDegree, exposure.size());
  for (Index i = 0; i < columns.cols(); ++i) exposure_terms(curved, exposure[i], &columns(0, i));
  return columns;
}

}  // namespace

std::vector<double> fit_count_trend(Values events, Values exposure, Values covariates,
                                    bool follow_exposure, CountPrior& prior, Centring& centring) {
  const double start = prior.on_link.target.value_or(0);
  CountRegression regression(law_of(prior.model), events, exposure, start);
  const ScaledDesign design = scaled_design(covariates, events.size(), true);
  if (!covariates.empty()) regression.add(design.values);
  const MatrixXd curve = follow_exposure ? exposure_columns(exposure, prior) : MatrixXd();
  // Once the line is out of the residuals, a bend shows more clearly.
  while (prior.exposure_degree < curve.rows()) {
    const Index used = prior.exposure_degree;
    const Index more = regression.worth_adding(curve.bottomRows(curve.rows() - used));
    if (more == 0) break;
    regression.add(curve.middleRows(used, more));
    prior.exposure_degree += static_cast<int>(more);
  }

  const Index columns = design.size.size() + prior.exposure_degree;
  if (columns == 0) return {start};
  VectorXd origin = VectorXd::Zero(columns), size = VectorXd::Ones(columns);
  origin.head(design.origin.size()) = design.origin;
  size.head(design.size.size()) = design.size;
  prior.on_link.trend = regression.trend(origin, size);
  prior.on_link.target = regression.target();
  centring.slopes = regression.rank();
  return {regression.centre().begin(), regression.centre().end()};
}

}  // namespace locbayes::shrinkage
