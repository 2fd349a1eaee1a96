"""The chain for `fit`: the prior's parameters with the curve integrated out, then curve and noise."""

import math
from typing import NamedTuple

import numpy as np

from .banded import DRAW, MEAN, Penalty, Rows, add_squares, draw, eliminate
from .collapsed import decide
from .compiler import entry, inner
from .curvature import (
    FREEDOM,
    LEVEL,
    MISFIT,
    OUTSIDE,
    Curvature,
    Evidence,
    log_level_prior,
    log_posterior,
)
from .hamiltonian import ACCEPTANCE, DENSITY, GRADIENT, POSITION, STEP, Particle, glide
from .lanes import LANES, view
from .stretches import NoisePrior, draw_precisions
from .variates import Generators, accepts, fill_normal, gamma, log_gamma, stride


class Variants(NamedTuple):
    """The data in cells, reduced once for each correlation that the noise may have."""

    rows: np.ndarray  # (variants, rows, reach + 3)
    misfit: np.ndarray  # (variants, cells)
    log_weight: np.ndarray  # (variants,) the prior, and the whitening's determinant
    family: int  # variants come in runs of this many rising correlations


class Chains(NamedTuple):
    """The model, and the state of four chains. Noise precisions are relative to their mean tau."""

    prior: Curvature
    noise_prior: NoisePrior
    variants: Variants
    data: Evidence
    particle: Particle
    variant: np.ndarray  # (2, LANES) each chain's; and the one before a proposal
    reach: np.ndarray  # (LANES,) of a step between variants
    precision: np.ndarray  # (cells, LANES)
    free: np.ndarray  # (2, LANES) count and sum of the free precisions
    cells: Rows  # the variant of each chain
    unpenalised: Penalty
    normal: np.ndarray  # (K, LANES)
    theta: np.ndarray  # (3, K, LANES), as `draw` fills it
    spare: np.ndarray  # (1, LANES)
    squares: np.ndarray  # (cells, LANES)
    work: np.ndarray  # for `draw_precisions`, and two more rows


class Trace(NamedTuple):
    points: np.ndarray  # (LANES, iterations, 2, parameters) position and gradient
    coefficients: np.ndarray  # (LANES, a multiple of iterations, K)
    noise: np.ndarray  # (LANES, draws, 2 + cells) tau, the variant, the relative precisions
    mean: np.ndarray  # (K,) sum of the conditional means


@inner
def _evaluate(chains: Chains) -> None:
    point, status = chains.particle.point, view(chains.particle.status)
    status[DENSITY] = log_posterior(chains.prior, chains.data, point[POSITION], point[GRADIENT])


@inner
def _gather(chains: Chains) -> None:
    rows, values = chains.variants.rows, chains.cells.values
    for r in range(values.shape[0]):
        for j in range(values.shape[1]):
            for lane in range(LANES):
                values[r, j, lane] = rows[chains.variant[0, lane], r, j]


@inner
def _refresh(chains: Chains) -> None:
    """Fold the cells into K rows under each chain's noise, and evaluate."""
    data, misfit = chains.data, chains.variants.misfit
    folded = eliminate(chains.cells, chains.precision, chains.unpenalised, data.rows.values)
    view(data.extra)[OUTSIDE] = folded
    for cell in range(misfit.shape[1]):
        for lane in range(LANES):
            own = misfit[chains.variant[0, lane], cell]
            data.extra[OUTSIDE, lane] += chains.precision[cell, lane] * own
    _evaluate(chains)


