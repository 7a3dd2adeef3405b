"""Local Bayesian smoothing under the true noise law, with nothing to tune."""
