"""The simplest regression under which no memory is left, for what the filter cannot take or explain.

In turn: the samples are the state; they are the state with white errors; their differences are velocities.
If none of these holds, the same is tried with steps twice as long.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ergodrift.errors import InputError
from ergodrift.learn.auto.descriptions.refinement import Posterior
from ergodrift.learn.auto.fitting.coarse import COARSE
from ergodrift.learn.auto.fitting.estimate import Estimate, Settings
from ergodrift.learn.auto.fitting.stationary_moments import from_stationary_moments
from ergodrift.learn.auto.memory.residuals import ResidualAutocovariance
from ergodrift.learn.auto.options import MAX_VARIABLES
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array
from ergodrift.statistics.averages import TimeAverages

FEWEST_STEPS = 100
# Longer steps blur the dynamics. A step of one correlation time costs as much as this autocovariance.
_BLUR = 0.2
# Differences stand for velocities up to this coarseness.
_COARSE_VELOCITIES = 1.0
# Successive changes of velocity correlate by 1/4, and by −2/3 if they are all measurement noise.
_ANTICORRELATED = 0.35


class Explanation(NamedTuple):
    model: Estimate | Posterior
    stride: int = 1  # The number of samples from which the model holds.
    memory: float = 0.0  # The residual autocovariance that it leaves.
    error: Array | None = None  # The measurement noise's variance, for a regression with velocities.
    from_moments: bool = False  # Whether the drift came from the density, because the steps are in doubt.
    rivals: tuple[Posterior, ...] = ()

    @property
    def observation(self) -> Observation:
        if isinstance(own := self.model, Posterior):
            return own.candidate.measurement(own.theta)
        return Observation(np.sqrt(own.coefficients.error if self.error is None else self.error))


def by_regression(steps: Steps, settings: Settings) -> list[Explanation]:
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
        if not candidate.memory:
            break
    assert best is not None
    return finished(best, settings)


def finished(best: Explanation, settings: Settings) -> list[Explanation]:
    """Where the steps are too coarse, first with the drift that gives the data's density."""
    assert isinstance(best.model, Estimate)
    found = _averaged(best.model).finished()
    plain = found.steps.dimension == 1 and not found.steps.lag and not found.has_walls
    other = from_stationary_moments(found) if found.is_too_coarse and plain and settings.stationary else None
    if other is None:
        return [best._replace(model=found)]
    return [best._replace(model=other, from_moments=True), best._replace(model=found)]


def _strides(steps: Steps) -> Iterator[int]:
    stride = 1
    while stride == 1 or len(steps.arranged(stride, 1)) >= max(FEWEST_STEPS * stride, len(steps) / 4):
        yield stride
        stride *= 2


def _fading(averages: TimeAverages, stride: int) -> float:
    """The length of a step in correlation times of the fastest variable."""
    return float(-np.log(max(averages.autocorrelation(stride, 2**16).min(), 0.01)))


def _candidates(steps: Steps, settings: Settings, stride: int) -> Iterator[Explanation]:
    if settings.options.memory == "second-order":
        yield _as_asked(steps, settings, stride)
        return
    estimate, residuals, first = _first_order(steps, settings, stride)
    yield Explanation(estimate, stride, residuals.memory)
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
        and len(lagged := steps.arranged(stride, 1)) > FEWEST_STEPS / 2
    ):
        noisy = Estimate.first(lagged, settings)
        found = noisy.coefficients
        if found.resolved[found.error > 0].any():
            return noisy, ResidualAutocovariance.of(noisy), residuals
    return plain, residuals, residuals


def _with_hidden_variables(
    steps: Steps, settings: Settings, residuals: ResidualAutocovariance
) -> Iterator[Explanation]:
    if (
        residuals.smooth
        and 2 * steps.dimension <= MAX_VARIABLES
        and _has_velocities(doubled := steps.with_velocities())
    ):
        candidate = _second_order(doubled, settings)
        assert isinstance(candidate.model, Estimate)
        if candidate.model.coarseness < _COARSE_VELOCITIES:
            yield candidate


def _second_order(doubled: Steps, settings: Settings) -> Explanation:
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
    return Explanation(estimate, stride, ResidualAutocovariance.of(estimate).memory, error)


def _as_asked(steps: Steps, settings: Settings, stride: int) -> Explanation:
    if 2 * steps.dimension > MAX_VARIABLES:
        raise InputError(f"memory: a second-order model takes at most {MAX_VARIABLES // 2} variables.")
    doubled = _arranged(steps, stride, 1).with_velocities()
    candidate = _second_order(doubled, settings)
    return candidate if _has_velocities(doubled) else candidate._replace(memory=max(candidate.memory, 1))


def _has_velocities(doubled: Steps) -> bool:
    """Whether there are enough, they are not mostly error, and none is among the variables already."""
    if len(doubled) < FEWEST_STEPS * doubled.stride:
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
    stride = int(min(wanted + 0.5, fine, len(steps) / (10 * FEWEST_STEPS)))
    if stride <= steps.stride or len(longer := steps.arranged(stride, 1)) < 0.7 * len(steps):
        return estimate
    longer = replace(longer, reach=steps.stride)
    return Estimate(longer, estimate.settings, now, estimate.kernels).improved(longer.pilot())
