"""A candidate's likelihood within the forms that were chosen, for the same search as any other."""

from dataclasses import replace

import numpy as np

from ergodrift.inference.likelihood import Evaluation, Likelihood
from ergodrift.inference.measurements import Measurements
from ergodrift.learn.auto.descriptions.candidate import Candidate
from ergodrift.models.parts import Array
from ergodrift.statistics.rates import Rates


class Subspace(Likelihood):
    """Of z, with θ = centre + factor·z and a standard normal prior. `bias` is taken off the score of θ."""

    def __init__(self, candidate: Candidate, centre: Array, factor: Array, bias: Array) -> None:
        self._whole, self._centre, self._factor, self._bias = candidate, centre, factor, bias
        self.record, self.most_substeps, self.scheme = (
            candidate.record,
            candidate.most_substeps,
            candidate.scheme,
        )
        self.chain = None
        # A parameter that has a least value has a column to itself.
        own = np.abs(factor).argmax(axis=0)
        self.lower = (candidate.lower - centre)[own] / np.abs(factor).max(axis=0)

    def theta(self, z: Array) -> Array:
        return self._centre + self._factor @ z

    def __call__(self, z: Array, record: Measurements | None = None) -> Evaluation:
        found, factor = self._whole.unpenalised(self.theta(z), record), self._factor
        bias = self._bias * len(record or self.record) / len(self.record)
        return replace(
            found,
            log_likelihood=found.log_likelihood - bias @ (factor @ z) - z @ z / 2,
            score=(found.score - bias) @ factor - z,
            information=factor.T @ found.information @ factor + np.eye(len(z)),
        )

    def rates(self, theta: Array) -> Rates:
        return self._whole.rates(self.theta(theta))

    def resolve(self, theta: Array) -> bool:
        changed, self.scheme = self._whole.resolve(self.theta(theta)), self._whole.scheme
        return changed

    def rescale(self, theta: Array, found: Evaluation, count: int) -> None:
        """The derivatives are those of the whole."""
