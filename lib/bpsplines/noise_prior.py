"""The ways in which `fit` lets the noise vary along x, and their prior weights."""

import math

import numpy as np

from ._kernel.stretches import NoisePrior
from .tune import T

_SHORTEST = 6  # points in a stretch
_FLOORS = np.array([1, 0.4, 0.15, 0.05, 0.015])  # a profile's sd is a floor plus a share up to 1


def cut_cells(counts: np.ndarray) -> np.ndarray:
    """Group the spans into cells of about equal counts; return the first span of each, and the end."""
    before = np.r_[0, np.cumsum(counts)]
    cells = min(T["cells"], before[-1] | 1)

    def from_left(before: np.ndarray) -> np.ndarray:
        wanted = np.arange(1, cells // 2 + 1) * before[-1]
        found = before[np.abs(cells * before - wanted[:, None]).argmin(axis=1)]
        return found

    marks = np.r_[from_left(before), before[-1] - from_left(before[-1] - before[::-1])]
    marks = np.unique(marks[(marks > 0) & (marks < before[-1])])
    # A run of empty spans is split down the middle.
    cuts = (np.searchsorted(before, marks) + np.searchsorted(before, marks, "right") - 1) // 2
    return np.r_[0, cuts, len(counts)]


def constant(count: int) -> NoisePrior:
    return NoisePrior(
        np.array([0.0, count]), np.ones((1, 1)), np.zeros(1), np.full((2, 2), -np.inf)
    )


def varying(
    counts: np.ndarray, heights: np.ndarray, positive: bool, may_be_constant: bool
) -> NoisePrior:
    """`counts` and `heights` are each cell's points and the pilot curve's mean there."""
    cells, before = len(counts), np.r_[0.0, np.cumsum(counts)]
    place = before[:-1] + counts / 2
    shapes = [(_share(place), T["p_x"] / 2), (_share(-place), T["p_x"] / 2)]
    if positive:  # zero means something, and noise in proportion to the curve is the usual case
        shapes.append((_share(np.r_[np.maximum(heights, 0), 0])[:-1], 0.6))
    else:
        shapes += [(_share(heights), T["p_level"] / 2), (_share(-heights), T["p_level"] / 2)]
    log_sd = np.log([floor + share for share, _ in shapes for floor in _FLOORS])
    weights = np.repeat([weight / len(_FLOORS) for _, weight in shapes], len(_FLOORS))
    if may_be_constant:
        log_sd, weights = (
            np.r_[log_sd, np.zeros((1, cells))],
            np.r_[weights, 1 - T["p_cut"] - weights.sum()],
        )
    profiles = np.exp(-2 * (log_sd - (log_sd @ counts)[:, None] / before[-1]))

    # Each cut has the same odds, so that there are two or three if there are any.
    sizes, odds = before - before[:, None], 2 / cells
    log_stretch = np.full(sizes.shape, -np.inf)
    allowed = (sizes >= _SHORTEST) & (sizes < before[-1])
    log_stretch[allowed] = [
        math.lgamma(1 + size / 2) + math.log(odds) for size in sizes[allowed].tolist()
    ]
    ways = np.linalg.inv(np.eye(cells + 1) - odds * allowed)[0, -1]
    if ways > 0:
        log_stretch[0] += math.log(T["p_cut"] / ways)
    return NoisePrior(
        before, profiles, np.log(weights) + math.lgamma(1 + before[-1] / 2), log_stretch
    )


def _share(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1)
