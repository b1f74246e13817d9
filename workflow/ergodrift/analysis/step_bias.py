"""Measures what a step does to a simulation, by running short stretches of it again with a better one."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from ergodrift.engine.ensemble import Ensemble
from ergodrift.errors import DivergenceError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.circular import mean_difference
from ergodrift.statistics.design import leave_one_out, value_and_error
from ergodrift.statistics.rates import rates

# In standard deviations for a mean, as a share for a variance, and as it is for a correlation.
VISIBLE = 0.07
# Values of the step times the model's pace: one too short to be worth measuring, and that of the reference.
_HARMLESS, _REFERENCE = 0.06, 0.01
_MOST_SUBSTEPS, _MOST_RECORDS, _MOST_VALUES, _WORK, _GROUPS = 128, 256, 2**19, 2**25, 16


def bias_warning(dynamics: Dynamics, paths: Array, step: float, every: int, chain_step: float | None) -> str:
    """The bias of `paths`, which hold each `every`-th state, or "" if none is visible.

    It is measured against the SDE or, for a model that was learned as a chain, against that chain.
    """
    steps, count = (paths.shape[1] - 1) * every, paths.shape[0] * paths.shape[1]
    if not steps or np.isclose(step, chain_step or 0, rtol=1e-6, atol=0):
        return ""
    rng = np.random.default_rng(0)
    some = paths.reshape(count, -1)[rng.integers(count, size=256)]
    interval, local = max(step, chain_step or 0), rates(dynamics, some)
    if interval * (pace := local.pace(steps * step)) < _HARMLESS:
        return ""
    better = chain_step or step / min(ceil(step * pace / _REFERENCE), _MOST_SUBSTEPS)
    gaps = [min(round(interval / own), _MOST_SUBSTEPS) for own in (step, better)]
    # An oscillation that a short step feeds slowly needs long stretches to show it.
    stride = max(1, min(int(0.1 / (interval * local.drift + 1e-300)), steps // _MOST_RECORDS))
    records = int(np.clip(steps * step / (interval * stride) + 0.5, 1, _MOST_RECORDS))
    size = min(_MOST_VALUES, _WORK // (stride * max(gaps))) // (records * dynamics.dimension)
    size = int(np.clip(size, 64, 4096)) // _GROUPS * _GROUPS
    latest = max(0, int(paths.shape[1] - 1 - records * stride * interval / (step * every)))
    starts = paths[rng.integers(len(paths), size=size), rng.integers(latest + 1, size=size)]
    try:
        runs = [
            Ensemble([dynamics], interval / gap, size, seed, start=starts, threads=1).record(
                records, (stride * gap, stride * gap)
            )
            for seed, gap in enumerate(gaps)
        ]
    except DivergenceError:
        return f"step: at {step:g}, paths like these diverge. {_remedy(step * every)}"
    if not (findings := list(_biases(dynamics, runs[0], runs[1], interval * stride))):
        return ""
    right = f"at the model's own step, {chain_step:g}" if chain_step else "with a short step"
    return f"step: {step:g} biases these paths. {max(findings)[1]} {right}. {_remedy(step * every)}"


def _remedy(interval: float) -> str:
    return f"For states {interval:g} apart, give interval={interval:g} and no step."


def _biases(dynamics: Dynamics, used: Array, better: Array, interval: float) -> Iterator[tuple[float, str]]:
    """The size and the description of each visible difference between two sets of paths."""
    centre = np.median(better[:, -1], axis=0)
    lags = [lag for lag in (1, 4, 16, 64) if 4 * lag <= better.shape[1]]
    (ours, our_error), (right, right_error) = (
        value_and_error(_moments(mean_difference(dynamics, run, centre), lags)) for run in (used, better)
    )
    spread = np.sqrt(np.where(right["variance"] > 1e-24 * centre**2, right["variance"], np.inf))
    for name in ours:
        gap, unit = ours[name] - right[name], {"mean": spread, "variance": spread**2}.get(name, 1.0)
        visible = np.abs(gap) > np.maximum(VISIBLE * unit, 5 * np.hypot(our_error[name], right_error[name]))
        for k in np.flatnonzero(visible & np.isfinite(spread)):
            offset, variable = centre[k] * (name == "mean"), dynamics.variables[k]
            what = f"{name} of {variable}"
            if name == "mean":
                amount = f"{abs(gap[k]) / spread[k]:.2f} standard deviations"
            elif name == "variance":
                amount = f"{abs(gap[k]) / spread[k] ** 2:.0%}"
            else:
                what, amount = (
                    f"autocorrelation of {variable} at {int(name) * interval:g}",
                    f"{abs(gap[k]):.2f}",
                )
            yield (
                float(np.abs(gap / unit)[k]),
                f"The {what} is {amount} too {'high' if gap[k] > 0 else 'low'}: "
                f"{ours[name][k] + offset:.3g}, against {right[name][k] + offset:.3g}",
            )


def _moments(paths: Array, lags: list[int]) -> dict[str, Array]:
    """The jackknives of each variable's mean and variance, and of its autocorrelation under each lag."""
    groups = np.ascontiguousarray(paths.reshape(_GROUPS, -1, *paths.shape[1:]).transpose(0, 3, 1, 2))

    def average(values: Array) -> Array:
        return leave_one_out(values.mean(axis=(2, 3))) / leave_one_out(np.ones((_GROUPS, 1)))

    mean = average(groups)
    variance = average(groups**2) - mean**2
    changes = {str(lag): average((groups[..., lag:] - groups[..., :-lag]) ** 2) for lag in lags}
    divisor = 2 * np.where(variance > 0, variance, np.inf)
    return {"mean": mean, "variance": variance} | {lag: 1 - own / divisor for lag, own in changes.items()}
