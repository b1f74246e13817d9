"""The SDEs that a description allows, as functions of the state and of every weight.

    first order    dx = f(x) dt + σ(x) dW
    coloured       dx = (f(x) + η) dt + σ(x) dW,   η an Ornstein-Uhlenbeck process
    second order   dx = v dt + s dW′,              dv = f(x, v) dt + σ(x) dW

The form depends only on the description and the dimension, so each is compiled once for all records.
"""

from functools import cached_property, reduce
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np

from ergodrift.models.noise import Noise
from ergodrift.models.parts import Array, Field, Part
from ergodrift.models.products import Products

Memory = Literal["none", "coloured", "second-order"]
HIDDEN: tuple[Memory, ...] = "coloured", "second-order"
# No variance falls below this share of its size.
FLOOR = 0.001
# Minus the log prior probability of each part. Correlated errors and a coloured forcing are one and the
# same in a linear model, where the measured variable is then taken for the signal.
_COSTS = {"coloured": 3.0, "second-order": 5.0, "none": 0.0}
_AVERAGED, _CORRELATED = 2.0, 5.5


class Description(NamedTuple):
    memory: Memory = "none"
    exposure: float = 0.0
    correlated_errors: bool = False

    @property
    def has_hidden(self) -> bool:
        return self.memory != "none" or self.correlated_errors

    @property
    def cost(self) -> float:
        return _COSTS[self.memory] + _AVERAGED * bool(self.exposure) + _CORRELATED * self.correlated_errors


class Form(Part):
    """f has weights on `drift_basis`. Each variance is a size times a shape with weights on `noise_basis`."""

    memory: Memory
    drift_basis: Products
    noise_basis: Products

    @property
    def observed(self) -> int:
        return len(self.noise_basis.periodic)

    @property
    def dimension(self) -> int:
        return self.observed * (1 if self.memory == "none" else 2)

    @cached_property
    def places(self) -> dict[str, slice]:
        """Where each block of parameters lies. Weights run through one function after another."""
        d = self.observed
        sizes = {"drift": d * len(self.drift_basis.orders), "shape": d * len(self.noise_basis.orders)}
        sizes |= {"size": d, "mixing": d * (d - 1) // 2}
        if self.memory == "coloured":
            sizes |= {"log_time": d, "log_spread": d, "hidden_mixing": sizes["mixing"]}
        elif self.memory == "second-order":
            sizes["white"] = d
        ends = accumulate(sizes.values())
        return {name: slice(end - size, end) for (name, size), end in zip(sizes.items(), ends, strict=True)}

    @property
    def count(self) -> int:
        return max(place.stop for place in self.places.values())

    def block(self, x: Array, name: str) -> Array:
        return x[:, self.dimension + self.places[name].start : self.dimension + self.places[name].stop]

    def functions(self, x: Array, name: str, basis: Products) -> Array:
        features, weights, size = basis(x[:, : len(basis.periodic)]), self.block(x, name), len(basis.orders)
        own = (weights[:, k * size : (k + 1) * size] for k in range(self.observed))
        return np.hstack([(features * part).sum(axis=1, keepdims=True) for part in own])


class Drift(Field):
    form: Form

    def __call__(self, x: Array) -> Array:
        form = self.form
        pull, hidden = form.functions(x, "drift", form.drift_basis), x[:, form.observed : form.dimension]
        if form.memory == "coloured":
            return np.hstack([pull + hidden, -hidden * np.exp(-form.block(x, "log_time"))])
        return pull if form.memory == "none" else np.hstack([hidden, pull])


class Forcing(Noise):
    form: Form

    @property
    def sources(self) -> int:
        return self.form.dimension

    def __call__(self, x: Array, draws: Array) -> Array:
        form, d = self.form, self.form.observed
        variances = form.block(x, "size") * np.maximum(form.functions(x, "shape", form.noise_basis), FLOOR)
        own = np.sqrt(variances) * mixed(form.block(x, "mixing"), draws[:, :d])
        if form.memory == "coloured":
            sizes = np.sqrt(2) * np.exp(form.block(x, "log_spread") - form.block(x, "log_time") / 2)
            return np.hstack([own, sizes * mixed(form.block(x, "hidden_mixing"), draws[:, d:])])
        return (
            own if form.memory == "none" else np.hstack([np.sqrt(form.block(x, "white")) * draws[:, d:], own])
        )


def mixed(entries: Array, draws: Array) -> Array:
    """Unit noises, from the rows of a triangle with ones on its diagonal and these entries below it."""
    rows = [draws[:, :1]]
    for i in range(1, draws.shape[1]):
        row = entries[:, i * (i - 1) // 2 : i * (i + 1) // 2]
        total = reduce(
            np.add, (row[:, j : j + 1] * draws[:, j : j + 1] for j in range(i)), draws[:, i : i + 1]
        )
        rows.append(total / np.sqrt((row * row).sum(axis=1, keepdims=True) + 1.0))
    return np.hstack(rows)
