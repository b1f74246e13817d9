"""What `auto` makes of finely sampled records. Tolerances are three standard errors unless stated."""

import re

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scoreboard.named import KINDS

import ergodrift
from auto_cases import WELL, drift_error, fit, linear, notes, ou, rate_and_diffusion, relative_error, sampled
from ergodrift.errors import InputError
from ergodrift.learn.auto.learner import Auto
from ergodrift.learn.samples import Samples


def test_rates_follow_the_unit_of_time():
    x = ou(1, 1, 0.01, 200_000)
    seconds, milliseconds = (rate_and_diffusion(fit(x, dt)) for dt in (0.01, 10))
    assert seconds[0] == pytest.approx(1, abs=0.1)
    assert seconds[1] == pytest.approx(1, abs=0.02)
    assert np.divide(seconds, milliseconds) == pytest.approx([1000, 1000], rel=1e-9)


def test_a_double_well_has_its_zeros_and_its_variance():
    model = fit(sampled(ergodrift.SDE(["x"], ["x - x**3"], [[0.5]]), 0.05, 400_000), 0.05)
    grid = np.linspace(-1.6, 1.6, 3200)
    assert grid[np.flatnonzero(np.diff(np.sign(model.drift(grid)[:, 0])))] == pytest.approx(
        [-1, 0, 1], abs=0.03
    )
    assert model.statistics()["variance"].item() == pytest.approx(0.852, abs=0.015)
    assert notes(model)["family"] == "polynomial"
    assert notes(model)["stationary"]


@pytest.mark.parametrize(
    ("drift", "noise", "weights", "family"),
    [
        (["x - x**3"], [[0.7]], 3, "polynomial"),
        (["-x"], [["sqrt(0.5 + 0.25*x**2)"]], 2, "affine"),
        (["-x + sin(5*x)"], [[1.0]], 5, "kernel"),
        (["-3*tanh(3*x)"], [[1.5]], 5, "kernel"),
        (["x - x**3 - y", "x - y"], [[0.6, 0], [0, 0.6]], 7, "polynomial"),
    ],
)
def test_it_is_as_accurate_as_a_fit_that_is_told_the_form(drift, noise, weights, family):
    truth = ergodrift.SDE(list("xy")[: len(drift)], drift, noise)
    model = fit(x := sampled(truth, 0.01, 100_000), 0.01)
    assert drift_error(model, truth, x, 1000, weights) < 2.2
    assert relative_error(model.diffusion(x[::50]), truth.diffusion(x[::50])) < 0.03
    assert notes(model)["family"] == family
    assert notes(model)["corrections"] == notes(model)["warnings"] == []


def test_ten_variables_keep_only_their_own_terms():
    truth = ergodrift.SDE.catalogue("lorenz96", dimension=10)
    x = truth.simulate(105, 0.0002, every=50, threads=1).values[0, 500:]
    model = fit(x, 0.01)
    assert drift_error(model, truth, x, 100, weights=70) < 2.2
    assert notes(model)["family"] == "polynomial"


def test_many_weak_couplings_are_kept_together():
    matrix = 0.2 * np.random.default_rng(0).choice([-1, 1], (6, 6)) - np.eye(6)
    model = fit(x := linear(matrix, np.eye(6), 0.05, 5000), 0.05)
    # Each is about two standard errors. Least squares on them all has a mean squared error of 6 × 7 / T.
    assert np.mean((model.drift(x) - x @ matrix.T) ** 2) * 6 < 1.6 * 42 / 250
    assert model.statistics(intervals=False)["covariance"].values == pytest.approx(np.cov(x.T), abs=0.04)


def test_cubic_couplings_among_twelve_variables_are_found():
    """An affine drift is 39% off. Least squares on the true terms would be 14% off."""
    x = KINDS["ring-of-twelve"].record(0).values[:, 1:]
    truth = (sum((np.roll(x, side, axis=1) - x) ** 3 for side in (-1, 1)) - x) / 2
    assert relative_error(fit(x, 0.05).drift(x), truth) < 0.25


def test_coupled_variables_have_their_covariance_in_either_order():
    x = linear([[-1, 2], [0, -3]], np.diag([0.25, 1]), 0.05, 80_000)
    found = [
        fit(columns, 0.05).statistics(intervals=False)["covariance"].values for columns in (x, x[:, ::-1])
    ]
    # The relative error of a variance is about √(2/T) times the root of the correlation time.
    assert found[0] == pytest.approx(np.array([[7 / 24, 1 / 12], [1 / 12, 1 / 6]]), rel=0.08)
    assert found[1][::-1, ::-1] == pytest.approx(found[0], rel=1e-8)


@settings(derandomize=True, deadline=None, max_examples=4, phases=[Phase.generate])
@given(
    st.lists(st.floats(-6, 6), min_size=2, max_size=2), st.floats(-1e3, 1e3), st.sampled_from([0.02, 0.25])
)
def test_units_offsets_and_column_order_do_not_matter(exponents, offset, dt):
    truth = ergodrift.SDE(["x", "y"], ["tanh(3*x) - x - y", "x - y"], [["sqrt(0.3 + 0.2*x**2)", 0], [0, 0.6]])
    x, units = sampled(truth, dt, 3000), 10.0 ** np.array(exponents) * [1, -1]
    y = ((x + offset) * units)[:, ::-1]
    plain, changed = (fit(values, dt, bounds={}) for values in (x, y))
    assert changed.drift(y[::50])[:, ::-1] / units == pytest.approx(plain.drift(x[::50]), abs=1e-5)
    diffusion = changed.diffusion(y[::50])[:, ::-1, ::-1] / np.outer(units, units)
    assert diffusion == pytest.approx(plain.diffusion(x[::50]), abs=1e-5)


