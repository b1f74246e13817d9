"""Which estimator a record needs: the regression if it leaves white residuals, and otherwise the filter."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ergodrift.errors import ComputationError, InputError
from ergodrift.learn.auto.descriptions.candidate import Candidate
from ergodrift.learn.auto.descriptions.competition import Outcome, compete
from ergodrift.learn.auto.descriptions.entry import most_probable
from ergodrift.learn.auto.descriptions.refinement import Posterior, refined
from ergodrift.learn.auto.descriptions.spaces import MOST_OBSERVED
from ergodrift.learn.auto.fitting.estimate import Estimate, Settings
from ergodrift.learn.auto.memory.diagnosis import FEWEST_STEPS, Explanation, by_regression, finished
from ergodrift.learn.auto.memory.residuals import ResidualAutocovariance
from ergodrift.learn.auto.record.steps import Steps

# Where single steps leave memory, the filter also tries every third and every sixth sample.
_STRIDES = 1, 3, 6


def explanations(steps: Steps, settings: Settings) -> Iterator[tuple[Explanation, bool]]:
    """The most trusted first, each with whether it suffices: it has settled, and leaves no memory."""
    plain, options = Estimate.first(steps, settings), settings.options
    if steps.chain:
        yield Explanation(plain.finished()), True
        return
    needed = _needs_the_filter(settings)
    stated = bool(needed or options.memory == "second-order" or np.any(settings.error))
    # At irregular times, the shortest steps magnify any error and hide it from a regression's residuals.
    even = steps.times is None or steps.dimension > MOST_OBSERVED
    residuals = ResidualAutocovariance.of(plain)
    slight = even and not (residuals.memory or residuals.is_negative)
    # Nearly independent samples would pass for nothing but errors.
    is_plain = even and (residuals.is_white or (slight and plain.is_hopeless))
    if is_plain and not stated and options.stride in (None, 1):
        yield from ((own, True) for own in finished(Explanation(plain), settings))
        return
    if not (strides := _strides(steps, settings)) and needed:
        raise InputError(
            f"a fit with {needed} takes {FEWEST_STEPS} or more samples of at most {MOST_OBSERVED} variables, "
            "and no fine sampling."
        )
    filtered = False
    rivals: tuple[Posterior, ...] = ()
    for stride in strides:
        if (outcome := compete(plain, stride)) is None:
            break
        memory = outcome.whiteness.memory
        rivals = tuple(own for rival in outcome.rivals for own in islice(refined(*rival[:2], True), 1))
        if not stated and _regression_stays(outcome, residuals, slight):
            break
        posterior = None
        for posterior in _posteriors(outcome):
            filtered, suffices = True, posterior.settled and not memory and stride == strides[0]
            yield Explanation(posterior, stride, memory, rivals=rivals), suffices
        if posterior and not memory:
            break
    if needed and not filtered:
        raise ComputationError(f"no model with {needed} fits this record. Try other settings.")
    if filtered and (needed or options.memory == "second-order"):
        return
    if filtered:  # The filter has tried velocities, and does not take differences for them.
        settings = replace(settings, options=options.model_copy(update={"memory": "none"}))
    for own in by_regression(steps, settings):
        yield own._replace(rivals=rivals), not (filtered or own.memory)


def _regression_stays(outcome: Outcome, residuals: ResidualAutocovariance, slight: bool) -> bool:
    """It has more forms, so it is better if the samples are the state, or nearly so."""
    winner = outcome.winner
    if winner.is_plain or not slight:
        return winner.is_plain
    # A drift that the filter's small basis misses can pass for errors, which the regression would have seen.
    if residuals.whiteness and residuals.whiteness.holds and not winner.description.has_hidden:
        return True
    return not (outcome.whiteness.holds and winner.is_resolved)


def _posteriors(outcome: Outcome) -> Iterator[Posterior]:
    """The last is linear. It has the data's variances and correlations where richer forms run wild."""
    own, is_right = outcome.winner.candidate, not outcome.whiteness.memory
    yield from refined(own, outcome.winner.theta, correct=is_right)
    options = own.plain.settings.options
    if is_right and own.description.has_hidden and options.diffusion == options.family == "auto":
        plain = own.plain.with_options(family="affine", diffusion="constant")
        linear = most_probable([Candidate(own.description, plain, own.record, own.rough)])[0].pruned()
        yield from refined(linear.candidate, linear.theta, correct=False)


def _needs_the_filter(settings: Settings) -> str | None:
    """What no regression can honour."""
    options = settings.options
    if settings.saturation:
        return "clipped samples, which glitches=none takes as they are,"
    if options.exposure not in ("auto", 0):
        return "an exposure"
    if options.memory == "second-order" and options.sampling == "coarse":
        return "second-order memory at coarse sampling"
    return "coloured memory" if options.memory == "coloured" else None


def _strides(steps: Steps, settings: Settings) -> list[int]:
    options = settings.options
    if steps.dimension > MOST_OBSERVED or options.sampling == "fine":
        return []
    # A trend looks like memory at every stride.
    strides = [options.stride] if options.stride else _STRIDES[: None if settings.stationary else 1]
    return [k for k in strides if min(len(steps), 2 * len(steps.arranged(k, 0))) >= FEWEST_STEPS * k]
