"""The lags, delays and bins at which statistics are evaluated, so that two models compare entry by entry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field
from ergodrift.statistics.circular import with_circle
from ergodrift.statistics.design import Design
from ergodrift.statistics.survey import Survey, step_and_survey

_ROUGH = 0.05


@dataclass(frozen=True)
class EvaluationGrid:
    step: float | None  # The step of a chain, or None for the SDE.
    observables: Field | None
    lags: Array
    delays: Array
    positions: Array  # (channel, bin)
    centres: Array
    run_step: float | None  # A step at which the model can be simulated.
    result: xr.Dataset | None = None  # The statistics that a cheaper method has to reproduce.
    pilot: Survey | None = None

    @classmethod
    def of(
        cls, model: Dynamics, result: xr.Dataset, step: float | None, observables: Mapping[str, str] | None
    ) -> "EvaluationGrid":
        """That of a `statistics` dataset."""
        lags, delays, positions, centres = (
            result[key].values for key in ("lag", "delay", "position", "mean")
        )
        run_step = step or result.attrs.get("step") or model.step
        return cls(step, model.observables(observables), lags, delays, positions, centres, run_step, result)

    @classmethod
    def surveyed(
        cls,
        model: Dynamics,
        lags: Sequence[float],
        step: float | None,
        observables: Mapping[str, str] | None,
        seed: int,
    ) -> "EvaluationGrid":
        """From a pilot run."""
        field = model.observables(observables)
        run_step, found = step_and_survey(model, step, (seed, 0), with_circle(model, field))
        design, own = (
            Design.from_survey(found, run_step, lags),
            slice(model.dimension + len(observables or ())),
        )
        positions, centres = design.positions[own], design.centres[own]
        return cls(step, field, design.lags, design.delays, positions, centres, run_step, pilot=found)

    def agrees(self, replicates: Mapping[str, Array], variables: int) -> bool:
        """Whether `replicates` has the variables' variances and autocorrelations about right."""
        if self.result is None:
            return True
        for name, unit in ("variance", self.result["variance"].values), ("autocorrelation_curve", 1):
            gap = (
                np.abs(replicates[name][0] - self.result[name].values)
                - 5 * self.result[f"{name}_error"].values
            )
            if not (gap <= _ROUGH * unit)[:variables].all():
                return False
        return True

    @property
    def edges(self) -> Array:
        half = (self.positions[:, 1:2] - self.positions[:, :1]) / 2
        return np.hstack([self.positions - half, self.positions[:, -1:] + half])

    @property
    def time(self) -> float:
        """The correlation time. Every method draws its curve over about six of them."""
        return float(self.delays[-1]) / 6
