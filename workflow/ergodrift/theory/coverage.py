"""Do the 95% intervals, which know nothing of the truth, hold it 95% of the time?"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import xarray as xr
from pydantic import Field, NonNegativeFloat

from ergodrift.analysis.budget import learned_statistics
from ergodrift.analysis.directions import QUANTILE
from ergodrift.engine.ensemble import Ensemble
from ergodrift.errors import ComputationError, NoInvariantLawError
from ergodrift.learn.auto.learner import Auto
from ergodrift.learn.data_summary import with_data_summary
from ergodrift.learn.samples import Samples
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.series.record import Record
from ergodrift.statistics.methods import statistics
from ergodrift.theory.experiment import (
    Claim,
    OnSystems,
    Replicates,
    SystemNames,
    at_most,
    between,
    require_variables,
)
from ergodrift.validation.states import visited_states

STATISTICS = ("mean", "variance", "autocorrelation")
_PARTS = {"value": "", "low": "_low", "high": "_high", "needed": "_record_length"}
_BATCH, _LONGER, _MOST_POINTS = 8, 3, 200_000


@dataclass(frozen=True)
class Trial:
    """Records of a known SDE, and what `auto` makes of the first variable's statistics at one lag."""

    truth: Dynamics
    step: float
    points: int
    lag: float
    error: float = 0.0  # The standard deviation of the measurement noise.
    substeps: int = 25
    run: dict[str, Any] = field(default_factory=dict)  # The size of any simulation of a learned model.

    def records(self, count: int, seed: Sequence[int]) -> Iterator[Array]:
        for first in range(0, count, _BATCH):
            paths = Ensemble(
                [self.truth], self.step / self.substeps, _BATCH, seed, first_path=first, threads=1
            )
            paths.skip(self.points * self.substeps // 4)
            batch = paths.record(self.points, (self.substeps, self.substeps))[: count - first]
            yield from batch + self.error * np.random.default_rng([*seed, first]).standard_normal(batch.shape)

    def estimate(self, record: Array, accuracy: float | dict[str, float] | None = 0.05) -> Array:
        """`(part, statistic)`, NaN if they are withheld. With no `accuracy` there are only values."""
        series = Record.even(self.truth.variables, np.asarray(record, float), self.step)
        model = Auto().fit(Samples.from_series(series), np.random.default_rng(0))
        try:
            result = statistics(model, [self.lag], **self.run)
            if accuracy:
                model = with_data_summary(model, series, visited_states(model, series, 4096))
                result = learned_statistics(model, result, None, accuracy=accuracy)
        except NoInvariantLawError:
            result = xr.Dataset()
        keys = [[name + suffix for name in STATISTICS] for suffix in _PARTS.values()]
        return np.array(
            [[result[key].values.flat[0] if key in result else np.nan for key in own] for own in keys]
        )

    @cached_property
    def true(self) -> Array:
        result = statistics(self.truth, [self.lag])
        return np.array([result[name].values.flat[0] for name in STATISTICS])

    def accuracy(self, count: int, seed: Sequence[int]) -> dict[str, float]:
        """The half-width that would hold 95% of the errors of such records, in the units of the budget."""
        errors = np.array([self.estimate(own, None)[0] for own in self.records(count, seed)]) - self.true
        reached = QUANTILE * np.sqrt(np.nanmean(errors**2, axis=0)) / [self.true[1] ** 0.5, self.true[1], 1]
        return dict(zip(STATISTICS, reached.tolist(), strict=True))

    def measured(
        self, records: Iterable[Array], longer: int = 0, count: int = 0, seed: int = 0
    ) -> xr.Dataset:
        """`count` records, `longer` times as long, try the length that is predicted for their accuracy."""
        long = replace(self, points=longer * self.points)
        accuracy = long.accuracy(count, (seed, 1)) if longer else 0.05
        parts = np.stack([self.estimate(own, accuracy) for own in records], axis=1)
        data = {name: (("replicate", "statistic"), own) for name, own in zip(_PARTS, parts, strict=True)}
        found = xr.Dataset(data | {"truth": ("statistic", self.true)}, {"statistic": list(STATISTICS)})
        return found.assign(
            length_ratio=found.needed.median("replicate") / (long.points * self.step or np.nan)
        )


def scores(measured: xr.Dataset) -> xr.Dataset:
    """Over the replicates that were not withheld. A `width` of 1 is that of an ideal interval."""
    given = measured.dropna("replicate", subset=["value"])
    if not given.sizes["replicate"]:
        raise ComputationError("coverage: no record establishes an invariant law. Raise correlation_times.")
    error = np.sqrt(((given.value - given.truth) ** 2).mean("replicate"))
    return xr.Dataset(
        {
            "coverage": ((given.low <= given.truth) & (given.truth <= given.high)).mean("replicate"),
            "width": (given.high - given.low).median("replicate") / (2 * QUANTILE * error),
            "given": given.sizes["replicate"],
        }
    )


class Coverage(OnSystems):
    title = "Coverage of the intervals"

    systems: SystemNames = ["ornstein_uhlenbeck", "tanh_well"]  # noqa: RUF012
    """Names under `systems`, or in the catalogue. Each SDE is sampled at its `step`."""
    replicates: Replicates = 200
    """The number of records. As many longer ones try the predicted record length."""
    correlation_times: Annotated[int, Field(ge=50, le=10_000)] = 150
    """The length of a record, in the system's slowest relaxation times."""
    measurement_noise: NonNegativeFloat = 0.0
    """The size of errors added to each sample, as a share of the first variable's standard deviation."""

    def check(self, systems: dict[str, Dynamics]) -> None:
        require_variables(systems, self.systems, 2)

    def measure_one(self, dynamics: Dynamics, seed: int) -> xr.Dataset:
        assert dynamics.step is not None
        true = statistics(dynamics)
        time, error = 1 / float(true.spectral_gap), self.measurement_noise * float(true.variance[0]) ** 0.5
        step = max(dynamics.step, self.correlation_times * time / _MOST_POINTS)
        trial = Trial(dynamics, step, round(self.correlation_times * time / step), time / 2, error)
        return trial.measured(trial.records(self.replicates, (seed, 0)), _LONGER, self.replicates, seed)

    def claims_one(self, measured: xr.Dataset) -> list[Claim]:
        found, claims = scores(measured), []
        count = int(found.given)
        # Each range is the target's, or three standard errors where few replicates make that wider.
        slack = max(0.04, 3 * np.sqrt(0.95 * 0.05 / count))
        widest, factor = max(1.3, np.exp(3 / np.sqrt(2 * count))), max(1.5, np.exp(3 * np.sqrt(3 / count)))
        # A symmetric model has a mean far better than its interval, which allows for a small asymmetry.
        for name in STATISTICS[1:]:
            own, ratio = found.sel(statistic=name), measured.length_ratio.sel(statistic=name)
            claims += [
                between(
                    f"share of 95% intervals that hold the {name}",
                    0.95,
                    own.coverage,
                    0.95 - slack,
                    min(1, 0.95 + slack),
                ),
                at_most(
                    f"median width of those for the {name}, over 3.92 × the RMS error", widest, own.width
                ),
                between(f"predicted over needed record length for the {name}", 1, ratio, 1 / factor, factor),
            ]
        return claims
