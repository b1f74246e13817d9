"""What holds for the fitted models themselves: stability, bounds, equations and uncertainty."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import chebyshev

import ergodrift
from auto_cases import WELL, fit, notes, ou, rate_and_diffusion, relative_error, sampled
from ergodrift.engine.ensemble import Ensemble
from ergodrift.learn.stationarity import doubt
from ergodrift.models.fields import Affine
from ergodrift.models.products import Products
from ergodrift.models.uncertainty import mode_count, perturbed
from ergodrift.models.varying import VaryingCorrelation
from ergodrift.series.read import read


def test_products_are_chebyshev_polynomials_times_harmonics():
    basis = Products(
        np.array([1.0, 0]), np.array([5.0, 360]), (False, True), ((0, 0), (9, 0), (2, 5), (0, 6))
    )
    x = np.random.default_rng(0).uniform([0, -400], [6, 400], (50, 2))
    polynomials, angle = (
        chebyshev.chebvander(np.clip((x[:, 0] - 3) / 2, -1, 1), 9).T,
        np.radians(x[:, 1] - 180),
    )
    expected = [polynomials[0], polynomials[9], polynomials[2] * np.sin(3 * angle), np.cos(3 * angle)]
    assert basis(x) == pytest.approx(np.column_stack(expected), abs=1e-12)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.floats(-3, 3), min_size=3, max_size=3))
def test_any_correlations_give_unit_variances_and_valid_ones_are_kept(pairs):
    sigma = VaryingCorrelation(Affine(np.zeros((3, 1)), np.array(pairs)), 3).sigma(np.zeros((1, 1)))[0]
    wanted = np.eye(3)
    wanted[np.tril_indices(3, -1)] = pairs
    assert np.diag(sigma @ sigma.T) == pytest.approx(1)
    if np.linalg.eigvalsh(wanted)[0] > 1e-3:
        assert np.tril(sigma @ sigma.T) == pytest.approx(wanted)


def test_correlations_may_depend_on_the_state():
    truth = ergodrift.SDE(["x", "y"], ["-x", "-y"], [[1, 0], ["0.8*tanh(x)", 0.6]])
    model = fit(x := sampled(truth, 0.01, 100_000), 0.01)
    assert relative_error(model.diffusion(x[::50]), truth.diffusion(x[::50])) < 0.03
    far = 1e3 * np.random.default_rng(0).standard_cauchy((200, 2))
    assert np.linalg.eigvalsh(model.diffusion(far)).min() >= 0


def test_models_of_short_records_stay_near_their_data():
    for seed in range(50):
        x = ou(1, 1, 0.1, 200, seed)
        model = fit(x, 0.1)
        path = model.simulate(20_000, 0.02, every=10, threads=1).values
        # The true process reaches about 5 standard deviations, or one range, from its mean.
        assert np.abs(path - x.mean()).max() < 2.5 * np.ptp(x)


@pytest.mark.parametrize("family", ["affine", "polynomial", "kernel"])
def test_even_an_explosive_record_gives_a_dissipative_lipschitz_drift(family):
    x = ergodrift.SDE(["x"], ["0.3*x"], [[0.5]]).simulate(12, 0.01, threads=1).values[0]
    model, far = fit(x, 0.01, family=family, bounds={}), np.array([-1e9, -1e6, 1e6, 1e9])
    slopes = model.drift(far)[:, 0] / far
    assert slopes.max() < 0
    assert slopes == pytest.approx(slopes[0], rel=0.01)
    assert not notes(model)["stationary"]


def test_square_root_noise_gives_a_model_that_stays_positive():
    rng, dt, x = np.random.default_rng(0), 0.2, [0.1]
    spread = 0.25 * -np.expm1(-0.1 * dt) / 0.4
    for _ in range(200_000):
        x.append(spread * rng.noncentral_chisquare(0.16, x[-1] * np.exp(-0.1 * dt) / spread))
    model = fit(np.array(x), dt)
    found, path = model.statistics(), model.simulate(20_000, paths=32, every=10, threads=1).values
    # Over T = 40,000 the standard errors of the mean and the variance are 8% and 13%.
    assert found["mean"].item() == pytest.approx(0.1, rel=0.24)
    assert found["variance"].item() == pytest.approx(0.125, rel=0.39)
    assert path.min() >= 0
    assert path.mean() == pytest.approx(found["mean"].item(), rel=0.08)
    assert model.diffusion([0, 0.1, 1])[:, 0, 0] == pytest.approx([0, 0.025, 0.25], rel=0.06)


def test_stated_bounds_are_kept():
    truth = ergodrift.SDE(["x"], ["0.5 - x"], [["sqrt(x*(1 - x))"]], bounds={"x": (0, 1)})
    path = fit(sampled(truth, 0.01, 50_000), 0.01, bounds={"x": (0, 1)}).simulate(2000, threads=1).values
    assert 0 <= path.min() < 0.01 and 0.99 < path.max() <= 1


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (0.7, 1e-4), (600, 30)])
def test_the_printed_drift_is_the_models_drift(offset, unit):
    truth = ergodrift.SDE(["x", "y"], ["0.4 + x - x**3 - y", "x - y + 0.5*x*y"], [[0.6, 0], [0, 0.3]])
    x = (sampled(truth, 0.02, 30_000) + offset) * unit
    model = fit(x, 0.02, bounds={})
    printed = ergodrift.SDE(model.equations)
    assert relative_error(printed.drift(x), model.drift(x)) < 0.02


def test_names_stay_text_in_latex():
    frame = pd.DataFrame({r"a_b & 5% \end{x}^": ou(1, 1, 0.1, 500)})
    latex = notes(fit(frame, 0.1))["equations"]["latex"][0]
    assert r"\text{a\_b \& 5\% \textbackslash{}end\{x\}\textasciicircum{}}" in latex


def test_the_modes_match_the_scatter_between_records():
    """The form is given, because averaging over forms widens the factors beyond the scatter."""
    truth, scores = np.array([1.0, 1.0]), []
    for seed in range(60):
        model = fit(ou(1, 1, 0.5, 1000, seed), 0.5, family="affine", diffusion="constant")
        found = np.array(rate_and_diffusion(model))
        shifted = (perturbed(model.dynamics, z) for z in np.eye(mode_count(model.dynamics)))
        changes = [rate_and_diffusion(ergodrift.SDE.from_dynamics(own)) - found for own in shifted]
        scores.append((found - truth) / np.linalg.norm(changes, axis=0))
    # The root mean square of 60 standard scores is 1 ± 0.09.
    assert np.sqrt(np.mean(np.square(scores), axis=0)) == pytest.approx([1, 1], abs=0.28)


def test_a_saved_model_keeps_its_coefficients_modes_and_notes(tmp_path):
    truth = ergodrift.SDE(["x"], ["x - x**3"], [["sqrt(0.4 + 0.3*x**2)"]])
    model = fit(x := sampled(truth, 0.02, 20_000), 0.02)
    model.save(tmp_path / "model.nc")
    loaded = ergodrift.load(tmp_path / "model.nc").dynamics
    z = np.random.default_rng(0).standard_normal(mode_count(loaded))
    a, b = perturbed(model.dynamics, z), perturbed(loaded, z)
    assert np.array_equal(a.drift(x), b.drift(x)) and np.array_equal(a.diffusion(x), b.diffusion(x))
    assert 0 < relative_error(a.drift(x), model.drift(x)) < 0.5
    assert loaded.notes == json.loads(json.dumps(notes(model)))
    assert np.isfinite(Ensemble([loaded, b], 0.01, 4, threads=1).record(100)).all()


def test_random_walks_are_doubted_and_long_records_are_not():
    walks = [doubt(read(np.random.default_rng(seed).normal(size=3000).cumsum())) for seed in range(200)]
    assert walks.count(None) <= 11  # The test's level is 2.5%.
    assert all(doubt(read(ou(1, 1, 0.05, 3000, seed))) is None for seed in range(50))
    assert doubt(read(sampled(WELL, 0.01, 100_000))) is None


def test_noise_hides_no_random_walk_and_fifty_correlation_times_suffice():
    steps = np.random.default_rng(0).normal(size=(2, 100, 1000))
    assert np.mean([doubt(read(x)) is None for x in steps[0].cumsum(axis=1) + 5 * steps[1]]) < 0.15
    assert np.mean([doubt(read(ou(1, 1, 1, 50, seed))) is None for seed in range(100)]) > 0.85


def test_the_options_load_without_the_numerics():
    code = "import sys, ergodrift.learn.auto.learner; print({'scipy', 'numba', 'xarray'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
