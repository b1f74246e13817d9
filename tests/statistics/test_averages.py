"""Time averages reach across gaps, and never between tracks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ergodrift.statistics.averages import TimeAverages
from fit_cases import ou, series_of


def test_blanks_do_not_shorten_lags():
    data = ou(100_000, 0.1)
    data[np.random.default_rng(1).random(len(data)) < 0.3] = np.nan
    record = TimeAverages.of(series_of(data, 0.1))
    assert record.autocorrelation(1) == pytest.approx(np.exp(-0.1), abs=0.005)
    assert record.autocorrelation(10) == pytest.approx(np.exp(-1), abs=0.03)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.integers(40, 80), min_size=1, max_size=4),
    st.integers(1, 3),
    st.integers(1, 5),
    st.integers(0, 99),
)
def test_the_lattice_pairs_exactly_the_samples_that_lie_a_lag_apart(lengths, stride, reach, seed):
    rng = np.random.default_rng(seed)
    # A value is its own sample number, and tracks lie far apart.
    tracks = [np.where(rng.random(n) < 0.1, np.nan, 1000.0 * k + np.arange(n)) for k, n in enumerate(lengths)]
    lattice = TimeAverages.of(series_of(tracks, 1, columns=[1])).lattice(stride, reach, 10**6).values[0, 0]
    kept = set(lattice[np.isfinite(lattice)])
    for lag in range(1, reach + 1):
        apart = lattice[lag:] - lattice[:-lag]
        assert (apart[np.isfinite(apart)] == lag * stride).all()
        assert np.isfinite(apart).sum() == sum(value + lag * stride in kept for value in kept)
    assert stride > 1 or len(kept) == sum(np.isfinite(track).sum() for track in tracks)


def test_a_long_record_is_sampled_all_along():
    lattice = (
        TimeAverages.of(series_of(np.arange(100_000.0), 1, columns=[1])).lattice(1, 4, 5000).values[0, 0]
    )
    assert len(lattice) < 5500
    assert np.nanmean(lattice) == pytest.approx(50_000, rel=0.1)
