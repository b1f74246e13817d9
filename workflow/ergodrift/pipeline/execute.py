"""Runs one job of a saved plan, in a process of its own, and says clearly why if it fails."""

import json
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_info

from ergodrift.errors import ComputationError, InputError
from ergodrift.pipeline import cache
from ergodrift.pipeline.job import FAILURES, Job
from ergodrift.pipeline.keys import code_digest


def main(plan: str, output: str, threads: str, log: str) -> int:
    """Paths are those of the workflow: the plan lies in the `logs` of the output folder."""
    folder = Path(plan).parents[1]
    saved = json.loads(Path(plan).read_text(encoding="utf-8"))
    job = Job(**saved["jobs"][Path(output).relative_to(folder).as_posix()])
    job.threads, job.modules = int(threads), tuple(job.modules)
    job.details |= {"config": saved["config"], "forced": saved["forced"]}
    # BLAS rounds differently on different numbers of threads, so only the engine gets the allocation.
    os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    os.environ["NUMBA_NUM_THREADS"] = threads
    record = Path(log).absolute()
    os.chdir(folder)
    try:
        _run(job, saved["shared_cache"] if job.path.parts[0] == "cache" else None)
    except Exception as error:
        status, message = _explain(job, error)
        print(message, file=sys.stderr)
        record.write_text(f"{message}\n\n{traceback.format_exc()}", encoding="utf-8")
        (FAILURES / job.path.name).write_text(
            json.dumps({"status": status, "message": message}), encoding="utf-8"
        )
        return status
    (FAILURES / job.path.name).unlink(missing_ok=True)
    blas = max((pool["num_threads"] for pool in threadpool_info()), default=1)
    pools = f"engine {job.threads}, BLAS {blas}, Numba {os.environ['NUMBA_NUM_THREADS']}"
    record.write_text(f"{job.rule} ({job.label}) is done. Threads: {pools}.\n", encoding="utf-8")
    return 0


def _run(job: Job, shared: str | None) -> None:
    if shared and not job.details["forced"] and cache.adopt(job.path, Path(), Path(shared)):
        return
    stage = import_module(job.modules[0])
    for module in job.modules[1:]:
        import_module(module)
    if code_digest(job.modules) != job.code:
        raise ComputationError("the source code changed while the study was running. Run it again.")
    for path in map(Path, job.upstream):
        if path.is_dir() and not cache.is_whole(path):
            raise ComputationError(f"{path} is damaged.")
    stage.run(job)
    if shared:
        cache.share(job.path, Path(shared))


def _explain(job: Job, error: Exception) -> tuple[int, str]:
    place = f"{job.rule} ({job.label})"
    if damaged := cache.discard_damaged(map(Path, job.upstream)):
        return (
            cache.REPAIRED,
            f"{place}: {damaged[0]} was damaged, and has been removed. Run again to remake it.",
        )
    if isinstance(error, InputError | ComputationError):
        return 2 if isinstance(error, InputError) else 1, f"{place}: {error}"
    # The NetCDF library reports a full disk only as an error of its own.
    if isinstance(error, OSError) or str(error).startswith("NetCDF"):
        cause = getattr(error, "strerror", None) or error
        return (
            1,
            f"{place}: cannot write {job.path} ({cause}). Check that the disk has room and is writable, "
            "then run again.",
        )
    return 1, f"{place} failed with {type(error).__name__}: {error}. Its log has the traceback."
