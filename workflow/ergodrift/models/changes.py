"""What each factor of a model's uncertainty does to its coefficients."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fields import Sum
from ergodrift.models.parts import Array, Field
from ergodrift.models.tails import Guarded
from ergodrift.models.uncertainty import Uncertain, mode_count, perturbed

_NUDGE = 1e-3


class Change(NamedTuple):
    """Changes of the drift `(change, state, d)` and of σσᵀ `(change, state, d, d)`."""

    drift: Array
    diffusion: Array

    def mixed(self, matrix: Array) -> "Change":
        return Change(*(np.tensordot(matrix, part, 1) for part in self))


def changes(model: Dynamics, states: Array, vectors: Array | None = None) -> Change:
    """Those of one standard deviation of each factor, or of each row of `vectors`, to first order."""
    vectors = np.eye(mode_count(model)) if vectors is None else vectors
    nearby = [perturbed(model, _NUDGE * vector) for vector in vectors]
    drifts = np.array([other.drift.evaluate(states) for other in nearby]) - model.drift.evaluate(states)
    diffusions = np.array([other.diffusion(states) for other in nearby]) - model.diffusion(states)
    return Change(drifts / _NUDGE, diffusions / _NUDGE)


class Misfit(Uncertain):
    """An uncertain field whose residuals still show `missed`, which its form cannot express."""

    missed: Field | None = None


def core(model: Dynamics) -> Field:
    """The drift without its tail guard."""
    return model.drift.inner if isinstance(model.drift, Guarded) else model.drift


def with_core(model: Dynamics, drift: Field) -> Dynamics:
    return replace(
        model, drift=replace(model.drift, inner=drift) if isinstance(model.drift, Guarded) else drift
    )


def repaired(model: Dynamics) -> Dynamics | None:
    """The model with the drift that it missed, or None if it missed none."""
    drift = core(model)
    if isinstance(drift, Misfit) and drift.missed is not None:
        return with_core(model, Sum((drift.value, drift.missed)))
    return None
