"""95% intervals for any statistic of a learned model. docs/intervals.md has the method."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import xarray as xr
from scipy.interpolate import CubicSpline

from ergodrift.analysis.directions import Direction, directions
from ergodrift.analysis.quadrature_rule import QuadratureRule
from ergodrift.analysis.scales import PLAIN, Scale
from ergodrift.analysis.statistic import Replicates, jackknife_variance
from ergodrift.errors import ComputationError
from ergodrift.models.changes import repaired
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.estimates import QUANTILE
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import perturbed

# The `QuadratureRule.size` of the change over which a slope is taken, without and with noise.
_SMALL, _ABOVE_NOISE = 0.003, 0.25
_SHORT = 50  # correlation times
_KNOTS, _ANGLES = np.linspace(-1, 1, 5), np.linspace(-np.pi / 2, np.pi / 2, 41)
_INTERPOLATION = CubicSpline(_KNOTS, np.eye(len(_KNOTS)))(np.sin(_ANGLES))


# For each source and quantity, the squared reach of its interval below and above, on the quantity's scale.
Reaches = dict[str, dict[str, Array]]


def reaches(
    statistic: Callable[[Dynamics], Replicates],
    rule: QuadratureRule,
    scales: Mapping[str, Scale],
    most: int,
    curved: bool = True,
) -> Reaches:
    """How far each quantity moves over the directions in which the data leave `rule.model` open.

    Unless they are `curved`, quantities are taken to be linear on their scales.
    """

    def scaled(model: Dynamics) -> Replicates:
        return {name: scales.get(name, PLAIN).link(value) for name, value in statistic(model).items()}

    def at(vector: Array) -> Replicates:
        # Exact zeros would drop out of a simulation's kernel, and each new kernel takes seconds to compile.
        return scaled(perturbed(rule.model, vector + 1e-10))

    with np.errstate(all="ignore"):
        spanning = sorted(directions(rule, most), key=lambda direction: -direction.rank)
        centre = at(0 * spanning[0].vector)
        found: Reaches = {
            source: {name: np.zeros((2, *value.shape[1:])) for name, value in centre.items()}
            for source in ("drift", "diffusion")
        }
        noisy = any(len(value) > 1 for value in centre.values())
        for direction in spanning:
            bends = curved and not noisy and direction.rank <= rule.model.dimension
            curve = _curve(direction, at, centre) if bends else None
            slopes = {} if curve else _squared_slopes(direction, at, centre, rule, noisy)
            for name, own in found[direction.source].items():
                rest = found["drift"][name] + found["diffusion"][name]
                own += _farthest(curve[name], np.sqrt(rest)) ** 2 - rest if curve else slopes[name]
        found = {
            source: {name: np.maximum(own, 0) for name, own in sums.items()} for source, sums in found.items()
        }
        if (better := repaired(rule.model)) is not None:
            span(found, centre, scaled(better))
    return found


def span(found: Reaches, centre: Replicates, other: Replicates) -> None:
    """Add the misfit that it takes for each interval to hold the same one around the `other` estimate too."""
    for name, value in centre.items():
        gap, rest = other[name] - value, found["drift"][name] + found["diffusion"][name]
        shift = np.nan_to_num(np.sign(gap[0]) * np.sqrt(np.maximum(gap[0] ** 2 - jackknife_variance(gap), 0)))
        widen(found, name, (np.maximum([-shift, shift], 0) + np.sqrt(rest)) ** 2)


def span_results(
    found: Reaches, result: xr.Dataset, other: xr.Dataset, scales: Mapping[str, Scale], names: Iterable[str]
) -> None:
    with np.errstate(all="ignore"):
        centre, rival = (
            {name: scales.get(name, PLAIN).link(own[name].values)[None] for name in names}
            for own in (result, other)
        )
        span(found, centre, rival)


def widen(found: Reaches, name: str, squares: Array) -> None:
    """Add the misfit that it takes for an interval to reach this far."""
    misfit, rest = found.setdefault("misfit", {}), found["drift"][name] + found["diffusion"][name]
    misfit[name] = np.maximum(squares - rest, misfit.get(name, 0))


def _squared_slopes(
    direction: Direction,
    at: Callable[[Array], Replicates],
    centre: Replicates,
    rule: QuadratureRule,
    noisy: bool,
) -> Replicates:
    """The squared reach of each quantity if it is linear, less what Monte Carlo noise adds to that."""
    length = min(1.0, _SMALL / max(direction.size, 1e-300))
    if noisy:  # A long record's errors are enlarged to those of a short one, to stand out from the noise.
        enlarged = QUANTILE * np.sqrt(max(rule.model.record_length / (_SHORT * rule.time), 1))
        length = min(enlarged, _ABOVE_NOISE / direction.size)
    ahead, behind = at(length * direction.vector), at(-length * direction.vector) if noisy else centre
    slopes = {name: (ahead[name] - behind[name]) * QUANTILE / (length * (1 + noisy)) for name in centre}
    return {name: slope[0] ** 2 - jackknife_variance(slope) for name, slope in slopes.items()}


def _curve(direction: Direction, at: Callable[[Array], Replicates], centre: Replicates) -> Replicates | None:
    """The change of each quantity at `_ANGLES` across the interval of a direction."""
    try:
        at_knots = [at(QUANTILE * knot * direction.vector) if knot else centre for knot in _KNOTS]
    except ComputationError:  # A linear model can lose its law there. Its slope is then all there is.
        return None
    changes = {name: np.concatenate([own[name] - centre[name] for own in at_knots]) for name in centre}
    return {name: np.tensordot(_INTERPOLATION, own, 1) for name, own in changes.items()}


def _farthest(curve: Array, rest: Array) -> Array:
    """The reach below and above, over the disc that one curved direction spans with all the others.

    The variance of a double well is greatest where the wells balance, which may be anywhere in the disc.
    """
    across = np.multiply.outer(np.cos(_ANGLES), rest)
    return (across + np.stack([-curve, curve], axis=1)).max(axis=0)


def numerical(result: xr.Dataset, names: list[str], scales: Mapping[str, Scale]) -> dict[str, Array]:
    """The reach of each `<name>_error`."""
    return {
        name: shifted(result[name].values, QUANTILE * result[f"{name}_error"].values, scales.get(name, PLAIN))
        for name in names
        if f"{name}_error" in result
    }


def shifted(value: Array, shift: Array, scale: Scale) -> Array:
    """The reach of an error of this size, taken on the side that is farther from the limits."""
    with np.errstate(all="ignore"):
        moves = [np.abs(scale.link(value + side * shift) - scale.link(value)) for side in (-1, 1)]
    return np.stack([np.where(np.minimum(*moves) > 0, np.minimum(*moves), np.maximum(*moves)) ** 2] * 2)


def ends(value: Array, squares: Array, scale: Scale) -> tuple[Array, Array]:
    with np.errstate(all="ignore"):
        low, high = (
            scale.inverse_link(scale.link(value) + side * np.sqrt(squares[k]))
            for k, side in enumerate((-1, 1))
        )
    # The scales stop just short of their limits, which a value may lie on.
    fixed = (squares == 0) | np.isinf(value)
    return np.where(fixed[0], value, np.minimum(low, value)), np.where(
        fixed[1], value, np.maximum(high, value)
    )


def with_intervals(result: xr.Dataset, found: Reaches, scales: Mapping[str, Scale]) -> xr.Dataset:
    """`result` with `<name>_low` and `<name>_high` for each quantity in `found`."""
    added = {}
    for name in [name for name in next(iter(found.values()), {}) if name in result]:
        squares = np.sum([own[name] for own in found.values() if name in own], axis=0)
        limits = ends(result[name].values, squares, scales.get(name, PLAIN))
        for end, values in zip(("low", "high"), limits, strict=True):
            added[f"{name}_{end}"] = (
                result[name].dims,
                values,
                {"long_name": f"95% interval of {name}, {end} end"},
            )
    return result.assign(added)


def bracketed(
    result: xr.Dataset,
    statistic: Callable[[Dynamics], Replicates],
    rule: QuadratureRule,
    scales: Mapping[str, Scale],
    most: int,
    curved: bool = True,
    rivals: Iterable[xr.Dataset] = (),
) -> xr.Dataset:
    """`result` with intervals that cover the model's uncertainty, its `rivals` and the numerical error."""
    found = reaches(statistic, rule, scales, most, curved)
    for rival in rivals:
        span_results(found, result, rival, scales, list(found["drift"]))
    found["numerical"] = numerical(result, list(next(iter(found.values()), {})), scales)
    return with_intervals(result, found, scales)
