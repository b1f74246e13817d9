"""From the winning description to a posterior: sparse or smooth forms, and the filter's bias removed."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ergodrift.errors import ComputationError, InputError
from ergodrift.inference.correction import Simulator
from ergodrift.inference.likelihood import Evaluation
from ergodrift.inference.scoring import maximise
from ergodrift.learn.auto.descriptions.candidate import Candidate
from ergodrift.learn.auto.descriptions.covariance import covariance_factors
from ergodrift.learn.auto.descriptions.selection import Selection, best_prior
from ergodrift.learn.auto.descriptions.subspace import Subspace
from ergodrift.learn.auto.forms.selection import Choice, Power
from ergodrift.models.parts import Array

_ROUNDS, _PILOT_ROWS = 7, 2**11
# What is left of a step, in squared standard errors: enough, a fit that is in doubt, and one that is lost.
_SETTLED, _UNSETTLED, _LOST = 2.0, 25.0, 100.0
# A form that drops more log-likelihood than this for each parameter has gone astray.
_ASTRAY = 4.0
# The closure's relative bias is about 1.5 times the square of the share of the variance in an innovation.
_CLOSURE = 1.5
# In standard errors: a bias that needs no correction, and one that may stay if its correction fails.
_UNNOTICED, _BEARABLE = 0.3, 2.0
# A correction may move this many standard errors, and so many times the expected bias.
_FARTHEST = 8.0, 4.0
# The simulated records hold about this many rows times parameters times variables, and so many records.
_SIMULATED, _RECORDS = 2**23, (4, 32)
# Their scores may vary this much more than the data's. The correction is itself uncertain by this share.
_WILD, _CORRECTION_ERROR = 5.0, 0.2


@dataclass(frozen=True)
class Posterior:
    candidate: Candidate
    theta: Array
    factors: Array  # Rows whose outer products sum to the covariance of θ.
    drift: list[Choice]
    laws: dict[int, Power]  # By variable, of its variance.
    symmetry: Array | None
    complexity: float
    corrected: bool
    settled: bool


def refined(candidate: Candidate, theta: Array, correct: bool) -> Iterator[Posterior]:
    """With the filter's bias removed, and then without. Only a right description is worth the correction."""
    candidate, theta = candidate.widened(theta)
    candidate.adapt(theta)
    some = candidate.record[:_PILOT_ROWS]
    candidate.rescale(theta, candidate(theta, some), some.count)
    if not (found := candidate.unpenalised(theta)).is_finite:
        return
    first, bias = Selection.at(candidate, theta, found, None), _expected_bias(candidate, theta)
    step = _settled(first, found, None)
    first = step if step and step.distance < _UNSETTLED else first
    candidate.fading = {k: law.bound for k, law in first.laws.items()}
    # The filter is exact for a linear model.
    biased = bias > _UNNOTICED and (candidate.plain.has_walls or first is not step or not step.is_linear)
    if correct and biased:
        simulator = _simulator(candidate, first.theta)
        better = _settled(first, candidate.unpenalised(first.theta), simulator)
        # A model's records can go where the data never did, and then correct for what is no bias.
        move = (better or first).moved() - first.moved()
        near = move @ first.gram @ move < (_FARTHEST[0] + _FARTHEST[1] * bias) ** 2
        if better and near and (better.distance < _UNSETTLED or bias > _BEARABLE):
            yield from _posterior(better, first.moved(), True)
    if step:
        yield from _posterior(step, None, not (correct and biased and bias > _BEARABLE))


def _posterior(step: Selection, uncorrected: Array | None, trusted: bool) -> Iterator[Posterior]:
    """One, or none if the search is lost."""
    if step.distance > _LOST:
        return
    candidate, corrected = step.candidate, uncorrected is not None
    theta, d = step.moved(), candidate.observed
    # The last step was not checked, and the correction is no better than the model that made it.
    doubts = [theta - step.theta] * (step.distance > _SETTLED)
    if uncorrected is not None:
        doubts.append(_CORRECTION_ERROR * (theta - uncorrected) * ~step.held)
    if not np.isfinite(factors := np.vstack([covariance_factors(step), *doubts])).all():
        return
    complexity = (
        sum(own.complexity for own in step.choices) + step.nuisance.sum() + d * (step.symmetry is not None)
    )
    settled = trusted and step.distance < _UNSETTLED
    yield Posterior(
        candidate,
        theta,
        factors,
        step.choices[:d],
        step.laws,
        step.symmetry,
        float(complexity),
        corrected,
        settled,
    )


