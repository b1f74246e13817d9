"""From a user's data to a checked model: read, fit, check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from pydantic import BaseModel, ValidationError

from ergodrift import arguments
from ergodrift.errors import ComputationError, InputError, suggest
from ergodrift.inference.given import score_of
from ergodrift.learn import LEARNERS, learner_class
from ergodrift.learn.audit import audit
from ergodrift.learn.data_summary import with_data_summary
from ergodrift.learn.learner import Learner
from ergodrift.learn.samples import Samples
from ergodrift.mistakes import mistakes
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.estimates import Score
from ergodrift.models.verdict import Verdict
from ergodrift.report.fit.verdict import judged
from ergodrift.series.options import Column, ReadOptions
from ergodrift.series.read import read
from ergodrift.series.record import Record
from ergodrift.validation.assess import assess
from ergodrift.validation.states import visited_states

Settings = TypeVar("Settings", bound=BaseModel)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model with the series that it was learned from."""

    model: Dynamics
    series: Record
    seed: int

    @cached_property
    def assessment(self) -> xr.Dataset:
        return assess(self.model, self.series, (), self.seed)

    @cached_property
    def score(self) -> Score:
        return score_of(self.model, self.series)

    def checked(self) -> Dynamics:
        """The model with its verdict."""
        try:
            return judged(self.model, self.assessment)
        except ComputationError as error:
            return self.model.with_fit(
                verdict=Verdict("flawed", "The model could not be checked.", [str(error)])
            )


def fit_model(
    data: Any,
    dt: float | None = None,
    *,
    columns: Sequence[Column] | Column | None = None,
    time: Column | None = None,
    learner: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Fitted:
    """Read `data` and learn from it. `options` are the fields of `ReadOptions` and of the learner."""
    reading, chosen = configure(learner, {"dt": dt, "columns": columns, "time": time} | options)
    series = read_for(chosen, data, reading)
    return Fitted(learn_series(Samples.from_series(series), chosen, seed), series, seed)


def read_for(learner: Learner, data: Any, reading: ReadOptions) -> Record:
    series = read(data, reading)
    if reading.columns is None and len(columns := learner.columns(series.variables)) < len(series.variables):
        return read(data, reading.model_copy(update={"columns": tuple(columns)}))
    return series


def configure(method: str | None, options: Mapping[str, Any]) -> tuple[ReadOptions, Learner]:
    """Share the options out between the reader and the learner. None stands for the default."""
    options = {name: value for name, value in options.items() if value is not None or name != "model"}
    if method is None:
        method = "equation" if "model" in options else "auto"
    if not isinstance(method, str) or method not in LEARNERS:
        raise InputError(f"learner: unknown learner {method!r}. {suggest(str(method), LEARNERS)}")
    kind = learner_class(method)
    known = [*ReadOptions.model_fields, *(name for name in kind.model_fields if name != "method")]
    given = {name: value for name, value in options.items() if value is not None}
    for name in options:
        if name not in known:
            owners = [
                other for other in LEARNERS if name != "method" and name in learner_class(other).model_fields
            ]
            remedy = (
                f"It belongs to the learner {owners[0]!r}." if owners else suggest(name, [*known, "learner"])
            )
            raise InputError(f"{name}: the learner {method!r} has no such option. {remedy}")
    reading = {name: given.pop(name) for name in ReadOptions.model_fields if name in given}
    return validated(ReadOptions, reading), validated(kind, given)


def learn_series(samples: Samples, learner: Learner, seed: int) -> Dynamics:
    """Fit, and note beside the model what a reader needs to know of its data."""
    series, seed = samples.series, arguments.seed("seed", seed)
    assert series is not None, "the samples of a measured series carry it"
    learner.check_record(series)
    model = learner.fit(samples, np.random.default_rng(seed))
    states = visited_states(model, replace(series, variables=model.variables[: model.observed]), 4096)
    return with_data_summary(model, series, states).with_fit(audit=audit(model, states))


def validated(kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    try:
        return kind(**values)
    except ValidationError as error:
        raise InputError(" ".join(mistakes(error))) from None
