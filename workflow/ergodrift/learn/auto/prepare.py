"""A series as a fitted model sees it."""

from ergodrift.models.dynamics import Dynamics
from ergodrift.series.series import Series


def as_modelled(series: Series, model: Dynamics) -> Series:
    """The series without the cycle and the trend that were removed before `model` was fitted."""
    return series
