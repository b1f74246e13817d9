import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from ergodrift import InputError
from ergodrift.series.read import read


def timed(times, values):
    return pd.DataFrame({"time": times, "x": values})


def lengths(series):
    return [len(segment) for segment in series.segments]


def test_the_step_is_in_the_unit_of_the_time_column(load, ou):
    x, t = ou(200), np.arange(200) * 0.01
    assert load(timed(t, x)).step == 0.01
    milliseconds = load(pd.DataFrame({"x": x, "time_ms": t * 1000}))
    assert (milliseconds.step, milliseconds.time_unit) == (10, "ms")
    assert (load(x).step, load(x).time_unit) == (1, "sample")
    assert "per sample" in load(x).warnings[0]
    assert (load(x, dt=0.01).step, load(x, dt=0.01).time_unit) == (0.01, "time unit")


def test_dt_overrides_the_step_but_not_the_gaps(load, ou):
    series = load(timed(np.r_[0:20, 30:50, 0:20], ou(60)), dt=0.25, time_unit="years")
    assert (series.variables, series.step, series.time_unit) == (("x",), 0.25, "year")
    assert lengths(series) == [20, 20, 20]
    assert series.whole.times[series.edges[1]] == 7.5


@pytest.mark.parametrize("how", ["blank", "dropped", "dropped from the index"])
def test_gaps_are_not_closed(load, ou, how):
    n = 20_000
    x = ou(n)
    x[np.random.default_rng(1).random(n) < 0.3] = np.nan
    frame = timed(np.arange(n) * 0.1, x)
    series = load(
        {"blank": frame, "dropped": frame.dropna(), "dropped from the index": frame.x.dropna()}[how]
    )
    assert series.increments == np.isfinite(np.diff(x)).sum()
    before, after = (
        np.concatenate([s[part, 0] for s in series.segments]) for part in (np.s_[:-1], np.s_[1:])
    )
    error = np.sqrt((1 - np.exp(-0.2)) / len(before))
    assert before @ after / (before @ before) == pytest.approx(np.exp(-0.1), abs=3 * error)


