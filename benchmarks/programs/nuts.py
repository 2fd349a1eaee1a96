"""The P-spline model in PyMC with nutpie, in the fastest forms that we found (see README.md)."""

import time

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
from exchange import receive, send

target, omega = receive("target"), receive("omega")
rows = receive("rows").reshape(target.size, -1)
size = rows.shape[1]
a, b, leftover, leftover_count = (
    receive(name).item() for name in ("a", "b", "leftover", "leftover_count")
)
chains, sweeps, burn_in, seed = (
    int(receive(name).item()) for name in ("chains", "sweeps", "burn_in", "seed")
)
adaptive = omega.size > 0

with pm.Model() as model:
    log_sigma = pm.Flat("log_sigma")
    tau_lambda = pm.Gamma("tau_lambda", a, b)
    if adaptive:  # the data outweigh the prior on these workloads, so theta is centred
        factors = pm.Gamma("factors", omega.item(), omega.item(), shape=size - 3)
        log_precision = pt.cumsum(pt.log(pt.concatenate([tau_lambda[None], factors])))
        theta = pm.Flat("theta", shape=size)
        squares = pt.exp(log_precision) * pt.diff(theta, n=2) ** 2
        pm.Potential("penalty", pt.sum(log_precision - squares) / 2)
    else:  # non-centred, along the penalty's eigenvectors
        _, singular, vectors = np.linalg.svd(np.diff(np.eye(size), n=2, axis=0))
        rough = pm.Normal("rough", shape=size - 2) / (singular * pt.sqrt(tau_lambda))
        theta = pt.concatenate([rough, pm.Flat("line", shape=2)]) @ vectors
        pm.Deterministic("theta", theta)
    residual = leftover + pt.sum((target - rows @ theta) ** 2)
    count = target.size + leftover_count
    pm.Potential("likelihood", -count * log_sigma - residual * pt.exp(-2 * log_sigma) / 2)

compiled = nutpie.compile_pymc_model(model)
options = {
    "cores": 1,
    "seed": seed,
    "progress_bar": False,
    "save_warmup": False,
    "low_rank_modified_mass_matrix": adaptive,
    "target_accept": 0.9 if adaptive else 0.8,  # at 0.8 a chain often sticks in a funnel
}
nutpie.sample(compiled, draws=5, tune=5, chains=1, **options)  # the first call loads code
start = time.process_time()
trace = nutpie.sample(compiled, draws=sweeps - burn_in, tune=burn_in, chains=chains, **options)
send("seconds", time.process_time() - start)
send("theta", trace.posterior["theta"])
send("log_sigma", trace.posterior["log_sigma"])
send("log_tau_lambda", np.log(trace.posterior["tau_lambda"]))
