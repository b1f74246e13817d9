import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pydantic import ValidationError

from ergodrift.series import table
from ergodrift.series.options import ReadOptions

VALUES = np.random.default_rng(0).normal(size=(40, 2)).round(6)
FRAME = pd.DataFrame(VALUES, pd.date_range("2024-01-01", periods=40, name="when"), ["a", "b"])
PATHS = np.random.default_rng(1).normal(size=(3, 20, 2))


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".nc", ".CSV"])
def test_formats_agree(load, refusal, tmp_path, suffix):
    path = tmp_path / f"data{suffix}"
    writers = {".xlsx": FRAME.to_excel, ".parquet": FRAME.to_parquet, ".nc": FRAME.to_xarray().to_netcdf}
    writers.get(suffix, FRAME.to_csv)(path)
    path.chmod(0o444)
    series = load(path)
    assert (series.variables, series.step, series.time_unit) == (("a", "b"), 1, "day")
    np.testing.assert_array_equal(series.segments[0], VALUES)
    np.testing.assert_array_equal(load(path, columns=["b", "a"]).segments[0], VALUES[:, ::-1])
    (tmp_path / f"cut{suffix}").write_bytes(path.read_bytes()[:60])
    assert f"cut{suffix}" in refusal(tmp_path / f"cut{suffix}")


def test_sheets(load, refusal, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Two runs"]}).to_excel(book, sheet_name="notes", index=False)
        FRAME.to_excel(book, sheet_name="first", startrow=3, startcol=1)
        book.sheets["first"]["A1"] = "A title"
        (2 * FRAME).to_excel(book, sheet_name="second")
    assert "--sheet" in refusal(path)
    assert "'second'" in refusal(path, sheet="secnod")
    np.testing.assert_array_equal(load(path, sheet="first").segments[0], VALUES)
    np.testing.assert_array_equal(load(path, sheet=3).segments[0], 2 * VALUES)


def test_objects_in_memory(load, tmp_path):
    np.save(tmp_path / "a.npy", VALUES)
    clocked = np.column_stack([np.arange(40) * 0.1, VALUES])
    for source in (
        VALUES,
        VALUES.tolist(),
        pd.DataFrame(VALUES),
        xr.DataArray(VALUES),
        tmp_path / "a.npy",
        clocked,
    ):
        series = load(source)
        assert series.variables == ("x1", "x2")
        np.testing.assert_array_equal(series.segments[0], VALUES)
    for source in (VALUES[:, 0], list(VALUES[:, 0]), pd.Series(VALUES[:, 0]), xr.DataArray(VALUES[:, 0])):
        assert load(source).variables == ("x",)
    assert load(np.ma.masked_equal(VALUES, VALUES[5, 0])).increments == 37


def test_the_source_is_left_as_it_was(load):
    source = np.column_stack([np.arange(40.0)[::-1], VALUES])
    source[3, 1] = 1e36
    before = source.copy()
    for data in (source, pd.DataFrame(source, columns=["t", "a", "b"], copy=False)):
        load(data, dt=0.3)
    np.testing.assert_array_equal(source, before)


def test_npy_never_unpickles(refusal, tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}] * 20), allow_pickle=True)
    assert "objects" in refusal(tmp_path / "a.npy")


def test_only_files_are_opened(refusal, tmp_path):
    assert "no such file" in refusal([(tmp_path / "absent.csv").as_uri()])
    assert "folder" in refusal(tmp_path)


def test_a_netcdf_file_that_is_open_elsewhere(load, tmp_path):
    FRAME.to_xarray().to_netcdf(tmp_path / "a.nc")
    with xr.open_dataset(tmp_path / "a.nc"):
        assert load(tmp_path / "a.nc").increments == 39
    FRAME.to_xarray().to_netcdf(tmp_path / "a.nc")  # Fails if reading left the file open.


def test_tracks_along_a_dimension(load, refusal, tmp_path):
    paths = xr.DataArray(
        PATHS, {"time": np.arange(20) * 0.1, "variable": ["u", "v"]}, ["path", "time", "variable"]
    )
    paths.to_netcdf(tmp_path / "a.nc")
    members = paths.to_dataset("variable").rename(path="member").transpose().expand_dims(level=[850])
    odd = paths.rename(path="buoy")
    assert "--track" in refusal(odd)
    for series in (load(paths), load(tmp_path / "a.nc"), load(members), load(odd, track="buoy")):
        assert (series.variables, series.step) == (("u", "v"), 0.1)
        np.testing.assert_array_equal(series.segments, PATHS)
    np.testing.assert_array_equal(load(PATHS).segments, PATHS)
    np.testing.assert_array_equal(load(paths, columns=["v"]).segments, PATHS[..., 1:])
    np.testing.assert_array_equal(load(odd[..., 0], track="none").segments[0], PATHS[..., 0].T)


@pytest.mark.parametrize("layout", ["list", "blocks", "interleaved", "untimed", "text", "index"])
def test_no_step_joins_two_tracks(load, ou, layout):
    tracks = [ou(n, seed=n) + 100 * k for k, n in enumerate([30, 2, 17, 1, 25])]
    frames = [pd.DataFrame({"track_id": k, "t": np.arange(len(x)) / 4, "x": x}) for k, x in enumerate(tracks)]
    long = pd.concat(frames, ignore_index=True)
    mixed = long.sort_values("t", kind="stable", ignore_index=True)
    sources = {
        "list": tracks,
        "blocks": long.assign(t=np.arange(len(long))),
        "interleaved": mixed,
        "untimed": mixed.drop(columns="t"),
        "text": mixed.assign(bird=mixed.track_id.map("abcde".__getitem__)).drop(columns="track_id"),
        "index": mixed.set_index(["track_id", "t"]),
    }
    series = load(sources[layout])
    assert series.variables == ("x",)
    for segment, track in zip(series.segments, tracks, strict=True):
        np.testing.assert_array_equal(segment[:, 0], track)


