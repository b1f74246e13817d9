"""Printed equations, read back by `SDE`."""

from textwrap import fill

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from ergodrift import SDE, FitWarning, InputError, fit
from ergodrift.models.notation import symbols, with_error
from examples import unchecked_fit
from fit_cases import ou

RECORDS = {
    "double well": ("dx = (x - x^3) dt + 0.7 dW", {}),
    "far from zero": ("dx = (1e3*(x - 288) - 1e9*(x - 288)^3) dt + 0.02 dW; x(0) = 288", {}),
    "correlated": ("dx = (y - x) dt + dW1; dy = (-x - y) dt + 0.5 dW1 + 0.5 dW2", {}),
    "square root": ("dr = (1 - r) dt + 0.7*sqrt(r) dW; 0 ≤ r", {}),
    "growing noise": ("dx = -x dt + sqrt(0.5 + 0.3*x^2) dW", {"family": "affine"}),
    "angle": ("dp = -60*sin(p*pi/180) dt + 70 dW; p ∈ [0, 360), periodic", {"periodic": {"x": (0, 360)}}),
    "linear": ("dx = (y - x) dt + dW1; dy = (3 - y) dt + dW2", {"learner": "linear"}),
    "terms": ("dx = (x - x^3) dt + 0.7 dW", {"learner": "terms", "terms": [1, "x - x^3", "sin(x)"]}),
    "own": ("dx = (x - x^3) dt + 0.7 dW", {"model": SDE("dx = (a*x - x^3) dt + s dW; a = 2, s = 1")}),
}


@pytest.mark.parametrize("name", RECORDS)
def test_a_printed_model_is_the_model(name):
    text, options = RECORDS[name]
    step = 2e-5 if name == "far from zero" else 0.02
    x = SDE(text).simulate(30_000 * step, interval=step).values[0]
    model = unchecked_fit(x, step, **options)
    assert "±" in model.equations
    wrapped = "\n".join(fill(line, 40, break_on_hyphens=False) for line in model.equations.splitlines())
    low, high = np.quantile(x, [0.005, 0.995], axis=0)  # Beyond them a tail guard may begin.
    inner = x[((low < x) & (x < high)).all(axis=1)]
    for pasted in SDE(model.equations), SDE(wrapped), SDE(model.notes["equations"]["text"]):
        assert (pasted.dynamics.bounds, pasted.dynamics.periods) == (
            model.dynamics.bounds,
            model.dynamics.periods,
        )
        for own, other in (pasted.drift, model.drift), (pasted.diffusion, model.diffusion):
            assert np.linalg.norm(own(inner) - other(inner)) < 0.01 * np.linalg.norm(other(inner))


@pytest.mark.parametrize("name", ["lorenz63", "cubic_well"])
def test_a_written_model_comes_back_exactly(name):
    model = SDE.catalogue(name)
    pasted, x = SDE(model.equations), np.random.default_rng(0).standard_normal((5, len(model.variables)))
    assert np.array_equal(pasted.drift(x), model.drift(x))
    assert np.array_equal(pasted.diffusion(x), model.diffusion(x))
    assert np.array_equal(pasted.dynamics.start, model.dynamics.start)


def test_correlations_may_depend_on_the_state_and_arguments_override_the_text():
    text = "dx = -x dt + 2 dW_x\ndy = - dt + 3 dW_y\ndz = dW_z\na = 9\ncorr(dW_x, dW_y) = a*tanh(x)"
    model, r = SDE(text + "\ncorr(dW_z, dW_y) = 0.1 ± 0.2", parameters={"a": 0.5}), 0.5 * np.tanh(1)
    assert model.drift([[1, 0, 0]]).tolist() == [[-1, -1, 0]]
    assert model.diffusion([[1, 0, 0]])[0] == pytest.approx(
        np.array([[4, 6 * r, 0], [6 * r, 9, 0.3], [0, 0.3, 1]])
    )


def test_a_value_may_use_those_before_it():
    assert SDE("dx = a dt + dW; e = 0.1, a = 1/e; x(0) = a").drift([0]).item() == 10


