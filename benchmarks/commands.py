"""Whole processes: `fit` against SFI, a rerun against Snakemake's start-up, and the help."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from table import Row, python, require_agreement

import ergodrift

ROOT = Path(__file__).parents[1]
ERGODRIFT = "-m", "ergodrift"
PROBES = np.linspace(-1.3, 1.3, 9)[:, None]
_SFI = """
import sys, numpy as np
from SFI import OverdampedLangevinInference, TrajectoryCollection
from SFI.bases import monomials_up_to
time, x = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1).T
inference = OverdampedLangevinInference(TrajectoryCollection.from_arrays(X=x[:, None], dt=time[1] - time[0]))
basis = monomials_up_to(order=3, dim=1, rank="vector")
if sys.argv[2] == "linear":
    inference.compute_diffusion_constant()
    inference.infer_force_linear(basis)
    inference.sparsify_force(criterion="PASTIS")
else:
    inference.infer_force(basis)
print()
print(*np.ravel(inference.force_inferred(np.linspace(-1.3, 1.3, 9)[:, None])), end="")
"""


def write_record(path: Path, count: int, every: int = 10, noise: float = 0.0, dimension: int = 1) -> Path:
    """Independent double wells, kept at every `every`-th step of 0.001."""
    names = [f"x{k + 1}" for k in range(dimension)]
    wells = ergodrift.SDE(names, [f"{x} - {x}**3" for x in names], 0.7 * np.eye(dimension))
    paths = wells.simulate(count * every * 1e-3, 1e-3, every=every)
    values = paths.values[0] + noise * np.random.default_rng(0).standard_normal(paths.shape[1:])
    np.savetxt(
        path,
        np.column_stack([paths["time"], values]),
        "%.8g",
        ",",
        header=",".join(["t", *names]),
        comments="",
    )
    return path


def fits(folder: Path) -> Iterator[Row]:
    cases = [
        ("clean", 10**5, 10, 0, "linear"),
        ("noisy", 10**5, 10, 0.1, "parametric"),
        ("coarse", 20_000, 250, 0, "parametric"),
    ]
    for name, count, every, noise, method in cases:
        record, kernels = (
            write_record(folder / f"{name}.csv", count, every, noise),
            str(folder / f"kernels-{name}"),
        )
        first, own = (
            python(*ERGODRIFT, "fit", record, "--out", folder / name, ERGODRIFT_KERNELS=kernels)
            for _ in range(2)
        )
        theirs = python("-c", _SFI, record, method)
        drift = np.array(theirs.output.splitlines()[-1].split(), dtype=float)
        # Either fit is good to about 0.1, where the drift reaches 0.9.
        require_agreement(
            "SFI", 0, abs(ergodrift.load(folder / name / "model.nc").drift(PROBES).ravel() - drift).max(), 0.4
        )
        other = f"{theirs.seconds:.1f} s (SFI, {method})"
        yield Row(
            f"`ergodrift fit`, {count:,} {name} points",
            f"{own.seconds:.1f} s",
            other,
            theirs.seconds / own.seconds,
            3,
        )
        if name == "clean":
            yield Row(
                "… on the first run ever", f"{first.seconds:.1f} s", other, theirs.seconds / first.seconds, 1
            )


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from fits(folder)
        (folder / "Snakefile").write_text('rule all:\n    input: "Snakefile"\n')
        bare = "-m", "snakemake", "--cores", 1, "--snakefile", folder / "Snakefile", "--directory", folder
        study = *ERGODRIFT, "run", ROOT / "config/smoke.yaml", "--out", folder / "study"
        python(*study)
        own, theirs = (min(python(*command).seconds for _ in range(3)) for command in (study, bare))
        yield Row(
            "A rerun with nothing to do",
            f"{own:.2f} s",
            f"{theirs:.2f} s (Snakemake alone)",
            own / theirs,
            2,
            True,
        )
    numpy = min(python("-c", "import numpy, xarray").seconds for _ in range(3))
    for name, command in (
        ("`ergodrift --help`", (*ERGODRIFT, "--help")),
        ("`import ergodrift`", ("-c", "import ergodrift")),
    ):
        own = min(python(*command).seconds for _ in range(3))
        yield Row(name, f"{own:.2f} s", f"{numpy:.2f} s (importing xarray)", own / numpy, 1, True)
