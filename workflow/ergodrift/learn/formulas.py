"""A learned function as a short sum of terms, whose coefficients have standard errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ergodrift.models.fields import Formulas
from ergodrift.models.notation import Notation, number, product, with_error
from ergodrift.models.parts import Array

ONE = Notation("", "")
# Rounding a coefficient moves its function by less than this share of that function's size.
_ROUNDING = 5e-3
_EXACT = 1e-9


@dataclass(frozen=True)
class Formula:
    """Without terms it is zero. A coefficient without error follows from the model's form."""

    terms: Sequence[Notation]
    estimate: Array
    error: Array
    resolution: Array

    @classmethod
    def of(cls, terms: Sequence[Notation], estimate: Array, factors: Array, table: Array) -> "Formula":
        """`factors` are covariance factors `(factor, term)`, and `table` has the terms at some states."""
        error, size = np.linalg.norm(factors, axis=0), np.linalg.norm(table @ estimate)
        with np.errstate(all="ignore"):
            resolution = _ROUNDING * size / np.linalg.norm(table, axis=0)
        exact = error <= _EXACT * np.abs(estimate)
        return cls(terms, estimate, np.where(exact, 0, error), np.where(resolution > 0, resolution, np.inf))

    @classmethod
    def constant(cls, value: float, factors: Array) -> "Formula":
        count = int(value != 0)
        return cls.of([ONE] * count, np.full(count, value), factors[:, None][:, :count], np.ones((1, count)))

    @property
    def is_constant(self) -> bool:
        return list(self.terms) == [ONE]

    @property
    def notation(self) -> Notation:
        text = latex = ""
        for term, size, error, resolution in zip(*vars(self).values(), strict=True):
            factor = with_error(abs(size), error, resolution).within("(@)") if error else number(abs(size), 9)
            whole = product([ONE if factor.text == "1" and term.text else factor, term])
            text += (" − " if size < 0 else " + ") + whole.text
            latex += (" - " if size < 0 else " + ") + whole.latex
        return Notation(*(line[1].strip("+") + line[3:] if line else "0" for line in (text, latex)))


class Function(NamedTuple):
    """At some states: its `values`, and the `changes` `(state, factor)` that its covariance factors make.

    It is a sum of `terms`. `shapes` has its derivative by any other fitted number, such as an exponent.
    """

    terms: Sequence[Notation]
    values: Array
    changes: Array
    shapes: Mapping[str, Array] = {}


def tabled(terms: Sequence[Notation], names: Sequence[Notation], states: Array) -> Array:
    """(state, term), from the text itself, so that what is printed is what was fitted."""
    texts = tuple(term.text or "1" for term in terms)
    return Formulas(texts, tuple(name.text for name in names))(states) if terms else states[:, :0]


def projected(
    functions: Sequence[Function], names: Sequence[Notation], states: Array
) -> tuple[list[Formula], dict[str, float]]:
    """The formulas, and the standard error of each shape that the terms cannot imitate.

    Each factor is projected on the terms and the shapes. Functions may share shapes, so those are solved
    first, from what the terms leave (Frisch and Waugh, 1933).
    """
    shapes = list(dict.fromkeys(name for own in functions for name in own.shapes))
    count, parts = len(shapes), []
    cross, whole = np.zeros((count, count + functions[0].changes.shape[1])), np.zeros(count)
    for own in functions:
        table = tabled(own.terms, names, states)
        slopes = [own.shapes.get(name, 0 * own.values) for name in shapes]
        targets, sizes = np.column_stack([*slopes, own.changes, own.values]), np.linalg.norm(table, axis=0)
        weights = np.linalg.pinv(table / sizes) @ targets / sizes[:, None]
        parts.append((table, weights))
        if noise := np.linalg.norm(own.changes):
            left = (targets - table @ weights)[:, :-1] / noise
            cross += left[:, :count].T @ left
            whole += ((targets[:, :count] / noise) ** 2).sum(axis=0)
    free = np.diag(cross) > 1e-6 * whole
    units = np.where(free, 1 / np.sqrt(np.diag(cross) + 1e-300), 0)[:, None]
    moved = units * (np.linalg.pinv(units * cross[:, :count] * units.T, 1e-6) @ (units * cross[:, count:]))
    formulas = [
        Formula.of(own.terms, weights[:, -1], (weights[:, count:-1] - weights[:, :count] @ moved).T, table)
        for own, (table, weights) in zip(functions, parts, strict=True)
    ]
    errors = zip(shapes, np.linalg.norm(moved, axis=1).tolist(), strict=True)
    return formulas, {name: error for name, error in errors if error}
