"""Each feature on a small input and on one ten times the usual size: CPU time and peak memory."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from commands import ERGODRIFT, write_record
from table import python

HEADER = ["Feature", "Small", "Time, memory", "Large", "Time, memory"]
_SET_UP = """
import ergodrift, numpy as np
ripple = ergodrift.SDE(["x"], ["-x + 1.2*sin(2*x) + 0.1"], [["sqrt(0.5 + 0.1*x**2)"]], step=0.01)
duffing = ergodrift.SDE(["x", "y"], ["y - 0.3*x", "x - x**3 - y"], [[0.5, 0], [0, 0.8]], step=0.01)
ring = lambda d: ergodrift.SDE.catalogue("lorenz96", d, forcing=4)
"""
# The code of each takes a size n.
PYTHON = [
    ("One path, `simulate`", "steps", 10**5, 10**8, "ripple.simulate(n * 0.01, every=100)"),
    (
        "Long run, `statistics`",
        "steps",
        10**6,
        10**10,
        "ripple.statistics([1], step=0.01, paths=128, duration=n * 0.01 / 128)",
    ),
    (
        "Long run of Lorenz-96",
        "variables",
        5,
        100,
        "ring(n).statistics([1], step=0.005, paths=32, duration=500)",
    ),
    ("Grid, one variable", "lags", 1, 1000, "ripple.statistics(np.linspace(0.1, 5, n), 'grid')"),
    ("Grid, two variables", "lags", 1, 100, "duffing.statistics(np.linspace(0.1, 5, n), 'grid')"),
    ("`response`, two variables", "lags", 1, 30, "duffing.response(['0', '1'], np.linspace(0.1, 5, n))"),
    (
        "`passage_time`",
        "variables",
        1,
        2,
        "[ripple, duffing][n - 1].passage_time([-1.0] + [0.0] * (n - 1), 'x > 1')",
    ),
]
_STUDY = """
systems: {{ripple: {{variables: [x], drift: ["-x + 1.2*sin(2*x) + 0.1"], noise: [[0.8]], step: 0.05}}}}
learners: {{spectral: {{method: spectral}}}}
samples: [{}, {}]
replicates: 32
"""


def cells(name: str, unit: str, sizes: tuple[int, int], commands: list[tuple]) -> list[str]:
    python(*commands[0])  # Compiles.
    result = [name]
    for size, command in zip(sizes, commands, strict=True):
        usage = python(*command)
        result += [f"{size:,} {unit}", f"{usage.seconds:.1f} s, {usage.megabytes:.0f} MB"]
    return result


def rows() -> Iterator[list[str]]:
    for name, unit, *sizes, code in PYTHON:
        yield cells(name, unit, sizes, [("-c", f"{_SET_UP}n = {size}\n{code}") for size in sizes])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = [write_record(folder / f"{count}.csv", count) for count in (10**3, 10**6)]
        reading = "import sys; from ergodrift.series.read import read; read(sys.argv[1])"
        yield cells("Reading a CSV file", "rows", (10**3, 10**6), [("-c", reading, file) for file in files])
        fitting = "import sys, ergodrift; ergodrift.fit(sys.argv[1])"
        yield cells("`fit` in Python", "rows", (10**3, 10**6), [("-c", fitting, file) for file in files])
        command = *ERGODRIFT, "fit", "--out", folder / "fit"
        yield cells(
            "`fit` command, with figures", "rows", (10**3, 10**6), [(*command, file) for file in files]
        )
        wide = [write_record(folder / f"wide{count}.csv", 10**5, dimension=count) for count in (2, 10)]
        yield cells("… of 100,000 rows", "variables", (2, 10), [(*command, file) for file in wide])

        studies = []
        for size in 10**4, 10**6:
            (folder / f"{size}.yaml").write_text(_STUDY.format(size // 10, size))
            studies.append(
                (*ERGODRIFT, "run", folder / f"{size}.yaml", "--out", folder / str(size), "--", "--forceall")
            )
        yield cells("Workflow, 32 replicates", "samples", (10**4, 10**6), studies)
