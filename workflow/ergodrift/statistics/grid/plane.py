"""A first box for a two-dimensional law, from the wells of the drift and its flow from far away."""

import numpy as np
from scipy.linalg import solve_continuous_lyapunov

from ergodrift.errors import ComputationError, NoInvariantLawError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.models.tails import Guarded
from ergodrift.statistics.grid.axis import Axis
from ergodrift.statistics.grid.edges import find_edges

_ANGLES = np.arange(16) * np.pi / 8
_RING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_RADII = np.array([0.5, 2, 5, 12, 30, 100, 1e3, 1e5])


def plane_axes(dynamics: Dynamics, cells: int) -> tuple[tuple[Axis, ...], Array]:
    """The axes, and the drift's stable states of rest."""
    edges = np.array([find_edges(dynamics, dynamics.start, k) for k in range(2)]).T
    lower, upper = np.maximum(edges[0], dynamics.limits[0]), np.minimum(edges[1], dynamics.limits[1])
    scale = _spread(dynamics, dynamics.start, np.where(dynamics.start == 0, 1, np.abs(dynamics.start)))
    margin = np.where(np.isfinite(edges), 1e-3 * np.abs(edges - dynamics.start), 0)
    room = lower + margin[0], upper - margin[1]
    home = _flow(dynamics, dynamics.start[None], dynamics.start, scale, room)[0][0]
    if not (np.abs(home - dynamics.start) < 1e12 * scale).all():
        home = dynamics.start
    scale = _spread(dynamics, home, scale)

    starts = np.clip(home + scale * (_RADII[:, None, None] * _RING).reshape(-1, 2), *room)
    ends, resting = _flow(dynamics, starts, home, scale, room)
    before, after = (np.linalg.norm((x - home) / scale, axis=1) for x in (starts, ends))
    # Under a superlinear drift, such as van der Pol's, a flow that merely stalls far out proves nothing.
    pace = np.linalg.norm(dynamics.drift.evaluate(starts) / scale, axis=1) / np.maximum(before, 1)
    stalled = (after >= 0.999 * before) & (after > 0.9 * _RADII[-1])
    if (after > 1e12).any() or (stalled.any() and pace[before > 1e4].max() <= 10 * pace[before <= 1e4].max()):
        if isinstance(dynamics.drift, Guarded):  # Its tails pull back, so only this search has failed.
            raise ComputationError('grid: the wells of the drift were not found. Use method="simulation".')
        raise NoInvariantLawError(
            "drift: far out it vanishes or points outward in some direction, so paths leave and no invariant "
            "law exists. Add a restoring force or bounds."
        )
    wells = np.vstack([home, ends[resting & (after < 0.1 * _RADII[-1])]])
    wells = wells[np.unique(np.round(4 * (wells - home) / scale), axis=0, return_index=True)[1]]
    # Too small a box is soon widened, while too large a one hides the law between its nodes.
    margins = 5 * np.min([_spread(dynamics, well, scale) for well in wells[:8]], axis=0)
    low, high = (
        np.maximum(wells.min(axis=0) - margins, room[0]),
        np.minimum(wells.max(axis=0) + margins, room[1]),
    )
    axes = []
    for k in range(2):
        near = np.where([low[k] == room[0][k], high[k] == room[1][k]], edges[:, k], [-np.inf, np.inf])
        walls = bool(low[k] == dynamics.limits[0][k]), bool(high[k] == dynamics.limits[1][k])
        axes.append(Axis(low[k], high[k], cells, edges=(near[0], near[1]), walls=walls))
    stable = np.linalg.eigvals(np.nan_to_num(dynamics.jacobian(wells, scale))).real.max(axis=1) < 0
    return tuple(axes), wells[stable]


def _spread(dynamics: Dynamics, x: Array, scale: Array) -> Array:
    """Standard deviations near x, from the drift's slope across that same distance, made stable."""
    diffusion = dynamics.diffusion(x[None])[0]
    if not diffusion.any():
        raise ComputationError('grid: there is no noise where paths end up. Use method="simulation".')
    for _ in range(30):
        shifts = np.clip(x + np.vstack([np.diag(scale), -np.diag(scale)]), *dynamics.limits)
        drift = dynamics.drift.evaluate(shifts)
        slope = ((drift[:2] - drift[2:]) / scale).T / (np.diag(shifts[:2] - shifts[2:]) / scale)
        if not np.isfinite(slope).all():
            scale = scale / 4
            continue
        noise = diffusion / np.outer(scale, scale)
        rates = np.linalg.eigvals(slope)
        shift = (
            2 * max(rates.real.max(), 0)
            + 1e-6 * np.abs(rates).max()
            + 1e-3 * noise.max() * (rates.real.max() >= 0)
        )
        change = np.sqrt(np.abs(np.diag(solve_continuous_lyapunov(slope - shift * np.eye(2), -noise))))
        if not (change > 0).all():
            raise ComputationError('grid: the noise does not reach every variable. Use method="simulation".')
        scale = scale * np.sqrt(change)
        if np.abs(np.log(change)).max() < 0.1:
            break
    return np.minimum(scale, dynamics.limits[1] - dynamics.limits[0])


def _flow(
    dynamics: Dynamics, x: Array, home: Array, scale: Array, room: tuple[Array, Array]
) -> tuple[Array, np.ndarray]:
    """Follow dx = b dt by implicit steps of growing length. Return the ends, and which are at rest."""
    time = np.full(len(x), np.inf)
    noise = (np.diag(dynamics.diffusion(home[None])[0]) / scale**2).max()
    for _ in range(150):
        reach = 1 + np.linalg.norm((x - home) / scale, axis=1)
        shifts = 1e-5 * reach[:, None, None] * np.diag(scale)
        probes = np.concatenate([x[:, None], x[:, None] + shifts], axis=1)
        drifts = dynamics.drift.evaluate(probes.reshape(-1, 2)).reshape(-1, 3, 2) / scale
        drifts[~np.isfinite(drifts).all(axis=(1, 2))] = 0
        drift = drifts[:, 0]
        slope = (drifts[:, 1:] - drift[:, None]).transpose(0, 2, 1) / (1e-5 * reach[:, None, None])
        growth = np.maximum(np.linalg.eigvals(slope).real.max(axis=1), 0)
        # No step is longer than the time in which noise alone would cover the distance.
        time = np.minimum(3 * time, 1 / (2 * growth + 0.1 * noise / reach**2))
        move = np.einsum("nij,nj->ni", np.linalg.pinv(np.eye(2) / time[:, None, None] - slope), drift)
        length = np.linalg.norm(move, axis=1)
        cut = np.minimum(1, 0.5 * reach / np.maximum(length, 1e-300)) * (reach < 1e13)
        time *= np.maximum(cut, 0.1)
        x, last = np.clip(x + scale * move * cut[:, None], *room), x
        if (resting := np.abs((x - last) / scale).max(axis=1) < 1e-3).all():
            break
    return x, resting & drifts.any(axis=(1, 2))
