"""Coarse, noisy, irregular, smooth, periodic and seasonal records, all with no options."""

import numpy as np
import pandas as pd
import pytest

import ergodrift
from auto_cases import (
    WELL,
    blurred,
    drift_error,
    fit,
    linear,
    notes,
    ou,
    rate_and_diffusion,
    relative_error,
    sampled,
)
from ergodrift.errors import InputError
from ergodrift.learn.angles import find_angles
from ergodrift.learn.auto.record.spikes import find_spikes
from ergodrift.series.options import ReadOptions
from ergodrift.series.read import read


def test_a_coarse_linear_series_gives_the_continuous_rates():
    model = fit(x := ou(1, 1, 0.5, 100_000), 0.5)
    assert rate_and_diffusion(model) == pytest.approx((1, 1), abs=0.025)
    assert model.statistics()["variance"].item() == pytest.approx(0.5, abs=0.01)
    # The answer is the logarithm of the fitted autoregression, to rounding.
    assert rate_and_diffusion(model)[0] == pytest.approx(
        -2 * np.log(np.polyfit(x[:-1], x[1:], 1)[0]), rel=1e-3
    )


def test_a_coarse_oscillator_is_exact_too():
    matrix, diffusion = np.array([[-0.3, 1.5], [-1, -0.6]]), np.array([[1, 0.3], [0.3, 0.5]])
    model = fit(linear(matrix, diffusion, 1.0, 50_000), 1.0)
    assert model.dynamics.jacobian(np.zeros((1, 2)))[0] == pytest.approx(matrix, abs=0.04)
    assert model.diffusion([0, 0])[0] == pytest.approx(diffusion, abs=0.04)


def test_a_step_that_forgets_everything_is_called_too_coarse():
    assert "too coarse" in notes(fit(ou(1, 1, 10, 5000), 10))["warnings"][0]


@pytest.mark.parametrize(
    ("dt", "n", "error", "coarse"),
    [(0.25, 20_000, 0, True), (0.01, 100_000, 0.1, False), (0.25, 20_000, 0.1, True)],
)
def test_coarse_sampling_and_noise_are_told_apart_and_removed(dt, n, error, coarse):
    x = sampled(WELL, dt, n)
    model = fit(blurred(x, error), dt)
    assert relative_error(model.drift(x), WELL.drift(x)) < (0.11 if error else 0.06)
    assert model.diffusion(x[:1]).item() == pytest.approx(0.49, rel=0.06 if error else 0.035)
    assert notes(model)["coarse"] == coarse
    # With coarse steps the noise is a twelfth of their variance, and its standard error is 5%.
    assert notes(model).get("measurement_noise", [0]) == pytest.approx([error], rel=0.15 if coarse else 0.02)


def test_very_coarse_steps_do_not_pass_for_noise_that_depends_on_the_state():
    model = fit(x := sampled(WELL, 0.35, 20_000), 0.35)
    assert notes(model)["description"].endswith("constant noise.")
    assert relative_error(model.drift(x), WELL.drift(x)) < 0.1


def test_heavy_noise_does_not_pass_for_noise_that_depends_on_the_state():
    x = sampled(WELL, 0.01, 100_000)
    model = fit(blurred(x, 0.3), 0.01)
    assert notes(model)["description"].endswith("constant noise.")
    assert drift_error(model, WELL, x, 1000, weights=4) < 2.2


def test_clean_records_are_left_alone():
    told = [notes(fit(ou(1, 1, 0.05, 2000, seed), 0.05)) for seed in range(40)]
    assert sum(bool(own["corrections"]) for own in told) <= 1


def test_irregular_steps_are_used_as_they_are():
    x = sampled(WELL, 0.004, 1_000_000)
    rows = np.unique(np.random.default_rng(0).integers(len(x), size=40_000))
    model = fit(pd.DataFrame({"time": 0.004 * rows, "x": x[rows, 0]}))
    assert drift_error(model, WELL, x, 4000, weights=4) < 2.2
    assert model.diffusion([0]).item() == pytest.approx(0.49, rel=0.025)
    assert "irregular" in notes(model)["corrections"][0]


