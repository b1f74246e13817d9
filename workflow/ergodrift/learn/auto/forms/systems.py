"""Dense forms for the functions of several variables, which share one prior size."""

from dataclasses import replace

import numpy as np

from ergodrift.learn.auto.forms.evidence import Mask, log_sum
from ergodrift.learn.auto.forms.selection import Choice, Problem, best_beside_weak, choose
from ergodrift.models.parts import Array

# The prior sizes that a group may have, against that of a chosen term, and the −log prior odds of any.
_WEAK, _DENSE_COST = 2.0 ** -np.arange(7), 2.0
_FEWEST_COUPLED = 3


def choose_system(problems: list[Problem], terms: Array) -> list[Choice]:
    """All drifts, or all correlations. Whole groups of terms may enter, shrunk by one common prior.

    Many weak couplings each fail to pay for themselves, and yet a model without them has the wrong variances.
    """
    choices = [choose(problem, terms) for problem in problems]
    for group in (Problem.couplings, Problem.local_cubics) * (len(problems) >= _FEWEST_COUPLED):
        masks = [group(own.problem, own.polynomial.chosen) for own in choices]
        if np.any(masks) and (size := _common_size(choices, masks, terms)):
            choices = [
                choose(_weakened(own.problem, size * mask), terms)
                for own, mask in zip(choices, masks, strict=True)
            ]
    return choices


def _common_size(choices: list[Choice], masks: list[Mask], terms: Array) -> float:
    """The most probable prior size of the marked terms of all functions, or zero if they are not needed."""
    scores = np.zeros(len(_WEAK))
    for own, mask in zip(choices, masks, strict=True):
        scaled = own.problem.scaled(terms)
        scores += [
            best_beside_weak(_weakened(own.problem, size * mask), scaled, [own.polynomial.chosen]).score
            - own.polynomial.score
            for size in _WEAK
        ]
    return float(_WEAK[scores.argmax()]) if log_sum(scores) - np.log(len(_WEAK)) > _DENSE_COST else 0.0


def _weakened(problem: Problem, sizes: Array) -> Problem:
    return replace(problem, weak=sizes if problem.weak is None else problem.weak + sizes)
