"""The states behind the data's first samples, which may be noisy, averaged, blank or short of variables."""

from collections.abc import Callable

import numpy as np

from ergodrift.models.circles import wrapped
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array

# A regression needs many paths, however few tracks there are.
_FEWEST, _ROUNDS = 1024, 8


def first_states(
    model: Dynamics, samples: Array, measure: Callable[[Array], Array], guesses: Array, seed: int
) -> Array:
    """States that `measure` turns into something like `samples`, which are `(variable, track, one or two)`.

    Each round is an ensemble Kalman update, whose prior is the last round's result. So the states take the
    law that the starts had, however far that is from the `guesses`.
    """
    (observed, count, _), seen = samples.shape, model.observation
    if model.dimension == observed and not (
        seen.noise.any() or seen.exposure or np.isnan(samples[..., 0]).any()
    ):
        return np.clip(samples[..., 0].T, *model.limits)
    turns = tuple((k, (low - high) / 2, (high - low) / 2) for k, low, high in model.angles if k < observed)

    def features(records: Array) -> Array:
        """The first sample, and any step from it."""
        return np.hstack([records[..., 0].T, *(wrapped(step, turns) for step in np.diff(records).T)])

    wanted = features(samples)[np.arange(max(count, _FEWEST)) % count]
    scale = np.resize(guesses.std(axis=0)[:observed], wanted.shape[1]) + 1e-300
    states, rng = guesses, np.random.default_rng(seed)
    tracks = len(np.unique(np.nan_to_num(wanted), axis=0))
    for left in reversed(range(_ROUNDS)):
        states = rng.choice(states, len(wanted))
        given = features(measure(states))
        # An angle must lie in the same turn as its measurement.
        states[:, :observed] = given[:, :observed] + wrapped(
            states[:, :observed] - given[:, :observed], turns
        )
        # A few steps that were counted in every round would pin down hidden variables that they hardly show.
        used = slice(None if left**2 < tracks else observed)
        scores, misses = (given - given.mean(axis=0)) / scale, np.nan_to_num(wanted - given) / scale
        gain = np.linalg.lstsq(scores[:, used], states - states.mean(axis=0), 1e-6)[0]
        states = np.clip(states + misses[:, used] @ gain, *model.limits)
    return states[:count]
