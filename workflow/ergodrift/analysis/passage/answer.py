"""What every method of finding a passage time returns."""

from collections.abc import Callable
from typing import NamedTuple

from ergodrift.analysis.gauges import Reading
from ergodrift.analysis.law import Law
from ergodrift.models.dynamics import Dynamics


class Passage(NamedTuple):
    method: str
    time: float
    error: float
    # Where paths are on their way, and the time of a nearby model. There are none if `time` is 0 or infinite.
    law: Law | None = None
    gauge: Callable[[Dynamics], Reading] | None = None
