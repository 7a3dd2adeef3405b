# Fits one peer to the curves on stdin (columns: curve, x, y) and prints the fitted values.
suppressMessages(library(mgcv))
# With REML, on at most k knots. It also predicts the rows whose y is missing.
by_reml <- function(k) function(x, y) {
  knots <- min(k, length(unique(x[!is.na(y)])) - 1)
  predict(gam(y ~ s(x, k = knots, bs = "cr"), method = "REML"), data.frame(x = x))
}
peers <- list(
  "mgcv, 10 knots" = by_reml(10),
  "mgcv, 40 knots" = by_reml(40),
  "mgcv binomial" = function(x, y) fitted(bam(y ~ s(x, k = 80, bs = "cr"), binomial, discrete = TRUE)),
  "mgcv adaptive binomial" = function(x, y) fitted(bam(y ~ s(x, k = 80, bs = "ad"), binomial, discrete = TRUE)),
  "mgcv" = function(x, y) fitted(bam(y ~ s(x, k = 40, bs = "cr"), discrete = length(x) > 1e4)),
  "mgcv adaptive" = function(x, y) fitted(bam(y ~ s(x, k = 80, bs = "ad"), discrete = length(x) > 1e4)),
  "smooth.spline" = function(x, y) predict(smooth.spline(x, y, nknots = min(length(x) %/% 2, 2000)), x)$y
)
peer <- peers[[commandArgs(TRUE)[1]]]
rows <- read.table(file("stdin"), col.names = c("curve", "x", "y"), na.strings = "nan")
for (one in split(rows, rows$curve)) cat(peer(one$x, one$y), "\n")
