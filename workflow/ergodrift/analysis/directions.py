"""A few directions in which to perturb a learned model, which together span what the data leave open."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ergodrift.analysis.law import Change, Law
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import mode_count, perturbed

QUANTILE = 1.959964
_NUDGE = 1e-3


class Direction(NamedTuple):
    source: str  # "drift" or "diffusion"
    vector: Array  # One standard deviation, as the z of `perturbed`.
    size: float  # As `Law.size` measures it.
    leading: bool  # Whether a low moment depends on it so much that its curvature may matter.


def changes(model: Dynamics, states: Array) -> Change:
    """What one standard deviation of each mode does to the coefficients at `states`."""
    nearby = [perturbed(model, _NUDGE * unit) for unit in np.eye(mode_count(model))]
    drifts = np.array([other.drift.evaluate(states) for other in nearby]) - model.drift.evaluate(states)
    diffusions = np.array([other.diffusion(states) for other in nearby]) - model.diffusion(states)
    return Change(drifts / _NUDGE, diffusions / _NUDGE)


def directions(law: Law, most: int) -> Iterator[Direction]:
    """About `most` of them at most. A mode that moves both coefficients counts as the drift's."""
    change = changes(law.model, law.states)
    relative = np.nan_to_num(law.relative(change))
    pushes = np.abs(relative[..., : law.model.dimension]).max(axis=(1, 2))
    of_drift = pushes > 1e-7 * np.abs(relative).max(axis=(1, 2))
    sources = (
        ("drift", of_drift, 3 * most // 4, 2 * law.model.dimension),
        ("diffusion", ~of_drift, most // 3, 0),
    )
    for source, chosen, count, leading in sources:
        basis = _span(relative[chosen]) @ np.eye(len(chosen))[chosen]
        if len(basis):
            vectors, ranked = _reduced(law.effects(change.mixed(basis)), count)
            vectors = vectors @ basis
            for k, (vector, size) in enumerate(zip(vectors, law.size(change.mixed(vectors)), strict=True)):
                yield Direction(source, vector, float(size), k < min(leading, ranked))


def _span(changes: Array) -> Array:
    """Orthonormal mixtures of the changes, without those that cancel."""
    if not len(changes):
        return np.empty((0, 0))
    flat = changes.reshape(len(changes), -1)
    values, vectors = np.linalg.eigh(flat @ flat.T)
    return vectors[:, values > 1e-10 * values[-1]].T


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
