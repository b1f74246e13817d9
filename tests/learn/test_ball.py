import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from ergodrift.learn import learner_class
from ergodrift.learn.ball import NormBall, theorem_radius, within_ball
from ergodrift.learn.samples import Samples


def drift(x):
    return -x + 2 * np.tanh(x)


def well(count):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, (count, 1))
    return Samples(("x",), x, drift(x) + rng.standard_normal(x.shape) / 0.1**0.5, 0.1)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(0, 10**6), st.floats(-4, 8))
def test_weights_meet_the_conditions_for_a_minimum(seed, log_radius):
    rng, radius = np.random.default_rng(seed), 10**log_radius
    values = 10 ** rng.uniform(-13, 1, 20)
    cross = rng.standard_normal(20) * values**0.5
    weights = within_ball(values, cross, radius)
    if np.linalg.norm(cross / values) <= radius:
        assert weights == pytest.approx(cross / values)
    else:
        ridge = (cross / weights - values)[values.argmin()]
        assert ridge > 0
        assert (values + ridge) * weights == pytest.approx(cross)
        assert np.linalg.norm(weights) == pytest.approx(radius)


def test_weights_match_a_general_optimiser():
    values, cross = np.array([2, 0.5, 0.01]), np.array([1, -1, 0.3])
    inside = {"type": "ineq", "fun": lambda w: 1 - w @ w}
    best = minimize(lambda w: values @ w**2 - 2 * cross @ w, np.zeros(3), constraints=inside, tol=1e-12)
    assert within_ball(values, cross, 1) == pytest.approx(best.x, abs=1e-5)


@pytest.mark.parametrize(
    ("settling", "capacity", "gamma"),
    [(0.25, 0.5, 10**-1.5), (2, 0.5, 1e-4), (np.inf, 0.5, 1e-4), (1, 0.01, np.log(1e6) / 1e6)],
)
def test_radius_of_theorem_1(settling, capacity, gamma):
    assert theorem_radius(1e6, settling, 0.5, capacity) == pytest.approx(gamma ** (-1 / (capacity + 4)))


def test_the_fit_s_kernel_norm_is_the_radius():
    """The unit is the estimated size of the drift, whose standard error is σ/√(Nδ)."""
    samples = well(200_000)
    fitted = NormBall(radius=0.5).regress(samples, np.random.default_rng(0)).drift.inner
    norm = np.sqrt(fitted.weights.T @ fitted.features(fitted.features.landmarks) @ fitted.weights).item()
    size = np.sqrt((drift(samples.states) ** 2).mean())
    assert norm == pytest.approx(0.5 * size * 200_000 ** (4 / 27), rel=4 * (10 / 200_000) ** 0.5 / size)


def test_it_learns_a_double_well():
    samples, x = well(50_000), np.linspace(-2.9, 2.9, 200)[:, None]
    model = learner_class("ball")().fit(samples, np.random.default_rng(0))
    # Least squares on 12 modes errs by χ²₁₂·σ²/(Nδ), and χ²₁₂ stays below 40 in all but 1 of 10,000 cases.
    assert ((model.drift(x) - drift(x)) ** 2).mean() < 40 / 5000
    assert model.diffusion(x[:1]).item() == pytest.approx(1, abs=4 * (2 / 50_000) ** 0.5)


def test_units_do_not_matter():
    samples, x = well(2000), np.linspace(-2, 2, 9)[:, None]
    other = replace(samples, states=300 + 1e3 * samples.states, labels=samples.labels * 1e3 / 60, step=6.0)
    first, second = (NormBall(radius=1).fit(each, np.random.default_rng(0)) for each in (samples, other))
    assert second.drift(300 + 1e3 * x) * 60 / 1e3 == pytest.approx(first.drift(x), abs=1e-5)


def test_importing_it_does_not_import_scipy():
    code = "import sys, ergodrift.learn.ball; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
