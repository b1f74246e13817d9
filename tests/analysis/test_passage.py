"""Passage times and metastable states, against quadrature and closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.linalg import eigvalsh_tridiagonal

from ergodrift import SDE, InputError


def by_quadrature(potential, diffusion, lowest, start, end):
    """For `potential` = −∫2b/σ², with a reflecting end at `lowest`."""

    def inner(y):
        return quad(lambda z: 2 * np.exp(potential(y) - potential(z)) / diffusion(z), lowest, y, limit=200)[0]

    return quad(inner, start, end, limit=200)[0]


def over_the_barrier(sigma):
    return by_quadrature(lambda x: (x**4 / 2 - x**2) / sigma**2, lambda x: sigma**2, -1 - 3 * sigma, -1, 1)


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.floats(0.1, 1.5), st.floats(-4, 4), st.sampled_from([-1, 1]))
def test_any_barrier_in_any_units_and_either_direction(sigma, exponent, side):
    unit = side * 10.0**exponent
    sde = SDE(["x"], ["x - x**3/u**2"], [[sigma * unit]], {"u": unit})
    found = sde.passage_time([-unit], "x/u > 1")
    assert found.attrs["method"] == "grid"
    assert found["time"].item() == pytest.approx(over_the_barrier(sigma), rel=1e-4)


@pytest.mark.parametrize(
    ("drift", "noise", "bounds", "start", "target", "expected"),
    [
        ("0", 1, None, 0.5, "abs(x) > 1", 0.75),
        ("0", 1, {"x": (0, None)}, 0, "x > 2", 4),
        ("0.5", 1, None, 0, "x > 2", 4),
        ("0", 1, None, 0, "x > 1", np.inf),
        ("-0.5", 1, None, 0, "x < -1", 2),
        ("0.5", 1, None, 0, "x < -1", np.inf),
        ("-x", 1, {"x": (-1, 1)}, 0, "x > 2", np.inf),
        ("-x", 1, None, 3, "x > 2", 0),
        ("x", "x", None, 1, "x > e", 2),
        (
            "1 - x",
            "sqrt(x)",
            {"x": (0, None)},
            1,
            "x > 2",
            by_quadrature(lambda x: 2 * (x - np.log(x)), abs, 0, 1, 2),
        ),
    ],
)
def test_closed_forms_on_the_line(drift, noise, bounds, start, target, expected):
    found = SDE(["x"], [drift], [[noise]], bounds=bounds).passage_time([start], target, "grid")
    assert found["time"].item() == pytest.approx(expected, rel=1e-3)


def test_the_plane_with_correlated_noise_and_with_a_round_target():
    sde = SDE(["x", "y"], ["x - x**3", "-y"], [[0.7, 0], [0.5, 0.5]])
    assert sde.passage_time([-1, 0], "x > 1", "grid")["time"] == pytest.approx(
        over_the_barrier(0.7), rel=3e-3
    )
    round_well = SDE(["x", "y"], ["-x", "-y"], np.eye(2).tolist())
    expected = quad(lambda r: np.expm1(r * r) / r, 0, 2**0.5)[0]
    assert round_well.passage_time([0, 0], "x^2 + y^2 > 2", "grid")["time"] == pytest.approx(
        expected, rel=5e-3
    )


@pytest.mark.parametrize(
    ("drift", "noise", "bounds", "start", "target"),
    [
        ("-x", 1, None, 0.2, "abs(x) > 1.5"),
        ("-x", 1, None, 0.9, "x > 1"),
        ("-x", 1, None, 0, "abs(x) > 0.05"),
        ("-x", 1, {"x": (0, None)}, 0, "x > 1.3"),
        ("1 - x", 1, {"x": (0, None)}, 1, "x <= 0"),
        ("0.6 - x", "sqrt(x)", {"x": (0, None)}, 0.5, "x > 2"),
    ],
    ids=["two sides", "a near target", "little room", "from a wall", "to a wall", "vanishing noise"],
)
def test_a_second_variable_that_does_not_act_on_the_first_changes_no_time(
    drift, noise, bounds, start, target
):
    line = SDE(["x"], [drift], [[noise]], bounds=bounds).passage_time([start], target, "grid")
    plane = SDE(["x", "y"], [drift, "-y"], [[noise, 0], [0, 1]], bounds=bounds)
    found = plane.passage_time([start, 0], target, "grid")
    assert found["time"].item() == pytest.approx(line["time"].item(), rel=1e-3)


@pytest.mark.parametrize(
    ("sde", "start", "target", "expected"),
    [
        (SDE(["x", "y", "z"], [0, 0, 0], np.eye(3).tolist()), [0, 0, 0], "x^2 + y^2 + z^2 > 1", 1 / 3),
        (SDE(["a"], [0], [[1]], periods={"a": (0, 2 * np.pi)}), [-2 * np.pi], "cos(a) < 0", np.pi**2 / 4),
    ],
)
def test_paths_in_three_variables_and_on_a_circle(sde, start, target, expected):
    found = sde.passage_time(start, target, paths=8000, threads=1)
    assert found.time_error < 0.012 * expected
    assert abs(found["time"] - expected) < 3 * found.time_error


@pytest.mark.parametrize(
    ("start", "target", "reason"),
    [
        ([0, 0], "x > 1", "2 entries"),
        ([0], "x", "no condition"),
        ([0], "y > 1", "unknown"),
        ([np.nan], "x > 1", "finite"),
    ],
)
def test_bad_questions_are_refused(start, target, reason):
    with pytest.raises(InputError, match=reason):
        SDE(["x"], ["-x"], [[1]]).passage_time(start, target)


def test_relaxation_times_are_those_of_the_schrodinger_operator():
    x, half = np.linspace(-3, 3, 3001), 0.49 / 2
    level, hop = (x - x**3) ** 2 / (4 * half) + (1 - 3 * x**2) / 2, half / (x[1] - x[0]) ** 2
    rates = eigvalsh_tridiagonal(level + 2 * hop, np.full(3000, -hop), select="i", select_range=(1, 3))
    found = SDE(["x"], ["x - x**3"], [[0.7]]).metastability()
    assert found.relaxation_time.values == pytest.approx(1 / rates, rel=1e-3)
    assert found.occupancy.values == pytest.approx([0.5, 0.5], abs=0.005)


def test_the_lifetimes_of_deep_wells_are_their_passage_times():
    sde = SDE(["x"], ["0.03 + x - x**3"], [[0.25]])
    found = sde.metastability()
    times = [sde.passage_time([-side], f"{side}*x > 0.8")["time"].item() for side in (1, -1)]
    assert found.lifetime.values == pytest.approx(times, rel=0.01)
    assert found.centre.values.ravel() == pytest.approx([-1, 1], abs=0.06)


@pytest.mark.parametrize(
    ("drift", "bounds", "count"),
    [("-x", None, 1), ("-x**3", None, 1), ("0", {"x": (0, 1)}, 1), ("-x*(x*x - 1)*(x*x - 4)/2", None, 3)],
)
def test_only_wells_count_as_states(drift, bounds, count):
    assert SDE(["x"], [drift], [[0.6]], bounds=bounds).metastability().sizes["state"] == count


def test_paths_find_the_wells_of_a_third_variable():
    found = SDE(["x", "y", "z"], ["-x", "-y", "z - z**3"], np.diag([1, 1, 0.6]).tolist()).metastability(
        threads=1
    )
    exact = SDE(["z"], ["z - z**3"], [[0.6]]).metastability()
    allowed = 4 * found.relaxation_time_error[0] + 0.01 * exact.relaxation_time[0]
    assert abs(found.relaxation_time[0] - exact.relaxation_time[0]) < allowed < 0.1 * exact.relaxation_time[0]
    assert np.sort(found.centre.sel(variable="z")) == pytest.approx(exact.centre.values.ravel(), abs=0.1)


def test_populations_that_never_die_out_have_passage_times_on_the_grid():
    noise, bounds = [["0.4*x", 0], [0, "0.3*y"]], {"x": (0, None), "y": (0, None)}
    pair = SDE(["x", "y"], ["x*(1 - x)", "y*(x - y)"], noise, bounds=bounds)
    found = pair.passage_time([0.5, 1], "x > 1.5", method="grid")["time"].item()
    # x does not depend on y.
    exact = by_quadrature(lambda x: 2 * (x - np.log(x)) / 0.16, lambda x: 0.16 * x**2, 0.01, 0.5, 1.5)
    assert found == pytest.approx(exact, rel=5e-3)
