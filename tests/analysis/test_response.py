"""The response, against published derivatives, quadrature and the fluctuation–dissipation relation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import simpson
from scipy.linalg import expm

from ergodrift import SDE, InputError, NoInvariantLawError

WELL = SDE(["x"], ["0.1 + x - x**3"], [[0.7]])


@pytest.mark.parametrize(
    ("forcing", "variance", "correlation"), [("x", 8.902368, 0.252259), ("sin(x)", 3.264932, 0.118521)]
)
def test_reference_values_of_the_tanh_well_s_chain(forcing, variance, correlation):
    found = SDE.catalogue("tanh_well").response([forcing], [1.0], step=0.01)
    assert found.variance.item() == pytest.approx(variance, rel=1e-4)
    assert found.autocorrelation.item() == pytest.approx(correlation, rel=1e-4)


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.floats(-0.3, 0.3), st.floats(0.3, 1.5), st.floats(-3, 3))
def test_means_shift_as_the_boltzmann_law_does_in_any_units(tilt, sigma, exponent):
    unit, x = 10.0**exponent, np.linspace(-4, 4, 4001)
    weights = np.exp(2 * (tilt * x + x**2 / 2 - x**4 / 4) / sigma**2)
    # The forcing cos x has the potential −sin x, and each mean moves by its covariance with that.
    expected = 2 / sigma**2 * np.cov([x, x > 0.5, np.sin(x)], aweights=weights, ddof=0)[:2, 2]
    sde = SDE(["x"], ["u*(a + x/u - (x/u)**3)"], [[sigma * unit]], {"a": tilt, "u": unit})
    found = sde.response(["u*cos(x/u)"], observables={"high": "x/u > 0.5"})
    assert found["mean"].values / [unit, 1] == pytest.approx(expected, rel=3e-3)


def test_fluctuation_dissipation():
    """In equilibrium, R(t) = −(2/σ²) dC/dt."""
    lags = np.array([0.3, 1, 4])
    before, after = (
        WELL.statistics(lags + shift).correlation_function[0, 0].values for shift in (-1e-3, 1e-3)
    )
    found = WELL.response(["1"], lags)
    assert found.response_function[0].values == pytest.approx(2 / 0.49 * (before - after) / 2e-3, rel=1e-3)
    assert found["mean"].item() == pytest.approx(2 / 0.49 * WELL.statistics().variance.item(), rel=1e-3)
    assert simpson(found.response_curve[0], x=found.delay) == pytest.approx(found["mean"].item(), rel=0.01)


def test_a_rotating_plane_against_finite_differences():
    def well(epsilon):
        return SDE(["x", "y"], ["x - x**3 - y + c*(1 + y)", "x - y"], [[0.6, 0], [0.2, 0.6]], {"c": epsilon})

    found, (more, less) = (
        well(0).response(["1 + y", "0"], [1]),
        (well(c).statistics([1]) for c in (0.02, -0.02)),
    )
    for name in "mean", "variance", "autocorrelation":
        difference = (more[name].values - less[name].values) / 0.04
        assert np.abs(found[name].values - difference).max() < 0.01 * np.abs(difference).max()


def test_a_linear_system_in_closed_form_and_by_simulation():
    matrix = np.array([[-1, 1, 0], [-1, -1, 1], [0, -1, -1.0]])
    sde = SDE(["x", "y", "z"], ["-x + y", "-x - y + z", "-y - z"], np.eye(3).tolist())
    shift, decay = -np.linalg.inv(matrix)[:, 0], expm(matrix)[:, 0]
    # Paths on the same noise differ by a constant here, so only the step's error is left.
    for options, tolerance in ({}, 1e-6), ({"paths": 32, "duration": 50, "threads": 1}, 3e-3):
        found = sde.response([1, 0, 0], [1], **options)
        assert found["mean"].values == pytest.approx(shift, abs=tolerance)
        assert found.response_function.values[:, 0] == pytest.approx(decay, abs=tolerance)


def test_simulation_agrees_with_the_grid_within_its_error():
    sde = SDE(["x"], ["-x - x**3"], [["sqrt(1 + 0.2*x**2)"]])
    exact, found = sde.response(["1 + x"], [0.5]), sde.response(["1 + x"], [0.5], "simulation", threads=1)
    for name in "mean", "variance", "autocorrelation", "response_function":
        assert found[f"{name}_error"].item() < 0.03 * abs(exact[name].item())
        allowed = 4 * found[f"{name}_error"].item() + 0.01 * abs(exact[name].item())
        assert found[name].item() == pytest.approx(exact[name].item(), abs=allowed)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"forcing": ["1", "0"]}, "2 entries"),
        ({"forcing": ["y"]}, "unknown symbol"),
        ({"forcing": ["log(x)"]}, "not finite"),
        ({"lags": [-1]}, "negative"),
        ({"path": 4}, "Did you mean 'paths'"),
    ],
)
def test_bad_questions_are_refused(arguments, reason):
    with pytest.raises(InputError, match=reason):
        WELL.response(**arguments)


def test_a_model_with_no_law_has_no_response():
    with pytest.raises(NoInvariantLawError):
        SDE(["x"], ["x"], [[1]]).response(["1"])


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_response_that_symmetry_forbids_is_exactly_zero(unit):
    found = SDE(["x"], [f"x - x**3/{unit}**2"], [[unit]]).response([unit], [1.0])
    assert found.variance.item() == found.autocorrelation.item() == 0
    # The law is exp(−2U + 2εx/unit), so the mean shifts by twice the variance.
    x = np.linspace(-4, 4, 2001)
    variance = np.average(x**2, weights=np.exp(x**2 - x**4 / 2))
    assert found["mean"].item() == pytest.approx(2 * variance * unit, rel=1e-3)
