"""Coverage of the intervals of an own equation's parameters, on records from an independent simulator.

Usage: python benchmarks/parameters.py [SEEDS [RECORD ...]]
"""

import sys
import time
from typing import NamedTuple

import numba
import numpy as np
import pandas as pd
from tabulate import tabulate

import ergodrift

FINE, ROWS = 0.0005, 20_000
WELL = "a*x - b*x**3"
PLAIN = {"variables": ["x"], "drift": [WELL], "noise": [["s"]]}, {"a": 1, "b": 1, "s": 0.7}
GROWING = PLAIN[0] | {"noise": [["sqrt(c + g*x**2)"]]}, {"a": 1, "b": 1, "c": 0.3, "g": 0.3}
FORCED = (
    {"variables": ["x", "y"], "drift": [f"{WELL} + y", "-r*y"], "noise": [["s", 0], [0, "q"]]},
    {"a": 1, "b": 1, "s": 0.2**0.5, "r": 1, "q": 0.6**0.5},
)
INERTIAL = (
    {"variables": ["x", "v"], "drift": ["v", f"{WELL} - f*v"], "noise": [[0], ["s"]]},
    {"a": 1, "b": 1, "f": 0.5, "s": 0.7},
)
SYSTEMS = PLAIN, GROWING, FORCED, INERTIAL


class Kind(NamedTuple):
    system: tuple
    step: float
    error: float = 0.0
    averaged: bool = False
    poisson: bool = False
    rows: int = ROWS


KINDS = {
    "step 0.25": Kind(PLAIN, 0.25),
    "step 0.5": Kind(PLAIN, 0.5),
    "step 1": Kind(PLAIN, 1),
    "step 0.02, error 0.1": Kind(PLAIN, 0.02, 0.1, rows=50_000),
    "means over 0.25": Kind(PLAIN, 0.25, averaged=True),
    "Poisson times of 0.15, error 0.1": Kind(PLAIN, 0.15, 0.1, poisson=True),
    "step 0.25, error 0.3": Kind(PLAIN, 0.25, 0.3, rows=10_000),
    "σ² = 0.3 + 0.3x², step 0.3": Kind(GROWING, 0.3),
    "hidden forcing, step 0.1": Kind(FORCED, 0.1),
    "underdamped, step 0.4": Kind(INERTIAL, 0.4),
    "underdamped, step 0.2, error 0.05": Kind(INERTIAL, 0.2, 0.05),
}


@numba.njit
def simulate(system, gaps, averaged, rng):
    """Heun's scheme for the drift, which has no first-order bias under constant noise."""
    x, y, samples = 1.0, 0.0, np.empty(len(gaps))
    for row, gap in enumerate(gaps):
        total = 0.0
        for _ in range(gap):
            kick = rng.standard_normal() * FINE**0.5
            dx = (0.7, (0.3 + 0.3 * x * x) ** 0.5, 0.2**0.5, 0.0)[system] * kick
            dy = 0.6**0.5 * FINE**0.5 * rng.standard_normal() if system == 2 else 0.7 * kick * (system == 3)
            u, v = drift(system, x, y)
            u1, v1 = drift(system, x + u * FINE + dx, y + v * FINE + dy)
            total += x / 2
            x, y = x + (u + u1) * FINE / 2 + dx, y + (v + v1) * FINE / 2 + dy
            total += x / 2
        samples[row] = total / gap if averaged else x
    return samples


@numba.njit
def drift(system, x, y):
    return (y, x - x**3 - 0.5 * y) if system == 3 else (x - x**3 + y, -y)


def fit(kind, seed):
    """The table of parameters, and their true values. Each starts off by a factor of 2, up or down."""
    rng, (equation, truth) = np.random.default_rng([seed, list(KINDS.values()).index(kind)]), kind.system
    waits = rng.exponential(kind.step, kind.rows) if kind.poisson else np.full(kind.rows, kind.step)
    gaps = np.maximum(np.rint(waits / FINE), 1).astype(np.int64)
    x = simulate(SYSTEMS.index(kind.system), np.append(40_000, gaps), kind.averaged, rng)[1:]
    data = pd.DataFrame({"t": FINE * gaps.cumsum(), "x": x + kind.error * rng.standard_normal(len(x))})
    starts = {name: value * rng.choice([0.5, 2]) for name, value in truth.items()}
    options = {"measurement_noise": "auto" if kind.error else 0, "exposure": int(kind.averaged)}
    sde = ergodrift.SDE(**equation, parameters=starts)
    table = ergodrift.fit(data, model=sde, seed=seed, check=False, **options).parameters
    return table, [*truth.values(), *[kind.error] * bool(kind.error)]


def row(name, seeds):
    covered, scores, began = [], [], time.process_time()
    for seed in range(seeds):
        try:
            table, truth = fit(KINDS[name], seed)
        except ergodrift.ComputationError:
            continue
        covered.append((table["low"] <= truth) & (truth <= table["high"]))
        scores.append((table["estimate"] - truth) / table["standard_error"])
    shares, scores = pd.DataFrame(covered).mean(), pd.DataFrame(scores)
    listed = ", ".join(
        f"{key.partition('[')[0].replace('measurement_noise', 'error')} {share:.0%}"
        for key, share in shares.items()
    )
    seconds = (time.process_time() - began) / seeds
    return [name, seeds - len(covered), listed, scores.mean().abs().max(), scores.std().max(), seconds]


if __name__ == "__main__":
    count, chosen = int((sys.argv[1:] or [100])[0]), sys.argv[2:] or KINDS
    header = [
        "Record",
        "Refused",
        "Coverage",
        "Largest bias, in SE",
        "Largest scatter, in SE",
        "CPU s a record",
    ]
    rows = []
    for name in chosen:
        rows.append(row(name, count))
        print(*rows[-1], file=sys.stderr)
    print(tabulate(rows, header, "github", floatfmt=".2f"))
