"""The trapezoid rule with instruments, streamed into one likelihood for each function.

Over a step, the mean of a label is the mean of its function along the path, which the two ends give to
second order. The later end is correlated with the step's noise, so least squares would be biased. The
features ψ at a state before that noise are not: Σ ψ·(label − mean of the ends) has expectation zero.
"""

from collections.abc import Sequence

import numpy as np

from ergodrift.learn.auto.forms.evidence import Likelihood
from ergodrift.learn.auto.forms.space import Space
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.learn.least_squares import NormalEquations
from ergodrift.models.parts import Array


class Moments:
    """Sums for several functions. Function k is weighted by the column `groups[k]` of the weights."""

    def __init__(self, space: Space, groups: Sequence[int]) -> None:
        self.space, self.groups = space, np.array(groups)
        self._equations: dict[int, NormalEquations] = {}
        self._jitter = np.zeros((max(groups) + 1, len(space), len(space)))
        self._outliers: dict[int, Array] = {}
        self._whitened: dict[tuple[int, float], tuple[Array, Array]] = {}

    def add(self, steps: Steps, labels: Array, weights: Array, jitter: bool = False) -> None:
        """With `jitter`, also sum what white errors in the samples do to labels that are differences."""
        size = self.space.block
        for number, block in enumerate(steps.chunks(size)):
            rows = slice(number * size, (number + 1) * size)
            instruments, ends = self._features(block)
            for group, weight in enumerate(weights[rows].T):
                found = NormalEquations.of(
                    instruments.T, labels[rows][:, self.groups == group], weight, ends.T
                )
                self._equations[group] = self._equations[group] + found if group in self._equations else found
                if jitter:  # Each error ends one step and begins the next, so it nearly cancels.
                    weighted = instruments * (weight / block.durations().T)
                    change = weighted[:, steps.stride :] - weighted[:, : -steps.stride]
                    self._jitter[group] += change @ change.T

    def add_outliers(self, k: int, states: Array, terms: Array) -> None:
        """Count these weighted labels' scatter where it arose, so that a few cannot shape a function."""
        if len(states):
            scaled = self.space.table(states) * terms
            self._outliers[k] = self._outliers.get(k, 0) + scaled @ scaled.T

    def likelihood(self, k: int, variance: float, error: float = 0.0, gain: float = 1.0) -> Likelihood:
        """For labels times `gain`, of variance `variance`/weight, and samples with variance `error`."""
        key = group, ratio = self.groups[k], error / variance
        own, column = self._equations[group], np.count_nonzero(self.groups[:k] == group)
        if key not in self._whitened or self._outliers:
            covariance = (gram := own.gram * own.count) + ratio * self._jitter[group]
            if k in self._outliers:  # They still count in full towards the function's mean.
                centring = np.eye(len(gram)) - np.outer(gram[0] / gram[0, 0], np.eye(len(gram))[0])
                covariance += centring @ self._outliers[k] @ centring.T / variance
            values, vectors = np.linalg.eigh(covariance)
            kept = values > 1e-10 * values[-1]
            whitening = (vectors[:, kept] / np.sqrt(values[kept])).T
            self._whitened[key] = whitening, whitening @ own.design * own.count
        whitening, design = self._whitened[key]
        return Likelihood.of(
            design / np.sqrt(variance),
            whitening @ own.cross[:, column] * own.count * gain / np.sqrt(variance),
        )

    def _features(self, steps: Steps) -> tuple[Array, Array]:
        """The instruments, and the mean of the features at the two ends."""
        first, count, stride = int(steps.rows[0]), len(steps), steps.stride
        if steps.chain:
            return (start := self.space.table(steps.at(0))), start
        if steps.rows[-1] - first == count - 1:
            table = self.space.table(steps.values[first : first + count + stride])
            start, end = table[:, :count], table[:, stride:]
        else:
            start, end = self.space.table(steps.at(0)), self.space.table(steps.at(1))
        ends = start + end
        ends /= 2
        return self.space.table(steps.before()) if steps.lag else start, ends
