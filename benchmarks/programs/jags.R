# The P-spline model in JAGS, in the fastest form that we found (see README.md).
library(rjags)
load.module("glm", quiet = TRUE)

inputs <- c("target", "leftover", "leftover_count", "a", "b", "omega")
data <- Filter(length, sapply(inputs, receive, simplify = FALSE))
rows <- matrix(receive("rows"), nrow = length(data$target), byrow = TRUE)
data$n <- nrow(rows)
data$K <- ncol(rows)
data$zero <- numeric(data$K)
# Each row names only its four splines, which keeps the glm module's matrix sparse.
data$first <- pmin(max.col(abs(rows) > 1e-12, "first"), data$K - 3)
data$B <- t(sapply(seq_len(data$n), function(i) rows[i, data$first[i] + 0:3]))

# JAGS has no improper priors; these are flat over any value that standardised data support.
# Written as observed zeros, the penalty lets the glm module draw all of theta in one block.
code <- paste(
  "model {
    tau ~ dgamma(1e-6, 1e-6)
    tau_lambda ~ dgamma(a, b)
    for (k in 1:K) { theta[k] ~ dnorm(0, 1e-6) }
    for (i in 1:n) {
      target[i] ~ dnorm(B[i, 1] * theta[first[i]] + B[i, 2] * theta[first[i] + 1] +
                        B[i, 3] * theta[first[i] + 2] + B[i, 4] * theta[first[i] + 3], tau)
    }
    for (k in 3:K) { zero[k] ~ dnorm(theta[k] - 2 * theta[k - 1] + theta[k - 2],",
  if (is.null(data$omega)) "tau_lambda) }" else "w[k]) }
    w[3] <- tau_lambda
    for (k in 4:K) { lambda[k] ~ dgamma(omega, omega); w[k] <- w[k - 1] * lambda[k] }",
  if (data$leftover_count > 0) "leftover ~ dgamma(leftover_count / 2, tau / 2)",
  "}"
)

starts <- lapply(seq_len(receive("chains")), function(chain) {
  list(tau = 1, tau_lambda = 1, .RNG.name = "base::Mersenne-Twister",
       .RNG.seed = 100 * receive("seed") + chain)
})
model <- jags.model(textConnection(code), data, starts, length(starts), n.adapt = 0, quiet = TRUE)

start <- cpu()
update(model, receive("burn_in"), progress.bar = "none")
draws <- jags.samples(model, c("theta", "tau", "tau_lambda"),
                      receive("sweeps") - receive("burn_in"), progress.bar = "none")
send("seconds", cpu() - start)
send("theta", draws$theta)
send("log_sigma", -log(draws$tau) / 2)
send("log_tau_lambda", log(draws$tau_lambda))
