"""Chooses the form of one function of the state: sparse terms, and kernels where those do not suffice."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ergodrift.learn.auto.forms.evidence import AMPLITUDES, Likelihood, Mask, Support, best_terms, log_sum
from ergodrift.learn.auto.forms.kernels import Kernels
from ergodrift.learn.auto.forms.space import Space
from ergodrift.models.parts import Array

FAMILIES = ("constant", "affine", "polynomial", "kernel")
# A term's prior size against the whole function's. It exceeds 1 because terms cancel, as x and x³ do.
_TERM_SIZE = 3.0
# Costs are −log prior odds: of each further degree, and of needing a kernel at all.
_DEGREE_COST, _KERNEL_COST = 0.7, 1.5
_REFINED, _AVERAGED, _MOST_KERNELS, _LARGEST_START = 4, 6, 5, 40


class Prior(NamedTuple):
    """A log posterior probability, up to a constant, and a factor of the weights' prior covariance."""

    score: float
    factor: Array
    # A factor of any further covariance, from parameters that the weights do not depend on linearly.
    loose: Array | None = None


class Power(NamedTuple):
    """size·(x − bound)^exponent."""

    size: float
    bound: float
    exponent: float


@dataclass(frozen=True)
class Problem:
    """A likelihood, and the forms that are allowed."""

    space: Space
    likelihood: Likelihood
    kernels: list[Kernels]
    # The simplest and the richest family that may be chosen.
    families: tuple[str, str] = ("constant", "kernel")
    # The variable whose drift this is. Most variables relax, so its own linear term is expected.
    own: int | None = None
    # Whether the constant term is always there. A correlation may well be zero.
    offset: bool = True
    # The features' mean products over the data, if the likelihood's own would not show a term's size.
    metric: Array | None = None
    # By term: the prior size that it has without being chosen, against that of a chosen one.
    weak: Array | None = None

    @cached_property
    def degrees(self) -> Array:
        return self.space.degrees[self.space.sparse].sum(axis=1)

    @cached_property
    def costs(self) -> Array:
        alike = np.bincount(self.degrees)[self.degrees]
        costs = np.log(alike) + _DEGREE_COST * np.maximum(self.degrees - 1, 0)
        costs[self._own_terms] = -1.0
        highest = {"constant": 0, "affine": 1}.get(self.families[1], np.inf)
        return np.where(self.degrees > highest, np.inf, np.where(self.forced, 0, costs))

    @cached_property
    def forced(self) -> Mask:
        forced = (self.degrees == 0) & self.offset
        if self.families[0] == "affine":
            return forced | (self.degrees == 1)
        return forced | (self._own_terms & ((self.degrees == 1).sum() == 1))

    @property
    def _own_terms(self) -> Mask:
        if self.own is None:
            return np.zeros(len(self.degrees), bool)
        return (self.degrees == 1) & (self.space.orders[self.space.sparse, self.own] == 1)

    def scaled(self, terms: Array) -> Array:
        """Terms at their prior size."""
        gram = self.likelihood.gram if self.metric is None else self.metric
        squares = np.maximum(((gram @ terms) * terms).sum(axis=0) / gram[0, 0], 1e-12)
        return terms * (_TERM_SIZE * self.likelihood.size / np.sqrt(squares))

    def weak_factor(self, terms: Array) -> Array:
        """From the scaled `terms`."""
        return terms[:, :0] if self.weak is None else (terms * self.weak)[:, self.weak > 0]

    def couplings(self, chosen: Mask) -> Mask:
        """Other variables enter a drift by their linear terms, and a noise by constant correlations."""
        return (self.degrees == (self.own is not None)) & ~self._own_terms

    def local_cubics(self, chosen: Mask) -> Mask:
        """Where all cubics are too many for a start, those in the variables that the `chosen` terms have."""
        orders, cubic = self.space.orders[self.space.sparse], (self.degrees <= 3) & np.isfinite(self.costs)
        local = cubic & ~orders[:, ~orders[chosen].any(axis=0)].any(axis=1)
        return local & (self.degrees == 3) & (cubic.sum() > _LARGEST_START >= local.sum())

    def starts(self) -> list[Mask]:
        """No terms, and all up to a degree. Climbing from above finds terms that only pay together."""
        nested = (self.degrees <= degree for degree in (-1, 1, 2, 3, 5, 7))
        return [start for start in nested if start.sum() <= _LARGEST_START]


