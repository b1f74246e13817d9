"""Linear SDEs by matrix exponentials and a textbook Kalman filter, written apart from the package."""

import numpy as np
from scipy import linalg, stats


class Linear:
    """dX = A(X − mean) dt + σ dW, whose first `observed` variables are measured."""

    def __init__(self, matrix, mean, sigma, observed, error=0.0, exposure=0.0):
        self.matrix, self.mean, self.diffusion = np.array(matrix), np.array(mean), sigma @ np.transpose(sigma)
        self.observed, self.error, self.exposure = observed, np.broadcast_to(error, observed), exposure
        self.stationary = linalg.solve_continuous_lyapunov(self.matrix, -self.diffusion)

    def transition(self, wait, span):
        """From a state to (the next state, its sample without error): the map and the covariance."""
        d, window = len(self.mean), self.exposure * span
        before, spread = _van_loan(self.matrix, self.diffusion, wait - window)
        lift = np.vstack([np.eye(d), np.zeros((self.observed, d)) if window else np.eye(d)[: self.observed]])
        if not window:
            return lift @ before, lift @ spread @ lift.T
        joint = np.pad(
            np.vstack([self.matrix, np.eye(d)[: self.observed] / window]), ((0, 0), (0, self.observed))
        )
        during, added = _van_loan(joint, np.pad(self.diffusion, (0, self.observed)), window)
        return during @ lift @ before, during @ lift @ spread @ lift.T @ during.T + added

    def simulate(self, times, spans, rng):
        d, rows = len(self.mean), []
        x = rng.multivariate_normal(0 * self.mean, self.stationary)
        for wait, span in zip(np.append(spans[0], np.diff(times)), spans, strict=True):
            forward, spread = self.transition(wait, span)
            x, sample = np.split(
                rng.multivariate_normal(forward @ x, spread, method="eigh", check_valid="ignore"), [d]
            )
            rows.append(self.mean[: self.observed] + sample + self.error * rng.standard_normal(self.observed))
        return np.array(rows)

    def log_likelihood(self, times, spans, values):
        """Of one track, given its first row."""
        d, terms = len(self.mean), []
        mean, covariance = 0 * self.mean, self.stationary
        for wait, span, row in zip(np.append(spans[0], np.diff(times)), spans, values, strict=True):
            forward, spread = self.transition(wait, span)
            mean, covariance = forward @ mean[:d], forward @ covariance[:d, :d] @ forward.T + spread
            if len(seen := np.flatnonzero(np.isfinite(row))):
                innovation = (row - self.mean[: self.observed])[seen] - mean[d + seen]
                variance = covariance[np.ix_(d + seen, d + seen)] + np.diag(self.error[seen] ** 2)
                terms.append(stats.multivariate_normal(cov=variance).logpdf(innovation))
                gain = covariance[:, d + seen] @ np.linalg.inv(variance)
                mean, covariance = mean + gain @ innovation, covariance - gain @ variance @ gain.T
        return sum(terms[1:])


def _van_loan(matrix, diffusion, time):
    d, pieces = len(matrix), int(np.log2(1 + time * np.abs(matrix).max())) + 1
    whole = linalg.expm(np.block([[-matrix, diffusion], [0 * matrix, matrix.T]]) * time / 2**pieces)
    forward, spread = whole[d:, d:].T, whole[d:, d:].T @ whole[:d, d:]
    for _ in range(pieces):
        forward, spread = forward @ forward, forward @ spread @ forward.T + spread
    return forward, spread
