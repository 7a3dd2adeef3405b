#include "structural/posterior.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::structural {
namespace {

std::size_t block_rows(const Model& model) { return std::max<std::size_t>(512, 16 * model.size()); }

// A block ends in the next one's first row, without its reading.
Buffer<Observation> rows_of_block(Observations rows, std::size_t first, std::size_t length) {
  const std::size_t last = std::min(first + length + 1, rows.size());
  Buffer<Observation> block(rows.begin() + first, rows.begin() + last);
  if (block.size() > length) block.back().outlier = kInfinity;
  return block;
}

struct MergedRows {
  Buffer<Observation> rows;
  /// Of each point, or of the nearest end
  std::vector<std::size_t> places;
};

// A point between two rows becomes a row without a reading. A jump lies halfway across a step, and
// anywhere in a gap.
MergedRows merge(Observations rows, Values x, double step) {
  MergedRows merged;
  merged.rows.reserve(rows.size());
  std::size_t q = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Observation row = rows[i];
    for (; i > 0 && q < x.size() && x[q] < row.x; ++q) {
      const double width = row.x - rows[i - 1].x;
      const double part = (x[q] - rows[i - 1].x) / width;
      const double left = rows[i].jump * (width > 1.5 * step ? 1 - part : part < 0.5 ? 1 : 0);
      merged.places.push_back(merged.rows.size());
      merged.rows.push_back({x[q], 0, 1, 0, row.volatility, kInfinity, row.jump - left});
      row.jump = left;
    }
    for (; q < x.size() && (x[q] <= row.x || i + 1 == rows.size()); ++q)
      merged.places.push_back(merged.rows.size());
    merged.rows.push_back(row);
  }
  return merged;
}

constexpr double kFarthest = 1e30;  // steps

// The state beyond an end is T times that at the end, plus noise. The model runs backward as it
// does forward, with the slopes negated. Returns the variance that the noise adds.
double carry_to_end(Transition& t, double steps, double* loadings) {
  t.set(std::min(std::abs(steps), kFarthest));
  double variance = 0;
  for (std::size_t j = 0; j < t.diagonal.size(); ++j) {
    variance += loadings[j] * loadings[j] * t.variance[j];
    loadings[j] *= t.diagonal[j];
  }
  loadings[kSlope] += loadings[kLevel] * std::copysign(t.level_by_slope, steps);
  loadings[kLongRunSlope] += loadings[kLevel] * std::copysign(t.level_by_long_run, steps);
  return variance;
}

// std::normal_distribution differs between standard libraries, and the engine does not.
double draw_normal(std::mt19937_64& engine) {
  const double radius = std::sqrt(-2 * std::log(((engine() >> 11U) + 1.0) * 0x1p-53));
  return radius * std::cos(2 * kPi * (engine() >> 11U) * 0x1p-53);
}

void draw_step(const Transition& t, const Observation& to, std::mt19937_64& engine,
               std::vector<double>& state) {
  state[kLevel] += t.level_by_slope * state[kSlope] + t.level_by_long_run * state[kLongRunSlope];
  const double by_slope = t.covariance > 0 ? t.covariance / t.variance[kSlope] : 0;
  for (std::size_t j = kSlope; j < state.size(); ++j) {
    const double noise = std::sqrt(to.volatility * t.variance[j]) * draw_normal(engine);
    state[j] = t.diagonal[j] * state[j] + noise;
    if (j == kSlope) state[kLevel] += by_slope * noise;
  }
  const double own = std::max(t.variance[kLevel] - by_slope * t.covariance, 0.0);
  state[kLevel] += std::sqrt(to.volatility * own + to.jump) * draw_normal(engine);
}

}  // namespace

