"""The bounds of Zhang, Harlim and Li, and of Nie and Wang. docs/theory.md states the corrections."""

from typing import NamedTuple

import numpy as np

from ergodrift.models.parts import Array


class Ergodicity(NamedTuple):
    """R and ρ of (1), and α and β of (2)."""

    constant: float
    rho: float
    alpha: float
    beta: float

    def perturbation_bound(self, gamma: float, lyapunov: Array, steps: Array) -> Array:
        """(4), for V(x) = `lyapunov`. It is infinite where γ ≥ 1 − α, because Proposition 2.1 then fails."""
        room = 1 - gamma - self.alpha
        kappa = np.maximum(lyapunov, self.beta / room if room > 0 else np.inf)
        return self.constant * (1 - self.rho**steps) * gamma * kappa / (1 - self.rho)

    def invariant_bound(self, gamma: float, lyapunov: Array, steps: Array) -> Array:
        """(5): the distance of the perturbed chain from the true invariant law."""
        return self.perturbation_bound(gamma, lyapunov, steps) + self.constant * self.rho**steps * lyapunov


def spectral_noise_bound(count: int, noise: float, risk: float) -> float:
    """(50), the second term of Proposition 4.1, for labels of variance `noise`, at confidence 1 − `risk`."""
    return float((1 + np.sqrt(8 * np.log(2 / risk) / count)) * noise)


def spectral_samples_needed(gap: Array, risk: float) -> Array:
    """The least N of Proposition 4.1, for a kernel with K(x, x) = 1 and λ_M − λ_{M+1} = `gap`."""
    return 128 * np.log(2 / risk) / gap**2


def network_estimation_bound(count: int, width: int, height: float, noise: float, risk: float) -> float:
    """Proposition 5.2 with the constants (68, 70), where `height` is K₂√(1 + D²).

    The covering number (67) is at least 1, so its logarithm is clamped at zero.
    """
    moment = 2 * max(height, np.sqrt(noise))
    first, second = 40 * height**2 + 240 * moment**2, 4 * (height + 8 * moment)
    radius = first * width / (second * np.log(2 / risk) * np.sqrt(count))
    entropy = width * max(np.log(4 * height / radius), 0)
    return float(first / np.sqrt(count) * (np.log(8 / risk**2) + entropy + width))


def spectral_lipschitz_bound(eigenvalues: Array, drift: Array, noise: Array, slopes: Array) -> float:
    """(57) for the worst component. `drift`, `noise` and the kernel's `slopes` L are given at the samples."""
    sizes = np.sqrt((drift**2).mean(axis=0)) + np.sqrt((noise**2).mean(axis=0))
    return float(np.linalg.norm(1 / eigenvalues) * sizes.max() * np.sqrt((slopes**2).mean()))


def network_lipschitz_bound(weights: Array, directions: Array) -> float:
    """‖W‖‖A‖_F of Section 5.3, for the worst component."""
    return float(np.linalg.norm(weights, axis=0).max() * np.linalg.norm(directions))


def layer_moments(dimension: int) -> tuple[float, float]:
    """μ_A and σ_A² of Proposition 5.3, for T = 1."""
    return dimension / (dimension + 2), 4 * dimension / ((dimension + 4) * (dimension + 2) ** 2)


def layer_tail_bound(deviations: Array, width: int, dimension: int) -> Array:
    """Proposition 5.3: the chance that ‖A‖_F² lies further than each of `deviations` from Mμ_A."""
    mean, variance = layer_moments(dimension)
    return 2 * np.exp(-(deviations**2) / (2 * width * variance + 2 / 3 * mean * deviations))


def risk_exponent(smoothness: float, capacity: float) -> float:
    """The power of γ(m) that bounds the excess risk in Nie and Wang's Theorem 1."""
    return 2 * smoothness / (capacity - capacity * smoothness + 2)