ROUNDINGS = {
    "tenths": (0.01, lambda t: t.round(1)),
    "some repeat": (0.008, lambda t: t.round(2)),
    "some skip": (0.0125, lambda t: t.round(2)),
    "most skip": (0.018, lambda t: t.round(2)),
    "two or three": (0.025, lambda t: t.round(2)),
    "thirtieths": (1 / 30, lambda t: t.round(2)),
    "decimal years": (1 / 12, lambda t: (t + 1950).round(2)),
    "whole seconds": (0.25, np.floor),
    "float32": (0.01, lambda t: (t + 1e5).astype("float32")),
    "four digits": (0.05, lambda t: np.array([float(f"{v:.4g}") for v in t])),
    "three digits": (0.05, lambda t: np.array([float(f"{v:.3g}") for v in t])),
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_rounded_stamps_are_regular_samples(load, ou, rounding):
    step, rounded = ROUNDINGS[rounding]
    x = ou(3000)
    series = load(timed(rounded(np.arange(3000) * step), x))
    assert lengths(series) == [3000]
    assert series.step == pytest.approx(step, rel=2e-3)
    np.testing.assert_allclose(np.diff(series.whole.times[: series.edges[1]]), series.step, rtol=1e-6)
    keep = np.r_[0:1000, 1200:3000]
    assert lengths(load(timed(rounded(keep * step), x[keep]))) == [1000, 1800]


@pytest.mark.parametrize("every", [3, 10])
def test_a_regular_pattern_of_missing_rows_is_not_rounding(load, ou, every):
    frame = timed(np.arange(6000) * 0.1, ou(6000))
    series = load(frame[frame.index % every > 0])
    assert (series.step, set(lengths(series))) == (0.1, {every - 1})


def test_rows_written_twice_are_one_sample(load, ou):
    x = ou(200)
    series = load(timed(np.arange(200).repeat(2), x.repeat(2)))
    assert series.step == 1
    np.testing.assert_array_equal(np.concatenate([np.diff(s[:, 0]) for s in series.segments]), np.diff(x))
    assert lengths(load(timed(np.r_[0:100, 99:199], x))) == [100, 100]


def test_jitter_is_reported(load, ou):
    series = load(timed(np.arange(500) + np.random.default_rng(0).normal(0, 0.03, 500), ou(500)))
    assert (series.step, lengths(series)) == (pytest.approx(1, abs=1e-3), [500])
    assert "jittered" in series.warnings[0]


@pytest.mark.parametrize("n", [40, 1000])
@pytest.mark.parametrize("law", ["exponential", "uniform", "rounded"])
def test_irregular_stamps_are_kept_as_they_are(load, ou, law, n):
    random = np.random.default_rng(0)
    times = np.cumsum(random.uniform(0.5, 1.5, n) if law == "uniform" else random.exponential(size=n))
    frame = timed(times.round(1) if law == "rounded" else times, ou(n))
    for series in load(frame), load(frame.to_csv(index=False, header=False)):
        assert not series.regular
        assert any("irregular" in warning for warning in series.warnings)
        assert series.times == pytest.approx(frame.iloc[:, 0].to_numpy())
        steps = np.diff(series.times)[series.stepped[1:]]
        assert steps.min() > 0
        assert series.step == pytest.approx(steps.mean())
    assert load(frame, dt=1).regular
    assert "irregular" in load(frame, dt=1).warnings[0]


def test_irregular_tracks_need_not_share_a_mean_step(load, ou):
    random = np.random.default_rng(0)
    series = load([timed(np.cumsum(random.exponential(mean, 500)), ou(500)) for mean in (1, 2)])
    assert not series.regular
    assert series.step == pytest.approx(1.5, abs=0.2)


def test_shuffled_rows_are_refused(refusal, ou):
    assert "Sort" in refusal(timed(np.random.default_rng(0).permutation(200), ou(200)), dt=1)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    runs=st.lists(st.tuples(st.integers(-300, 300), st.integers(12, 40)), min_size=1, max_size=6),
    step=st.sampled_from([1e-12, 0.002, 1 / 3, 15.0, 86400.0]),
    descending=st.booleans(),
)
def test_steps_join_exactly_the_neighbours(runs, step, descending):
    ticks = np.concatenate([np.arange(start, start + size) for start, size in runs])
    x = np.random.default_rng(0).normal(size=len(ticks))
    series = read(timed(ticks * step, x)[:: -1 if descending else 1].reset_index(drop=True))
    assert series.step == pytest.approx(step, rel=1e-9)
    assert lengths(series) == [len(run) for run in np.split(x, np.flatnonzero(np.diff(ticks) != 1) + 1)]
    np.testing.assert_array_equal(np.concatenate(series.segments)[:, 0], x)


DAILY = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y", '"%B %d, %Y"']
DAILY += ["%Y%m%d", "%Y,%m,%d", "%Y-%m-%dT%H:%M:%S+02:00"]
HOURLY = ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%d,%H:%M", "%Y%m%d%H", "%Y,%m,%d,%H"]
MONTHLY = ["%Y-%m", "%Y%m", "%b %Y", "%b-%y", "%YM%m", "%Y,%m", "%Y-%m-%d", "%m/%Y", "%Y,%m,15"]


@pytest.mark.parametrize(
    ("form", "frequency", "unit"),
    [(form, "D", "day") for form in DAILY]
    + [(form, "h", "hour") for form in HOURLY]
    + [(form, "ME", "month") for form in MONTHLY]
    + [("%Y-%m-%d", "YS", "year"), ("%Y-%m-%d", "B", "trading day"), ("%H:%M", "min", "minute")],
)
def test_dates(load, ou, form, frequency, unit):
    dates = pd.date_range("1999-12-20", periods=70, freq=frequency).delete(range(40, 50))
    x = ou(60)
    series = load("".join(f"{date:{form}},{value}\n" for date, value in zip(dates, x, strict=True)))
    assert (series.variables, series.step, series.time_unit) == (("x",), 1, unit)
    assert lengths(series) == [40, 20]


def test_date_and_time_between_spaces(load, ou):
    dates = pd.date_range("2024-01-01 23:55", periods=30, freq="15s")
    series = load("time level\n" + "".join(f"{d} {v}\n" for d, v in zip(dates, ou(30), strict=True)))
    assert (series.variables, series.step, series.time_unit, series.increments) == (
        ("level",),
        15,
        "second",
        29,
    )


