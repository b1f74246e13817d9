"""What the data leave open about a learned model, as covariance factors that are saved with it.

With z drawn from the standard normal law, `perturbed(model, z)` is a draw from the Gaussian approximation
to the posterior. For small ε, `perturbed(model, ε·eₖ)` gives the terms of the delta method.
"""

from dataclasses import field, fields, replace
from typing import Any, TypeVar

import numpy as np

from ergodrift.models.fields import Affine, Expansion, Formulas, Sum
from ergodrift.models.noise import ConstantNoise, Noise
from ergodrift.models.parts import Array, Field, Part, axes

Whole = TypeVar("Whole", bound=Part)


class Uncertain(Field):
    """`value`, give or take Σₖ z[first + k] · features(x) @ factors[k]. Only `value` is ever computed."""

    value: Field
    features: Field
    factors: Array = axes("factor", "feature", "output")
    first: int = 0

    def __call__(self, x: Array) -> Array:
        return self.value(x)

    @property
    def is_affine(self) -> bool:
        return self.value.is_affine

    def shifted(self, z: Array) -> Field:
        return Sum((self.value, Expansion(self.features, np.tensordot(z, self.factors, 1))))


class UncertainNoise(ConstantNoise):
    """Constant noise whose σσᵀ is open by Σₖ z[first + k] · factors[k]."""

    factors: Array = axes("factor", "output", "other")
    first: int = 0

    def shifted(self, z: Array) -> ConstantNoise:
        return ConstantNoise.from_diffusion(self.matrix @ self.matrix.T + np.tensordot(z, self.factors, 1))


class UncertainFormulas(Formulas):
    """Formulas whose `free` parameters are open by Σₖ z[first + k] · factors[k]."""

    free: tuple[str, ...] = ()
    factors: Array = field(
        default_factory=lambda: np.zeros((0, 0)), metadata={"dimensions": ("factor", "parameter")}
    )
    first: int = 0

    def shifted(self, z: Array) -> Formulas:
        moved = {
            name: self.parameters[name] + shift
            for name, shift in zip(self.free, (z @ self.factors).tolist(), strict=True)
        }
        return Formulas(self.texts, self.variables, self.parameters | moved, self.clip_roots)


_UNCERTAIN = Uncertain, UncertainNoise, UncertainFormulas


def one_and_states(dimension: int) -> Affine:
    """The features 1, x₁, x₂, … of an affine field."""
    identity = np.eye(dimension + 1)
    return Affine(identity[:, 1:], identity[0])


def mode_count(part: Any) -> int:
    """The length of z. It is zero for a model that has no factors."""
    if isinstance(part, _UNCERTAIN):
        return part.first + len(part.factors)
    return max(map(mode_count, _members(part).values()), default=0)


def perturbed(part: Whole, z: Array) -> Whole:
    """All perturbations of a model have one form, and so share a compiled kernel."""
    if isinstance(part, _UNCERTAIN):
        return part.shifted(z[part.first : part.first + len(part.factors)])  # type: ignore[return-value]
    changed = {name: perturbed(member, z) for name, member in _members(part).items()}
    return replace(part, **changed)  # type: ignore[type-var]


def _members(part: Any) -> dict[str, Part]:
    return {f.name: value for f in fields(part) if isinstance(value := getattr(part, f.name), Field | Noise)}
