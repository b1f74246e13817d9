"""Paths by Platen's explicit scheme of weak order 2. It uses nothing of ergodrift."""

import math

import numba
import numpy as np

_POINTER = numba.types.CPointer(numba.float64)
# Enough steps between two samples to resolve a mean over them, or the position beneath a velocity.
_FEWEST_STEPS = 16


def formulas(system, part, **functions):
    """The "drift" or "noise" as the Python function `evaluate(state, out)`."""
    lines = [f"{name} = state[{k}]" for k, name in enumerate(system.variables)]
    lines += [f"out[{k}] = {getattr(system, part)[name]}" for k, name in enumerate(system.variables)]
    scope = {name: float(value) for name, value in system.parameters.items()}
    scope |= {"sin": np.sin, "log": np.log, "sqrt": np.sqrt} | functions
    exec("\n    ".join(["def evaluate(state, out):", *lines]), scope)
    return scope["evaluate"]


@numba.njit
def _root(value):
    """The scheme's supporting values can fall just below zero."""
    return math.sqrt(max(value, 0.0))


class Simulator:
    def __init__(self, system):
        self.system, compiled = system, numba.cfunc(numba.void(_POINTER, _POINTER))
        drift, noise = (compiled(formulas(system, part, sqrt=_root)) for part in ("drift", "noise"))
        constant = all(size in ("0", *system.parameters) for size in system.noise.values())
        self._functions = drift, noise
        self._arguments = drift.ctypes, noise.ctypes, constant, system.domain == "wall", system.step

    def path(self, start, waits, rng, fewest=_FEWEST_STEPS):
        """The state at the end of each wait, and its mean over the wait."""
        waits = np.asarray(waits, float)
        return _run(*self._arguments, np.array(start, float), waits, fewest, np.inf, rng)[:2]

    def settled(self, start, rng):
        """A state from the invariant law, which has forgotten `start`."""
        return self.path(start, [20 * self.system.lags[1]], rng)[0][0]

    def passage_time(self, rng):
        """That of one path."""
        start, level = np.array(self.system.start, float), float(self.system.passage.level)
        return _run(*self._arguments, start, np.array([1e6]), 1, level, rng)[2]


_KNOWN = {}


def simulator(system):
    """Compiled once for each system."""
    if (key := repr(system)) not in _KNOWN:
        _KNOWN[key] = Simulator(system)
    return _KNOWN[key]


@numba.njit
def _run(drift, noise, constant, wall, longest, x, waits, fewest, level, rng):
    """States, means, and the time at which x first passes `level`, where the run ends.

    Both a passage and a reflection between two steps are drawn from the Brownian bridge that joins them.
    """
    d, time = len(x), 0.0
    ends, means = np.zeros((len(waits), d)), np.zeros((len(waits), d))
    b, b_end, s, s_up, s_down = np.empty(d), np.empty(d), np.empty(d), np.empty(d), np.empty(d)
    z, y = np.empty(d), np.empty(d)
    noise(x.ctypes, s.ctypes)
    for row, wait in enumerate(waits):
        count = max(fewest, math.ceil(wait / longest))
        h = wait / count
        root = math.sqrt(h)
        for _ in range(count):
            drift(x.ctypes, b.ctypes)
            if not constant:
                noise(x.ctypes, s.ctypes)
                for sign, out in ((1.0, s_up), (-1.0, s_down)):
                    for k in range(d):
                        y[k] = x[k] + b[k] * h + sign * s[k] * root
                    noise(y.ctypes, out.ctypes)
            for k in range(d):
                z[k] = rng.standard_normal()
                y[k] = x[k] + b[k] * h + s[k] * root * z[k]
            drift(y.ctypes, b_end.ctypes)
            for k in range(d):
                y[k] += (b_end[k] - b[k]) * h / 2
                if not constant:
                    curve, slope = s_up[k] + s_down[k] - 2 * s[k], s_up[k] - s_down[k]
                    y[k] += (curve * z[k] + slope * (z[k] ** 2 - 1)) * root / 4
            spread = s[0] ** 2 * h
            if wall:
                dip = math.sqrt((y[0] - x[0]) ** 2 + 2 * spread * rng.standard_exponential())
                y[0] -= min(0.0, (x[0] + y[0] - dip) / 2)
            if level < np.inf and 2 * (level - x[0]) * (level - y[0]) <= spread * rng.standard_exponential():
                return ends, means, time + h / 2
            for k in range(d):
                means[row, k] += (x[k] + y[k]) / (2 * count)
                x[k] = y[k]
            time += h
        for k in range(d):
            ends[row, k] = x[k]
    return ends, means, np.inf
