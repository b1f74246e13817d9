"""How a column's values run, which tells a clock or a label from a measurement."""

import numpy as np
import pandas as pd

from ergodrift.models.parts import Array
from ergodrift.series.cells import is_real


def may_have_role(column: pd.Series) -> bool:
    """False for a column that can only be a variable, and so need not be loaded unless it is chosen."""
    return not is_real(column) or is_whole(values := head(column)) or one_way(values) > 0.6


def head(column: pd.Series) -> Array:
    """The first finite numbers: enough to see a pattern in."""
    values = column.iloc[:100_000].to_numpy(np.float64, na_value=np.nan) if is_real(column) else np.empty(0)
    return values[np.isfinite(values)]


def is_whole(values: Array) -> bool:
    return bool((values == np.rint(values)).all())


def one_way(values: Array) -> float:
    """The share of a column's changes that go in the commoner direction."""
    up, down = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    return max(up, down) / max(up + down, 1)


def ticks(column: pd.Series, tolerance: float = 1e-3) -> bool:
    """Whether a column advances by equal steps, as no random variable does."""
    values = head(column)
    steps = np.diff(values)
    if len(steps) < (9 if is_whole(values) else 4) or one_way(values) < 0.7:
        return False
    usual = np.median(steps)
    return bool(usual and np.mean(np.abs(steps - usual) <= tolerance * abs(usual)) > 0.6 + 1 / len(steps))


def climbs_evenly(column: pd.Series) -> bool:
    """Whether every rise is the same, as in a clock that very short tracks keep restarting."""
    steps = np.diff(head(column))
    rises = steps[steps > 0]
    return bool(len(rises) and np.ptp(rises) < 1e-3 * rises.mean())


def runs_whole(column: pd.Series) -> bool:
    """Whether a column could number the rows, some of which may be gone."""
    return is_whole(values := head(column)) and one_way(values) > 0.7 and bool(np.median(np.diff(values)))
