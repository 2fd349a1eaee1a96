"""Estimates with their Monte Carlo standard errors."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Summary = Callable[[np.ndarray], np.ndarray]

_RESAMPLES = 200
_BATCHES = 20


class Measured(NamedTuple):
    value: float
    mcse: float

    def __str__(self) -> str:
        # Through float, so that 1200 does not print as 1.2e+03.
        value, mcse = float(f"{self.value:.3g}"), float(f"{self.mcse:.2g}")
        return f"{value:g}" if np.isnan(mcse) else f"{value:g} ± {mcse:g}"


def mean(values: ArrayLike) -> Measured:
    """The mean of independent values."""
    values = np.asarray(values, float)
    return Measured(values.mean(), values.std(ddof=1) / np.sqrt(len(values)))


def column_means(rows: ArrayLike) -> list[Measured]:
    """The mean of each column of independent rows."""
    return [mean(column) for column in np.asarray(rows).T]


def bootstrap(values: ArrayLike, statistic: Callable[[np.ndarray], float]) -> Measured:
    """Any statistic of independent rows. Rows are resampled whole, which keeps a pairing."""
    values = np.asarray(values, float)
    picks = np.random.default_rng(0).integers(len(values), size=(_RESAMPLES, len(values)))
    resampled = [statistic(values[pick]) for pick in picks]
    return Measured(statistic(values), float(np.std(resampled, ddof=1)))


def quantile(values: ArrayLike, level: float) -> Measured:
    """A quantile of independent values.

    Its error is the spread of the order statistics two binomial standard deviations to either
    side, which spans four standard errors.
    """
    values = np.asarray(values, float)
    reach = 2 * np.sqrt(level * (1 - level) / len(values))
    low, middle, high = np.quantile(values, np.clip([level - reach, level, level + reach], 0, 1))
    return Measured(middle, (high - low) / 4)


def medians(runs: Sequence[Mapping[str, float]]) -> dict[str, Measured]:
    """The median of each named measurement over independent runs."""
    return {name: quantile([run[name] for run in runs], 0.5) for name in runs[0]}


def means(runs: Sequence[Mapping[str, float]]) -> dict[str, Measured]:
    """The mean of each named measurement over independent runs."""
    return {name: mean([run[name] for run in runs]) for name in runs[0]}


def _average(rows: np.ndarray) -> np.ndarray:
    return rows.mean(axis=0)


def batches(draws: np.ndarray, statistic: Summary = _average) -> np.ndarray:
    """A statistic of each long run of a chain's draws (the first axis): nearly independent rows."""
    return np.array([statistic(batch) for batch in np.array_split(draws, _BATCHES)])


def batch_error(draws: np.ndarray, statistic: Summary = _average) -> np.ndarray:
    """The standard error of a statistic of a chain's draws, by default their mean."""
    return batches(draws, statistic).std(axis=0, ddof=1) / np.sqrt(_BATCHES)


def chain_mean(trace: np.ndarray) -> Measured:
    """The mean of a (chains, draws) trace."""
    return Measured(trace.mean(), float(batch_error(trace.ravel())))
