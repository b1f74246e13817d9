"""Invariant statistics from a long run, each with its Monte Carlo standard error."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Protocol

import numpy as np
import xarray as xr

from ergodrift.engine.ensemble import Ensemble, Seed, Sums, require_reach
from ergodrift.engine.tables import tabulated
from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.circular import circular, mean_difference, with_circle
from ergodrift.statistics.design import Design, value_and_error
from ergodrift.statistics.extrapolation import extrapolated, whole_lags
from ergodrift.statistics.results import non_negative, to_dataset
from ergodrift.statistics.survey import Survey, step_and_survey

GROUPS = 64
DEFAULT_PATHS = {"cpu": 128, "cuda": 2**15}
# The default run covers this many correlation times, which gives a mean to 0.2% of the spread,
# unless that would take more than about this many nanoseconds of one core.
_CORRELATION_TIMES, _WORK = 5e5, 4e9
# A run can be resumed after each leg, which is about ten seconds of work for a block of paths.
_LEG_WORK = 3e8


class Journal(Protocol):
    """Where a run keeps its progress, to go on from there after it is killed."""

    def load(self) -> Mapping[str, Array]: ...

    def save(self, progress: Callable[[], Mapping[str, Array]]) -> None: ...


class LongRun:
    """Burns in, then measures one model, or several on the same noise, for as long as it is asked to.

    `sums` holds the totals so far. Too few paths to fill the groups are cut in time as well.
    """

    def __init__(
        self,
        models: Sequence[Dynamics],
        design: Design,
        burn_in: float,
        paths: int,
        seed: Seed,
        groups: int = GROUPS,
        journal: Journal | None = None,
        **options: Any,
    ) -> None:
        self.ensemble = Ensemble(list(map(tabulated, models)), design.step, paths, seed, **options)
        meter = design.meter(len(models), self.ensemble.cost)
        self._steps_per_sample, self._groups, self._journal = meter.spacing * meter.every, groups, journal
        self.ensemble.skip(int(np.ceil(burn_in / design.step)))
        self._watch = self.ensemble.watch(meter)
        self.duration = 0.0
        if journal and (saved := journal.load()):
            self._watch.restore(saved)
            self.sums = Sums(*(saved[field.name] for field in fields(Sums)))
            self.duration = float(saved["duration"])

    def extend_to(self, duration: float) -> Sums:
        """Go on until each path has been measured for `duration`."""
        require_reach("duration", duration / self.ensemble.step, self.ensemble.step)
        pieces, step = -(-min(self._groups, 32) // self.ensemble.paths), self.ensemble.step
        while self.duration < duration:
            end = min(duration, self.duration + _LEG_WORK / self.ensemble.cost * step)
            samples = max(1, round((end - self.duration) / step / pieces / self._steps_per_sample))
            leg = Sums.combine(
                np.concatenate, [self._watch.measure(samples, self._groups) for _ in range(pieces)]
            )
            if not np.isfinite(leg.powers).all():
                raise ComputationError("an observable is not finite where the paths go. Check its formula.")
            self.sums = Sums.combine(lambda parts: np.add(*parts), [self.sums, leg]) if self.duration else leg
            self.duration = end
            if self._journal:
                self._journal.save(
                    lambda: self._watch.snapshot() | vars(self.sums) | {"duration": np.array(self.duration)}
                )
        return self.sums


def simulated_statistics(
    dynamics: Dynamics,
    lags: Sequence[float] = (),
    step: float | None = None,
    observables: Mapping[str, str] | None = None,
    *,
    paths: int | None = None,
    duration: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "cpu",
    journals: Sequence[Journal] = (),
) -> xr.Dataset:
    """The statistics of the chain at `step` or, without one, of the SDE."""
    field = with_circle(dynamics, dynamics.observables(observables))
    coarse, found = step_and_survey(dynamics, step, (seed, 0), field)
    measured, weights, doubts = whole_lags(lags, coarse)
    design = Design.from_survey(found, coarse, lags if step else measured)
    paths = paths or DEFAULT_PATHS.get(device, 1)
    options: dict[str, Any] = {"observables": field, "threads": threads, "device": device}
    options["start"], jackknives = found.starts(paths), []
    for level in range(1 if step else 2):
        fine = replace(design, step=coarse / 2**level)
        options["journal"] = journals[level] if journals else None
        run = LongRun([dynamics], fine, found.burn_in, paths, (seed, 1 + level), **options)
        duration = duration or default_duration(found, run.ensemble)
        jackknives.append(circular(dynamics, fine.jackknife(run.extend_to(duration)), fine.delays))
    if step:
        values, errors = value_and_error(jackknives[0])
    else:
        centre = jackknives[0]["mean"][0]
        jackknives[1]["mean"] = centre + mean_difference(dynamics, jackknives[1]["mean"], centre)
        values, errors = extrapolated(jackknives, weights, doubts)
    names = [*dynamics.variables, *(observables or {})]
    details = {"method": "simulation", "step": coarse, "paths": paths, "duration": duration, "seed": seed}
    return to_dataset(
        names, lags, design.delays, design.positions[: len(names)], non_negative(values), errors, **details
    )


def default_duration(found: Survey, ensemble: Ensemble) -> float:
    total = min(_CORRELATION_TIMES * found.correlation_time, _WORK / ensemble.cost * ensemble.step)
    return max(total / ensemble.paths, 50 * found.correlation_time)