def test_an_arc_across_the_cut_is_printed_with_its_range():
    model, x = (
        unchecked_fit(10 * ou(5000, 0.1) % 360, 0.1, learner="linear", periodic={"x": (0, 360)}),
        [350, 5],
    )
    formula = model.to_sympy()
    assert SDE(model.equations).drift(x) == pytest.approx(model.drift(x), rel=0.01)
    assert float(formula.drift[0].subs("x", 350)) == pytest.approx(model.drift([350]).item())


@pytest.mark.parametrize("options", [{}, {"learner": "linear"}, {"learner": "spectral"}])
@pytest.mark.parametrize(("offset", "units"), [(101_325, [1, 1]), (0, [1e-6, 1e7])])
def test_sympy_keeps_every_term_in_any_units(options, offset, units):
    truth = SDE("dx = (x - x^3 - y) dt + 0.6 dW1; dy = (x - y) dt + 0.6 dW2")
    x = offset + truth.simulate(300, interval=0.05).values[0] * units
    model = unchecked_fit(x, 0.05, **options)
    formula, inner = model.to_sympy(), x[np.linalg.norm((x - offset) / x.std(axis=0), axis=1) < 1.5][:20]
    drift = sympy.lambdify(formula.variables, formula.drift)
    assert np.array([drift(*state)[:, 0] for state in inner]) / units == pytest.approx(
        model.drift(inner) / units, abs=1e-6
    )


def test_a_printed_drift_is_an_expression():
    assert SDE(["x"], ["(1.5 ± 0.1)·x − (2e-1 ± 3e-2)·x⁴ + x⁻¹"], [[1]], start=[1]).drift(
        [2]
    ) == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dx = x - x^3 dt + dW", "any sum in brackets"),
        ("dx = -x dt + dW * 2", "any sum in brackets"),
        ("dx = -x dt dW", "any sum in brackets"),
        ("dx = -x dt + dW; dx = dW", "given twice"),
        ("dx = -a*x dt + dW", "unknown symbol 'a'"),
        ("dx = -x dt + dW; corr(dW, dW2) = 0.5", "no equation has dW2"),
        ("dx = dW1; dy = dW2; corr(dW1, dW2) = 1.5", "no noises can have"),
        ("dx = dW1; dy = dW2; x(0) = 1", "a start for each"),
        ("dx = -x dt + sqrt(a smooth function of the state) dW", "no short formula"),
        ("dx = dW1; dy = dW2; corr(dW1, dW2) = r; r = 1.5", "no noises can have"),
        ("dx = dW; corr(dW, dW) = 0.5", "two different noises"),
        ("dx = a dW; a = 2; -3", "no equation"),
        ("dx = a dW; a = 1/e, e = 0.1", "given before it"),
        ("dWind = dW; dy = 2 dWind", "change of a variable"),
        ("The model is good.", "no equation"),
        ("", "no equation"),
        ("dx = __import__('os') dt", "unknown function|not a formula"),
    ],
)
def test_a_wrong_text_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        SDE(text)


def test_an_undetermined_parameter_is_not_printed_as_an_estimate():
    with pytest.warns(FitWarning, match="cannot tell a and b apart"):
        model = fit(ou(2000, 0.1), 0.1, check=False, model=SDE("dx = -a*b*x dt + dW; a = 1, b = 2"))
    with pytest.raises(InputError, match="did not determine"):
        SDE(model.equations)


def test_columns_get_names_that_an_equation_takes():
    names = ["Nino3.4", "level (m)", "Nino3_4", "2m", "x²", "dt", "?"]
    plain = [name.text for name in symbols(names)]
    assert plain == ["Nino3_4_", "level", "Nino3_4", "x2m", "x_2", "xdt", "x"]
    table = pd.DataFrame({name: ou(500, 0.1, seed=k) for k, name in enumerate(names[:2])})
    model = unchecked_fit(table, 0.1, learner="terms", terms=["Nino3.4", "level"])
    assert SDE(model.equations).variables == ["Nino3_4", "level"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.floats(-1e12, 1e12), st.floats(1e-12, 1e12))
def test_a_number_is_printed_to_a_tenth_of_its_error(value, error):
    read = SDE(["x"], [f"({with_error(value, error).text})"], [[1]]).drift([0]).item()
    assert abs(read - value) <= 0.0501 * error + 1e-14 * abs(value)
