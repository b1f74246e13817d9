"""Noise whose variance is a power of the distance to a bound, as for populations, rates and prices."""

from dataclasses import replace

import numpy as np

from ergodrift.learn.auto.fitting.coefficients import Coefficients
from ergodrift.learn.auto.forms.evidence import log_sum
from ergodrift.learn.auto.forms.selection import Choice, Prior

_EXPONENTS = np.arange(20, 601) / 200
_NEAR = 0.4
# A variable that nears a bound and never crosses it is this much likelier to have noise that fades there.
_ODDS = 10.0


def with_power_law(choice: Choice, axis: int, bound: float, before: Coefficients) -> Choice:
    """`choice`, or c·(x − bound)ᵖ in the variable `axis` if that is more probable.

    The likelihood was weighted by the variances `before`, and holds only for exponents near theirs.
    """
    gaps, levels = before.sample[:, axis] - bound, before.level_at(before.sample)[:, axis]
    clear = (gaps > 0) & (levels > 0.1)
    design = np.column_stack([np.log(gaps[clear] / gaps.max()), np.ones(clear.sum())])
    slope = np.linalg.lstsq(design, np.log(levels[clear]))[0][0]
    exponents = _EXPONENTS[np.abs(_EXPONENTS - np.clip(slope, 0, _EXPONENTS[-1])) < _NEAR]
    problem = choice.problem
    space, likelihood = problem.space, problem.likelihood
    nodes, projection = space.interpolation(axis)
    distances = np.maximum(nodes - bound, 0) / space.scale[axis]
    laws = np.zeros((len(space), len(exponents)))
    laws[~np.delete(space.orders, axis, axis=1).any(axis=1)] = projection @ distances[:, None] ** exponents
    scaled = problem.scaled(laws)
    spreads, pulls = 1 + ((likelihood.gram @ scaled) * scaled).sum(axis=0), likelihood.cross @ scaled
    scores = (pulls**2 / spreads - np.log(spreads)) / 2 + np.log(_ODDS / len(exponents))
    if log_sum(scores) <= choice.score:
        return choice
    averaged = [Prior(scores[k], scaled[:, k : k + 1]) for k in np.flatnonzero(scores > scores.max() - 7)]
    # One step of Fisher scoring. The highest score would overshoot where the law fits poorly.
    k = min(int(np.abs(exponents - slope).argmin()), len(exponents) - 2)
    pair = np.column_stack([laws[:, k], (laws[:, k + 1] - laws[:, k]) / (exponents[k + 1] - exponents[k])])
    size, tilt = np.linalg.lstsq(pair.T @ likelihood.gram @ pair, likelihood.cross @ pair)[0]
    mean_log = (pair[:, 0] @ likelihood.gram @ pair[:, 1]) / (pair[:, 0] @ likelihood.gram @ pair[:, 0])
    best = int(np.abs(exponents - exponents[k] - tilt / (size + tilt * mean_log)).argmin())
    weights = scaled[:, best] * pulls[best] / spreads[best]
    size = weights[0] / laws[0, best] / space.scale[axis] ** exponents[best]
    law = float(size), float(exponents[best])
    return replace(choice, weights=weights, family="kernel", averaged=averaged + choice.averaged, power=law)
