# Fits one peer to the curves on stdin (columns: curve, x, y) and prints the fitted values.
suppressMessages(library(mgcv))
peers <- list(
  "mgcv" = function(x, y) fitted(bam(y ~ s(x, k = 40, bs = "cr"), discrete = length(x) > 1e4)),
  "mgcv adaptive" = function(x, y) fitted(bam(y ~ s(x, k = 80, bs = "ad"), discrete = length(x) > 1e4)),
  "smooth.spline" = function(x, y) predict(smooth.spline(x, y, nknots = min(length(x) %/% 2, 2000)), x)$y
)
peer <- peers[[commandArgs(TRUE)[1]]]
rows <- read.table(file("stdin"), col.names = c("curve", "x", "y"))
for (one in split(rows, rows$curve)) cat(peer(one$x, one$y), "\n")
