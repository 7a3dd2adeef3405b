#include "noise/working_responses.hpp"

#include <algorithm>
#include <array>

#include "support/parallel.hpp"

namespace locbayes {
namespace {

void damp(const ScoringBlock& block, double kept, double* response, double* precision) {
  for (std::size_t i = 0; i < block.response.size(); ++i) {
    const double fresh = (1 - kept) * block.precision[i];
    precision[i] = kept * precision[i] + fresh;
    response[i] += (block.response[i] - response[i]) * (fresh / precision[i]);
  }
}

}  // namespace

void take_working_responses(const Law& law, const WeightedRows& rows, Link link,
                            const PilotReader& read_pilot, double kept, ResponseStorage& storage,
                            int threads) {
  storage.y.resize(rows.size());
  storage.weight.resize(rows.size());
  in_chunks(rows.size(), threads, [&](std::size_t from, std::size_t to) {
    std::array<double, ScoringBlock::kMostRows> ones, mean, sd, bias{}, new_response, new_precision;
    ones.fill(1);
    for (std::size_t first = from; first < to; first += ScoringBlock::kMostRows) {
      const std::size_t count = std::min(ScoringBlock::kMostRows, to - first);
      read_pilot(first, {{mean.data(), count}, {sd.data(), count}, {bias.data(), count}});
      double* response = &storage.y[first];
      double* precision = &storage.weight[first];
      ScoringBlock block{rows.part(first, count),
                         link,
                         {{mean.data(), count}, {sd.data(), count}, {bias.data(), count}},
                         {kept > 0 ? new_response.data() : response, count},
                         {kept > 0 ? new_precision.data() : precision, count},
                         first};
      if (rows.weight.empty()) block.rows.weight = {ones.data(), count};
      law.working_responses(block);
      if (kept > 0) damp(block, kept, response, precision);
    }
  });
}

}  // namespace locbayes
