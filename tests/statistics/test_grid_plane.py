"""The grid in two dimensions. `0*sin(x)` keeps a linear drift away from the closed form."""

import numpy as np
import pytest
from scipy import stats

from ergodrift.errors import ComputationError, NoInvariantLawError
from ergodrift.models.dynamics import from_expressions
from ergodrift.statistics.exact import exact_statistics

UNIT = [[1, 0], [0, 1]]


def system(drift, noise=UNIT, **more):
    return from_expressions(["x", "y"], drift, noise, **more)


def check(result, **expected):
    for name, values in expected.items():
        error = np.abs(result[name].values - values)
        assert (error <= np.minimum(1e-3, result[f"{name}_error"].values + 1e-6)).all(), name


@pytest.mark.parametrize("step", [None, 0.1])
@pytest.mark.parametrize(
    ("drift", "noise"),
    [
        (["-x + y + 3", "-x - y"], [[1, 0], [0.8, 0.6]]),
        (["y", "-x - 0.5*y"], [[0], [1]]),
        (["-x + y", "-x - y"], [[1, 0.01], [1, 0]]),
        (["y - x", "-8*y"], [[0], [4]]),
    ],
)
def test_linear_systems(drift, noise, step):
    exact = exact_statistics(system(drift, noise), [0.35, 2], step)
    grid = exact_statistics(
        system([f"{drift[0]} + 0*sin(x)", drift[1]], noise), [0.35, 2], step, delays=exact.delay.values
    )
    names = "mean", "covariance", "kurtosis", "cross_correlation", "autocorrelation_curve", "spectral_gap"
    check(grid, **{name: exact[name].values for name in names})
    spread = np.sqrt(exact.variance.values)[:, None]
    density = stats.norm.pdf(grid.position, exact["mean"].values[:, None], spread)
    assert grid.density.values * spread == pytest.approx(density * spread, abs=1e-3)


def boltzmann(energy):
    x = np.stack(np.meshgrid(*[np.linspace(-6, 6, 601)] * 2, indexing="ij")).reshape(2, -1)
    weights = np.exp(-energy(*x))
    return {"mean": np.average(x, axis=1, weights=weights), "covariance": np.cov(x, aweights=weights, ddof=0)}


def test_a_rotation_leaves_the_boltzmann_law():
    fx, fy = "(x - x**3 + 0.5*y + 0.2)", "(0.5*x - y)"
    result = exact_statistics(system([f"{fx} - {fy}", f"{fy} + {fx}"]))
    check(result, **boltzmann(lambda x, y: x**4 / 2 - x * x - x * y + y * y - 0.4 * x))


def test_underdamped_double_well():
    result = exact_statistics(system(["y", "x - x**3 - 0.5*y"], [[0], [0.5]]))
    check(result, **boltzmann(lambda x, y: x**4 - 2 * x * x + 2 * y * y))


def test_limit_cycles():
    ring = system(["x*(1 - x*x - y*y) - y", "y*(1 - x*x - y*y) + x"], [[0.3, 0], [0, 0.3]])
    check(exact_statistics(ring), **boltzmann(lambda x, y: (x * x + y * y - 1) ** 2 / 0.18))
    # For van der Pol's oscillator, E[d(xy)] = 0 gives E[x²] = E[y²].
    variance = exact_statistics(system(["y", "(1 - x**2)*y - x"], [[0], [0.7]])).variance.values
    assert variance[0] == pytest.approx(variance[1], rel=1e-3)


def test_a_far_well_is_found():
    check(
        exact_statistics(system(["-x + 2*max(x - 2.5, 0) - 2*max(x - 7.5, 0)", "-y"]), step=0.1), mean=[5, 0]
    )


def test_bounds_edges_and_heavy_tails():
    check(exact_statistics(system(["-x", "-y"], bounds={"x": [0, None]})), mean=[np.pi**-0.5, 0])
    check(
        exact_statistics(system(["-x", "-y"], [["sqrt(0.5 + 0.25*x**2)", 0], [0, 1]])), variance=[2 / 7, 0.5]
    )
    rivals = system(["x*(1 - x - 0.3*y)", "y*(1 - y - 0.3*x)"], [["0.3*x", 0], [0, "0.3*y"]])
    check(exact_statistics(rivals), mean=0.955 / 1.3)


def test_units_and_offsets_do_not_matter():
    drift = ["1e3*(y - 7)*0.08/300", "-1e3*((x - 50)*300/0.08 + y - 7) + 0*sin(x)"]
    result = exact_statistics(system(drift, [[0], [300 * 2e3**0.5]]))
    assert result["mean"].values == pytest.approx([50, 7])
    assert [*result.variance.values, result.spectral_gap] == pytest.approx([0.08**2, 300**2, 500], rel=1e-5)


def test_observables():
    result = exact_statistics(system(["-x", "-y"]), observables={"high": "x > 1", "product": "x*y"})
    high = stats.norm.sf(2**0.5)
    check(result, mean=[0, 0, high, 0], variance=[0.5, 0.5, high * (1 - high), 0.25])


@pytest.mark.parametrize("drift", ["0*sin(y)", "-x*exp(-x*x)", "-x + 0.01*x**3"])
def test_no_invariant_law(drift):
    with pytest.raises(NoInvariantLawError, match="paths leave"):
        exact_statistics(system([drift, "-y"]))


@pytest.mark.parametrize(
    ("dynamics", "step"),
    [
        (system(["-x", "-y + 0*sin(x)"], [[1], [0]]), None),
        (system(["y", "-x + 0*sin(x)"], [[0], [1]]), None),
        (system(["-x", "0.1*(0.1 - y)"], [[1, 0], [0, "0.5*sqrt(y)"]]), 0.01),
    ],
)
def test_what_cannot_be_resolved_is_refused(dynamics, step):
    with pytest.raises(ComputationError, match="simulation"):
        exact_statistics(dynamics, step=step)


def test_a_light_well_is_never_dropped():
    """Behind a high barrier the answer is right or refused, even if paths start in the wrong well."""
    drift = ["x - x**3 + 0.05", "-y"]
    law = boltzmann(lambda x, y: (x**4 / 2 - x * x - 0.1 * x + 1) / 0.04 + y * y)
    check(exact_statistics(system(drift, [[0.2, 0], [0, 1]], start=[-1, 0])), **law)
    with pytest.raises(ComputationError, match="do not settle"):
        exact_statistics(system(["x - x**3 + 0.02", "-y"], [[0.08, 0], [0, 1]], start=[-1, 0]))
