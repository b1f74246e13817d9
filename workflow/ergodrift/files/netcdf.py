"""NetCDF on any file system, and from files that may be damaged.

HDF5 locks each file, and fails where there are no locks, as on some network disks. It can be told not to
only before it is first loaded, and for the whole process. An image in memory needs no lock.
"""

import mmap
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import xarray as xr

_UNREADABLE = 3
# The watchdog needs no interpreter lock. It starts after the imports, and allows for a disk of 10 MB/s.
_TRIAL = f"""\
import faulthandler, mmap, sys, netCDF4
try:
    file = open(sys.argv[1], "rb")
    image = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    faulthandler.dump_traceback_later(4 + len(image) / 1e7, exit=True)
    with netCDF4.Dataset("trial", memory=image) as dataset:
        for variable in dataset.variables.values() if sys.argv[2] in vars(dataset) else ():
            vars(variable), variable[...]
except Exception as error:
    print(getattr(error, "strerror", None) or error)
    sys.exit({_UNREADABLE})
"""


def open_netcdf(path: Path) -> xr.Dataset:
    """Lazily. Times stay numbers: "months since" has no date in most calendars, and needs none."""
    options: dict[str, Any] = {"engine": "netcdf4", "decode_times": False, "decode_timedelta": False}
    try:
        return xr.open_dataset(path, cache=False, **options)
    except OSError:
        with path.open("rb") as file:
            if not path.stat().st_size:
                raise
            image = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return xr.open_dataset(memoryview(image), cache=False, **options)


def write_netcdf(dataset: xr.Dataset, path: Path) -> None:
    """An image is the second choice: it doubles the memory, and NetCDF cannot append to it later.

    If it fails as well, the error is the system's own. HDF5 names no cause, or a wrong one.
    """
    try:
        dataset.to_netcdf(path, engine="netcdf4")
    except (OSError, RuntimeError):
        path.write_bytes(dataset.to_netcdf(engine="netcdf4"))


def trial_fault(path: Path, attribute: str) -> str | None:
    """What goes wrong when another process reads the file, since damage can hang HDF5 or crash it.

    The variables are read only if the file has this `attribute`.
    """
    command = [sys.executable, "-P", "-c", _TRIAL, str(path), attribute]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    trial = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
    if trial.returncode == _UNREADABLE:
        return trial.stdout.strip() or "it cannot be read"
    return "the NetCDF library hangs or crashes on it" if trial.returncode else None
