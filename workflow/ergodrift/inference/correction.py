"""Bias correction by simulation: what the filter's Gaussian closure, a wall or a bound does to an estimate.

At the right θ, the model's own records give the score the mean that the data give it, which is zero at the
first estimate (Gallant and Tauchen's indirect inference). Only the simulator has to be exact.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ergodrift.engine.instrument import Instrument
from ergodrift.errors import ComputationError, DivergenceError, InputError
from ergodrift.inference.likelihood import Evaluation, Likelihood
from ergodrift.inference.measurements import Measurements
from ergodrift.inference.scoring import Information
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array

# The step times the drift's rate below which whole, exact samples leave the closure no error.
_FINE = 0.02
# A track's burn-in, in the drift's time scales, and at most in its own length.
_SETTLING, _LONGEST = 20, 10
_OUT_OF_REACH = 6  # standard deviations
_FEWEST_RECORDS, _MOST_RECORDS, _SIMULATED_ROWS, _MOST_ROWS, _SUBSTEPS = 16, 128, 2**17, 2**16, (32, 512)
# In standard errors: a bias that one more step of Newton's method removes, and the probes of its slope.
_SETTLED, _FARTHEST_PROBE = 1.0, 8.0
# In the errors of a single sample: a bias so slight that estimates follow the parameters one to one.
_SLIGHT = 0.03
# Outside this range of responses, the first estimate says too little of θ to be corrected.
_WEAKEST, _STRONGEST, _ROUNDS = 0.3, 3.0, 6


@dataclass(frozen=True)
class Correction:
    theta: Array
    # Maps an error of the first estimate to that of θ.
    response: Array
    # The share of that error's variance which the simulation adds.
    noise: float


def is_needed(likelihood: Likelihood, theta: Array) -> bool:
    family, record, observation = likelihood.family, likelihood.record, likelihood.observation(theta)
    if likelihood.chain or (family.is_linear and not family.angles):
        return False
    whole = likelihood.observed == family.dimension and np.isfinite(record.values).all()
    exact = whole and not (observation.noise.any() or observation.exposure)
    local = likelihood.rates(theta)
    return (
        not exact
        or _has_walls(likelihood, theta)
        or bool(record.mean_wait * max(local.drift, local.spreading) > _FINE)
    )


def _has_walls(likelihood: Likelihood, theta: Array) -> bool:
    """Whether a reflecting bound lies within the data's reach."""
    distances = np.abs(likelihood.model(theta).mirrors - likelihood.centre)
    return bool((distances < _OUT_OF_REACH * likelihood.scales).any())


def corrected(likelihood: Likelihood, first: Array, found: Evaluation, seed: int) -> Correction:
    """Raises `ComputationError` if no θ gives records on which the filter finds `first`."""
    root = Information.of(found.information).root()
    simulator, identity = Simulator(likelihood, first, seed), np.eye(root.shape[1])

    def bias(z: Array) -> Array:
        """How far the filter would move from `first` on records of first + root·z, in standard errors."""
        own = likelihood(first, simulator.records(np.maximum(first + root @ z, likelihood.lower)))
        if not own.is_finite:
            raise ComputationError("its own records have no likelihood")
        return np.linalg.lstsq(root.T @ own.information @ root, root.T @ own.score)[0]

    size, chance = np.sqrt(len(likelihood.record)), 2 * np.sqrt(len(identity) * simulator.noise)
    try:
        z, response = np.zeros(len(identity)), identity
        if np.linalg.norm(left := bias(z)) > max(_SETTLED, _SLIGHT * size) + chance or _has_walls(
            likelihood, first
        ):
            left, probe = bias(z := -left / 2), np.clip(_SLIGHT * size, 1, _FARTHEST_PROBE)
            response = np.column_stack([(bias(z + probe * unit) - left) / probe for unit in identity])
            strengths = np.linalg.svd(response, compute_uv=False)
            if not _WEAKEST < strengths.min() <= strengths.max() < _STRONGEST:
                raise ComputationError("its estimates hardly follow its parameters")
        for rounds_left in range(_ROUNDS, -1, -1):
            if np.linalg.norm(left) < _SETTLED + chance:
                break
            if not rounds_left:
                raise ComputationError("the correction does not settle")
            left = bias(z := z - np.linalg.solve(response, left))
    except (DivergenceError, InputError):
        raise ComputationError("its own records diverge") from None
    theta = np.maximum(first + root @ (z - np.linalg.solve(response, left)), likelihood.lower)
    return Correction(theta, root @ np.linalg.solve(response, root.T @ found.information), simulator.noise)


