"""A model's drift and noise as SymPy expressions, by running their NumPy code on symbols."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import sympy
from numpy.lib.mixins import NDArrayOperatorsMixin

from ergodrift.models.changes import core
from ergodrift.models.circles import GuardedArcs
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.expressions import Variable, parse
from ergodrift.models.features import project
from ergodrift.models.parts import Array
from ergodrift.models.products import basis

# A term of a polynomial this small beside the largest is what rounding leaves of a zero.
_ROUNDING = 1e-11
# Formulas are about zero if it is within this many standard deviations of the data.
_NEAR = 5.0
# Higher Chebyshev polynomials would lose their digits if they were written in powers.
_HIGHEST_POWER = 9
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "positive": operator.pos,
    "absolute": sympy.Abs,
    "minimum": lambda a, b: sympy.Min(a, b, evaluate=False),
    "maximum": lambda a, b: sympy.Max(a, b, evaluate=False),
    "exp2": lambda x: sympy.exp(np.log(2) * x),
    "expm1": lambda x: sympy.exp(x) - 1,
    "log1p": lambda x: sympy.log(1 + x),
    "log10": lambda x: sympy.log(x, 10),
    "cbrt": lambda x: sympy.real_root(x, 3),
    "less": lambda a, b: sympy.Heaviside(b - a, 0),
    "less_equal": lambda a, b: sympy.Heaviside(b - a, 1),
    "greater": lambda a, b: sympy.Heaviside(a - b, 0),
    "greater_equal": lambda a, b: sympy.Heaviside(a - b, 1),
}


class Symbolic(NamedTuple):
    """dX = drift dt + noise dW. `parameters` has the value of each other symbol, for `subs`."""

    variables: tuple[sympy.Symbol, ...]
    drift: sympy.Matrix
    noise: sympy.Matrix
    parameters: dict[sympy.Symbol, float]


def symbolic(model: Dynamics) -> Symbolic:
    variables = tuple(map(sympy.Symbol, model.variables))
    if equation := model.equation:
        parameters = {sympy.Symbol(name): value for name, value in equation.parameters.items()}
        symbols, names = (*variables, *parameters), (*model.variables, *equation.parameters)

        def expression(text: str) -> Any:
            return parse(text, names, {}).fold(
                lambda leaf: symbols[leaf.column] if isinstance(leaf, Variable) else _number(leaf),
                lambda function, arguments: _function(function)(*arguments),
            )

        noise = sympy.Matrix([list(map(expression, row)) for row in equation.noise])
        return Symbolic(variables, sympy.Matrix(list(map(expression, equation.drift))), noise, parameters)
    # In standardised variables no digits cancel, and a term's size shows whether it is only rounding.
    states = model.data.visited if model.data else model.start + np.array([[-1], [1]])
    centre, scale = states.mean(axis=0), states.std(axis=0)
    centre = np.where(np.abs(centre) > _NEAR * scale, centre, 0)
    standard = [sympy.Dummy() for _ in variables]
    x: Any = _Row(np.array([standard]) * scale + centre)
    units: list[Any] = [_Row(unit[None]) for unit in np.eye(model.noise.sources, dtype=int)]
    columns: list[Any] = [core(model)(x), *(model.noise(x, unit) for unit in units)]
    turned = list(variables)
    for k, low, high in model.drift.ranges if isinstance(model.drift, GuardedArcs) else ():
        turned[k] = low + sympy.Mod(variables[k] - low, high - low)
    with sympy.evaluate(not centre.any()):  # It would multiply out a far centre, and split exp(x − 288).
        back = {
            u: (own - c if c else own) * (1 / s)
            for u, own, c, s in zip(standard, turned, centre, scale, strict=True)
        }

    def restored(entry: Any) -> Any:
        entry = sympy.sympify(_tidied(entry))
        with sympy.evaluate(not centre.any()):
            return entry.xreplace(back)

    drift, *sigma = (list(map(restored, column.entries[0])) for column in columns)
    return Symbolic(variables, sympy.Matrix(drift), sympy.Matrix(sigma).T, {})


def _number(value: float) -> Any:
    return sympy.Integer(value) if value == int(value) and abs(value) < 1e6 else sympy.Float(value)


def _function(function: np.ufunc) -> Callable[..., Any]:
    name = function.__name__
    return _FUNCTIONS.get(name) or getattr(sympy, name.replace("arc", "a"))


def _tidied(entry: Any) -> Any:
    if (entry := sympy.sympify(entry)).atoms(
        sympy.Function, sympy.Max, sympy.Min
    ) or not entry.is_polynomial():
        return entry
    terms = sympy.expand(entry).as_coefficients_dict()
    least = _ROUNDING * max(map(abs, terms.values()), default=0)
    return sum(size * term for term, size in terms.items() if abs(size) > least)


class _Row(NDArrayOperatorsMixin):
    """Stands for a `(1, k)` array. Clipping only shapes a model beyond its data, and is left out."""

    def __init__(self, entries: Array) -> None:
        self.entries, self.shape = np.asarray(entries, dtype=object), entries.shape

    def __getitem__(self, index: Any) -> "_Row":
        return _Row(self.entries[index])

    def sum(self, axis: int, keepdims: bool) -> "_Row":
        return _Row(self.entries.sum(axis=axis).reshape(1, 1))

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **_: Any) -> "_Row":
        entries = [own.entries if isinstance(own, _Row) else own for own in operands]
        if function is np.matmul:
            return _Row(entries[0] @ entries[1])
        return _Row(np.frompyfunc(_function(function), function.nin, 1)(*entries))

    def __array_function__(self, function: Callable[..., Any], _: Any, arguments: Any, __: Any) -> "_Row":
        if function is np.hstack:
            return _Row(np.hstack([part.entries for part in arguments[0]]))
        if function is np.zeros_like:
            return _Row(np.zeros(self.shape, int))
        # `np.where` only turns a comparison into a number, which it already is here.
        return arguments[0] if function in (np.clip, np.where) else NotImplemented


@project.register(_Row)
def _project(x: Any, matrix: Array, offsets: Array | None = None) -> Any:
    return x @ matrix + (0 if offsets is None else offsets)


@basis.register(_Row)
def _basis(u: Any, periodic: bool, top: int) -> list[Any]:
    """By name, since the recurrence would double the expression at each order."""

    def factor(n: int, u: Any) -> Any:
        if periodic:
            return sympy.sin((n + 1) // 2 * u) if n % 2 else sympy.cos(n // 2 * u)
        return sympy.chebyshevt(n, u, evaluate=n <= _HIGHEST_POWER)

    return [_Row(np.array([[factor(n, u.entries.item())]])) for n in range(top + 1)]
