#pragma once

#include "locbayes/span.hpp"

namespace locbayes {

struct SampleMoments {
  double count, mean, variance, skewness, kurtosis;
};

SampleMoments sample_moments(Values values);

}  // namespace locbayes
