"""Closed forms for an affine drift with constant noise, in any dimension."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm, matrix_balance, solve_continuous_lyapunov, solve_discrete_lyapunov

from ergodrift.arguments import LARGEST, SMALLEST
from ergodrift.errors import InputError, NoInvariantLawError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array, Field

_EPS = float(np.finfo(float).eps)
_LOST = 0.01


def is_linear(dynamics: Dynamics) -> bool:
    unbounded = np.isinf(dynamics.limits).all() and not dynamics.periods
    return bool(dynamics.drift.is_affine and isinstance(dynamics.noise, ConstantNoise) and unbounded)


def affine_form(field: Field, dimension: int) -> tuple[Array, Array]:
    """The matrix and offset of an affine field."""
    reach = 2.0**200  # So far out that no offset costs the matrix a digit.
    values = field.evaluate(np.vstack([np.zeros(dimension), reach * np.eye(dimension)]))
    return (values[1:] - values[0]).T / reach, values[0]


def decay_rates(eigenvalues: Array, step: float | None) -> Array:
    """How fast each mode of a generator decays: −Re λ, or −log|1 + δλ|/δ for the chain."""
    if step is None:
        return -eigenvalues.real
    change = 2 * step * eigenvalues.real + np.abs(step * eigenvalues) ** 2
    return -np.log1p(np.maximum(change, _EPS - 1)) / (2 * step)


def whole_steps(times: Array, step: float) -> tuple[Array, Array]:
    """Each time as a number of whole steps, and the fraction of a step that is left."""
    whole = np.floor(times / step + 1e-9)
    return whole, np.maximum(times / step - whole, 0)


@dataclass(frozen=True)
class GaussianLaw:
    """The invariant law of a linear SDE, or of its chain at `step`."""

    matrix: Array
    mean: Array
    covariance: Array
    step: float | None
    gap: float
    rounding: float  # The relative error that floating point may leave.

    def propagator(self, time: float) -> Array:
        """E[X(time) − mean | X(0)] = propagator · (X(0) − mean)."""
        if self.step is None:
            return expm(time * self.matrix)
        identity, change = np.eye(len(self.mean)), self.step * self.matrix
        whole, rest = whole_steps(np.array(time), self.step)
        return np.linalg.matrix_power(identity + change, int(whole)) @ (identity + rest * change)

    def lagged(self, times: Sequence[float]) -> Array:
        """Cov(X(t), X(0)), of shape `(times, d, d)`."""
        return np.stack([self.propagator(time) @ self.covariance for time in times])

    def curve(self, delays: Array, readout: Array) -> Array:
        """The autocovariance of `readout · X` at even delays from 0, of shape `(channels, delays)`."""
        if self.step is not None and whole_steps(delays[1], self.step)[1] > 1e-9:
            return np.stack([((readout @ self.lagged([t])[0]) * readout).sum(axis=1) for t in delays], axis=1)
        advance, state, columns = self.propagator(delays[1]), self.covariance @ readout.T, []
        for _ in delays:
            columns.append((readout.T * state).sum(axis=0))
            state = advance @ state
        return np.stack(columns, axis=1)


def gaussian_law(dynamics: Dynamics, step: float | None = None) -> GaussianLaw:
    with np.errstate(all="ignore"):
        matrix, offset = affine_form(dynamics.drift, dynamics.dimension)
        diffusion = dynamics.diffusion(dynamics.start[None])[0]
    for name, size in ("drift", np.abs(matrix).max()), ("noise", np.abs(diffusion).max()):
        if size and not SMALLEST**3 < size < LARGEST**3:
            raise InputError(
                f"{name}: it is too large or too small to compute with. Write it in other units."
            )
    # Balancing takes out the units, which would otherwise cost the small variables their digits.
    balanced, (scale, _) = matrix_balance(matrix, permute=False, separate=True)
    eigenvalues = np.linalg.eigvals(balanced)
    resolution = 100 * _EPS * np.abs(eigenvalues).max()
    if (growth := eigenvalues.real.max()) >= -resolution:
        cause = (
            f"grows at the rate {growth:.3g}" if growth > resolution else "is undamped, as a random walk is"
        )
        raise NoInvariantLawError(
            f"drift: a mode {cause}, so no invariant law exists. Add a restoring force."
        )
    if (gap := decay_rates(eigenvalues, step).min()) <= resolution:
        limit = (-2 * eigenvalues.real / np.abs(eigenvalues) ** 2).min()
        raise NoInvariantLawError(
            f"step: the Euler–Maruyama chain is unstable at {step:g}, so it has no invariant law. "
            f"Use a step well below {limit:.3g}."
        )
    units = np.outer(scale, scale)
    diffusion /= units
    rounding = (resolution + (0 if step is None else 10 * _EPS / step)) / gap
    if step and rounding > _LOST > resolution / gap:
        raise InputError(
            f"step: {step:g} is lost in rounding beside the model's time scale, {1 / gap:.3g}. Leave it out "
            "for the SDE itself."
        )
    if step is None:
        covariance = solve_continuous_lyapunov(balanced, -diffusion)
    else:
        covariance = solve_discrete_lyapunov(np.eye(len(scale)) + step * balanced, step * diffusion)
    mean = -scale * np.linalg.solve(balanced, offset / scale)
    return GaussianLaw(matrix, mean, units * (covariance + covariance.T) / 2, step, float(gap), rounding)
