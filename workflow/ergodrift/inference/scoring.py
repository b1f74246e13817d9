"""The maximum of a likelihood, by Fisher scoring with Levenberg and Marquardt's damping."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ergodrift.errors import InputError
from ergodrift.inference.likelihood import Evaluation, Likelihood
from ergodrift.inference.measurements import Measurements
from ergodrift.models.parts import Array

# Squared distances to the maximum, in standard errors: enough, and the most that passes if no step gains.
_CONVERGED, _STALLED = 1e-5, 1e-2
# The most passes, and the most substeps of a sample in all of them.
_MOST_PASSES, _WORK = 400, 10_000
# An eigenvalue of the information's correlation matrix below this is the error of the derivatives.
_SINGULAR = 1e-9
_FIRST_ROWS = 2**11
# A step's squared length, in the errors of a single sample.
_LONGEST = 8.0


@dataclass(frozen=True)
class Information:
    """An information matrix, split into the combinations of parameters that it determines and the rest."""

    units: Array
    values: Array
    vectors: Array

    @classmethod
    def of(cls, matrix: Array) -> "Information":
        sizes = np.sqrt(np.maximum(np.diag(matrix), 0))
        units = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
        values, vectors = np.linalg.eigh(matrix * np.outer(units, units))
        return cls(units, values[values > _SINGULAR], vectors[:, values > _SINGULAR])

    @property
    def undetermined(self) -> Array:
        return (self.vectors**2).sum(axis=1) < 1 - 1e-5

    def distance(self, score: Array) -> float:
        """The squared length of the scoring step, in standard errors."""
        return float(((self.root().T @ score) ** 2).sum())

    def root(self, damping: float = 0.0) -> Array:
        """Columns of one standard deviation, whose outer products sum to the inverse."""
        return self.units[:, None] * self.vectors / np.sqrt(self.values + damping)


class Maximum(NamedTuple):
    theta: Array
    found: Evaluation
    # Each parameter's distance from where scoring would still take it, in standard errors. Zero at a maximum.
    unsettled: Array


def maximise(
    likelihood: Likelihood,
    theta: Array,
    record: Measurements | None = None,
    enough: float = _CONVERGED,
    passes: int | None = None,
) -> Maximum:
    record = record or likelihood.record
    some = record[:_FIRST_ROWS]
    likelihood.rescale(theta, likelihood(theta, some), some.count)
    if not (found := likelihood(theta, record)).is_finite:
        raise InputError(
            "model: the likelihood is not finite at the starting values. Check that each formula is defined "
            "on the data, and that noise reaches every measured variable, or allow measurement_noise."
        )
    damping = work = 0.0
    for _ in range(passes or _MOST_PASSES):
        move, information = _bounded_step(found, likelihood.lower - theta, damping)
        distance = information.distance(found.score)
        work += likelihood.scheme.rate * likelihood.record.mean_wait
        if distance < enough or damping > 1e8 or work > _WORK:
            break
        # From a noise that is far too small, a full step would square the error.
        move *= min(1, np.sqrt(_LONGEST * record.count / (move @ found.information @ move)))
        trial = np.maximum(theta + move, likelihood.lower)
        if _is_affordable(likelihood, trial) and (there := likelihood(trial, record)).is_finite:
            gain = there.log_likelihood - found.log_likelihood
            if gain > 0:
                # Where the model is wrong, the information is not the curvature, and steps overshoot.
                expected = found.score @ move - move @ found.information @ move / 2
                damping = (
                    damping / 8 if gain > expected / 3 else max(2 * damping, information.values.min() / 2)
                )
                theta, found = trial, there
                # A rough search ends on a plateau.
                if gain < enough / 10 < distance / 10 and enough > _STALLED:
                    break
                likelihood.rescale(theta, found, record.count)
                if likelihood.resolve(theta) and not (found := likelihood(theta, record)).is_finite:
                    found = there
                continue
        damping = max(4 * damping, information.values.min())
    root = information.root()
    remaining = np.abs(root @ (root.T @ found.score)) / (np.linalg.norm(root, axis=1) + 1e-300)
    return Maximum(theta, found, remaining * (distance > _STALLED))


def _bounded_step(found: Evaluation, room: Array, damping: float) -> tuple[Array, Information]:
    """The scoring step that goes no lower than `room`, and the information of the parameters that may move.

    A variance that would cross zero stops there, and the others make up for it.
    """
    stopped = (room >= 0) & (found.score <= 0)
    while True:
        move = np.where(stopped, room, 0)
        root = Information.of(found.information * np.outer(~stopped, ~stopped)).root(damping)
        move += root @ (root.T @ (found.score - found.information @ move))
        if not (crossing := (move < room) & ~stopped).any():
            free = ~stopped | (room < 0)
            return move, Information.of(found.information * np.outer(free, free))
        stopped |= crossing


def _is_affordable(likelihood: Likelihood, theta: Array) -> bool:
    """Whether the filter's substeps can follow the model at θ."""
    rate = likelihood.rates(theta).stiffness
    wait = likelihood.record.mean_wait
    return bool(likelihood.chain) or rate * wait < min(
        likelihood.most_substeps, 2 * (likelihood.scheme.rate * wait + 1)
    )
