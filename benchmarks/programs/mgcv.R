# Fit each data set with mgcv, and time the fit with its standard errors at the points `at`.
library(mgcv)
compiler::enableJIT(0)  # mgcv is compiled already; compiling this script would be timed

k <- receive("k")
if (words[1] == "adaptive") m <- receive("m")
smooth <- switch(words[1],
  gam = function(data) gam(y ~ s(x, bs = "ps", k = k), data = data, method = "REML"),
  bam = function(data) bam(y ~ s(x, bs = "ps", k = k), data = data, discrete = TRUE),
  adaptive = function(data) gam(y ~ s(x, bs = "ad", k = k, m = m), data = data, method = "REML")
)

sets <- receive("sets")
for (set in seq_len(sets)) {
  data <- data.frame(x = receive(paste0("x", set)), y = receive(paste0("y", set)))
  at <- data.frame(x = receive(paste0("at", set)))
  if (set == 1) {
    # R loads code during the first call, and leaves garbage from it.
    few <- data[seq(1, nrow(data), by = ceiling(nrow(data) / 5000)), ]
    predict(smooth(few), at, se.fit = TRUE)
    gc()
  }
  start <- cpu()
  model <- smooth(data)
  curve <- predict(model, at, se.fit = TRUE)
  send("seconds", cpu() - start)
  send("mean", curve$fit)
  send("sd", curve$se.fit)
  # The curve's posterior is mean + root %*% z, for standard normal z.
  root <- mroot(model$Vp, rank = k, method = "svd")
  send("root", t(predict(model, at, type = "lpmatrix") %*% root))
  rm(data, model)
}
