import numpy as np
import pytest
from scipy import signal

from bpsplines.compendium import montecarlo

REPEATS = 300


@pytest.mark.parametrize(
    "estimate",
    [
        montecarlo.mean,
        lambda values: montecarlo.quantile(values, 0.5),
        lambda values: montecarlo.quantile(values, 0.75),
        lambda values: montecarlo.bootstrap(values[:50], np.mean),
        lambda values: montecarlo.chain_mean(signal.lfilter([1], [1, -0.7], values)),
    ],
    ids=["mean", "median", "quartile", "bootstrap", "correlated chain"],
)
def test_a_standard_error_is_the_spread_over_repeated_runs(estimate):
    samples = np.random.default_rng(0).standard_normal((REPEATS, 2000))
    values, errors = np.transpose([estimate(sample) for sample in samples])
    # Four standard errors of a standard deviation.
    assert errors.mean() == pytest.approx(values.std(), rel=4 / np.sqrt(2 * REPEATS))
