"""Forms for a variable that nears a lower bound and never crosses it, as populations, rates and prices do."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ergodrift.learn.auto.forms.evidence import Likelihood, log_sum
from ergodrift.learn.auto.forms.selection import Choice, Power, Prior, choose, mean_of
from ergodrift.learn.auto.forms.space import Space
from ergodrift.models.parts import Array

_EXPONENTS = np.arange(20, 601) / 200
# Each of the exponents 1 and 2 is as likely as all others together, and stands for estimates this near to it.
_WHOLE, _SNAP, _NEAR = (1.0, 2.0), 0.15, 0.4
# Such a variable is this much likelier to have a noise or a drift that fades at the bound.
_ODDS = 10.0
_THETAS = np.arange(-0.55, 3, 0.1)


def exponent_of(gaps: Array, levels: Array) -> float:
    """That of variances with these `levels`, against their mean, at these distances from a bound."""
    clear = (gaps > 0) & (levels > 0.1)
    design = np.column_stack([np.log(gaps[clear] / gaps.max()), np.ones(clear.sum())])
    return float(np.linalg.lstsq(design, np.log(levels[clear]))[0][0])


def with_power_law(choice: Choice, axis: int, bound: float, slope: float | None) -> Choice:
    """The variance `choice`, or c·(x − bound)ᵖ in the variable `axis` if that is more probable.

    A regression was weighted by variances with the exponent `slope`, and holds only near it. Without one,
    p is 1 or 2, which a small basis holds exactly.
    """
    exponents = np.array(_WHOLE)
    if slope is not None:
        exponents = _EXPONENTS[np.abs(_EXPONENTS - np.clip(slope, 0, _EXPONENTS[-1])) < _NEAR]
    problem, whole = choice.problem, np.isin(exponents, _WHOLE)
    space, likelihood = problem.space, problem.likelihood
    laws = _powers(space, axis, bound, exponents)
    scaled = problem.scaled(laws)
    spreads, pulls = 1 + ((likelihood.gram @ scaled) * scaled).sum(axis=0), likelihood.cross @ scaled
    scores = (pulls**2 / spreads - np.log(spreads)) / 2 + np.log(_ODDS / np.where(whole, 1, len(exponents)))
    if log_sum(scores) <= choice.score:
        return choice
    averaged = [Prior(scores[k], scaled[:, k : k + 1]) for k in np.flatnonzero(scores > scores.max() - 7)]
    best = int(scores.argmax())
    if slope is not None:
        free = _scored(likelihood, laws, exponents, slope)
        snaps = whole[best] and abs(exponents[free] - exponents[best]) < _SNAP
        best = best if snaps and scores[best] > log_sum(scores[~whole]) else free
    weights = scaled[:, best] * pulls[best] / spreads[best]
    size = weights[0] / laws[0, best] / space.scale[axis] ** exponents[best]
    law = Power(float(size), bound, float(exponents[best]))
    return replace(choice, weights=weights, family="kernel", averaged=averaged + choice.averaged, power=law)


def _scored(likelihood: Likelihood, laws: Array, exponents: Array, slope: float) -> int:
    """One step of Fisher scoring. The highest score would overshoot where the law fits poorly."""
    k = min(int(np.abs(exponents - slope).argmin()), len(exponents) - 2)
    pair = np.column_stack([laws[:, k], (laws[:, k + 1] - laws[:, k]) / (exponents[k + 1] - exponents[k])])
    size, tilt = np.linalg.lstsq(pair.T @ likelihood.gram @ pair, likelihood.cross @ pair)[0]
    mean_log = (pair[:, 0] @ likelihood.gram @ pair[:, 1]) / (pair[:, 0] @ likelihood.gram @ pair[:, 0])
    return int(np.abs(exponents - exponents[k] - tilt / (size + tilt * mean_log)).argmin())


def _powers(space: Space, axis: int, bound: float, exponents: Array) -> Array:
    """(feature, exponent): the weights of ((x − bound)/scale)ᵖ."""
    nodes, projection = space.interpolation(axis)
    gaps = (nodes[:, None] - bound) / space.scale[axis]  # Measurement errors put some beyond the bound.
    values = np.where(np.isin(exponents, _WHOLE), gaps, np.maximum(gaps, 0)) ** exponents
    laws = np.zeros((len(space), len(exponents)))
    laws[~np.delete(space.orders, axis, axis=1).any(axis=1)] = projection @ values
    return laws


def anchored(drift: list[Choice], laws: Mapping[int, Power]) -> list[Choice]:
    """Each drift, or the best that vanishes at the bound if its noise fades there like the distance itself.

    Such a noise never carries a path to the bound, so the drift there decides the law: the least outward
    push would trap every path. Growth per head is also the natural form of such a variable's drift.
    """
    found, origin = list(drift), drift[0].problem.space.centre.copy()
    laws = {k: law for k, law in laws.items() if law.exponent >= 2}
    origin[list(laws)] = [law.bound for law in laws.values()]
    for k, law in laws.items():
        problem = drift[k].problem
        own, keep = problem.likelihood, problem.space.vanishing(k, law.bound)
        within = replace(problem, offset=False, metric=own.gram if problem.metric is None else problem.metric)
        restricted = Likelihood(keep.T @ own.gram @ keep, own.cross @ keep, own.size)
        terms = problem.space.terms(origin)
        other = _with_theta_logistic(
            choose(replace(within, likelihood=restricted), terms), k, law.bound, terms
        )
        at_bound = (drift[k].weights - keep @ drift[k].weights) @ own.gram[0]
        if other.score + np.log(_ODDS) > drift[k].score or at_bound < 0:
            averaged = [member._replace(factor=keep @ member.factor) for member in other.averaged]
            found[k] = replace(other, problem=within, weights=keep @ other.weights, averaged=averaged)
    return found


def _with_theta_logistic(choice: Choice, axis: int, bound: float, terms: Array) -> Choice:
    """With a·x − b·x·(x^θ − 1)/θ in place of the variable's own terms. Gompertz's law is the limit θ = 0."""
    problem, space = choice.problem, choice.problem.space
    if problem.families[1] != "kernel":
        return choice
    line, laws = np.split(_powers(space, axis, bound, np.append(1, 1 + _THETAS)), [1], axis=1)
    shared = choice.polynomial.chosen & np.delete(space.orders[space.sparse], axis, axis=1).any(axis=1)
    factors = [problem.scaled(np.column_stack([terms[:, shared], line, own])) for own in (laws - line).T]
    cost = problem.costs[shared].sum() + np.log(len(factors))
    members = [Prior(problem.likelihood.given(own)[1] - cost, own) for own in factors]
    averaged, score = choice.averaged + members, log_sum(np.array([own.score for own in members]))
    if score <= choice.score:
        return replace(choice, averaged=averaged)
    return Choice(
        problem, mean_of(problem.likelihood, averaged), "kernel", score, choice.polynomial, averaged
    )
