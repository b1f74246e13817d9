"""Published series, against published or directly measured values."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from auto_cases import fit, notes

pytestmark = pytest.mark.skipif(
    "ERGODRIFT_TEST_DATA" not in os.environ, reason="ERGODRIFT_TEST_DATA is not set"
)
DATA = Path(os.environ.get("ERGODRIFT_TEST_DATA", ""))


def test_the_yield_is_not_stationary_and_has_its_published_noise():
    model = fit(DATA / "10yrCMrate.csv", 1 / 252)
    rates = np.quantile(pd.read_csv(DATA / "10yrCMrate.csv")["Rate"], np.linspace(0.05, 0.95, 10))
    assert np.sqrt(model.diffusion(rates)[:, 0, 0]) == pytest.approx(0.559 * rates**0.338, rel=0.1)
    assert not notes(model)["stationary"]


@pytest.fixture(scope="module")
def grid():
    """The frequency, its model, and that of its distance from 50 Hz in mHz."""
    hertz = pd.read_csv(DATA / "RollingSystemFrequency.csv")["Frequency"].to_numpy()
    return hertz, fit(hertz, 15), fit(1000 * (hertz - 50), 15)


@pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="No description explains it, so rounding steers the searches."
)
def test_the_grid_s_drift_does_not_depend_on_the_unit(grid):
    hertz, *models = grid
    own, shifted = (
        model.drift(np.pad(x[:, None], ((0, 0), (0, len(model.variables) - 1))))[:, 0]
        for model, x in zip(models, (hertz[:99], 1000 * (hertz[:99] - 50)), strict=True)
    )
    assert shifted / 1000 == pytest.approx(own, abs=1e-7)


def test_the_grid_has_two_peaks_and_pulls_towards_fifty_hertz_in_any_unit(grid):
    _, model, shifted = grid
    found = model.statistics(intervals=False)
    density, position = found["density"].values[0], found["position"].values[0]
    peaks = 1 + np.flatnonzero(
        (density[1:-1] > np.maximum(density[:-2], density[2:])) & (density[1:-1] > 0.1)
    )
    assert position[peaks] == pytest.approx([49.96, 50.05], abs=0.02)
    assert found["variance"].values[0] == pytest.approx(0.006953, rel=0.05)
    # The mean step at 49.985 Hz is +1.6e-4 ± 0.4e-4 a second. A hidden forcing takes up a part of the pull.
    for own, place in (model, 49.985), (shifted, -15.0):
        assert own.drift([place] + [0.0] * (len(own.variables) - 1))[0, 0] > 0


def test_the_north_atlantic_oscillation_has_its_autocorrelation():
    path, lags = DATA / "norm.daily.nao.index.b500101.current.ascii", np.arange(1, 11)
    x = np.loadtxt(path)[:, 3]
    found = fit(path).statistics(lags, intervals=False)["autocorrelation"].values[0]
    assert found == pytest.approx([np.corrcoef(x[k:], x[:-k])[0, 1] for k in lags], abs=0.05)


def test_el_nino_has_its_period():
    model = fit(DATA / "XRO_indices_oras5.nc", 1 / 12, {"columns": ("Nino34", "WWV")})
    frequency = np.linalg.eigvals(model.dynamics.jacobian(model.dynamics.start[None])[0]).imag.max()
    assert 2 * np.pi / frequency == pytest.approx(3.34, rel=0.15)


def test_ten_el_nino_indices_keep_their_variances():
    """From 44 years, each is uncertain by 7 to 15%."""
    indices = xr.load_dataset(DATA / "XRO_indices_oras5.nc").drop_vars("month", errors="ignore").to_pandas()
    paths = fit(indices.reset_index(drop=True).astype(float), 1 / 12).simulate(200, paths=32, interval=0.25)
    assert paths.var(["path", "time"]).values == pytest.approx(indices.var().values, rel=0.2)


def test_a_dihedral_is_an_angle():
    model = fit(DATA / "COLVAR", reading={"columns": ("psi",)})
    assert model.dynamics.periods == {"psi": pytest.approx((-np.pi, np.pi))}
    assert model.drift([-np.pi, 0]) == pytest.approx(model.drift([np.pi - 1e-12, 0]))
    psi, edges = np.loadtxt(DATA / "COLVAR")[:, 2], np.linspace(-np.pi, np.pi, 9)
    path = model.simulate(2000, every=10, threads=1).values[..., 0]
    shares = [np.histogram(x, edges)[0] / x.size for x in (psi, path)]
    assert shares[1] == pytest.approx(shares[0], abs=0.08)
