#include "noise/sample_moments.hpp"

#include <cmath>

#include "support/simd.hpp"

namespace locbayes {
namespace {

// In units of the largest value, so that no power leaves the range of floating point
LOCBAYES_VECTORISED SampleMoments take_moments(Values values) {
  const auto count = static_cast<double>(values.size());
  double sum = 0;
  double largest = 0x1p-1000;
#pragma omp simd reduction(+ : sum) reduction(max : largest)
  for (std::size_t i = 0; i < values.size(); ++i) {
    sum += values[i];
    largest = simd::max(largest, std::abs(values[i]));
  }
  double second = 0;
  double third = 0;
  double fourth = 0;
#pragma omp simd reduction(+ : second, third, fourth)
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double z = (values[i] - sum / count) * (1 / largest);
    second += z * z;
    third += z * z * z;
    fourth += z * z * z * z;
  }
  second = simd::max(second / count, 1e-100);
  return {count, sum / count, second * largest * largest,
          third / count / (second * std::sqrt(second)), fourth / count / (second * second)};
}

}  // namespace

SampleMoments sample_moments(Values values) { return take_moments(values); }

}  // namespace locbayes
