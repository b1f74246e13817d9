"""A few directions in which to perturb a learned model, which together span what the data leave open."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ergodrift.analysis.quadrature_rule import QuadratureRule
from ergodrift.models.changes import changes
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.estimates import QUANTILE
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import mode_count, perturbed

_FEW_VARIABLES, _SOME_STATES = 4, 32


class Direction(NamedTuple):
    source: str  # "drift" or "diffusion"
    vector: Array  # One standard deviation, as the z of `perturbed`.
    size: float  # As `QuadratureRule.size` measures it.
    rank: float  # The first few decide the means, and then the variances. Most have none, and get infinity.


def student_factor(model: Dynamics, time: float) -> float:
    """A record of few correlation times also leaves the drift's own precision open."""
    return float(stdtrit(max(model.record_length / time / 2, 3), 0.975) / QUANTILE)


def directions(rule: QuadratureRule, most: int) -> Iterator[Direction]:
    """Little more than `most` of them. Those of the diffusion include any drift that goes with it."""
    few, counts = rule.model.dimension <= _FEW_VARIABLES, (3 * most // 4, most // 3)
    student = student_factor(rule.model, rule.time)
    found = (_ranked if few else _unranked)(rule, counts)
    for source, factor, (vectors, sizes, ranked) in zip(
        ("drift", "diffusion"), (student, 1), found, strict=True
    ):
        for k, (vector, size) in enumerate(zip(vectors, sizes, strict=True)):
            yield Direction(
                source, factor * vector, factor * size, k if source == "drift" and k < ranked else np.inf
            )


def _ranked(rule: QuadratureRule, counts: tuple[int, int]) -> Iterator[tuple[Array, Array, int]]:
    """By source: vectors, their sizes, and how many of the first are the gradients of the rule's effects."""
    change, d = changes(rule.model, rule.states), rule.model.dimension
    relative = np.nan_to_num(rule.relative(change))
    noisy, quiet = _split(relative[..., d:])
    pushing = _split(np.tensordot(quiet, relative[..., :d], 1))[0] @ quiet
    for basis, most in zip((pushing, noisy), counts, strict=True):
        ranked = 0
        if len(basis):
            effects = rule.effects(change.mixed(basis))
            basis, ranked = np.linalg.qr(effects, mode="complete")[0].T @ basis, min(effects.shape)
            ranked *= len(basis) <= most or ranked <= 3 * most // 4
        vectors = np.vstack([basis[:ranked], _sketched(basis[ranked:], most - ranked)])
        yield vectors, rule.size(change.mixed(vectors)), ranked


def _unranked(rule: QuadratureRule, counts: tuple[int, int]) -> Iterator[tuple[Array, Array, int]]:
    """Many variables have more effects than there can be directions, so all are random."""
    factors, some = np.eye(mode_count(rule.model)), rule.thinned(_SOME_STATES)
    state, nudge = rule.states[:1], 1e-3
    shifts = [
        replace(rule.model, noise=perturbed(rule.model.noise, nudge * z)).diffusion(state) for z in factors
    ]
    shifts = (np.array(shifts) - rule.model.diffusion(state))[:, 0] / np.outer(rule.spread, rule.spread)
    noisy, quiet = _split(np.nan_to_num(shifts, posinf=0, neginf=0))
    for basis, most in zip((quiet, noisy), counts, strict=True):
        vectors = _sketched(basis, most)
        yield vectors, np.array([some.size(changes(rule.model, some.states, v[None]))[0] for v in vectors]), 0


def _split(values: Array) -> tuple[Array, Array]:
    """Orthonormal mixtures of the covariance factors: those that change `values`, and those that cancel."""
    squares, vectors = np.linalg.eigh(np.tensordot(values, values, ((1, 2), (1, 2))))
    changing = squares > 1e-7 * squares.max(initial=0)
    return vectors[:, changing].T, vectors[:, ~changing].T


def _sketched(vectors: Array, most: int) -> Array:
    """Random mixtures with the same expected sum of squares, widened by Student's factor for its scatter."""
    if (count := len(vectors)) <= most:
        return vectors
    mixing = np.linalg.qr(np.random.default_rng(0).standard_normal((count, most)))[0].T
    return stdtrit(most * count / (count - most), 0.975) / QUANTILE * np.sqrt(count / most) * mixing @ vectors
