"""Holds exact statistics and a long run of the same chain against each other."""

import numpy as np
import xarray as xr
from scipy.interpolate import PchipInterpolator
from scipy.special import stdtrit

from ergodrift.errors import ComputationError
from ergodrift.models.parts import Array
from ergodrift.statistics.longrun import GROUPS
from ergodrift.statistics.results import HEADLINE, LAYOUT

# The chance that two right answers are taken to disagree, in any of their statistics.
_FALSE_ALARM = 1e-6
# An observable whose variance is known less well than this was seen too seldom to have a standard error.
_SELDOM = 0.1


def require_agreement(exact: xr.Dataset, simulated: xr.Dataset, dimension: int) -> float:
    """The largest gap between the headline statistics, in their joint errors, if chance explains it."""
    seen = simulated["variance_error"] < _SELDOM * simulated["variance"]
    seen[:dimension] = True
    gaps = {}
    for name in HEADLINE:
        rounding = 1e-12 * (1 + abs(exact[name]))
        error = exact[f"{name}_error"] + simulated[f"{name}_error"] + rounding
        gaps[name] = (abs(exact[name] - simulated[name]) / error).where(seen, 0)
    name = max(gaps, key=lambda name: gaps[name].values.max(initial=0))
    at = np.unravel_index(gaps[name].values.argmax(), gaps[name].shape)
    worst, count = gaps[name][at], sum(gap.size for gap in gaps.values())
    if worst > stdtrit(GROUPS - 1, 1 - _FALSE_ALARM / (2 * count)):
        lag = f" at lag {worst['lag'].item():g}" if "lag" in worst.coords else ""
        raise ComputationError(
            f"the two references disagree, so no error could be trusted. The {name} of "
            f"{worst['variable'].item()}{lag} is {exact[name].values[at]:.6g} on the grid and "
            f"{simulated[name].values[at]:.6g} in a long run, {worst.item():.3g} standard errors apart. "
            "If paths seldom reach some well, raise the noise, or give bounds that keep the system to the "
            "others. Tails too heavy for a fourth moment do this too. Otherwise it is a fault in ergodrift."
        )
    return float(worst)


def on_bins(result: xr.Dataset, edges: Array) -> xr.Dataset:
    """`result` with its densities averaged over other bins, `(variable, bins + 1)`. Their mass is kept."""
    moved = result.drop_dims("bin").assign_coords(
        position=(LAYOUT["density"][0], (edges[:, 1:] + edges[:, :-1]) / 2)
    )
    for name in "density", "density_error":
        curves = map(_averaged, result["position"].values, result[name].values, edges)
        moved[name] = LAYOUT["density"][0], list(curves), result[name].attrs
    return moved


def _averaged(positions: Array, density: Array, edges: Array) -> Array:
    width = positions[1] - positions[0]
    own = np.append(positions - width / 2, positions[-1] + width / 2)
    below = PchipInterpolator(own, np.append(0, density.cumsum() * width))
    return np.maximum(np.diff(below(edges.clip(own[0], own[-1]))), 0) / np.diff(edges)
