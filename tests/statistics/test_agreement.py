"""A long run agrees with the grid within its stated error, over random systems, steps, lags and observables.

ERGODRIFT_TEST_SYSTEMS sets how many systems each test draws.
"""

import os

import numpy as np
import pytest
from scipy.special import stdtrit

from ergodrift import SDE
from ergodrift.statistics.agreement import on_bins
from ergodrift.statistics.design import Design
from ergodrift.statistics.exact import exact_statistics
from ergodrift.statistics.results import LAYOUT
from random_systems import KINDS, random_system

SEEDS = range(int(os.environ.get("ERGODRIFT_TEST_SYSTEMS", 2 * len(KINDS))))
# The chance that a right program fails one of these tests, at any seed and in any number.
FALSE_ALARM = 1e-3
# Jumps come last: in the plane they take the grid half a minute.
OBSERVABLES = "x**2", "cos(2*x)", "tanh(x)*x", "x > 0.5", "abs(x - 0.3)"


def drawn(seed, chain):
    """A system, a step or None, lags that are seldom whole steps, and an observable."""
    sde, time, rng = random_system(seed)

    def times(low, high, digits, count):
        return [float(f"{time * 10**power:.{digits}g}") for power in rng.uniform(low, high, count)]

    step = times(-2.5, -1.3, 1, 1)[0] if chain else None
    lags = times(-2, 0.5, 2, rng.integers(1, 3))
    observable = rng.choice(OBSERVABLES if len(sde.variables) == 1 else OBSERVABLES[:3])
    return sde, step, lags, {"f": str(observable)}, time, rng


def assert_agree(run, grid, names, groups):
    scores = {
        name: abs(run[name] - grid[name].values)
        / (run[f"{name}_error"] + grid[f"{name}_error"].values + 1e-12)
        for name in names
    }
    count = len(SEEDS) * sum(score.size for score in scores.values())
    limit = stdtrit(groups - 1, 1 - FALSE_ALARM / (2 * count))
    assert not {name: worst for name, score in scores.items() if not (worst := float(score.max())) < limit}


@pytest.mark.parametrize("chain", [True, False], ids=["chain", "SDE"])
@pytest.mark.parametrize("seed", SEEDS)
def test_every_statistic(seed, chain):
    sde, step, lags, observables, time, _ = drawn(seed, chain)
    run = sde.statistics(lags, "simulation", step, observables=observables, duration=2500 * time, seed=seed)
    grid = exact_statistics(sde.dynamics, lags, step, observables, run["delay"].values)
    assert_agree(run, grid, LAYOUT.keys() - {"density"}, 64)
    assert (run["variance_error"] < 0.03 * run["variance"]).all()

    # The variables' densities, where a bin is visited often enough to have a standard error.
    positions = run["position"].values
    half = np.diff(positions[:, :2]) / 2
    grid = on_bins(grid, np.hstack([positions - half, positions[:, -1:] + half]))
    run, grid = (own.sel(variable=sde.variables) for own in (run, grid))
    assert_agree(run.where(run["density"] > 0.02 * run["density"].max("bin")), grid, ["density"], 64)


@pytest.mark.parametrize("seed", SEEDS)
def test_responses(seed):
    sde, step, lags, observables, _, rng = drawn(seed, chain=seed // len(KINDS) % 2)
    forcing = [0] * (len(sde.variables) - 1) + [str(rng.choice(["1", "x", "tanh(x)"]))]
    run = sde.response(forcing, lags, "simulation", step, observables=observables, seed=seed)
    grid = sde.response(forcing, lags, "grid", step, observables=observables)
    # The two methods choose different delays and bins for their curves.
    names = [*LAYOUT.keys() - {"density", "spectrum", "autocorrelation_curve"}, "response_function"]
    assert_agree(run, grid, names, 16)
    assert run["mean_error"].max() < 0.2 * max(abs(grid["mean"]).max(), abs(grid["variance"]).max())


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if KINDS[seed % len(KINDS)].__name__ != "_inertial"])
def test_passage_times(seed):
    """The grid has none for a variable without noise."""
    sde, _, rng = random_system(seed)
    start, target = [rng.uniform(0, 0.4), 0][: len(sde.variables)], f"x > {rng.uniform(0.6, 1.2):.2f}"
    run = sde.passage_time(start, target, "simulation", paths=4096, seed=seed)
    assert_agree(run, sde.passage_time(start, target, "grid"), ["time"], 32)
    assert run["time_error"] < 0.04 * run["time"]


def test_a_lag_that_the_wanted_spacing_does_not_divide():
    found = SDE.catalogue("cubic_well").statistics([0.25], "simulation", 0.002, duration=2000)
    assert abs(found["autocorrelation"] - 0.9367).item() < 4 * found["autocorrelation_error"].item() + 5e-5


def test_every_lag_is_a_whole_number_of_records():
    rng = np.random.default_rng(0)
    for _ in range(500):
        unit, gap, interval = (int(10 ** rng.uniform(0, 3)) for _ in range(3))
        lags, delays = unit * rng.integers(0, 9, rng.integers(3)), unit * gap * np.arange(5)
        design = Design(0.5, lags / 2, delays / 2, np.zeros(1), np.array([[0.0, 1]]), interval / 2)
        meter = design.meter(1, cost=1)
        assert set(meter.spacing * meter.products[:, 2]) == {0, *lags, *delays}


def test_a_kick_keeps_its_size_where_the_law_crowds_a_bound():
    crowded = SDE(["x"], ["0.2 - x"], [["sqrt(x)"]], bounds={"x": (0, None)})
    found = crowded.response(["1"], [0, 0.37, 1], "simulation").squeeze()
    assert (
        abs(found["response_function"] - np.exp(-found["lag"])) < 4 * found["response_function_error"]
    ).all()
