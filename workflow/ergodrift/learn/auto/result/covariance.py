"""The uncertainty of several chosen functions, as a few factors of its covariance."""

import numpy as np

from ergodrift.learn.auto.forms.selection import Choice
from ergodrift.models.parts import Array

_MOST_FACTORS, _LEFT_OUT = 20, 2e-3


def covariance_factors(choices: list[Choice], sample: Array, correlation: Array) -> Array:
    """(factor, feature, function). `correlation` is that between the noises in the functions' labels.

    Each function keeps the factors that hold most of its variance among the data. Errors of two functions
    are correlated as far as their noises are and their factors overlap.
    """
    table = choices[0].problem.space.table(sample)
    factors, directions = zip(*(leading_factors(choice, table) for choice in choices), strict=True)
    owners = np.repeat(np.arange(len(choices)), [own.shape[1] for own in factors])
    overlap = np.hstack(directions).T @ np.hstack(directions)
    values, vectors = np.linalg.eigh(overlap * correlation[np.ix_(owners, owners)])
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    return np.stack([root[:, np.equal(owners, k)] @ factor.T for k, factor in enumerate(factors)], axis=-1)


def leading_factors(choice: Choice, table: Array) -> tuple[Array, Array]:
    """Those of one function, as weights and as orthonormal directions at the states of `table`."""
    values, vectors = np.linalg.eigh(table @ table.T / table.shape[1])
    metric = vectors * np.sqrt(np.maximum(values, 0))
    pulled = choice.covariance() @ metric
    values, vectors = np.linalg.eigh(metric.T @ pulled)
    kept = np.flatnonzero(np.cumsum(np.maximum(values, 0)) > _LEFT_OUT * values.sum())[-_MOST_FACTORS:]
    return pulled @ vectors[:, kept] / np.sqrt(values[kept]), vectors[:, kept]
