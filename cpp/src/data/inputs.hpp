#pragma once

#include <vector>

#include "data/sample.hpp"
#include "locbayes/regress.hpp"

namespace locbayes {

/// The caller's x and y, exactly as given. Only what the sample no longer holds is copied.
class Inputs {
 public:
  /// `sample` must have its final rows, and outlive this.
  Inputs(Values x, Values y, const Sample& sample, int threads);

  Points restore() const;

 private:
  const Sample& sample_;
  Points copies_;
};

}  // namespace locbayes
