"""The grid in one dimension. `0*sin(x)` keeps a linear drift away from the closed form."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import quad

from ergodrift import SDE
from ergodrift.errors import ComputationError, NoInvariantLawError
from ergodrift.models.dynamics import from_expressions
from ergodrift.statistics.exact import applies, exact_statistics
from ergodrift.statistics.grid.discretisation import discretise
from ergodrift.statistics.grid.domain import choose_axes
from ergodrift.statistics.grid.modes import Modes

OU, WELL = "-x + 0*sin(x)", "-x + 2*tanh(x)"


def system(drift, noise=1, **more):
    return from_expressions(["x"], [drift], [[noise]], **more)


def check(result, tolerance, **expected):
    """Each value is within `tolerance`, and within the error that is reported."""
    for name, value in expected.items():
        assert abs(result[name].item() - value) <= min(tolerance, result[f"{name}_error"].item()), name


@pytest.mark.parametrize(
    ("drift", "step", "expected"),
    [
        (OU, 0.01, [0.502513, 0.366032]),
        (OU, 0.1, [0.526316, 0.348678]),
        (WELL, 0.01, [3.848011, 0.896408]),
        (WELL, 0.1, [3.845394, 0.892518]),
    ],
)
def test_reference_values(drift, step, expected):
    result = exact_statistics(system(drift), [1.0], step)
    assert [result.variance.item(), result.autocorrelation.item()] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("step", [None, 1e-6, 0.1, 1.5])
def test_every_statistic_matches_the_closed_form(step):
    exact = exact_statistics(system("-x"), [0, 0.25, 2], step)
    grid = exact_statistics(system(OU), [0, 0.25, 2], step, delays=exact.delay.values)
    for name in set(exact.data_vars) - {"density"}:
        if not name.endswith("_error"):
            assert grid[name].values == pytest.approx(exact[name].values, abs=1e-6), name
    density = stats.norm.pdf(grid.position, scale=np.sqrt(exact.variance.item()))
    assert grid.density.values == pytest.approx(density, abs=1e-4)


@pytest.mark.parametrize("a", [1, 2, 3, 4, 5])
def test_a_far_well_is_found(a):
    dynamics = system(f"-x + 2*max(x - {a}, 0) - 2*max(x - {3 * a}, 0)")
    check(exact_statistics(dynamics), 1e-5, mean=2 * a)
    for step in 0.01, 0.1:
        check(exact_statistics(dynamics, step=step), 2e-4, mean=2 * a)


@pytest.mark.parametrize("noise", [0.1, 0.05])
def test_the_gap_of_a_deep_double_well_is_kramers_rate(noise):
    result = exact_statistics(system("x - x**3", noise))
    assert result.spectral_gap.item() / (2**0.5 / np.pi * np.exp(-0.5 / noise**2)) == pytest.approx(
        1, abs=2 * noise**2
    )


@pytest.mark.parametrize(
    ("dynamics", "law", "gap"),
    [
        (system("0.1*(0.1 - x)", "0.5*sqrt(x)"), stats.gamma(0.08, scale=1.25), 0.1),
        (
            system("0.1*(0.1 - x)", "0.5*sqrt(x)", start=[0], bounds={"x": [0, None]}),
            stats.gamma(0.08, scale=1.25),
            0.1,
        ),
        (system("x*(1 - x)", "0.5*x"), stats.gamma(7, scale=0.125), 0.75),
        (system("-x", "sqrt(0.5 + 0.25*x**2)"), stats.t(9, scale=(2 / 9) ** 0.5), 1),
        (system("0.25 - x", "sqrt(x*(1 - x))"), stats.beta(0.5, 1.5), 1),
        (system("1/x - x", start=[1]), stats.maxwell(scale=0.5**0.5), 2),
        (system("-x", start=[0], bounds={"x": [0, None]}), stats.halfnorm(scale=0.5**0.5), 2),
        (system("0", bounds={"x": [0, 1]}), stats.uniform(), np.pi**2 / 2),
        (system("-sign(x)"), stats.laplace(scale=0.5), None),
    ],
)
def test_known_laws(dynamics, law, gap):
    result = exact_statistics(dynamics)
    mean, variance, skewness, kurtosis = law.stats("mvsk")
    check(result, 1e-6, mean=mean, variance=variance)
    check(result, 1e-3, skewness=skewness, kurtosis=kurtosis, **({"spectral_gap": gap} if gap else {}))
    x, half = result.position.values[0], np.diff(result.position[0])[0] / 2
    assert 2 * half * result.density.values[0] == pytest.approx(
        law.cdf(x + half) - law.cdf((x - half).round(12)), abs=2e-3
    )


def test_chains_with_state_dependent_noise():
    check(exact_statistics(system("-x", "sqrt(0.5 + 0.25*x**2)"), step=0.1), 1e-6, variance=0.5 / 1.65)
    root = exact_statistics(system("0.1*(0.1 - x)", "0.5*sqrt(x)"), [1], 0.01)
    check(root, 1e-5, mean=0.1, autocorrelation=0.999**100)
    # The mean of a step is zero: E[x] = E[x²].
    logistic = exact_statistics(system("x*(1 - x)", "0.5*x"), step=0.05)
    assert logistic.variance.item() == pytest.approx(logistic["mean"].item() * (1 - logistic["mean"].item()))


def test_moments_that_do_not_exist_are_not_invented():
    result = exact_statistics(system("-0.3*x", "sqrt(0.5 + 0.25*x**2)"))
    check(result, 1e-5, variance=0.5 / 0.35)
    assert np.isnan(result.kurtosis.item())
    with pytest.raises(ComputationError, match="infinite variance"):
        exact_statistics(system("-0.1*x", "sqrt(0.5 + 0.25*x**2)"))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(-6, 6), st.floats(-4, 4), st.sampled_from([0, -30, 625, 1e5]), st.sampled_from([None, 0.1]))
def test_units_and_offsets_do_not_matter(log_size, log_rate, offset, step):
    size, rate = 10**log_size, 10**log_rate
    z = f"(x/{size} - {offset})"
    dynamics = system(f"{rate * size}*(-{z} + 2*tanh({z}))", size * rate**0.5)
    result = exact_statistics(dynamics, [1 / rate], step and step / rate)
    found = [
        result["mean"].item() / size - offset,
        result.variance.item() / size**2,
        result.autocorrelation.item(),
    ]
    assert found == pytest.approx([0, 3.845394, 0.892518] if step else [0, 3.848349, 0.896815], abs=2e-6)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 10_000))
def test_errors_cover_kinked_drifts(seed):
    rng = np.random.default_rng(seed)
    kinks, sizes = rng.uniform(-2, 2, 3), rng.normal(size=3)
    dynamics = system(
        "-x" + "".join(f" + {c}*min(max(x - {k}, 0), 1)" for k, c in zip(kinks, sizes, strict=True))
    )
    x = np.linspace(-10, 10, 100_001)
    ramps = np.maximum(x[:, None] - kinks, 0) ** 2 - np.maximum(x[:, None] - kinks - 1, 0) ** 2
    weights = np.exp(-x * x + ramps @ sizes)
    check(exact_statistics(dynamics), 1e-6, mean=weights @ x / weights.sum())

    x = np.linspace(-7, 7, 701)
    inside = x[:, None, None] + np.linspace(-0.0095, 0.0095, 20)[:, None]
    means = x + 0.1 * dynamics.drift(inside.reshape(-1, 1)).reshape(len(x), -1).mean(axis=1)
    transition = np.exp(-((x - means[:, None]) ** 2) / 0.2)
    equations = (transition / transition.sum(axis=1, keepdims=True)).T - np.eye(len(x))
    equations[0] = 1
    result = exact_statistics(dynamics, step=0.1)
    assert (
        abs(result["mean"].item() - np.linalg.solve(equations, x == x[0]) @ x)
        < result.mean_error.item() + 2e-5
    )
    assert result.mean_error.item() < 5e-4


def test_observables():
    result = exact_statistics(system("-x"), [1], observables={"high": "x > 1", "square": "x**2", "one": "1"})
    check(result.sel(variable="high"), 1e-4, mean=stats.norm.sf(2**0.5))
    check(result.sel(variable="square"), 1e-5, mean=0.5, variance=0.5, autocorrelation=np.exp(-2))
    assert result.variance.sel(variable="one") == 0


@pytest.mark.parametrize(
    ("dynamics", "step", "reason"),
    [
        (system("-x*exp(-x**2/200)"), None, "vanishes"),
        (system("-x*exp(-x**2)"), 0.1, "vanishes"),
        (system("sin(x)"), None, "paths leave"),
        (system("-x + 0.001*x**3"), None, "outward"),
        (system("0", bounds={"x": [0, None]}), None, "vanishes"),
        (system("x*(0.1 - x)", "x"), None, "ends at 0"),
        (system("x - x**3"), 0.25, r"blows up, after about \de\+04 steps"),
        (system(OU), 2.5, "blows up"),
    ],
)
def test_no_invariant_law(dynamics, step, reason):
    with pytest.raises(NoInvariantLawError, match=reason):
        exact_statistics(dynamics, step=step)


def test_the_cubic_chain_at_a_small_step_is_near_its_sde():
    moments = [quad(lambda x, k=k: x**k * np.exp(x * x - x**4 / 2), -6, 6)[0] for k in (0, 2)]
    check(exact_statistics(system("x - x**3")), 1e-7, variance=moments[1] / moments[0])
    bias = [
        exact_statistics(system("x - x**3"), step=step).variance.item() - moments[1] / moments[0]
        for step in (0.01, 0.02)
    ]
    assert bias[1] / bias[0] == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize(("dynamics", "step"), [(system("x - x**3", 0.02), 0.1), (system("-x**3", 0), None)])
def test_what_cannot_be_resolved_is_refused(dynamics, step):
    with pytest.raises(ComputationError, match="simulation") as caught:
        exact_statistics(dynamics, step=step)
    assert not isinstance(caught.value, NoInvariantLawError)


@pytest.mark.parametrize(("forcing", "expected"), [("x", 8.902368), ("sin(x)", 3.264932)])
def test_the_poisson_equation_gives_the_linear_response(forcing, expected):
    axes = tuple(axis.resized(192) for axis in choose_axes(system(WELL), 0.01))
    grid, up, down = (discretise(system(f"{WELL} + {e}*{forcing}"), axes, 0.01) for e in (0, 1e-4, -1e-4))
    change = (up.generator - down.generator) / 2e-4
    assert grid.weights @ (change @ grid.poisson(grid.nodes[:, 0] ** 2)) == pytest.approx(expected, abs=2e-6)


def test_transition_evolution_and_passage_time():
    grid = discretise(system(OU), choose_axes(system(OU), 0.1), 0.1)
    x = grid.nodes
    bulk = np.abs(x[:, 0]) < 3
    assert grid.transition(x**2)[bulk] == pytest.approx(0.81 * x[bulk] ** 2 + 0.1, abs=1e-6)
    assert Modes(grid, x).evolve(1.0)[bulk] == pytest.approx(0.9**10 * x[bulk], abs=1e-6)

    free = system("0", bounds={"x": [0, 1]})
    grid = discretise(free, choose_axes(free))
    x = grid.nodes[:, 0]
    times = grid.accumulated(np.ones(len(x)), x > 0.5)
    assert times == pytest.approx(np.maximum(x[x > 0.5][0] ** 2 - x**2, 0), abs=1e-6)


def test_a_jump_in_the_noise_shows_in_the_error():
    check(exact_statistics(system("-x", "1 + (x > 0)")), 1e-3, mean=0, variance=1)


def test_a_root_at_a_bound_is_fully_truncated():
    """The overshoot is repaid by the drift, so the mean is kept. Reflection would double it."""
    result = exact_statistics(system("0.1*(0.1 - x)", "0.5*sqrt(x)", bounds={"x": [0, None]}), step=0.01)
    check(result, 1e-5, mean=0.1)
    assert result.position.min() > 0
    assert result.density.sum() * np.diff(result.position[0])[0] == pytest.approx(1, abs=1e-4)


def test_angles_are_left_to_simulation():
    assert not applies(replace(system("-x"), periods={"x": (-np.pi, np.pi)}))


@pytest.mark.parametrize(("size", "step"), [(0.8, 0.05), (0.8, 0.01), (1.2, 0.05)])
def test_a_chain_whose_fourth_moment_is_barely_finite_or_infinite_has_its_variance(size, step):
    found = SDE(["x"], ["-x"], [[f"{size}*sqrt(1+x^2)"]]).statistics(step=step, method="grid")
    assert found["variance"].item() == pytest.approx(size**2 / (2 - step - size**2), rel=1e-5)
