"""The experiments' numerics, against closed forms and independently computed values."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from ergodrift.errors import ComputationError
from ergodrift.models.catalogue import lookup
from ergodrift.models.dynamics import from_expressions
from ergodrift.statistics.grid.discretisation import discretise
from ergodrift.theory import bounds
from ergodrift.theory.counterexample import l2_error
from ergodrift.theory.eigenvalues import Eigenvalues
from ergodrift.theory.experiment import at_least, at_most, near
from ergodrift.theory.family import Family, chain_grid
from ergodrift.theory.one_step import ErgodicChain
from ergodrift.theory.perturbation import evolved, split
from ergodrift.theory.population import Population
from ergodrift.theory.response import linear_response
from ergodrift.theory.slopes import slope, slope_error
from ergodrift.theory.step_size import strong_errors

OU = from_expressions(**lookup("ornstein_uhlenbeck"))
DECAY, VARIANCE = 0.9, 1 / 1.9  # Of its chain at δ = 0.1.


def line(drift, diffusion=1.0, step=0.1):
    return from_expressions(["x"], [drift], [[diffusion**0.5]], step=step)


@pytest.mark.parametrize(("offset", "expected"), [(1, 0.238), (2, 0.0277), (3, 1.40e-3)])
def test_counterexample_s_l2_error(offset, expected):
    assert l2_error(offset) == pytest.approx(expected, rel=4e-3)


@pytest.mark.parametrize(
    ("forcing", "heat", "expected"), [("x", 0, 8.902368), ("sin(x)", 0, 3.264932), ("0", 1, 0.555276)]
)
def test_linear_response(forcing, heat, expected):
    grid = chain_grid(line("-x + 2*tanh(x)", step=0.01))

    def chain(e):
        return discretise(line(f"-x + 2*tanh(x) + {e}*{forcing}", 1 + heat * e), grid.axes, 0.01)

    assert linear_response(chain, grid.nodes**2).item() == pytest.approx(expected, rel=1e-5)


def test_two_point_split():
    """With b + εg for constant g the mean moves by m, so I₁ = (1 − aⁿ)m(1 + m) and I₂ = aⁿ(ε + m + m²)."""
    family, epsilon, steps = Family(OU, "1"), 0.01, np.array([0, 3, 20])
    grid, m, left = family.grid(epsilon), epsilon / (2 * VARIANCE), DECAY**steps
    true, moved = (evolved(each, family.z, 0.1 * steps) for each in (family.base, grid))
    kernel, measure = split(family.base, grid, true, moved, 1 + family.z)
    assert kernel.ravel() == pytest.approx((1 - left) * m * (1 + m), abs=1e-7)
    assert measure.ravel() == pytest.approx(left * (epsilon + m + m**2), abs=1e-7)


@pytest.mark.parametrize(("step", "looseness"), [(0.01, 2.97), (0.1, 2.68)])
def test_proposition_2_1(step, looseness):
    """For V = 1 + x², b_ε = −(1 − ε)x and σ_ε² = 1 + ε, every constant has a closed form."""
    a, epsilon, grid = 1 - step, 1e-4, chain_grid(line("-x", step=step))
    exact = bounds.Ergodicity(1, a, a**2, 1 - a**2 + step)
    gamma = step * epsilon * (2 * a + step * epsilon)
    chain = ErgodicChain(grid, x := grid.nodes[:, 0])
    assert chain.constants == pytest.approx(exact, rel=1e-3)

    found = chain.compare(discretise(line(f"-(1 - {epsilon})*x", 1 + epsilon), grid.axes, step))
    # The supremum in γ is reached at infinity, and the grid ends where x²/V is about 0.95.
    assert 0.95 * gamma < found.gamma <= gamma
    limit = exact.perturbation_bound(gamma, 1.0, np.inf)
    assert limit / found.error[-1, np.abs(x).argmin()].item() == pytest.approx(looseness, abs=0.01)
    assert exact.perturbation_bound(1 - a**2, 1.0, 1) == np.inf


def test_strong_error():
    """From 0 the linear chain is a weighted sum of the draws, so its error is a distance between weights."""
    paths, fine = 4000, np.arange(16 * 64)
    weights = [(1 - 0.1 * stride / 64) ** (fine // stride) for stride in (64, 32, 16, 1)]
    expected = [0.1 / 64 * ((each - weights[-1]) ** 2).sum() for each in weights[:-1]]
    measured = strong_errors(OU, 2, paths, np.random.default_rng(0)).mean(axis=(1, 2))
    assert measured == pytest.approx(expected, rel=4 * (2 / paths) ** 0.5)


def test_gaussian_eigenvalues():
    """Under a standard normal law they are powers of the golden ratio."""
    measured = Eigenvalues(system="ou").measure({"ou": OU}, 0).eigenvalue.sel(kernel="gaussian")[:8]
    assert measured.values == pytest.approx(((5**0.5 - 1) / 2) ** (2 * np.arange(8) + 1), rel=1e-3)


def test_population_draws_and_integrates():
    population = Population(OU, 0)
    # Records are half a correlation time apart, so about a quarter of them count as independent.
    error = 4 * (2 / (len(population.states) / 4)) ** 0.5
    assert population.mean_square(population.nodes) == pytest.approx(VARIANCE, rel=error)
    samples = population.draw(20_000, np.random.default_rng(0), step=0.01)
    assert (samples.labels + samples.states).var() == pytest.approx(100, rel=4 * (2 / 20_000) ** 0.5)


@pytest.mark.parametrize("count", [10, 10**4, 10**8])
def test_proposition_5_2_is_the_printed_one_unless_that_is_too_small(count):
    width, height, moment, risk = 256, 4.0, 20.0, 0.05
    b1, b2, root = 40 * height**2 + 240 * moment**2, 4 * (height + 8 * moment), count**0.5
    printed = b1 / root * (np.log(8 / risk**2) + width * np.log(np.log(2 / risk)))
    printed += b1 * width / root * (1 + np.log(4 * height * b2 / b1 * root / width))
    bound = bounds.network_estimation_bound(count, width, height, 100.0, risk)
    assert bound == pytest.approx(printed) if count == 10**8 else printed < 0 < bound


@pytest.mark.parametrize("dimension", [1, 2, 5])
def test_proposition_5_3_s_moments(dimension):
    squares = np.linspace(0, 1, 100_001)[1:] ** (2 / dimension)
    assert bounds.layer_moments(dimension) == pytest.approx((squares.mean(), squares.var()), rel=1e-3)


def test_theorem_1_s_exponent():
    assert bounds.risk_exponent(0.5, 0.5) * 2 / 3 == pytest.approx(0.296, abs=5e-4)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.floats(-3, 3), st.floats(1e-6, 1e6))
def test_slope_of_a_power(power, size):
    x = np.array([1.0, 3, 50])
    assert slope(xr.DataArray(size * x**power, {"x": x}), "x") == pytest.approx(power, abs=1e-9)


def test_slope_error_is_the_scatter_of_slopes():
    draws = np.random.default_rng(0).chisquare(8, (2000, 50, 3))
    values = xr.DataArray(draws, {"x": [1, 10, 100]}, ("trial", "replicate", "x"))
    scatter = slope(values.mean("replicate"), "x").std().item()
    assert slope_error(values, "x").mean().item() == pytest.approx(scatter, rel=4 / 4000**0.5)


def test_a_claim_holds_only_within_its_range():
    assert [near("", 1, value, 0.1).holds for value in (0.8, 1.05, 1.2)] == [False, True, False]
    assert (at_most("", 1, 2).holds, at_least("", 1, 2).holds) == (False, True)
    with pytest.raises(ComputationError, match="undefined"):
        near("a slope", 1, np.nan, 0.1)
