"""Each feature, through each interface, on a small input and a large one: CPU time and peak memory."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from commands import ERGODRIFT, write_record
from table import python

HEADER = ["Feature", "Small", "Time, memory", "Large", "Time, memory"]
_SET_UP = """
import ergodrift, numpy as np
ripple = ergodrift.SDE(["x"], ["-x + 1.2*sin(2*x) + 0.1"], [["sqrt(0.5 + 0.1*x**2)"]], step=0.01)
duffing = ergodrift.SDE(["x", "y"], ["y - 0.3*x", "x - x**3 - y"], [[0.5, 0], [0, 0.8]], step=0.01)
ring = lambda d: ergodrift.SDE.catalogue("lorenz96", d, forcing=4)
lags = lambda count: np.linspace(0.1, 5, count)
"""
# Name, unit, two sizes, and code in which the size is n.
PYTHON = [
    ("One path, `simulate`", "steps", 10**5, 10**8, "ripple.simulate(n * 0.01, every=100)"),
    ("Long run", "steps", 10**6, 10**9, "ripple.statistics([1], step=0.01, paths=100, duration=n / 1e4)"),
    ("… Lorenz-96", "variables", 5, 100, "ring(n).statistics([1], step=0.005, paths=32, duration=500)"),
    ("… with many lags", "lags", 10, 1000, "duffing.statistics(lags(n), step=0.01, duration=1000)"),
    ("Grid, one variable", "lags", 10, 1000, "ripple.statistics(lags(n), 'grid')"),
    ("Grid, two variables", "lags", 10, 1000, "duffing.statistics(lags(n), 'grid')"),
    ("`response` on a grid", "lags", 3, 300, "duffing.response(['0', '1'], lags(n))"),
    ("`response` by simulation", "variables", 4, 40, "ring(n).response(['1'] * n, [1], step=0.005)"),
    (
        "`passage_time` on a grid",
        "variables",
        1,
        2,
        "[ripple, duffing][n - 1].passage_time([-1] * n, 'x > 1')",
    ),
    ("`passage_time` by simulation", "variables", 4, 40, "ring(n).passage_time([0] * n, 'x1 > 5')"),
    ("`metastability`", "variables", 1, 2, "[ripple, duffing][n - 1].metastability()"),
]
_READ = "import sys; from ergodrift.series.read import read; read(sys.argv[1])"
_RIPPLE = {"variables": ["x"], "drift": ["-x + 1.2*sin(2*x) + 0.1"], "noise": [[0.8]], "step": 0.05}
_STUDY = {"systems": {"ripple": _RIPPLE}, "learners": {"spectral": {"method": "spectral"}}, "replicates": 32}
_QUESTIONS = "--lags", "0.5,1", "--forcing", "1", "--passage", "-1:x1 > 1", "--observable", "up=x1 > 0"


def usage(command: tuple[Any, ...]) -> str:
    seconds, megabytes, _ = python(*command)
    return f"{seconds:.1f} s, {megabytes:.0f} MB"


def row(
    name: str, unit: str, sizes: tuple[int, int], command: Callable[[int], Any], compiles: bool = True
) -> list[str]:
    """`command` gives Python's arguments for a size. An untimed run compiles the kernels."""
    cells = [name]
    for size in sizes:
        if compiles and (size == sizes[0] or unit == "variables"):
            python(*command(size))
        cells += [f"{size:,} {unit if size > 1 else unit.removesuffix('s')}", usage(command(size))]
    return cells


def workflow(folder: Path, config: dict[str, Any]) -> tuple[Any, ...]:
    """The command that runs a study from cold."""
    study = Path(tempfile.mkdtemp(dir=folder))
    (study / "config.yaml").write_text(yaml.safe_dump(config))
    return *ERGODRIFT, "run", study, "--out", study / "results", "--cores", 1


def in_python() -> Iterator[list[str]]:
    for name, unit, small, large, code in PYTHON:
        yield row(name, unit, (small, large), lambda n, code=code: ("-c", f"{_SET_UP}n = {n}\n{code}"))


