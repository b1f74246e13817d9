"""The affine drift Ax + c."""

from typing import Literal

import numpy as np

from ergodrift.learn.learner import Learner, Regression
from ergodrift.learn.least_squares import NormalEquations
from ergodrift.learn.samples import Samples
from ergodrift.learn.sampling import Precision
from ergodrift.models.fields import Affine, Standardised
from ergodrift.models.uncertainty import one_and_states


class Linear(Learner):
    """Least squares on a constant and the variables."""

    method: Literal["linear"] = "linear"

    def regress(self, samples: Samples, rng: np.random.Generator) -> Regression:
        features = Standardised(one_and_states(len(samples.variables)), samples.centre, samples.scale)
        equations = NormalEquations.stream(features, samples.states, samples.labels)
        weights = equations.solve()
        matrix = weights[1:].T / samples.scale
        drift = Affine(matrix, weights[0] - matrix @ samples.centre)
        return Regression.of(
            drift, equations, weights, samples.step, lambda: Precision(features, [equations.inverse_root()])
        )
