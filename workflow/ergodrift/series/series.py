"""A measured record, cut into stretches without gaps."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ergodrift.models.parts import Array
from ergodrift.series.record import Record


@dataclass(frozen=True, eq=False)
class Series:
    """What `read` returns. Treat the arrays as read-only: they may share memory with the source.

    Each segment is a finite (n, d) array of samples one `step` apart, in forward time order, so no
    step crosses a gap or joins two tracks. A sample between two gaps is a segment of one row.
    `times` gives each row's time in `time_unit`. `periods` holds the (low, high) range of periodic
    variables, and `warnings` says in sentences how the source was understood.
    """

    variables: tuple[str, ...]
    segments: list[Array]
    step: float
    time_unit: str
    times: list[Array]
    periods: dict[str, tuple[float, float]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # False if the samples are unevenly spaced. `times` then gives each step, and `step` is their mean.
    regular: bool = True
    # All that was read. The segments are its runs, until spikes or a cycle are taken out of them.
    record: Record | None = None

    @classmethod
    def of(cls, record: Record, **facts: Any) -> Self:
        runs = record.runs()
        segments, times = ([own[run] for run in runs] for own in (record.values, record.times))
        return cls(segments=segments, times=times, record=record, **facts)

    @property
    def facts(self) -> dict[str, Any]:
        """All but the rows."""
        return {name: own for name, own in vars(self).items() if name not in ("segments", "times", "record")}

    @property
    def increments(self) -> int:
        """The number of steps between valid samples."""
        return sum(len(segment) - 1 for segment in self.segments)


def joined(parts: list[Array]) -> Array:
    """End to end. A single part is not copied, so treat the result as read-only."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
