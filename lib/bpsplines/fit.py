"""`fit`: the smoother with nothing to tune."""

import warnings
from typing import Any

import numpy as np

from . import noise_prior, pilot, smoother, warmup
from ._kernel.curvature import LENGTH, LEVEL, REACH
from ._kernel.hamiltonian import POSITION
from ._kernel.lanes import LANES
from ._kernel.smooth_chain import Chains, Trace
from ._kernel.variates import Generators
from .checks import generators, one_of
from .correlation import GRID, Series
from .curves import Curves
from .diagnostics import ConvergenceWarning
from .knots import Layout
from .observations import NOISE_FLOOR, Observations, observe
from .pilot import Pilot
from .positive import project
from .posterior import Posterior
from .reduction import by_span
from .sample import Sample
from .smoother import Batch
from .tune import T

MAX_SPANS = 600
MAX_ITERATIONS = 25_000
_KEPT = 1500  # draws a chain


def fit(
    x: Any,
    y: Any,
    *,
    sd: Any = None,
    noise: str = "auto",
    correlation: str | None = None,
    positive: bool = False,
    seed: Any = 0,
) -> Posterior:
    """Fit a smooth curve whose smoothness adapts along x. There is nothing to tune.

    It chooses its own knots and samples until the chains agree. If they never do, it issues a
    `ConvergenceWarning`, and the posterior says so wherever it is shown.

    Parameters
    ----------
    x, y : array_like, shape (n,)
        The data, in any order; x may be dates. Rows with a missing value are dropped and counted.
    sd : array_like, shape (n,), optional
        Known standard deviations, up to one estimated factor.
    noise : {"auto", "constant", "varying"}
        Whether the noise changes along x. "auto" lets the data decide.
    correlation : {None, "ar1"}
        "ar1" lets the noise at each point carry over to the next.
    positive : bool
        Keeps every curve and band at or above zero.
    seed : int, sequence of int or SeedSequence
    """
    one_of("noise", noise, "auto", "constant", "varying")
    one_of("correlation", correlation, None, "ar1")
    one_of("positive", positive, False, True, np.False_, np.True_)
    rngs, data = generators(seed, LANES), observe(x, y, sd, distinct=3)
    if positive and data.y.max() <= 0 and data.y.min() < 0:
        raise ValueError("positive=True, but no y is above zero")
    series = Series.of(data) if correlation else None
    start = _choose_basis(rngs, data, series)
    correlations = np.zeros(1)
    if series:
        start, correlations = _lay_correlations(rngs, series, start)
    chains, edges = _start_chains(rngs, data, start, len(correlations), noise, positive)

    warmup.warm_up(rngs, chains)
    trace = smoother.advance(rngs, chains, T["iters"], T["each"], warmup.leaps(chains))
    kept, iterations = _Kept(trace), T["iters"]
    while True:
        sample = kept.sample(data, correlations)
        curves = Curves(start.basis, data.standard[0], sample)
        if positive:
            curves = Curves(start.basis, 0.0, project(sample, start.basis, curves.centre), True)
        post = Posterior(data, curves, "fit", edges, judged=())
        found = post.diagnostics
        # A margin, since R-hat between the knots can be a little higher than at them.
        if (found.r_hat <= T["rhat"] and found.ess >= 500) or iterations >= MAX_ITERATIONS:
            break
        shortfall = max((found.r_hat - 1) / (T["rhat"] - 1), 500 / max(found.ess, 1))
        more = int(iterations * np.clip(1.3 * shortfall - 1, 0.5, 2))
        warmup.retune(rngs, chains, trace.points, 10 + more // 30)
        trace = smoother.advance(rngs, chains, more, T["each"], warmup.leaps(chains))
        kept.extend(trace)
        iterations += more
    post.iterations = iterations
    post.points = trace.points
    if not post.converged:
        warnings.warn(
            f"fit has {found} after {iterations} iterations", ConvergenceWarning, stacklevel=2
        )
    return post


def _choose_basis(rngs: Generators, data: Observations, series: Series | None) -> Pilot:
    """Start from a number of knots that suits n, and double it for as long as that pays."""
    layout = Layout(data.x)

    def trial(spans: int) -> Pilot:
        basis = layout.basis(spans)
        if series:
            batch = series.reduce(basis, np.array([0, 0.4, 0.7, 0.9]), np.ones(1))
        else:
            batch = by_span(data, basis, REACH, *data.standard), np.zeros(1)
        return pilot.run(rngs, basis, [batch])

    most = min(MAX_SPANS, layout.distinct // 2 if series else layout.distinct)
    spans = int(np.clip(T["kmul"] * layout.distinct**0.45, 5, 100))
    spans = min(spans, max(most, 3)) if series else spans
    best = trial(spans)
    while 1.4 * spans < most:
        spans = min(2 * spans, most)
        finer = trial(spans)
        if finer.score < best.score + T["grow"]:
            break
        best = finer
    return best


def _lay_correlations(rngs: Generators, series: Series, start: Pilot) -> tuple[Pilot, np.ndarray]:
    """Reduce the data for a grid of correlations, as fine as their posterior calls for."""

    def trial(grid: np.ndarray) -> tuple[Pilot, np.ndarray]:
        batches: list[Batch] = []
        for lags in series.families():
            for values in np.tanh(grid).reshape(-1, LANES):
                spans, log_scale = series.reduce(start.basis, values, lags)
                batches.append((spans, log_scale + np.log1p(-(values**2))))  # a uniform prior
        near = start.level + np.arange(-1.0, 2), np.array([start.length])
        return pilot.run(rngs, start.basis, batches, *near), grid

    best, grid = trial(GRID)
    centre = grid[best.variant % len(grid)]
    width = 0.05 + 8 * np.cosh(centre) / np.sqrt(len(series.x))
    if width < 0.4:
        best, grid = trial(centre + np.linspace(-width, width, len(GRID)))
    return best, np.tanh(grid)


def _start_chains(
    rngs: Generators, data: Observations, start: Pilot, family: int, noise: str, positive: bool
) -> tuple[Chains, np.ndarray | None]:
    counts, basis = start.batches[0][0].counts, start.basis
    cuts = np.array([0, len(counts)]) if noise == "constant" else noise_prior.cut_cells(counts)
    prior, floor, edges = noise_prior.constant(counts.sum()), NOISE_FLOOR, None
    if len(cuts) > 2:
        centre, scale = data.standard
        middles = basis.design((basis.edges[1:] + basis.edges[:-1]) / 2) @ start.coefficients
        sizes = np.add.reduceat(counts, cuts[:-1])
        heights = centre / scale + np.add.reduceat(middles * counts, cuts[:-1]) / sizes
        prior = noise_prior.varying(sizes, heights, positive, noise == "auto")
        # A run of equal values, such as zeros, must not pass for a stretch without any noise.
        floor, edges = max(floor, 0.01 * start.sigma), basis.edges[cuts[1:-1]]
    variants, cells = smoother.in_cells(start.batches, cuts, floor, family)
    chains = smoother.assemble(start.prior, variants, cells, prior)
    position = chains.particle.point[POSITION]
    position[:] = np.transpose([rng.normal(0, 0.3, len(position)) for rng in rngs])
    position[[LEVEL, LENGTH]] += [[start.level], [start.length]]
    chains.variant[:] = start.variant
    return chains, edges


class _Kept:
    """The draws so far, thinned evenly once they are many."""

    def __init__(self, trace: Trace) -> None:
        self.traces = [trace]

    def extend(self, trace: Trace) -> None:
        self.traces.append(trace)
        total = sum(t.noise.shape[1] for t in self.traces)
        while len(self.traces) > 2 and self.traces[0].noise.shape[1] < 0.2 * total:
            total -= self.traces.pop(0).noise.shape[1]  # a long run forgets how it began

    def sample(self, data: Observations, correlations: np.ndarray) -> Sample:
        scale = data.standard[1]
        total = sum(t.noise.shape[1] for t in self.traces)
        pick = np.linspace(0, total - 1, min(total, _KEPT)).astype(int)
        coefficients = np.concatenate([t.coefficients for t in self.traces], axis=1)[:, pick]
        noise = np.concatenate([t.noise for t in self.traces], axis=1)[:, pick]
        trace = {"sigma": scale / data.unit_sd / np.sqrt(noise[..., 0])}
        if noise.shape[2] > 3:
            trace["noise"] = trace["sigma"][..., None] / np.sqrt(noise[..., 2:])
        if len(correlations) > 1:
            trace["correlation"] = correlations[noise[..., 1].astype(int) % len(correlations)]
        mean = sum(t.mean for t in self.traces) / (LANES * total)
        return Sample(scale * mean, np.ascontiguousarray(scale * coefficients), trace)
