"""`exact`: the posterior of the paper's models without adaptation, by quadrature."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from . import marginals
from .checks import generators, one_of
from .curves import Curves
from .diagnostics import Diagnostics
from .posterior import Posterior
from .priors import Gamma, Hyperprior, Mixture, Uniform
from .problem import Problem, prepare
from .quadrature import Lattice, Quadrature, plan
from .spectrum import diagonalise

_DRAWS = 4, 2000  # independent, but in the shape of chains
_NEAR = 0.01  # in degrees of freedom: this close to a line, or to interpolation, counts as it


def exact(
    x: Any,
    y: Any,
    *,
    prior: Gamma | Hyperprior | Mixture,
    sd: Any = None,
    knots: int = 20,
    degree: int = 3,
    order: int = 2,
    standardise: bool = True,
    seed: Any = 0,
) -> "ExactPosterior":
    """Compute the posterior of a Bayesian P-spline without sampling. Arguments are as in `gibbs`.

    `mean` and `sd` have no Monte Carlo error. Bands and intervals come from 8,000 independent
    draws, which are made from `seed` when first needed.
    """
    if not isinstance(prior, Gamma | Hyperprior | Mixture):
        raise ValueError(f"exact needs a Gamma, Hyperprior or Mixture prior, not {prior}")
    if isinstance(prior, Hyperprior) and isinstance(prior.nu, Uniform):
        raise ValueError("exact needs a fixed nu: use gibbs to sample it")
    problem = prepare(x, y, sd, knots, degree, order, standardise)
    quadrature = plan(problem, diagonalise(problem), prior)
    return ExactPosterior(_Integral(problem, quadrature, prior, generators(seed, 1)[0]))


class _Integral:
    """The `Source` of `exact`: moments from the lattice, and draws from a finer one."""

    def __init__(
        self, problem: Problem, quadrature: Quadrature, prior: Any, rng: np.random.Generator
    ) -> None:
        self.problem, self.quadrature, self.prior, self._rng = problem, quadrature, prior, rng
        spectrum, lattice = quadrature.spectrum, quadrature.lattice()
        mass, precision = lattice.weights.sum(axis=1), spectrum.precision(lattice.log_ratio)
        means = spectrum.s * spectrum.c / precision
        mean = mass @ means
        self.mean = problem.scale * (spectrum.null @ spectrum.level + spectrum.rough @ mean)
        noise = (lattice.weights * np.exp(lattice.log_rate)).sum(axis=1) / (quadrature.shape - 1)
        within = (
            np.sqrt(noise.sum()) * spectrum.null,
            np.sqrt(noise @ (1 / precision)) * spectrum.rough,
        )
        between = (np.sqrt(mass)[:, None] * (means - mean))[mass > 1e-20] @ spectrum.rough.T
        self.root = problem.scale * np.vstack([within[0].T, within[1].T, between])
        self.lattice = lattice

    @cached_property
    def fine(self) -> Lattice:
        return self.quadrature.lattice(refine=int(np.clip(1e6 / self.lattice.weights.size, 1, 16)))

    @cached_property
    def _drawn(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        rng, lattice, quadrature, problem = self._rng, self.fine, self.quadrature, self.problem
        spectrum, count = quadrature.spectrum, math.prod(_DRAWS)
        cumulative = np.cumsum(lattice.weights)
        spot = np.searchsorted(cumulative, rng.random(count) * cumulative[-1])
        node, rate = np.divmod(spot, len(quadrature.log_b))
        log_tau = np.log(rng.standard_gamma(quadrature.shape, count)) - lattice.log_rate[node, rate]
        shift, log_b = lattice.step * (rng.random(count) - 0.5), quadrature.log_b[rate]
        if quadrature.decay:
            far = rng.exponential(1 / quadrature.decay, count) - lattice.step / 2
            shift = np.where(node == len(lattice.log_ratio) - 1, far, shift)
        log_ratio = lattice.log_ratio[node] + shift
        if quadrature.decay:  # b given tau_lambda is a gamma: no need to leave it on the lattice
            shape = quadrature.a + quadrature.decay
            log_b = np.log(rng.standard_gamma(shape + 1, count)) - rng.exponential(1 / shape, count)
            log_b -= np.logaddexp(quadrature.log_beta, log_ratio + log_tau)

        sigma, precision = np.exp(-log_tau / 2)[:, None], spectrum.precision(log_ratio)
        # Rotated noise, so that the draws do not depend on the signs that the SVD chose.
        normal = rng.standard_normal((count, len(spectrum.s))) @ spectrum.rotation.T
        gamma = spectrum.s * spectrum.c / precision + sigma * normal / np.sqrt(precision)
        beta = spectrum.level + sigma * rng.standard_normal((count, problem.order))
        theta = problem.scale * (beta @ spectrum.null.T + gamma @ spectrum.rough.T)
        trace = {
            "log_tau_lambda": log_ratio + log_tau - problem.log_unit,
            "sigma": sigma * problem.sigma_unit,
        }
        if not isinstance(self.prior, Gamma):
            trace["log_b"] = log_b + problem.log_unit
        return theta.reshape(*_DRAWS, -1), {k: v.reshape(_DRAWS) for k, v in trace.items()}

    @property
    def coefficients(self) -> np.ndarray:
        return self._drawn[0]

    @property
    def trace(self) -> dict[str, np.ndarray]:
        return self._drawn[1]


class ExactPosterior(Posterior):
    """A `Posterior` that also knows its parameters' densities and moments."""

    def __init__(self, integral: _Integral) -> None:
        problem, self._integral = integral.problem, integral
        curves = Curves(problem.basis, problem.centre, integral)
        super().__init__(problem.data, curves, f"exact, {integral.prior}")
        if isinstance(integral.prior, Mixture):
            self.weights = integral.lattice.weights.sum(axis=0)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """There is nothing to converge: the draws are independent."""
        return Diagnostics(1.0, float(math.prod(_DRAWS)), "none")

    def _status(self) -> str:
        return f"by quadrature, {self.edf:.2f} effective degrees of freedom"

    @property
    def edf(self) -> float:
        """The posterior mean of the effective degrees of freedom, the hat matrix's trace."""
        mass, edf = self._edf(self._integral.lattice)
        return float(mass @ edf)

    @property
    def line_mass(self) -> float:
        """The probability that the curve is the penalty's null space: at order 2, a line."""
        mass, edf = self._edf(self._integral.fine)
        return float(mass[edf < self._integral.problem.order + _NEAR].sum())

    @property
    def plateau_mass(self) -> float:
        """The probability that the curve interpolates, where only sigma's lower bound limits it."""
        mass, edf = self._edf(self._integral.fine)
        return float(mass[edf > len(self._data.x) - _NEAR].sum())

    def _edf(self, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
        return lattice.weights.sum(axis=1), self._integral.quadrature.spectrum.edf(
            lattice.log_ratio
        )

    def moments(self, name: str) -> tuple[float, float]:
        """The mean and sd of "log_tau_lambda" or "sigma", with the hyperprior's whole tail."""
        one_of("name", name, "log_tau_lambda", "sigma")
        return marginals.moments(
            name, self._integral.problem, self._integral.quadrature, self._integral.lattice
        )

    def density(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """(grid, density) of "log_tau_lambda" or "log_b", in natural logs.

        Under the hyperprior the grid widens as it follows the tail. Under a mixture b takes
        the grid's values alone, and their probabilities, `weights`, stand for the density.
        """
        integral, names = self._integral, ["log_tau_lambda", "log_b"]
        one_of("name", name, *names[: 1 if isinstance(integral.prior, Gamma) else 2])
        if name == "log_b" and isinstance(integral.prior, Mixture):
            return np.log(integral.prior.b), self.weights
        grid, density = marginals.log_tau_lambda(integral.quadrature, integral.fine)
        if name == "log_tau_lambda":
            return grid - integral.problem.log_unit, density
        grid, density = marginals.log_b(integral.quadrature, grid, density)
        return grid + integral.problem.log_unit, density
