"""Sample paths: a step that resolves the model, and the bias of one that does not."""

from math import ceil, inf
from typing import Any

import numpy as np
import xarray as xr

from ergodrift.analysis.step_bias import bias_warning
from ergodrift.engine.ensemble import Ensemble, require_reach
from ergodrift.errors import DivergenceError, InputError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.design import in_steps
from ergodrift.statistics.rates import rate_at_start, rates, round_down

MAX_RECORDED_BYTES = 2**34
# A chosen step times the model's pace. Its bias is about half of this.
_RESOLUTION = 0.021
_FEWEST_STEPS, _PILOT_PATHS, _PILOT_STEPS, _PILOT_RECORDS = 100, 32, 8192, 16


def simulate(
    dynamics: Dynamics,
    duration: float,
    starts: Array,
    paths: int,
    seed: int,
    step: float | None = None,
    interval: float | None = None,
    every: int = 1,
    **run: Any,
) -> xr.DataArray:
    if interval is None:
        given = step or dynamics.step
        step = given or fine_step(dynamics, starts, duration)
        interval = step * every
    elif every != 1:
        raise InputError("every: `interval` already gives the time between states. Leave one of them out.")
    elif interval > duration * (1 + 1e-9):
        raise InputError(f"interval: {interval:g} is longer than the duration, {duration:g}. Shorten it.")
    else:
        given = step or _chain_step(dynamics)
        longest = given or min(fine_step(dynamics, starts, duration), dynamics.step or inf)
        require_reach("duration", duration / longest, longest)
        every = ceil(in_steps(interval, longest))
        if step and not np.isclose(step * every, interval, rtol=1e-6, atol=0):
            raise InputError(
                f"step: {step:g} does not divide the interval, {interval:g}. Leave it out, and one is chosen."
            )
        step = interval / every
    length = duration / interval * (1 + 1e-9)
    if (size := 8 * paths * (length + 1) * dynamics.dimension) > MAX_RECORDED_BYTES:
        raise InputError(
            f"these paths would take {size / 1e9:.3g} GB. Give a longer `interval`, or use `statistics`."
        )
    values = np.empty((paths, int(length) + 1, dynamics.dimension))
    values[:, 0] = starts
    ensemble = Ensemble([dynamics], step, paths, seed, start=starts, **run)
    ensemble.record(int(length), (every, every), out=values[:, 1:])
    warning = bias_warning(dynamics, values, step, every, _chain_step(dynamics)) if given else ""
    time = np.arange(values.shape[1]) * interval
    coordinates = {"path": np.arange(paths), "time": time, "variable": list(dynamics.variables)}
    attributes = {"step": step, "seed": seed, "warning": warning}
    return xr.DataArray(values, coordinates, list(coordinates), "state", attributes)


def fine_step(dynamics: Dynamics, starts: Array, duration: float) -> float:
    """A round step whose bias is about 1%, from short pilot runs. The model need not settle.

    The pilots run on beyond `duration`, so that a longer simulation takes the same step, unless the model
    blows up there.
    """
    try:
        return _piloted(dynamics, starts, duration, horizon=inf)
    except DivergenceError:
        return _piloted(dynamics, starts, duration, horizon=duration)


def _piloted(dynamics: Dynamics, starts: Array, duration: float, horizon: float) -> float:
    first = np.resize(starts[:: len(starts) // _PILOT_PATHS + 1], (_PILOT_PATHS, dynamics.dimension))
    rate, longest = rate_at_start(dynamics, first), round_down(duration / _FEWEST_STEPS)
    # A start may be far stiffer than all that follows. It is soon left, and so needs less accuracy.
    step, limit = (round_down(_RESOLUTION / rate), 10 * _RESOLUTION / rate) if rate else (longest, inf)
    for attempts_left in range(11, -1, -1):
        step = min(step, horizon / _FEWEST_STEPS)
        gap = int(min(_PILOT_STEPS, horizon / step)) // _PILOT_RECORDS
        try:
            ensemble = Ensemble([dynamics], step, _PILOT_PATHS, start=first, threads=1)
            pilot = ensemble.record(_PILOT_RECORDS, (gap, gap)).swapaxes(0, 1)
        except DivergenceError:
            if attempts_left < 9:
                raise
            step = limit = round_down(step / 10)
            continue
        pace = rates(dynamics, np.concatenate(pilot)).pace(duration)
        wanted = round_down(min(_RESOLUTION / pace if pace else longest, limit))
        if step / 5 <= wanted <= 2.5 * step or min(step, wanted) >= longest:
            break
        step = wanted
    return min(wanted, longest)


def _chain_step(dynamics: Dynamics) -> float | None:
    """Where the model was learned as a chain, that chain is right, and a shorter step is no better."""
    return dynamics.chain_step if "learner" in dynamics.notes else None
