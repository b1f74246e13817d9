import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ergodrift import SDE, InputError
from ergodrift.models.catalogue import CATALOGUE
from ergodrift.models.expressions import parse


def value(text, x=0.5, **parameters):
    return parse(text, ["x"], parameters)(np.array([[x]])).item()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x - x^3", 0.375),
        ("−x² + 2·x", 0.75),
        ("-2**2*x", -2),
        ("lambda*x", 1.5),
        ("1e-1*x + 2E1", 20.05),
        ("x**-2 + x**0", 5),
        ("(x - 1)**3", -0.125),
        ("max(x, 1) + min(x, 1)*(x > 0)", 1.5),
        ("atan2(x, x)/pi", 0.25),
        ("x +\n  1", 1.5),
    ],
)
def test_formulas_read_as_people_type_them(text, expected):
    assert value(text, **{"lambda": 3}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').getcwd()", "only numbers|not a formula"),
        ("x.real", "only numbers|not a formula"),
        ("[x][0]", "only numbers"),
        ("(lambda: 1)()", "not a formula"),
        ("open(x)", "unknown function 'open'"),
        ("tanhh(x)", "Did you mean 'tanh'"),
        ("k*x", "unknown symbol 'k'"),
        ("2x", r"write products with \*"),
        ("x # + 1", "not a formula"),
        ("sin(x, x)", "takes 1"),
        ("9**9**9**9", "not a finite number"),
        ("", "not a formula"),
        ("(" * 1000 + "x" + ")" * 1000, "not a formula|nested too deeply"),
        ("x+" * 10_000 + "x", "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_refused_by_name(text, message):
    with pytest.raises(InputError, match=message):
        value(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("d1.x*d1.x2", 6), ("area - area [m²] + area [m^2]", 5), ("x-1", 6), ("x*2", 14), ("T (K) - T (C)", 4)],
)
def test_columns_are_named_as_their_file_spells_them(text, expected):
    columns = {"d1.x": 2, "d1.x2": 3, "area [m²]": 5, "x": 7, "x-1": 11, "2": 13, "T (C)": 19, "T (K)": 23}
    assert parse(text, list(columns), {})(np.array([[*columns.values()]])).item() == expected


def _combine(parts):
    operators = {"+": float.__add__, "-": float.__sub__, "*": float.__mul__}
    binary = st.builds(
        lambda a, sign, b: (f"({a[0]}){sign}({b[0]})", operators[sign](a[1], b[1])),
        parts,
        st.sampled_from(sorted(operators)),
        parts,
    )
    functions = st.sampled_from(["sin", "tanh", "atan"])
    return binary | st.builds(lambda f, a: (f"{f}({a[0]})", getattr(math, f)(a[1])), functions, parts)


@settings(derandomize=True, deadline=None)
@given(
    st.recursive(st.just(("x", 0.5)) | st.floats(-3, 3).map(lambda c: (repr(c), c)), _combine, max_leaves=8)
)
def test_any_formula_has_the_value_that_the_math_module_gives(formula):
    assert value(formula[0]) == pytest.approx(formula[1], abs=1e-12)


@pytest.mark.parametrize(
    ("text", "affine"), [("2*(x - 1)/3", True), ("x*x", False), ("1/x", False), ("sin(1)*x", True)]
)
def test_affine_forms_are_recognised(text, affine):
    assert parse(text, ["x"], {}).is_affine == affine


def test_diffusion_is_sigma_sigma_transposed():
    sde = SDE(["x", "y"], ["-x", "-y"], [["x", 1, 0], [0, 2, "sqrt(y)"]])
    np.testing.assert_allclose(sde.diffusion([[3, 4], [0, -1]]), [[[10, 2], [2, 8]], [[1, 2], [2, 4]]])


def test_lorenz96_is_the_textbook_drift():
    x = np.random.default_rng(0).standard_normal((3, 40))
    expected = (np.roll(x, -1, 1) - np.roll(x, 2, 1)) * np.roll(x, 1, 1) - x + 8
    np.testing.assert_allclose(SDE.catalogue("lorenz96").drift(x), expected)


@pytest.mark.parametrize("name", CATALOGUE)
def test_catalogue_systems_have_noise_and_a_step(name):
    sde = SDE.catalogue(name)
    assert sde.diffusion(sde.dynamics.start).any()
    assert sde.dynamics.step > 0


def test_a_population_does_not_start_extinct():
    assert SDE(["n"], ["n*(1 - n)"], [["0.3*n"]]).dynamics.start[0] > 0
