#pragma once

#include "locbayes/span.hpp"

namespace locbayes {

struct Shape {
  double count, mean, variance, skewness, kurtosis;
};

Shape shape_of(Values values);

}  // namespace locbayes
