"""Seeded random systems that both the grid and a long run can solve, in units that are not round."""

import numpy as np

from ergodrift import SDE


def _well(u):
    return ["x"], [f"{u(-0.5, 1.2)}*x - {u(0.5, 2)}*x**3 + {u(-0.2, 0.2)}"], [[u(0.7, 1.2)]], {}


def _rough(u):
    drift = f"-x + {u(0, 1.5)}*tanh({u(1, 3)}*x) + {u(0, 0.5)}*sin({u(1, 3)}*x + 1)"
    return ["x"], [drift], [[f"{u(0.8, 1.2)}*sqrt(1 + {u(0, 0.08)}*x**2)"]], {}


def _positive(u):
    return ["x"], [f"{u(0.7, 1.5)} - x"], [[f"{u(0.4, 1)}*sqrt(x)"]], {"x": (0, None)}


def _walled(u):
    return ["x"], [f"{u(-1, 0.5)} - x"], [[u(0.6, 1.2)]], {"x": (0, u(1.5, 4))}


def _rotating(u):
    turn = u(-2, 2)
    drift = [f"-x + {u(0, 1.5)}*tanh(x) - {turn}*y", f"{turn}*x - {u(0.5, 2)}*y"]
    return ["x", "y"], drift, [[u(0.6, 1.2), 0], [u(-0.5, 0.5), u(0.6, 1.2)]], {}


def _inertial(u):
    return ["x", "v"], ["v", f"-x + {u(-0.5, 0.8)}*tanh(x) - {u(0.5, 2)}*v"], [[0], [u(0.6, 1.2)]], {}


KINDS = _well, _rough, _positive, _walled, _rotating, _inertial


def random_system(seed):
    """The system, its time scale, and a generator for whatever else a test draws."""
    rng = np.random.default_rng(seed)
    names, drift, noise, bounds = KINDS[seed % len(KINDS)](lambda *ends: round(rng.uniform(*ends), 2))
    time = float(f"{10 ** rng.uniform(-2, 2):.2g}")
    drift = [f"({entry})/time" for entry in drift]
    noise = [[f"({entry})/sqrt(time)" for entry in row] for row in noise]
    return SDE(names, drift, noise, {"time": time}, bounds=bounds), time, rng
