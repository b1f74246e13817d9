"""The statistics of one discretisation."""

from functools import cached_property, reduce

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import map_coordinates

from ergodrift.errors import ComputationError
from ergodrift.models.parts import Array, Field
from ergodrift.statistics.grid.axis import resampled, states_at
from ergodrift.statistics.grid.discretisation import Discretisation
from ergodrift.statistics.grid.modes import Modes
from ergodrift.statistics.results import derive

# Observables can jump, so they are summed over cells this many times finer, by dimension.
_FINER = {1: 64, 2: 8}
_GOLDEN = (5**0.5 - 1) / 2


class Measurement:
    """The variables, then the observables, as channels on a grid."""

    def __init__(self, grid: Discretisation, observables: Field | None, depth: int) -> None:
        self.grid, self.observables = grid, observables
        self.channels = grid.nodes
        if observables is not None:
            self.channels = np.hstack([grid.nodes, self._fine[2]])
        self.modes = Modes(grid, self.channels, depth)

    @cached_property
    def _fine(self) -> tuple[Array, Array, Array]:
        """The channels and weights on finer cells, and the observables filtered back to the nodes."""
        assert self.observables is not None
        axes, factor = self.grid.axes, _FINER[len(self.grid.axes)]
        indices = np.indices([axis.cells * factor for axis in axes])
        # In the plane each row has its own shift, so that a jump along an axis averages out.
        shifts = (indices[::-1] * _GOLDEN) % 1 if len(axes) == 2 else 0.5
        nodes = states_at(axes, (indices + shifts).reshape(len(axes), -1).T / factor)
        nodes = np.clip(nodes, *np.array([axis.visible for axis in axes]).T)
        values = self.observables(nodes)
        if not np.isfinite(values).all():
            raise ComputationError("observables: one is not finite at some states that the model reaches.")
        weights = resampled(self.grid.weights.reshape(self.grid.shape), [factor] * len(axes), finer=True)
        filtered = resampled(values.reshape(*weights.shape, -1), [factor] * len(axes), finer=False)
        return np.hstack([nodes, values]), weights.ravel(), filtered.reshape(-1, values.shape[1])

    def roughness(self) -> Array:
        """By channel, what a jump within a cell of the line can add to an error, in standard deviations."""
        roughness = np.zeros(self.channels.shape[1])
        if self.grid.known_weights is not None:  # The density jumps where the noise does.
            roughness += np.abs(np.diff(self.grid.weights[1:-1], 4)).sum() / 8
        if self.observables is not None and len(self.grid.axes) == 1:
            values, weights, _ = self._fine
            spread = np.sqrt(np.abs(_moments(values[:, 1:], weights)[1][0]))
            jumps = np.abs(weights[2:-2]) @ np.abs(np.diff(values[:, 1:], 4, axis=0)) / 16
            roughness[1:] += jumps / np.where(spread > 0, spread, 1)
        return roughness

    def log_density(self, states: Array) -> Array:
        """The log of the joint density at a few states, NaN where it is negative."""
        axes = self.grid.axes
        places = [axis.index(column) - 0.5 for axis, column in zip(axes, states.T, strict=True)]
        volumes = reduce(np.multiply.outer, [np.gradient(axis.nodes) for axis in axes])
        logs = np.log(self.grid.weights.reshape(self.grid.shape) / volumes)
        return map_coordinates(logs, places, order=1, mode="nearest")

    def slowest_rate(self) -> float:
        """The slowest decay that shows in a variable's autocorrelation."""
        d = len(self.grid.axes)
        shares = np.einsum("iim->im", self.modes.shares(self.channels))[:d]
        seen = (np.abs(shares) > 0.01 * np.abs(shares.sum(axis=1, keepdims=True))).any(axis=0)
        return float(max(np.abs(self.modes.rates[seen]).min(initial=np.inf), self.modes.gap))

    def ranges(self, tail: float = 1e-5) -> Array:
        """The interval that holds all but `tail` of each channel on either side, of shape `(c, 2)`."""
        ranges: list[Array | list[float]] = []
        for k, axis in enumerate(self.grid.axes):
            below = np.maximum.accumulate(np.append(0, self.grid.marginal(k).cumsum()))
            cuts = np.interp([tail, 1 - tail], below, np.arange(axis.cells + 1))
            ends = np.where(np.isfinite(axis.edges), axis.edges, (axis.lower, axis.upper))
            ranges.append(
                np.where(np.abs(cuts - [0, axis.cells]) < 1, ends, axis.at(cuts)).clip(*axis.visible)
            )
        if self.observables is not None:
            values, weights, _ = self._fine
            for column in values.T[len(self.grid.axes) :]:
                low, high = np.quantile(
                    column, [tail, 1 - tail], weights=np.abs(weights), method="inverted_cdf"
                )
                ranges.append([low, high] if high > low else [low - 0.5, low + 0.5])
        return np.array(ranges)

    def statistics(self, lags: Array, delays: Array, edges: Array) -> dict[str, Array]:
        """All of `results.LAYOUT`. The density is the mean over each bin between `edges`."""
        values, weights, d = self.grid.nodes, self.grid.weights, len(self.grid.axes)
        mean, central, covariance = _moments(values, weights)
        density = [self._density(k, edges[k]) for k in range(d)]
        if self.observables is not None:
            values, weights, _ = self._fine
            on_nodes = mean, central, covariance
            mean, central, covariance = _moments(values, weights)
            mean[:d], central[:, :d], covariance[:d, :d] = on_nodes
            for column, cuts in zip(values.T[d:], edges[d:], strict=True):
                density.append(np.histogram(column, cuts, weights=weights)[0] / np.diff(cuts))
        shares = self.modes.shares(self.channels - self.modes.means)
        lagged = (shares @ self.modes.factors(np.append(0, lags)).T).real
        lagged[..., np.append(0, lags) == 0] = covariance[..., None]
        curve = (np.einsum("iim->im", shares) @ self.modes.factors(delays).T).real
        curve[:, 0] = central[0]
        return derive(mean, central, lagged, curve, delays) | {"density": np.maximum(density, 0)}

    def _density(self, k: int, edges: Array) -> Array:
        axis, mass = self.grid.axes[k], self.grid.marginal(k)
        faces = np.arange(axis.cells + 1)
        # The weights sample the density, so their partial sums need the Euler–Maclaurin terms.
        below = np.append(0, mass.cumsum())
        if self.grid.known_weights is None:
            slope = np.diff(np.pad(mass, 2, mode="symmetric"))
            below += slope[1:-1] / 24 - 17 / 5760 * np.diff(slope, 2)
        places = np.select(
            [edges <= axis.visible[0], edges >= axis.visible[1]], faces[[0, -1]], axis.index(edges)
        )
        return np.diff(make_interp_spline(faces, below, k=5)(places)) / np.diff(edges)


def _moments(values: Array, weights: Array) -> tuple[Array, Array, Array]:
    origin = values[weights.argmax()]  # A constant channel then has a variance of exactly zero.
    mean = origin + weights @ (values - origin)
    centred = values - mean
    squared = centred * centred
    central = np.array([weights @ squared, weights @ (squared * centred), weights @ (squared * squared)])
    return mean, central, (centred.T * weights) @ centred
