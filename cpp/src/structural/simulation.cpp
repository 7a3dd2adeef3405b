// Durbin and Koopman's simulation smoother: the errors are those of the fit to a draw from the
// prior. Draws go in batches, which share the filter's gains.
#include "structural/simulation.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>

#include "structural/blocks.hpp"
#include "structural/kalman.hpp"
#include "support/parallel.hpp"
#include "support/random.hpp"
#include "support/simd.hpp"

namespace locbayes::structural {
namespace {

// Its matrices have a row for each draw.
class DrawBatch {
 public:
  DrawBatch(const Model& model, const MergedRows& merged, Values x, const Terms& terms,
            std::vector<std::uint64_t> streams)
      : model_(model),
        merged_(merged),
        x_(x),
        terms_(terms),
        streams_(std::move(streams)),
        transition_(model),
        state_(Eigen::MatrixXd::Zero(streams_.size(), model.size())),
        weighted_(streams_.size(), merged.rows.size()),
        errors_(streams_.size(), x.size()) {}

  const Eigen::MatrixXd& run() {
    const std::vector<double> prior = model_.prior_variances();
    for (std::size_t j = 0; j < prior.size(); ++j) add_noise(state_.col(j), prior[j], normal_at);
    std::vector<StateMoments> starts{StateMoments::prior(model_)};
    const std::size_t length = block_rows(model_);
    for (std::size_t first = 0; first < merged_.rows.size(); first += length) {
      starts.push_back(filter_block(first, starts.back()));
      go_forward(first);
    }
    state_.setZero();
    for (std::size_t b = starts.size() - 1; b-- > 0;) {
      filter_block(b * length, starts[b]);
      go_backward(b * length);
    }
    return errors_;
  }

 private:
  Eigen::Map<const Eigen::VectorXd> entry(Values vectors, std::size_t k) const {
    return {&vectors[k * state_.cols()], state_.cols()};
  }

  template <class Generator>
  void add_noise(Eigen::Ref<Eigen::VectorXd> values, double variance, Generator generator) {
    const double sd = std::sqrt(variance);
    const std::uint64_t site = site_++;
    for (std::size_t k = 0; k < streams_.size() && sd > 0; ++k)
      values[k] += sd * generator(streams_[k], site);
  }

  StateMoments filter_block(std::size_t first, StateMoments moments) {
    checkpoint();
    const std::size_t length = block_rows(model_);
    const std::vector<std::size_t>& places = merged_.places;
    const auto from = std::lower_bound(places.begin(), places.end(), first);
    first_point_ = from - places.begin();
    wanted_.row.assign(from, std::lower_bound(from, places.end(), first + length));
    for (std::size_t& row : wanted_.row) row -= first;
    wanted_.loadings = loadings(model_, x_.subspan(first_point_, wanted_.row.size()), terms_);
    rows_ = rows_of_block(merged_.rows, first, length);
    z_ = loadings(model_, rows_);
    filter(model_, rows_, z_, moments, innovations_, &wanted_);
    rows_.resize(std::min(rows_.size(), length));
    return moments;
  }

  double step_to(std::size_t row) {
    const double steps = (merged_.rows[row].x - merged_.rows[row - 1].x) / model_.step;
    transition_.set(steps);
    return steps;
  }

  // The state is the filter's error e. Then v = zᵀe + ε, and e ← T (e - K v) + η.
  void go_forward(std::size_t first) {
    for (std::size_t i = 0, q = 0; i < rows_.size(); ++i) {
      if (first + i > 0) move_state(step_to(first + i), rows_[i]);
      for (; q < wanted_.row.size() && wanted_.row[q] == i; ++q)
        errors_.col(first_point_ + q).noalias() = state_ * entry(wanted_.loadings, q);
      auto v = weighted_.col(first + i);
      v.noalias() = state_ * entry(z_, i);
      if (rows_[i].outlier < kInfinity)
        add_noise(v, model_.white_variance(rows_[i]) + rows_[i].outlier, normal_at);
      state_.noalias() -= v * entry(innovations_.gain, i).transpose();
      v *= innovations_.precision[i];
    }
  }

