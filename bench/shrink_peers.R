# Usage: Rscript shrink_peers.R ashr|mixsqp FOLDER. Reads x, se and grid from FOLDER, as doubles,
# and prints the seconds that the peer took and its log-likelihood.
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) {
  path <- file.path(arguments[2], name)
  readBin(path, "double", file.size(path) / 8)
}
x <- read("x")
se <- read("se")
invisible(loadNamespace(arguments[1]))

if (arguments[1] == "ashr") {
  output <- c("fitted_g", "loglik", "PosteriorMean")
  seconds <- system.time(fit <- ashr::ash(x, se, outputlevel = output))[["elapsed"]]
  log_likelihood <- fit$loglik
} else {
  # The time to build the matrix is not charged to the peer.
  likelihood <- dnorm(outer(x, read("grid"), "-") / se) / se
  seconds <- system.time(
    fit <- mixsqp::mixsqp(likelihood, control = list(verbose = FALSE))
  )[["elapsed"]]
  log_likelihood <- sum(log(likelihood %*% fit$x))
}
cat(sprintf("%.4f %.6f\n", seconds, log_likelihood))
