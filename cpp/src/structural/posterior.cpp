#include "structural/posterior.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "structural/blocks.hpp"
#include "support/parallel.hpp"
#include "support/simd.hpp"

namespace locbayes::structural {
namespace {

// The state beyond an end is T times that at the end, plus noise. The model runs backward as it
// does forward, with the slopes negated. Returns the variance that the noise adds.
double carry_to_end(Transition& t, double steps, double* loadings) {
  t.set(std::abs(steps));
  double variance = 0;
  for (std::size_t j = 0; j < t.diagonal.size(); ++j) {
    variance += loadings[j] * loadings[j] * t.variance[j];
    loadings[j] *= t.diagonal[j];
  }
  loadings[kSlope] += loadings[kLevel] * std::copysign(t.level_by_slope, steps);
  loadings[kLongRunSlope] += loadings[kLevel] * std::copysign(t.level_by_long_run, steps);
  return variance;
}

}  // namespace

StatePosterior::StatePosterior(Model model, Observations rows, Buffer<RowScores>* scores,
                               MeansAndVariances* at_rows, const Terms& terms)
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