def test_no_step_joins_two_tracks():
    lengths = np.random.default_rng(0).integers(2, 60, 1500)
    rate, diffusion = rate_and_diffusion(
        fit([ou(1, 1, 0.01, n, seed) for seed, n in enumerate(lengths)], 0.01)
    )
    assert rate == pytest.approx(1, abs=3 * np.sqrt(2 / (0.01 * lengths.sum())))
    assert diffusion == pytest.approx(1, abs=3 * np.sqrt(2 / lengths.sum()))


def test_blanks_are_not_closed():
    x = ou(1, 1, 0.1, 100_000)
    x[np.random.default_rng(1).random(len(x)) < 0.3] = np.nan
    assert fit(x, 0.1).statistics([0.1])["autocorrelation"].item() == pytest.approx(0.905, abs=0.006)


def test_jumps_raise_the_noise_everywhere_and_shape_nothing():
    rng = np.random.default_rng(2)
    jumps = (rng.random(100_000) < 0.0175) * rng.normal(0, np.sqrt(2.5), 100_000)
    x = ou(0.5, 0.75, 0.01, 100_000) + np.convolve(jumps, np.exp(-0.005 * np.arange(3000)))[:100_000]
    model = fit(x, 0.01)
    assert notes(model)["description"] == "An affine drift with constant noise."
    assert rate_and_diffusion(model)[1] == pytest.approx(0.75**2 + (jumps**2).sum() / 1000, rel=0.02)


def test_pairs_from_a_chain_give_the_chain():
    truth = ergodrift.SDE(["x"], ["-x"], [[1]])
    with pytest.warns(UserWarning, match="biases"):
        x = truth.simulate(50_000, 0.5, threads=1).values[0]
    samples = Samples(("x",), x[:-1:2], (x[1::2] - x[:-1:2]) / 0.5, 0.5)
    model = ergodrift.SDE.from_dynamics(Auto().fit(samples, np.random.default_rng(0)))
    assert rate_and_diffusion(model) == pytest.approx((1, 1), abs=0.025)
    assert model.dynamics.step == 0.5
    assert notes(model)["corrections"] == []


@pytest.mark.parametrize("n", [50, 552])
def test_short_records_get_the_simplest_model(n):
    assert notes(fit(ou(1, 1, 0.1, n), 0.1))["description"] == "An affine drift with constant noise."


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (lambda x: [x[:3]], "too few"),
        (lambda x: [x, np.full(len(x), 0.1)], "x2 is constant"),
        (lambda x: [x, x], "x1 and x2 are copies"),
        (lambda x: [x, x[::-1], 2 * x - x[::-1] + 7], "x1 and x2 and x3 are copies or sums"),
        (lambda x: [np.roll(x, k) for k in range(21)], "at most 20"),
    ],
)
def test_what_cannot_be_learned_is_refused(columns, cause):
    x = np.column_stack(columns(ou(1, 1, 0.1, 500)))
    samples = Samples(tuple(f"x{k + 1}" for k in range(x.shape[1])), x[:-1], np.diff(x, axis=0), 1.0)
    with pytest.raises(InputError, match=cause):
        Auto().fit(samples, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"family": "affine"}, "An affine drift"),
        ({"family": "kernel"}, "A kernel drift"),
        ({"diffusion": "state"}, "depends on the state"),
        ({"sampling": "coarse"}, "by simulating each step"),
        ({"measurement_noise": {"x": 0.02}}, "standard deviation 0.02 in x"),
        ({"memory": "coloured"}, "coloured noise eta_x"),
        ({"memory": "second-order"}, "hidden velocity v_x"),
        ({"stride": 3}, "holds from times of 0.06"),
        ({"season": 7.0}, "cycle of period 7"),
        ({"detrend": True}, "trend was removed"),
    ],
)
def test_each_choice_can_be_made_by_hand(options, expected):
    told = notes(fit(sampled(WELL, 0.02, 8000), 0.02, **options))
    assert expected in " ".join([told["description"], *told["corrections"]])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bounds": {"y": (0, None)}}, "unknown variable 'y'"),
        ({"bounds": {"x": (0, None)}}, "lie outside"),
        ({"measurement_noise": {"y": 1}}, "unknown variable 'y'"),
        ({"periodic": {"x": (-4, 4)}, "bounds": {"x": (-5, 5)}}, "is periodic"),
        ({"stride": 200}, "Leave them out"),
        ({"season": 0.15}, "needs steps below"),
    ],
)
def test_options_that_cannot_suit_the_data_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        fit(ou(1, 1, 0.1, 500), 0.1, **options)


def test_an_affine_drift_far_from_zero_is_written_about_its_fixed_point():
    x = 300 + linear([[-1, 1], [-1, -1]], np.eye(2), 0.05, 20_000)
    for line in notes(fit(x, 0.05))["equations"]["text"][:2]:
        assert line.count("(x") == 2
        assert len(re.findall(" [+−] ", line.partition(" dt")[0])) == 3
