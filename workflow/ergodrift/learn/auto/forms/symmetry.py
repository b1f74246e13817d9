"""The hypothesis that a system looks the same when mirrored in a point, which the data have to locate.

x − x³ has two terms about the origin and four about the sample mean. The origin is an accident of the
units, so it is not trusted. A symmetric model costs its terms and one centre, wherever the zero lies.
"""

from dataclasses import replace

import numpy as np

from ergodrift.learn.auto.forms.evidence import Mask, best_terms
from ergodrift.learn.auto.forms.selection import Choice, family_of, neighbours
from ergodrift.models.parts import Array

_NEWTON_STEPS, _SHIFT = 3, 1e-5
# The odds of symmetry in a model's uncertainty, however strong the evidence. A tilt too small to be detected
# still shifts the wells' shares, and at these odds the intervals cover the worst one nine times in ten.
_LOG_ODDS = -0.6


def symmetrised(choices: list[Choice], odd: int, velocities: int) -> tuple[list[Choice], Array | None]:
    """The choices and their centre, if the first `odd` functions are more probably odd and the others even.

    The last variables may be `velocities`, whose centre can only be zero.
    """
    if all(choice.family in ("constant", "affine") for choice in choices):
        return choices, None
    allowed = [_is_odd(choice) == (k < odd) for k, choice in enumerate(choices)]
    costs = [
        np.where(own, choice.problem.costs, np.inf) for choice, own in zip(choices, allowed, strict=True)
    ]
    chosen = [choice.polynomial.chosen & own for choice, own in zip(choices, allowed, strict=True)]
    centre = choices[0].problem.space.centre.copy()
    centre[(free := len(centre) - velocities) :] = 0
    for _ in range(2):
        for _ in range(_NEWTON_STEPS):
            move, root, slopes = _newton(choices, chosen, centre, free)
            centre[:free] += move
        terms = _terms(choices, centre)
        supports = [
            best_terms(p.likelihood, terms[k], costs[k], p.forced & allowed[k], [chosen[k], *p.starts()])
            for k, p in enumerate(choice.problem for choice in choices)
        ]
        chosen = [support.chosen for support in supports]
    gain = sum(support.score - choice.score for support, choice in zip(supports, choices, strict=True))
    gain += np.linalg.slogdet(root)[1]
    if not gain > 0:
        return choices, None
    found = []
    for choice, support, own, slope in zip(choices, supports, terms, slopes, strict=True):
        averaged = [
            member._replace(score=member.score - support.score + choice.score + _LOG_ODDS, loose=slope @ root)
            for member in neighbours(support, own)
        ]
        weights, _ = choice.problem.likelihood.posterior(own[:, support.chosen])
        family = family_of(choice.problem, support)
        found.append(replace(choice, weights=weights, family=family, averaged=averaged + choice.averaged))
    return found, centre


def _is_odd(choice: Choice) -> Mask:
    """Odd orders are odd powers, or sines."""
    space = choice.problem.space
    return space.orders[space.sparse].sum(axis=1) % 2 == 1


def _terms(choices: list[Choice], centre: Array) -> list[Array]:
    spaces = {id(choice.problem.space): choice.problem.space for choice in choices}
    terms = {key: space.terms(centre) for key, space in spaces.items()}
    return [choice.problem.scaled(terms[id(choice.problem.space)]) for choice in choices]


def _newton(
    choices: list[Choice], chosen: list[Mask], centre: Array, free: int
) -> tuple[Array, Array, list[Array]]:
    """A Gauss-Newton step for the centre, a factor of its covariance, and each function's slopes in it.

    The last two are in standard deviations of the data, in which the centre's prior is standard normal.
    """
    home = choices[0].problem.space
    precision, pull, slopes = np.eye(free), ((home.centre - centre) / home.scale)[:free], []
    spaces = {id(choice.problem.space): choice.problem.space for choice in choices}
    points = [centre, *(centre + _SHIFT * np.diag(home.scale)[:free])]
    tables = {key: np.array([space.terms(point) for point in points]) for key, space in spaces.items()}
    for choice, own in zip(choices, chosen, strict=True):
        likelihood, terms = choice.problem.likelihood, tables[id(choice.problem.space)][:, :, own]
        factor = choice.problem.scaled(terms[0])
        weights, root = likelihood.posterior(factor)
        slope = ((terms[1:] - terms[0]) @ np.linalg.lstsq(terms[0], weights)[0]).T / _SHIFT
        pull += (likelihood.cross - likelihood.gram @ weights) @ slope
        slopes.append(slope - root @ (root.T @ (likelihood.gram @ slope)))
        precision += slope.T @ likelihood.gram @ slopes[-1]
    values, vectors = np.linalg.eigh((precision + precision.T) / 2)
    root = vectors / np.sqrt(np.maximum(values, 1))
    return home.scale[:free] * np.clip(root @ (pull @ root), -0.5, 0.5), root, slopes
