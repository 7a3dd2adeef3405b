#include "locbayes/shrunk_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "shrink/columns.hpp"
#include "shrink/row_law.hpp"
#include "support/normal.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes {
namespace {

using shrinkage::kLanes;
using shrinkage::Lanes;
using shrinkage::RowBatch;
using shrinkage::RowLaw;

Lanes gather(Values column, RowBatch batch) {
  Lanes lanes;
  for (std::size_t i = 0; i < kLanes; ++i) lanes[i] = shrinkage::at(column, batch.row(i));
  return lanes;
}

Lanes as_chances(const Lanes& lanes) {
  Lanes chances;
  for (std::size_t i = 0; i < kLanes; ++i) chances[i] = std::clamp(lanes[i], 0.0, 1.0);
  return chances;
}

}  // namespace

ShrunkRows::ShrunkRows(int threads) : threads_(resolve_threads(threads)) {}

template <class Query>
std::vector<double> ShrunkRows::ask_each_row(const Query& query) const {
  constexpr std::size_t kChunk = 8192;
  std::vector<double> answers(estimate.size());
  parallel_for((answers.size() + kChunk - 1) / kChunk, threads_, [&](std::size_t chunk) {
    const std::unique_ptr<RowLaw> law = row_law();
    std::vector<std::size_t> rows(std::min(kChunk, answers.size() - chunk * kChunk));
    std::iota(rows.begin(), rows.end(), chunk * kChunk);
    law->arrange(rows);
    for (std::size_t first = 0; first < rows.size(); first += kLanes) {
      if (first % (16 * kLanes) == 0) checkpoint();
      const RowBatch batch{&rows[first], std::min(kLanes, rows.size() - first)};
      const Lanes lanes = query(*law, batch);
      for (std::size_t i = 0; i < batch.size; ++i) answers[batch.row(i)] = lanes[i];
    }
  });
  return answers;
}

std::vector<double> ShrunkRows::std() const {
  return ask_each_row(
      [&](RowLaw& law, RowBatch batch) { return law.error(batch, gather(estimate, batch)); });
}

std::pair<std::vector<double>, std::vector<double>> ShrunkRows::interval(double level) const {
  require_level(level);
  const double tail = (1 - level) / 2;
  const double score = -normal::quantile(tail);
  std::vector<double> high(estimate.size());
  std::vector<double> low = ask_each_row([&](RowLaw& law, RowBatch batch) {
    shrinkage::Ends ends = law.interval(batch, tail, score);
    for (std::size_t i = 0; i < batch.size; ++i) {
      const std::size_t row = batch.row(i);
      high[row] = std::max(ends.high[i], estimate[row]);
      ends.low[i] = std::min(ends.low[i], estimate[row]);
    }
    return ends.low;
  });
  return {std::move(low), std::move(high)};
}

std::vector<double> ShrunkRows::prob_greater(Values threshold) const {
  shrinkage::check_length(threshold, "t", estimate.size());
  require(std::none_of(threshold.begin(), threshold.end(), [](double t) { return std::isnan(t); }),
          "t holds NaN: give every row a threshold");
  return ask_each_row([&](RowLaw& law, RowBatch batch) {
    return as_chances(law.above(batch, gather(threshold, batch)));
  });
}

std::vector<double> ShrunkRows::false_sign_rate() const {
  return ask_each_row(
      [](RowLaw& law, RowBatch batch) { return as_chances(law.false_sign_rate(batch)); });
}

}  // namespace locbayes
