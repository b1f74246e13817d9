"""The set that paths are to reach."""

import numpy as np

from ergodrift.errors import InputError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field


def target_field(model: Dynamics, text: str) -> Field:
    """Positive inside the target."""
    if not isinstance(text, str) or not {"<", ">"} & set(text):
        raise InputError(f'target: {text!r} is no condition. Write one such as "{model.variables[0]} > 1".')
    with InputError.at("target"):
        return model.formulas([text])


def inside(target: Field, states: Array) -> Array:
    with np.errstate(all="ignore"):
        return target.evaluate(states)[:, 0] > 0
