"""Products of Chebyshev polynomials and of harmonics: features that cost two operations each."""

from functools import cached_property, reduce, singledispatch
from typing import Any

import numpy as np

from ergodrift.models.parts import Array, Field, axes


@singledispatch
def basis(u: Any, periodic: bool, top: int) -> list[Array]:
    """The factors of orders 0 to `top`, by the recurrence that cos nθ and sin nθ share."""
    found = [np.zeros_like(u) + 1.0, *([np.sin(u), np.cos(u)] if periodic else [u])]
    back, twice = len(found) - 1, found[-1] + found[-1]
    for n in range(len(found), top + 1):
        product = twice * found[n - back]
        found.append(product - found[n - 2 * back] if n >= 2 * back else product)
    return found[: top + 1]


class Products(Field):
    """One feature for each row of `orders`: the product of that order's factor in each variable.

    The factors are T₀, T₁, T₂, … between `lower` and `upper`. Unless they are `continued`, they keep their
    end values outside, so every feature is bounded and Lipschitz. An angle's are 1, sin θ, cos θ, sin 2θ, …,
    with θ = ±π at the ends.
    """

    lower: Array = axes("input")
    upper: Array = axes("input")
    periodic: tuple[bool, ...]
    orders: tuple[tuple[int, ...], ...]
    continued: bool = False

    def __call__(self, x: Array) -> Array:
        return np.hstack(self.columns([x[:, k : k + 1] for k in range(len(self.periodic))]))

    def columns(self, inputs: list[Array]) -> list[Array]:
        """Each feature, in the shape of the inputs."""
        factors = [self.factors(k, x, self._tops[k]) for k, x in enumerate(inputs)]
        return [reduce(np.multiply, [factors[k][n] for k, n in used]) for used in self._used]

    def factors(self, axis: int, x: Array, top: int) -> list[Array]:
        middle, half = (self.upper[axis] + self.lower[axis]) / 2, (self.upper[axis] - self.lower[axis]) / 2
        if self.periodic[axis]:
            return basis((x - middle) * (np.pi / half), True, top)
        u = (x - middle) * (1 / half)
        return basis(u if self.continued else np.clip(u, -1.0, 1.0), False, top)

    @cached_property
    def _tops(self) -> list[int]:
        return [max(own) for own in zip(*self.orders, strict=True)]

    @cached_property
    def _used(self) -> list[list[tuple[int, int]]]:
        return [[(k, n) for k, n in enumerate(order) if n] or [(0, 0)] for order in self.orders]