@pytest.mark.parametrize("error", [0, 0.01])
def test_an_underdamped_well_is_learned_from_positions(error):
    truth = ergodrift.SDE(["x", "v"], ["v", "x - x**3 - 0.5*v"], [[0], [0.7]])
    states = sampled(truth, 0.05, 100_000)
    model, at_rest = fit(blurred(states[:, 0], error), 0.05), states[::20] * [1, 0]
    assert model.variables == ["x", "v_x"]
    assert model.drift(states[:9])[:, 0] == pytest.approx(states[:9, 1])
    assert relative_error(model.drift(at_rest), truth.drift(at_rest)) < 0.1
    assert model.dynamics.jacobian(states[::20])[:, 1, 1].mean() == pytest.approx(-0.5, rel=0.1)
    assert model.diffusion([1, 0])[0] == pytest.approx(np.diag([0, 0.49]), rel=0.1)
    assert notes(model).get("measurement_noise", [0]) == pytest.approx([error], rel=0.1)


def test_a_linear_oscillator_is_exact_from_coarse_positions():
    matrix, diffusion = np.array([[0, 1], [-1, -0.5]]), np.diag([0, 0.49])
    model = fit(linear(matrix, diffusion, 0.8, 30_000)[:, 0], 0.8)
    assert model.dynamics.jacobian(np.zeros((1, 2)))[0] == pytest.approx(matrix, abs=0.03)
    assert model.diffusion([0, 0])[0] == pytest.approx(diffusion, abs=0.03)


@pytest.mark.parametrize("white", [0, 0.09])
def test_an_oscillator_with_coloured_noise_has_its_autocorrelation(white):
    matrix = [[-0.3, 1, 1, 0], [-1, -0.3, 0, 1], [0, 0, -0.5, 0], [0, 0, 0, -2]]
    x = linear(matrix, np.diag([white, white, 0.25, 1]), 0.1, 50_000)[:, :2]
    lags, z = np.arange(1, 64, 4), (x - x.mean(axis=0)) / x.std(axis=0)
    found = fit(x, 0.1).statistics(0.1 * lags, intervals=False)["autocorrelation"].values[:2]
    assert pytest.approx(np.array([(z[k:] * z[:-k]).mean(axis=0) for k in lags]), abs=0.05) == found.T


def test_memory_that_no_hidden_variable_may_take_gives_a_longer_stride():
    truth = ergodrift.SDE(["x", "a"], ["x - x**3 + a", "-a/0.02"], [[0], [35]])
    x = sampled(truth, 0.01, 200_000)[:, :1]
    model = fit(x, 0.01, memory="none")
    assert 0.04 <= notes(model)["markov_time"] <= 0.64
    # Single steps would give a fifth of the white-noise limit.
    assert model.diffusion(x[::100]).mean() == pytest.approx(0.49, rel=0.2)


def test_an_angle_wraps_and_may_have_a_free_partner():
    truth = ergodrift.SDE(["x", "y"], ["0.3 - sin(x) + 0.5*y", "-y"], [[1, 0], [0, 1]])
    states = sampled(truth, 0.02, 50_000)
    degrees = np.column_stack([np.degrees(states[:, 0]) % 360, states[:, 1]])
    model = fit(degrees, 0.02, periodic={"x1": (0, 360)})
    found = model.drift(degrees[::20]) * [np.pi / 180, 1]
    assert np.mean((found - truth.drift(states[::20])) ** 2) * 2 < 2.2**2 * 6 / 1000
    assert model.drift([[0, 9], [0, 1]]) == pytest.approx(model.drift([[360, 9], [720, 1]]))
    path = model.simulate(500, threads=1).values[0]
    assert 0 <= path[:, 0].min() < 5 and 355 < path[:, 0].max() <= 360


