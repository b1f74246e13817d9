"""The likelihood of a model as it stands, whichever learner made it."""

from dataclasses import replace

import numpy as np

from ergodrift.engine.tables import tabulated
from ergodrift.errors import ComputationError
from ergodrift.inference.correlated_errors import with_correlated_errors
from ergodrift.inference.likelihood import Likelihood
from ergodrift.inference.measurements import Measurements
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.equation import MAX_FILTERED, Parametric
from ergodrift.models.estimates import Score
from ergodrift.series.record import Record
from ergodrift.statistics.linear import is_linear


def score_of(model: Dynamics, record: Record) -> Score:
    """Of a model that was learned from `record`. Cycles and trends shift the values, and so add no factor."""
    assert model.fit and model.fit.complexity is not None
    if model.fit.score:
        return model.fit.score
    if model.dimension > MAX_FILTERED:
        raise ComputationError(f"the likelihood takes models of up to {MAX_FILTERED} variables.")
    record, observation = replace(record, variables=model.variables[: model.observed]), model.observation
    quick, theta = tabulated(model), np.zeros(0)
    family = Parametric((), quick.drift, quick.noise, model.limits, model.angles, is_linear(model))
    measurements, held, white = (
        Measurements.of(record.without(observation)),
        np.zeros(model.observed, bool),
        observation,
    )
    if observation.noise_time:
        family, theta = (
            with_correlated_errors(family, model.observed),
            np.log([*observation.noise_time, *observation.noise]),
        )
        names, start = tuple(map(str, range(family.dimension))), np.append(model.start, 0 * observation.noise)
        quick, white = (
            Dynamics(names, *family.at(theta), start),
            replace(observation, noise=0 * observation.noise, noise_time=()),
        )
    likelihood = Likelihood(family, lambda _: quick, measurements, white, held, model.chain_step)
    likelihood.adapt(theta)
    if not np.isfinite(value := likelihood(theta).log_likelihood):
        raise ComputationError("the model gives some sample no variance, so it has no likelihood.")
    measured = Measurements.of(record.without(replace(observation, season=None, trend=None)))
    if observation.saturation:  # The chance of a clipped value cannot be compared with a density.
        measured = replace(
            measured, values=np.where(observation.sides(measured.values), np.nan, measured.values)
        )
    return Score(value, model.fit.complexity, measurements.count, measured.digest)