  void move_state(double steps, const Observation& to) {
    const Transition& t = transition_;
    // The slope's noise moves the level too, by regression.
    const double by_slope = t.covariance > 0 ? t.covariance / t.variance[kSlope] : 0;
    state_.col(kLevel) += (t.level_by_slope - by_slope * t.diagonal[kSlope]) * state_.col(kSlope) +
                          t.level_by_long_run * state_.col(kLongRunSlope);
    for (std::size_t j = kSlope; j < t.diagonal.size(); ++j) {
      state_.col(j) *= t.diagonal[j];
      if (j >= kFirstHarmonic && steps < 2) {
        add_noise(state_.col(j), to.volatility * t.variance[j],
                  [](std::uint64_t stream, std::uint64_t site) {
                    return nearly_normal_at(stream, site);
                  });
      } else {
        add_noise(state_.col(j), to.volatility * t.variance[j], normal_at);
      }
    }
    state_.col(kLevel) += by_slope * state_.col(kSlope);
    const double own = std::max(t.variance[kLevel] - by_slope * t.covariance, 0.0);
    add_noise(state_.col(kLevel), to.volatility * own + to.jump, normal_at);
  }

  // The state is r, as in `smooth`.
  void go_backward(std::size_t first) {
    for (std::size_t i = rows_.size(), q = wanted_.row.size(); i-- > 0;) {
      auto u = weighted_.col(first + i);
      u.noalias() -= state_ * entry(innovations_.gain, i);
      state_.noalias() += u * entry(z_, i).transpose();
      for (; q > 0 && wanted_.row[q - 1] == i; --q)
        errors_.col(first_point_ + q - 1).noalias() -= state_ * entry(wanted_.covariance, q - 1);
      if (first + i == 0) return;
      step_to(first + i);
      state_ *= entry(transition_.diagonal, 0).asDiagonal();
      state_.col(kSlope) += transition_.level_by_slope * state_.col(kLevel);
      state_.col(kLongRunSlope) += transition_.level_by_long_run * state_.col(kLevel);
    }
  }

  const Model& model_;
  const MergedRows& merged_;
  Values x_;
  Terms terms_;
  std::vector<std::uint64_t> streams_;
  std::uint64_t site_ = 0;
  Transition transition_;
  /// `weighted_` holds v / F at each row.
  Eigen::MatrixXd state_, weighted_, errors_;

  // Of the block at hand
  Buffer<Observation> rows_;
  Buffer<double> z_;
  Innovations innovations_;
  Functionals wanted_;
  std::size_t first_point_ = 0;
};

}  // namespace

std::vector<double> simulate_errors(const Model& model, Observations rows, Values x,
                                    const Terms& terms, std::size_t count, std::uint64_t seed,
                                    int threads) {
  std::vector<double> errors(count * x.size());
  if (x.empty()) return errors;
  Buffer<Observation> padded{{std::min(x.front(), rows.front().x), 0, 1, 0, 1, kInfinity}};
  padded.insert(padded.end(), rows.begin(), rows.end());
  padded.push_back({std::max(x.back(), rows.back().x), 0, 1, 0, rows.back().volatility, kInfinity});
  const MergedRows merged = merge(padded, x, model.step);

  const std::size_t batch = std::clamp<std::size_t>((1U << 24U) / merged.rows.size(), 4, 64);
  parallel_for((count + batch - 1) / batch, threads, [&](std::size_t k) {
    std::vector<std::uint64_t> streams;
    for (std::size_t draw = k * batch; draw < std::min((k + 1) * batch, count); ++draw)
      streams.push_back(mix(seed, draw));
    Eigen::Map<Eigen::MatrixXd> out(&errors[k * batch * x.size()], x.size(), streams.size());
    out = DrawBatch(model, merged, x, terms, std::move(streams)).run().transpose();
  });
  return errors;
}

}  // namespace locbayes::structural
