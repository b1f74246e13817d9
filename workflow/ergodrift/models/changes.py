"""What each mode of a model's uncertainty does to its coefficients."""

from typing import NamedTuple

import numpy as np

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fields import Expansion, Sum
from ergodrift.models.parts import Array, Field
from ergodrift.models.uncertainty import Uncertain, mode_count, perturbed

_NUDGE = 1e-3


class Change(NamedTuple):
    """Changes of the drift `(change, state, d)` and of σσᵀ `(change, state, d, d)`."""

    drift: Array
    diffusion: Array

    def mixed(self, matrix: Array) -> "Change":
        return Change(*(np.tensordot(matrix, part, 1) for part in self))


def changes(model: Dynamics, states: Array) -> Change:
    """Those of one standard deviation of each mode, to first order."""
    nearby = [perturbed(model, _NUDGE * unit) for unit in np.eye(mode_count(model))]
    drifts = np.array([other.drift.evaluate(states) for other in nearby]) - model.drift.evaluate(states)
    diffusions = np.array([other.diffusion(states) for other in nearby]) - model.diffusion(states)
    return Change(drifts / _NUDGE, diffusions / _NUDGE)


class Misfit(Uncertain):
    """An uncertain field whose last mode also adds `missed`, which its form cannot express."""

    missed: Expansion | None = None

    def shifted(self, z: Array) -> Field:
        if self.missed is None:
            return super().shifted(z)
        return Sum((super().shifted(z), Expansion(self.missed.features, z[-1] * self.missed.weights)))
