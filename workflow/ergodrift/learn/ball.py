"""Nie and Wang's learner: least squares over a ball of a kernel's Hilbert space."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ergodrift.learn.learner import MAX_FEATURES, Ratio, Regression
from ergodrift.learn.samples import Samples
from ergodrift.learn.sampling import Precision
from ergodrift.learn.spectral import Spectral
from ergodrift.models.fields import Expansion
from ergodrift.models.parts import Array


class NormBall(Spectral):
    """Each component of the drift minimises the squared residual within the radius R(m) of Theorem 1."""

    method: Literal["ball"] = "ball"  # type: ignore[assignment]
    modes: Annotated[int, Field(ge=1, le=MAX_FEATURES // 4)] | None = None
    """The most eigenfunctions that the ball may use. By default all that the landmarks resolve."""
    radius: Ratio = 4.0
    """The constant in front of R(m), in units of that component's root mean square drift."""
    smoothness: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """θ: where the drift lies between L² (0) and the kernel's space (1)."""
    capacity: Ratio = 0.5
    """r: the logarithm of the unit ball's covering number grows like η⁻ʳ."""
    settling: Ratio | None = None
    """b: the law of sample i is within i⁻ᵇ of its limit. Leave it out for stationary data."""

    def regress(self, samples: Samples, rng: np.random.Generator) -> Regression:
        features, basis, equations, values, vectors = self.eigenbasis(samples, rng)
        kept = np.flatnonzero(values > 1e-13 * values[0])[: self.modes]
        values, vectors = values[kept], vectors[:, kept]
        cross, pilot = vectors.T @ equations.cross, slice(self.modes_for(samples))
        # The theorem's radius has no units. The spectral fit's size gives it those of the drift.
        units = np.sqrt((cross[pilot] ** 2 / values[pilot, None]).sum(axis=0))
        growth = theorem_radius(len(samples), self.settling or np.inf, self.smoothness, self.capacity)
        columns = [
            within_ball(values, cross[:, k], self.radius * unit * growth) for k, unit in enumerate(units)
        ]
        weights = vectors @ np.column_stack(columns)
        drift = replace(features, inner=Expansion(features.inner, basis @ weights))
        # The ball shrinks the higher modes about as the pilot cuts them off.
        root = basis @ vectors[:, pilot] / np.sqrt(values[pilot])
        return Regression.of(drift, equations, weights, samples.step, lambda: Precision(features, [root]))


def sampling_error(count: float, settling: float, capacity: float) -> float:
    """γ(m) of Theorem 1 as p → ∞, which is its best case."""
    drifting = np.log(count) / count if settling == 1 else count ** -min(settling, 1)
    return float(max(drifting, count ** (-1 / (1 + capacity))))


def theorem_radius(count: float, settling: float, smoothness: float, capacity: float) -> float:
    """R(m) of Theorem 1."""
    return float(sampling_error(count, settling, capacity) ** (-1 / (capacity + 2 / (1 - smoothness))))


def within_ball(values: Array, cross: Array, radius: float) -> Array:
    """The w with ‖w‖ ≤ radius that minimises Σ values·w² − 2 cross·w, for positive `values`.

    It is a ridge solution. 1/‖w‖ is concave in the ridge, so Newton's method rises to it from zero.
    """
    ridge = 0.0
    for _ in range(100):
        weights = cross / (values + ridge)
        if (norm := np.linalg.norm(weights)) <= radius * (1 + 1e-12):
            break
        ridge += (norm / radius - 1) / ((weights / norm) ** 2 / (values + ridge)).sum()
    return weights
