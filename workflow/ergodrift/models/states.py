"""States as a caller gives them, as rows in the order of a model's variables."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ergodrift import arguments
from ergodrift.errors import InputError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array


def states(model: Dynamics, given: Any, name: str = "x") -> Array:
    """`(n, d)`. One state, or several of one variable, may come as a flat list. Angles are wrapped."""
    rows, d = _in_order(name, given, model.variables), model.dimension
    if rows.ndim < 2 and (d == 1 or rows.size == d):
        rows = rows.reshape(-1, d)
    if rows.ndim != 2 or rows.shape[1] != d:
        raise InputError(
            f"{name} has shape {rows.shape}. Give (n, {d}): a row for each state, with a column for each "
            f"of the model's variables{', hidden ones too' * (model.observed < d)} "
            f"({', '.join(model.variables)})."
        )
    for k, low, high in model.angles:
        outside = (np.arange(d) == k) & ((rows < low) | (rows >= high))
        rows = np.where(outside, low + (rows - low) % (high - low), rows)
    return rows


def starts(model: Dynamics, given: Any, paths: int) -> Array:
    """One state, or one for each path. Hidden variables that are left out start at their usual values."""
    rows = np.atleast_1d(_in_order("start", model.start if given is None else given, model.variables))
    # A flat list is one state or, for a model of one variable, a value for each path.
    if rows.ndim == 1 and len(rows) not in (
        model.observed,
        paths if model.dimension == 1 else model.dimension,
    ):
        raise InputError(
            f"start has {len(rows)} entries for the variable(s) {', '.join(model.variables)}. Give one each."
        )
    if rows.shape[-1] == model.observed:
        hidden = model.start[model.observed :]
        rows = np.concatenate([rows, np.broadcast_to(hidden, rows.shape[:-1] + hidden.shape)], axis=-1)
    rows, (lower, upper) = states(model, rows, "start"), model.limits
    if len(rows) not in (1, paths):
        raise InputError(f"start has {len(rows)} states for {paths} path(s). Give one, or one per path.")
    if not (np.isfinite(rows) & (lower <= rows) & (rows <= upper)).all():
        raise InputError("start must be finite and within the model's bounds.")
    return rows


def _in_order(name: str, given: Any, variables: Sequence[str]) -> Array:
    """Where pandas or xarray label the last axis with the model's variables, the labels count."""
    values = arguments.array(name, given)
    axes = getattr(given, "axes", None) or [given[dim].values for dim in getattr(given, "dims", ())]
    labels = list(axes[-1]) if axes else []
    if not labels or set(labels) != set(variables[: len(labels)]):
        return values
    return values[..., [labels.index(variable) for variable in variables[: len(labels)]]]
