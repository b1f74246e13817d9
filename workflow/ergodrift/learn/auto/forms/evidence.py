"""Marginal likelihoods of Gaussian linear models, and a search for the best set of terms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ergodrift.models.parts import Array

Mask = NDArray[np.bool_]
# No error below this share of a function's size is worth a term: the quadrature of a step is no better.
_TOLERANCE = 1e-3
# The prior variances of a kernel, as multiples of the function's mean square.
AMPLITUDES = 10.0 ** np.arange(-2.5, 2.1, 0.5)


@dataclass(frozen=True)
class Likelihood:
    """exp(wᵀ·cross − wᵀ·gram·w/2) for the weights w of one function, which has about this `size`."""

    gram: Array
    cross: Array
    size: float

    @classmethod
    def of(cls, design: Array, response: Array) -> "Likelihood":
        """From `response = design @ w + unit white noise`. The first feature is the constant."""
        signal = max(response @ response - len(response), 10.0)
        gram = design.T @ design
        temper = 1 / (1 + signal * _TOLERANCE**2)
        return cls(gram * temper, design.T @ response * temper, np.sqrt(signal / gram[0, 0]))

    def given(self, factor: Array) -> tuple["Likelihood", float]:
        """What is left after a part with prior covariance factor·factorᵀ, and that part's log evidence."""
        root, logdet = self._root(factor)
        pulled, explained = self.gram @ root, self.cross @ root
        rest = Likelihood(self.gram - pulled @ pulled.T, self.cross - pulled @ explained, self.size)
        return rest, float(explained @ explained - logdet) / 2

    def posterior(self, factor: Array) -> tuple[Array, Array]:
        """The mean of the weights and a factor of their covariance."""
        root, _ = self._root(factor)
        return root @ (self.cross @ root), root

    def scan(self, features: NDArray[np.integer], factors: Array) -> Array:
        """(member, amplitude): the log evidence of each kernel among `factors`."""
        values, vectors = np.linalg.eigh(factors.mT @ (self.gram[np.ix_(features, features)] @ factors))
        squares = np.einsum("mr,mrs->ms", self.cross[features] @ factors, vectors)[..., None] ** 2
        variances = AMPLITUDES * self.size**2
        spread = 1 + np.maximum(values, 0)[..., None] * variances
        return (squares * variances / spread - np.log(spread)).sum(axis=1) / 2

    def _root(self, factor: Array) -> tuple[Array, float]:
        values, vectors = np.linalg.eigh(factor.T @ self.gram @ factor)
        values = 1 + np.maximum(values, 0)
        return factor @ (vectors / np.sqrt(values)), float(np.log(values).sum())


class Support(NamedTuple):
    """A set of terms, its log evidence less its costs, and how switching each term would change that."""

    chosen: Mask
    score: float
    changes: Array


def best_terms(
    likelihood: Likelihood, terms: Array, costs: Array, forced: Mask, starts: list[Mask]
) -> Support:
    """The best end of climbs that add, drop or swap one term at a time. Weights have unit prior variance."""
    gram = terms.T @ likelihood.gram @ terms + np.eye(len(costs))
    cross = likelihood.cross @ terms
    distinct = {(own := (start & np.isfinite(costs)) | forced).tobytes(): own for start in starts}
    climbs = (_climb(gram, cross, costs, forced, start) for start in distinct.values())
    return max(climbs, key=lambda support: support.score)


def _climb(gram: Array, cross: Array, costs: Array, forced: Mask, chosen: Mask) -> Support:
    def gain(spread: Array, pull: Array) -> Array:
        spread = np.maximum(spread, 1)
        return np.where(chosen, -np.inf, (pull**2 / spread - np.log(spread)) / 2 - costs)

    for _ in range(4 * len(costs) + 1):
        inside = np.flatnonzero(chosen)
        inverse = np.linalg.inv(block := gram[np.ix_(inside, inside)])
        weights, variances, overlap = (
            inverse @ cross[inside],
            np.diag(inverse).clip(1e-30),
            inverse @ gram[inside],
        )
        score = (weights @ cross[inside] - np.linalg.slogdet(block)[1]) / 2 - costs[inside].sum()
        spread, pull = np.diag(gram) - (gram[inside] * overlap).sum(axis=0), cross - weights @ gram[inside]
        changes = gain(spread, pull)
        drops = costs[inside] - (weights**2 / variances + np.log(variances)) / 2
        changes[inside] = np.where(forced[inside], -np.inf, drops)
        freed = overlap / variances[:, None]
        swaps = changes[inside, None] + gain(spread + overlap * freed, pull + weights[:, None] * freed)
        found = Support(chosen.copy(), float(score), changes)
        if max(changes.max(), swaps.max(initial=0)) < 1e-6:
            break
        if changes.max() > 1e-6:
            chosen[changes.argmax()] ^= True
        else:
            out, new = np.unravel_index(swaps.argmax(), swaps.shape)
            chosen[[inside[out], new]] = False, True
    return found


def log_sum(scores: Array) -> float:
    return float(scores.max() + np.log(np.exp(scores - scores.max()).sum()))
