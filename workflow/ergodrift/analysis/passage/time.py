"""The mean time that a path from one state takes to reach a set."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ergodrift.analysis.intervals import bracketed
from ergodrift.analysis.passage.answer import Passage
from ergodrift.analysis.passage.line import on_line
from ergodrift.analysis.passage.paths import from_paths
from ergodrift.analysis.passage.plane import on_plane
from ergodrift.analysis.passage.target import inside, target_field
from ergodrift.analysis.scales import LOGARITHM
from ergodrift.errors import ComputationError, InputError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field
from ergodrift.models.states import starts
from ergodrift.models.uncertainty import mode_count
from ergodrift.statistics.methods import by_method


def passage_time(
    model: Dynamics, start: ArrayLike, target: str, method: str = "auto", intervals: bool = True, **run: Any
) -> xr.Dataset:
    state, field = starts(model, start, 1)[0], target_field(model, target)
    with np.errstate(all="ignore"):
        found = _passage(model, state, field, method, run)
    doubts = _doubts(model, state, field, found.time)
    result = xr.Dataset(
        {
            "time": ((), found.time, {"long_name": "mean first-passage time"}),
            "time_error": ((), found.error, {"long_name": "error of time"}),
        },
        attrs={"method": found.method, "start": state, "target": target, "warning": " ".join(doubts)},
    )
    if not (intervals and mode_count(model)):
        return result
    if found.statistic is None or found.rule is None:
        return result.assign(time_low=result["time"], time_high=result["time"])
    rivals = []
    for rival in model.rivals:
        # It has other hidden variables, which the target may name.
        with suppress(ComputationError, InputError):
            own = np.append(state[: model.observed], rival.start[model.observed :])
            rivals.append(passage_time(rival, own, target, intervals=False, **run))
    # A whole step along a direction can open a well beyond the data, which no fit would have.
    most = 48 if model.dimension == 1 else 24
    return bracketed(result, found.statistic, found.rule, {"time": LOGARITHM}, most, False, rivals)


def _passage(model: Dynamics, start: Array, target: Field, method: str, run: dict[str, Any]) -> Passage:
    grid: Callable[[], Passage] = partial(on_line if model.dimension == 1 else on_plane, model, start, target)
    paths: Callable[[], Passage] = partial(from_paths, model, start, target, **run)
    if inside(target, start[None])[0]:
        grid = paths = partial(Passage, "grid", 0.0, 0.0)
    return by_method(model, method, run, closed_form=None, grid=grid, long_run=paths, needs_law=False)


def _doubts(model: Dynamics, start: Array, target: Field, time: float) -> list[str]:
    """Why the data may not support the answer."""
    if model.data is None or not time:
        return []
    visited, doubts = model.data.visited, []
    guess = "so the answer rests on the model's guess there, which its interval does not cover."
    if not ((visited.min(axis=0) <= start) & (start <= visited.max(axis=0)))[: model.observed].all():
        doubts.append(f"The start lies outside the range of the data, {guess}")
    if not inside(target, visited).any():
        doubts.append(f"The data seldom or never reached the target, {guess}")
    elif time > model.record_length:
        doubts.append("This time is longer than the whole record.")
    if not model.stationary:
        doubts.append(
            "The record does not establish an invariant law, so paths may leave the range of the data."
        )
    return doubts
