"""The drift of one variable from its density, for records whose steps are too coarse to show it.

In the invariant law, E[bψ + σ²ψ′/2] is the flux times ∫ψ, for any ψ (Hansen and Scheinkman, 1995). This
holds at any step. It gives the drift that balances the fitted noise, so the model has the data's density.
"""

from dataclasses import replace

import numpy as np

from ergodrift.learn.auto.fitting.estimate import Estimate
from ergodrift.learn.auto.forms.evidence import Likelihood
from ergodrift.learn.auto.forms.selection import choose
from ergodrift.learn.least_squares import NormalEquations
from ergodrift.models.parts import Array

_SHIFT, _NODES = 1e-5, 512
# The least correlation that a record can show, and the most by which a model is sped up to reach it.
_FORGOTTEN, _FASTEST = 0.01, 30.0
# The scatter below is that of a linear drift. A steeper one has up to this much more.
_CAUTION = 3.0
_CLEARLY = 5.0  # log odds


def from_stationary_moments(estimate: Estimate) -> Estimate | None:
    """None for a linear model whose law is not clearly wrong, since its closed form is more precise."""
    steps, now = estimate.steps, estimate.coefficients
    space, shift = now.drift_space, _SHIFT * now.drift_space.scale

    def pushes(x: Array) -> Array:
        return ((space.table(x + shift) - space.table(x)) * (now.variances_at(x).T / (2 * shift))).T

    # Rounded values are spread out again, or a fine feature would have its slopes at the same few points.
    states, ones = steps.at(0), np.ones((len(steps), 1))
    resolution = np.median(np.diff(np.unique(steps.sample(2**15))))
    states = states + resolution * (np.random.default_rng(estimate.settings.seed).random(states.shape) - 0.5)
    plain, slopes = (
        NormalEquations.stream(own, states, ones) for own in (lambda x: space.table(x).T, pushes)
    )
    gram, roughness, cross = (len(steps) * own for own in (plain.gram, slopes.gram, -slopes.cross[:, 0]))
    duration = steps.pilot().durations().mean()
    if steps.periods.any():  # Only the constant has an integral over the circle.
        cross[0] += sum((block.at(1) - block.at(0)).sum() for block in steps.chunks(2**16)) / duration
    # Slow features scatter as the steps do, and fast ones as independent samples do.
    values, vectors = np.linalg.eigh(_CAUTION * (gram * (now.typical * steps.stride / duration) + roughness))
    whitening = (vectors / np.sqrt(np.abs(values)))[:, values > 1e-10 * values[-1]].T
    problem = replace(
        estimate.drift[0].problem, likelihood=Likelihood.of(whitening @ gram, whitening @ cross)
    )
    terms = space.terms(space.centre)
    best, affine = (choose(own, terms) for own in (problem, replace(problem, families=("affine", "affine"))))
    if estimate.is_linear and best.score < affine.score + _CLEARLY:
        return None
    return replace(estimate.with_choices([best], estimate.noise), symmetry=None)


def forgetting_pace(estimate: Estimate) -> float:
    """The factor on drift and noise at which the model forgets as much within a step as the data do.

    Its correlation time is ∫2F²/(σ²π) over the variance, with F(x) = ∫ˣ(y − mean)π(y) dy.
    """
    now, some = estimate.coefficients, estimate.steps.pilot()
    low, high = np.quantile(now.sample, [1e-3, 1 - 1e-3])
    x, width = np.linspace(low, high, _NODES, retstep=True)
    variances = now.variances_at(x[:, None])[:, 0]
    exponent = np.cumsum(2 * now.drift_at(x[:, None])[:, 0] / variances) * width
    masses = np.exp(exponent - exponent.max()) / variances + 1e-300
    masses /= masses.sum()
    offsets = x - masses @ x
    time = (
        2 * width**2 * np.sum(np.cumsum(offsets * masses) ** 2 / (variances * masses)) / (masses @ offsets**2)
    )
    kept = max(np.corrcoef(some.at(0)[:, 0], some.at(1)[:, 0])[0, 1], _FORGOTTEN)
    return float(np.clip(-np.log(kept) * time / some.durations().mean(), 1, _FASTEST))
