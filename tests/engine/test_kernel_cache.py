"""The kernel cache only saves time, so no fault in it changes a result or stops a run."""

import errno
import tempfile
from pathlib import Path

import numpy as np
import pytest

from ergodrift import SDE
from ergodrift.engine import cpu
from ergodrift.engine.ensemble import Ensemble


def run():
    """As a new process would. Returns the paths, and whether their kernel came from the disk."""
    cpu._compile.cache_clear()
    ensemble = Ensemble([SDE(["x"], ["-x"], [[1]]).dynamics], 0.1, 4)
    return ensemble.record(20), bool(ensemble._device.kernel.stats.cache_hits)


@pytest.fixture(scope="module")
def expected():
    return run()[0]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ERGODRIFT_KERNELS", str(tmp_path / "kernels"))
    yield tmp_path / "kernels"
    cpu._compile.cache_clear()


def flipped(content):
    middle = len(content) // 8
    return content[:middle] + bytes(byte ^ 1 for byte in content[middle : middle + 1]) + content[middle + 1 :]


def test_a_damaged_kernel_is_compiled_again_and_replaced(expected, folder):
    assert [run()[1], run()[1]] == [False, True]
    (file,) = folder.rglob("*.nbc")
    for damage in lambda content: b"", lambda content: content[: len(content) // 2], flipped:
        file.write_bytes(damage(file.read_bytes()))
        for from_disk in False, True:
            np.testing.assert_equal(run(), (expected, from_disk))


@pytest.mark.parametrize(
    ("cause", "failing"),
    [
        (errno.ENOSPC, [(Path, "write_bytes")]),
        (errno.ENOSPC, [(tempfile, "TemporaryFile")]),
        (errno.EACCES, [(Path, "open"), (Path, "replace")]),
    ],
    ids=["full disk", "no inodes", "another user's files"],
)
def test_a_folder_that_fails_is_done_without(expected, folder, monkeypatch, cause, failing):
    def fail(*_, **__):
        raise OSError(cause, "refused")

    if cause == errno.EACCES:
        run()
    for owner, name in failing:
        monkeypatch.setattr(owner, name, fail)
    np.testing.assert_equal(run(), (expected, False))


def test_a_file_in_place_of_the_folder_is_left_alone(expected, folder):
    folder.write_text("mine")
    np.testing.assert_equal(run(), (expected, False))
    assert folder.read_text() == "mine"