def test_a_row_of_totals_is_no_sample_and_a_mistyped_label_is_named(load, ou):
    frame = pd.DataFrame({"site": ["north"] * 20 + ["south"] * 20, "time": np.arange(40) % 20, "x": ou(40)})
    frame.loc[[3, 39], "site"] = "north ", "suoth"
    frame.loc[40] = "Total", frame.time.sum(), frame.x.sum()
    for series in load(frame), load(frame.to_csv(index=False)):
        np.testing.assert_allclose(np.concatenate(series.segments)[:, 0], frame.x[:40])
        assert series.increments == 37
        assert any("'suoth'" in warning for warning in series.warnings)


def test_quantities_in_one_column_are_not_pooled_as_tracks(load, refusal):
    long = FRAME.rename_axis("time").reset_index().melt("time")
    assert "different quantities" in refusal(long)
    assert len(load(long, track="variable").segments) == 2


@pytest.mark.parametrize("times", [None, np.tile(np.arange(20), 3)])
def test_an_unknown_label_is_asked_about(load, refusal, times):
    frame = pd.DataFrame({"cell": np.arange(3).repeat(20), "t": times, "x": PATHS[..., 0].ravel()})
    frame = frame.dropna(axis=1) if times is None else frame.sort_values(["t", "cell"], ignore_index=True)
    assert "--track" in refusal(frame)
    np.testing.assert_array_equal(load(frame, track="cell").segments, PATHS[..., :1])


def test_an_option_is_one_value_or_a_list(load, ou):
    frame = pd.DataFrame({"a": 1950 + np.arange(48) // 12, "b": np.arange(48) % 12 + 1, "x": ou(48)})
    frame.loc[5, "x"] = -999
    series = load(frame, columns="x", missing=-999, time=["a", "b"])
    assert (series.variables, series.time_unit, series.increments) == (("x",), "month", 45)


def test_several_sources_must_agree(load, refusal):
    np.testing.assert_array_equal(load([FRAME, FRAME[["b", "a"]]]).segments, [VALUES, VALUES])
    assert "--columns" in refusal([FRAME, FRAME[["a"]]])
    assert "Track 2 has a step of 2" in refusal([FRAME, FRAME[::2]])


@pytest.mark.parametrize("code", [-999, -99.99, 9999, -32768])
def test_a_likely_code_is_asked_about(load, refusal, code):
    x = VALUES[:, 0].astype("float32")
    x[7] = code
    assert "row 8" in refusal(x)
    assert "--missing" in refusal(x)
    assert load(x, missing=[code]).increments == 37
    assert load(x, missing=[np.nan]).increments == load(x, missing=[]).increments == 39


def test_a_measurement_of_999_is_no_code(load):
    pressure = (VALUES[:, 0] * 5).round()
    assert load(pressure - pressure.min() + 999).increments == 39


def test_records_with_nothing_to_learn(load, refusal, ou):
    x, y = ou(50), ou(50, seed=1)
    assert load(x).increments == 49
    assert "only 2 steps" in refusal(x[:3])
    assert "'c' is constant" in refusal(pd.DataFrame({"x": x, "c": 0.1}))
    assert "'x' is constant" in refusal(np.ones(50))
    assert "'x1' and 'x3' are identical" in refusal(np.c_[x, y, x])
    assert "collinear" in refusal(np.c_[x, y, 1.8 * x - y + 32].round(4))
    assert "Transpose" in refusal(np.array([x, y]))
    assert "real numbers" in refusal(x + 1j)
    assert load(np.c_[x * 1e-20, y * 1e20 + 1e25]).increments == 49


def test_columns_are_checked(refusal):
    assert "Did you mean 'when'" in refusal(FRAME, time="wehn")
    assert "1 to 3" in refusal(FRAME, columns=[0])
    assert "twice" in refusal(FRAME, columns=["a", 1])
    with pytest.raises(ValidationError):
        ReadOptions(dt=0)


def test_limits(load, refusal):
    wide = np.random.default_rng(0).normal(size=(300, 257))
    assert "limit of 256" in refusal(wide)
    assert len(load(wide[:, :40]).variables) == 40
    assert "--columns" in refusal(pd.DataFrame(wide[:, :50]).add_prefix("d"))
    assert "limit" in refusal(np.broadcast_to(0.0, table.MAX_ROWS + 1))


def test_labels_in_two_columns(load):
    frame = pd.DataFrame({"run": np.repeat([1, 1, 2], 20), "particle": np.repeat([1, 2, 2], 20)})
    np.testing.assert_array_equal(load(frame.assign(x=PATHS[..., 0].ravel())).segments, PATHS[..., :1])


def test_blank_tracks_are_skipped(load, refusal):
    series = load([VALUES, VALUES[:0], np.full((5, 2), np.nan), VALUES[:20]])
    assert [len(segment) for segment in series.segments] == [40, 20]
    assert "no data" in refusal([VALUES[:0], VALUES[:0]])


@pytest.mark.parametrize(("unit", "remedy"), [(1e-200, "a smaller unit"), (1e40, "a larger unit")])
def test_sizes_past_the_limits_name_the_remedy(refusal, unit, remedy):
    assert remedy in refusal(VALUES * unit)
