// Standard errors that were estimated, and are shrunk together as in Smyth's moderated t (2004).
#pragma once

#include <vector>

#include "locbayes/shrink.hpp"
#include "locbayes/span.hpp"

namespace locbayes::shrinkage {

/// Fits the law of the true errors to the rows whose se and df are positive and finite. Its df is 0
/// if there are none. With `follow_df`, rows with more replicates may have smaller errors.
VariancePrior fit_variance_prior(Values se, Values df, bool follow_df);

/// Given its estimated se, a row's error is `se` times Student's t on 1 / `inverse_df`.
struct ModeratedErrors {
  std::vector<double> se, inverse_df;
};

/// `se` and `df` hold one value, or one for each of `rows`.
ModeratedErrors moderate(const VariancePrior& prior, Values se, Values df, std::size_t rows);

}  // namespace locbayes::shrinkage
