#pragma once

#include "local/posterior/general/terms.hpp"

namespace locbayes {

/// The posterior of a constant between two constraints, in closed form. It is normal, or
/// exponential in f or in ln f.
class TruncatedConstant {
 public:
  static bool serves(const Problem& problem) {
    return problem.size() == 1 && !problem.likelihood.smooth();
  }

  void fit(const PosteriorTerms& terms);
  double quantile(double probability) const;
  double sd() const;

 private:
  double normal_quantile(double probability) const;
  double exponential_quantile(double probability) const;

  bool logarithmic_ = false;
  // The constraints, and the log-density slope v - curvature v² / 2 of v = f or ln f.
  double low_ = 0, high_ = 0;
  double slope_ = 0, curvature_ = 0;
};

}  // namespace locbayes
