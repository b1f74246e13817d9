"""The base of everything that a model is built from."""

from dataclasses import dataclass, field
from typing import Any, dataclass_transform

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def axes(*dimensions: str) -> Any:
    """Declare an array attribute, and say what its dimensions run over."""
    return field(metadata={"dimensions": dimensions})


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(axes, field))
class Part:
    """A frozen dataclass of arrays, plain values and other parts.

    A subclass can be saved once it has a kind in `storage/schema.py`.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False)(cls)


class Field(Part):
    """A function from states `(n, d)` to values `(n, k)`.

    Write it once, in NumPy. The engine compiles the same method by tracing it, which supports
    arithmetic, elementwise functions, `x[:, i:j]`, `x @ matrix`, `x.sum(axis=1, keepdims=True)`,
    `np.hstack`, `np.clip`, `np.where` and `features.project`, but no Python branch on a state.
    """

    def __call__(self, x: Array) -> Array:
        raise NotImplementedError

    def weighted(self, x: Array, weights: Array) -> Array:
        """The values times a matrix, which some fields can give more cheaply."""
        return self(x) @ weights

    @property
    def is_affine(self) -> bool:
        """True only when the form proves it."""
        return False

    def evaluate(self, x: Array) -> Array:
        """Call in blocks of rows, so that n × M features never exist at once."""
        blocks = np.array_split(x, max(1, len(x) // 1024))
        return np.concatenate([np.broadcast_to(y := self(b), (len(b), y.shape[1])) for b in blocks])
