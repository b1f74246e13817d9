"""A fitted model's parameters with their errors, and its likelihood."""

from itertools import compress

import numpy as np

from ergodrift.models.parts import Array, Part, axes

# Half of a 95% interval, in standard errors.
QUANTILE = 1.959964


class Estimates(Part):
    """A parameter that the data do not determine has NaN for each of its numbers."""

    names: tuple[str, ...]
    estimate: Array = axes("parameter")
    standard_error: Array = axes("parameter")
    low: Array = axes("parameter")
    high: Array = axes("parameter")

    @classmethod
    def of(cls, names: tuple[str, ...], estimate: Array, errors: Array) -> "Estimates":
        return cls(names, estimate, errors, estimate - QUANTILE * errors, estimate + QUANTILE * errors)

    @property
    def undetermined(self) -> list[str]:
        return list(compress(self.names, np.isnan(self.estimate)))

    @property
    def doubt(self) -> str:
        """Of estimates with some `undetermined`."""
        listed = " and ".join(self.undetermined)
        cause = f"cannot tell {listed} apart" if len(self.undetermined) > 1 else f"say nothing of {listed}"
        return (
            f"The data {cause}, so no estimate is given. The model holds one of the choices that fit equally "
            "well, and its intervals leave the others out. Fix or remove a parameter."
        )

    @property
    def table(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in ("estimate", "standard_error", "low", "high")}


class Score(Part):
    """How well a model explains its record."""

    log_likelihood: float
    # The effective number of parameters, and the number of values that were explained.
    parameters: float
    samples: int
    # A hash of the record, since likelihoods of different records cannot be compared.
    record: str

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return float(self.parameters * np.log(self.samples) - 2 * self.log_likelihood)
