"""Carry draws of a curve to the nearest curves that are nowhere negative."""

import numpy as np

from .basis import Basis
from .sample import Sample


def project(sample: Sample, basis: Basis, centre: float) -> Sample:
    """Return draws with no negative coefficient, and so no negative value, and with no centre.

    Merely cutting a draw off at zero would add area wherever the curve runs along zero. So each
    is first lowered, by a share of the posterior sd, until the cut leaves its area as it was:
    its projection onto the non-negative curves of that area. Other draws are left alone.
    """
    raw = sample.coefficients.reshape(-1, basis.size) + centre
    weights, sd = basis.integrals(*basis.edges[[0, -1]]), raw.std(axis=0)
    drawn, bad = raw.copy(), np.flatnonzero(raw.min(axis=1) < 0)
    theta = raw[bad]
    areas = theta @ weights
    for _ in range(basis.size):  # each round zeroes more coefficients, or is the last
        excess, give = (
            np.maximum(theta, 0) @ weights - np.maximum(areas, 0),
            (theta > 0) @ (weights * sd),
        )
        if not (excess > 1e-9 * give).any():
            break
        theta -= np.divide(excess, give, np.zeros(len(bad)), where=give > 0)[:, None] * sd
    drawn[bad] = np.maximum(theta, 0)
    mean = np.maximum(sample.mean + centre + (drawn - raw).mean(axis=0), 0)
    return Sample(mean, drawn.reshape(sample.coefficients.shape), sample.trace)
