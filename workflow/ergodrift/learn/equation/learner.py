"""The settings of a fit to the user's own equation, and how its variables meet the data's columns."""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat, model_validator
from threadpoolctl import threadpool_limits

from ergodrift.errors import InputError, suggest
from ergodrift.learn.learner import Learner
from ergodrift.learn.samples import Samples
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.equation import MAX_FILTERED
from ergodrift.models.expressions import JUMPS, Variable, parse
from ergodrift.models.pasted import read_equations
from ergodrift.models.written import Written
from ergodrift.series.record import Record

MAX_PARAMETERS = 128
Error = Literal["auto"] | NonNegativeFloat


class Model(Written):
    """The equation to fit. Its `parameters` are the starting values."""

    periods: dict[str, tuple[float, float]] | None = None
    """The (low, high) range of each angle."""


def _as_settings(model: Any) -> Any:
    """An `SDE` stands for the equation that it was written as, and so does a text."""
    if isinstance(model, str):
        return read_equations(model)
    if not isinstance(dynamics := getattr(model, "dynamics", None), Dynamics):
        return model
    if dynamics.equation is None:
        raise InputError("it has no written equation to fit. Write it with ergodrift.SDE.")
    facts = {"variables": dynamics.variables, "bounds": dynamics.bounds, "periods": dynamics.periods}
    return vars(dynamics.equation) | facts | {"start": dynamics.start.tolist()}


def _as_list(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


class OwnEquation(Learner):
    """Maximum likelihood for the parameters of a written SDE."""

    method: Literal["equation"] = "equation"
    model: Annotated[Model, BeforeValidator(_as_settings)]
    fixed: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    """Parameters that keep their given values."""
    measurement_noise: Error | dict[str, Error] = 0.0
    """The standard deviation of white measurement error, for all or by name. `auto` estimates it."""
    exposure: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The share of the step over which a sample is a mean: 0 for snapshots, 1 for monthly means."""

    @property
    def free(self) -> list[str]:
        return [name for name in self.model.equation["parameters"] if name not in self.fixed]

    @model_validator(mode="after")
    def _is_within_reach(self) -> Self:
        equation = self.model.equation
        for name in set(self.fixed) - equation["parameters"].keys():
            raise InputError(
                f"fixed: there is no parameter {name!r}. {suggest(name, equation['parameters'])}"
            )
        if len(equation["variables"]) > MAX_FILTERED or len(self.free) > MAX_PARAMETERS:
            raise InputError(
                f"model: a fit takes up to {MAX_FILTERED} variables and {MAX_PARAMETERS} parameters."
            )
        for name in self._thresholds():
            raise InputError(
                f"model: {name} stands in a comparison or in sign(), where the likelihood has no slope. "
                "Smooth the jump, as with (1 + tanh((x - c)/0.1))/2, or fix the parameter."
            )
        return self

    def _thresholds(self) -> list[str]:
        equation, found = self.model.equation, set[str]()
        names = [*equation["variables"], *equation["parameters"]]

        def inputs(function: np.ufunc, arguments: list[set[str]]) -> set[str]:
            found.update(*arguments if function in JUMPS else ())
            return set().union(*arguments)

        for text in chain(equation["drift"], *equation["noise"]):
            parse(str(text), names, {}).fold(
                lambda leaf: {names[leaf.column]} if isinstance(leaf, Variable) else set(), inputs
            )
        return [name for name in self.free if name in found]

    def columns(self, names: Sequence[str]) -> list[str]:
        """Of more columns than the equation has variables, those that it names."""
        variables = self.model.equation["variables"]
        named = [name for name in names if name in variables]
        return named if named and len(names) > len(variables) else list(names)

    def measured(self, columns: Sequence[str]) -> list[str]:
        """The variable of each column: by name or, failing that, the first variables in order."""
        variables = self.model.equation["variables"]
        if set(columns) <= set(variables):
            return list(columns)
        pairs = zip(columns, variables, strict=False)
        if len(columns) > len(variables) or any(
            column in variables and column != own for column, own in pairs
        ):
            raise InputError(
                f"model: the columns {', '.join(columns)} do not match its variables {', '.join(variables)}. "
                "Give the variables the columns' names, or choose the columns in their order with `columns`."
            )
        return list(variables[: len(columns)])

    def check_record(self, series: Record) -> None:
        """The likelihood needs no whole rows."""

    def size(self, dimension: int) -> int:
        return -(-len(self.free) // dimension)

    def check(self, variables: Sequence[str], samples: int) -> None:
        self.measured(variables)
        super().check(variables, samples)

    def fit(self, samples: Samples, rng: np.random.Generator) -> Dynamics:
        """For a measured series, the SDE in continuous time. For separate pairs, their Euler chain."""
        from ergodrift.learn.equation.fitting import fit_equation  # Checking a config needs no SciPy.

        self.check(samples.variables, samples.as_record().transitions)
        with threadpool_limits(1):
            return fit_equation(samples, self, int(rng.integers(2**63)))