def _commented(header: str, frame: pd.DataFrame, path: Path) -> None:
    np.savetxt(path, frame, "%12.6f", header=header, comments="")


def readers(folder: Path) -> Iterator[list[str]]:
    def dated(frame: pd.DataFrame, path: Path) -> None:
        frame = frame.assign(t=pd.date_range("2001-02-13", periods=len(frame), freq="10min"))
        frame.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M", index=False)

    writers = {
        ("CSV", ".csv"): partial(pd.DataFrame.to_csv, index=False),
        ("CSV with local dates and decimal commas", ".csv"): dated,
        ("gzipped CSV", ".csv.gz"): partial(pd.DataFrame.to_csv, index=False),
        ("COLVAR", ""): partial(_commented, "#! FIELDS time a b"),
        ("xvg", ".xvg"): partial(_commented, '@ xaxis label "Time (ps)"\n@ s0 legend "a"\n@ s1 legend "b"'),
        ("xlsx", ".xlsx"): lambda frame, path: frame.to_excel(path, index=False),
        ("Parquet", ".parquet"): pd.DataFrame.to_parquet,
        ("NetCDF", ".nc"): lambda frame, path: frame.set_index("t").to_xarray().to_netcdf(path),
        ("npy", ".npy"): lambda frame, path: np.save(path, frame[["a", "b"]]),
    }
    for (name, suffix), write in writers.items():

        def command(
            count: int, write: Any = write, path: Path = folder / f"table{suffix}"
        ) -> tuple[Any, ...]:
            a, b = np.random.default_rng(0).standard_normal((2, count)).round(6)
            write(pd.DataFrame({"t": np.arange(count) / 4, "a": a, "b": b}), path)
            return "-c", _READ, path

        sizes = 10**3, 10**5 if suffix == ".xlsx" else 10**6
        yield row(f"Reading {name}", "rows", sizes, command, compiles=False)


def fits(folder: Path) -> Iterator[list[str]]:
    """One record through all three interfaces. The command and the workflow also check it and draw it."""
    sizes = 10**4, 10**6
    files = {count: write_record(folder / f"{count}.csv", count) for count in sizes}
    fitting = "import sys, ergodrift; ergodrift.fit(sys.argv[1], check=False).statistics([1])"
    yield row("`fit` and `statistics` in Python", "rows", sizes, lambda n: ("-c", fitting, files[n]))
    command = *ERGODRIFT, "fit", "--out"
    yield row("`ergodrift fit`, with figures", "rows", sizes, lambda n: (*command, folder / str(n), files[n]))
    yield row(
        "… in a study",
        "rows",
        sizes,
        lambda n: workflow(folder, {"data": {"x": {"files": str(files[n])}}}),
        False,
    )
    yield row(
        "`ergodrift ask`, three questions",
        "rows",
        sizes,
        lambda n: (*ERGODRIFT, "ask", folder / f"{n}/model.nc", *_QUESTIONS),
    )
    wide = {count: write_record(folder / f"wide{count}.csv", 10**5, dimension=count) for count in (2, 10)}
    yield row(
        "`ergodrift fit`, 100,000 rows", "variables", (2, 10), lambda n: (*command, folder / "wide", wide[n])
    )


def studies(folder: Path) -> Iterator[list[str]]:
    def command(**changes: Any) -> tuple[Any, ...]:
        return workflow(folder, _STUDY | {"samples": [1000, 10_000]} | changes)

    yield row("A study of 32 replicates", "samples", (10**4, 10**6), lambda n: command(samples=[n // 10, n]))
    yield row("… of 10,000 samples", "replicates", (4, 320), lambda n: command(replicates=n), False)


def rows() -> Iterator[list[str]]:
    yield from in_python()
    with tempfile.TemporaryDirectory() as folder:
        for group in readers, fits, studies:
            yield from group(Path(folder))
