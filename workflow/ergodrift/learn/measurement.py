"""The measurement error that a user states, and how much of it a record can hold."""

from collections.abc import Iterator, Mapping

import numpy as np

from ergodrift.errors import InputError, suggest
from ergodrift.learn.angles import Periods, unwrapped
from ergodrift.learn.samples import Samples
from ergodrift.models.parts import Array

# A stated error may be this much more than the record allows, since instruments' figures are rounded up.
_ROUNDED_UP = 1.2
_MOST_ROWS = 2**18


def by_variable(samples: Samples, periods: Periods) -> Iterator[Samples]:
    """Some steps of each variable alone, which need no whole rows. Angles go the short way round."""
    for k, name in enumerate(samples.variables):
        own = Samples.from_series(samples.as_record().column(k))
        yield unwrapped(own[:: len(own) // _MOST_ROWS + 1], {name: periods[name]} if name in periods else {})[
            0
        ]


def error_room(samples: Samples, periods: Periods) -> Array:
    """White errors of size s make the steps vary by 2s², whatever the signal."""
    return np.array([own.step * np.sqrt((own.labels**2).mean() / 2) for own in by_variable(samples, periods)])


def stated_errors(
    given: str | float | Mapping[str, str | float], samples: Samples, periods: Periods
) -> Array:
    """Each variable's standard deviation, with NaN for `auto`."""
    names = samples.variables
    stated = given if isinstance(given, Mapping) else dict.fromkeys(names, given)
    for name in stated.keys() - set(names):
        raise InputError(f"measurement_noise: unknown variable {name!r}. {suggest(name, names)}")
    sizes = np.array(
        [np.nan if (size := stated.get(name, 0)) == "auto" else size for name in names], dtype=float
    )
    if not (sizes > 0).any():
        return sizes
    room = error_room(samples, periods)
    counts, spreads = np.array([(len(own), own.scale[0]) for own in by_variable(samples, periods)]).T
    most = np.minimum(room * (_ROUNDED_UP + 4 / np.sqrt(counts)), spreads)
    for k in np.flatnonzero(sizes >= most):
        raise InputError(
            f"measurement_noise: {sizes[k]:g} is more than {names[k]} can hold. Its spread is "
            f"{spreads[k]:.3g}, and its steps allow for errors of up to {room[k]:.3g}. Give a smaller "
            "standard deviation, or auto."
        )
    return sizes
