"""One step of Hamiltonian Monte Carlo on the parameters of `fit`'s prior."""

from typing import NamedTuple

import numpy as np

from .collapsed import adopt
from .compiler import inner
from .curvature import Curvature, Evidence, log_posterior
from .lanes import LANES, Lanes, exp, if_less, spread, view
from .variates import Generators, fill_normal

POSITION, GRADIENT = range(2)
DENSITY, STEP, ACCEPTANCE, _SIZE = range(4)


class Particle(NamedTuple):
    point: np.ndarray  # (2, parameters, LANES) POSITION and GRADIENT
    status: np.ndarray  # (4, LANES) DENSITY, STEP, the last ACCEPTANCE probability, work space
    metric: np.ndarray  # (parameters, parameters) a square root of the target's covariance
    trial: np.ndarray  # as `point`
    momentum: np.ndarray  # (parameters, LANES)


@inner
def _add_product(matrix: np.ndarray, vector: np.ndarray, size: Lanes, out: np.ndarray) -> None:
    """out += size * matrix @ vector"""
    for i in range(len(out)):
        total = spread(0.0)
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        out[i] += size * total


@inner
def _kinetic(momentum: np.ndarray) -> Lanes:
    total = spread(0.0)
    for i in range(len(momentum)):
        total += 0.5 * momentum[i] * momentum[i]
    return total


@inner
def glide(
    rngs: Generators, prior: Curvature, data: Evidence, particle: Particle, leaps: int
) -> None:
    """Follow a trajectory, and accept its end or not. The metric must be symmetric."""
    status, trial, momentum = view(particle.status), view(particle.trial), view(particle.momentum)
    fill_normal(rngs, LANES, particle.momentum)
    for lane in range(LANES):  # some short steps, for the places where the target is stiff
        particle.status[_SIZE, lane] = particle.status[STEP, lane] * (0.4 + rngs[lane].random())
    for i in range(len(momentum)):
        trial[POSITION, i] = view(particle.point)[POSITION, i]
        trial[GRADIENT, i] = view(particle.point)[GRADIENT, i]
    size, density = status[_SIZE], status[DENSITY]
    before = density - _kinetic(momentum)
    for leap in range(leaps):
        _add_product(particle.metric, trial[GRADIENT], size if leap else 0.5 * size, momentum)
        _add_product(particle.metric, momentum, size, trial[POSITION])
        density = log_posterior(prior, data, particle.trial[POSITION], particle.trial[GRADIENT])
    _add_product(particle.metric, trial[GRADIENT], 0.5 * size, momentum)
    gain = density - _kinetic(momentum) - before
    status[ACCEPTANCE] = if_less(gain, 0.0, exp(gain), if_less(gain, np.inf, 1.0, 0.0))

    for lane in range(LANES):
        particle.status[_SIZE, lane] = rngs[lane].random() < particle.status[ACCEPTANCE, lane]
    accepted = particle.status[_SIZE:]
    adopt(accepted, particle.trial[POSITION], particle.point[POSITION])
    adopt(accepted, particle.trial[GRADIENT], particle.point[GRADIENT])
    status[DENSITY] = if_less(0.5, status[_SIZE], density, status[DENSITY])
