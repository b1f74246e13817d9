"""Variables without noise of their own, and paths that a wall throws back."""

import numpy as np
import pytest

import ergodrift
from auto_cases import blurred, drift_error, fit, notes, ou, relative_error, sampled

NEURON = ergodrift.SDE(["v", "w"], ["(v - v^3/3 - w)/0.3", "v + 1.05"], [[0], [0.3]], start=[-1, -0.6])
VAN_DER_POL = ergodrift.SDE(["x", "y"], ["y", "-x + (1 - x^2)*y"], [[0], [0.5]])
DUFFING = ergodrift.SDE(["x", "y"], ["y", "x - x^3 - 0.5*y"], [[0], [0.5]])
LORENZ = ["10*(y - x)", "x*(28 - z) - y", "x*y - 8/3*z"]


def lorenz(noise):
    return ergodrift.SDE(["x", "y", "z"], LORENZ, noise, start=[1, 1, 20])


def record(system, dt, n):
    """With so short a step that Euler's own error is below the rule's."""
    return system.simulate(5 + n * dt, 2e-5, seed=5, every=round(dt / 2e-5), threads=1).values[0, -n:]


@pytest.mark.parametrize(
    ("system", "dt"),
    [
        (NEURON, 0.01),
        (NEURON, 0.05),
        (VAN_DER_POL, 0.2),
        (DUFFING, 0.3),
        (lorenz([[3], [0], [0]]), 0.01),
        (lorenz((0.1 * np.eye(3)).tolist()), 0.01),
    ],
)
def test_absent_or_weak_noise_is_neither_memory_nor_measurement_noise(system, dt):
    x = record(system, dt, n := 10_000)
    model, variances = fit(x, dt), np.diag(system.diffusion(x[:1])[0])
    assert notes(model)["family"] == "polynomial"
    assert not {"measurement_noise", "markov_time", "memory"} & notes(model).keys()
    assert not notes(model)["warnings"]
    # Four standard errors of a mean square, and exactly zero where there is no noise.
    found = np.linalg.diagonal(model.diffusion(x))
    np.testing.assert_allclose(found, np.broadcast_to(variances, x.shape), rtol=4 * np.sqrt(2 / n))
    degenerate = variances == 0
    for fitted, true in zip(model.drift(x).T[degenerate], system.drift(x).T[degenerate], strict=True):
        assert relative_error(fitted, true) < 0.01


def test_measurement_noise_is_still_found_beside_a_variable_without_noise():
    model = fit(blurred(record(DUFFING, 0.05, 20_000), 0.02), 0.05)
    # In y the estimate of e² has the standard error (σ²δ + 2e²)/√n, which is 12% of e.
    np.testing.assert_allclose(notes(model)["measurement_noise"], 0.02, rtol=0.36)


def reflected_walk(dt, n, seed=0):
    """Brownian motion with drift −1 above a wall at 0, exactly: Skorokhod's map of each bridge's minimum."""
    rng = np.random.default_rng(seed)
    moves = -dt + np.sqrt(dt) * rng.standard_normal(n)
    free = np.cumsum(moves)
    lowest = free - (moves + np.sqrt(moves**2 + 2 * dt * rng.standard_exponential(n))) / 2
    return free - np.minimum.accumulate(np.minimum(lowest, 0))


@pytest.mark.parametrize(
    ("wall", "sign", "options"), [(0, 1, {}), (0, 1, {"bounds": {"x": (0, None)}}), (7, -1, {})]
)
def test_a_walls_push_is_no_part_of_the_drift(wall, sign, options):
    x = wall + sign * reflected_walk(dt := 0.02, n := 50_000)
    model = fit(x, dt, **options)
    assert notes(model)["family"] == "affine"
    assert not notes(model)["coarse"] and not notes(model)["warnings"]
    assert model.dynamics.bounds["x"][sign < 0] == pytest.approx(wall, abs=1e-3)
    assert model.drift(x[:, None]).mean() == pytest.approx(-sign, abs=3 / np.sqrt(n * dt))
    assert np.allclose(model.diffusion(x[:, None]), 1, rtol=4 * np.sqrt(2 / n))


def test_two_walls_and_a_second_variable():
    bounds, noise = {"x": (1, 3)}, [[1, 0], [0, 0.7]]
    system = ergodrift.SDE(["x", "y"], ["0.5 - 0.5*y", "x - 2 - y"], noise, bounds=bounds)
    model = fit(x := sampled(system, 0.02, 50_000), 0.02)
    assert model.dynamics.bounds == {"x1": pytest.approx((1, 3), abs=1e-3)}
    assert drift_error(model, system, x, 1000, 6) < 2.2


def test_rounded_samples_may_rest_on_a_wall():
    model = fit(reflected_walk(0.02, 50_000).round(2), 0.02)
    assert model.drift([0.5]).item() == pytest.approx(-1, abs=3 / np.sqrt(1000))
    assert notes(model)["family"] == "affine"


@pytest.mark.parametrize("dt", [0.05, 0.25])
@pytest.mark.parametrize("inflow", [0.3, 1])
def test_noise_that_fades_at_a_bound_is_no_wall(inflow, dt):
    system = ergodrift.SDE(["x"], [f"{inflow} - x"], [["sqrt(x)"]], bounds={"x": (0, None)})
    assert "reflected" not in " ".join(notes(fit(sampled(system, dt, 10_000), dt))["corrections"])


@pytest.mark.parametrize("dt", [0.01, 0.5])
def test_the_extremes_of_a_free_path_are_no_walls(dt):
    assert not fit(ou(1, 1, dt, 20_000), dt).dynamics.bounds


def test_a_reflected_model_has_the_exponential_law_and_the_steps_of_its_data():
    model = fit(x := reflected_walk(0.02, 150_000), 0.02)
    found = model.statistics()
    assert found.variance_low.item() < 0.25 < found.variance_high.item()
    own = model.simulate(3000, model.dynamics.step, every=round(0.02 / model.dynamics.step), threads=1)
    data, replica = ((np.diff(y)[y[:-1] < 0.04] ** 2) for y in (x, own.values[0, :, 0]))
    # Four standard errors of the difference between two means of squares.
    assert replica.mean() == pytest.approx(data.mean(), abs=4 * data.std() * np.sqrt(2 / len(data)))
