"""How functions of the state relax, from a small rational Krylov space of the generator."""

import numpy as np

from ergodrift.models.parts import Array
from ergodrift.statistics.grid.discretisation import Discretisation
from ergodrift.statistics.linear import decay_rates, whole_steps

_SLOW = 1e-7  # A rate this far below the typical one is lost to rounding in an ordinary solve.
SLOWEST = 1e-200  # Slower rates are given as this, so that their time scales stay finite.


class Modes:
    """The modes that carry `functions` `(n, k)` forward in time. Each function adds `depth` of them."""

    def __init__(self, grid: Discretisation, functions: Array, depth: int = 16) -> None:
        self.grid, weights = grid, grid.weights
        self.means = weights @ functions
        centred = functions - self.means
        # A function with no symmetry joins them, so that the slowest mode cannot be missed.
        spread = np.sqrt(np.abs(weights) @ (grid.nodes - weights @ grid.nodes) ** 2)
        z = (grid.nodes - weights @ grid.nodes) / spread
        generic = np.tanh(z + 0.7).prod(axis=1) + np.cos(np.tanh(z - 0.4).sum(axis=1) * 2)
        rate = float((-weights @ (z * (grid.generator @ z))).max()) * 2
        rate = abs(rate) or 1.0

        metric = np.abs(weights) + 1e-100
        basis, images = _krylov(grid, [*centred.T, generic], metric, rate, depth)
        values, vectors = np.linalg.eig((basis * metric) @ images.T)
        self.eigenvalues = (rate - 1 / values).astype(complex)
        self.basis, self.vectors = basis, vectors
        self.amplitudes = np.linalg.solve(vectors, (basis * metric) @ centred)

        for j in np.flatnonzero(np.abs(self.eigenvalues) < _SLOW * rate):
            self.eigenvalues[j] = _slow_eigenvalue(
                grid, (vectors[:, j] @ basis).real, self.eigenvalues[j].real
            )
        self.rates = decay_rates(self.eigenvalues, grid.step)
        gram = (images * metric) @ images.T
        misfit = np.einsum("ij,ij->j", vectors.conj(), gram @ vectors).real / np.abs(values) ** 2 - 1
        settled = (np.abs(misfit) <= max(1e-5, np.abs(misfit).min())) & (self.rates > 0)
        self.settled = settled  # The modes that are the generator's own, and no mere mixtures.
        self.gap = float(self.rates[settled].min() if settled.any() else np.abs(self.rates).min())

    def factors(self, times: Array) -> Array:
        """What is left of each mode after each time, of shape `(times, modes)`."""
        step, times = self.grid.step, times[:, None]
        size = np.exp(-np.abs(self.rates) * (times if step is None else step * whole_steps(times, step)[0]))
        if step is None:
            return size * np.exp(1j * self.eigenvalues.imag * times)
        whole, rest = whole_steps(times, step)
        turn = np.exp(1j * np.angle(1 + step * self.eigenvalues) * whole)
        return size * turn * (1 + rest * step * self.eigenvalues)

    def evolve(self, time: float) -> Array:
        """E[f(X(time)) | X(0) = node] for each function. It is accurate in the mean square over π."""
        left = self.factors(np.array([time]))[0, :, None] * self.amplitudes
        return self.basis.T @ (self.vectors @ left).real + self.means

    def paired(self, masses: Array, times: Array) -> Array:
        """Σ masses · E[f(X(time)) | node], of shape `(functions, times)`, for masses that sum to zero."""
        overlap = self.vectors.T @ (self.basis @ masses)
        return ((self.amplitudes.T * overlap) @ self.factors(times).T).real

    def shares(self, others: Array) -> Array:
        """Each mode's part in the covariance of function a with `others` b, of shape `(a, b, modes)`."""
        overlap = self.vectors.T @ ((self.basis * self.grid.weights) @ others)
        return np.einsum("ma,mb->abm", self.amplitudes, overlap)

    def covariance(self, others: Array, times: Array) -> Array:
        """Cov(function a at each time, `others` b at 0), of shape `(a, b, times)`."""
        return (self.shares(others) @ self.factors(times).T).real


def _krylov(
    grid: Discretisation, pending: list[Array], metric: Array, rate: float, depth: int
) -> tuple[Array, Array]:
    """An orthonormal basis of mean-free functions, and its images under (rate − G)⁻¹, as rows."""
    solve, size = grid.band.resolvent(rate), min(depth * len(pending), len(metric) - 1)
    basis, images = np.empty((2, size, len(metric)))
    count = 0
    while pending and count < size:
        vector = pending.pop(0)
        before = metric @ vector**2
        for _ in range(2):
            vector = vector - grid.weights @ vector
            vector -= (basis[:count] @ (metric * vector)) @ basis[:count]
        if (after := metric @ vector**2) > 1e-20 * before:
            basis[count] = vector / np.sqrt(after)
            image = solve(basis[count])
            images[count] = image - grid.weights @ image
            pending.append(images[count])
            count += 1
    return basis[:count], images[:count]


def _slow_eigenvalue(grid: Discretisation, mode: Array, estimate: float) -> float:
    """The rate of hopping between wells, from sums in which no term cancels."""
    weights, variance = grid.weights, grid.weights @ mode**2
    if grid.band.width == 1:  # Each link is a resistance that the mode's current passes through.
        mass = weights * mode
        current = np.where(weights.cumsum()[:-1] < 0.5, mass.cumsum()[:-1], mass[::-1].cumsum()[-2::-1])
        conductance = weights[:-1] * grid.generator.diagonal(1)
        return -max(float(variance / (current**2 / np.maximum(conductance, 1e-300)).sum()), SLOWEST)
    links = grid.generator.tocoo()
    energy = (weights[links.row] * links.data) @ (mode[links.row] - mode[links.col]) ** 2
    return -float(energy / variance) / 2 if energy > 0 else -abs(estimate)
