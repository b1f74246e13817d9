"""Linear models with hidden variables, fitted to the record's autocovariances.

Those of a linear SDE are known exactly at any lag, so no step is too coarse, and a model that is only
nearly right is still fitted to what it will be used for. The work is in standard deviations and samples.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm, logm, solve_continuous_lyapunov
from scipy.optimize import least_squares

from ergodrift.learn.auto.record.steps import Indices, Steps
from ergodrift.models.parts import Array

MOST_OBSERVED = 4
_FADED, _LAG_RATIO, _BLOCKS, _SPANS = 0.15, 1.2, 24, 50
# A model fits if no correlation is off by more than this, plus three standard errors.
_MISFIT = 0.02
_FASTEST = 10.0


class System(NamedTuple):
    """The drift matrix, σσᵀ, and the variances of the measurement noise."""

    matrix: Array
    diffusion: Array
    error: Array

    def covariances(self, lags: Indices) -> Array:
        """(lag, i, j): Cov(xᵢ(lag), xⱼ(0)) as measured. It is large if the system is unstable or too fast."""
        d = len(self.error)
        rates = np.linalg.eigvals(self.matrix)
        if rates.real.max() >= 0 or np.abs(rates).max() > _FASTEST or np.abs(rates.imag).max() > np.pi:
            return np.full((len(lags), d, d), 1e3)
        # Not by eigenvectors: fits often end at two equal rates, where those lose every digit.
        found = np.tile(solve_continuous_lyapunov(self.matrix, -self.diffusion)[:, :d], (len(lags), 1, 1))
        power = expm(self.matrix)
        for bit in range(int(lags.max()).bit_length()):
            found, power = np.where((lags >> bit & 1)[:, None, None], power @ found, found), power @ power
        return found[:, :d] + (lags == 0)[:, None, None] * np.diag(self.error)


@dataclass(frozen=True)
class Hidden:
    """In the user's units, with the observed variables first. The factors are those of its covariance."""

    kind: str
    system: System
    mean: Array
    scale: Array
    matrix_factors: Array
    diffusion_factors: Array
    mean_factors: Array
    misfit: float
    fits: bool
    complexity: int  # The number of parameters, but for those of the measurement.


def looks_gaussian(steps: Steps) -> bool:
    """Whether skewness and excess kurtosis are small, or within what chance allows in a short record."""
    sample = steps.sample()
    z = (sample - sample.mean(axis=0)) / sample.std(axis=0)
    shapes = np.hstack([z**3 - 3 * z, z**4 - 6 * z**2 + 3])
    blocks = np.array([block.mean(axis=0) for block in np.array_split(shapes, min(12, len(z)))])
    return bool((np.abs(blocks.mean(axis=0)) < 0.25 + 3 * blocks.std(axis=0) / np.sqrt(len(blocks))).all())


