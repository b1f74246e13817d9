"""The uncertainty of the paper's regression: its sampling error, and any drift left in its residuals."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ergodrift.learn.least_squares import NormalEquations
from ergodrift.learn.samples import Samples
from ergodrift.models.changes import Misfit
from ergodrift.models.circles import Ranges
from ergodrift.models.fields import Expansion
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array, Field
from ergodrift.models.products import Products
from ergodrift.models.uncertainty import UncertainNoise

_MOST_FACTORS, _MOST_ROWS = 160, 2**18
# By dimension: the degree of the polynomials that look for a misfit.
_DEGREES = {1: 7, 2: 5, 3: 3, 6: 2}


class Precision(NamedTuple):
    """Equation k's weights on `features` have the covariance roots[k]·roots[k]ᵀ·(label variance)/N."""

    features: Field
    roots: list[Array]
    overlap: Array | None = None  # The Gram matrix of all roots' columns, if equations differ in them.
    shrinkage: float = 1.0  # The trace of the hat matrix, for each column of a root.

    def complexity(self, dimension: int) -> float:
        """The effective number of parameters, with those of σσᵀ."""
        columns = np.mean([root.shape[1] for root in self.roots])
        return float(dimension * (self.shrinkage * columns + (dimension + 1) / 2))


def uncertain(
    drift: Field, diffusion: Array, precision: Precision, samples: Samples, circles: Ranges = ()
) -> tuple[Misfit, UncertainNoise]:
    some = samples[:: len(samples) // _MOST_ROWS + 1]
    residuals = some.labels - drift.evaluate(some.states)
    factors = _drift_factors(precision, diffusion / (samples.step * len(samples)))
    missed = _missed(some.states, residuals, circles)
    noise = _diffusion_factors(residuals) * samples.step / np.sqrt(len(samples))
    root = ConstantNoise.from_diffusion(diffusion).matrix
    return Misfit(drift, precision.features, factors, 0, missed), UncertainNoise(root, noise, len(factors))


def _drift_factors(precision: Precision, covariance: Array) -> Array:
    d, roots = len(covariance), precision.roots
    if precision.overlap is not None:
        owners = np.repeat(np.arange(d), [root.shape[1] for root in roots])
        joint = ConstantNoise.from_diffusion(precision.overlap * covariance[np.ix_(owners, owners)]).matrix
        joint = joint @ _mixtures(len(joint)).T
        return np.stack([(root @ joint[owners == k]).T for k, root in enumerate(roots)], axis=-1)
    mixtures = _mixtures(d * roots[0].shape[1])
    return (
        roots[0] @ mixtures.reshape(len(mixtures), -1, d) @ ConstantNoise.from_diffusion(covariance).matrix.T
    )


def _diffusion_factors(residuals: Array) -> Array:
    """Those of rrᵀ. They follow the residuals' own fourth moments, since real data are seldom normal."""
    d, scale = residuals.shape[1], residuals.std(axis=0) + 1e-300
    rows, columns = np.tril_indices(d)
    z = residuals[:: 1 + len(residuals) * len(rows) // 2**23] / scale
    products = (z[:, rows] * z[:, columns] - (z.T @ z)[rows, columns] / len(z)) / np.sqrt(len(z))
    factor = np.linalg.qr(products, mode="r") if len(rows) <= _MOST_FACTORS else _mixtures(len(z)) @ products
    factors = np.zeros((len(factor), d, d))
    factors[:, rows, columns] = factors[:, columns, rows] = factor
    return factors * np.outer(scale, scale)


def _mixtures(count: int) -> Array:
    """Rows Z with E[ZᵀZ] = I: the identity, or random draws where that would be too large."""
    if count <= _MOST_FACTORS:
        return np.eye(count)
    return np.random.default_rng(0).standard_normal((_MOST_FACTORS, count)) / np.sqrt(_MOST_FACTORS)


def _missed(states: Array, residuals: Array, circles: Ranges) -> Expansion | None:
    """A polynomial fit to the residuals, shrunk by the share of it that chance explains (James and Stein)."""
    d = states.shape[1]
    degree = next((degree for most, degree in _DEGREES.items() if d <= most), 1)
    mixed = {
        tuple(np.bincount(factors, minlength=d + 1)[1:].tolist())
        for factors in combinations_with_replacement(range(d + 1), degree)
    }
    orders = tuple(
        sorted(mixed | {tuple(row) for n in (2, 3) for row in (n * np.eye(d, dtype=int)).tolist()})
    )
    lower, upper = np.quantile(states, [0.001, 0.999], axis=0)
    if len(states) < 10 * len(orders) or not (upper > lower).all():
        return None
    periodic = [False] * d
    for k, low, high in circles:
        periodic[k], lower[k], upper[k] = True, low, high
    features = Products(lower, upper, tuple(periodic), orders)
    equations = NormalEquations.stream(features, states, residuals)
    weights = equations.solve()
    explained, left = (weights * equations.cross).sum(axis=0), np.diag(equations.residual_covariance(weights))
    chance = len(orders) * left / len(states)
    shares = np.sqrt(np.maximum(1 - chance / np.maximum(explained, 1e-300), 0))
    return Expansion(features, weights * shares) if shares.any() else None