StatePosterior::StatePosterior(Model model, Observations rows, Buffer<RowScores>* scores, MeansAndVariances* at_rows, const Terms& terms)
    : model_(std::move(model)), rows_(rows), block_rows_(block_rows(model_)) {
  const std::size_t blocks = (rows.size() + block_rows_ - 1) / block_rows_;
  Innovations innovations;
  forward_.push_back(StateMoments::prior(model_));
  for (std::size_t b = 0; b + 1 < blocks; ++b) {
    checkpoint();
    const Buffer<Observation> block = rows_of_block(rows, b * block_rows_, block_rows_);
    forward_.push_back(forward_.back());
    filter(model_, block, loadings(model_, block), forward_.back(), innovations);
  }

  backward_.assign(blocks + 1, StateMoments(model_.size()));
  if (scores != nullptr) scores->resize(rows.size());
  if (at_rows != nullptr) *at_rows = {Buffer<double>(rows.size()), Buffer<double>(rows.size())};
  Buffer<RowScores> own(block_rows_ + 1);
  for (std::size_t b = blocks; b-- > 0;) {
    checkpoint();
    const Buffer<Observation> block = rows_of_block(rows, b * block_rows_, block_rows_);
    const Buffer<double> z = loadings(model_, block);
    StateMoments state = forward_[b];
    const std::size_t count = std::min(block.size(), block_rows_);
    Functionals wanted;
    if (at_rows != nullptr) {
      wanted.row.resize(count);
      std::iota(wanted.row.begin(), wanted.row.end(), 0);
      wanted.loadings = loadings(model_, block, terms);
    }
    filter(model_, block, z, state, innovations, &wanted);
    backward_[b] = backward_[b + 1];
    smooth(model_, block, z, innovations, backward_[b], wanted, own);
    if (scores != nullptr) std::copy_n(own.begin(), count, &(*scores)[b * block_rows_]);
    for (std::size_t i = 0; at_rows != nullptr && i < count; ++i) {
      at_rows->mean[b * block_rows_ + i] = wanted.mean[i];
      at_rows->variance[b * block_rows_ + i] = std::max(wanted.variance[i], 0.0);
    }
  }
}

MeansAndVariances StatePosterior::at(Values x, const Terms& terms, int threads) const {
  constexpr std::size_t kMostAtOnce = 4096;
  struct Piece {
    std::size_t block, first, last;
  };
  std::vector<Piece> pieces;
  for (std::size_t block = 0, first = 0; first < x.size(); ++block) {
    const std::size_t next = (block + 1) * block_rows_;
    const std::size_t last = next < rows_.size()
                                 ? std::lower_bound(x.begin(), x.end(), rows_[next].x) - x.begin()
                                 : x.size();
    for (; first < last; first = pieces.back().last)
      pieces.push_back({block, first, std::min(first + kMostAtOnce, last)});
  }
  MeansAndVariances out{Buffer<double>(x.size()), Buffer<double>(x.size())};
  parallel_for(pieces.size(), threads, [&](std::size_t k) {
    const auto [block, first, last] = pieces[k];
    evaluate(block, x.subspan(first, last - first), terms, &out.mean[first], &out.variance[first]);
  });
  return out;
}

void StatePosterior::evaluate(std::size_t block, Values x, const Terms& terms, double* mean,
                              double* variance) const {
  auto [rows, places] =
      merge(rows_of_block(rows_, block * block_rows_, block_rows_), x, model_.step);
  Functionals wanted{std::move(places), loadings(model_, x, terms), {}, {}, {}};
  Transition transition(model_);
  for (std::size_t q = 0; q < x.size(); ++q) {
    const Observation& row = rows[wanted.row[q]];
    variance[q] = x[q] == row.x
                      ? 0
                      : row.volatility * carry_to_end(transition, (x[q] - row.x) / model_.step,
                                                      &wanted.loadings[q * model_.size()]);
  }

  const Buffer<double> z = loadings(model_, rows);
  StateMoments state = forward_[block];
  Innovations innovations;
  filter(model_, rows, z, state, innovations, &wanted);
  state = backward_[block + 1];
  Buffer<RowScores> scores(rows.size());
  smooth(model_, rows, z, innovations, state, wanted, scores);

  for (std::size_t q = 0; q < x.size(); ++q) {
    mean[q] = wanted.mean[q];
    variance[q] += std::max(wanted.variance[q], 0.0);
    if (!terms.trend || terms.order == 0) continue;
    // The mean of the walk has the slope q r, which changes at each reading.
    const std::size_t i = wanted.row[q];
    const double walk = model_.walk * rows[i].volatility / model_.step;
    if (x[q] == rows[i].x) mean[q] += walk * (scores[i].jump - scores[i].reading / 2);
    variance[q] += walk / model_.step;
  }
}

