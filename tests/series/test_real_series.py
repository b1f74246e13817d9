"""Published files, as their sources give them."""

import os
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(os.environ.get("ERGODRIFT_TEST_DATA", ""))
pytestmark = pytest.mark.skipif(not FOLDER.name, reason="ERGODRIFT_TEST_DATA is not set")


@pytest.mark.parametrize(
    ("name", "first", "count", "step", "unit", "increments", "variance"),
    [
        ("XRO_indices_oras5.nc", "Nino34", 10, 1, "month", 551, 0.8009),
        ("RollingSystemFrequency.csv", "Frequency", 1, 15, "second", 40263, 0.006953),
        ("10yrCMrate.csv", "Rate", 1, 1, "trading day", 14801, 8.778),
        ("norm.daily.nao.index.b500101.current.ascii", "x", 1, 1, "day", 24836, 0.6607),
    ],
)
def test_files_need_no_options(load, name, first, count, step, unit, increments, variance):
    series = load(FOLDER / name)
    assert (series.variables[0], len(series.variables)) == (first, count)
    assert (series.step, series.time_unit, series.increments) == (step, unit, increments)
    assert series.segments[0][:, 0].var() == pytest.approx(variance, rel=2e-4)


def test_colvar(load, refusal):
    assert "--columns" in refusal(FOLDER / "COLVAR")
    series = load(FOLDER / "COLVAR", columns=["psi"])
    assert (series.step, series.time_unit, series.periods) == (0.2, "ps", {"psi": (-np.pi, np.pi)})
    assert np.mean(np.diff(series.segments[0][:, 0]) ** 2) == pytest.approx(1.495, abs=5e-4)
