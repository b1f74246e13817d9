"""A few directions in which to perturb a learned model, which together span what the data leave open."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ergodrift.analysis.law import Law
from ergodrift.models.changes import changes
from ergodrift.models.parts import Array

QUANTILE = 1.959964


class Direction(NamedTuple):
    source: str  # "drift" or "diffusion"
    vector: Array  # One standard deviation, as the z of `perturbed`.
    size: float  # As `Law.size` measures it.
    rank: float  # The first few decide the means, and then the variances. Most have none, and get infinity.


def directions(law: Law, most: int) -> Iterator[Direction]:
    """Little more than `most` of them. Those of the diffusion include any drift that goes with it."""
    change, d = changes(law.model, law.states), law.model.dimension
    relative = np.nan_to_num(law.relative(change))
    noisy, quiet = _split(relative[..., d:])
    pushing = _split(np.tensordot(quiet, relative[..., :d], 1))[0] @ quiet
    # A record of few correlation times also leaves the drift's own precision open, as in Student's test.
    student = stdtrit(max(law.model.record_length / law.time / 2, 3), 0.975) / QUANTILE
    for source, basis, count in ("drift", student * pushing, 3 * most // 4), ("diffusion", noisy, most // 3):
        if len(basis):
            vectors, ranked = _reduced(law.effects(change.mixed(basis)), count)
            vectors = vectors @ basis
            for k, (vector, size) in enumerate(zip(vectors, law.size(change.mixed(vectors)), strict=True)):
                yield Direction(
                    source, vector, float(size), k if source == "drift" and k < ranked else np.inf
                )


def _split(values: Array) -> tuple[Array, Array]:
    """Orthonormal mixtures of the modes: those that change the `values`, and those that cancel."""
    squares, vectors = np.linalg.eigh(np.tensordot(values, values, ((1, 2), (1, 2))))
    changing = squares > 1e-7 * squares.max(initial=0)
    return vectors[:, changing].T, vectors[:, ~changing].T


def _reduced(effects: Array, most: int) -> tuple[Array, int]:
    """Rows Z with E[ZᵀZ] = I, and how many of the first are the gradients of the effects, in turn.

    If there is no room for all the other directions, random mixtures stand for them, widened by Student's
    factor for the scatter that this brings.
    """
    count, ranked = len(effects), min(effects.shape)
    if count > most and ranked > 3 * most // 4:
        ranked = 0
    basis = np.linalg.qr(effects, mode="complete")[0].T
    if count <= most:
        return basis, ranked
    rest, kept = count - ranked, most - ranked
    mixing = np.linalg.qr(np.random.default_rng(0).standard_normal((rest, kept)))[0].T
    widening = stdtrit(kept * rest / (rest - kept), 0.975) / QUANTILE
    return np.vstack([basis[:ranked], widening * np.sqrt(rest / kept) * mixing @ basis[ranked:]]), ranked
