"""A damaged model is refused or loads unchanged. It never loads as another model, and never hangs."""

import shutil
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr

import ergodrift
from ergodrift.storage import datasets

RELEASED = sorted(Path(__file__).parent.glob("format_1/*.nc"))


def content(model):
    return datasets.to_dataset([model.dynamics])


def damaged(original, rng):
    """A flipped bit, or a run of bytes that is zeroed, overwritten, moved, dropped or cut off."""
    changed, length = bytearray(original), int(2 ** rng.uniform(0, 12))
    at, source = rng.integers(len(original), size=2)
    run = slice(at, at + length)
    match rng.integers(12):
        case 0:
            del changed[at:]
        case 1:
            del changed[run]
        case 2 | 3:
            changed[run] = bytes(len(changed[run]))
        case 4 | 5:
            changed[run] = rng.bytes(len(changed[run]))
        case 6:
            changed[run] = original[source : source + length]
        case _:
            changed[at] ^= 1 << rng.integers(8)
    return changed


def outcome(path, expected):
    try:
        return "unchanged" if content(ergodrift.load(path)).identical(expected) else "changed"
    except ergodrift.InputError as error:
        assert path.name in str(error)
        return "refused"


def test_of_a_thousand_random_damages_none_loads_changed(tmp_path):
    rng, path, outcomes = np.random.default_rng(0), tmp_path / "model.nc", []
    for source in RELEASED:
        (model := ergodrift.load(source)).save(path)
        original, expected = path.read_bytes(), content(model)
        assert outcome(path, expected) == "unchanged"
        for _ in range(1000 // len(RELEASED) + 1):
            path.write_bytes(damaged(original, rng))
            outcomes.append(outcome(path, expected))
    assert len(outcomes) >= 1000
    assert "changed" not in outcomes


@pytest.fixture
def saved(tmp_path):
    ergodrift.SDE(["x"], ["-x"], [[1.2345]]).save(tmp_path / "model.nc")
    return tmp_path / "model.nc"


@pytest.mark.parametrize("lost", [0, 1, 20], ids=["sealed", "seal cut", "seal cut further"])
@pytest.mark.parametrize("place", [np.float64(1.2345).tobytes(), b'-x"'], ids=["noise", "drift"])
def test_one_flipped_bit_is_noticed(saved, place, lost):
    flipped = bytearray(saved.read_bytes())
    flipped[flipped.index(place)] ^= 0b110 if place.startswith(b"-x") else 1  # − becomes +.
    saved.write_bytes(flipped[: len(flipped) - lost])
    with pytest.raises(ergodrift.InputError, match="damaged"):
        ergodrift.load(saved)


def test_a_hole_in_the_string_heap_of_an_unsealed_file_does_not_hang(tmp_path):
    holed = bytearray(Path(__file__).with_name("format_1").joinpath("written.nc").read_bytes())
    heap = holed.index(b"GCOL") + 16
    holed[heap : heap + 512] = bytes(512)
    (tmp_path / "model.nc").write_bytes(holed)
    with pytest.raises(ergodrift.InputError, match="hangs or crashes"):
        ergodrift.load(tmp_path / "model.nc")


def test_a_model_that_another_program_has_copied_or_annotated_still_opens(saved):
    expected, copy = content(ergodrift.load(saved)), saved.with_name("copy.nc")
    xr.load_dataset(saved).assign(mine=1).to_netcdf(copy, encoding={"start": {"zlib": True}})
    assert outcome(copy, expected) == "unchanged"
    with netCDF4.Dataset(shutil.copy(saved, copy), "a") as file:
        file.history = "Checked by me."
    assert outcome(copy, expected) == "unchanged"
