"""Invariant statistics from a long run, each with its Monte Carlo standard error."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Protocol

import numpy as np
import xarray as xr

from ergodrift.engine.ensemble import Ensemble, Seed, Sums
from ergodrift.engine.tables import tabulated
from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.circular import circular, mean_difference, with_circle
from ergodrift.statistics.design import Design, Statistics, value_and_error
from ergodrift.statistics.results import to_dataset
from ergodrift.statistics.survey import Survey, choose_step, survey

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
    """The statistics of the chain at `step` or, without one, of the SDE.

    The chain's bias is of first order in its step, so the SDE's statistics come from runs at two steps,
    extrapolated to zero (Talay and Tubaro, 1990).
    """
    field = with_circle(dynamics, dynamics.observables(observables))
    coarse, found = (
        (step, survey(dynamics, step, (seed, 0), field)) if step else choose_step(dynamics, (seed, 0), field)
    )
    design = Design.from_survey(found, coarse, lags)
    paths = paths or DEFAULT_PATHS.get(device, 1)
    estimates = []
    for level in range(1 if step else 2):
        fine = replace(design, step=coarse / 2**level)
        options: dict[str, Any] = {"observables": field, "threads": threads, "device": device}
        options["journal"] = journals[level] if journals else None
        run = LongRun([dynamics], fine, found.burn_in, paths, (seed, 1 + level), **options)
        duration = duration or default_duration(found, run.ensemble)
        estimates.append(
            value_and_error(circular(dynamics, fine.jackknife(run.extend_to(duration)), fine.delays))
        )
    values, errors = estimates[0] if step else _extrapolate(dynamics, *estimates)
    names = [*dynamics.variables, *(observables or {})]
    details = {"method": "simulation", "step": coarse, "paths": paths, "duration": duration, "seed": seed}
    return to_dataset(names, lags, design.delays, design.positions[: len(names)], values, errors, **details)


def default_duration(found: Survey, ensemble: Ensemble) -> float:
    total = min(_CORRELATION_TIMES * found.correlation_time, _WORK / ensemble.cost * ensemble.step)
    return max(total / ensemble.paths, 50 * found.correlation_time)


def _extrapolate(
    dynamics: Dynamics, coarse: tuple[Statistics, Statistics], fine: tuple[Statistics, Statistics]
) -> tuple[Statistics, Statistics]:
    values = {name: 2 * fine[0][name] - coarse[0][name] for name in fine[0]}
    values["mean"] = fine[0]["mean"] + mean_difference(dynamics, fine[0]["mean"], coarse[0]["mean"])
    values["density"] = np.maximum(values["density"], 0)
    return values, {name: np.hypot(2 * fine[1][name], coarse[1][name]) for name in values}
