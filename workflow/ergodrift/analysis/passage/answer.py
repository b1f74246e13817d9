"""What every method of finding a passage time returns."""

from collections.abc import Callable
from typing import NamedTuple

from ergodrift.analysis.quadrature_rule import QuadratureRule
from ergodrift.analysis.statistic import Replicates
from ergodrift.models.dynamics import Dynamics


class Passage(NamedTuple):
    method: str
    time: float
    error: float
    # Where paths are on their way, and the time of a nearby model. There are none if `time` is 0 or infinite.
    rule: QuadratureRule | None = None
    statistic: Callable[[Dynamics], Replicates] | None = None
