# Usage: Rscript shrink_peers.R ashr|mixsqp|limma|lme4 FOLDER. Reads its columns from FOLDER, as
# doubles. Writes there the peer's answer, and before it the seconds of processor time that it took.
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) {
  path <- file.path(arguments[2], name)
  readBin(path, "double", file.size(path) / 8)
}
invisible(loadNamespace(arguments[1]))

# Each prepares the data, which is not charged to the peer, and returns the job to time.
peers <- list(
  ashr = function() {
    x <- read("x")
    se <- read("se")
    function() ashr::ash(x, se, outputlevel = c("fitted_g", "loglik", "PosteriorMean"))$loglik
  },
  mixsqp = function() {
    se <- read("se")
    likelihood <- dnorm(outer(read("x"), read("grid"), "-") / se) / se
    function() sum(log(likelihood %*% mixsqp::mixsqp(likelihood, control = list(verbose = FALSE))$x))
  },
  # The moderated t of each gene, between the two halves of its readings
  limma = function() {
    y <- matrix(read("y"), nrow = read("size"))
    design <- cbind(1, rep(0:1, each = ncol(y) / 2))
    function() limma::eBayes(limma::lmFit(y, design))$t[, 2]
  },
  # The level of each group, in several data sets of the given sizes
  lme4 = function() {
    rows <- data.frame(y = read("y"), group = as.integer(read("group")))
    model <- y ~ (1 | group)
    if (length(read("z")) > 0) {
      rows$z <- read("z")
      model <- y ~ z + (1 | group)
    }
    sets <- split(rows, rep(seq_along(read("size")), read("size")))
    levels <- function(set) coef(suppressMessages(lme4::lmer(model, set)))$group[, 1]
    function() unlist(lapply(sets, levels))
  }
)
job <- peers[[arguments[1]]]()
time <- system.time(answer <- job())
writeBin(unname(c(time[[1]] + time[[2]], answer)), file.path(arguments[2], "answer"))
