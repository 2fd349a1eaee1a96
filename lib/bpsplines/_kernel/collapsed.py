"""Metropolis steps on the precisions, with the coefficients integrated out."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .banded import Penalty, Rows, eliminate, log_determinant
from .compiler import inner
from .lanes import LANES, Lanes, if_less, view
from .variates import accepts


class Factored(NamedTuple):
    """A penalty, and the data eliminated against it."""

    penalty: Penalty
    pivots: np.ndarray  # (K, reach + 3, LANES)
    score: np.ndarray  # (1, LANES) log posterior of the precisions, up to a constant


def factored(penalty: Penalty) -> Factored:
    copy = Penalty(penalty.values.copy(), penalty.ridge.copy())
    return Factored(copy, np.empty_like(penalty.values), np.zeros((1, LANES)))


@inner
def log_evidence(rows: Rows, noise: np.ndarray, system: Factored) -> Lanes:
    """Eliminate, and return the part of the log marginal likelihood that involves the rows."""
    misfit = eliminate(rows, noise, system.penalty, system.pivots)
    return -0.5 * (misfit + log_determinant(system.pivots, system.penalty))


@inner
def decide(rng: Generator, log_ratio: float, steps: np.ndarray, lane: int, gain: float) -> bool:
    """Accept or refuse, and nudge the lane's step size toward a third accepted."""
    accepted = accepts(rng, log_ratio)
    steps[lane] = min(steps[lane] * (1 + gain * (accepted - 1 / 3)), 100.0)
    return accepted


@inner
def adopt(accepted: np.ndarray, proposal: np.ndarray, current: np.ndarray) -> None:
    """Copy (n, LANES) values in the lanes where `accepted` (1, LANES) is 1."""
    mask, new, old = view(accepted)[0], view(proposal), view(current)
    for k in range(len(old)):
        old[k] = if_less(0.5, mask, new[k], old[k])


@inner
def adopt_system(accepted: np.ndarray, proposal: Factored, current: Factored) -> None:
    for k in range(len(current.pivots)):
        adopt(accepted, proposal.pivots[k], current.pivots[k])
        adopt(accepted, proposal.penalty.values[k], current.penalty.values[k])
    adopt(accepted, proposal.penalty.ridge, current.penalty.ridge)
    adopt(accepted, proposal.score, current.score)
