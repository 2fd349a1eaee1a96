"""The prior of `fit`, and the log posterior of its parameters with the curve integrated out.

The second derivative at knot j is `amplitude_j * e_j`. The e_j are a stationary second-order
autoregression with unit variance, and the log amplitude is a random walk along the knots.
Neither has a direction. docs/model.md states the model in full.
"""

import math
from typing import NamedTuple

import numpy as np

from .banded import Penalty, Rows, differentiate, eliminate, log_determinant
from .compiler import inline, inner
from .lanes import LANES, Lanes, exp, if_less, log, scratch, spread, sqrt, view
from .variates import log_add

REACH = 4  # a second difference, and two steps of autoregression
# The parameters, all unbounded. The amplitude's shape has a coefficient for each mode from SHAPE on.
LEVEL, LENGTH, RESONANCE, ROUGHNESS, SHAPE = range(5)


class Curvature(NamedTuple):
    stencil: np.ndarray  # (knots, 3) takes theta_k, theta_(k-1), theta_(k-2) to a second derivative
    modes: np.ndarray  # (knots, modes) of the log amplitude; the first has a fixed prior sd of 1
    information: np.ndarray  # (modes,) a guess at the data's on each; it only reparametrises
    tune: np.ndarray


class Evidence(NamedTuple):
    """The data as K rows, and what `log_posterior` leaves behind."""

    rows: Rows
    extra: np.ndarray  # (4, LANES) OUTSIDE, FREEDOM, MISFIT, work space
    unit: np.ndarray  # (1, LANES) ones
    penalty: Penalty
    pivots: np.ndarray
    slopes: np.ndarray  # as the penalty's rows
    knots: np.ndarray  # (3, knots, LANES) work space
    modes: np.ndarray  # (2, modes, LANES) work space


# Squares that the rows leave out; n less the line's two parameters; the whole least sum of squares.
OUTSIDE, FREEDOM, MISFIT, _LEVEL_PRIOR = range(4)


@inner
def log_level_prior(level: float, t: np.ndarray) -> float:
    """It climbs until curvature plainly shows, then falls slowly."""
    return -log_add(t[1] * (t[0] - level), t[2] * (level - t[0]))


@inner
def _autoregression(
    length: Lanes, resonance: Lanes, knots: int, out: np.ndarray, t: np.ndarray
) -> None:
    """Write e's two coefficients and log innovation variance; the same for the second knot, which
    has one before it; and the log amplitude that gives slow waves a fixed power."""
    scale = exp(length)
    rate = 1 / (scale * knots) + 0.005
    damping = rate * exp(0 - resonance)
    turn, decay = 1 + rate + 0.5 * rate * rate, 1 + damping + 0.5 * damping * damping
    first, second = 2 * turn / (1 + turn * turn), -1 / (decay * decay)  # partial autocorrelations
    out[0], out[1], out[3] = first * (1 - second), second, first
    out[4] = 2 * log((turn * turn - 1) / (turn * turn + 1))
    out[2] = out[4] + log(1 - second * second)
    passed = 1 + t[9] * t[9] * scale * scale
    out[5] = 0.5 * log(passed * passed / (4 * scale + 1 / knots))


@inline
def _mode_scale(prior: Curvature, mode: int, variance: Lanes) -> tuple[Lanes, Lanes]:
    """A mode's sd given weak or strong data, and the share of its precision that is the prior's."""
    own = variance if mode else spread(1.0)
    share = 1 / (1 + prior.information[mode] * own)
    return sqrt(own * share), share


