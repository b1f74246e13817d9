"""The cache folder: what it holds, whether that is whole, and how several studies share one."""

import errno
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ergodrift.errors import InputError
from ergodrift.files.atomic import remove, replacing
from ergodrift.pipeline.job import FOLDER_RULES
from ergodrift.pipeline.keys import file_digest

# A job's exit status when it has removed a damaged input, so that a second run will succeed.
REPAIRED = 3
_FILE_STAGES = ("survey", "simulate", "subsample", "learn", "longrun", "statistics", "experiment")
STAGES = (*_FILE_STAGES, *FOLDER_RULES)
_ARTIFACT = re.compile(r"[0-9a-f]{20}((\.n\d+)?(\.\d+-\d+)?\.nc)?")
_LEFTOVER = re.compile(r"\.[0-9a-f]{32}\.partial|\.[0-9a-f]{20}\.(\d+-\d+\.nc|\d+\.npz)")
_NO_LOCKS = errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP
# In an artifact that is a folder: its provenance, and checksums such as a NetCDF file has of its own.
ABOUT, SEAL = ".about.json", ".checksums.json"


def artifacts_in(cache: Path) -> list[Path]:
    """Only what has an artifact's name, in a stage's folder. Nothing else is ours."""
    return [
        path
        for stage in STAGES
        for path in sorted(cache.glob(f"{stage}/*"))
        if _ARTIFACT.fullmatch(path.name)
    ]


def leftovers_in(cache: Path) -> list[Path]:
    """Half-written files and checkpoints of jobs that were killed, or are still running."""
    return [path for stage in STAGES for path in cache.glob(f"{stage}/.*") if _LEFTOVER.fullmatch(path.name)]


def files_of(folder: Path) -> list[Path]:
    """The visible files of an artifact that is a folder."""
    return sorted(path for path in folder.rglob("[!.]*") if path.is_file())


def size_of(path: Path) -> int:
    return sum(
        file.lstat().st_size
        for file in (files_of(path) if path.is_dir() and not path.is_symlink() else [path])
    )


@contextmanager
def lock(folder: Path) -> Iterator[None]:
    """An OS lock on a study's folder. It ends with the process, so it never goes stale.

    Not the filelock package, which puts a marker file that can go stale in place of a missing lock.
    """
    import fcntl  # Not on every platform on which the library is imported.

    (folder / "logs").mkdir(parents=True, exist_ok=True)
    with (folder / "logs/lock").open("ab") as file:
        try:
            if os.environ.get("ERGODRIFT_LOCK") != "off":
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise InputError(
                f"{folder.absolute()}: another run is using this folder. Wait for it to end."
            ) from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            raise InputError(
                f"{folder.absolute()}: this file system does not support file locks ({error.strerror}), so a "
                "second run could not be kept out. Use a folder on another disk, or set ERGODRIFT_LOCK=off "
                "and see that only one run at a time uses this one."
            ) from None
        yield


def is_whole(path: Path) -> bool:
    if path.is_dir():
        return (path / SEAL).exists() and (path / SEAL).read_bytes() == checksums(path).encode()
    from ergodrift.storage.artifacts import read

    try:
        read(path)
    except (InputError, ValueError, RuntimeError, AttributeError):
        return False
    return True


def discard_damaged(paths: Iterable[Path]) -> list[Path]:
    damaged = [path for path in paths if not is_whole(path)]
    for path in damaged:
        remove(path.resolve())
        remove(path)
    return damaged


def adopt(artifact: Path, folder: Path, shared: Path) -> bool:
    """Link a study's artifact to the shared cache's, if that has it.

    Snakemake deletes a job's output before the job starts and when it fails. With links, one study can
    never do that to a file that another is reading.
    """
    target = shared / artifact.relative_to("cache")
    if found := target.exists():
        remove(folder / artifact)
        with replacing(folder / artifact) as partial:
            partial.symlink_to(target)
    return found


def share(artifact: Path, shared: Path) -> None:
    if not (target := shared / artifact.relative_to("cache")).exists():
        with replacing(target) as partial:
            shutil.move(artifact, partial)
    adopt(artifact, Path(), shared)


def checksums(folder: Path) -> str:
    return json.dumps({file.relative_to(folder).as_posix(): file_digest(file) for file in files_of(folder)})
