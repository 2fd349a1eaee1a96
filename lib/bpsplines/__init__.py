"""Robust, spatially adaptive Bayesian P-splines.

`fit` smooths your own data with nothing to tune. `gibbs` and `exact` give the posteriors of
Jullion and Lambert's models. All three return a `Posterior`.
"""

from .diagnostics import ConvergenceWarning
from .exact import exact
from .fit import fit
from .gibbs import gibbs
from .groups import GroupFits, fit_groups
from .posterior import Estimate, Peak, Posterior
from .priors import Gamma, Hyperprior, Mixture, PrintedMixture, Uniform

__all__ = [
    "ConvergenceWarning",
    "Estimate",
    "Gamma",
    "GroupFits",
    "Hyperprior",
    "Mixture",
    "Peak",
    "Posterior",
    "PrintedMixture",
    "Uniform",
    "exact",
    "fit",
    "fit_groups",
    "gibbs",
]
