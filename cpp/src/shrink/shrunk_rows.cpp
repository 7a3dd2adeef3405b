#include "locbayes/shrunk_rows.hpp"

#include <algorithm>
#include <cmath>

#include "shrink/columns.hpp"
#include "shrink/row_law.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace locbayes {

using shrinkage::RowLaw;

ShrunkRows::ShrunkRows(int threads) : threads_(resolve_threads(threads)) {}

template <class Query>
std::vector<double> ShrunkRows::ask_each_row(const Query& query) const {
  constexpr std::size_t kChunk = 2048;
  std::vector<double> answers(estimate.size());
  parallel_for((answers.size() + kChunk - 1) / kChunk, threads_, [&](std::size_t chunk) {
    const std::unique_ptr<RowLaw> law = row_law();
    const std::size_t end = std::min(answers.size(), (chunk + 1) * kChunk);
    for (std::size_t row = chunk * kChunk; row < end; ++row) {
      if (row % 64 == 0) checkpoint();
      law->select(row);
      answers[row] = query(*law, row);
    }
  });
  return answers;
}

std::vector<double> ShrunkRows::std() const {
  return ask_each_row([&](RowLaw& law, std::size_t row) { return law.error(estimate[row]); });
}

std::pair<std::vector<double>, std::vector<double>> ShrunkRows::interval(double level) const {
  require_level(level);
  const double tail = (1 - level) / 2;
  std::vector<double> high(estimate.size());
  std::vector<double> low = ask_each_row([&](RowLaw& law, std::size_t row) {
    high[row] = std::max(law.quantile(tail, true), estimate[row]);
    return std::min(law.quantile(tail, false), estimate[row]);
  });
  return {std::move(low), std::move(high)};
}

std::vector<double> ShrunkRows::prob_greater(Values threshold) const {
  shrinkage::check_length(threshold, "t", estimate.size());
  require(std::none_of(threshold.begin(), threshold.end(), [](double t) { return std::isnan(t); }),
          "t holds NaN: give every row a threshold");
  return ask_each_row([&](RowLaw& law, std::size_t row) {
    return std::clamp(law.above(shrinkage::at(threshold, row)), 0.0, 1.0);
  });
}

std::vector<double> ShrunkRows::false_sign_rate() const {
  return ask_each_row(
      [](RowLaw& law, std::size_t) { return std::clamp(law.false_sign_rate(), 0.0, 1.0); });
}

}  // namespace locbayes
