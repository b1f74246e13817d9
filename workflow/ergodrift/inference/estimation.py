"""From starting values to estimates: the maximum, its correction by simulation, and its covariance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ergodrift.errors import ComputationError, InputError
from ergodrift.inference.correction import corrected, is_needed
from ergodrift.inference.likelihood import Evaluation, Likelihood
from ergodrift.inference.scoring import Information, maximise
from ergodrift.models.estimates import QUANTILE, Estimates, Score
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array

# A longer record is first fitted on this many rows, where the early passes cost little.
_PILOT_ROWS = 2**14
# A start is far off if its rate times the step is over the first, or a sample misses it by the second.
_PLATEAU, _FAR, _FIRST_ROWS = 3.0, 100.0, 2**11
_EQUAL = 1e-4  # in log-likelihood


@dataclass(frozen=True)
class Result:
    theta: Array
    # Rows of one standard deviation each, whose outer products sum to the covariance of θ.
    factors: Array
    estimates: Estimates
    score: Score
    # The largest change that the correction made, in standard errors, or None if none was needed.
    correction: float | None


def estimate(likelihood: Likelihood, start: Array, names: Sequence[str], seed: int) -> Result:
    record, theta = likelihood.record, start
    likelihood.adapt(theta)
    if (nearer := _nearer_start(likelihood, start)) is not None:
        likelihood.adapt(theta := nearer)
    if len(record) > 4 * _PILOT_ROWS or likelihood.observed < likelihood.family.dimension:
        pilot = maximise(likelihood, theta, record[:_PILOT_ROWS])
        # Part of a record may leave a parameter open, and the prior of hidden variables depends on θ.
        if not (pilot.unsettled.any() or Information.of(pilot.found.information).undetermined.any()):
            likelihood.adapt(theta := pilot.theta)
    theta, found, unsettled = maximise(likelihood, theta)
    if likelihood.observed < likelihood.family.dimension and not unsettled.any():
        likelihood.adapt(theta)  # So that no trace of the start is left in the prior.
        theta, found, unsettled = maximise(likelihood, theta)
    if unsettled.any():
        moving = ", ".join(
            f"{names[k]} (at {theta[k]:.3g})"
            for k in np.flatnonzero(unsettled > unsettled.max() / 3).tolist()
        )
        raise ComputationError(
            f"model: the fit did not converge. The likelihood still rises with {moving}. Give other starting "
            "values, or fix a parameter that the data cannot determine."
        )
    theta, found = _with_signs_of(start, theta, found, likelihood)
    information = Information.of(found.information)
    inverse = (root := information.root()) @ root.T
    # White's sandwich, which needs only the innovations' means and variances to be right.
    covariance, correction = inverse @ found.variability @ inverse, None
    if is_needed(likelihood, theta):
        try:
            better = corrected(likelihood, theta, found, seed)
        except ComputationError as error:
            raise ComputationError(
                "model: the step between samples is too long, or their error too large, for this equation. "
                f"The state spreads over its nonlinearity, and {error}. Use samples that are closer together."
            ) from None
        covariance = (1 + better.noise) * better.response @ covariance @ better.response.T
        correction = float((np.abs(better.theta - theta) / np.sqrt(np.diag(covariance) + 1e-300)).max())
        theta = better.theta
    errors = np.sqrt(np.maximum(np.diag(covariance), 0))
    table = np.array([theta, errors, *(theta + side * QUANTILE * errors for side in (-1, 1))])
    # The last are variances of measurement errors, and are given as standard deviations.
    variances = table[:, len(likelihood.family.names) :]
    variances[:] = np.sqrt(np.maximum(variances, 0))
    variances[1] = (variances[3] - variances[2]) / (2 * QUANTILE)
    table[:, information.undetermined] = np.nan
    score = Score(found.log_likelihood, len(information.values), record.count, record.digest)
    factors = ConstantNoise.from_diffusion(covariance).matrix.T
    return Result(theta, factors, Estimates(tuple(names), *table), score, correction)


def _nearer_start(likelihood: Likelihood, start: Array) -> Array | None:
    """Far from its maximum the likelihood has plateaus, as where samples would be independent.

    That of single Euler steps has none, so its maximum replaces starting values that are far off.
    """
    record = likelihood.record[:_FIRST_ROWS]
    if likelihood.rates(start).stiffness * likelihood.record.mean_wait < _PLATEAU:
        found = likelihood(start, record)
        if (
            not found.is_finite
            or Information.of(found.information).distance(found.score) < _FAR * record.count
        ):
            return None
    try:
        euler = maximise(likelihood.as_chain(), start, record)
    except InputError:  # One Euler step gives some measured variable no noise.
        return None
    return None if euler.unsettled.any() else euler.theta


def _with_signs_of(
    start: Array, theta: Array, found: Evaluation, likelihood: Likelihood
) -> tuple[Array, Evaluation]:
    """σ and −σ are one model, and a long step can cross from one to the other. The user's sign stands."""
    crossed = np.flatnonzero(start * theta < 0)
    for chosen in [crossed] * (len(crossed) > 1) + list(crossed):
        mirrored = theta.copy()
        mirrored[chosen] = np.copysign(theta, start)[chosen]
        if (there := likelihood(mirrored)).log_likelihood > found.log_likelihood - _EQUAL:
            theta, found = mirrored, there
    return theta, found
