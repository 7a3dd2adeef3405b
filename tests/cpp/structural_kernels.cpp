// The structural model's posterior behind a C interface, for test_structural.py.
#include <algorithm>
#include <cstddef>
#include <vector>

#include "structural/posterior.hpp"

using namespace locbayes;
using namespace locbayes::structural;

extern "C" {

// `table` has x, y, the white factor, the outlier's variance and the jump's for each row. `out`
// gets the means and the variances at `x`, and then the log-likelihood.
void posterior(const double* table, std::size_t count, const double* values, std::size_t harmonics,
               const double* x, std::size_t points, double* out) {
  Model model;
  Cycle cycle;
  for (double* parameter :
       {&model.white, &model.shared, &model.shared_rate, &model.walk, &model.slope, &model.damping,
        &model.first_level, &model.long_run_slope, &cycle.period.length, &cycle.renewal})
    *parameter = *values++;
  for (int order = 1; order <= static_cast<int>(harmonics); ++order)
    cycle.harmonics.push_back({order, 1.0 / order});
  if (harmonics > 0) model.cycles.push_back(cycle);

  std::vector<Observation> rows;
  for (const double* row = table; rows.size() < count; row += 5)
    rows.push_back({row[0], row[1], row[2], 0, 1, row[3], row[4]});
  const auto [mean, variance] = StatePosterior(model, rows).at({x, points}, kCurve, 2);
  out = std::copy(variance.begin(), variance.end(), std::copy(mean.begin(), mean.end(), out));
  *out = innovations_of(model, rows).log_likelihood();
}
}
