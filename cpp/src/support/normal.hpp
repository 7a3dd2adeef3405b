// The standard normal law, accurate far into its tails.
#pragma once

namespace locbayes::normal {

/// Φ(z)
double cdf(double z);

/// ln Φ(z)
double log_cdf(double z);

/// The z with ln Φ(z) = `log_probability`.
double quantile_of_log(double log_probability);

/// The z with Φ(z) = `probability`.
double quantile(double probability);

}  // namespace locbayes::normal
