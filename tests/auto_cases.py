"""Records with known dynamics, for the tests of the auto learner."""

import numpy as np
from scipy.linalg import expm, solve_continuous_lyapunov
from scipy.signal import lfilter

import ergodrift
from ergodrift.learn.auto.learner import Auto
from ergodrift.learn.samples import Samples
from ergodrift.series.options import ReadOptions
from ergodrift.series.read import read

WELL = ergodrift.SDE(["x"], ["x - x**3"], [[0.7]])


def fit(data, dt=None, reading=None, **options):
    series = read(data, ReadOptions(dt=dt, **(reading or {})))
    return ergodrift.SDE.from_dynamics(
        Auto(**options).fit(Samples.from_series(series), np.random.default_rng(0))
    )


def notes(model):
    return model.dynamics.notes


def ou(rate, noise, dt, n, seed=0):
    """From the exact transition, and started in the invariant law."""
    decay = np.exp(-rate * dt)
    kicks = np.random.default_rng(seed).standard_normal(n) * noise / np.sqrt(2 * rate)
    kicks[1:] *= np.sqrt(1 - decay**2)
    return lfilter([1], [1, -decay], kicks)


def linear(matrix, diffusion, dt, n, seed=0):
    """From the exact transition of a linear SDE."""
    covariance = solve_continuous_lyapunov(np.array(matrix, float), -np.array(diffusion, float))
    advance = expm(dt * np.array(matrix, float))
    innovation = covariance - advance @ covariance @ advance.T
    kicks = np.random.default_rng(seed).multivariate_normal(np.zeros(len(matrix)), innovation, n + 1000)
    decays, modes = np.linalg.eig(advance)
    modal = np.linalg.solve(modes, kicks.T)
    return (modes @ [lfilter([1], [1, -a], own) for a, own in zip(decays, modal, strict=True)]).real.T[1000:]


def sampled(system, dt, n, seed=0):
    """A finely stepped path, after a burn-in."""
    run = system.simulate(20 + n * dt, 0.001, seed=seed, every=round(dt / 0.001), threads=1)
    return run.values[0, -n:]


def blurred(x, size):
    return x + size * np.random.default_rng(1).standard_normal(x.shape)


def rate_and_diffusion(model):
    start = model.dynamics.start[None]
    return -model.dynamics.jacobian(start)[0, 0, 0], model.diffusion(start)[0, 0, 0]


def relative_error(fitted, true):
    return np.linalg.norm(fitted - true) / np.linalg.norm(true)


def drift_error(model, truth, states, duration, weights):
    """The drift's error over that of least squares with so many weights: below 2.2 in 99% of fits."""
    states = states[:: len(states) // 5000 + 1]
    error = ((model.drift(states) - truth.drift(states)) ** 2).sum(axis=1).mean()
    variance = np.linalg.diagonal(truth.diffusion(states)).mean()
    return np.sqrt(error / (weights * variance / duration))
