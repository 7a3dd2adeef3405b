#include "noise/differences.hpp"

#include <cmath>

#include "support/simd.hpp"

namespace locbayes {
namespace {

LOCBAYES_VECTORISED void write_bends(const double* x, const double* y, const double* weight,
                                     std::size_t lag, Span<double> out) {
  const auto write = [&](auto variance) LOCBAYES_INLINE_LAMBDA {
#pragma omp simd
    for (std::size_t i = 0; i < out.size(); ++i) {
      const double a = (x[i + 2 * lag] - x[i + lag] + 1e-300) / (x[i + 2 * lag] - x[i] + 2e-300);
      const double b = 1 - a;
      const double difference = a * (y[i + lag] - y[i]) + b * (y[i + lag] - y[i + 2 * lag]);
      out[i] = difference /
               std::sqrt(a * a * variance(i) + b * b * variance(i + 2 * lag) + variance(i + lag));
    }
  };
  if (weight == nullptr) {
    write([](std::size_t) { return 1.0; });
  } else {
    write([weight](std::size_t i) { return 1 / weight[i]; });
  }
}

}  // namespace

void second_differences(const Series& series, std::size_t first, std::size_t lag,
                        Span<double> out) {
  const std::size_t start = first - lag;
  write_bends(&series.x[start], &series.y[start],
              series.weight.empty() ? nullptr : &series.weight[start], lag, out);
}

}  // namespace locbayes
