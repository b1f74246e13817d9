import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ergodrift.errors import InputError, NoInvariantLawError
from ergodrift.models.catalogue import lookup
from ergodrift.models.dynamics import Dynamics, from_expressions
from ergodrift.models.fields import Affine
from ergodrift.models.noise import ConstantNoise
from ergodrift.statistics.exact import applies, exact_statistics

OU = from_expressions(["x"], ["-x"], [[1]])


def linear(matrix, offset, sigma):
    names = tuple(f"x{i}" for i in range(len(offset)))
    return Dynamics(names, Affine(matrix, offset), ConstantNoise(sigma), np.zeros(len(offset)))


@pytest.mark.parametrize(
    ("step", "variance", "correlation", "gap"),
    [(None, 0.5, np.exp(-1), 1), (0.01, 0.502513, 0.366032, 1.005034), (0.1, 0.526316, 0.348678, 1.053605)],
)
def test_reference_values(step, variance, correlation, gap):
    result = exact_statistics(OU, [1.0], step)
    found = [result[name].item() for name in ("variance", "autocorrelation", "spectral_gap")]
    assert found == pytest.approx([variance, correlation, gap], abs=1e-6)
    assert result.attrs["method"] == "grid"
    assert 5 < result.delay[-1] * gap < 7


def test_lags_and_delays_between_steps_are_interpolated():
    result = exact_statistics(OU, [0.25], 0.1, delays=0.25 * np.arange(20))
    assert result.autocorrelation.item() == pytest.approx((0.9**2 + 0.9**3) / 2)
    assert result.autocorrelation_curve[0, 1:3].values == pytest.approx([(0.9**2 + 0.9**3) / 2, 0.9**5])


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 10_000), st.integers(1, 6))
def test_chain_agrees_with_iterating_its_moments_in_any_units(seed, d):
    rng = np.random.default_rng(seed)
    matrix, offset, sigma = (
        0.3 * rng.normal(size=(d, d)) - 2 * np.eye(d),
        rng.normal(size=d),
        rng.normal(size=(d, 1)),
    )
    advance, mean, covariance = np.eye(d) + 0.1 * matrix, np.zeros(d), np.zeros((d, d))
    for _ in range(500):
        mean, covariance = (
            advance @ mean + 0.1 * offset,
            advance @ covariance @ advance.T + 0.1 * sigma @ sigma.T,
        )
    unit = 10.0 ** rng.uniform(-4, 4, d)
    result = exact_statistics(
        linear(matrix * np.outer(unit, 1 / unit), offset * unit, sigma * unit[:, None]), [0.2], 0.1
    )
    assert result["mean"].values / unit == pytest.approx(mean, abs=1e-9)
    lagged = result.correlation_function.values[..., 0] / np.outer(unit, unit)
    assert lagged == pytest.approx(advance @ advance @ covariance + np.outer(mean, mean), abs=1e-9)


def test_affine_observables_keep_the_closed_form():
    system = from_expressions(**lookup("ornstein_uhlenbeck", 5))
    assert applies(system, {"sum": "x1 + 2*x2 + 3"})
    assert not applies(system, {"square": "x1**2"})
    result = exact_statistics(system, observables={"sum": "x1 + 2*x2 + 3", "fixed": "4"}).sel(
        variable=["sum", "fixed"]
    )
    assert result["mean"].values == pytest.approx([3, 4])
    assert result.variance.values == pytest.approx([2.5, 0])
    assert (result.density * result.position.diff("bin")[:, 0].values[:, None]).sum(
        "bin"
    ).values == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("drift", "step", "reason"),
    [("0", None, "random walk"), ("0.1*x", None, "grows"), ("-x", 2.5, "unstable")],
)
def test_no_invariant_law(drift, step, reason):
    with pytest.raises(NoInvariantLawError, match=reason):
        exact_statistics(from_expressions(["x"], [drift], [[1]]), step=step)


@pytest.mark.parametrize("arguments", [{"lags": [-1]}, {"lags": [np.nan]}, {"step": 0}])
def test_bad_arguments(arguments):
    with pytest.raises(InputError):
        exact_statistics(OU, **arguments)


def test_three_nonlinear_variables_are_refused():
    with pytest.raises(InputError, match="simulation"):
        exact_statistics(from_expressions(**lookup("lorenz63")))
