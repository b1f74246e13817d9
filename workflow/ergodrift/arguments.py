"""Checks of a caller's arguments. Each returns the value as a plain Python or NumPy type."""

import os
from collections.abc import Mapping, Set
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from ergodrift.errors import InputError, suggest

MAX_COUNT = 2**24
# The range of times and sizes. It holds any unit in use, and their fourth powers and ratios stay finite.
SMALLEST, LARGEST = 1e-36, 1e36


def real(name: str, value: Any) -> float:
    if not isinstance(value, Real) or np.isnan(number := array(name, value)):
        raise InputError(f"{name} must be a number, not {value!r:.80}.")
    return float(number)


def positive(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and SMALLEST <= array(name, value) <= LARGEST):
        raise InputError(
            f"{name} must be a positive number, from {SMALLEST:g} to {LARGEST:g}, not {value!r:.80}."
        )
    return float(value)


def whole(name: str, value: Any, least: int = 1, most: float = MAX_COUNT) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        limit = f" to {most:,}" if most < np.inf else ""
        raise InputError(f"{name} must be a whole number from {least}{limit}, not {value!r:.80}.")
    return int(value)


def seed(name: str, value: Any) -> int:
    return whole(name, value, 0, np.inf)


def step(value: Any) -> float | None:
    return None if value is None else positive("step", value)


def run_options(**options: Any) -> dict[str, Any]:
    """The options of a simulation that were given. The engine checks the device."""
    checks: dict[str, Any] = {
        "paths": whole,
        "duration": positive,
        "seed": seed,
        "threads": whole,
        "device": lambda _, x: x,
    }
    for name in options.keys() - checks.keys():
        raise InputError(f"there is no option {name!r}. {suggest(name, checks)}")
    return {name: checks[name](name, value) for name, value in options.items() if value is not None}


def array(name: str, value: Any) -> np.ndarray:
    try:
        return np.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be real numbers in rows of one length, not {value!r:.80}.") from None


def times(name: str, value: Any) -> list[float]:
    found = np.atleast_1d(array(name, value))
    if found.ndim > 1 or not ((found >= 0) & (found <= LARGEST)).all():
        raise InputError(
            f"{name} must be a list of times that are not negative or over {LARGEST:g}, not {value!r:.80}."
        )
    return found.tolist()


def listed(name: str, value: Any) -> list[Any]:
    """A mapping would give its keys, and a set has no order."""
    if isinstance(value, Mapping | Set):
        raise InputError(f"{name} must be a list, not a {type(value).__name__}.")
    if isinstance(value, str) or not np.iterable(value):
        raise InputError(f"{name} must be a list, as in [{value!r:.80}].")
    return list(value)


def named(name: str, value: Any, example: str) -> dict[str, Any]:
    """None stands for no entries."""
    if not isinstance(value, Mapping | None):
        raise InputError(f"{name} must be given by name, as in {example}, not {value!r:.80}.")
    return dict(value or {})


def path(name: str, value: Any) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be the name of a file or folder, not {value!r:.80}.")
    return Path(value).expanduser()


def file(name: str, value: Any) -> Path:
    if (found := path(name, value)).is_dir():
        raise InputError(f"{found} is a folder. Name a file, such as {found / 'model.nc'}.")
    return found
