"""An SDE as a config or a file states it."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, PositiveFloat, model_validator

from ergodrift.errors import InputError
from ergodrift.models.catalogue import lookup
from ergodrift.models.dynamics import from_expressions

SETTINGS = ConfigDict(
    extra="forbid",
    frozen=True,
    allow_inf_nan=False,
    use_attribute_docstrings=True,
    coerce_numbers_to_str=True,
)
Range = tuple[float | None, float | None]


class Written(BaseModel):
    """dX = drift dt + noise dW: written out, or named from the catalogue."""

    model_config = SETTINGS

    catalogue: str | None = None
    """The name of a built-in system. `parameters`, `start` and `step` then replace its own."""
    dimension: int | None = None
    """The number of variables of ornstein_uhlenbeck or lorenz96."""
    variables: list[str] | None = None
    drift: list[float | str] | None = None
    """One expression for each variable."""
    noise: list[list[float | str]] | None = None
    """σ: a row for each variable, a column for each Brownian motion."""
    parameters: dict[str, float] = {}
    step: PositiveFloat | None = None
    """The Euler-Maruyama step δ."""
    start: list[float] | None = None
    """Where paths begin. By default the origin, if the system can move there."""
    bounds: dict[str, Range] = {}
    """[lower, upper] for variables that must stay in a range, with null for an open side."""

    @property
    def equation(self) -> dict[str, Any]:
        """The arguments of `from_expressions`."""
        own = self.model_dump(
            include={"variables", "drift", "noise", "step", "start", "periods"}, exclude_none=True
        )
        named = lookup(self.catalogue, self.dimension, self.parameters) if self.catalogue else {}
        return {"parameters": self.parameters, "bounds": self.bounds} | named | own

    @model_validator(mode="after")
    def _is_an_equation(self) -> Self:
        for key in ("variables", "drift", "noise") if self.catalogue else ("dimension",):
            if getattr(self, key) is not None:
                raise InputError(
                    f"{key} {'does not go' if self.catalogue else 'only goes'} with catalogue. Remove it."
                )
        for key in sorted({"variables", "drift", "noise"} - self.equation.keys()):
            raise InputError(f"{key} is missing. Give variables, drift and noise, or a catalogue name.")
        from_expressions(**self.equation)
        return self