@pytest.mark.parametrize("turn", [(-np.pi, np.pi), (0, 2 * np.pi), (-180, 180), (0, 360)])
def test_an_undeclared_angle_is_recognised_by_its_wraps(turn):
    length = np.ptp(turn)
    x = turn[0] + ou(1, 1, 0.1, 5000) * length / 8 % length
    model = fit(x, 0.1)
    assert model.dynamics.periods == {"x": turn}
    assert model.diffusion(x[::50]).mean() == pytest.approx((length / 8) ** 2, rel=0.08)


def test_what_only_spans_a_turn_is_no_angle():
    rng = np.random.default_rng(0)
    kelvin = np.where(rng.random(5000) < 0.01, 0, 325 + 5 * ou(1, 1, 0.1, 5000))
    for x in (kelvin, rng.uniform(0, 360, 5000), 180 + 180 * np.tanh(3 * ou(1, 1, 0.1, 5000))):
        assert not find_angles(read(x))


def test_a_forced_cycle_is_named_and_separated():
    time = 0.02 * np.arange(50_000)
    noise = ou(1, 0.5, 0.02, len(time))
    model = fit(x := noise + np.cos(time) + np.sin(time), 0.02)
    season = notes(model)["season"]
    assert season["period"] == pytest.approx(2 * np.pi, rel=1e-3)
    assert season["variance_explained"]["x"] == pytest.approx(1 / 1.125, abs=0.015)
    assert model.statistics()["variance"].item() == pytest.approx(0.125, rel=3 * np.sqrt(2 / 1000))
    rest = read(x, ReadOptions(dt=0.02)).without(model.dynamics.observation).values[:, 0]
    assert np.std(rest - noise) < 0.05


def test_two_cycles_and_a_harmonic_are_found_among_gaps():
    hours = np.arange(24 * 300.0)
    x = ou(0.2, 0.5, 1, len(hours)) + np.sin(2 * np.pi * hours / 168)
    x += 0.5 * np.cos(2 * np.pi * hours / 24) + 0.9 * np.sin(4 * np.pi * hours / 24)
    x[np.random.default_rng(1).random(len(x)) < 0.1] = np.nan
    assert sorted(notes(fit(x, 1))["season"]["periods"]) == pytest.approx([24, 168], rel=2e-3)


@pytest.mark.parametrize(("years", "amplitude"), [(2, 8), (30, 0.7)])
def test_dates_reveal_a_brief_or_weak_annual_cycle(years, amplitude):
    days = np.arange(365 * years)
    x = ou(0.2, 1, 1, len(days)) + amplitude * np.cos(2 * np.pi * days / 365.25)
    model = fit(pd.Series(x, pd.date_range("1990-01-01", periods=len(x))))
    assert notes(model)["season"]["periods"] == pytest.approx([365.25], rel=0.01)
    assert rate_and_diffusion(model)[0] == pytest.approx(0.2, abs=3 * np.sqrt(0.4 / len(x)))


def test_a_cycle_without_noise_is_refused():
    with pytest.raises(InputError, match="x is an exact cycle"):
        fit(np.sin(0.1 * np.arange(3000)), 0.1)


def test_a_limit_cycle_is_no_season():
    truth = ergodrift.SDE(["x", "y"], ["y", "-x + (1 - x**2)*y"], [[0.03, 0], [0, 0.03]])
    model = fit(x := sampled(truth, 0.02, 20_000), 0.02)
    assert "season" not in notes(model)
    assert relative_error(model.drift(x), truth.drift(x)) < 0.01


def test_a_trend_is_doubted_unless_it_is_removed():
    x = ou(1, 1, 0.1, 5000) + 0.002 * np.arange(5000)
    assert not notes(fit(x, 0.1))["stationary"]
    model = fit(x, 0.1, detrend=True)
    assert notes(model)["stationary"]
    assert notes(model)["trend"]["coefficients"]["x"] == pytest.approx([0.02], abs=1e-3)
    assert rate_and_diffusion(model) == pytest.approx((1, 1), abs=0.2)


