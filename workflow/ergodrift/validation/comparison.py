"""The one test behind every check: is the data's value among those that the model's records give?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ergodrift.models.parts import Array

# The nominal chance of a false alarm in one check. Skewed estimates make the real one a few times higher.
LEVEL = 0.0005


class Tally(NamedTuple):
    """Estimates `sums / counts`, as `(variable, record, point)`. A point with no count has no estimate."""

    sums: Array
    counts: Array

    @classmethod
    def of(cls, values: Array, counts: Array) -> "Tally":
        counts = np.broadcast_to(counts, values.shape)
        return cls(np.where(counts > 0, values * counts, 0), counts)


@dataclass(frozen=True)
class Comparison:
    """Arrays are `(variable, point)`."""

    at: Array
    data: Array
    model: Array
    # The standard deviation of data − model, if the model is right.
    spread: Array
    # A gap of more than this many spreads is significant.
    critical: float
    # By variable, the share of a fault that would show in the gap.
    shown: Array


def compare(at: Array, data: Tally, replicas: Tally) -> Comparison:
    """Replicas may be shorter than the data: the variance of a ratio of sums falls with its count."""
    records = replicas.sums.shape[1]
    own, total = data.counts.sum(axis=1), replicas.counts.sum(axis=1)
    # A point that few replicas reach has no trustworthy spread.
    reached = np.count_nonzero(replicas.counts, axis=1) >= min(records / 2, 20)
    with np.errstate(all="ignore"):
        model = np.where(reached, replicas.sums.sum(axis=1) / total, np.nan)
        excess = replicas.sums - model[:, None] * replicas.counts
        variance = (excess**2).sum(axis=1) / total * records / (records - 1)
        spread = np.sqrt(variance * (1 / own + 1 / total))
        scores = np.nan_to_num(np.abs(excess) / np.sqrt(variance[:, None] * replicas.counts))
        observed = data.sums.sum(axis=1) / own
    # Bonferroni's bound. Short records have skewed estimates, which the replicas' own scores reveal.
    bound = -stdtrit(records - 1, LEVEL / (2 * model.size))
    critical = float(np.clip(scores.max(), bound, 1.5 * bound))
    return Comparison(
        np.broadcast_to(at, model.shape), observed, model, spread, critical, np.ones(len(model))
    )


def binned(bins: Array, size: int, weights: Array | None = None) -> Array:
    """Totals `(variable, record, size)` over time. Entries in the bin `size` are left out."""
    rows = np.arange(bins.shape[0] * bins.shape[1]).reshape(*bins.shape[:2], 1)
    flat = None if weights is None else weights.ravel()
    totals = np.bincount((rows * (size + 1) + bins).ravel(), flat, rows.size * (size + 1))
    return totals.reshape(*bins.shape[:2], size + 1)[..., :size].astype(float)


def bin_numbers(records: Array, edges: Array) -> Array:
    """Each value's bin between `edges`, `(variable, bins + 1)`. Gaps and values outside get one more."""
    size = edges.shape[1] - 1
    numbers = np.zeros(records.shape, np.int8)
    for edge in edges.T[1:-1]:
        numbers += records >= edge[:, None, None]
    inside = (records >= edges[:, :1, None]) & (records <= edges[:, -1:, None])
    return np.where(inside, numbers, np.int8(size))


def quantile_edges(data: Array, shares: Array) -> Array:
    """The data's ends and quantiles. These fall between values, so that rounded data are split fairly."""
    edges = []
    for own in data[:, 0]:
        ordered = np.sort(own[np.isfinite(own)])
        inner = ordered[(shares * len(ordered)).astype(int)]
        below = ordered[np.maximum(np.searchsorted(ordered, inner) - 1, 0)]
        edges.append([ordered[0], *(inner + below) / 2, ordered[-1]])
    return np.array(edges)
