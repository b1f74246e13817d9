"""A fitted model's parameters with their errors, and its likelihood."""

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
