"""The drift of one variable from its density, for records whose steps cannot be taken at their word.

In the invariant law, E[bψ + σ²ψ′/2] is the flux times ∫ψ, for any ψ (Hansen and Scheinkman, 1995). This
holds at any step. It gives the drift that balances the fitted noise, so the model has the data's density.
"""

from dataclasses import replace

import numpy as np

from ergodrift.learn.auto.fitting.estimate import Estimate
from ergodrift.learn.auto.forms.evidence import Likelihood
from ergodrift.learn.auto.forms.selection import choose

_SHIFT = 1e-5
# The scatter below is that of a Markov series, which this is not. Its variance is taken so much larger.
_CAUTION = 8.0


def balanced(estimate: Estimate) -> Estimate:
    steps, now = estimate.steps, estimate.coefficients
    space, shift = now.drift_space, _SHIFT * now.drift_space.scale
    gram, roughness, cross = (
        np.zeros((len(space), len(space))),
        np.zeros((len(space), len(space))),
        np.zeros(len(space)),
    )
    for block in steps.chunks(space.block):
        x = block.at(0)
        table = space.table(x)
        pushes = (space.table(x + shift) - table) * (now.variances_at(x).T / (2 * shift))
        gram += table @ table.T
        roughness += pushes @ pushes.T
        cross -= pushes.sum(axis=1)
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