@dataclass(frozen=True)
class Choice:
    """The estimate of one function. `averaged` are the models that its uncertainty has to cover."""

    problem: Problem
    weights: Array
    family: str
    score: float
    polynomial: Support
    averaged: list[Prior] = field(default_factory=list)
    power: Power | None = None

    @property
    def complexity(self) -> float:
        """The number of parameters. With a kernel or weak couplings it is the trace of the hat matrix."""
        if self.family != "kernel" and self.problem.weak is None:
            return int(self.polynomial.chosen.sum())
        likelihood = self.problem.likelihood
        roots = ((share, root) for share, _, root in _posteriors(likelihood, self.averaged))
        return (
            2 if self.power else sum(share * (likelihood.gram @ root * root).sum() for share, root in roots)
        )

    def covariance(self) -> Array:
        """The posterior mean of (w − weights)(w − weights)ᵀ, over the model average."""
        total = np.zeros((len(self.weights), len(self.weights)))
        for share, mean, root in _posteriors(self.problem.likelihood, self.averaged):
            total += share * (root @ root.T + np.outer(mean - self.weights, mean - self.weights))
        return total


def choose(problem: Problem, terms: Array) -> Choice:
    """The most probable sparse polynomial or, if a kernel model beats it, the average of all models."""
    likelihood, terms = problem.likelihood, problem.scaled(terms)
    sparse, weak = best_beside_weak(problem, terms, problem.starts()), problem.weak_factor(terms)
    members = neighbours(sparse, terms) if problem.families[0] != "kernel" or not problem.kernels else []
    averaged = [own._replace(factor=np.hstack([own.factor, weak])) for own in members]
    best, smooth = _Mixed(sparse.chosen, weak, 0.0, sparse.score if averaged else -np.inf, []), False
    for _ in range(_MOST_KERNELS if problem.families[1] == "kernel" and problem.kernels else 0):
        found = list(_with_one_more_kernel(problem, terms, best))
        averaged += [member for model in found for member in model.members]
        if (better := max(found, key=lambda model: model.score)).score <= best.score:
            break
        best, smooth = better, True
    if smooth:
        return Choice(problem, mean_of(likelihood, averaged), "kernel", best.score, sparse, averaged)
    weights, _ = likelihood.posterior(np.hstack([terms[:, sparse.chosen], weak]))
    used = sparse.chosen if problem.weak is None else sparse.chosen | (problem.weak > 0)
    family = family_of(problem, sparse._replace(chosen=used))
    return Choice(problem, weights, family, sparse.score, sparse, averaged)


def best_beside_weak(problem: Problem, terms: Array, starts: list[Mask]) -> Support:
    rest, evidence = problem.likelihood, 0.0
    if (weak := problem.weak_factor(terms)).size:
        rest, evidence = rest.given(weak)
    found = best_terms(rest, terms, problem.costs, problem.forced, starts)
    if len(starts) > 1 and (local := problem.local_cubics(found.chosen)).any():
        found = best_terms(rest, terms, problem.costs, problem.forced, [found.chosen, found.chosen | local])
    return found._replace(score=found.score + evidence)


def family_of(problem: Problem, support: Support) -> str:
    """A harmonic counts as a polynomial, because it is not affine."""
    orders = problem.space.orders[problem.space.sparse][support.chosen]
    degrees = orders @ (1 + np.array(problem.space.basis.periodic))
    return FAMILIES[min(degrees.max(initial=0), 2)]


