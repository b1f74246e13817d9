"""Passage times in the plane, by differences whose arms end on the target's edge (Shortley and Weller)."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ergodrift.analysis.gauges import Reading, exact
from ergodrift.analysis.law import Law
from ergodrift.analysis.passage.answer import Passage
from ergodrift.analysis.passage.target import crossing, inside
from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field
from ergodrift.statistics.grid.axis import Axis
from ergodrift.statistics.grid.domain import choose_axes

_CELLS, _TOLERANCE, _ACCEPTABLE, _MARGIN = (48, 72, 108, 162, 243), 3e-3, 1e-2, 0.15
# The diagonals carry the correlation of the noises.
_ARMS = np.array([[1, 0], [0, 1], [1, 1], [1, -1]])


class _Lattice:
    """Nodes over a box whose sides reflect. They are even in the coordinates of the `axes`."""

    def __init__(self, axes: list[Axis], start: Array, target: Field, cells: int) -> None:
        axes, places = [axis.resized(cells) for axis in axes], np.indices((cells + 1,) * 2).reshape(2, -1).T

        def at(places: Array) -> Array:
            return np.column_stack([axis.at(own) for axis, own in zip(axes, places.T, strict=True)])

        box = np.array([[axis.lower, axis.upper] for axis in axes]).T
        free = ~inside(target, np.clip(at(places), *box))
        if free.all():
            raise ComputationError('grid: the target is too small or too far out. Use method="simulation".')
        number, places = np.where(free, free.cumsum() - 1, -1).reshape(cells + 1, -1), places[free]
        self.nodes, after, before = np.clip(at(places), *box), at(places + 1), at(places - 1)
        self.width, self.bend = (after - before) / 2, after + before - 2 * self.nodes
        first = [axis.index(x) for axis, x in zip(axes, start, strict=True)]
        self.at_start = np.maximum(1 - np.abs(places - first), 0).prod(axis=1)
        # By side and arm: the neighbour's number, or −1 on the target's edge, and the share of the way to it.
        mirrored = cells - np.abs(cells - np.abs(places + np.stack([_ARMS, -_ARMS])[:, :, None]))
        self.neighbours = number[mirrored[..., 0], mirrored[..., 1]]
        self.lengths, cut = np.ones(self.neighbours.shape), self.neighbours < 0
        shares = crossing(target, self.nodes[cut.nonzero()[2]], np.clip(at(mirrored[cut]), *box))
        self.lengths[cut] = np.maximum(shares, 1e-6)

    def solver(self, model: Dynamics) -> sparse.linalg.SuperLU:
        # Itô's formula, for coordinates that count nodes.
        diffusion = model.diffusion(self.nodes) / (self.width[:, :, None] * self.width[:, None])
        drift = (
            model.drift.evaluate(self.nodes) - np.linalg.diagonal(diffusion) * self.bend / 2
        ) / self.width
        shared = diffusion[:, 0, 1]
        spreading = [
            *(diffusion[:, k, k] - np.abs(shared) for k in range(2)),
            *np.maximum([shared, -shared], 0),
        ]
        speeds, own, opposite = np.vstack([drift.T, 0 * drift.T]), self.lengths, self.lengths[::-1]
        rates = (spreading + np.stack([speeds, -speeds]) * opposite) / (own * (own + opposite))
        if not np.isfinite(rates).all():
            raise ComputationError(
                'grid: the model is not defined all over the grid. Use method="simulation".'
            )
        rows, kept = (
            np.broadcast_to(np.arange(len(drift)), rates.shape),
            (self.neighbours >= 0) & (rates != 0),
        )
        moves = sparse.csc_array((rates[kept], (rows[kept], self.neighbours[kept])), (len(drift),) * 2)
        try:
            return splu((sparse.diags_array(rates.sum(axis=(0, 1))) - moves).tocsc(), "MMD_AT_PLUS_A", 0.01)
        except RuntimeError:
            raise ComputationError(
                'grid: the noise does not connect all states. Use method="simulation".'
            ) from None

    def __call__(self, model: Dynamics) -> Reading:
        return exact({"time": self.at_start @ self.solver(model).solve(np.ones(len(self.nodes)))})


def on_plane(model: Dynamics, start: Array, target: Field) -> Passage:
    diffusion = model.diffusion(start[None])[0]
    if not diffusion[0, 1] ** 2 < 0.99 * diffusion[0, 0] * diffusion[1, 1]:
        raise ComputationError('grid: passage times need noise in both directions. Use method="simulation".')
    sides = list(zip(choose_axes(model), start, *model.limits, strict=True))
    try:
        even = [_widened(Axis(axis.lower, axis.upper, axis.cells), *rest) for axis, *rest in sides]
        return _refined(model, even, start, target)
    except ComputationError:
        if not any(np.isfinite(axis.edges).any() for axis, *_ in sides):
            raise
    # A node where the noise vanishes can be a trap that no path reaches. The law's own axes stop short of it.
    return _refined(model, [_widened(*side) for side in sides], start, target)


def _widened(axis: Axis, start: float, lower: float, upper: float) -> Axis:
    axis = replace(axis, lower=min(axis.lower, start), upper=max(axis.upper, start))
    low, high = np.clip(axis.at(axis.cells * np.array([-_MARGIN, 1 + _MARGIN])), lower, upper)
    return replace(axis, lower=low, upper=high)


def _refined(model: Dynamics, axes: list[Axis], start: Array, target: Field) -> Passage:
    logs, extrapolated, error = [], [np.nan], np.inf
    for cells in _CELLS:
        logs.append(np.log(_Lattice(axes, start, target, cells)(model)["time"][0]))
        if len(logs) > 1:
            extrapolated.append(logs[-1] + (logs[-1] - logs[-2]) / (1.5**2 - 1))
            error = np.maximum(abs(extrapolated[-1] - extrapolated[-2]), abs(logs[-1] - logs[-2]) / 8)
        if error <= _TOLERANCE:
            break
    if not error <= _ACCEPTABLE:
        raise ComputationError(
            'grid: the passage time does not settle as the grid is refined. Use method="simulation".'
        )
    time = float(np.exp(extrapolated[-1]))
    near = next(n for n, log in zip(_CELLS, logs, strict=False) if abs(log - logs[-1]) < 0.15)
    cheap = _Lattice(axes, start, target, near)
    stays = np.maximum(cheap.solver(model).solve(cheap.at_start, "T"), 0)
    return Passage("grid", time, time * error, Law(model, cheap.nodes, stays / stays.sum(), time), cheap)
