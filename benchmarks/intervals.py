"""Measures how often the 95% intervals of `auto` hold the truth, and prints a Markdown table."""

import argparse
import time

import numpy as np

from ergodrift import SDE
from ergodrift.theory.coverage import Trial, scores


def system(drift: list[str], noise: list[str | float], **options: object) -> object:
    """With `noise` on the diagonal of σ."""
    names = list("xyz"[: len(drift)])
    sigma = [[size if row == k else 0 for k in range(len(names))] for row, size in enumerate(noise)]
    return SDE(names, drift, sigma, start=[0.5] * len(names), **options).dynamics


LINEAR, WELL = system(["-x"], [1]), system(["x - x**3"], [0.7])
TRIALS = {
    "Linear, coarse": Trial(LINEAR, 0.5, 2000, 0.5, substeps=250),
    "Linear, noisy": Trial(LINEAR, 0.1, 10_000, 1, error=0.3),
    "Cubic well": Trial(WELL, 0.05, 20_000, 2),
    "Cubic well, coarse": Trial(WELL, 0.25, 5000, 2, substeps=100),
    "Cubic well, noisy": Trial(WELL, 0.05, 20_000, 2, error=0.1),
    "Tilted well": Trial(system(["0.03 + x - x**3"], [0.6]), 0.05, 20_000, 2),
    "Tanh well": Trial(system(["-x + 2*tanh(x)"], [1]), 0.1, 20_000, 5),
    "Rippled drift": Trial(system(["-x + 1.5*sin(2*x)"], [0.8]), 0.05, 20_000, 2),
    "Growing noise": Trial(system(["-x"], ["sqrt(0.5 + 0.15*x**2)"]), 0.05, 20_000, 1),
    "Square-root noise": Trial(system(["1 - x"], ["0.8*sqrt(x)"], bounds={"x": (0, None)}), 0.05, 20_000, 1),
    "Two variables": Trial(system(["x - x**3 - y", "x - y"], [0.6, 0.6]), 0.05, 10_000, 1),
    "Three, linear": Trial(system(["-x + y", "-x - y + z", "-y - z"], [0.8] * 3), 0.05, 10_000, 0.5),
    "Three, cubic": Trial(
        system(["x - x**3 + y", "-x - y + z", "-y - z"], [0.8] * 3),
        0.05,
        10_000,
        0.5,
        run={"paths": 32, "duration": 1000},
    ),
    "Few transitions": Trial(system(["x - x**3"], [0.45]), 0.1, 3000, 10),
}


def crosses(record: np.ndarray) -> bool:
    """No method can know of a well that the record never entered."""
    return bool(record.min() < -0.8 and record.max() > 0.8)


def row(name: str, replicates: int, seed: int, longer: int) -> str:
    trial, began = TRIALS[name], time.process_time()
    records = trial.records(replicates, (seed, list(TRIALS).index(name)))
    measured = trial.measured(
        filter(crosses, records) if name == "Few transitions" else records, longer, replicates, seed
    )
    found, count = scores(measured), measured.sizes["replicate"]
    ratios = [*found.width.values, *(measured.length_ratio.values if longer else ())]
    cells = [f"{int(found.given)} of {count}", *(f"{100 * share:.1f}" for share in found.coverage.values)]
    cells += [f"{value:.2f}" for value in (*ratios, (time.process_time() - began) / count)]
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", default=list(TRIALS), help="by default all")
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--longer", type=int, default=0, help="try the predicted length on records this many times longer"
    )
    options = parser.parse_args()
    measures = ["covered %", "width", *["predicted length"] * bool(options.longer)]
    heads = [
        "System",
        "Given",
        *(f"{name} {of}" for of in measures for name in ("Mean", "Var.", "Corr.")),
        "CPU s",
    ]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for name in options.systems:
        print(row(name, options.replicates, options.seed, options.longer), flush=True)


if __name__ == "__main__":
    main()
