"""Rough sizes of a record's motion, from its variogram. They set the starts and the widths of the priors."""

from typing import NamedTuple

import numpy as np

from ergodrift.learn.auto.record.steps import Steps
from ergodrift.models.parts import Array


class Scales(NamedTuple):
    """By variable. White errors add the same to the variogram at each lag, and so cancel in its rise."""

    step: float
    spread: Array
    room: Array  # The largest variance that white errors can have.
    error: Array  # What the variogram leaves at lag 0.
    diffusion: Array  # Its steepest rise.
    speed: Array  # The root mean square velocity, if the path is smooth.

    @classmethod
    def of(cls, steps: Steps, spread: Array) -> "Scales":
        lags: list[float] = []
        squares: list[Array] = []
        step = float(steps.pilot().durations().mean())
        while len(lags) < 2 or (squares[-1] < spread**2).any():
            some = steps.arranged(lag := 2 ** len(lags), 0).pilot(2**15)
            if len(lags) >= 2 and len(some) < min(len(steps), 2**12) / 4:
                break
            lags.append(lag * step)
            squares.append(some.mean_squares() if len(some) else squares[-1])
        times, room = np.array(lags)[:, None], squares[0] / 2
        rises = np.diff(squares, axis=0)
        diffusion = np.maximum((rises / times[:-1]).max(axis=0), 0.05 * room / times[-1])
        speed = np.sqrt(np.maximum((rises / (3 * times[:-1] ** 2)).max(axis=0), diffusion / (10 * times[-1])))
        return cls(step, spread, room, np.clip(squares[0] - squares[1] / 2, 0, room), diffusion, speed)

    @property
    def rate(self) -> Array:
        """That of an Ornstein-Uhlenbeck process with this diffusion and spread."""
        return np.minimum(self.diffusion / (2 * self.spread**2), 1 / self.step)
