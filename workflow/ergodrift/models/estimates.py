"""What a maximum of the likelihood says about a model's parameters."""

import numpy as np

from ergodrift.models.parts import Array, Part, axes


class Estimates(Part):
    """A parameter that the data do not determine has NaN for each of its numbers."""

    names: tuple[str, ...]
    estimate: Array = axes("parameter")
    standard_error: Array = axes("parameter")
    low: Array = axes("parameter")
    high: Array = axes("parameter")
    log_likelihood: float
    # How many combinations of the parameters the data determine, and how many values were measured.
    rank: int
    samples: int
    # A hash of the record, since likelihoods of different records cannot be compared.
    record: str

    @property
    def table(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in ("estimate", "standard_error", "low", "high")}

    @property
    def aic(self) -> float:
        return 2 * self.rank - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return float(self.rank * np.log(self.samples) - 2 * self.log_likelihood)