def neighbours(support: Support, terms: Array) -> list[Prior]:
    """A set of terms, and the most probable sets that differ from it by one term."""
    found = [Prior(support.score, terms[:, support.chosen])]
    for k in np.argsort(-support.changes)[:12]:
        if np.isfinite(support.changes[k]):
            switched = support.chosen ^ (np.arange(terms.shape[1]) == k)
            found.append(Prior(support.score + support.changes[k], terms[:, switched]))
    return found


class _Mixed(NamedTuple):
    """Terms and kernels. `members` differ in the last kernel's settings, and `kernels` has the best."""

    chosen: Mask
    kernels: Array
    cost: float
    score: float
    members: list[Prior]


def _with_one_more_kernel(problem: Problem, terms: Array, model: _Mixed) -> Iterator[_Mixed]:
    """Each kernel is tried beside the terms so far, and in place of those that it could imitate."""
    likelihood, orders = problem.likelihood, problem.space.orders[problem.space.sparse]
    trials, rests = [], {}
    for group in problem.kernels:
        inside = ~np.delete(orders, group.axes, axis=1).any(axis=1)
        plain = np.where(inside, (problem.degrees == 1) | problem.forced, model.chosen)
        for chosen in {base.tobytes(): base for base in (model.chosen, plain)}.values():
            if (key := chosen.tobytes()) not in rests:
                rests[key] = likelihood.given(np.hstack([terms[:, chosen], model.kernels]))
            rest, evidence = rests[key]
            for factors, shares in group.kinds:
                evidences = rest.scan(group.features, factors)
                scores = evidences + np.log(shares / (len(problem.kernels) * len(AMPLITUDES)))[:, None]
                # The best member stands for its kind, at a cost that makes up for the sum over the others.
                cost = model.cost + _KERNEL_COST + evidences.flat[scores.argmax()] - log_sum(scores)
                score = evidence + log_sum(scores) - model.cost - problem.costs[chosen].sum()
                trials.append((score, cost, chosen, group, factors, scores))
    for _, cost, chosen, group, factors, scores in sorted(trials, key=lambda trial: -trial[0])[:_REFINED]:
        top = np.argsort(-scores, axis=None)[:_AVERAGED]
        settings = []
        for member, amplitude in zip(*np.unravel_index(top, scores.shape), strict=True):
            kernel = np.zeros((len(terms), factors.shape[2]))
            kernel[group.features] = factors[member] * likelihood.size * np.sqrt(AMPLITUDES[amplitude])
            settings.append(np.hstack([model.kernels, kernel]))
        rest, evidence = likelihood.given(settings[0])
        support = best_terms(rest, terms, problem.costs, problem.forced, [chosen])
        score = evidence + support.score - cost
        shares = scores.flat[top] - log_sum(scores.flat[top])
        members = [
            Prior(score + share, np.hstack([terms[:, support.chosen], kernels]))
            for share, kernels in zip(shares, settings, strict=True)
        ]
        yield _Mixed(support.chosen, settings[0], cost, score, members)


def mean_of(likelihood: Likelihood, averaged: list[Prior]) -> Array:
    return np.sum([share * mean for share, mean, _ in _posteriors(likelihood, averaged)], axis=0)


def _posteriors(likelihood: Likelihood, averaged: list[Prior]) -> Iterator[tuple[float, Array, Array]]:
    """Each member's probability, mean and covariance factor, without those that are negligible."""
    scores = np.array([member.score for member in averaged])
    kept = np.flatnonzero(scores > scores.max() - 7)
    for k in kept:
        (mean, root), loose = likelihood.posterior(averaged[k].factor), averaged[k].loose
        yield (
            np.exp(scores[k] - log_sum(scores[kept])),
            mean,
            root if loose is None else np.hstack([root, loose]),
        )
