"""Chooses an Euler–Maruyama step: one rule on a model's rates, and one loop of pilot runs that find them."""

from collections.abc import Callable
from math import inf
from typing import Generic, NamedTuple, TypeVar

from ergodrift.errors import DivergenceError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.rates import Rates, rates_at_start, round_down

T = TypeVar("T")

# A first guess is cut where one step undoes this share of a displacement, or of an oscillation's damping.
_HOPELESS, _FIRST_STEPS = 0.9, 1000


def pace(local: Rates, time: float, cap: float = inf) -> float:
    """`Rates.pace`, in which a weakly damped oscillation counts for at most `cap` times the other rates."""
    others = max(local.drift, local.spreading)
    return min(local.pace(time), cap * others) if others else 0.0


def resolving_step(local: Rates, resolution: float, time: float, cap: float = inf) -> float:
    """The step that biases a run of this length by about half of `resolution`. Infinite if none does."""
    return resolution / rate if (rate := pace(local, time, cap)) else inf


def first_step(dynamics: Dynamics, start: Array, resolution: float) -> float:
    """A guess for the first pilot."""
    if dynamics.step:
        return dynamics.step
    step = resolution / (rates_at_start(dynamics, start[None]).stiffness or 1.0)
    # The drift may be flat at the start and steep a step away, or the step may cancel a weak damping.
    while True:
        local = rates_at_start(dynamics, start[None], step)
        if not step * max(local.stiffness, local.pumping(_FIRST_STEPS * step) / 2) > _HOPELESS:
            return step
        step /= 10


class Piloted(NamedTuple, Generic[T]):
    step: float
    result: T
    limit: float  # Longer steps diverged, or were found too long.
    settled: bool


def piloted(
    run: Callable[[float], tuple[T, float]],
    step: float,
    *,
    too_long: float,
    too_short: float = inf,
    limit: float = inf,
    divergences: int = 6,
    attempts: int = 12,
) -> Piloted[T]:
    """Repeat `run`, which gives its result and the step that its paths need, until it has about that step.

    A step may be `too_long` or `too_short` by these factors. One that diverges is cut to a tenth.
    """
    while True:
        attempts -= 1
        try:
            result, needed = run(step)
        except DivergenceError:
            if not (divergences and attempts):
                raise
            divergences -= 1
            step = limit = round_down(step / 10)
            continue
        if coarse := step > too_long * needed:  # A shorter pilot may not get as far, and must not undo this.
            limit = min(limit, step / too_long)
        settled = not coarse and (needed == inf or min(needed, limit) <= too_short * step)
        if settled or not attempts:
            return Piloted(step, result, limit, settled)
        step = round_down(min(needed, limit))
