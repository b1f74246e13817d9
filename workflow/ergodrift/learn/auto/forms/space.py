"""One basis that holds every candidate model, so that the record is read once for all of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import compress, islice

import numpy as np
from numpy.polynomial import chebyshev, hermite_e

from ergodrift.learn.auto.forms.screening import cubic_interactions
from ergodrift.learn.auto.record.steps import Indices, Steps
from ergodrift.models.fields import Affine, Expansion
from ergodrift.models.parts import Array, Field
from ergodrift.models.products import Products
from ergodrift.models.uncertainty import Uncertain

# The basis reaches this share of the data's range beyond it, though not far beyond all but a few outliers.
_MARGIN, _OUTLIERS = 0.08, 1e-3
_ROWS_PER_FEATURE = 40
# The highest degree of a sparse polynomial's terms in one variable, and in several.
_PURE_DEGREE, _MIXED_DEGREE = 7, 5
_BLOCK = 2**18
_INTERACTING = 16.0  # χ² with two degrees of freedom
Orders = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Space:
    """Functions of one variable up to a high order, and products of several up to a total degree."""

    basis: Products
    centre: Array
    scale: Array

    @classmethod
    def around(
        cls, steps: Steps, limits: tuple[Array, Array], top: int, products: int, screened: bool
    ) -> "Space":
        """`top` bounds the order in one variable, and `products` the size of the set of one total degree.

        A `screened` space also has the cubics that the steps call for.
        """
        sample, periodic = steps.sample(2**15), steps.periods > 0
        centre, scale = sample.mean(axis=0), sample.std(axis=0)
        inner = np.quantile(sample, [_OUTLIERS, 1 - _OUTLIERS], axis=0)
        reach = 2 * np.maximum(inner[1] - inner[0], scale)
        lower = np.maximum([x.min() for x in steps.values.T], inner[0] - reach)
        upper = np.minimum([x.max() for x in steps.values.T], inner[1] + reach)
        margin = _MARGIN * (upper - lower)
        lower, upper = np.clip(limits[0], lower - margin, lower), np.clip(limits[1], upper, upper + margin)
        for k in np.flatnonzero(periodic):
            radian = steps.periods[k] / (2 * np.pi)
            centre[k] = radian * np.angle(np.exp(1j * sample[:, k] / radian).mean())
            scale[k] = radian * np.std(((sample[:, k] - centre[k]) / radian + np.pi) % (2 * np.pi))
            lower[k], upper[k] = centre[k] - np.pi * radian, centre[k] + np.pi * radian
        room = len(steps) // (_ROWS_PER_FEATURE * steps.stride)
        orders = _orders(periodic.tolist(), min(top, max(3, room // steps.dimension)), min(products, room))
        if screened and room > len(orders):
            orders = _with_cubic_pairs(orders, steps, room)
        return cls(Products(lower, upper, tuple(periodic.tolist()), orders), centre, scale)

    def __len__(self) -> int:
        return len(self.orders)

    @cached_property
    def orders(self) -> Indices:
        return np.array(self.basis.orders)

    @cached_property
    def degrees(self) -> Indices:
        """(feature, variable). That of sin kθ and cos kθ is k."""
        return np.where(self.basis.periodic, (self.orders + 1) // 2, self.orders)

    @cached_property
    def sparse(self) -> Indices:
        """The features whose orders also name a term of a sparse polynomial. The constant comes first."""
        highest = np.where((self.orders > 0).sum(axis=1) > 1, _MIXED_DEGREE, _PURE_DEGREE)
        return np.flatnonzero(self.degrees.sum(axis=1) <= highest)

    @property
    def block(self) -> int:
        """The number of rows whose features stay in the processor's cache."""
        return max(1024, _BLOCK // len(self))

    def holds(self, states: Array) -> Array:
        """A column: whether each state lies within the basis, beyond which its functions are flat."""
        inside = (self.basis.lower <= states) & (states <= self.basis.upper) | self.basis.periodic
        return np.asarray(inside.all(axis=1, keepdims=True))

    def table(self, states: Array) -> Array:
        """(feature, row)."""
        return np.array(self.basis.columns(list(np.ascontiguousarray(states.T))))

    def field(self, weights: Array, continued: bool = False) -> Expansion:
        """The functions with these columns of weights, on the features that they need."""
        basis, used = self._needed(weights)
        return Expansion(replace(basis, continued=continued), weights[used])

    def affine(self, weights: Array) -> Affine:
        """The functions' parts up to the first degree."""
        middle, half = (self.basis.upper + self.basis.lower) / 2, (self.basis.upper - self.basis.lower) / 2
        linear = self.orders.sum(axis=1) == 1
        matrix = weights[linear].T @ self.orders[linear] / half
        return Affine(matrix, weights[0] - matrix @ middle)

    def uncertain(self, value: Field, factors: Array) -> Uncertain:
        """`value` with these `(factor, feature, function)` covariance factors, on the features they need."""
        basis, used = self._needed(np.abs(factors).max(axis=0, initial=0))
        return Uncertain(value, basis, factors.compress(used, axis=1))

    def narrowed(self, box: Array) -> tuple["Space", Array]:
        """The space between only these lower and upper ends, and the matrix that takes weights to it."""
        ends = np.array([self.basis.lower, self.basis.upper])
        lower, upper = np.where(self.basis.periodic, ends, np.clip(box, *ends))
        inner, features = (
            replace(self, basis=replace(self.basis, lower=lower, upper=upper)),
            np.arange(len(self)),
        )
        matrices = [
            projection @ np.array(self.basis.factors(k, nodes, len(projection) - 1)).T
            for k, (nodes, projection) in enumerate(inner._interpolations)
        ]
        return inner, self.product(
            [np.where(np.abs(own) > 1e-12, own, 0) for own in matrices], features, features
        )

    def evaluator(self, weights: Array) -> Callable[[Array], Array]:
        """The same functions as `field`, in the layout that NumPy computes fastest."""
        field = self.field(weights)
        assert isinstance(field.features, Products)
        own = replace(self, basis=field.features)

        def evaluate(states: Array) -> Array:
            blocks = np.array_split(states, len(states) // own.block + 1)
            return np.concatenate([own.table(block).T @ field.weights for block in blocks])

        return evaluate

    def interpolation(self, axis: int) -> tuple[Array, Array]:
        """Nodes along one axis, and the matrix that takes values there to weights of that axis's factors."""
        return self._interpolations[axis]

    def terms(self, centre: Array) -> Array:
        """(feature, term): the weights of each product of powers of (x − centre)/scale, or of harmonics."""
        matrices = []
        for k, (nodes, projection) in enumerate(self._interpolations):
            if self.basis.periodic[k]:
                values = self.basis.factors(k, nodes + self.centre[k] - centre[k], len(projection) - 1)
                matrix = projection @ np.array(values).T
                matrices.append(np.where(np.abs(matrix) > 1e-12, matrix, 0))
            else:
                powers = np.arange(self.orders[self.sparse, k].max() + 1)
                matrices.append(
                    np.triu(projection @ ((nodes - centre[k]) / self.scale[k])[:, None] ** powers)
                )
        return self.product(matrices, np.arange(len(self)), self.sparse)

    def blur(self, spreads: Array) -> Array:
        """The matrix that takes the weights of f to those of x ↦ E f(x + spreads·ξ), for normal ξ."""
        shifts, masses = hermite_e.hermegauss(24)
        matrices = []
        for k, (nodes, projection) in enumerate(self._interpolations):
            points = nodes[:, None] + spreads[k] * shifts
            values = np.array(self.basis.factors(k, points, len(projection) - 1))
            low = min(len(values), _PURE_DEGREE + 1)
            if not self.basis.periodic[k]:  # Polynomials go on beyond the ends, and so stay polynomials.
                lower, upper = self.basis.lower[k], self.basis.upper[k]
                unit = (2 * points - lower - upper) / (upper - lower)
                values[:low] = np.moveaxis(chebyshev.chebvander(unit, low - 1), -1, 0)
            matrix = projection @ (values @ (masses / masses.sum())).T
            matrices.append(np.where(np.abs(matrix) > 1e-11, matrix, 0))
        return self.product(matrices, np.arange(len(self)), np.arange(len(self)))

    def vanishing(self, axis: int, bound: float) -> Array:
        """The matrix that takes from a function its values where the variable `axis` is at `bound`."""
        matrices = [np.eye(top + 1) for top in self.orders.max(axis=0)]
        matrices[axis][0] -= np.ravel(self.basis.factors(axis, np.array([bound]), len(matrices[axis]) - 1))
        return self.product(matrices, np.arange(len(self)), np.arange(len(self)))

    def product(self, matrices: list[Array], rows: Indices, columns: Indices) -> Array:
        """These rows and columns of the Kronecker product of one matrix for each variable."""
        parts = (
            matrix[self.orders[rows, k]][:, self.orders[columns, k]] for k, matrix in enumerate(matrices)
        )
        return reduce(np.multiply, parts)

    def _needed(self, weights: Array) -> tuple[Products, Array]:
        used = (np.abs(weights) > 1e-9 * np.abs(weights).max(axis=0, initial=0)).any(axis=1)
        used[0] = True
        return replace(self.basis, orders=tuple(compress(self.basis.orders, used))), used

    @cached_property
    def _interpolations(self) -> list[tuple[Array, Array]]:
        found = []
        for k, top in enumerate(self.orders.max(axis=0)):
            even = (np.arange(2 * top + 2) + 0.5) / (2 * top + 2)
            shares = even if self.basis.periodic[k] else (1 - np.cos(np.pi * even)) / 2
            nodes = self.basis.lower[k] + shares * (self.basis.upper[k] - self.basis.lower[k])
            values = np.array(self.basis.factors(k, nodes, top))  # They are orthogonal over these nodes.
            found.append((nodes, values / (values**2).sum(axis=1, keepdims=True)))
        return found


def orders_up_to(periodic: list[bool], degree: int, top: int) -> Orders:
    """All orders up to a total `degree`, and those in one variable up to `top`, or one more for an angle."""
    identity = np.eye(len(periodic), dtype=int)
    pure = (
        tuple((order * identity[k]).tolist())
        for k, angle in enumerate(periodic)
        for order in range(top + 1 + (angle and top % 2))
    )
    return _sorted({*_up_to(degree, periodic), *pure})


def _orders(periodic: list[bool], top: int, products: int) -> Orders:
    """With the highest total degree that fits in `products`."""
    degree = 1
    while degree < top // 2 and len(list(islice(_up_to(degree + 1, periodic), products + 1))) <= products:
        degree += 1
    return orders_up_to(periodic, degree, top)


def _with_cubic_pairs(orders: Orders, steps: Steps, room: int) -> Orders:
    """Many variables leave no room for all cubics. A pair gets its own if a score test finds one of them."""
    units = np.eye(steps.dimension, dtype=int)
    if steps.dimension < 3 or steps.periods.any() or tuple(2 * units[0] + units[1]) in orders:
        return orders
    scores = cubic_interactions(steps)
    pairs = sorted(np.argwhere(scores > _INTERACTING).tolist(), key=lambda pair: -scores[*pair])
    kept = pairs[: min((room - len(orders)) // 3, 3 * steps.dimension)]
    added = (a * units[k] + b * units[j] for k, j in kept for a, b in ((1, 1), (2, 1), (1, 2)))
    return _sorted({*orders, *(tuple(own.tolist()) for own in added)})


def _sorted(orders: set[tuple[int, ...]]) -> Orders:
    return tuple(sorted(orders, key=lambda order: (sum(order), order[::-1])))


def _up_to(degree: int, periodic: list[bool]) -> Iterator[tuple[int, ...]]:
    if not periodic:
        yield ()
        return
    for order in range(degree * (1 + periodic[0]) + 1):
        left = degree - ((order + 1) // 2 if periodic[0] else order)
        yield from ((order, *rest) for rest in _up_to(left, periodic[1:]))
