"""The set that paths are to reach."""

import numpy as np

from ergodrift.errors import InputError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field

_HALVINGS = 40


def target_field(model: Dynamics, text: str) -> Field:
    """Positive inside the target."""
    if not isinstance(text, str) or not {"<", ">"} & set(text):
        raise InputError(f'target: {text!r} is no condition. Write one such as "{model.variables[0]} > 1".')
    with InputError.at("target"):
        return model.formulas([text])


def inside(target: Field, states: Array) -> Array:
    with np.errstate(all="ignore"):
        return target.evaluate(states)[:, 0] > 0


def crossing(target: Field, outer: Array, inner: Array) -> Array:
    """The share of the way from each `outer` state to its `inner` one at which the target begins."""
    share = np.ones(len(outer))
    for halving in range(1, _HALVINGS):
        nearer = share - 0.5**halving
        share = np.where(inside(target, outer + nearer[:, None] * (inner - outer)), nearer, share)
    return share
