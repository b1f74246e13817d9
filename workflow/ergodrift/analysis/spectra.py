"""The slowest modes of a model's generator: on a grid, in closed form, or from paths between cells."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ergodrift.analysis.statistic import ClosedFormStatistic, GridStatistic, LongRunStatistic
from ergodrift.engine.ensemble import Ensemble
from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.linear import gaussian_law

MOST_MODES = 8
_CELLS, _GROUPS, _LAGS_PER_TIME, _STEP_SHARE = 96, 16, 3, 4


class Spectrum(NamedTuple):
    """Modes from the slowest on. Those that oscillate come in conjugate pairs."""

    eigenvalues: Array  # (replicate, mode): the estimate, then any jackknife replicates.
    functions: Array  # (state, mode)
    states: Array
    weights: Array  # (replicate, state)


def on_grid(statistic: GridStatistic, model: Dynamics) -> Spectrum:
    found = statistic.measurement(model)
    modes, grid = found.modes, found.grid
    kept = np.flatnonzero(modes.settled)
    kept = kept[np.argsort(modes.rates[kept], kind="stable")][:MOST_MODES]
    return Spectrum(
        modes.eigenvalues[None, kept], modes.basis.T @ modes.vectors[:, kept], grid.nodes, grid.weights[None]
    )


def in_closed_form(statistic: ClosedFormStatistic, model: Dynamics) -> Spectrum:
    """The eigenvalues are all sums of the drift's own."""
    law = gaussian_law(statistic.linearised(model))
    own = sorted(np.linalg.eigvals(law.matrix), key=lambda value: -value.real)[:MOST_MODES]
    sums = [sum(terms) for count in range(1, 7) for terms in combinations_with_replacement(own, count)]
    slowest = np.array(sorted(sums, key=lambda value: -value.real)[:MOST_MODES], dtype=complex)
    return Spectrum(slowest[None], np.zeros((1, 0)), law.mean[None], np.ones((1, 1)))


class Cells:
    """A Markov model on the cells around some of a run's states."""

    def __init__(self, statistic: LongRunStatistic, paths: int, duration: float) -> None:
        self.statistic, self.paths, self.duration = statistic, max(1, paths // _GROUPS) * _GROUPS, duration
        self.states = statistic.states[:_CELLS]
        self.centres = self._embedded(self.states)

    def _embedded(self, states: Array) -> Array:
        model, rule = self.statistic.model, self.statistic.rule
        columns = list(((states - rule.weights @ rule.states) / rule.spread).T)
        for name, (low, high) in model.periods.items():
            phase = states[:, k := model.variables.index(name)] * 2 * np.pi / (high - low)
            columns[k] = np.cos(phase)
            columns.append(np.sin(phase))
        return np.column_stack(columns)

    def __call__(self, model: Dynamics) -> Spectrum:
        """A cell blurs each mode by the same factor at any lag, so the ratio of two lags is free of it."""
        statistic, step = self.statistic, self.statistic.step / _STEP_SHARE
        gap = max(1, round(statistic.evaluation.time / _LAGS_PER_TIME / step))
        starts = np.resize(statistic.states, (self.paths, model.dimension))
        ensemble = Ensemble([model], step, self.paths, statistic.stream(8), start=starts, **statistic.run)
        ensemble.skip(6 * _LAGS_PER_TIME * gap)
        records = ensemble.record(max(16, int(self.duration / (gap * step))), (gap, gap))
        half = (self.centres**2).sum(axis=1) / 2
        cells = np.array([(self._embedded(path) @ self.centres.T - half).argmax(axis=1) for path in records])
        near, far = (self._counts(cells.reshape(_GROUPS, -1, cells.shape[1]), lag) for lag in (1, 2))
        masses = near.sum(axis=2)
        values, right = np.linalg.eig(near[0] / np.maximum(masses[0], 1)[:, None])
        left = np.linalg.inv(right) / np.maximum(masses[0], 1)
        kept = np.argsort(-np.abs(values), kind="stable")[1 : MOST_MODES + 1]
        ratios = np.divide(
            *(np.einsum("mi,rim->rm", left[kept], counts @ right[:, kept]) for counts in (far, near))
        )
        if not (
            resolved := np.logical_and.accumulate((np.abs(values[kept]) > 0.25) & (np.abs(ratios[0]) < 1))
        ).any():
            raise ComputationError(
                "the run is too short to show how the model relaxes. Raise duration or paths."
            )
        eigenvalues = np.log(ratios[:, resolved].astype(complex)) / (gap * step)
        eigenvalues.imag[:, values[kept[resolved]].imag == 0] = 0
        return Spectrum(
            eigenvalues, right[:, kept[resolved]], self.states, masses / masses.sum(axis=1, keepdims=True)
        )

    def _counts(self, cells: Array, lag: int) -> Array:
        """The jackknife of how often each cell follows each other one."""
        size = len(self.centres)
        pairs = cells[..., :-2] * size + cells[..., lag : cells.shape[-1] - 2 + lag]
        groups = np.array([np.bincount(own.ravel(), minlength=size**2) for own in pairs]).reshape(
            -1, size, size
        )
        return np.concatenate([groups.sum(axis=0)[None], groups.sum(axis=0) - groups]).astype(float)
