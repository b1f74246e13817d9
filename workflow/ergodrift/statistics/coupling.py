"""Prepares a learned model to run on the same noise as the true one."""

from dataclasses import replace

import numpy as np

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array


def aligned(model: Dynamics, truth: Dynamics, states: Array) -> Dynamics:
    """`model` with its σ rotated to lie nearest the true σ over `states` (77). Its law stays the same.

    A state-dependent σ is left as it is: any coupling is valid, and a poor one only costs run time.
    """
    if not isinstance(model.noise, ConstantNoise):
        return model
    own, target = model.noise.matrix, truth.noise.sigma(states[:256]).mean(axis=0)
    width = max(own.shape[1], target.shape[1])
    own, target = (np.pad(sigma, ((0, 0), (0, width - sigma.shape[1]))) for sigma in (own, target))
    weight = 1 / np.maximum(states.var(axis=0), 1e-300)[:, None]
    left, _, right = np.linalg.svd(own.T @ (weight * target))
    return replace(model, noise=ConstantNoise(own @ left @ right))
