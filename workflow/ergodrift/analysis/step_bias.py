"""Measures what a step does to a simulation, by running short stretches of it again with a better one."""

from collections.abc import Iterator
from fractions import Fraction
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from ergodrift.engine.ensemble import Ensemble
from ergodrift.errors import DivergenceError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.circular import mean_difference
from ergodrift.statistics.design import leave_one_out, value_and_error
from ergodrift.statistics.rates import Rates, rates_along

# In standard deviations for a mean, as a share for a variance, and as it is for a correlation.
VISIBLE = 0.07
# In standard errors. One bias has to be certain, and then the largest of the likely ones is named.
_CERTAIN, _LIKELY = 5, 3
# Values of the step times the model's pace: one too short to be worth measuring, and that of the reference.
_HARMLESS, _REFERENCE = 0.06, 0.01
_FEWEST_SUBSTEPS, _MOST_SUBSTEPS, _FEWEST_PATHS, _MOST_PATHS, _GROUPS = 8, 32, 64, 4096, 16
# A trial's records on each path, the values that it records in all, and the values that it computes.
_RECORDS, _VALUES, _WORK = 256, 2**19, 2**26


class _Finding(NamedTuple):
    size: float
    score: float
    text: str


class _Trial(NamedTuple):
    """Two runs that record at the same times, `gaps` steps apart: as the paths were made, and better."""

    spacing: float
    gaps: tuple[int, int]
    records: int
    paths: int

    @classmethod
    def of(cls, local: Rates, step: float, chain_step: float | None, duration: float, dimension: int) -> Self:
        shorter, unit = sorted([step, chain_step or step])
        unit *= Fraction(unit / shorter).limit_denominator(8).denominator  # Whole steps of both.
        affordable = _WORK // (_FEWEST_PATHS * _RECORDS * dimension)
        stride = int(
            np.clip(_settling(local, duration) / (_RECORDS * unit), 1, max(1, affordable // _FEWEST_SUBSTEPS))
        )
        substeps = min(ceil(step * local.pace(duration) / _REFERENCE), affordable // stride, _MOST_SUBSTEPS)
        better = chain_step or step / max(substeps, _FEWEST_SUBSTEPS)
        used, right = (stride * min(round(unit / own), 4 * _MOST_SUBSTEPS) for own in (step, better))
        records = int(np.clip(duration / (unit * stride) + 0.5, 1, _RECORDS))
        paths = min(_VALUES, _WORK // max(used, right)) // (records * dimension * _GROUPS) * _GROUPS
        return cls(unit * stride, (used, right), records, int(np.clip(paths, _FEWEST_PATHS, _MOST_PATHS)))

    def run(self, dynamics: Dynamics, starts: Array, gap: int, seed: int) -> Array:
        ensemble = Ensemble([dynamics], self.spacing / gap, self.paths, seed, start=starts, threads=1)
        return ensemble.record(self.records, (gap, gap))


def bias_warning(dynamics: Dynamics, paths: Array, step: float, every: int, chain_step: float | None) -> str:
    """The bias of `paths`, which hold each `every`-th state, or "" if none is visible.

    It is measured against the SDE or, for a model that was learned as a chain, against that chain.
    """
    duration = (paths.shape[1] - 1) * every * step
    if not duration or np.isclose(step, chain_step or 0, rtol=1e-6, atol=0):
        return ""
    local, remedy = rates_along(dynamics, paths, step), _remedy(step * every, chain_step)
    if max(step, chain_step or 0) * local.pace(duration) < _HARMLESS:
        return ""
    trial = _Trial.of(local, step, chain_step, duration, dynamics.dimension)
    fed = step * local.pumping(duration) / 2
    if not chain_step and fed > VISIBLE and trial.records * trial.spacing < 0.9 * _settling(local, duration):
        # No trial of a bearable length would show it.
        amount = f"about {fed / (1 - fed):.0%}" if fed < 0.75 else "several times"
        finding = f"It feeds their oscillation, whose variance is {amount} too high"
        return f"step: {step:g} biases these paths. {finding}. {remedy}"
    rng = np.random.default_rng(0)
    latest = max(0, int(paths.shape[1] - 1 - trial.records * trial.spacing / (step * every)))
    starts = paths[rng.integers(len(paths), size=trial.paths), rng.integers(latest + 1, size=trial.paths)]
    try:
        used, better = (trial.run(dynamics, starts, gap, seed) for seed, gap in enumerate(trial.gaps))
    except DivergenceError:
        return f"step: at {step:g}, paths like these diverge. {remedy}"
    findings = list(_biases(dynamics, used, better, trial.spacing))
    if not any(finding.score > _CERTAIN for finding in findings):
        return ""
    right = f"at the model's own step, {chain_step:g}" if chain_step else "with a short step"
    return f"step: {step:g} biases these paths. {max(findings).text} {right}. {remedy}"


def _settling(local: Rates, duration: float) -> float:
    """The time in which a bias builds up. A step feeds an oscillation slowly, against its damping."""
    return 10 / max(local.damping if local.frequency else local.drift, 10 / duration)


def _remedy(interval: float, chain_step: float | None) -> str:
    if chain_step:
        return f"It was learned as a chain, so give an interval that is a multiple of {chain_step:g}."
    return f"For states {interval:g} apart, give interval={interval:g} and no step."


def _biases(dynamics: Dynamics, used: Array, better: Array, interval: float) -> Iterator[_Finding]:
    """Each visible difference between two sets of paths."""
    centre = np.median(better[:, -1], axis=0)
    lags = [lag for lag in (1, 4, 16, 64) if 4 * lag <= better.shape[1]]
    (ours, our_error), (right, right_error) = (
        value_and_error(_moments(mean_difference(dynamics, run, centre), lags)) for run in (used, better)
    )
    spread = np.sqrt(np.where(right["variance"] > 1e-24 * centre**2, right["variance"], np.inf))
    for name in ours:
        gap, unit = ours[name] - right[name], {"mean": spread, "variance": spread**2}.get(name, 1.0)
        score = np.abs(gap) / (np.hypot(our_error[name], right_error[name]) + 1e-300)
        visible = (np.abs(gap) > VISIBLE * unit) & (score > _LIKELY)
        for k in np.flatnonzero(visible & np.isfinite(spread)):
            offset, variable = centre[k] * (name == "mean"), dynamics.variables[k]
            what = f"{name} of {variable}"
            if name == "mean":
                amount = f"{abs(gap[k]) / spread[k]:.2f} standard deviations"
            elif name == "variance":
                amount = f"{abs(gap[k]) / spread[k] ** 2:.0%}"
            else:
                what = f"autocorrelation of {variable} at {int(name) * interval:g}"
                amount = f"{abs(gap[k]):.2f}"
            yield _Finding(
                float(np.abs(gap / unit)[k]),
                float(score[k]),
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
