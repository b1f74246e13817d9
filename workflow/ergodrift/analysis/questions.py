"""What a user asks of a model, as the commands and the config state it."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from ergodrift.arguments import LARGEST, SMALLEST

_SETTINGS = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)
MOST = 32


class FirstPassageProblem(BaseModel):
    """A start and a target, whose mean first-passage time is wanted."""

    model_config = _SETTINGS

    start: Annotated[list[float], Field(min_length=1)]
    """The first state, with a number for each variable."""
    target: str
    """The condition that ends a path, such as `x > 1`."""


class Questions(BaseModel):
    """What to work out from each fitted model, beside its statistics."""

    model_config = _SETTINGS

    accuracy: Annotated[float, Field(ge=SMALLEST, le=LARGEST)] = 0.05
    """The half-width of interval for which the needed length of record is given."""
    observables: Annotated[dict[str, str], Field(max_length=MOST)] = {}
    """Named expressions in the variables, whose statistics are wanted."""
    forcings: Annotated[list[list[str | float]], Field(max_length=MOST)] = []
    """Small additions to the drift whose response is wanted, each with an expression for each variable."""
    passages: Annotated[list[FirstPassageProblem], Field(max_length=MOST)] = []
    """The passage times that are wanted."""
    metastability: bool | None = None
    """Whether to find relaxation times and metastable states. By default only for 1-D and linear models."""
