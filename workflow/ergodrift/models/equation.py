"""An SDE as it was written, and as a function of the parameters that are to be estimated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ergodrift.errors import InputError
from ergodrift.models.circles import Ranges
from ergodrift.models.fields import Formulas
from ergodrift.models.noise import Noise, StateNoise
from ergodrift.models.parts import Array, Field, Part

# The most variables that a likelihood takes. The filter's work grows like their fourth power.
MAX_FILTERED = 20


class Equation(Part):
    """The formulas of the drift and of σ, whose constant parts a model folds into numbers."""

    drift: tuple[str, ...]
    noise: tuple[tuple[str, ...], ...]
    parameters: dict[str, float]

    def fields(self, variables: Sequence[str], free: Sequence[str] = ()) -> tuple[Formulas, StateNoise]:
        """The drift and the noise, as functions of the variables and then of the `free` parameters."""
        inputs = *variables, *free
        held = {name: value for name, value in self.parameters.items() if name not in free}
        shape = len(self.noise), len(self.noise[0])
        with InputError.at("noise"):
            every = Formulas(tuple(entry for row in self.noise for entry in row), inputs, held)
        kept = [k for k, entry in enumerate(every.expressions) if entry.constant != 0] or [0]
        entries = Formulas(tuple(every.texts[k] for k in kept), inputs, held, clip_roots=True)
        positions = tuple(divmod(k, shape[1]) for k in kept)
        with InputError.at("drift"):
            return Formulas(self.drift, inputs, held), StateNoise(entries, positions, shape)

    def lines(self, variables: Sequence[str]) -> list[str]:
        lines = []
        for variable, drift, row in zip(variables, self.drift, self.noise, strict=True):
            sources = (
                f" + ({entry}) dW{k + 1 if len(row) > 1 else ''}"
                for k, entry in enumerate(row)
                if entry not in ("0", "0.0")
            )
            lines.append(f"d{variable} = ({drift}) dt{''.join(sources)}")
        return lines


def _with_parameters(x: Array, theta: Array) -> Array:
    return np.hstack([x, np.zeros_like(x[:, :1]) + theta])


class _Drift(Field):
    inner: Field
    theta: Array

    def __call__(self, x: Array) -> Array:
        return self.inner(_with_parameters(x, self.theta))


class _Noise(Noise):
    inner: Noise
    theta: Array

    @property
    def sources(self) -> int:
        return self.inner.sources

    def __call__(self, x: Array, draws: Array) -> Array:
        return self.inner(_with_parameters(x, self.theta), draws)

    def sigma(self, x: Array) -> Array:
        return self.inner.sigma(_with_parameters(x, self.theta))


@dataclass(frozen=True)
class Parametric:
    """A family of SDEs. Its fields take the state, and then the parameters in `names`, as columns."""

    names: tuple[str, ...]
    drift: Field
    noise: Noise
    limits: tuple[Array, Array]
    angles: Ranges
    # Affine in the state, with a noise that does not depend on it and no bounds, whatever the parameters.
    is_linear: bool

    @property
    def dimension(self) -> int:
        return len(self.limits[0])

    def at(self, theta: Array) -> tuple[Field, Noise]:
        """The drift and the noise of one member."""
        return _Drift(self.drift, theta), _Noise(self.noise, theta)

    def linearised(
        self, theta: Array, centre: Array, scales: Array, states: Array | None
    ) -> tuple[Array, Array, Array]:
        """At each row of `theta`, in units of `scales`: the drift's matrix, its value at `centre`, and σσᵀ.

        They are the best fit at the `states`, which a linear family does not need.
        """
        d = len(scales)
        states = centre + np.vstack([np.zeros(d), np.diag(scales)]) if states is None else states
        inputs = np.hstack([np.tile(states, (len(theta), 1)), np.repeat(theta, len(states), axis=0)])
        drifts = self.drift.evaluate(inputs).reshape(len(theta), len(states), d) / scales
        weights = np.linalg.pinv(np.column_stack([(states - centre) / scales, np.ones(len(states))])) @ drifts
        sigma = (self.noise.sigma(inputs) / scales[:, None]).reshape(len(theta), len(states), d, -1)
        return weights[:, :d].mT, weights[:, d], (sigma @ sigma.mT).mean(axis=1)
