"""Which records establish an invariant law."""

import numpy as np
import pytest

from ergodrift import SDE
from ergodrift.learn.stationarity import doubt
from ergodrift.series.record import Record


def accepted(records):
    series = (Record.even(["x"], x[:, None], 1.0) for x in records)
    return np.mean([doubt(own) is None for own in series])


def test_a_few_hops_between_wells_are_no_random_walk():
    paths = SDE(["x"], ["x - x**3"], [[0.45]]).simulate(300, 0.01, paths=100, every=10).values[..., 0]
    assert accepted(x for x in paths if x.min() < -0.8 and x.max() > 0.8) > 0.85


TOO_FEW_LAGS = pytest.mark.xfail(
    strict=True,
    reason="In 50 points, Akaike's criterion drops the lags that measurement noise needs. Ng and Perron's "
    "keeps them, but then refuses a quarter to a half of stationary records of that length.",
)


@pytest.mark.parametrize(
    ("length", "noise"), [(50, 0), pytest.param(50, 1, marks=TOO_FEW_LAGS), (2000, 0), (2000, 1)]
)
def test_random_walks_pass_no_more_often_than_the_test_s_level(length, noise):
    steps, errors = np.random.default_rng(0).standard_normal((2, 400, length))
    assert accepted(steps.cumsum(axis=1) + noise * errors) < 0.025 + 4 * np.sqrt(0.025 * 0.975 / 400)


@pytest.mark.parametrize("drift", ["0.3*x", "1 + 0.2*x", "0.2*x + tanh(x)"])
def test_a_record_that_runs_away_is_refused(drift):
    paths = SDE(["x"], [drift], [[0.5]]).simulate(15, 0.01, paths=100).values[..., 0]
    assert accepted(paths) < 0.025 + 4 * np.sqrt(0.025 * 0.975 / 100)
