"""The constants that follow from a model's form. Infinity stands for one that provably does not exist."""

import numpy as np
from scipy.linalg import solve_continuous_lyapunov

from ergodrift.learn.audit_slopes import norm, slope_bound
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise, StateNoise
from ergodrift.models.parts import Array
from ergodrift.models.tails import FADE, Guarded
from ergodrift.statistics.linear import affine_form

Constants = dict[str, float]
Quadratic = tuple[Array, Array]  # c and Q of V = 1 + (x − c)ᵀQ(x − c).


def proved_constants(
    dynamics: Dynamics, whitening: Array, truth: Dynamics | None
) -> tuple[Constants, Quadratic | None]:
    """Also V, where one is known. `consistency` is K₃ε."""
    drift, noise, d = dynamics.drift, dynamics.noise, dynamics.dimension
    everywhere, origin = np.full(d, np.inf), np.zeros((1, d))
    constants: Constants = {}
    function = None
    if drift.is_affine:
        matrix, offset = affine_form(drift, d)
        constants, function = _affine(matrix, offset, whitening)
        if truth is not None and truth.drift.is_affine:
            error = np.column_stack([matrix, offset]) - np.column_stack(affine_form(truth.drift, d))
            constants["consistency"] = norm(error)
    elif type(drift) is Guarded:
        constants, function = _guarded(drift)
    elif (slope := slope_bound(drift, -everywhere, everywhere, np.eye(d), np.eye(d))) < np.inf:
        constants = {"lipschitz": slope, "linear_growth": np.hypot(slope, np.linalg.norm(drift(origin)))}

    slope = 0.0 if isinstance(noise, ConstantNoise) else np.inf
    if isinstance(noise, StateNoise) and len(set(noise.positions)) == len(noise.positions):
        slope = slope_bound(noise.entries, -everywhere, everywhere, np.eye(len(noise.positions)), np.eye(d))
    growth = constants.pop("linear_growth", None)
    if slope < np.inf:
        constants["noise_lipschitz"] = slope
        if growth is not None:
            constants["linear_growth"] = max(growth, np.hypot(slope, np.linalg.norm(noise.sigma(origin))))
    if not isinstance(noise, ConstantNoise):
        constants = {name: value for name, value in constants.items() if not name.startswith("lyapunov")}
    elif function is not None:
        constants["lyapunov_offset"] += np.trace(function[1] @ dynamics.diffusion(origin)[0])
    if dynamics.bounds:  # Within bounds, a constant that fails on the whole space may still exist.
        constants = {name: value for name, value in constants.items() if value < np.inf}
    return constants, function


def decaying_quadratic(matrix: Array, whitening: Array) -> tuple[float, Array] | None:
    """A rate a and a Q with AᵀQ + QA ≤ −aQ, of order 1 on the data. None if A is not stable."""
    white = whitening.T @ matrix @ np.linalg.inv(whitening.T)
    eigenvalues = np.linalg.eigvals(white)
    if (rate := -eigenvalues.real.max()) <= 1e-12 * np.abs(eigenvalues).max():
        return None
    identity = np.eye(len(white))
    quadratic = solve_continuous_lyapunov((white + rate / 2 * identity).T, -identity)
    quadratic = (quadratic + quadratic.T) * (len(white) / 2 / np.trace(quadratic))
    return rate, whitening @ quadratic @ whitening.T


def _affine(matrix: Array, offset: Array, whitening: Array) -> tuple[Constants, Quadratic | None]:
    constants = dict.fromkeys(
        ["dissipativity_rate", "dissipativity_offset", "lyapunov_rate", "lyapunov_offset"], np.inf
    )
    constants |= {"lipschitz": norm(matrix), "linear_growth": norm(np.column_stack([matrix, offset]))}
    pulls, directions = np.linalg.eigh(-(matrix + matrix.T) / 2)
    if pulls[0] > 1e-14 * pulls[-1]:
        constants["dissipativity_rate"] = rate = pulls[0] / 2
        constants["dissipativity_offset"] = ((offset @ directions) ** 2 / (4 * (pulls - rate))).sum()
    if (decay := decaying_quadratic(matrix, whitening)) is None:
        return constants, None
    constants["lyapunov_rate"] = constants["lyapunov_offset"] = decay[0]
    return constants, (-np.linalg.solve(matrix, offset), decay[1])


def _guarded(drift: Guarded) -> tuple[Constants, Quadratic | None]:
    """In whitened coordinates u the drift is −κu + h, with ‖h‖ ≤ κ‖p(u)‖ + ‖inner‖ bounded."""
    region, rate = drift.region, drift.rate
    centre, to_white = region.centre, region.whitening.T
    if to_white.shape[0] != len(centre) or not rate > 0:
        return {}, None
    from_white = np.linalg.inv(to_white)
    lower, upper = np.minimum(region.lower, centre), np.maximum(region.upper, centre)
    radius = region.radius
    if len(centre) == 1:
        radius = norm(to_white * np.maximum(centre - lower, upper - centre))
    slope = slope_bound(drift.inner, lower, upper, to_white, from_white)
    # Taking away the outward part never lengthens the inner drift.
    largest = np.linalg.norm(to_white @ drift.inner(centre[None])[0]) + slope * radius
    if not largest < np.inf:
        return {}, None
    if len(centre) == 1:
        ends = drift.inner(np.array([region.lower, region.upper]))[:, 0] * [-1, 1]
        lipschitz = max(slope, rate + 2 * max(ends.max(), 0) * norm(to_white) / FADE)
    else:
        # Clipping to the box can stretch whitened distances, by the condition number without the units.
        stretch = np.linalg.cond(to_white / np.linalg.norm(to_white, axis=0))
        lipschitz = np.linalg.cond(to_white) * stretch * (slope + 2 * rate + 4 * largest / FADE)
    white_rest = largest + rate * radius
    rest = rate * np.linalg.norm(centre) + norm(from_white) * white_rest
    constants = {
        "lipschitz": lipschitz,
        "linear_growth": np.hypot(rate, rest),
        "dissipativity_rate": rate / 2,
        "dissipativity_offset": rest**2 / (2 * rate),
        "lyapunov_rate": rate,
        "lyapunov_offset": rate + white_rest**2 / rate,
    }
    return constants, (centre, to_white.T @ to_white)
