"""`fit`'s model, set up on one basis for the compiled chain."""

import numpy as np

from ._kernel import smooth_chain
from ._kernel.banded import Rows, no_penalty
from ._kernel.curvature import FREEDOM, REACH, SHAPE, Curvature, Evidence
from ._kernel.hamiltonian import Particle
from ._kernel.lanes import LANES
from ._kernel.smooth_chain import Chains, Trace, Variants
from ._kernel.stretches import NoisePrior
from ._kernel.variates import Generators
from .basis import Basis
from .reduction import Spans, in_one_cell, merge
from .tune import T

Batch = tuple[Spans, np.ndarray]  # the data for some variants, one to a lane, and their log weights


def curvature(basis: Basis, count: int) -> Curvature:
    """The prior on x scaled to [0, 1], with amplitudes in units of sigma / sqrt(n)."""
    widths = np.diff(basis.edges) / (basis.edges[-1] - basis.edges[0])
    gaps = np.convolve(widths, np.ones(3) / 3)  # between Greville's abscissae
    local = np.convolve(widths, np.ones(2) / 2)
    stencil = np.c_[1 / gaps[1:], -1 / gaps[1:] - 1 / gaps[:-1], 1 / gaps[:-1]] / local[:, None]
    local[[0, -1]] *= 2
    log_spacing = np.log(local / np.median(local))
    # Designs are dense where people expect change: the amplitude starts as 1 / knot spacing.
    stencil *= (np.sqrt(count) * (local * len(widths)) ** T["gam"])[:, None]
    waves = np.arange(1, np.clip(len(widths) // T["jdiv"], 3, T["jmax"]) + 1)
    walk = (
        np.cos(np.pi * np.outer(np.linspace(0, 1, len(local)), waves))
        * np.sqrt(2)
        / (np.pi * waves)
    )
    modes = np.c_[T["gam_s"] * (log_spacing - log_spacing.mean()), walk]
    return Curvature(
        stencil, modes, T["info"] * (modes**2).mean(axis=0), np.array(list(T.values())[:11], float)
    )


def in_cells(
    batches: list[Batch], cuts: np.ndarray, floor: float, family: int
) -> tuple[Variants, Rows]:
    """Merge the spans between `cuts`. Each point adds `floor` squared to its cell's misfit."""
    rows, misfits = [], []
    for spans, log_weight in batches:
        merged = [merge(spans, 3, start, stop) for start, stop in zip(cuts, cuts[1:], strict=False)]
        rows.append(np.concatenate([cell.values for cell, _ in merged])[..., : len(log_weight)])
        misfits.append(np.array([misfit for _, misfit in merged])[:, : len(log_weight)])
    sizes = [len(cell.values) for cell, _ in merged]
    place = np.concatenate(
        [np.arange(stop + 3 - size, stop + 3) for stop, size in zip(cuts[1:], sizes, strict=True)]
    )
    values = np.concatenate(rows, axis=2).transpose(2, 0, 1)
    order = np.argsort(place, kind="stable")
    order = order[values[:, order, 0].max(axis=0) > 1e-60]  # a cell of few points has few rows
    misfit = np.concatenate(misfits, axis=1).T + floor**2 * np.add.reduceat(spans.counts, cuts[:-1])
    log_weights = np.concatenate([log_weight for _, log_weight in batches])
    variants = Variants(
        np.ascontiguousarray(values[:, order]), np.ascontiguousarray(misfit), log_weights, family
    )
    first = np.searchsorted(place[order], np.arange(cuts[-1] + 4))
    cell = np.repeat(np.arange(len(sizes)), sizes)[order]
    return variants, Rows(np.empty((len(order), REACH + 3, LANES)), first, cell)


def assemble(prior: Curvature, variants: Variants, cells: Rows, noise_prior: NoisePrior) -> Chains:
    knots, modes = prior.modes.shape
    size, parameters, count = knots + 2, SHAPE + modes, len(noise_prior.counts) - 1

    def lanes(*shape: int, value: float = 0) -> np.ndarray:
        return np.full((*shape, LANES), float(value))

    extra, penalty = lanes(4), no_penalty(size, REACH)
    extra[FREEDOM] = noise_prior.counts[-1] - 2 - min(T["sigp"], (noise_prior.counts[-1] - 2) / 2)
    rows, pivots, slopes = (lanes(size, REACH + 3) for _ in range(3))
    data = Evidence(
        in_one_cell(rows),
        extra,
        lanes(1, value=1),
        penalty,
        pivots,
        slopes,
        lanes(3, knots),
        lanes(2, modes),
    )
    metric = np.diag(np.where(np.arange(parameters) < SHAPE, 0.4, 1.0))
    particle = Particle(
        lanes(2, parameters), lanes(4, value=0.3), metric, lanes(2, parameters), lanes(parameters)
    )
    return Chains(
        prior=prior,
        noise_prior=noise_prior,
        variants=variants,
        data=data,
        particle=particle,
        variant=np.zeros((2, LANES), np.int64),
        reach=lanes(value=1),
        precision=lanes(count, value=1),
        free=lanes(2, value=1),
        cells=cells,
        unpenalised=no_penalty(size, REACH),
        normal=lanes(size),
        theta=lanes(3, size),
        spare=lanes(1),
        squares=lanes(count),
        work=np.zeros((count + 4, count + len(noise_prior.profiles) + 1)),
    )


def advance(
    rngs: Generators,
    chains: Chains,
    iterations: int,
    each: int = 1,
    leaps: int = 0,
    gain: float = 0,
    survey: np.ndarray | None = None,
) -> Trace:
    """Run the chains, with `each` draws of the curve an iteration."""
    size, draws = len(chains.normal), iterations * each
    trace = Trace(
        np.empty((LANES, iterations, 2, len(chains.particle.metric))),
        np.empty((LANES, draws, size)),
        np.empty((LANES, draws, 2 + len(chains.precision))),
        np.zeros(size),
    )
    survey = np.empty((0, 4, LANES)) if survey is None else survey
    smooth_chain.run(rngs, chains, leaps, float(gain), survey, trace)
    return trace
