"""The affine drift Ax + c."""

from typing import Literal

import numpy as np

from ergodrift.learn.formulas import ONE, Formula, Function, projected
from ergodrift.learn.learner import Learner, Regression
from ergodrift.learn.least_squares import NormalEquations
from ergodrift.learn.samples import Samples
from ergodrift.learn.sampling import Precision
from ergodrift.models.fields import Affine, Standardised
from ergodrift.models.notation import symbols
from ergodrift.models.uncertainty import Uncertain, one_and_states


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

    def formulas(self, drift: Uncertain, samples: Samples) -> list[Formula] | None:
        if not drift.is_affine:
            return None
        names, x = symbols(samples.variables), samples.states
        changes = (drift.features(x) @ drift.factors).T
        functions = [Function([ONE, *names], *own) for own in zip(drift(x).T, changes, strict=True)]
        return projected(functions, names, x)[0]