@inner
def _move_correlation(rngs: Generators, chains: Chains, gain: float) -> None:
    variant, log_weight, family = chains.variant, chains.variants.log_weight, chains.variants.family
    density = chains.particle.status[DENSITY]
    for lane in range(LANES):
        old = variant[1, lane] = variant[0, lane]
        chains.spare[0, lane] = density[lane] + log_weight[old]
        step = stride(rngs[lane])
        place = old % family + int(math.copysign(1 + abs(step) * chains.reach[lane], step))
        if 0 <= place < family:
            switch = rngs[lane].random() < 0.25
            variant[0, lane] = (place + (old // family + switch) * family) % len(log_weight)
    _gather(chains)
    _refresh(chains)
    for lane in range(LANES):
        ratio = density[lane] + log_weight[variant[0, lane]] - chains.spare[0, lane]
        moved = variant[0, lane] != variant[1, lane]
        if not decide(rngs[lane], ratio if moved else -math.inf, chains.reach, lane, gain):
            variant[0, lane] = variant[1, lane]
    _gather(chains)
    _refresh(chains)


@inner
def _draw_curve(rngs: Generators, chains: Chains) -> None:
    """Draw tau into `spare`, then the coefficients."""
    extra = chains.data.extra
    fill_normal(rngs, LANES, chains.normal)
    for lane in range(LANES):
        log_tau = log_gamma(rngs[lane], extra[FREEDOM, lane] / 2) - math.log(
            extra[MISFIT, lane] / 2
        )
        chains.spare[0, lane], sigma = math.exp(log_tau), math.exp(-log_tau / 2)
        for k in range(len(chains.normal)):
            chains.normal[k, lane] *= sigma
    draw(chains.data.pivots, chains.data.penalty, chains.normal, chains.theta)


@inner
def _draw_noise(rngs: Generators, chains: Chains) -> bool:
    """Redraw the cells' precisions given the curve. Return whether any chain's shape changed."""
    cells, counts, level = (
        len(chains.squares),
        chains.noise_prior.counts,
        chains.particle.point[POSITION, LEVEL],
    )
    squares, drawn, changed = chains.work[-1][:cells], chains.work[-2][:cells], False
    for cell in range(cells):
        for lane in range(LANES):
            chains.squares[cell, lane] = chains.variants.misfit[chains.variant[0, lane], cell]
    add_squares(chains.cells, chains.theta[DRAW], chains.squares)
    for lane in range(LANES):
        rng, tau = rngs[lane], chains.spare[0, lane]
        for cell in range(cells):
            squares[cell] = chains.squares[cell, lane]
        b = gamma(rng, chains.free[0, lane]) / (tau * chains.free[1, lane])
        count, total = draw_precisions(rng, chains.noise_prior, squares, b, chains.work, drawn)
        log_mean, flat = 0.0, True
        for cell in range(cells):
            log_mean += (counts[cell + 1] - counts[cell]) / counts[cells] * math.log(drawn[cell])
            flat &= (
                drawn[cell] == drawn[0]
                and chains.precision[cell, lane] == chains.precision[0, lane]
            )
        if flat:
            continue
        # The level is measured against the noise: keep the amplitude, and answer to its prior.
        new, mean = level[lane] + (log_mean - math.log(tau)) / 2, math.exp(log_mean)
        ratio = log_level_prior(new, chains.prior.tune) - log_level_prior(
            level[lane], chains.prior.tune
        )
        ratio -= (counts[cells] - 2 - chains.data.extra[FREEDOM, lane]) * (new - level[lane])
        if accepts(rng, ratio):
            level[lane], chains.free[0, lane], chains.free[1, lane] = new, count, total / mean
            for cell in range(cells):
                chains.precision[cell, lane] = drawn[cell] / mean
            changed = True
    return changed


@inner
def _record(chains: Chains, trace: Trace, index: int) -> None:
    for lane in range(LANES):
        for k in range(len(trace.mean)):
            trace.coefficients[lane, index, k] = chains.theta[DRAW, k, lane]
            trace.mean[k] += chains.theta[MEAN, k, lane]
        trace.noise[lane, index, 0] = chains.spare[0, lane]
        trace.noise[lane, index, 1] = chains.variant[0, lane]
        for cell in range(len(chains.precision)):
            trace.noise[lane, index, 2 + cell] = chains.precision[cell, lane]


@entry
def run(
    rngs: Generators, chains: Chains, leaps: int, gain: float, survey: np.ndarray, trace: Trace
) -> None:
    """Fill `trace`, with about `leaps` leapfrog steps an iteration; `gain` adapts the steps.

    First score each candidate in `survey` (candidates, 4, LANES), whose rows are a level, a
    length, a variant, and room for the log posterior. With no leaps the parameters stay put.
    """
    particle, iterations = chains.particle, trace.points.shape[1]
    for c in range(len(survey)):
        for lane in range(LANES):
            particle.point[POSITION, 0, lane], particle.point[POSITION, 1, lane] = (
                survey[c, 0, lane],
                survey[c, 1, lane],
            )
            chains.variant[0, lane] = int(survey[c, 2, lane])
        if c == 0 or len(chains.variants.rows) > 1:
            _gather(chains)
            _refresh(chains)
        else:
            _evaluate(chains)
        for lane in range(LANES):
            own = chains.variants.log_weight[chains.variant[0, lane]]
            survey[c, 3, lane] = particle.status[DENSITY, lane] + own
    _gather(chains)
    _refresh(chains)
    for iteration in range(iterations):
        if leaps:
            rate = gain / math.sqrt(1 + iteration / 3)
            glide(
                rngs, chains.prior, chains.data, particle, 1 + int(leaps * (0.4 + rngs[0].random()))
            )
            for lane in range(LANES):
                particle.status[STEP, lane] *= math.exp(
                    rate * (particle.status[ACCEPTANCE, lane] - chains.prior.tune[10])
                )
            if len(chains.variants.rows) > 1:
                _move_correlation(rngs, chains, rate)
            else:
                _evaluate(chains)
        for lane in range(LANES):
            for i in range(trace.points.shape[3]):
                for part in range(2):
                    trace.points[lane, iteration, part, i] = particle.point[part, i, lane]
        each = trace.coefficients.shape[1] // iterations
        for i in range(each):
            _draw_curve(rngs, chains)
            _record(chains, trace, iteration * each + i)
            if i == 0 and len(chains.precision) > 1 and _draw_noise(rngs, chains):
                _refresh(chains)
