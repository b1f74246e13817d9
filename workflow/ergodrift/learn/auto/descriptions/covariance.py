"""Factors of the covariance of a candidate's parameters."""

import numpy as np

from ergodrift.learn.auto.descriptions.candidate import Candidate
from ergodrift.learn.auto.descriptions.selection import Selection
from ergodrift.learn.auto.forms.evidence import Likelihood
from ergodrift.learn.auto.result.covariance import leading_factors
from ergodrift.models.parts import Array

# The relative standard error from which curvature may matter. At two of them a Gaussian falls by 2, and
# these falls pass on its better and its worse side.
_VAGUE, _FALL, _STEEPEST = 0.15, 3.0, 12.0


def covariance_factors(step: Selection) -> Array:
    """Rows whose outer products sum to the covariance of θ."""
    factors = _gaussian(step)
    hidden = step.candidate.description.memory != "none"
    return _along_chords(step.candidate, step.moved(), factors) if hidden else factors


def _gaussian(step: Selection) -> Array:
    """Each function has the covariance of its model average, and the correlations of the likelihood."""
    sample = step.candidate.states
    roots = [
        leading_factors(own, own.problem.space.table(sample[:, : len(own.problem.space.centre)]))[0]
        for own in step.choices
    ]
    widened = step.joined([3 * root for root in roots])
    inner = Likelihood(widened.T @ step.gram @ widened, np.zeros(widened.shape[1]), 1.0)
    ends = np.cumsum([0, *(root.shape[1] for root in roots)])
    joint = np.asarray(np.linalg.qr(inner.posterior(np.eye(widened.shape[1]))[1][: ends[-1]].T, mode="r")).T
    changes = np.zeros((len(step.theta), joint.shape[1]))
    for place, root, a, b in zip(step.places, roots, ends, ends[1:], strict=False):
        left, _, right = np.linalg.svd(joint[a:b], full_matrices=False)
        changes[place] = root @ left @ right
    free, root = step.nuisance, step.conditional_root()
    changes[free] = -root @ (root.T @ step.gram[free] @ changes)
    alone = np.zeros((len(step.theta), root.shape[1]))
    alone[free] = root
    return np.vstack([changes.T, alone.T])


def _along_chords(candidate: Candidate, theta: Array, factors: Array) -> Array:
    """Shorten the vaguest factors until the likelihood falls along them about as a Gaussian would.

    Where two rates can trade places, the likelihood's ridge is curved, and its tangent soon leaves it.
    """
    table = candidate.drift_space.table(candidate.states[:, : len(candidate.drift_space.centre)])
    relative = [
        factors[:, own] @ table / (np.linalg.norm(theta[own] @ table) + 1e-300)
        for own in candidate.functions("drift")
    ]
    turn, sizes, _ = np.linalg.svd(
        np.hstack([*relative, factors[:, candidate.is_logarithm]]), full_matrices=False
    )
    vague, here = turn[:, sizes > _VAGUE][:, : 2 * candidate.observed], None
    for unit in vague.T:
        here, factor = here or candidate.unpenalised(theta), 2 * unit @ factors
        for share in 0.7 ** np.arange(8):
            ends = (candidate.stepped(theta, side * share * factor) for side in (-1, 1))
            falls = [
                here.log_likelihood + here.score @ (end - theta) - candidate.unpenalised(end).log_likelihood
                for end in ends
            ]
            if np.min(falls) < _FALL and np.max(falls) < _STEEPEST:
                break
        factors = factors - (1 - share) * np.outer(unit, factor / 2)
    return factors
