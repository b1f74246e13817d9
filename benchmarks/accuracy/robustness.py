"""Escapes and needless corrections over many clean records, and the recovery of hidden variables."""

from dataclasses import replace

import numpy as np
from cases import GROUPS, Case

import ergodrift
from ergodrift.learn.auto.learner import Auto
from ergodrift.learn.samples import Samples
from ergodrift.series.options import ReadOptions
from ergodrift.series.read import read

# A path escapes if it leaves the data's range by this many times that range.
ESCAPE = 2.0
# Of each system: how many records, of how many points.
LENGTHS = (50, 50), (80, 300), (60, 2000), (10, 20_000)


def fitted(record: np.ndarray, step: float) -> ergodrift.SDE:
    samples = Samples.from_series(read(record, ReadOptions(dt=step)))
    return ergodrift.SDE.from_dynamics(Auto().fit(samples, np.random.default_rng(0)))


def clean_records() -> None:
    cases = [Case(["-x"], [1.0]), *(GROUPS["reference"][name] for name in "adef")]
    print("| Points | Fits | Escapes | Farthest, in ranges | Corrected |\n" + "|---" * 5 + "|")
    for count, points in LENGTHS:
        excursions, corrected = [], 0
        for case in (replace(case, step=0.02, points=points) for case in cases):
            for record in case.records(count):
                model = fitted(record, case.step)
                every = round(case.step / model.dynamics.step)
                path = model.simulate(100 * points * case.step, every=every, threads=1).values[0]
                path, (low, high) = path[:, : record.shape[1]], (record.min(axis=0), record.max(axis=0))
                excursions.append((np.maximum(low - path, path - high) / (high - low)).max())
                notes = model.dynamics.notes
                found = notes.keys() & {"measurement_noise", "memory", "markov_time", "season", "spikes"}
                corrected += bool(found or notes["coarse"])
        escapes = np.count_nonzero(~np.less(excursions, ESCAPE))
        share = corrected / len(excursions)
        print(
            f"| {points} | {len(excursions)} | {escapes} | {max(excursions):.2f} | {share:.1%} |", flush=True
        )


def hidden_variables(seeds: int) -> None:
    well = ergodrift.SDE(["x", "v"], ["v", "x - x**3 - 0.5*v"], [[0], [0.7]])
    found = []
    for path in well.simulate(5000, 0.001, seeds, every=50, threads=1).values:
        model, at_rest = fitted(path[:, 0], 0.05), path[::50] * [1, 0]
        force = model.drift(at_rest)[:, 1] - (true := well.drift(at_rest)[:, 1])
        friction = -model.dynamics.jacobian(path[::50])[:, 1, 1].mean()
        noise = model.diffusion(path[::50])[:, 1, 1].mean()
        found.append([np.linalg.norm(force) / np.linalg.norm(true), friction / 0.5 - 1, noise / 0.49 - 1])
    worst = np.abs(found).max(axis=0)
    print("Underdamped well, worst errors: force {:.1%}, friction {:.1%}, σσᵀ {:.1%}".format(*worst))

    drift, noise = ["-0.3*x + y + a", "-x - 0.3*y + b", "-a", "-2*b"], [[0, 0], [0, 0], [1, 0], [0, 1]]
    oscillator, lags = ergodrift.SDE(list("xyab"), drift, noise), np.linspace(0, 2 * np.pi, 21)
    gaps = [
        fitted(path[:, :2], 0.05).statistics(lags)["autocorrelation"].values[:2]
        - oscillator.statistics(lags)["autocorrelation"].values[:2]
        for path in oscillator.simulate(5000, 0.001, seeds, every=50, threads=1).values
    ]
    print(f"Oscillator with coloured noise, worst error of the autocorrelation: {np.abs(gaps).max():.3f}")


if __name__ == "__main__":
    clean_records()
    hidden_variables(5)