class Simulator:
    """Records like the data's, or like their first part. All θ get the same steps and random numbers."""

    def __init__(self, likelihood: Likelihood, theta: Array, seed: int, count: int | None = None) -> None:
        whole = likelihood.record
        self._likelihood, self._seed = likelihood, seed
        self._record = record = whole[: max(_MOST_ROWS, len(whole) // 8)]
        self._count = count or int(np.clip(_SIMULATED_ROWS // len(record), _FEWEST_RECORDS, _MOST_RECORDS))
        self.noise = len(whole) / (self._count * len(record))
        # The chain's own bias has to be small beside the standard errors.
        resolution, span = max(0.5 / np.sqrt(len(whole)), 1e-3), float(np.median(record.spans))
        pace = likelihood.rates(theta).pace(record.duration)
        self._step = span / np.clip(np.ceil(span * pace / min(resolution, 0.02)), *_SUBSTEPS)
        # The prior of hidden variables is an approximation too. A track that begins late shows its bias.
        hidden, tracks = likelihood.observed < likelihood.family.dimension, np.isinf(record.waits).sum()
        settling = min(
            _SETTLING / (likelihood.rates(theta).drift or 1 / span), _LONGEST * record.duration / tracks
        )
        self._burn_in = int(settling / self._step) * bool(
            hidden and tracks > 1 and likelihood.release is None
        )

    def records(self, theta: Array) -> Measurements:
        likelihood, record, step = self._likelihood, self._record, self._step
        model, observation = likelihood.model(theta), likelihood.observation(theta)
        instrument, prior = (
            Instrument(model, observation, step, self._count, (self._seed, 1)),
            likelihood.prior(theta),
        )
        rng, starting = np.random.default_rng((self._seed, 2)), np.isinf(record.waits)
        windows = instrument.windows(record.spans / step)
        gaps = np.maximum(
            np.rint(np.where(starting, 0, record.waits) / step).astype(np.int64),
            np.maximum(windows, ~starting),
        )
        values = np.empty((self._count, *record.values.shape))
        for a, b in pairwise([*np.flatnonzero(starting), len(record)]):
            starts = _posterior_draws(prior, record.values[a], observation.noise, self._count, rng)
            ends = self._burn_in + np.cumsum(gaps[a:b])
            measured = instrument.measure(np.clip(starts, *model.limits), ends, windows[a:b])
            values[:, a:b] = np.moveaxis(measured, 0, -1)
        values[:, np.isnan(record.values)] = np.nan
        waits, spans = np.where(starting, np.inf, gaps * step), windows * step / (observation.exposure or 1)
        return Measurements(np.concatenate(values), np.tile(waits, self._count), np.tile(spans, self._count))


def _posterior_draws(
    prior: Array, sample: Array, noise: Array, count: int, rng: np.random.Generator
) -> Array:
    """States, given a track's first sample."""
    moments = prior.copy()
    for k in np.flatnonzero(np.isfinite(sample)):
        row = np.append(moments[k, :-1], moments[k, -1] - sample[k])
        moments -= np.outer(moments[:, k], row) / (moments[k, k] + noise[k] ** 2)
    root = ConstantNoise.from_diffusion(moments[:, :-1]).matrix
    return moments[:, -1] + rng.standard_normal((count, len(root))) @ root.T
