"""The SDE's statistics from those of its chains at two steps, with what that leaves in their errors.

A chain's bias is of first order in its step, so 2·fine − coarse removes it (Talay and Tubaro, 1990).
"""

from collections.abc import Sequence

import numpy as np

from ergodrift.models.parts import Array
from ergodrift.statistics.design import Statistics, in_steps, value_and_error
from ergodrift.statistics.results import LAYOUT

# The term of second order, as a share of the gap between the two chains. It is about the step times the
# model's fastest rate, which `step_and_survey` keeps below this.
REMAINDER = 0.15
LAGGED = tuple(name for name, (dimensions, _) in LAYOUT.items() if "lag" in dimensions)


def extrapolated(
    jackknives: Sequence[Statistics], weights: Array, doubts: Array, lagged: Sequence[str] = LAGGED
) -> tuple[Statistics, Statistics]:
    """Estimates and errors, from independent runs at a step and at half of it, over `whole_lags`."""
    (coarse, coarse_error), (fine, fine_error) = (
        value_and_error(own | {name: own[name] @ weights for name in lagged}) for own in jackknives
    )
    values, errors = {}, {}
    for name, value in fine.items():
        gap = value - coarse[name]
        interpolation = jackknives[1][name][0] @ doubts if name in lagged else 0
        parts = 2 * fine_error[name], coarse_error[name], REMAINDER * gap, interpolation
        values[name], errors[name] = value + gap, np.sqrt(sum(np.square(part) for part in parts))
    return values, errors


def whole_lags(lags: Sequence[float] | Array, step: float) -> tuple[Array, Array, Array]:
    """Lags of whole steps, the matrix that interpolates from them to `lags`, and that of its error.

    Straight lines would leave an error of second order, so these are parabolas. Their error matters only in
    the first few steps, where an observable that jumps has a correlation that falls like √lag.
    """
    whole, rest = np.divmod(in_steps(lags, step), 1)
    around = whole[:, None] + np.arange(3) * (rest > 0)[:, None]
    nodes = np.unique(around)
    picks, curvature = around[..., None] == nodes, np.array([1, -2, 1])
    weights = np.column_stack([1 - rest, rest, 0 * rest]) - np.outer(rest * (1 - rest) / 2, curvature)
    doubts = np.outer(np.sqrt(rest) * (1 - rest) / (1 + whole) ** 2, curvature)
    return nodes * step, np.einsum("lk,lkn->nl", weights, picks), np.einsum("lk,lkn->nl", doubts, picks)
