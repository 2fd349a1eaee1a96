"""What mgcv.R does, with bpsplines: time each fit with its standard deviations at `at`."""

import math
import time

import numpy as np
from exchange import receive, send, words

import bpsplines as bp

knots = int(receive("k").item()) - 2
smooth = {
    "gamma": lambda x, y: bp.exact(x, y, prior=bp.Gamma(1, 0.01), knots=knots),
    "mixture": lambda x, y: bp.exact(x, y, prior=bp.Mixture(np.logspace(-6, 2, 33)), knots=knots),
    "gibbs": lambda x, y: bp.gibbs(x, y, prior=bp.Gamma(1, 1), omega=1, knots=knots),
    "fit": lambda x, y: bp.fit(x, y),
}[words[0]]

for index in range(1, int(receive("sets").item()) + 1):
    x, y, at = (receive(f"{name}{index}") for name in ("x", "y", "at"))
    if index == 1:  # the first call loads compiled code
        step = math.ceil(x.size / 5000)
        smooth(x[::step], y[::step]).sd(at)
    start = time.process_time()
    post = smooth(x, y)
    mean, sd = post.mean(at), post.sd(at)
    send("seconds", time.process_time() - start)
    send("mean", mean)
    send("sd", sd)
    del x, y, post
