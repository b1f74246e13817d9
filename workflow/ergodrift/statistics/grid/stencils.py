"""The generator as a sparse matrix: each row takes the expectation of a local interpolant."""

from math import comb

import numpy as np
from scipy import sparse

from ergodrift.models.parts import Array
from ergodrift.statistics.grid.axis import Axis, mirrored

POINTS = 8
# A Gaussian this many cells wide is summed over nodes, to 1e-8. A narrower one is matched in 7 moments.
RESOLVED = 1.1
# Column k holds the coefficients of E[(m + sξ)^k] in mⁱ, apart from the factor s^(k − i).
_NORMAL = (1, 0, 1, 0, 3, 0, 15, 0)
_BINOMIAL = np.array([[comb(k, i) * _NORMAL[k - i] * (i <= k) for k in range(POINTS)] for i in range(POINTS)])

Rule = tuple[np.ndarray, Array]  # Indices into the mirrored nodes, and their weights: a row per state.


class Stencils:
    """Rules on the nodes of an axis and their mirror images beyond both ends."""

    def __init__(self, axis: Axis) -> None:
        self.axis, nodes, n = axis, axis.nodes, axis.cells
        self.points = np.concatenate([2 * axis.lower - nodes[::-1], nodes, 2 * axis.upper - nodes[::-1]])
        self.volumes = np.gradient(self.points)
        self.volumes[n : 2 * n] = axis.at(np.arange(n) + 0.501) - axis.at(np.arange(n) + 0.499)
        self.volumes[:n] = self.volumes[2 * n :] = self.volumes[n : 2 * n][::-1].copy()
        self.volumes *= 500

    def node(self, indices: np.ndarray) -> np.ndarray:
        return mirrored(indices - self.axis.cells, self.axis.cells)

    def derivatives(self, own: np.ndarray, velocity: Array) -> tuple[np.ndarray, Array, Array]:
        """d/dx and d²/dx² at nodes `own`. The stencil leans downstream, which damps saw-tooth modes."""
        cell = own + self.axis.cells - (velocity < 0)
        indices, basis, size = self._basis(cell)
        t = np.vander((velocity < 0) * 1.0, POINTS, increasing=True)
        k = np.arange(POINTS)
        first, second = k * np.roll(t, 1, axis=1), k * (k - 1) * np.roll(t, 2, axis=1)
        return (
            indices,
            np.einsum("nk,nkj->nj", first, basis) / size[:, None],
            np.einsum("nk,nkj->nj", second, basis) / size[:, None] ** 2,
        )

    def normal(self, mean: Array, spread: Array, reach: float) -> Rule:
        """The expectation under N(mean, spread²), cut at `reach` standard deviations."""
        n = self.axis.cells
        mean = np.clip(mean, self.points[POINTS], self.points[-POINTS])

        def cell(x: Array) -> np.ndarray:
            return np.clip(np.searchsorted(self.points, x) - 1, POINTS // 2, 3 * n - POINTS)

        coarsest = np.maximum(self.volumes[cell(mean - 3 * spread)], self.volumes[cell(mean + 3 * spread)])
        wide = spread >= RESOLVED * np.maximum(coarsest, self.volumes[cell(mean)])
        first, last = cell(mean[wide] - reach * spread[wide]), cell(mean[wide] + reach * spread[wide]) + 1
        span = np.arange(max(POINTS, (last - first).max(initial=0) + 1))
        indices, weights = np.zeros((len(mean), len(span)), dtype=int), np.zeros((len(mean), len(span)))

        indices[wide] = window = np.minimum(first[:, None] + span, last[:, None])
        z = (self.points[window] - mean[wide, None]) / spread[wide, None]
        sampled = (
            np.exp(-0.5 * np.minimum(z * z, 600)) * self.volumes[window] * (span <= (last - first)[:, None])
        )
        weights[wide] = sampled / sampled.sum(axis=1, keepdims=True)

        if (narrow := ~wide).any():
            home = cell(mean[narrow])
            indices[narrow, :POINTS], basis, size = self._basis(home)
            m = np.vander((mean[narrow] - self.points[home]) / size, POINTS, increasing=True)
            s = np.vander(np.minimum(spread[narrow] / size, 2), POINTS, increasing=True)
            moments = [(m[:, : k + 1] * s[:, k::-1]) @ _BINOMIAL[: k + 1, k] for k in range(POINTS)]
            weights[narrow, :POINTS] = np.einsum("kn,nkj->nj", np.array(moments), basis)
        return indices, weights

    def _basis(self, cell: np.ndarray) -> tuple[np.ndarray, Array, Array]:
        """The Lagrange polynomials around each cell, in powers of t, which runs from 0 to 1 across it."""
        distinct, which = np.unique(cell, return_inverse=True)
        indices = distinct[:, None] + np.arange(1 - POINTS // 2, 1 + POINTS // 2)
        size = self.points[distinct + 1] - self.points[distinct]
        t = (self.points[indices] - self.points[distinct, None]) / size[:, None]
        powers = np.vander(t.ravel(), POINTS, increasing=True).reshape(-1, POINTS, POINTS)
        return indices[which], np.linalg.inv(powers)[which], size[which]


def diffusion_generator(axes: tuple[Axis, ...], drift: Array, diffusion: Array) -> sparse.csr_array:
    """b·∇ + ½σσᵀ:∇∇ on a plane, eq. (11)."""
    shape = [axis.cells for axis in axes]
    own = np.unravel_index(np.arange(len(drift)), shape)
    nodes, slopes, along = [], [], []
    for k, axis in enumerate(axes):
        stencils = Stencils(axis)
        indices, first, second = stencils.derivatives(own[k], drift[:, k])
        nodes.append(stencils.node(indices))
        slopes.append(first)
        along.append(drift[:, k, None] * first + 0.5 * diffusion[:, k, k, None] * second)
    columns = [nodes[0] * shape[1] + own[1][:, None], own[0][:, None] * shape[1] + nodes[1]]
    if diffusion[:, 0, 1].any():
        columns.append((nodes[0][:, :, None] * shape[1] + nodes[1][:, None]).reshape(len(drift), -1))
        along.append(np.einsum("n,ni,nj->nij", diffusion[:, 0, 1], *slopes).reshape(len(drift), -1))
    return conservative(np.hstack(columns), np.hstack(along))


def chain_generator(axes: tuple[Axis, ...], mean: Array, covariance: Array, step: float) -> sparse.csr_array:
    """(P − I)/step, where P takes each node to N(mean, covariance)."""
    stencils = [Stencils(axis) for axis in axes]
    spread = np.sqrt(np.einsum("nii->ni", covariance))
    if len(axes) == 1:
        indices, weights = stencils[0].normal(mean[:, 0], spread[:, 0], reach=9.5)
        return conservative(stencils[0].node(indices), weights / step)
    # Draw the variable whose noise covers more cells, then the other given it. Singular noise is no trouble.
    widths = [np.mean(spread[:, k]) * axis.cells / (axis.upper - axis.lower) for k, axis in enumerate(axes)]
    b, a = np.argsort(widths)
    leading, outer = stencils[a].normal(mean[:, a], spread[:, a], reach=5.5)
    slope = covariance[:, a, b] / np.where(spread[:, a] > 0, covariance[:, a, a], 1)
    left = np.sqrt(np.maximum(covariance[:, b, b] - slope * covariance[:, a, b], 0))
    given = mean[:, b, None]
    if slope.any():
        given = given + slope[:, None] * (stencils[a].points[leading] - mean[:, a, None]) * (outer != 0)
    trailing, inner = stencils[b].normal(given.ravel(), np.repeat(left, given.shape[1]), reach=5.5)
    strides = axes[1].cells, 1
    columns = stencils[a].node(leading)[..., None] * strides[a]
    columns = columns + stencils[b].node(trailing).reshape(*given.shape, -1) * strides[b]
    weights = outer[..., None] / step * inner.reshape(*given.shape, -1)
    return conservative(columns.reshape(len(mean), -1), weights.reshape(len(mean), -1))


def conservative(columns: np.ndarray, rates: Array) -> sparse.csr_array:
    """The matrix with these rates off its diagonal, whose rows sum to zero. Repeated columns add up."""
    own = np.arange(len(columns))[:, None]
    rates = np.where(columns == own, 0, rates)
    rates, columns = np.hstack([rates, -rates.sum(axis=1, keepdims=True)]), np.hstack([columns, own])
    kept = rates != 0
    starts = np.concatenate([[0], kept.sum(axis=1).cumsum()])
    return sparse.csr_array((rates[kept], columns[kept], starts), shape=(len(own), len(own)))
