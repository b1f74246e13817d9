"""A quadrature rule for averages over a model's states, which weigh each change of its coefficients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ergodrift.models.changes import Change
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.grid.discretisation import Discretisation


@dataclass(frozen=True, eq=False)
class QuadratureRule:
    """Weighted states of a model, and the time in which it forgets them."""

    model: Dynamics
    states: Array
    weights: Array
    time: float

    @classmethod
    def sampled(cls, model: Dynamics, states: Array, time: float) -> "QuadratureRule":
        some = states[:: len(states) // 513 + 1, : model.dimension]
        return cls(model, some, np.full(len(some), 1 / len(some)), time)

    def thinned(self, count: int) -> "QuadratureRule":
        """For a rule with equal weights."""
        return QuadratureRule.sampled(self.model, self.states[:: len(self.states) // count + 1], self.time)

    @cached_property
    def spread(self) -> Array:
        variance = np.abs(self.weights) @ (self.states - self.weights @ self.states) ** 2
        return np.sqrt(np.where(variance > 0, variance, 1))

    @cached_property
    def scores(self) -> Array:
        return (self.states - self.weights @ self.states) / self.spread

    @cached_property
    def _noise(self) -> Array:
        return np.abs(self.weights) @ np.einsum("nii->ni", self.model.diffusion(self.states))

    def relative(self, change: Change) -> Array:
        """`(change, state, coefficient)`, in units in which a change of 1 would alter the law outright."""
        push = np.sqrt(np.maximum(self.spread**2 / self.time, self._noise / 2) / self.time)
        root = np.sqrt(np.where(self._noise > 0, self._noise, np.inf))
        diffusion = (change.diffusion / np.outer(root, root)).reshape(*change.drift.shape[:2], len(root) ** 2)
        return np.concatenate([change.drift / push, diffusion], axis=-1)

    def size(self, change: Change) -> Array:
        return np.sqrt((self.relative(change) ** 2).sum(axis=-1) @ np.abs(self.weights))

    def effects(self, change: Change) -> Array:
        """`(change, effect)`: what decides the means, covariances and correlations if the model is linear."""
        (rows, columns), count = np.tril_indices(self.model.dimension), len(change.drift)
        slopes = change.drift.mT @ (self.weights[:, None] * self.scores)
        diffusion = np.tensordot(change.diffusion, self.weights, (1, 0))[:, rows, columns]
        return np.hstack([self.weights @ change.drift, slopes.reshape(count, -1), diffusion])


@dataclass(frozen=True, eq=False)
class GridRule(QuadratureRule):
    grid: Discretisation

    def effects(self, change: Change) -> Array:
        """The shifts π(ΔG ψ) of the low moments (17), from one adjoint solve for each moment.

        Weighted by the state, those of the means stand in for the correlations.
        """
        z, d = self.scores, self.model.dimension
        rows, columns = np.tril_indices(d)
        slopes = self._gradient(self.grid.poisson(np.hstack([z, z[:, rows] * z[:, columns], z**3])))
        curvatures = self._gradient(slopes)
        local = np.einsum("kni,nmi->knm", change.drift, slopes)
        local += np.einsum("knij,nmij->knm", change.diffusion, curvatures) / 2
        lagged = (local[..., :d].mT @ (self.weights[:, None] * z)).reshape(len(local), -1)
        moments = self.weights @ local
        return np.nan_to_num(np.hstack([moments[:, :-d], lagged, moments[:, -d:]]), posinf=0, neginf=0)

    def _gradient(self, values: Array) -> Array:
        shaped = values.reshape(*self.grid.shape, *values.shape[1:])
        parts = [np.gradient(shaped, axis.nodes, axis=k) for k, axis in enumerate(self.grid.axes)]
        return np.stack(parts, axis=-1).reshape(*values.shape, -1)
