"""How a record comes from an SDE."""

from dataclasses import dataclass

from ergodrift.models.parts import Array


@dataclass(frozen=True)
class Observation:
    """The model's first variables are measured, each with a white Gaussian error of this size."""

    noise: Array
    # The share of the step, before each sample's time, over which the sample is a mean.
    exposure: float = 0.0