def test_day_or_month_first(load, refusal, ou):
    dates = pd.date_range("2020-01-01", periods=36, freq="MS")
    body = timed(dates.strftime("%d/%m/%Y"), ou(36)).to_csv(index=False)
    assert "--date-order" in refusal(body)
    assert load(body, date_order="dmy").time_unit == "month"
    assert "line 4" in refusal(body.replace("01/03/2020", "31/02/2020"), date_order="dmy")


@pytest.mark.parametrize(
    ("frequency", "step", "unit"),
    [("28D", 28, "day"), ("30D", 30, "day"), ("QS", 3, "month"), ("BME", 1, "month")],
)
def test_only_calendar_months_are_months(load, ou, frequency, step, unit):
    series = load(
        pd.Series(ou(40), pd.date_range("2001-01-01", periods=40, freq=frequency, tz="Europe/London"))
    )
    assert (series.step, series.time_unit, series.increments) == (pytest.approx(step, rel=1e-3), unit, 39)


def test_dates_convert_to_a_chosen_unit(load, ou):
    series = load(pd.Series(ou(40), pd.period_range("1971-01", periods=40, freq="M")), time_unit="year")
    assert (series.step, series.times[0]) == (pytest.approx(1 / 12), pytest.approx(1))


def test_named_calendar_columns(load, ou):
    dates, x = pd.date_range("2019-12-01", periods=60), ou(60)
    frame = pd.DataFrame({"Day": dates.day, "x": x, "Month": dates.strftime("%b"), "Year": dates.year})
    by_day = pd.DataFrame({"year": dates.year, "doy": dates.day_of_year, "x": x})
    beside = pd.DataFrame({"date": dates, "year": dates.year, "month": dates.month, "x": x})
    for series in (load(frame), load(frame, time="Year,Month,Day"), load(by_day), load(beside)):
        assert (series.variables, series.time_unit, series.increments) == (("x",), "day", 59)
        assert series.times[0] == (dates[0] - pd.Timestamp(0)).days


def test_a_column_for_each_month(load, ou):
    x = ou(48)
    frame = pd.DataFrame(
        x.reshape(4, 12), columns=pd.date_range("2000", periods=12, freq="MS").strftime("%b")
    )
    series = load(frame.set_axis(range(1950, 1954)).to_csv(index_label="YEAR"))
    assert series.time_unit == "month"
    np.testing.assert_array_equal(series.segments[0][:, 0], x)


def test_an_age_runs_backwards(load, ou):
    series = load(pd.DataFrame({"age (yr BP)": np.arange(50) * 20, "x": ou(50)}))
    np.testing.assert_array_equal(series.segments[0][:, 0], ou(50)[::-1])


def test_a_temperature_called_t_is_no_clock(load, ou):
    assert load(pd.DataFrame({"T": ou(50), "h": ou(50, seed=1)})).variables == ("T", "h")


@pytest.mark.parametrize("calendar", ["360_day", "gregorian", "noleap"])
def test_netcdf_months(load, ou, tmp_path, calendar):
    dates = xr.date_range("1979-01-01", periods=60, freq="MS", calendar=calendar, use_cftime=True)
    dated = xr.Dataset({"x": ("time", ou(60))}, {"time": dates})
    dated.to_netcdf(tmp_path / "dates.nc")
    attributes = {"units": "months since 1979-01-01", "calendar": calendar}
    dated.assign_coords(time=("time", np.arange(60) + 0.5, attributes)).to_netcdf(tmp_path / "months.nc")
    for source in (dated, tmp_path / "dates.nc", tmp_path / "months.nc"):
        series = load(source)
        assert (series.step, series.time_unit, series.increments) == (1, "month", 59)


def test_few_distinct_stamps_still_give_the_step(load, ou):
    stamps = pd.date_range("2024-01-01 00:00:00.4", periods=100, freq="100ms").floor("s")
    assert load(timed(stamps, ou(100))).step == 0.1


def test_tracks_that_take_turns_are_not_rounded_stamps(refusal, ou):
    turns = np.column_stack([ou(300, seed=seed) for seed in range(3)]).ravel()
    assert "--track" in refusal(timed(np.arange(300).repeat(3), turns))


