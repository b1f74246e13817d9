"""How stages write: with provenance, reusing finished replicates, and keeping checkpoints."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
import xarray as xr

from ergodrift.errors import InputError
from ergodrift.files.atomic import replacing
from ergodrift.models.parts import Array
from ergodrift.pipeline import cache
from ergodrift.pipeline.job import Job, shard_of
from ergodrift.progress import track
from ergodrift.storage import artifacts

T = TypeVar("T")
CHECKPOINT_SECONDS = 20.0


def attributes(job: Job) -> dict[str, Any]:
    upstream = {
        name: list(dict.fromkeys(Path(p).name.split(".")[0] for p in paths))
        for name, paths in job.inputs.items()
    }
    details = {
        "rule": job.rule,
        "key": job.key,
        "code": job.code,
        "label": job.label,
        "upstream_keys": upstream,
    }
    return artifacts.provenance(
        job.path.parent.name, parameters=job.parameters, config=job.details.get("config", ""), **details
    )


def write(job: Job, dataset: xr.Dataset) -> None:
    artifacts.write(dataset, job.path, attributes(job))


@contextmanager
def new_folder(job: Job) -> Iterator[Path]:
    """Fill an artifact that is a folder."""
    with replacing(job.path) as folder:
        folder.mkdir()
        yield folder
        (folder / cache.ABOUT).write_text(json.dumps(attributes(job)))
        (folder / cache.SEAL).write_text(cache.checksums(folder))


def write_replicates(
    job: Job,
    compute: Callable[[int], T],
    pack: Callable[[Sequence[T]], xr.Dataset],
    unpack: Callable[[xr.Dataset], Sequence[T]],
) -> None:
    """Compute only those of the job's replicates that no other shard or checkpoint with its key holds.

    A replicate's result depends on its index alone, so shards merge exactly.
    """
    done: dict[int, T] = {}
    for path in [] if job.details.get("forced") else job.path.parent.glob(f"*{job.key}.*-*.nc"):
        if set(shard_of(path)) & (set(job.replicates) - done.keys()):
            with suppress(InputError):  # Damaged, or removed just now: compute it again.
                dataset = artifacts.read(path)
                done |= dict(zip(dataset["replicate"].values.tolist(), unpack(dataset), strict=True))

    def save(replicates: range, path: Path) -> None:
        dataset = pack([done[replicate] for replicate in replicates]).assign_coords(
            replicate=list(replicates)
        )
        artifacts.write(dataset, path, attributes(job) | {"computed_replicates": len(missing)})

    missing = [replicate for replicate in job.replicates if replicate not in done]
    checkpoint, saved = job.path.with_name(f".{job.path.name}"), time.monotonic()
    for replicate in track(missing, job.label):
        done[replicate] = compute(replicate)
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            save(range(job.replicates.start, replicate + 1), checkpoint)
            saved = time.monotonic()
        FileJournal(job, replicate).path.unlink(missing_ok=True)
    save(job.replicates, job.path)
    checkpoint.unlink(missing_ok=True)


class FileJournal:
    """The progress of one long run, beside the job's artifact."""

    def __init__(self, job: Job, run: int) -> None:
        self.path, self._saved = job.path.with_name(f".{job.key}.{run}.npz"), time.monotonic()

    def load(self) -> Mapping[str, Array]:
        try:
            with np.load(self.path) as saved:
                return dict(saved)
        except (OSError, BadZipFile, EOFError, ValueError):
            return {}

    def save(self, progress: Callable[[], Mapping[str, Array]]) -> None:
        if time.monotonic() - self._saved > CHECKPOINT_SECONDS:
            with replacing(self.path) as partial, partial.open("wb") as file:
                np.savez(file, allow_pickle=False, **progress())
            self._saved = time.monotonic()
