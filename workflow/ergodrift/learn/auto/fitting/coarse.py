"""What the trapezoid rule misses when much happens between two samples, or a wall is hit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ergodrift.learn.auto.fitting.coefficients import Coefficients
from ergodrift.learn.auto.forms.evidence import Mask
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.models.parts import Array

# In units of the drift's own correlation time. The rule's error is about a twelfth of the square.
COARSE, TOO_COARSE, HOPELESS = 0.2, 1.2, 2.0
_SUBSTEP, _FEWEST, _MOST = 0.06, 6, 24


def coarseness(coefficients: Coefficients, steps: Steps) -> float:
    """The step in units of the time in which the drift along the path forgets itself, for the fastest one."""
    steps = steps.pilot(2**15)
    start, weights = steps.at(0), steps.durations()[:, 0]
    before, after = coefficients.drift_at(start), coefficients.drift_at(steps.at(1))
    flicker = (coefficients.flicker(start) ** 2).sum(axis=0).mean(axis=0)
    change = np.average((after - before) ** 2, axis=0, weights=weights) / 2 - flicker
    spread = (before.var(axis=0) + after.var(axis=0)) / 2 - flicker
    varies = spread > 1e-12 * (before**2).mean(axis=0)
    return float(-np.log1p(-np.clip((change[varies] / spread[varies]).max(initial=0), 0, 0.99)))


class Excess(NamedTuple):
    """For each step, unbiased guesses at E r, and at E rrᵀ beyond the rule's value, for its residual r."""

    mean: Array
    square: Array


@dataclass(frozen=True)
class SimulatedBias:
    """Runs the fitted model over each step of the data, from where the data were, and applies the rule.

    The model's noise is known along these runs and can be left out of the rule's error. Two mirrored runs
    then give that error with a small fraction of the data's own scatter. The engine is not used: each path
    has its own step, and its reflection would bias the drift beside a wall by some 7% at these steps.
    """

    model: Coefficients
    coarseness: float | None  # None if the steps are fine, and only the walls matter.
    limits: tuple[Array, Array]
    walls: Array
    diffusive: Mask  # The variables that have noise.
    seed: int

    def __call__(self, steps: Steps) -> Excess:
        count = 1
        if self.coarseness is not None:
            count = int(np.clip(self.coarseness / _SUBSTEP, _FEWEST, _MOST)) * (1 + (steps.times is not None))
        runs = [self._run(steps, count, sign) for sign in (1, -1)]
        return Excess(*((a + b) / 2 for a, b in zip(*runs, strict=True)))

    def _run(self, steps: Steps, count: int, sign: int) -> Excess:
        model, mixing, rng = (
            self.model,
            self.model.mixing(),
            np.random.default_rng((self.seed, steps.rows[0])),
        )
        # Each variable gets the same draws in whichever column it stands, and whichever way its axis points.
        signs = np.where(((model.sample - model.sample.mean(axis=0)) ** 3).sum(axis=0) < 0, -sign, sign)
        order = np.argsort(np.argsort(model.typical / model.drift_space.scale**2))
        x, step = np.clip(steps.at(0), *self.limits), steps.durations() / count
        drift, variance = model.drift_at(x), model.variances_at(x)
        # The fine rule less the coarse one gives each end the weight −(count − 1)/2.
        missed, missed_variance, noise = (1 - count) / 2 * drift, (1 - count) / 2 * variance, np.zeros_like(x)
        free = x  # As in the engine, the drift has to repay a step across a bound that is no wall.
        pushed = np.zeros_like(x)
        for k in range(count):
            kick = np.sqrt(variance * step) * mixing(x, signs * rng.standard_normal(x.shape)[:, order])
            kick *= self.diffusive
            move = drift * step + kick
            if np.isfinite(self.walls).any():
                push = self._push(x, move, variance * step * rng.standard_exponential(x.shape)[:, order])
                move, pushed = move + push, pushed + push
            free, noise = free + move, noise + kick
            x = np.clip(free, *self.limits)
            drift, variance = model.drift_at(x), model.variances_at(x) if model.varies.any() else variance
            weight = 1 if k < count - 1 else (1 - count) / 2
            missed, missed_variance = missed + weight * drift, missed_variance + weight * variance
        missed = missed * step + pushed
        square = missed[:, :, None] * (noise + missed / 2)[:, None, :]
        square += square.mT.copy()
        diagonal = np.arange(x.shape[1])
        square[:, diagonal, diagonal] += missed_variance * step
        # The variance of a noiseless variable's residuals is kept whole, as the weight of its steps.
        return Excess(missed, square * np.outer(self.diffusive, self.diffusive))

    def _push(self, x: Array, move: Array, depth: Array) -> Array:
        """What the walls add to a move, from the extreme of its Brownian bridge (Lépingle, 1995)."""
        middle, half = x + move / 2, np.sqrt(move**2 + 2 * depth) / 2
        return np.maximum(self.walls[0] - middle + half, 0) - np.maximum(middle + half - self.walls[1], 0)


def exact_linear(matrix: Array, diffusion: Array, step: float) -> tuple[Array, Array, Array]:
    """From the rule's estimates for a linear SDE: the gain G of its drift, the gain of its errors, and σσᵀ.

    The rule finds B = (2/δ) tanh(Aδ/2), so A = GB with G = artanh(Bδ/2)/(Bδ/2). Both estimates keep the
    state's covariance P: BP + PBᵀ + diffusion = 0 = AP + PAᵀ + σσᵀ.
    """
    values, vectors = np.linalg.eig(matrix * step / 2)
    # A mode that is forgotten within one step has no rate to be found. It gets a large one.
    values = np.where(values.imag == 0, np.clip(values.real, -0.98, 0.98), values).astype(complex)
    values = np.where(np.abs(values) < 1e-6, -1e-6, values)
    exact, inverse = np.arctanh(values), np.linalg.pinv(vectors)
    rule = np.linalg.diagonal(inverse @ matrix @ vectors) * step / 2
    rule = np.where(np.abs(rule) < 1e-6, values, rule)
    sums = rule[:, None] + rule.conj()
    ratios = np.divide(exact[:, None] + exact.conj(), sums, out=np.ones_like(sums), where=np.abs(sums) > 1e-9)
    modal = ratios * (inverse @ diffusion @ inverse.conj().T)
    gain, slope = ((vectors * factor) @ inverse for factor in (exact / rule, 1 / (1 - values**2)))
    return gain.real, slope.real, (vectors @ modal @ vectors.conj().T).real
