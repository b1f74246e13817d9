"""Measures the accuracy of `ergodrift.fit` beside SFI, on the same records, and prints a Markdown table."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from cases import GROUPS, Case

import ergodrift

# SFI's search takes minutes a fit at degree 5 in three variables.
DEGREES = {1: (3, 7), 2: (3, 5), 3: (3,), 4: (3,)}
METHODS = "linear", "parametric"


def errors(case: Case, states: np.ndarray, drift: np.ndarray, diffusion: np.ndarray) -> list[float]:
    """Relative errors of b and σσᵀ in L²(π), in per cent."""
    pairs = (drift, case.truth.drift(states)), (diffusion, case.truth.diffusion(states))
    return [100 * float(np.linalg.norm(fitted - true) / np.linalg.norm(true)) for fitted, true in pairs]


def saved_records(case: Case, stem: Path, count: int) -> list[Path]:
    paths = [stem.with_name(f"{stem.name}-{k}.npz") for k in range(count)]
    if not all(path.exists() for path in paths):
        states = case.states()
        for path, record in zip(paths, case.records(count), strict=True):
            np.savez(path, record=record, step=case.step, states=states)
    return paths


def ours(case: Case, path: Path) -> list[float]:
    """The two errors, the CPU time, and the size of the measurement noise that was found."""
    saved, began = np.load(path), time.process_time()
    model = ergodrift.fit(saved["record"], dt=case.step, check=False)
    seconds, states = time.process_time() - began, saved["states"]
    observed = case.truth.variables
    if len(model.variables) > len(observed):
        return [np.inf, np.inf, seconds, 0.0]
    noise = np.mean(model.dynamics.notes.get("measurement_noise", 0.0))
    return [*errors(case, states, model.drift(states), model.diffusion(states)), seconds, noise]


def degrees(case: Case, method: str) -> tuple[int, ...]:
    """SFI's authors advise its parametric estimator for coarse or noisy records."""
    return DEGREES[len(case.drift)] if method == "linear" else (case.degree,) * case.is_imperfect


def run_peer(python: str, records: dict[str, list[Path]], cases: dict[str, Case], method: str) -> None:
    """One process for each degree, so that SFI compiles each shape of record once."""
    for degree in 3, 7, 5:
        wanted = (
            path for name in records if degree in degrees(cases[name], method) for path in records[name]
        )
        if missing := [path for path in wanted if not path.with_suffix(f".{method}{degree}.npz").exists()]:
            subprocess.run(
                [python, Path(__file__).with_name("peer.py"), method, str(degree), *missing], check=True
            )


def peer(case: Case, paths: list[Path], method: str) -> np.ndarray:
    """SFI's median errors at its better degree, or NaN if it has not been run."""
    medians = [np.full(2, np.nan)]
    for degree in degrees(case, method):
        fits = [path.with_suffix(f".{method}{degree}.npz") for path in paths]
        if all(fit.exists() for fit in fits):
            states = np.load(paths[0])["states"]
            medians.append(np.median([errors(case, states, **np.load(fit)) for fit in fits], axis=0))
    return min(medians, key=lambda median: np.nan_to_num(median[0], nan=np.inf))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sfi", metavar="PYTHON", help="an interpreter that has StochasticForceInference")
    parser.add_argument("--seeds", type=int, default=5, help="records for each case")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "ergodrift-accuracy")
    options = parser.parse_args()
    options.cache.mkdir(exist_ok=True)
    cases = {name: case for group in options.groups for name, case in GROUPS[group].items()}
    records = {name: saved_records(case, options.cache / name, options.seeds) for name, case in cases.items()}
    for method in METHODS * bool(options.sfi):
        run_peer(options.sfi, records, cases, method)
    print("| Case | Drift % | SFI | Parametric | Diffusion % | SFI | Parametric | Noise found | CPU s |")
    print("|---" * 9 + "|")
    for group in options.groups:
        ratios = []
        for name, case in GROUPS[group].items():
            drift, diffusion, seconds, noise = np.median([ours(case, path) for path in records[name]], axis=0)
            table = np.array([(drift, diffusion), *(peer(case, records[name], own) for own in METHODS)])
            ratios.append(drift / np.fmin.reduce(table[1:, 0]))
            cells = " | ".join(f"{error:.1f}" for error in table.T.ravel()).replace("nan", "")
            print(f"| {name} | {cells} | {noise:.3g} | {seconds:.2f} |", flush=True)
        print(f"| *{group}: drift over the better SFI's* | {np.exp(np.log(ratios).mean()):.2f} |" + " |" * 7)


if __name__ == "__main__":
    main()
