"""What every experiment is: its config block, a measurement, and claims that are checked against it."""

from math import inf, isnan
from typing import Annotated, ClassVar, NamedTuple, SupportsFloat, TypeVar

import xarray as xr
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ergodrift.errors import ComputationError, InputError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise


def _ascending(values: list[float]) -> list[float]:
    if len(set(values)) < len(values):
        raise ValueError("a value is repeated. Give each one once.")
    return sorted(values)


_Value = TypeVar("_Value")
# The values of a parameter, which is always enough for a slope, and in order.
Sweep = Annotated[list[_Value], Field(min_length=2, max_length=32), AfterValidator(_ascending)]
SystemNames = Annotated[list[str], Field(min_length=1, max_length=6)]
SampleSize = Annotated[int, Field(ge=500, le=3_000_000)]
Replicates = Annotated[int, Field(ge=2, le=1000)]
ModeCount = Annotated[int, Field(ge=1, le=128)]
Width = Annotated[int, Field(ge=2, le=1024)]


class Claim(NamedTuple):
    """A row of claims.csv. [low, high] is the range in which the claim holds, and may be open on one side."""

    claim: str
    expected: float
    measured: float
    low: float
    high: float

    @property
    def holds(self) -> bool:
        return bool(self.low <= self.measured <= self.high)


def between(
    text: str, expected: float, measured: SupportsFloat, low: float = -inf, high: float = inf
) -> Claim:
    if isnan(value := float(measured)):
        raise ComputationError(
            f"{text}: this is undefined for the system, as when the error is exactly zero."
        )
    return Claim(text, float(expected), value, float(low), float(high))


def near(text: str, expected: float, measured: SupportsFloat, tolerance: float) -> Claim:
    return between(text, expected, measured, expected - tolerance, expected + tolerance)


def at_most(text: str, limit: float, measured: SupportsFloat) -> Claim:
    return between(text, limit, measured, high=limit)


def at_least(text: str, limit: float, measured: SupportsFloat) -> Claim:
    return between(text, limit, measured, low=limit)


class Experiment(BaseModel):
    """Its figure is `plates(dataset)` in the module of the same name in `ergodrift.report.experiments`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, validate_default=True
    )

    title: ClassVar[str]

    def system_names(self) -> list[str]:
        """The systems to run on, each either in the config's `systems` or in the catalogue."""
        return []

    def check(self, systems: dict[str, Dynamics]) -> None:
        """Refuse systems or settings that cannot suit, before any work is done."""

    def measure(self, systems: dict[str, Dynamics], seed: int) -> xr.Dataset:
        """Everything that the claims and the figure need. Each system has its `step`."""
        raise NotImplementedError

    def claims(self, measured: xr.Dataset) -> list[Claim]:
        raise NotImplementedError


class OnSystem(Experiment):
    system: str = "tanh_well"
    """A name under `systems`, or in the catalogue."""

    def system_names(self) -> list[str]:
        return [self.system]


class OnSystems(Experiment):
    systems: SystemNames = ["tanh_well", "langevin"]
    """Names under `systems`, or in the catalogue."""

    def system_names(self) -> list[str]:
        return list(dict.fromkeys(self.systems))

    def measure(self, systems: dict[str, Dynamics], seed: int) -> xr.Dataset:
        names = self.system_names()
        parts = [self.measure_one(systems[name], seed) for name in names]
        return xr.concat(parts, "system").assign_coords(system=names)

    def claims(self, measured: xr.Dataset) -> list[Claim]:
        return [
            claim._replace(claim=f"{name}: {claim.claim}")
            for name in measured.system.values
            for claim in self.claims_one(measured.sel(system=name))
        ]

    def measure_one(self, dynamics: Dynamics, seed: int) -> xr.Dataset:
        raise NotImplementedError

    def claims_one(self, measured: xr.Dataset) -> list[Claim]:
        raise NotImplementedError


def require_variables(systems: dict[str, Dynamics], names: list[str], most: int) -> None:
    for name in names:
        _refuse_angles(systems, name)
        if (count := systems[name].dimension) > most:
            raise InputError(
                f"system {name!r} has {count} variables, and this experiment solves on a grid that takes at "
                f"most {most}. Choose a smaller system, or leave the experiment out."
            )


def require_additive(systems: dict[str, Dynamics], name: str) -> None:
    _refuse_angles(systems, name)
    noise = systems[name].noise
    if not isinstance(noise, ConstantNoise) or not noise.matrix.any() or systems[name].bounds:
        raise InputError(
            f"system {name!r} has bounds, no noise, or noise that depends on the state, and this experiment "
            "checks results for additive noise (9). Choose such a system, or leave the experiment out."
        )


def _refuse_angles(systems: dict[str, Dynamics], name: str) -> None:
    if systems[name].periods:
        raise InputError(
            f"system {name!r} has a periodic variable, which the papers do not cover. Choose another system, "
            "or leave the experiment out."
        )
