"""Upper bounds on a field's slope over a box, from its form."""

from typing import NamedTuple

import numpy as np

from ergodrift.models.expressions import Expression, Variable
from ergodrift.models.features import KernelSections, ReLU
from ergodrift.models.fields import Expansion, Formulas, Standardised, Sum
from ergodrift.models.parts import Array, Field
from ergodrift.models.uncertainty import Uncertain
from ergodrift.statistics.linear import affine_form

# −K″(0) at unit bandwidth: the squared RKHS norm of a unit directional derivative.
_CURVATURES = {"gaussian": 1.0, "matern32": 3.0, "matern52": 5 / 3}


def norm(matrix: Array) -> float:
    return float(np.linalg.svd(matrix, compute_uv=False)[0]) if np.isfinite(matrix).all() else np.inf


def slope_bound(field: Field, lower: Array, upper: Array, left: Array, right: Array) -> float:
    """A bound on ‖left · Jacobian · right‖₂ over the box. Infinite where the form proves nothing."""
    if field.is_affine:
        return norm(left @ affine_form(field, len(lower))[0] @ right)
    match field:
        case Standardised(inner, centre, scale):
            ends = np.sort([(lower - centre) / scale, (upper - centre) / scale], axis=0)
            return slope_bound(inner, ends[0], ends[1], left, right / scale[:, None])
        case Expansion(features, weights):
            return slope_bound(features, lower, upper, left @ weights.T, right)
        case Uncertain(value):
            return slope_bound(value, lower, upper, left, right)
        case Sum(parts):
            return sum(slope_bound(part, lower, upper, left, right) for part in parts)
        case ReLU():
            return _relu(field, lower, upper, left, right)
        case KernelSections():
            return _kernel(field, np.maximum(lower**2, upper**2).sum(), left) * norm(right)
        case Formulas():
            slopes = np.array([_enclose(each, lower, upper).slopes for each in field.expressions])
            return norm(np.abs(left) @ slopes @ np.abs(right))
    return np.inf


def _relu(layer: ReLU, lower: Array, upper: Array, left: Array, right: Array) -> float:
    rows = layer.directions @ right
    if len(lower) == 1:  # Exact: pass the kinks from left to right.
        slopes = layer.directions[:, 0]
        kinks = np.where(slopes != 0, -layer.offsets / np.where(slopes != 0, slopes, 1), np.inf)
        order = np.argsort(kinks)
        changes = np.column_stack([left @ np.minimum(slopes, 0), (left * np.abs(slopes))[:, order]])
        first, last = np.searchsorted(kinks[order], [lower[0], upper[0]])
        sizes = np.linalg.norm(changes.cumsum(axis=1), axis=0)
        sizes[1:-1] *= kinks[order][1:] > kinks[order][:-1]  # Equal kinks have no piece between them.
        return float(sizes[first : last + 1].max()) * norm(right)
    # Each unit's slope is ½ ± ½. The balance between the two layers is free, and is chosen to even them out.
    balance = np.sqrt((np.linalg.norm(rows, axis=1) + 1e-150) / (np.linalg.norm(left, axis=0) + 1e-150))
    return (norm(left @ rows) + norm(left * balance) * norm(rows / balance[:, None])) / 2


def _kernel(sections: KernelSections, squared_reach: float, left: Array) -> float:
    """By the reproducing property, a derivative is at most the RKHS norm times that of the kernel's own."""
    curvature, degree = 0.0, sections.degree
    for name in sections.kernels:
        if name == "polynomial":
            curvature += degree**2 * (1 + squared_reach) ** (degree - 1)
        else:
            curvature += 1.0 if name == "linear" else _CURVATURES.get(name, np.inf) / sections.bandwidth**2
    gram = sections(sections.landmarks)
    rounding = 1e-14 * ((np.abs(left) @ np.sqrt(np.diag(gram))) ** 2).sum()  # Large weights cancel.
    return (
        float(np.sqrt((norm(left @ gram @ left.T) + rounding) * curvature)) if curvature < np.inf else np.inf
    )


class Enclosure(NamedTuple):
    """Bounds on an expression's value, and on the size of each partial derivative."""

    low: float
    high: float
    slopes: Array

    @property
    def size(self) -> float:
        return max(-self.low, self.high)


def _enclose(expression: Expression, lower: Array, upper: Array) -> Enclosure:
    """Interval arithmetic."""

    def leaf(item: Variable | float) -> Enclosure:
        if isinstance(item, Variable):
            return Enclosure(lower[item.column], upper[item.column], np.eye(len(lower))[item.column])
        return Enclosure(item, item, np.zeros(len(lower)))

    return expression.fold(leaf, lambda function, operands: _applied(function, operands[0], operands[-1]))


def _applied(function: np.ufunc, a: Enclosure, b: Enclosure) -> Enclosure:
    constant = b.low if b.low == b.high and not b.slopes.any() else None
    if function is np.add:
        return Enclosure(a.low + b.low, a.high + b.high, a.slopes + b.slopes)
    if function is np.subtract:
        return Enclosure(a.low - b.high, a.high - b.low, a.slopes + b.slopes)
    if function is np.negative:
        return Enclosure(-a.high, -a.low, a.slopes)
    if function is np.multiply:
        corners = np.outer([a.low, a.high], [b.low, b.high])
        corners[np.isnan(corners)] = 0
        return Enclosure(corners.min(), corners.max(), _times(b.size, a.slopes) + _times(a.size, b.slopes))
    if function is np.divide and (b.low > 0 or b.high < 0):
        nearest = min(abs(b.low), abs(b.high))
        return _applied(np.multiply, a, Enclosure(1 / b.high, 1 / b.low, b.slopes / nearest**2))
    if function is np.power and constant is not None and constant >= 1 and float(constant).is_integer():
        top = np.float64(a.size) ** constant
        return Enclosure(
            -top * (constant % 2), top, _times(constant * np.float64(a.size) ** (constant - 1), a.slopes)
        )
    if function in (np.sin, np.cos):
        return Enclosure(-1, 1, a.slopes)
    if function is np.absolute:
        return Enclosure(0, a.size, a.slopes)
    if function in (np.tanh, np.arctan, np.positive):
        return Enclosure(function(a.low), function(a.high), a.slopes)
    if function in (np.minimum, np.maximum):
        return Enclosure(function(a.low, b.low), function(a.high, b.high), np.maximum(a.slopes, b.slopes))
    if function is np.exp:
        return Enclosure(np.exp(a.low), np.exp(a.high), _times(np.exp(a.high), a.slopes))
    return Enclosure(-np.inf, np.inf, np.full_like(a.slopes, np.inf))


def _times(size: float, slopes: Array) -> Array:
    """The product, in which zero times infinity is zero, unless the slope is unknown."""
    return np.where(np.isinf(slopes), np.inf, np.where(slopes == 0, 0, size * slopes))
