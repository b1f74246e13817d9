"""Passage times in the plane, by differences whose arms end on the target's edge (Shortley and Weller)."""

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
from ergodrift.statistics.grid.domain import choose_axes

_CELLS, _TOLERANCE, _ACCEPTABLE, _MARGIN = (48, 72, 108, 162, 243), 3e-3, 1e-2, 0.15
# The diagonals carry the correlation of the noises.
_ARMS = np.array([[1, 0], [0, 1], [1, 1], [1, -1]])


class _Lattice:
    """Even nodes over a box whose sides reflect."""

    def __init__(self, box: Array, start: Array, target: Field, cells: int) -> None:
        self.width, places = (box[1] - box[0]) / cells, np.indices((cells + 1, cells + 1)).reshape(2, -1).T
        free = ~inside(target, box[0] + self.width * places)
        if free.all():
            raise ComputationError('grid: the target is too small or too far out. Use method="simulation".')
        number, places = np.where(free, free.cumsum() - 1, -1).reshape(cells + 1, -1), places[free]
        self.nodes = box[0] + self.width * places
        self.at_start = np.maximum(1 - np.abs(self.nodes - start) / self.width, 0).prod(axis=1)
        # By side and arm: the neighbour's number, or −1 on the target's edge, and the share of the way to it.
        mirrored = cells - np.abs(cells - np.abs(places + np.stack([_ARMS, -_ARMS])[:, :, None]))
        self.neighbours = number[mirrored[..., 0], mirrored[..., 1]]
        self.lengths, cut = np.ones(self.neighbours.shape), self.neighbours < 0
        shares = crossing(target, self.nodes[cut.nonzero()[2]], box[0] + self.width * mirrored[cut])
        self.lengths[cut] = np.maximum(shares, 1e-6)

    def solver(self, model: Dynamics) -> sparse.linalg.SuperLU:
        drift = model.drift.evaluate(self.nodes) / self.width
        diffusion = model.diffusion(self.nodes) / np.outer(self.width, self.width)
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
    ends = np.array([[axis.lower, axis.upper] for axis in choose_axes(model)]).T
    ends = np.array([np.minimum(ends[0], start), np.maximum(ends[1], start)])
    box = np.clip(ends + _MARGIN * np.outer([-1, 1], np.ptp(ends, axis=0)), *model.limits)
    logs, extrapolated, error = [], [np.nan], np.inf
    for cells in _CELLS:
        logs.append(np.log(_Lattice(box, start, target, cells)(model)["time"][0]))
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
    cheap = _Lattice(box, start, target, near)
    stays = np.maximum(cheap.solver(model).solve(cheap.at_start, "T"), 0)
    return Passage("grid", time, time * error, Law(model, cheap.nodes, stays / stays.sum(), time), cheap)
