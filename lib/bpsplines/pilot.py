"""Quick fits without adaptation or randomness, which choose `fit`'s basis and starting point."""

import itertools
from dataclasses import dataclass

import numpy as np

from . import noise_prior, smoother
from ._kernel.curvature import FREEDOM, LENGTH, LEVEL, MISFIT, ROUGHNESS, Curvature
from ._kernel.hamiltonian import POSITION
from ._kernel.lanes import LANES
from ._kernel.variates import Generators
from .basis import Basis
from .observations import NOISE_FLOOR
from .smoother import Batch

LEVELS = np.r_[4:16, 17, 20, 23, 26.0]
LENGTHS = np.array([-5.5, -3.5])


@dataclass(frozen=True, eq=False)
class Pilot:
    basis: Basis
    batches: list[Batch]
    prior: Curvature
    score: float  # log marginal likelihood, comparable between bases
    level: float
    length: float
    variant: int
    sigma: float
    coefficients: np.ndarray


def run(
    rngs: Generators,
    basis: Basis,
    batches: list[Batch],
    levels: np.ndarray = LEVELS,
    lengths: np.ndarray = LENGTHS,
) -> Pilot:
    """Try each level and length with each variant of the data, and keep the best."""
    counts = batches[0][0].counts
    prior = smoother.curvature(basis, counts.sum())
    variants, cells = smoother.in_cells(batches, np.array([0, len(counts)]), NOISE_FLOOR, 1)
    chains = smoother.assemble(prior, variants, cells, noise_prior.constant(counts.sum()))
    chains.particle.point[POSITION, ROUGHNESS] = 0

    def score(candidates: np.ndarray) -> np.ndarray:
        survey = np.ascontiguousarray(candidates.reshape(-1, LANES, 4).swapaxes(1, 2))
        smoother.advance(rngs, chains, 0, survey=survey)
        scored = survey.swapaxes(1, 2).reshape(-1, 4)
        return scored[np.nanargmax(scored[:, 3])]

    best = score(np.array(list(itertools.product(levels, lengths, range(len(variants.rows)), [0]))))
    best = score(best + np.outer(np.linspace(-0.7, 0.7, 8), [1, 0, 0, 0]))
    chains.particle.point[POSITION, [LEVEL, LENGTH]], chains.variant[:] = best[:2, None], best[2]
    mean = smoother.advance(rngs, chains, 1).mean / LANES
    sigma = np.sqrt(chains.data.extra[MISFIT, 0] / chains.data.extra[FREEDOM, 0])
    # The kernel's flat prior is on the first two coefficients; make it one on intercept and slope.
    total = best[3] - np.log(basis.edges[1] - basis.edges[0])
    return Pilot(basis, batches, prior, total, best[0], best[1], int(best[2]), sigma, mean)