def fit_hidden(steps: Steps, kinds: Sequence[str], noisy: bool) -> Hidden | None:
    """The first of `kinds`, unless a later one fits far better. None if correlations do not fade."""
    pilot = steps.pilot(2**20)
    states = pilot.at(0)
    mean, scale, d = states.mean(axis=0), states.std(axis=0), steps.dimension
    lags, blocks = _covariances(pilot, mean, scale)
    data = blocks.mean(axis=0)
    if len(lags) < 4 or np.linalg.diagonal(data).min(axis=0).max() > 0.8:
        return None
    weighted = _weighting(blocks)
    best = None
    for rank, kind in enumerate(kinds):
        build, starts = _FORMS[kind](lags, data, noisy)
        for start in starts:
            result = least_squares(
                lambda p, build=build: weighted(build(p).covariances(lags) - data), start, max_nfev=60
            )
            if best is None or result.cost * 4**rank < best[0] * (1 - 1e-3):
                best = result.cost * 4**rank, kind, build, result
    assert best is not None
    _, kind, build, result = best
    system, root = build(result.x), np.sqrt(len(blocks) * (len(blocks) - 1))
    gaps = np.abs(system.covariances(lags) - data)
    if gaps.max() > 100:
        return None
    # Each block of the record pulls the parameters its own way.
    pulls = np.array([weighted(block - data) for block in blocks]) @ np.linalg.pinv(result.jac, 1e-3).T / root
    nudged = [build(result.x + 1e-6 * pull) for pull in pulls]
    means = np.array([block.mean(axis=0) for block in np.array_split(states, len(blocks))])
    scale = scale * np.sqrt(
        np.diag(data[0]) / np.diag(system.covariances(lags[:1])[0])
    )  # Keep the variances.
    error = np.where(system.error > 0.05 * np.diag(data[0] - data[1]), system.error, 0)
    units = np.append(scale, scale / steps.step)
    for_matrix, for_diffusion = units[:, None] / units / steps.step, np.outer(units, units) / steps.step
    return Hidden(
        kind,
        System(system.matrix * for_matrix, system.diffusion * for_diffusion, error * scale**2),
        np.append(mean, np.zeros(d)),
        units,
        np.array([other.matrix - system.matrix for other in nudged]) * 1e6 * for_matrix,
        np.array([other.diffusion - system.diffusion for other in nudged]) * 1e6 * for_diffusion,
        np.pad((means - mean) / root, ((0, 0), (0, d))),
        float(gaps.max()),
        bool((gaps < _MISFIT + 3 * blocks.std(axis=0) / np.sqrt(len(blocks))).all()),
        len(result.x) + d * (not noisy),
    )


def _weighting(blocks: Array) -> Callable[[Array], Array]:
    """Whitens gaps between covariances by their sampling error, and by the misfit of any model."""

    def changes(covariances: Array) -> Array:
        return np.concatenate([covariances[:1], covariances[1:] - covariances[0]]).ravel()

    data = blocks.mean(axis=0)
    moved = np.maximum.accumulate(np.linalg.diagonal(data[0] - data), axis=0).clip(1e-12)
    moved[0] = 1
    allowed = 1.5 * _MISFIT * np.sqrt(np.sqrt(moved[:, :, None] * moved[:, None, :])).ravel()
    scatter = np.array([changes(block - data) for block in blocks]) / (len(blocks) * allowed)
    _, sizes, directions = np.linalg.svd(scatter, full_matrices=False)
    whitening = np.eye(len(allowed)) - directions.T * (1 - (1 + sizes**2) ** -0.5) @ directions
    return lambda gaps: whitening @ (changes(gaps) / allowed)


