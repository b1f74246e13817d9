"""The bases on which the filter fits a drift and a noise. Each weight takes a lane, so they are small."""

from dataclasses import replace
from itertools import product

import numpy as np

from ergodrift.learn.auto.descriptions.family import Memory
from ergodrift.learn.auto.descriptions.scales import Scales
from ergodrift.learn.auto.forms.space import Space, orders_up_to
from ergodrift.models.parts import Array
from ergodrift.models.products import Products

# By dimension: the highest degree in several variables, and in one. Descriptions compete on the first bases,
# and the winner is fitted on the second.
_DRIFT = {1: [(0, 7), (0, 18)], 2: [(3, 3), (3, 9)], 3: [(2, 3), (3, 3)], 4: [(1, 3)] * 2}
_NOISE = {1: [(0, 2), (0, 4)], 2: [(0, 2)] * 2, 3: [(0, 0), (0, 2)], 4: [(0, 0)] * 2}
# By dimension: the degree in the positions of what multiplies a velocity, and the degree in velocities alone.
_FRICTION = {1: (2, 3), 2: (2, 1), 3: (0, 1), 4: (0, 1)}
MOST_OBSERVED = max(_DRIFT)
_FASTEST = 6.0  # standard deviations


def spaces(wide: Space, memory: Memory, scales: Scales, final: bool) -> tuple[Space, Space]:
    """Those of the drift and of the noise, over the same range as the regression's."""
    d, periodic = len(wide.centre), list(wide.basis.periodic)
    drift, noise = (
        replace(wide, basis=replace(wide.basis, orders=orders_up_to(periodic, *own[d][final])))
        for own in (_DRIFT, _NOISE)
    )
    if memory != "second-order":
        return drift, noise
    coupling, top = _FRICTION[d]
    units = np.eye(d, dtype=int)
    mixed = product(orders_up_to(periodic, coupling, coupling), units.tolist())
    alone = ((0,) * d + tuple((n * unit).tolist()) for n in range(2, top + 1) for unit in units)
    extra = [*((*own, *unit) for own, unit in mixed), *alone]
    return extended(drift, scales.speed, _FASTEST * scales.speed, extra), noise


def extended(space: Space, spreads: Array, reach: Array, orders: list[tuple[int, ...]]) -> Space:
    """With hidden variables about zero, and with these `orders` after the earlier ones."""
    basis, count = space.basis, len(spreads)
    products = Products(
        np.append(basis.lower, -reach),
        np.append(basis.upper, reach),
        basis.periodic + (False,) * count,
        (*(own + (0,) * count for own in basis.orders), *orders),
    )
    return Space(products, np.append(space.centre, np.zeros(count)), np.append(space.scale, spreads))
