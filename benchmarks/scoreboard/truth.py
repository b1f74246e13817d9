"""The true statistics of x, each as a value and its error. It uses nothing of ergodrift.

They are the `variance`, the autocorrelations at the system's `near` and `far` lag, and the `passage` time.
"""

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.linalg import eigh_tridiagonal

from scoreboard.kind import digest
from scoreboard.simulator import formulas, simulator
from scoreboard.store import stored

_BATCHES = 50


def truth(kind):
    """In the units of the kind's records."""
    found = stored(true_values, kind.system)
    return {name: tuple(unit * value for value in found[name]) for name, unit in kind.units.items()}


def true_values(system):
    if len(system.variables) > 1:
        return simulated(system, np.random.default_rng(int(digest(system), 16)))
    fine, coarse = on_grid(system, 8000), on_grid(system, 4000)
    return {name: (value, abs(value - coarse[name])) for name, value in fine.items()}


def simulated(system, rng, duration=1e6, paths=20_000):
    """From a long run, with standard errors by batch means, and from independent passages."""
    engine, (near, far) = simulator(system), system.lags
    # These waits repeat with the period `far`, so both lags occur between samples.
    period = [near] * int(far // near) + [far % near]
    waits = np.tile(period, int(duration / far / _BATCHES))
    state, batches = engine.settled(system.start, rng), []
    for _ in range(_BATCHES):
        states = engine.path(state, waits, rng, fewest=1)[0]
        state = states[-1]
        batches.append(states[:, 0].copy())
    x = np.array(batches) - np.mean(batches)
    apart = waits[1:] == near
    found = {
        "variance": _mean((x**2).mean(axis=1)),
        "near": _correlation(x[:, :-1][:, apart], x[:, 1:][:, apart]),
        "far": _correlation(x[:, : -len(period)], x[:, len(period) :]),
    }
    if system.passage:
        found["passage"] = _mean([engine.passage_time(rng) for _ in range(paths)])
    return found


def on_grid(system, size):
    """For one variable: from the closed form of the density, and the generator in finite volumes."""
    x = _nodes(system, size)
    log_flux = cumulative_trapezoid(2 * _at(system, "drift", x) / _at(system, "noise", x) ** 2, x, initial=0)
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
    log_mass = log_flux + np.log(2 * np.diff(edges) / _at(system, "noise", x) ** 2)
    kept, top = log_mass > log_mass.max() - 30, log_mass.max()
    x, mass, log_flux = x[kept], np.exp(log_mass[kept] - top), log_flux[kept] - top
    # Probability flows between neighbours at the rate `links`, each way.
    links = np.exp((log_flux[1:] + log_flux[:-1]) / 2) / np.diff(x)
    rates, modes = eigh_tridiagonal(
        (np.append(links, 0) + np.append(0, links)) / mass,
        -links / np.sqrt(mass[1:] * mass[:-1]),
        select="v",
        select_range=(-1, 25 / system.lags[0]),
        tol=1e-10,
    )
    deviation = (x - np.average(x, weights=mass)) * np.sqrt(mass / mass.sum())
    variance = deviation @ deviation
    near, far = np.exp(-np.outer(system.lags, rates)) @ (deviation @ modes) ** 2 / variance
    climb = np.append(0, np.cumsum(mass.cumsum()[:-1] / links))
    passage = np.diff(np.interp(system.passage, x, climb))[0]
    return {"variance": variance, "near": near, "far": far, "passage": passage}


def _nodes(system, size):
    """Dense where x is of order 1, and reaching far into a heavy tail."""
    if system.domain == "positive":
        return np.geomspace(1e-9, 1e3, size)
    return np.sinh(np.linspace(0 if system.domain == "wall" else -7, 7, size))


def _at(system, part, x):
    out = np.empty((1, len(x)))
    formulas(system, part)([x], out)
    return out[0]


def _correlation(first, second):
    """Of two arrays over (batch, sample), with the delta method's error."""
    products, squares = (first * second).mean(axis=1), (first**2 + second**2).mean(axis=1) / 2
    ratio = products.mean() / squares.mean()
    return _mean(ratio + (products - ratio * squares) / squares.mean())


def _mean(values):
    return np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))
