"""How fast a learned noise that grows with the state can spread paths far out."""

import numpy as np

from ergodrift.models.fields import Expansion, Sum
from ergodrift.models.noise import Noise
from ergodrift.models.parts import Array, Field
from ergodrift.models.products import Products
from ergodrift.models.uncertainty import Uncertain
from ergodrift.models.varying import VaryingNoise


def growth(noise: Noise, quadratic: Array) -> float:
    """A γ with tr(Qσσᵀ) ≤ γ·xᵀQx, up to terms of lower order, whatever the noises' correlations are."""
    if not isinstance(noise, VaryingNoise):
        return 0.0
    count, free = len(quadratic), np.diag(quadratic) > 0
    squares = np.zeros((count, count))  # Variance k is at most Σⱼ squares[k, j]·xⱼ².
    squares[noise.degenerate :] = _squares(noise.variances)
    for k, _, exponent, reach in noise.powers:
        squares[k, k] = (
            (exponent >= 2) * noise.variances(np.zeros((1, count)))[0, k] * reach ** (exponent - 2)
        )
    units = np.sqrt(np.diag(quadratic)[free])
    shape = quadratic[np.ix_(free, free)] / np.outer(units, units)
    bound = (np.abs(shape).sum(axis=1) * units**2) @ squares[np.ix_(free, free)] / units**2
    return float(np.linalg.eigvals(np.linalg.solve(shape, np.diag(bound))).real.max())


def _squares(variances: Field) -> Array | float:
    match variances:
        case Uncertain(value):
            return _squares(value)
        case Sum(parts):
            return sum(map(_squares, parts))
        case Expansion(Products(lower, upper, periodic, orders, continued=True), weights):
            degrees = np.array(orders) * ~np.array(periodic)
            # T₂(u) grows like 2u², and |uv| ≤ (u² + v²)/2.
            shares = (degrees.sum(axis=1, keepdims=True) == 2) * degrees**2 / 2
            falling = (weights < 0) & (np.array(orders).sum(axis=1) == degrees.max(axis=1))[:, None]
            return (np.abs(weights) * ~falling).T @ shares / ((upper - lower) / 2) ** 2
    return 0.0
