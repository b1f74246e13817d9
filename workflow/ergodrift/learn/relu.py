"""The random ReLU network (58, 66), with a ridge."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ergodrift.learn.learner import MAX_FEATURES, Learner, Ratio, Regression
from ergodrift.learn.least_squares import NormalEquations
from ergodrift.learn.samples import Samples
from ergodrift.learn.sampling import Precision
from ergodrift.models.features import ReLU
from ergodrift.models.fields import Expansion, Standardised

# Twenty times this shrinks the drift enough to bias correlations by a standard error on short records.
_RIDGE = 0.005


class RandomReLU(Learner):
    """One hidden layer, drawn at random. Only the output weights are fitted."""

    method: Literal["relu"] = "relu"
    features: Annotated[int, Field(ge=1, le=MAX_FEATURES)] | None = None
    """The width of the layer. By default it grows with the dimension, and like (Nδ)^¼."""
    ridge: Annotated[float, Field(ge=0, le=1e6)] | None = None
    """The penalty on the squared weights. By default it falls like 1/(Nδ)."""
    radius: Ratio = 1.0
    """T of Proposition 5.1, for data in standard deviations."""

    def layer(self, samples: Samples, rng: np.random.Generator) -> Standardised:
        """Rows of A are uniform in the ball of radius T, and ζ is uniform on [−DT, DT] (Proposition 5.1)."""
        dimension = len(samples.variables)
        width = self.features or min(1024, round(12 * dimension**0.5 * max(samples.span, 1) ** 0.25))
        # D is the reach of the data along one direction. Kinks further out would never be crossed.
        reach = np.quantile(np.abs(samples.standardised(4096)), 0.99)
        directions = rng.standard_normal((width, dimension))
        lengths = self.radius * rng.random(width) ** (1 / dimension)
        directions *= (lengths / np.linalg.norm(directions, axis=1))[:, None]
        offsets = rng.uniform(-1, 1, width) * reach * self.radius
        return Standardised(ReLU(directions, offsets), samples.centre, samples.scale)

    def regress(self, samples: Samples, rng: np.random.Generator) -> Regression:
        features = self.layer(samples, rng)
        equations = NormalEquations.stream(features, samples.states, samples.labels)
        ridge = _RIDGE / samples.span if self.ridge is None else self.ridge
        weights = equations.solve(ridge)
        drift = replace(features, inner=Expansion(features.inner, weights))

        def precision() -> Precision:
            root = equations.inverse_root(ridge)
            return Precision(features, [root], shrinkage=np.diag(root.T @ equations.gram @ root).mean())

        return Regression.of(drift, equations, weights, samples.step, precision)
