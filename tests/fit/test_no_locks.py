"""`fit` works where `flock` fails, as it does on some network disks."""

import os
import shutil
import subprocess
import sys

import pytest

import ergodrift

SCRIPT = """\
import fcntl, sys, netCDF4, pytest, ergodrift
from ergodrift.cli.main import app
with pytest.raises(OSError), open("series.nc") as file:
    fcntl.flock(file, fcntl.LOCK_SH)
app(["fit", "series.nc", "--learner", "linear"], standalone_mode=False)
ergodrift.load("series_fit/model.nc").save("again.nc")
"""


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="preloads a C function")
@pytest.mark.parametrize("cause", ["ENOLCK", "EOPNOTSUPP"])
def test_fit_reads_and_writes_netcdf_without_locks(tmp_path, cause):
    source = f"#include <errno.h>\nint flock(int file, int how) {{ errno = {cause}; return -1; }}"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "no_locks.so"]
    subprocess.run(compiler, input=source, text=True, check=True)
    ergodrift.SDE(["x"], ["-x"], [[1]]).simulate(100, 0.05).to_netcdf(tmp_path / "series.nc")
    environment = os.environ | {"LD_PRELOAD": str(tmp_path / "no_locks.so")}
    environment.pop("HDF5_USE_FILE_LOCKING", None)
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, check=True)
    expected = ergodrift.fit(tmp_path / "series.nc", learner="linear").drift([1.0])
    assert ergodrift.load(tmp_path / "again.nc").drift([1.0]) == pytest.approx(expected, rel=1e-12)
