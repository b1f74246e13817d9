"""Functions of the state, and the ways to combine them into a drift."""

from dataclasses import field
from functools import cached_property, reduce

import numpy as np

from ergodrift.models.expressions import Expression, parse
from ergodrift.models.parts import Array, Field, axes


class Formulas(Field):
    """One column per written expression: a known drift, a list of terms, or observables."""

    texts: tuple[str, ...]
    variables: tuple[str, ...]
    parameters: dict[str, float] = field(default_factory=dict)
    clip_roots: bool = False

    def __post_init__(self) -> None:
        _ = self.expressions  # Refuse a bad formula now, not at its first use.

    @cached_property
    def expressions(self) -> list[Expression]:
        return [parse(text, self.variables, self.parameters) for text in self.texts]

    def __call__(self, x: Array) -> Array:
        return np.hstack([expression(x, self.clip_roots) for expression in self.expressions])

    @property
    def is_affine(self) -> bool:
        return all(expression.is_affine for expression in self.expressions)


class Affine(Field):
    """x ↦ matrix · x + offset."""

    matrix: Array = axes("output", "input")
    offset: Array = axes("output")

    def __call__(self, x: Array) -> Array:
        return x @ self.matrix.T + self.offset

    @property
    def is_affine(self) -> bool:
        return True


class Standardised(Field):
    """A field of (x − centre)/scale, so that what is learned does not depend on units."""

    inner: Field
    centre: Array = axes("input")
    scale: Array = axes("input")

    def __call__(self, x: Array) -> Array:
        return self.inner((x - self.centre) * (1 / self.scale))

    @property
    def is_affine(self) -> bool:
        return self.inner.is_affine


class Expansion(Field):
    """A weighted sum of features."""

    features: Field
    weights: Array = axes("feature", "output")

    def __call__(self, x: Array) -> Array:
        return self.features.weighted(x, self.weights)

    @property
    def is_affine(self) -> bool:
        return self.features.is_affine


class Sum(Field):
    parts: tuple[Field, ...]

    def __call__(self, x: Array) -> Array:
        return reduce(np.add, (part(x) for part in self.parts))

    @property
    def is_affine(self) -> bool:
        return all(part.is_affine for part in self.parts)
