"""Drift, variances and correlations as weights on their bases."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ergodrift.learn.auto.forms.space import Space
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.models.noise import ConstantNoise, Noise
from ergodrift.models.parts import Array
from ergodrift.models.varying import VaryingCorrelation

# No step counts as if its variance were below this share of the mean, however small the model makes it.
_LEAST_LEVEL = 0.02


@dataclass(frozen=True)
class Coefficients:
    """Each has a column for every driven variable, but for `correlations`, which has one for every pair.

    Under measurement noise these are functions of the measured state. `signal` undoes that.
    """

    drift_space: Space
    noise_space: Space
    drift: Array
    variances: Array  # The diagonal of σσᵀ.
    correlations: Array
    error: Array  # The variance of the measurement noise.
    sample: Array  # Typical states.
    least: Array  # The smallest mean variances that the record can tell from zero.

    @cached_property
    def drift_at(self) -> Callable[[Array], Array]:
        return self.drift_space.evaluator(self.drift)

    def variances_at(self, states: Array) -> Array:
        return np.maximum(self._variances_at(states), self.floor)

    def level_at(self, states: Array) -> Array:
        """The variances against their means, as weights see them."""
        return np.maximum(self.variances_at(states) / self.typical, _LEAST_LEVEL)

    @cached_property
    def typical(self) -> Array:
        """The mean variances."""
        return np.maximum(self._variances_at(self.sample).mean(axis=0), self.least)

    @property
    def resolved(self) -> Array:
        """Which variances the record can tell from zero."""
        return self.typical > 1.5 * self.least

    @cached_property
    def floor(self) -> Array:
        """No variance falls far below those among the data."""
        low = np.quantile(self._variances_at(self.sample), 0.01, axis=0)
        return np.maximum(np.maximum(low / 4, 1e-3 * self.typical), self.least)

    @property
    def varies(self) -> Array:
        """Which variances depend on the state."""
        return np.count_nonzero(self.variances[1:], axis=0) > 0

    @property
    def is_constant(self) -> bool:
        return not (self.varies.any() or self.correlations[1:].any())

    @cached_property
    def correlation(self) -> Array:
        """The mean correlation matrix."""
        matrix = np.eye(len(self.error))
        rows, columns = pairs(len(matrix))
        means = self.noise_space.evaluator(self.correlations)(self.sample).mean(axis=0)
        matrix[rows, columns] = matrix[columns, rows] = np.clip(means, -1, 1)
        return matrix

    @property
    def diffusion(self) -> Array:
        """The mean σσᵀ, if variances and correlations vary independently."""
        return self.correlation * np.sqrt(np.outer(self.typical, self.typical))

    def mixing(self) -> Noise:
        if self.correlations[1:].any():
            return VaryingCorrelation(self.noise_space.field(self.correlations), len(self.error))
        return ConstantNoise.from_diffusion(self.correlation)

    def residuals(self, steps: Steps) -> Array:
        """What the drift leaves of each step."""
        return (steps.at(1) - steps.at(0))[:, steps.driven] - steps.integral(self.drift_at)

    def flicker(self, states: Array) -> Array:
        """(variable, row, output): how far a typical error in each variable moves the drift."""
        shifts = np.diag(np.sqrt(self.error))[self.error > 0]
        moves = [(self.drift_at(states + shift) - self.drift_at(states - shift)) / 2 for shift in shifts]
        return np.reshape(moves, (len(shifts), len(states), len(self.error)))

    def signal(self) -> "Coefficients":
        """A function of the measurement has the right mean if its average over the errors is the true one."""
        if not self.error.any():
            return self
        drift, noise = (space.blur(np.sqrt(self.error)) for space in (self.drift_space, self.noise_space))
        return replace(
            self,
            drift=drift @ self.drift,
            variances=noise @ self.variances,
            correlations=noise @ self.correlations,
        )

    @cached_property
    def _variances_at(self) -> Callable[[Array], Array]:
        return self.noise_space.evaluator(self.variances)


def pairs(count: int) -> tuple[np.ndarray, np.ndarray]:
    """(1, 0), (2, 0), (2, 1), … as rows and columns."""
    return np.tril_indices(count, -1)
