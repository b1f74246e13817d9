"""Whether the past still predicts a model's innovations. If not, no other description can gain much."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from ergodrift.learn.auto.fitting.labels import without_trends
from ergodrift.learn.auto.forms.space import Space
from ergodrift.models.parts import Array

_LEVEL, _SUSPECT, _BLOCKS, _WINSORISED = 0.004, 0.05, 32, 2.5
# An autocovariance counts as memory if it is significant, and large enough to matter: it changes σσᵀ by
# twice its size. Those of longer bands are too uncertain.
MEMORY_SCORE, MEMORY_SIZE, MEMORY_BANDS = 4.0, 0.06, 7


class Whiteness(NamedTuple):
    p_value: float
    # The largest sum of autocorrelations over the lags 1, 2–3, 4–7, … that counts, or zero.
    memory: float

    @property
    def holds(self) -> bool:
        return self.p_value > _LEVEL

    def is_clear(self, variables: int) -> bool:
        """Whether no other description is worth a try. For one variable a try costs little."""
        return self.p_value > (_SUSPECT if variables == 1 else _LEVEL)

    @classmethod
    def of(cls, innovations: Array, follows: Array, space: Space, states: Array) -> "Whiteness":
        """A robust score test of the sums of earlier innovations in bands, given the `states` before them.

        `follows` marks the rows that continue the row before.
        """
        count, rows = len(innovations), np.arange(len(innovations))
        firsts, z = np.maximum.accumulate(rows * ~follows), innovations / (innovations.std(axis=0) + 1e-300)
        # A few wild innovations would leave the test no power.
        reach = _WINSORISED * np.quantile(np.abs(z[:: count // 4096 + 1]), 0.8, axis=0)
        z = np.clip(z, -reach, reach)
        z /= z.std(axis=0) + 1e-300
        bands = int(max(np.log2(min(count / _BLOCKS, 2 * (rows - firsts).max() + 1)), 1))
        totals = np.vstack([0 * z[:1], np.cumsum(z, axis=0)])
        marks = [totals[np.maximum(rows + 1 - 2**k, firsts)] for k in range(bands + 1)]
        columns = without_trends(space, states, np.hstack([z, *(-np.diff(marks, axis=0))]))
        columns = columns.reshape(count, bands + 1, -1).T
        products = columns[:, :1] * columns[:, 1:]
        sums, covariances = products.sum(axis=2), products @ products.mT
        scores = sums / np.sqrt(np.linalg.diagonal(covariances) + 1e-300)
        joint = np.einsum("ki,kij,kj->", sums, np.linalg.pinv(covariances, 1e-10), sums)
        # The first lag alone is where measurement errors and averaging show. A forcing adds to every band up
        # to its own correlation time.
        fading = np.exp(-np.outer(4.0 ** -np.arange(1, bands / 2 + 1), 2 ** np.arange(bands)))
        forced = sums @ fading.T / np.sqrt(np.einsum("ri,kij,rj->kr", fading, covariances, fading) + 1e-300)
        chances = chdtrc(sums.size, joint), chdtrc(len(sums), (scores[:, 0] ** 2).sum())
        p_value = 3 * min(*chances, forced.size * ndtr(-forced.max()))
        counts = (np.abs(scores) > MEMORY_SCORE) & (np.abs(sums) > MEMORY_SIZE * count)
        return cls(float(p_value), float(np.abs(sums * counts)[:, :MEMORY_BANDS].max() / count))
