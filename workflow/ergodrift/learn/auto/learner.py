"""The `auto` learner."""

from typing import Literal

import numpy as np

from ergodrift.learn.auto.options import Options
from ergodrift.learn.learner import Regression
from ergodrift.learn.samples import Samples
from ergodrift.learn.spectral import Spectral
from ergodrift.learn.stationarity import doubt
from ergodrift.models.dynamics import Dynamics


class Auto(Options):
    """Chooses the model from the data."""

    method: Literal["auto"] = "auto"

    def regress(self, samples: Samples, rng: np.random.Generator) -> Regression:
        return Spectral().regress(samples, rng)

    def fit(self, samples: Samples, rng: np.random.Generator) -> Dynamics:
        model = super().fit(samples, rng)
        reason = doubt(samples.series) if samples.series else None
        model.notes.update(
            description="A kernel drift with constant noise.",
            family="kernel",
            stationary=reason is None,
            warnings=[reason] if reason else [],
            corrections=[],
            observed=model.dimension,
        )
        return model
