"""The drift of one variable from its density, for records whose steps cannot be taken at their word.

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

_SHIFT = 1e-5
# The scatter below is that of a Markov series, which this is not. Its variance is taken so much larger.
_CAUTION = 8.0


def from_stationary_moments(estimate: Estimate) -> Estimate:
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
    found = estimate.with_choices([choose(problem, space.terms(space.centre))], estimate.noise)
    return replace(found, symmetry=None)
