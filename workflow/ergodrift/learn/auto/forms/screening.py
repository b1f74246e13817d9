"""Which pairs of many variables act on each other through cubic terms."""

import numpy as np

from ergodrift.learn.auto.record.steps import Steps
from ergodrift.models.parts import Array

# The powers of a variable and of its partner. The two mixed cubics come last.
_OWN, _OTHER = np.array([(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (0, 3), (2, 1), (1, 2)]).T


def cubic_interactions(steps: Steps) -> Array:
    """Below the diagonal: the χ² of x²y and xy² in the steps of x or of y, beside their other cubic terms."""
    some = steps.pilot(2**20)
    x, moves = some.at(-some.lag), some.at(1) - some.at(0)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    left = moves - moves.mean(axis=0) - x @ np.linalg.lstsq(x, moves)[0]
    powers = np.cumprod([np.ones_like(x), *[x] * 6], axis=0)
    moments = np.array([[a.T @ b for b in powers] for a in powers])
    gram = np.moveaxis(moments[_OWN[:, None] + _OWN, _OTHER[:, None] + _OTHER], (0, 1), (2, 3))
    left /= left.std(axis=0) + 1e-300
    cross = np.stack([(left * powers[a]).T @ powers[b] for a, b in zip(_OWN, _OTHER, strict=True)], axis=-1)
    root = np.linalg.cholesky(
        gram + 1e-9 * np.trace(gram, axis1=2, axis2=3)[..., None, None] * np.eye(len(_OWN))
    )
    scores = (np.linalg.solve(root, cross[..., None])[..., -2:, 0] ** 2).sum(axis=-1) / steps.stride
    return np.tril(np.maximum(scores, scores.T), -1)
