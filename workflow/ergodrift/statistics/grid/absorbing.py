"""The generator of an SDE in the plane, for paths that stop where they reach a set."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.grid.axis import Axis, mirrored, states_at
from ergodrift.statistics.grid.discretisation import require_finite
from ergodrift.statistics.grid.stencils import conservative

Region = Callable[[Array], np.ndarray]  # Which of some states lie in a set.

# Four arms and then their opposites. The diagonals carry the correlation of the noises.
_ARMS = np.array([[1, 0], [0, 1], [1, 1], [1, -1], [-1, 0], [0, -1], [-1, -1], [-1, 1]])
_HALVINGS = 40


class AbsorbingGrid:
    """The nodes of `discretise` that lie outside a target, with the same reflecting walls.

    Only the weights differ. A solution has a kink on the target's edge, which eight-point stencils would
    reach across. These have three points, and an arm that meets the edge ends there (Shortley and Weller).
    The error is of second order.
    """

    def __init__(self, axes: tuple[Axis, ...], target: Region) -> None:
        self.axes, shape = axes, np.array([axis.cells for axis in axes])

        def absorbs(places: Array) -> np.ndarray:
            reflected = shape - np.abs(shape - np.abs(places))
            return target(states_at(axes, reflected.reshape(-1, 2))).reshape(places.shape[:-1])

        cells = np.argwhere(np.ones(shape))
        free = ~absorbs(cells + 0.5)
        cells = cells[free]
        self._places = places = cells + 0.5
        self.nodes, after, before = (states_at(axes, places + shift) for shift in (0, 1, -1))
        self._width, self._bend = (after - before) / 2, after + before - 2 * self.nodes
        neighbours = mirrored(cells[:, None] + _ARMS, shape) @ [shape[1], 1]
        self._neighbours = (free.cumsum() - 1)[neighbours]
        # Half-way along an arm may lie a wall, and with it a target that holds no node.
        halfway = absorbs(places[:, None] + _ARMS / 2)
        self._cut, self._lengths = halfway | ~free[neighbours], np.where(halfway, 0.5, 1)
        if not self._cut.any():
            raise ComputationError(
                'grid: the target is too small or too far out, or leaves no room. Use method="simulation".'
            )
        node, arm = self._cut.nonzero()
        ends = places[node] + self._lengths[node, arm, None] * _ARMS[arm]
        self._lengths[node, arm] *= np.maximum(crossing(absorbs, places[node], ends), 1e-6)

    def generator(self, dynamics: Dynamics) -> sparse.csr_array:
        """Each row sums to minus the rate of absorption."""
        # Itô's formula, for coordinates that count cells.
        width = self._width
        diffusion = dynamics.diffusion(self.nodes) / (width[:, :, None] * width[:, None])
        variances, shared = np.linalg.diagonal(diffusion), diffusion[:, 0, 1:]
        drift = (dynamics.drift.evaluate(self.nodes) - variances * self._bend / 2) / width
        require_finite(drift, diffusion)
        spreading = np.hstack([variances - np.abs(shared), np.maximum(shared * [1, -1], 0)] * 2)
        speeds = np.hstack([drift, 0 * drift, -drift, 0 * drift])
        own, opposite = self._lengths, np.roll(self._lengths, 4, axis=1)
        rates = (spreading + speeds * opposite) / (own * (own + opposite))
        absorption = sparse.diags_array((rates * self._cut).sum(axis=1))
        return conservative(self._neighbours, rates * ~self._cut) - absorption

    def occupation(self, dynamics: Dynamics, start: Array) -> Array:
        """The mean time that a path from `start` spends at each node."""
        try:
            factors = splu(-self.generator(dynamics).tocsc(), "MMD_AT_PLUS_A", 0.01)
        except RuntimeError:
            raise ComputationError(
                'grid: the noise does not connect all states. Use method="simulation".'
            ) from None
        return factors.solve(self._interpolation(start), "T")

    def _interpolation(self, state: Array) -> Array:
        """Keys's cubic weights, or linear ones if a wall or the target takes some of their nodes."""
        place = [np.clip(own.index(x), 0.5, own.cells - 0.5) for own, x in zip(self.axes, state, strict=True)]
        t = np.minimum(np.abs(self._places - place), 2)
        cubic = np.where(t < 1, 1 + t**2 * (1.5 * t - 2.5), (1 - t) * (2 - t) ** 2 / 2).prod(axis=1)
        return cubic if abs(cubic.sum() - 1) < 1e-9 else np.maximum(1 - t, 0).prod(axis=1)


def crossing(target: Region, outer: Array, inner: Array) -> Array:
    """The share of the way from each `outer` point to its `inner` one at which the target begins."""
    share = np.ones(len(outer))
    for halving in range(1, _HALVINGS):
        nearer = share - 0.5**halving
        share = np.where(target(outer + nearer[:, None] * (inner - outer)), nearer, share)
    return share