@inner
def log_posterior(
    prior: Curvature, data: Evidence, position: np.ndarray, slope: np.ndarray
) -> Lanes:
    """Return the log density at `position` (parameters, LANES), and write its gradient."""
    at, gradient, extra, t = view(position), view(slope), view(data.extra), prior.tune
    power, inverse, pull = view(data.knots)[0], view(data.knots)[1], view(data.knots)[2]
    sizes, sums = view(data.modes)[0], view(data.modes)[1]
    rough, slopes, stencil = view(data.penalty.values), view(data.slopes), prior.stencil
    knots, modes = prior.modes.shape
    ar, zero = scratch(3, 6), spread(0.0)
    _autoregression(at[LENGTH], at[RESONANCE], knots, ar[0], t)
    _autoregression(at[LENGTH] + 1e-6, at[RESONANCE], knots, ar[1], t)
    _autoregression(at[LENGTH], at[RESONANCE] + 1e-6, knots, ar[2], t)
    roughness = exp(at[ROUGHNESS])
    variance = roughness * roughness

    for m in range(modes):
        sizes[m], sums[m] = at[SHAPE + m] * _mode_scale(prior, m, variance)[0], zero
    total = zero
    for j in range(knots):
        shape = zero
        for m in range(modes):
            shape += prior.modes[j, m] * sizes[m]
        pull[j] = shape
    for j in range(knots):
        inverse[j] = exp(0 - pull[j])
    for j in range(knots):
        power[j] = 1 / (inverse[j] * inverse[j])
        total += power[j]
    common = sqrt(total * (1 / knots)) * exp(0 - at[LEVEL] - ar[0, 5])
    scales = 1.0 + zero, exp(0 - ar[0, 4]), exp(0 - ar[0, 2])
    least = spread(1.0)
    for j in range(knots):
        lead, pull[j] = common * inverse[j] * stencil[j, 0], zero
        weight = rough[j + 2, 0] = lead * lead * scales[min(j, 2)]
        least = if_less(weight, least, weight, least)
        back = common / lead
        one = back * inverse[j - 1] * (ar[0, 0] if j > 1 else ar[0, 3]) if j else zero
        two = back * inverse[j - 2] * ar[0, 1] if j > 1 else zero
        rough[j + 2, 2] = stencil[j, 1] / stencil[j, 0] - one * stencil[j - 1, 0]
        rough[j + 2, 3] = (
            stencil[j, 2] / stencil[j, 0] - one * stencil[j - 1, 1] - two * stencil[j - 2, 0]
        )
        rough[j + 2, 4] = 0 - one * stencil[j - 1, 2] - two * stencil[j - 2, 1]
        rough[j + 2, 5] = 0 - two * stencil[j - 2, 2]

    extra[MISFIT] = eliminate(data.rows, data.unit, data.penalty, data.pivots) + extra[OUTSIDE]
    density = -0.5 * (
        log_determinant(data.pivots, data.penalty) + extra[FREEDOM] * log(extra[MISFIT])
    )
    differentiate(REACH, data.pivots, data.penalty, extra[FREEDOM] / extra[MISFIT], data.slopes)

    by_ar, by_common = scratch(1, 6)[0], zero
    for i in range(6):
        by_ar[i] = zero
    for j in range(knots):
        by_weight = slopes[j + 2, 0]
        by_common += 2 * by_weight
        pull[j] -= 2 * by_weight
        back = 1 / (inverse[j] * stencil[j, 0])
        for lag in range(1, min(j, 2) + 1):
            which, by = (lag - 1 if j > 1 else 3), zero
            for i in range(3):
                by -= slopes[j + 2, 1 + lag + i] * stencil[j - lag, i]
            by *= back * inverse[j - lag]
            by_ar[which] += by
            pull[j] += by * ar[0, which]
            pull[j - lag] -= by * ar[0, which]
        if j:
            by_ar[2 if j > 1 else 4] -= by_weight
    by_ar[5] = 0 - by_common
    share = by_common / total
    for j in range(knots):
        by_shape = pull[j] + share * power[j]
        for m in range(modes):
            sums[m] += prior.modes[j, m] * by_shape

    for lane in range(LANES):
        level = position[LEVEL, lane]
        data.extra[_LEVEL_PRIOR, lane] = log_level_prior(level, t)
        slope[LEVEL, lane] = (t[1] + t[2]) / (1 + math.exp((t[1] + t[2]) * (level - t[0]))) - t[2]
    level_density, level_slope = extra[_LEVEL_PRIOR], gradient[LEVEL]
    length, resonance = (at[LENGTH] - t[3]) / t[4], (at[RESONANCE] - t[5]) / t[6]
    density += level_density - 0.5 * (length * length + resonance * resonance)
    density += t[8] * (at[ROUGHNESS] - roughness / t[7])
    gradient[LEVEL], gradient[ROUGHNESS] = level_slope - by_common, t[8] * (1 - roughness / t[7])
    gradient[LENGTH], gradient[RESONANCE] = length / -t[4], resonance / -t[6]
    for i in range(6):
        gradient[LENGTH] += 1e6 * by_ar[i] * (ar[1, i] - ar[0, i])
        gradient[RESONANCE] += 1e6 * by_ar[i] * (ar[2, i] - ar[0, i])
    product = spread(1.0)
    for m in range(modes):
        (scale, share), z = _mode_scale(prior, m, variance), at[SHAPE + m]
        density -= 0.5 * share * z * z
        product *= share
        gradient[SHAPE + m] = sums[m] * scale - share * z
        if m:
            gradient[ROUGHNESS] += share * sums[m] * sizes[m] + (1 - share) * (share * z * z - 1)
    return if_less(1e-60, least, density + 0.5 * log(product), -math.inf)
