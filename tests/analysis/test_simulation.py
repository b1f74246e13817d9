"""`simulate` chooses a step that resolves the model, and says how much a given one biases the paths."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import ergodrift
from ergodrift import SDE
from examples import unchecked_fit

OU, WELL = SDE(["x"], ["-x"], [[1]]), SDE(["x"], ["x - x**3"], [[0.7]])
PATHS = 20_000
# The bias that a chosen step may have.
BIAS = 0.015
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("sde", "duration", "mean", "variance"),
    [
        (SDE(["x"], [0], [[1]]), 1, 0, 1),
        (SDE(["x"], [0], [[1]]), 1e-9, 0, 1e-9),
        (SDE(["x"], [2], [[1]]), 1e6, 2e6, 1e6),
        (SDE(["x"], ["x"], [[1]]), 3, 0, np.expm1(6) / 2),
        (SDE(["x"], ["0.05*x"], [["0.2*x"]], start=[1]), 2, np.exp(0.1), np.exp(0.2) * np.expm1(0.08)),
        (SDE(["x", "v"], ["v", 0], [[0], [1]]), 3, 0, 9),
        (SDE(["x", "v"], ["v", "-x"], [[0], [1]]), 4 * np.pi, 0, 2 * np.pi),
    ],
    ids=["Brownian", "brief", "drifting", "unstable", "geometric", "integrated", "undamped"],
)
def test_systems_that_never_settle_need_no_step(sde, duration, mean, variance):
    assert sde.simulate(duration).sizes["time"] > 50
    last = sde.simulate(duration, paths=PATHS, interval=duration).values[:, -1, 0]
    assert abs(last.mean() - mean) < 4 * np.sqrt(variance / PATHS) + 1e-3 * abs(mean)
    assert abs(last.var() / variance - 1) < 4 * np.sqrt(np.var((last - mean) ** 2) / PATHS) / variance + BIAS


def test_a_blow_up_after_the_end_does_no_harm():
    last = SDE(["x"], ["x^2"], [[0]], start=[1]).simulate(0.5).values[0, -1, 0]
    assert last == pytest.approx(2, rel=BIAS)


def test_a_far_start_is_stiffer_than_the_rest():
    first = SDE(["x"], ["-x**3"], [[0.01]]).simulate(0.5, start=[100], interval=0.5).values[0, -1, 0]
    assert first == pytest.approx(1, rel=BIAS)


@pytest.mark.parametrize("sde", [OU, SDE.catalogue("ornstein_uhlenbeck")], ids=["no step", "a rough step"])
@pytest.mark.parametrize("interval", [1, 1 / 3, 0.007])
def test_an_interval_gives_the_sde_at_those_times(sde, interval):
    paths = sde.simulate(1000 * interval, paths=1000, interval=interval, start=[1])
    np.testing.assert_allclose(paths["time"], interval * np.arange(1001), rtol=1e-12)
    x = paths.values[..., 0]
    shocks = x[:, 1:] - np.exp(-interval) * x[:, :-1]
    assert abs(shocks.var() / (-np.expm1(-2 * interval) / 2) - 1) < 4 * np.sqrt(2 / shocks.size) + 2 * BIAS


@pytest.mark.parametrize("interval", [None, 1])
@pytest.mark.parametrize(
    ("drift", "start", "variance"),
    [("-tanh(x)", 10, np.pi**2 / 12), ("-tanh(x)", 300, np.pi**2 / 12), ("-sign(x)", 0, 0.5)],
    ids=["flat at the start", "flat for long", "a jump"],
)
def test_a_drift_whose_slope_the_start_does_not_show(drift, start, variance, interval):
    paths = SDE(["x"], [drift], [[1]]).simulate(2000, paths=16, start=[start], interval=interval)
    each = (paths.sel(time=slice(500, None)) ** 2).mean("time").values
    assert abs(each.mean() - variance) < 4 * each.std() / 4 + BIAS * variance


def test_a_model_that_stiffens_after_the_pilot():
    ramp = SDE(["x", "a"], ["-a*x", 0.01], [[1], [0]], start=[0, 0.1])
    x, a = ramp.simulate(5000, interval=1, paths=16).values[:, -1000:].T
    assert abs((2 * a * x**2).mean() - 1) < 4 * np.sqrt(2 / x.size) + BIAS


def test_an_undamped_system_takes_short_steps_but_returns_few_states():
    paths = SDE(["x", "v"], ["v", "-x"], [[0], [0]], start=[1, 0]).simulate(300)
    assert paths.sizes["time"] < 50_000
    assert (paths[0, -1] ** 2).sum() == pytest.approx(1, abs=2 * BIAS)


def test_a_start_that_is_too_large_is_an_error_and_not_a_hang():
    with pytest.raises(ergodrift.DivergenceError):
        OU.simulate(1, 0.5, start=[1e200])


def test_a_step_and_an_interval_keep_some_of_the_same_states():
    some = WELL.simulate(10, 0.01, interval=0.25)
    np.testing.assert_array_equal(some.values, WELL.simulate(10, 0.01).values[:, ::25])


@pytest.mark.parametrize("options", [{}, {"interval": 0.5}])
def test_a_longer_run_with_more_paths_extends_a_shorter_one(options):
    short, long = WELL.simulate(5, paths=3, **options), WELL.simulate(500, paths=9, **options)
    np.testing.assert_array_equal(short.values, long.values[:3, : short.sizes["time"]])


@pytest.mark.parametrize("step", [0.3, 0.5, 1])
def test_a_long_step_says_how_much_it_biases_the_variance(step):
    with pytest.warns(UserWarning, match=f"interval={step:g} and no step") as caught:
        paths = OU.simulate(5000, step)
    assert paths.attrs["warning"] == str(caught[0].message)
    stated = int(re.search(r"variance of x is (\d+)% too high", paths.attrs["warning"])[1]) / 100
    # The chain's variance is 1/(2 − δ). The measurement is good to about 1% of it.
    assert 1 + stated == pytest.approx(2 / (2 - step), rel=0.04)


def test_short_steps_raise_no_alarm_and_long_ones_always_do():
    for seed in range(40):
        assert not OU.simulate(50, 0.08, seed=seed).attrs["warning"]
        assert not WELL.simulate(200, 0.04, seed=seed).attrs["warning"]
        assert not SDE(["x"], [0], [[1]]).simulate(20, 1, seed=seed).attrs["warning"]
        with pytest.warns(UserWarning, match="too high"):
            OU.simulate(50, 0.4, seed=seed)


def test_a_short_step_that_feeds_an_oscillation_is_noticed():
    """The chain's variance is 1/(1 − δ/γ) times the SDE's."""
    for step, bias in (0.01, 100), (0.004, 25):
        with pytest.warns(UserWarning, match=f"about {bias}% too high"):
            SDE(["x", "v"], ["v", "-x - 0.02*v"], [[0], [1]]).simulate(5000, step)


def test_a_monthly_model_at_monthly_intervals_has_its_own_variance():
    model = unchecked_fit(Path(__file__).parents[2] / "resources/elnino.csv")
    expected = model.statistics(intervals=False)["variance"][0].item()
    each = model.simulate(12000, paths=64, interval=1)[..., 0].var("time").values
    assert abs(each.mean() - expected) < 4 * each.std() / 8 + BIAS * expected
    with pytest.warns(UserWarning, match=r"variance of sst is \d\d% too high"):
        model.simulate(12000, step=1)


def test_a_model_that_was_learned_as_a_chain_keeps_to_its_step():
    model = unchecked_fit(OU.simulate(20_000, interval=0.5), learner="linear")
    assert model.simulate(100, interval=2).attrs["step"] == model.simulate(100).attrs["step"] == 0.5
    with warnings.catch_warnings(action="ignore"):
        assert "too low" in model.simulate(1000, 0.01).attrs["warning"]
        assert "a multiple of 0.5" in model.simulate(1000, interval=0.3).attrs["warning"]
