"""Finds the simplest account of a record under which no memory is left.

In turn: the samples are the state; they are the state with white errors; there are hidden variables. If
none of these holds, the same is tried with steps twice as long.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ergodrift.errors import InputError
from ergodrift.learn.auto.coarse import COARSE
from ergodrift.learn.auto.echoes import Echoes
from ergodrift.learn.auto.estimate import Estimate, Settings
from ergodrift.learn.auto.hidden import MOST_OBSERVED, Hidden, fit_hidden, looks_gaussian
from ergodrift.learn.auto.options import MAX_VARIABLES
from ergodrift.learn.auto.steps import Steps

_FEWEST_STEPS, _LONGEST_STRIDE = 100, 1024
# Longer steps than this, in the drift's correlation time, would lose more to coarseness than they gain.
_COARSEST_STRIDE = 0.5


class Account(NamedTuple):
    model: Estimate | Hidden
    stride: int = 1  # The number of samples from which the model holds.
    memory: float = 0.0  # The echo that it leaves unexplained.


def explain(steps: Steps, settings: Settings) -> Account:
    if steps.chain:
        return Account(Estimate.first(steps, settings).finished())
    best = None
    for account in _accounts(steps, settings):
        if best is None or account.memory < best.memory / 2:
            best = account
        if not account.memory:
            break
    assert best is not None
    if isinstance(best.model, Hidden):
        return best
    return best._replace(model=_averaged(best.model).finished())


def _accounts(steps: Steps, settings: Settings) -> Iterator[Account]:
    options = settings.options
    stride = options.stride or 1
    if options.memory in ("second-order", "coloured"):
        yield _as_asked(steps, settings, stride)
        return
    while True:
        estimate, echoes, first = _first_order(steps, settings, stride)
        yield Account(estimate, stride, echoes.memory)
        if options.memory == "auto":
            yield from _with_hidden_variables(estimate, first)
        stride *= 2
        room = len(steps.arranged(stride, 1)) >= max(_FEWEST_STEPS * stride, len(steps) / 4)
        if options.stride or stride > _LONGEST_STRIDE or not room:
            return
        if estimate.coarseness > _COARSEST_STRIDE and not first.rebounds:
            return


def _first_order(steps: Steps, settings: Settings, stride: int) -> tuple[Estimate, Echoes, Echoes]:
    """The better estimate with or without measurement noise, its echoes, and those of the first one tried."""
    stated = settings.error is not None and bool(settings.error.any())
    plain = Estimate.first(_arranged(steps, stride, int(stated)), settings)
    echoes = Echoes.of(plain)
    if (
        settings.error is None
        and echoes.rebounds
        and len(lagged := steps.arranged(stride, 1)) > _FEWEST_STEPS / 2
    ):
        noisy = Estimate.first(lagged, settings)
        if noisy.coefficients.error.any():
            return noisy, Echoes.of(noisy), echoes
    return plain, echoes, echoes


def _with_hidden_variables(estimate: Estimate, echoes: Echoes) -> Iterator[Account]:
    steps, settings = estimate.steps, estimate.settings
    inertial = None
    if (
        echoes.smooth
        and 2 * steps.dimension <= MAX_VARIABLES
        and _has_room(doubled := steps.with_velocities())
    ):
        found = Estimate.first(doubled, settings)
        inertial = Account(found, steps.stride, Echoes.of(found).memory)
        if not found.is_linear and not inertial.memory:
            yield inertial
    if steps.stride == 1 and _may_be_linear(steps, settings) and looks_gaussian(steps):
        linear = echoes.smooth or estimate.family in ("constant", "affine")
        kinds = ("second-order", "coloured") if echoes.smooth else ("coloured",)
        if linear and (hidden := fit_hidden(steps, kinds, echoes.rebounds)) and hidden.fits:
            yield Account(hidden)
    if inertial:
        yield inertial


def _as_asked(steps: Steps, settings: Settings, stride: int) -> Account:
    if settings.options.memory == "second-order":
        if 2 * steps.dimension > MAX_VARIABLES:
            raise InputError(f"memory: a second-order model takes at most {MAX_VARIABLES // 2} variables.")
        doubled = _arranged(steps, stride, 0).with_velocities()
        estimate = Estimate.first(_arranged(doubled, stride, 1), settings)
        return Account(estimate, stride, Echoes.of(estimate).memory)
    noisy = settings.error is None or bool(settings.error.any())
    if not (_may_be_linear(steps, settings) and (hidden := fit_hidden(steps, ("coloured",), noisy))):
        raise InputError(
            f"memory: a coloured-noise model is linear. It takes {_FEWEST_STEPS} or more evenly spaced samples "
            f"of at most {MOST_OBSERVED} variables that settle, and no angles, bounds or other family. "
            "Try second-order."
        )
    return Account(hidden, 1, 0.0 if hidden.fits else hidden.misfit)


def _may_be_linear(steps: Steps, settings: Settings) -> bool:
    options = settings.options
    plain = steps.times is None and not steps.periods.any() and not np.isfinite(settings.limits).any()
    allowed = options.family in ("auto", "affine") and options.diffusion != "state"
    return plain and allowed and steps.dimension <= MOST_OBSERVED and len(steps) >= _FEWEST_STEPS


def _has_room(doubled: Steps) -> bool:
    """Whether there are enough steps, and no velocity is among the variables already."""
    if len(doubled) < _FEWEST_STEPS * doubled.stride:
        return False
    return bool(np.linalg.eigvalsh(np.corrcoef(doubled.sample().T))[0] > 0.01)


def _arranged(steps: Steps, stride: int, lag: int) -> Steps:
    found = steps.arranged(stride, lag)
    if len(found) < (needed := 4 * steps.dimension + 6):
        raise InputError(
            f"the record has {len(found)} run(s) of {(1 + 2 * lag) * stride + 1} samples in a row, and the "
            f"options stride, memory and measurement_noise as given need {needed}. Leave them out."
        )
    return found


def _averaged(estimate: Estimate) -> Estimate:
    """Under measurement noise, steps over which the signal moves about as far as an error say the most."""
    steps, now = estimate.steps, estimate.coefficients
    if not steps.noisy or estimate.settings.options.stride:
        return estimate
    wanted = 1.5 * np.sqrt((now.error / (now.typical * steps.step)).max())
    fine = steps.stride * COARSE / max(estimate.coarseness, 1e-3)
    stride = int(min(wanted + 0.5, fine, len(steps) / (10 * _FEWEST_STEPS)))
    if stride <= steps.stride or len(longer := steps.arranged(stride, 1)) < 0.7 * len(steps):
        return estimate
    return Estimate(longer, estimate.settings, now, estimate.kernels).improved(longer.pilot())