SCATTERED = np.flatnonzero(np.random.default_rng(2).random(10_000) < 0.02)


@pytest.mark.parametrize(
    ("rows", "value"),
    [
        ([0, 7000, 9998, 9999], lambda x: x + 300),
        ([500, 501, 502], lambda x: x * np.array([3, -1, 4])),
        (SCATTERED, lambda x: x + 1.5),
        (SCATTERED, lambda x: 0),
        (range(3000, 3100), lambda x: 0),
        (range(3000, 4000), lambda x: x[0]),
    ],
    ids=["ends", "burst", "within the range", "dropouts", "a long dropout", "stuck"],
)
def test_glitches_are_gaps(rows, value):
    x = 20 + ou(1, 1, 0.01, 10_000)
    x[rows] = value(x[rows])
    model = fit(x, 0.01)
    # Good samples between two glitches go with them, and a stuck spell begins with a good one.
    assert set(rows[1:]) <= set(notes(model)["spikes"])
    assert len(notes(model)["spikes"]) <= 1.3 * len(rows)
    assert rate_and_diffusion(model) == (pytest.approx(1, abs=0.45), pytest.approx(1, abs=0.05))


def test_a_glitch_leaves_the_fit_as_it_was():
    x = ou(1, 1, 0.01, 50_000)
    clean = rate_and_diffusion(fit(x, 0.01))
    x[[0, 7000]] = -40, 300
    model = fit(x, 0.01)
    assert notes(model)["spikes"] == [0, 7000]
    assert rate_and_diffusion(model) == pytest.approx(clean, rel=0.01)


@pytest.mark.parametrize("decimals", [4, 12])
def test_stretches_filled_by_straight_lines_are_gaps(decimals):
    x, rows = ou(1, 1, 0.1, 20_000), np.arange(20_000)
    filled = (rows % 100 >= 40) & (rows % 100 < 60)
    found = find_spikes(read(np.interp(rows, rows[~filled], x[~filled]).round(decimals)))
    # A neighbour lies on the line by chance once in a hundred times, and both kinks are slight as often.
    assert len(set(found) ^ set(rows[filled])) < 0.05 * filled.sum()


@pytest.mark.parametrize("factor", [2, 4, 30])
def test_a_series_that_was_interpolated_throughout_is_refused(factor):
    x = np.interp(np.arange(500 * factor) / factor, np.arange(500), ou(1, 1, 0.5, 500))
    with pytest.raises(InputError, match=f"straight lines of {factor} steps"):
        fit(x, 0.5 / factor)


def test_glitches_can_be_kept():
    x = ou(1, 1, 0.1, 500)
    x[100] = 30
    assert notes(fit(x, 0.1))["spikes"] == [100]
    assert "spikes" not in notes(fit(x, 0.1, glitches="none"))


def test_wild_dynamics_are_no_glitches():
    rng, x = np.random.default_rng(0), ou(1, 1, 0.1, 20_000)
    wild = {
        "jumps": np.cumsum(x / 10 + (rng.random(len(x)) < 0.02) * rng.normal(0, 5, len(x))),
        "switches": np.cumsum(rng.random(len(x)) < 0.02) % 2 + x / 30,
        "bursts": np.exp(2 * x),
        "a transient": x + 30 * np.exp(-0.1 * np.arange(len(x))),
        "a floor": np.maximum(x, -1),
        "rounding": np.round(x),
        "fine rounding": np.round(x, 1),
        "a smooth path": np.sin(np.arange(len(x)) / 500) + np.sin(np.arange(len(x)) / 1234),
    }
    assert {name: find_spikes(read(own)) for name, own in wild.items()} == dict.fromkeys(wild, ())
