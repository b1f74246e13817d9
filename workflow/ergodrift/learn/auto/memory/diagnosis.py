"""Finds the simplest candidate model of a record under which no memory is left.

In turn: the samples are the state; they are the state with white errors; there are hidden variables. If
none of these holds, the same is tried with steps twice as long.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ergodrift.errors import InputError
from ergodrift.learn.auto.fitting.coarse import COARSE
from ergodrift.learn.auto.fitting.estimate import Estimate, Settings
from ergodrift.learn.auto.fitting.stationary_moments import from_stationary_moments
from ergodrift.learn.auto.memory.hidden import MOST_OBSERVED, Hidden, fit_hidden, looks_gaussian
from ergodrift.learn.auto.memory.residuals import ResidualAutocovariance
from ergodrift.learn.auto.options import MAX_VARIABLES
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.models.parts import Array
from ergodrift.statistics.averages import TimeAverages

_FEWEST_STEPS = 100
# Longer steps blur the dynamics. A step of one correlation time costs as much as this autocovariance.
_BLUR = 0.2
# Differences stand for velocities up to this coarseness. Beyond the first, an exact linear model is tried.
_FINE_VELOCITIES, _COARSE_VELOCITIES = 0.4, 1.0
# Successive changes of velocity correlate by 1/4, and by −2/3 if they are all measurement noise.
_ANTICORRELATED = 0.35


class Candidate(NamedTuple):
    model: Estimate | Hidden
    stride: int = 1  # The number of samples from which the model holds.
    memory: float = 0.0  # The residual autocovariance that it leaves.
    error: Array | None = None  # The variance of the measurement noise, if there are hidden variables.
    from_moments: bool = False  # Whether the drift came from the density, because the steps are in doubt.

    @property
    def measurement_noise(self) -> Array:
        if self.error is not None:
            return np.sqrt(self.error)
        assert isinstance(self.model, Estimate)
        return np.sqrt(self.model.coefficients.error)


def explain(steps: Steps, settings: Settings) -> Candidate:
    if steps.chain:
        return Candidate(Estimate.first(steps, settings).finished())
    # A trend looks like memory at every stride.
    given = settings.options.stride or (None if settings.stationary else 1)
    best, least, averages = None, np.inf, cache(lambda: TimeAverages.of(steps.record))
    for stride in [given] if given else _strides(steps):
        if (blur := _BLUR * (_fading(averages(), stride) - _fading(averages(), 1)) if best else 0.0) >= least:
            break
        # A term that longer steps have no room for would come back as memory.
        if best and isinstance(best.model, Estimate) and best.model.outgrows(steps.arranged(stride, 0)):
            break
        for candidate in _candidates(steps, settings, stride):
            if candidate.memory + blur < 0.8 * least:
                best, least = candidate, candidate.memory + blur
            if not candidate.memory:
                break
        if not candidate.memory or settings.options.memory == "coloured":
            break
    assert best is not None
    if isinstance(best.model, Hidden):
        return best
    found = _averaged(best.model).finished()
    plain = found.steps.dimension == 1 and not found.steps.lag and not np.isfinite(settings.limits).any()
    doubtful = best.memory or found.is_too_coarse
    if doubtful and plain and settings.stationary and not found.is_linear:
        return best._replace(model=from_stationary_moments(found), from_moments=True)
    return best._replace(model=found)


def _strides(steps: Steps) -> Iterator[int]:
    stride = 1
    while stride == 1 or len(steps.arranged(stride, 1)) >= max(_FEWEST_STEPS * stride, len(steps) / 4):
        yield stride
        stride *= 2


def _fading(averages: TimeAverages, stride: int) -> float:
    """The length of a step in correlation times of the fastest variable."""
    return float(-np.log(max(averages.autocorrelation(stride, 2**16).min(), 0.01)))


def _candidates(steps: Steps, settings: Settings, stride: int) -> Iterator[Candidate]:
    if settings.options.memory in ("second-order", "coloured"):
        yield _as_asked(steps, settings, stride)
        return
    estimate, residuals, first = _first_order(steps, settings, stride)
    yield Candidate(estimate, stride, residuals.memory)
    if settings.options.memory == "auto":
        yield from _with_hidden_variables(estimate.steps, settings, first)


def _first_order(
    steps: Steps, settings: Settings, stride: int
) -> tuple[Estimate, ResidualAutocovariance, ResidualAutocovariance]:
    """The better estimate with or without measurement noise, its autocovariance, and that of the first."""
    stated = settings.error is not None and bool(settings.error.any())
    plain = Estimate.first(_arranged(steps, stride, int(stated)), settings)
    residuals = ResidualAutocovariance.of(plain)
    if (
        settings.error is None
        and residuals.is_negative
        and len(lagged := steps.arranged(stride, 1)) > _FEWEST_STEPS / 2
    ):
        noisy = Estimate.first(lagged, settings)
        found = noisy.coefficients
        if found.resolved[found.error > 0].any():
            return noisy, ResidualAutocovariance.of(noisy), residuals
    return plain, residuals, residuals


def _with_hidden_variables(
    steps: Steps, settings: Settings, residuals: ResidualAutocovariance
) -> Iterator[Candidate]:
    inertial, linear = None, looks_gaussian(steps)
    if (
        residuals.smooth
        and 2 * steps.dimension <= MAX_VARIABLES
        and _has_velocities(doubled := steps.with_velocities())
    ):
        candidate = _second_order(doubled, settings)
        found = candidate.model
        assert isinstance(found, Estimate)
        if found.coarseness < _COARSE_VELOCITIES:
            inertial, linear = candidate, linear or (found.is_linear and not candidate.memory)
            if not candidate.memory and found.coarseness < (COARSE if found.is_linear else _FINE_VELOCITIES):
                yield candidate
    if linear and settings.stationary and steps.stride == 1 and _may_be_linear(steps, settings):
        kinds = ("second-order", "coloured") if residuals.smooth else ("coloured",)
        noisy = steps.noisy or bool(inertial and np.any(inertial.error))
        if (hidden := fit_hidden(steps, kinds, noisy)) and hidden.fits:
            yield Candidate(hidden, error=hidden.system.error)
    if inertial:
        yield inertial


def _second_order(doubled: Steps, settings: Settings) -> Candidate:
    """An error in a position enters three steps of the velocity, and is all that the outer two share."""
    stride, error = doubled.stride, settings.error
    if error is None or error.any():
        estimate = Estimate.first(_arranged(doubled, stride, 2), settings)
        if error is None:
            some, residuals = estimate.steps.pilot(), estimate.coefficients.residuals
            shared = residuals(some) * residuals(some.later(2))
            mean, doubt = shared.mean(axis=0), shared.std(axis=0) * np.sqrt(2 * stride / len(some))
            counts = (mean > 3 * doubt) & (
                mean > 0.01 * estimate.coefficients.typical * some.durations().mean()
            )
            error = np.where(counts, mean, 0) * some.durations().mean() ** 2
    if not error.any():
        estimate = Estimate.first(_arranged(doubled, stride, 1), settings)
    return Candidate(estimate, stride, ResidualAutocovariance.of(estimate).memory, error)


def _as_asked(steps: Steps, settings: Settings, stride: int) -> Candidate:
    if settings.options.memory == "second-order":
        if 2 * steps.dimension > MAX_VARIABLES:
            raise InputError(f"memory: a second-order model takes at most {MAX_VARIABLES // 2} variables.")
        doubled = _arranged(steps, stride, 1).with_velocities()
        candidate = _second_order(doubled, settings)
        return candidate if _has_velocities(doubled) else candidate._replace(memory=max(candidate.memory, 1))
    noisy = settings.error is not None and bool(settings.error.any())
    if not (_may_be_linear(steps, settings) and (hidden := fit_hidden(steps, ("coloured",), noisy))):
        raise InputError(
            f"memory: a coloured-noise model is linear. It takes {_FEWEST_STEPS} or more evenly spaced "
            f"samples of at most {MOST_OBSERVED} variables that settle, and no angles, bounds or other "
            "family. Try second-order."
        )
    return Candidate(hidden, 1, 0.0 if hidden.fits else hidden.misfit, hidden.system.error)


def _may_be_linear(steps: Steps, settings: Settings) -> bool:
    options = settings.options
    plain = steps.times is None and not steps.periods.any() and not np.isfinite(settings.limits).any()
    allowed = options.family in ("auto", "affine") and options.diffusion != "state"
    return plain and allowed and steps.dimension <= MOST_OBSERVED and len(steps) >= _FEWEST_STEPS


def _has_velocities(doubled: Steps) -> bool:
    """Whether there are enough, they are not mostly error, and none is among the variables already."""
    if len(doubled) < _FEWEST_STEPS * doubled.stride:
        return False
    some = doubled.pilot(2**16)
    first, second = np.diff([some.at(k)[:, doubled.driven] for k in range(3)], axis=0)
    anticorrelation = -(first * second).sum(axis=0) / (first**2).sum(axis=0)
    return bool(
        anticorrelation.max() < _ANTICORRELATED
        and np.linalg.eigvalsh(np.corrcoef(doubled.sample().T))[0] > 0.01
    )


def _arranged(steps: Steps, stride: int, lag: int) -> Steps:
    found = steps.arranged(stride, lag)
    if len(found) < (needed := (4 * steps.dimension + 6) * stride):
        raise InputError(
            f"the record has {len(found)} run(s) of {(1 + 2 * lag) * stride + 1} samples in a row, and the "
            f"options stride, memory and measurement_noise as given need {needed}. Leave them out."
        )
    return found


def _averaged(estimate: Estimate) -> Estimate:
    """Under measurement noise, steps over which the signal moves about as far as an error say the most."""
    steps, now = estimate.steps, estimate.coefficients
    if not steps.noisy or estimate.settings.options.stride or estimate.is_coarse or estimate.has_walls:
        return estimate
    wanted = 1.5 * np.sqrt((now.error / (now.typical * steps.step)).max(where=now.resolved, initial=0))
    fine = steps.stride * COARSE / max(estimate.coarseness, 1e-3)
    stride = int(min(wanted + 0.5, fine, len(steps) / (10 * _FEWEST_STEPS)))
    if stride <= steps.stride or len(longer := steps.arranged(stride, 1)) < 0.7 * len(steps):
        return estimate
    longer = replace(longer, reach=steps.stride)
    return Estimate(longer, estimate.settings, now, estimate.kernels).improved(longer.pilot())