// Durbin and Koopman's simulation smoother: the errors are those of the fit to a draw from the
// prior.
std::vector<double> StatePosterior::draw_errors(Values x, const Terms& terms, std::size_t count,
                                                std::uint64_t seed, int threads) const {
  std::vector<double> errors(count * x.size());
  if (x.empty()) return errors;
  Buffer<Observation> padded{{std::min(x.front(), rows_.front().x), 0, 1, 0, 1, kInfinity}};
  padded.insert(padded.end(), rows_.begin(), rows_.end());
  padded.push_back(
      {std::max(x.back(), rows_.back().x), 0, 1, 0, rows_.back().volatility, kInfinity});
  const MergedRows merged = merge(padded, x, model_.step);
  const Buffer<double> wanted = loadings(model_, x, terms);
  const std::size_t size = model_.size();

  parallel_for(count, threads, [&](std::size_t draw) {
    std::seed_seq seeds{seed, seed >> 32U, std::uint64_t{draw}};
    std::mt19937_64 engine(seeds);
    std::vector<double> state = model_.prior_variances();
    for (double& entry : state) entry = std::sqrt(entry) * draw_normal(engine);
    const auto times_state = [&](const double* factors) {
      return std::inner_product(state.begin(), state.end(), factors, 0.0);
    };
    Transition transition(model_);
    Buffer<Observation> readings;
    Buffer<double> z;
    double* error = &errors[draw * x.size()];
    const Observations rows = merged.rows;
    for (std::size_t i = 0, q = 0; i < rows.size(); ++i) {
      if (i % block_rows_ == 0)
        z = loadings(model_, rows.subspan(i, std::min(block_rows_, rows.size() - i)));
      if (i > 0) {
        transition.set(std::min((rows[i].x - rows[i - 1].x) / model_.step, kFarthest));
        draw_step(transition, rows[i], engine, state);
      }
      for (; q < x.size() && merged.places[q] == i; ++q) error[q] = times_state(&wanted[q * size]);
      if (rows[i].outlier == kInfinity) continue;
      const double noise = std::sqrt(model_.white_variance(rows[i]) + rows[i].outlier);
      readings.push_back(rows_[readings.size()]);
      readings.back().y = times_state(&z[i % block_rows_ * size]) + noise * draw_normal(engine);
    }
    const Buffer<double> fit = StatePosterior(model_, readings).at(x, terms, 1).mean;
    for (std::size_t q = 0; q < x.size(); ++q) error[q] -= fit[q];
  });
  return errors;
}

Innovations innovations_of(const Model& model, Observations rows) {
  const std::size_t length = block_rows(model);
  Innovations all{Buffer<double>(rows.size()), Buffer<double>(rows.size()), {}};
  Innovations own;
  StateMoments state = StateMoments::prior(model);
  for (std::size_t first = 0; first < rows.size(); first += length) {
    checkpoint();
    const Buffer<Observation> block = rows_of_block(rows, first, length);
    filter(model, block, loadings(model, block), state, own);
    std::copy(own.error.begin(), own.error.end(), &all.error[first]);
    std::copy(own.precision.begin(), own.precision.end(), &all.precision[first]);
  }
  return all;
}

}  // namespace locbayes::structural
