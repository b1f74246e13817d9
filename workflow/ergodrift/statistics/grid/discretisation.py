"""An SDE or its Euler–Maruyama chain as a matrix on given axes. Everything on a grid is built on this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.grid.axis import Axis, resampled, tensor_nodes
from ergodrift.statistics.grid.banded import Band, invariant_weights
from ergodrift.statistics.grid.escape import doomed_states
from ergodrift.statistics.grid.quadrature import log_flux
from ergodrift.statistics.grid.stencils import chain_generator, conservative, diffusion_generator


@dataclass(frozen=True, eq=False)
class Discretisation:
    """A function of the state is an array over `nodes`, of shape `(n,)` or `(n, k)`.

    `generator` is the SDE's generator (11), or (P − I)/step for the chain, so one formula serves both.
    `weights` is a quadrature rule for the invariant law, and some can be slightly negative.
    """

    axes: tuple[Axis, ...]
    step: float | None
    generator: sparse.csr_array
    doomed: Array | None = None  # 1 at nodes from which the chain blows up. Their steps are cut short.
    known_weights: Array | None = None

    @cached_property
    def nodes(self) -> Array:
        return tensor_nodes(self.axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.cells for axis in self.axes)

    @cached_property
    def band(self) -> Band:
        return self._band(self.generator)

    @cached_property
    def weights(self) -> Array:
        if self.known_weights is not None:
            return self.known_weights
        weights = invariant_weights(self.band, block=8 if len(self.axes) == 1 else min(self.shape))
        if np.isfinite(weights).all():
            return weights
        raise ComputationError(
            "grid: the invariant weights cannot be found. The noise may not connect all states, or the step "
            'may be too large. Use method="simulation".'
        )

    def marginal(self, k: int) -> Array:
        """The weight of each cell of axis `k`."""
        return np.moveaxis(self.weights.reshape(self.shape), k, 0).reshape(self.shape[k], -1).sum(axis=1)

    def transition(self, f: Array) -> Array:
        """(Pf)(x) = E[f(X₁) | X₀ = x], for the chain."""
        if self.step is None:
            raise ValueError("An SDE has no single step. Use Modes.evolve.")
        return f + self.step * (self.generator @ f)

    def poisson(self, f: Array) -> Array:
        """ψ with −Gψ = f − π(f) and π(ψ) = 0. A change ΔG of the generator moves π(f) by π(ΔG ψ)."""
        anchor = np.arange(len(self.weights)) == self.weights.argmax()
        psi = self.accumulated(f - self.weights @ f, anchor)
        return psi - self.weights @ psi

    def accumulated(self, f: Array, target: np.ndarray) -> Array:
        """The mean integral of f along a path until it reaches a `target` node. f = 1 gives passage times."""
        free = sparse.diags_array(1.0 * ~target)
        stopped = free @ self.generator @ free - sparse.diags_array(1.0 * target)
        return self._band(stopped.tocsr()).resolvent(0.0)(free @ f)

    def _band(self, matrix: sparse.csr_array) -> Band:
        natural = np.arange(matrix.shape[0])
        return Band(matrix, [natural, natural.reshape(self.shape).T.ravel()][: len(self.axes)])


def discretise(dynamics: Dynamics, axes: tuple[Axis, ...], step: float | None = None) -> Discretisation:
    """Put the model on fixed axes. `domain.choose_axes` finds suitable ones."""
    if step is None and len(axes) == 1:
        return _finite_volumes(dynamics, axes[0])
    nodes = tensor_nodes(axes)
    drift, diffusion = _filtered_drift(dynamics, axes), dynamics.diffusion(nodes)
    require_finite(drift, diffusion)
    if step is None:
        return Discretisation(axes, None, diffusion_generator(axes, drift, diffusion))
    lower, upper = np.array([(axis.lower, axis.upper) for axis in axes]).T
    move, doomed = step * drift, doomed_states(dynamics, nodes, step)
    move[doomed] = 0.1 * ((lower + upper) / 2 - nodes[doomed])
    walls = np.array([axis.walls for axis in axes]).T
    reach = np.where(walls, [[-np.inf], [np.inf]], [lower, upper])
    mean = np.clip(tensor_nodes(axes, visible=False) + move, *reach)
    return Discretisation(axes, step, chain_generator(axes, mean, step * diffusion, step), 1.0 * doomed)


def _finite_volumes(dynamics: Dynamics, axis: Axis) -> Discretisation:
    """A birth-and-death process in balance with the exact density. Its error is of second order."""
    x = axis.at(np.arange(1, 2 * axis.cells) / 2)  # Nodes and the faces between them, in turn.
    log_current, diffusion = log_flux(dynamics, x)
    volumes = np.diff(axis.at(np.arange(axis.cells + 1)))
    log_mass = log_current[::2] + np.log(2 * volumes / diffusion[::2])
    require_finite(log_mass)
    for end, inner, edge in (0, 1, axis.edges[0]), (-1, -2, axis.edges[1]):
        if np.isfinite(edge):  # The density is a power of the distance, and the end cell takes all the rest.
            near, far = np.log(np.abs(axis.nodes[[end, inner]] - edge))
            log_density = log_mass[[end, inner]] - np.log(volumes[[end, inner]])
            if (power := 1 + (log_density[1] - log_density[0]) / (far - near)) > 0:
                left_out = abs((axis.lower, axis.upper)[end] - edge)
                log_rest = log_density[0] + near + power * (np.log(left_out) - near) - np.log(power)
                log_mass[end] = np.logaddexp(log_mass[end], log_rest)
    conductance = log_current[1::2] - np.log(np.diff(axis.nodes))
    rates = np.zeros((axis.cells, 2))
    rates[1:, 0] = np.exp(np.minimum(conductance - log_mass[1:], 600))
    rates[:-1, 1] = np.exp(np.minimum(conductance - log_mass[:-1], 600))
    weights = np.exp(log_mass - log_mass.max())
    generator = conservative(np.arange(axis.cells)[:, None] + [-1, 1], rates)
    return Discretisation((axis,), None, generator, known_weights=weights / weights.sum())


def _filtered_drift(dynamics: Dynamics, axes: tuple[Axis, ...]) -> Array:
    """The drift at the nodes, filtered so that it does not matter where between them a kink falls."""
    d, factor = len(axes), 7 if len(axes) == 1 else 3
    finer = tuple(axis.resized(factor * axis.cells) for axis in axes)
    fine = dynamics.drift.evaluate(tensor_nodes(finer)).reshape(*(axis.cells for axis in finer), d)
    drift, interior = fine[(slice(factor // 2, None, factor),) * d].copy(), (slice(4, -4),) * d
    if d == 1:
        _average_kinks(dynamics, finer[0], fine[:, 0])
    drift[interior] = resampled(fine, [factor] * d, finer=False)[interior]
    return drift.reshape(-1, d)


def _average_kinks(dynamics: Dynamics, axis: Axis, drift: Array) -> None:
    """Replace the drift by its mean over the cell, in the cells at its sharpest kinks."""
    second, fourth = np.abs(np.diff(drift, 2))[1:-1], np.abs(np.diff(drift, 4))
    sharp = np.argsort(fourth)[-48:]
    sharp = 2 + sharp[fourth[sharp] > 0.3 * second[sharp]]
    if len(sharp):
        inside = np.clip(axis.at(sharp[:, None] + (np.arange(8) + 0.5) / 8), *axis.visible)
        drift[sharp] = dynamics.drift.evaluate(inside.reshape(-1, 1)).reshape(-1, 8).mean(axis=1)


def require_finite(*values: Array) -> None:
    if not all(np.isfinite(value).all() for value in values):
        raise ComputationError(
            "grid: the drift or noise is not defined at some states that paths can reach. "
            'Give bounds, or use method="simulation".'
        )
