"""The broad prior of a candidate's parameters, and the points from which its search starts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ergodrift.models.parts import Array

if TYPE_CHECKING:
    from ergodrift.learn.auto.descriptions.candidate import Candidate

# The sizes of a drift's weights, in typical pulls, and their decay with each degree above the third.
_PULLS, _DECAY = 20.0, 0.5
# The standard deviations of a noise's shape, of a logarithm, and of a weight that may not move.
_SHAPE, _LOGARITHM, PINNED = 0.5, 2.0, 1e-4
# In steps: the shortest correlation time of a hidden variable, and the typical one of a measurement error.
_QUICKEST, _ERROR_TIME = 0.4, 1.5


def starts(own: "Candidate") -> Iterator[Array]:
    """Linear models with the record's variogram, which differ in the hidden variables' time scales."""
    rough, memory, size = own.rough, own.description.memory, own.rough.diffusion
    if memory == "second-order":
        frequency = rough.speed / rough.spread
        for friction in frequency / 2, 3 * frequency:
            slopes = np.vstack([np.diag(-(frequency**2)), np.diag(-friction)])
            yield _start(
                own, slopes, size=2 * friction * rough.speed**2, white=0.01 * rough.room / rough.step
            )
    elif memory == "coloured":
        longest = own.record.duration / 50
        for time in np.clip(np.outer([0.2, 2, 30], 1 / rough.rate), rough.step, max(longest, rough.step)):
            spread = np.sqrt(size / (4 * time) + (rough.rate * rough.spread / 3) ** 2)
            yield _start(
                own,
                np.diag(-1.3 * rough.rate),
                size=size / 2,
                log_time=np.log(time),
                log_spread=np.log(spread),
            )
    else:
        yield _start(own, np.diag(-rough.rate), size=size)


def _start(own: "Candidate", slopes: Array, **blocks: Array) -> Array:
    space, theta = own.drift_space, own.mean.copy()
    units = np.eye(len(space.centre), dtype=int)
    linear = [np.flatnonzero((space.orders[space.sparse] == unit).all(axis=1))[0] for unit in units]
    angles = np.where(space.basis.periodic, 0.1, 1)
    blocks["drift"] = (space.terms(space.centre)[:, linear] * space.scale * angles @ slopes).T.ravel()
    blocks["error"] = np.maximum(own.rough.error, 0.01 * own.rough.room)[own.free_errors]
    for name, values in blocks.items():
        theta[own.places[name]] = values
    return theta


def prior(own: "Candidate") -> tuple[Array, Array, Array]:
    """The mean, the standard deviation and the least value of each parameter."""
    rough, d = own.rough, own.observed
    # A smooth path also has a pull where it has no noise.
    pull, size = (
        rough.rate * rough.spread + rough.speed * (rough.speed**2 * rough.step < rough.diffusion / 3),
        rough.diffusion,
    )
    if own.description.memory == "second-order":
        friction = np.maximum(rough.speed / rough.spread, rough.speed**2 / rough.diffusion)
        pull, size = friction * rough.speed, 10 * friction * rough.speed**2
    degrees, bends = (space.degrees.sum(axis=1) for space in (own.drift_space, own.noise_space))
    shape = np.where(bends, _SHAPE * _DECAY ** np.maximum(bends - 2, 0), PINNED)
    if own.plain.settings.options.diffusion == "constant":
        shape[:] = PINNED
    decay = _DECAY ** np.maximum(degrees - 3, 0)
    if own.plain.settings.options.family == "affine":
        decay[degrees > 1] = PINNED**2
    quickest = np.log(_QUICKEST * rough.step)
    blocks: dict[str, tuple[Any, Any, Any]] = {
        "drift": (0, np.outer(_PULLS * pull, decay).ravel(), -np.inf),
        "shape": (np.tile(bends == 0, d), np.tile(shape, d), -np.inf),
        "size": (0, 5 * size, 1e-8 * size),
        "mixing": (0, 2, -np.inf),
        "hidden_mixing": (0, 2, -np.inf),
        "log_time": (-np.log(rough.rate), 1.5 * _LOGARITHM, quickest),
        "log_spread": (np.log(pull), _LOGARITHM, -np.inf),
        "white": (0, rough.diffusion, 0),
        "error_time": (np.log(_ERROR_TIME * rough.step), 1, quickest),
        "error_size": (np.log(rough.room / 2) / 2, _LOGARITHM / 2, -np.inf),
        "error": (0, rough.room[own.free_errors], 0),
    }
    rows = np.zeros((3, own.size))
    for name, place in own.places.items():
        for row, values in zip(rows, blocks[name], strict=True):
            row[place] = values
    return rows[0], rows[1], rows[2]
