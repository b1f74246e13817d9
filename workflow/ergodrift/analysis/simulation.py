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
from ergodrift.statistics.rates import rates_along, rates_at_start, round_down
from ergodrift.statistics.steps import piloted, resolving_step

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
    if interval is not None and every != 1:
        raise InputError("every: `interval` already gives the time between states. Leave one of them out.")
    if interval is not None and interval > duration * (1 + 1e-9):
        raise InputError(f"interval: {interval:g} is longer than the duration, {duration:g}. Shorten it.")
    if step and interval and in_steps(interval, step) % 1:
        raise InputError(
            f"step: {step:g} does not divide the interval, {interval:g}. Leave it out, and one is chosen."
        )
    chain_step = _chain_step(dynamics)
    given = step or (chain_step if interval else dynamics.step)
    if given:
        longest, interval = given, interval or given * every
    else:
        spacing, longest = _first_choice(dynamics, starts, duration)
        longest, interval = min(longest, dynamics.step or inf), interval or spacing * every
    length = duration / interval * (1 + 1e-9)
    if (size := 8 * paths * (length + 1) * dynamics.dimension) > MAX_RECORDED_BYTES:
        raise InputError(
            f"these paths would take {size / 1e9:.3g} GB. Give a longer `interval`, or use `statistics`."
        )
    values = np.empty((paths, int(length) + 1, dynamics.dimension))
    values[:, 0] = starts

    def record(longest: float) -> tuple[float, int]:
        """Fill `values`, with the longest step that divides the interval. Return it, and the quotient."""
        require_reach("duration", duration / longest, longest)
        every = ceil(in_steps(interval, longest))
        step = longest if in_steps(interval, longest) == every else interval / every
        ensemble = Ensemble([dynamics], step, paths, seed, start=starts, **run)
        ensemble.record(int(length), (every, every), out=values[:, 1:])
        return step, every

    def checked(longest: float) -> tuple[tuple[float, int], float]:
        """The paths may go where the pilot did not. They may be too few to show any rate but the slopes."""
        step, every = record(longest)
        local = rates_along(dynamics, values, step)._replace(driving=0, spreading=0)
        return (step, every), resolving_step(local, _RESOLUTION, duration)

    if given:
        (step, every), settled = record(longest), False
    else:
        found = piloted(checked, min(longest, interval), too_long=2.5, divergences=1, attempts=6)
        (step, every), settled = found.result, found.settled
    warning = "" if settled else bias_warning(dynamics, values, step, every, chain_step)
    time = np.arange(values.shape[1]) * interval
    coordinates = {"path": np.arange(paths), "time": time, "variable": list(dynamics.variables)}
    attributes = {"step": step, "seed": seed, "warning": warning}
    return xr.DataArray(values, coordinates, list(coordinates), "state", attributes)


def _first_choice(dynamics: Dynamics, starts: Array, duration: float) -> tuple[float, float]:
    """A round spacing of states that shows the motion, and a round step whose bias is about 1%.

    They come from short pilot runs, so the model need not settle. The pilots run on beyond `duration`, so
    that a longer simulation takes the same step, unless the model blows up there.
    """
    try:
        return _from_pilots(dynamics, starts, duration, horizon=inf)
    except DivergenceError:
        return _from_pilots(dynamics, starts, duration, horizon=duration)


def _from_pilots(dynamics: Dynamics, starts: Array, duration: float, horizon: float) -> tuple[float, float]:
    first = np.resize(starts[:: len(starts) // _PILOT_PATHS + 1], (_PILOT_PATHS, dynamics.dimension))
    rate, longest = rates_at_start(dynamics, first).stiffness, round_down(duration / _FEWEST_STEPS)
    # A start may be far stiffer than all that follows. It is soon left, and so needs less accuracy.
    step, limit = (round_down(_RESOLUTION / rate), 10 * _RESOLUTION / rate) if rate else (longest, inf)
    limit = min(limit, horizon / _FEWEST_STEPS)

    def pilot(step: float) -> tuple[tuple[float, float], float]:
        gap = int(min(_PILOT_STEPS, horizon / step)) // _PILOT_RECORDS
        ensemble = Ensemble([dynamics], step, _PILOT_PATHS, start=first, threads=1)
        local = rates_along(dynamics, ensemble.record(_PILOT_RECORDS, (gap, gap)), step)
        # An oscillation that is fed slowly needs short steps, but neither close states nor a fine pilot.
        steps = (resolving_step(local, _RESOLUTION, duration, cap) for cap in (1, inf))
        spacing, needed = (round_down(own) if own < inf else longest for own in steps)
        return (spacing, needed), spacing if step < longest else min(spacing, step)

    found = piloted(pilot, min(step, limit), too_long=5, too_short=2.5, limit=limit, divergences=3)
    spacing, needed = found.result
    return min(spacing, longest), min(needed, round_down(min(found.limit, longest)))


def _chain_step(dynamics: Dynamics) -> float | None:
    """Where the model was learned as a chain, that chain is right, and a shorter step is no better."""
    return dynamics.chain_step if dynamics.fit else None