def test_a_change_of_rate_is_not_jitter(load, ou):
    assert not load(timed(np.cumsum(np.repeat([0.1, 0.12], 200)), ou(400))).regular


def test_tracks_of_two_rows(load, ou):
    frame = pd.DataFrame({"id": np.arange(50).repeat(2), "t": np.tile([0, 0.5], 50), "x": ou(100)})
    for series in (load(frame), load(frame[["t", "x"]])):
        assert (series.variables, series.step, lengths(series)) == (("x",), 0.5, [2] * 50)


@pytest.mark.parametrize(
    ("stamps", "step", "unit"),
    [
        (pd.date_range("2024", periods=40, freq="50ns"), 5e-8, "second"),
        (pd.date_range("2024-10-26", periods=40, freq="h", tz="Europe/Berlin").astype(str), 1, "hour"),
        (pd.period_range("1990Q1", periods=40, freq="Q").astype(str), 3, "month"),
        (pd.to_timedelta(np.arange(40) * 6, "h").astype(str), 6, "hour"),
        ([f"{t / 4:.3E}".replace("E", "D") for t in range(40)], 0.25, "time unit"),
    ],
)
def test_other_stamps(load, ou, stamps, step, unit):
    series = load(pd.DataFrame({"when": stamps, "x": ou(40)}))
    assert (series.step, series.time_unit, lengths(series)) == (pytest.approx(step), unit, [40])


def test_an_hour_column_counts_once(load, ou):
    dates = pd.date_range("2024", periods=60, freq="h")
    for stamps in (dates, dates.normalize()):
        series = load(pd.DataFrame({"date": stamps, "hour": dates.hour, "x": ou(60)}))
        assert (series.variables, series.step, lengths(series)) == (("x",), 1, [60])


@pytest.mark.parametrize(
    ("header", "wanted", "step"),
    [
        ("time (ms)", "s", 0.005),
        ("time (s)", "ms", 5000),
        ("time (µs)", "milliseconds", 0.005),
        ("Time (ps)", "ns", 0.005),
        ("time (kyr)", "year", 5000),
        ("age (yr BP)", "kyr", 0.005),
        ("age_kyr", "year", 5000),
        ("time_µs", "ns", 5000),
        ("time", "ns", 5),
    ],
)
def test_a_stated_unit_is_converted_and_never_renamed(load, ou, header, wanted, step):
    series = load(pd.DataFrame({header: 5 * np.arange(50), "x": ou(50)}), time_unit=wanted)
    assert series.step == step


def test_an_unknown_unit_is_not_converted(refusal, ou):
    assert "--dt" in refusal(pd.DataFrame({"time (tau)": np.arange(50), "x": ou(50)}), time_unit="s")


@pytest.mark.parametrize("header", ["age_kyr", "Age (kyr)", "age_calBP"])
def test_an_age_comes_before_a_depth_and_runs_backwards(load, ou, header):
    series = load(pd.DataFrame({"depth (m)": 0.55 * np.arange(50), header: 20 * np.arange(50), "x": ou(50)}))
    assert series.step == 20
    np.testing.assert_array_equal(series.segments, [ou(50)[::-1, None]])


def test_seasons_are_times_of_the_year_and_no_tracks(load, ou):
    seasons = np.tile(["DJF", "MAM", "JJA", "SON"], 50)
    series = load(pd.DataFrame({"SEAS": seasons, "YR": 1950 + np.arange(200) // 4, "x": ou(200)}))
    assert (series.step, series.time_unit, series.increments) == (0.25, "year", 199)


def test_burn_in_counts_from_the_start_of_each_track(ou):
    times = np.concatenate([np.arange(60.0), 500 + np.arange(70.0)])
    frame = pd.DataFrame({"track": np.repeat(["a", "b"], [60, 70]), "t": times, "x": ou(130)})
    frame.loc[100, "x"] = np.nan  # A gap starts no new transient.
    for source in frame, [frame.iloc[:60, 1:], frame.iloc[60:, 1:]]:
        series = read(source, burn_in=10)
        assert series.whole.times[series.edges[:-1]].tolist() == [10, 510, 541]
    with pytest.raises(InputError, match="burn_in: 80 leaves nothing"):
        read(frame, burn_in=80)