def _settled(step: Selection, found: Evaluation, simulator: Simulator | None) -> Selection | None:
    """In turn: the maximum within the chosen forms, the bias there, and the forms that these give."""
    candidate, theta, bias, best = step.candidate, step.theta, np.zeros(len(step.theta)), None
    if simulator:
        found_less, bias = _without_bias(candidate, theta, found, simulator, bias)
        step = Selection.at(candidate, theta, found_less, None)
    for _ in range(_ROUNDS):
        least = found.log_likelihood - bias @ theta - _ASTRAY * candidate.size
        try:
            found = candidate.unpenalised(theta := _searched(step, bias))
        except InputError:
            break
        if not (found.is_finite and found.log_likelihood - bias @ theta > least):
            break
        found_less, bias = (
            _without_bias(candidate, theta, found, simulator, bias) if simulator else (found, bias)
        )
        step = Selection.at(candidate, theta, found_less, step)
        # Simulated paths part company as θ moves, so their noise comes anew in each round.
        if best and best.distance < min(step.distance, _UNSETTLED):
            break
        if (best := step).distance < _SETTLED:
            break
    return best


def _searched(step: Selection, bias: Array) -> Array:
    """The maximum within the chosen forms. A kernel's can also reach the average over all of them."""
    own, sizes = step.candidate, step.candidate.width.copy()
    factor = step.joined(
        [np.column_stack([best_prior(c), *[c.weights] * (c.family == "kernel")]) for c in step.choices]
    )
    subspace, pilot = Subspace(own, step.centre, factor, bias), own.pilot(_PILOT_ROWS)
    for place in step.places:  # So that a function is matched over its whole range.
        sizes[place] = sizes[place].max()
    # The step can be wild where the data are few. The nearest function to θ's is then the better start.
    starts = [
        np.maximum(
            np.linalg.lstsq(factor / units[:, None], (start - step.centre) / units, 1e-12)[0], subspace.lower
        )
        for start, units in ((step.moved(), own.width), (step.theta, sizes))
    ]
    ahead, beside = (np.nan_to_num(subspace(z, pilot).log_likelihood, nan=-np.inf) for z in starts)
    start = starts[int(beside > ahead + _UNSETTLED)]
    return subspace.theta(maximise(subspace, start, None, _SETTLED / 2, _ROUNDS).theta)


def _expected_bias(candidate: Candidate, theta: Array) -> float:
    """Roughly, in standard errors."""
    if candidate.plain.has_walls:
        return np.inf
    record = candidate.record[: 2**14]
    spreads = candidate.innovations(theta, record).spreads[np.isfinite(record.waits)]
    share = (np.mean(spreads**2, axis=0) / candidate.rough.spread**2).max()
    # Beyond a limit the state's law is far from Gaussian.
    clipped = _BEARABLE / 2 * bool(candidate.plain.settings.saturation)
    return max(float(_CLOSURE * share**2 * np.sqrt(len(candidate.record) / 2)), clipped)


def _simulator(candidate: Candidate, theta: Array) -> Simulator:
    rows = len(candidate.record)
    count = np.clip(_SIMULATED // (rows * candidate.size * candidate.family.dimension), *_RECORDS)
    return Simulator(candidate, theta, candidate.plain.settings.seed, int(count))


def _without_bias(
    candidate: Candidate, theta: Array, found: Evaluation, simulator: Simulator, bias: Array
) -> tuple[Evaluation, Array]:
    """The score less its mean over the model's own records, which vanishes at the right θ, and that mean."""
    with suppress(ComputationError, InputError):  # The earlier `bias` then stands.
        own = candidate.unpenalised(theta, records := candidate.within_the_data(simulator.records(theta)))
        share = candidate.record.count / records.count
        # Rare states at which the filter fails would swamp the mean. They show in the scores' scatter.
        if (
            own.is_finite
            and np.mean(share * np.diag(own.variability) < _WILD * np.diag(found.variability)) > 0.8
        ):
            bias = share * own.score
    return replace(
        found, score=found.score - bias, variability=found.variability * (1 + simulator.noise)
    ), bias
