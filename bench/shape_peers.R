# Fits scam, or qgam at a given q, to the curves on stdin (columns: curve, x, y). For each it prints
# the CPU seconds, and then f at every row. Rows whose y is missing are only predicted.
arguments <- commandArgs(TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
knots <- as.integer(arguments[2])
fit <- function(rows) {
  k <- min(knots, length(unique(rows$x)) - 1)
  if (arguments[1] == "scam") return(scam(y ~ s(x, k = k, bs = "mpi"), data = rows))
  qgam(y ~ s(x, k = k), data = rows, qu = as.numeric(arguments[3]))
}
rows <- read.table(file("stdin"), col.names = c("curve", "x", "y"), na.strings = "nan")
for (one in split(rows, rows$curve)) {
  spent <- system.time(capture.output(model <- fit(one[!is.na(one$y), ])), gcFirst = FALSE)
  cat(spent[["user.self"]] + spent[["sys.self"]], predict(model, one), "\n")
}