def _covariances(steps: Steps, mean: Array, scale: Array) -> tuple[Indices, Array]:
    """Lags up to where the correlations fade or the record no longer pins them, and (block, lag, i, j)."""
    ends = steps.edges[np.searchsorted(steps.edges, steps.rows, "right")]
    now = (steps.at(0) - mean) / scale
    count = int(np.clip(len(steps) // 20, 4, _BLOCKS))
    firsts = np.linspace(0, len(steps), count + 1).astype(int)[:-1]
    square = np.add.reduceat(now[:, :, None] * now[:, None, :], firsts) * (count / len(steps))
    lags, blocks, sizes = [0], [square], [1.0]
    while max(sizes[-4:]) > _FADED or len(lags) < 6:
        lag = max(lags[-1] + 1, int(lags[-1] * _LAG_RATIO))
        if lag > max(6, len(steps) / _SPANS) or (inside := steps.rows + lag < ends).mean() < 0.05:
            break
        # C(lag) = C(0) + E[(x₊ − x)xᵀ]. The symmetric part comes from squares, which have no end effects.
        later = (steps.values[np.where(inside, steps.rows + lag, steps.rows)] - mean) / scale
        change = later - now
        turning = change[:, :, None] * now[:, None, :]
        products = (turning - turning.mT - change[:, :, None] * change[:, None, :]) / 2
        blocks.append(square + np.add.reduceat(products, firsts) * (count / inside.sum()))
        lags.append(lag)
        sizes.append(np.abs(blocks[-1].mean(axis=0)).max())
    return np.array(lags), np.stack(blocks, axis=1)


Form = tuple[Callable[[Array], System], list[Array]]


def _second_order(lags: Indices, data: Array, noisy: bool) -> Form:
    """dx = v dt, dv = (−Kx − Γv) dt + σ dW. Parameters are scaled by the typical frequency."""
    d = data.shape[1]
    speeds = 2 * data[0] - data[1] - data[1].T
    rate, zero = np.sqrt(np.trace(speeds) / d), np.zeros((d, d))

    def build(p: Array) -> System:
        stiffness, friction = p[: 2 * d * d].reshape(2, d, d)
        matrix = np.block([[zero, np.eye(d)], [-(rate**2) * stiffness, -rate * friction]])
        noise, error = np.split(p[2 * d * d :], [d * (d + 1) // 2])
        diffusion = np.block([[zero, zero], [zero, rate**3 * _square(noise, d)]])
        return System(matrix, diffusion, rate**2 * error**2 if noisy else np.zeros(d))

    stiffness = speeds @ np.linalg.pinv(data[0]) / rate**2
    starts = [
        np.concatenate(
            [
                stiffness.ravel(),
                damping * np.eye(d).ravel(),
                _root(2 * damping * speeds / rate**2),
                np.full(d * noisy, 0.05),
            ]
        )
        for damping in (0.3, 2.5)
    ]
    return build, starts


def _coloured(lags: Indices, data: Array, noisy: bool) -> Form:
    """dx = (Ax + η) dt + σ dW, where each η relaxes at its own rate."""
    d = data.shape[1]
    k = 1 + int(np.argmax(np.linalg.diagonal(data[1:]).min(axis=1) < 0.6))
    slow = np.real(logm(data[k] @ np.linalg.pinv(data[0]) + 1e-9 * np.eye(d))) / lags[k]
    rate = float(np.clip(np.abs(rates := np.linalg.eigvals(slow)).mean(), 1e-6, 1))
    slow = (slow - max(rates.real.max() + 0.05 * rate, 0) * np.eye(d)) / rate
    zero, edges = np.zeros((d, d)), np.cumsum([d * d, d, d * (d + 1) // 2, d * (d + 1) // 2])

    def build(p: Array) -> System:
        matrix, logs, white, coloured, error = np.split(p, edges)
        fading = np.exp(np.clip(logs, -20, 20))
        matrix = np.block([[rate * matrix.reshape(d, d), np.eye(d)], [zero, -rate * np.diag(fading)]])
        hidden = rate**3 * np.outer(fading, fading) * _square(coloured, d)
        diffusion = np.block([[rate * _square(white, d), zero], [zero, hidden]])
        return System(matrix, diffusion, rate * error**2 if noisy else np.zeros(d))

    half = _root(-(slow @ data[0] + data[0] @ slow.T) / 2)
    fadings = {min(ratio, 2 / rate) for ratio in (0.3, 2.0, 8.0)}
    starts = [
        np.concatenate([slow.ravel(), np.full(d, np.log(fading)), half / 2, half, np.full(d * noisy, 0.1)])
        for fading in sorted(fadings, reverse=True)
    ]
    return build, starts


_FORMS = {"second-order": _second_order, "coloured": _coloured}


def _square(entries: Array, d: int) -> Array:
    """The square of the symmetric matrix with these entries on and below its diagonal."""
    root = np.zeros((d, d))
    rows, columns = np.tril_indices(d)
    root[rows, columns] = root[columns, rows] = entries
    return root @ root


def _root(matrix: Array) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return ((vectors * np.sqrt(np.maximum(values, 0.01))) @ vectors.T)[np.tril_indices(len(matrix))]
