"""Every choice that `auto` makes from the data, and the way to make it by hand."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from ergodrift.arguments import MAX_COUNT
from ergodrift.learn.learner import Learner

MAX_VARIABLES = 20


class Options(Learner):
    family: Literal["auto", "affine", "polynomial", "kernel"] = "auto"
    """The form of the drift. By default the one with the highest marginal likelihood."""
    diffusion: Literal["auto", "constant", "state"] = "auto"
    """Whether the noise depends on the state. By default it does where the data show it."""
    bounds: dict[str, tuple[float | None, float | None]] | None = None
    """(lower, upper) by variable, with null for an open side. By default 0 bounds data that near it."""
    sampling: Literal["auto", "fine", "coarse"] = "auto"
    """`coarse` corrects for what happens between two samples, and `fine` does not."""
    measurement_noise: Literal["auto"] | NonNegativeFloat | dict[str, NonNegativeFloat] = "auto"
    """The standard deviation of white measurement error, for all variables or by name. 0 for none."""
    exposure: Literal["auto"] | Annotated[float, Field(ge=0, le=1)] = "auto"
    """The share of the step over which a sample is a mean. By default 0 or 1, whichever the data show."""
    memory: Literal["auto", "none", "second-order", "coloured"] = "auto"
    """Hidden variables: a velocity for each variable, a coloured noise, or none."""
    stride: Annotated[int, Field(ge=1, le=MAX_COUNT)] | None = None
    """Fit steps of this many samples. By default 1, or the shortest lag at which the series is Markov."""
    season: Literal["auto", "none"] | PositiveFloat = "auto"
    """The period of a deterministic cycle to separate from the noise, in the series' time unit."""
    glitches: Literal["auto", "none"] = "auto"
    """Whether spikes, repeats and filled stretches are treated as gaps, and clipped samples as such."""
    detrend: bool = False
    """Remove a straight line in time first."""
