"""What every experiment is: its config block, a measurement, and claims that are checked against it."""

from typing import ClassVar, NamedTuple

import xarray as xr
from pydantic import BaseModel, ConfigDict

from ergodrift.models.dynamics import Dynamics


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


class Experiment(BaseModel):
    """Its figure is `plates(dataset)` in the module of the same name in `ergodrift.report.experiments`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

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
