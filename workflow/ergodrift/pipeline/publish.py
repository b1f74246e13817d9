"""Copies a study's tables, figures and report from the cache to their fixed names.

provenance.json lists the copies, and the jobs behind them. Only files that it lists are ever deleted.
"""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from ergodrift.errors import InputError
from ergodrift.files.atomic import replacing
from ergodrift.pipeline.cache import artifacts_in, files_of
from ergodrift.pipeline.job import Job

MANIFEST = "provenance.json"
ALWAYS = ("errors.csv", "slopes.csv", "report.html")
_FACTS = ("rule", "label", "code", "inputs")


def run(job: Job) -> None:
    copies = {}
    for source, place in zip(job.inputs["artifacts"], job.parameters["places"], strict=True):
        for file in files_of(Path(source)):
            if file.name != "captions.json":
                copies[(place / file.relative_to(source)).as_posix()] = source, file
    retract(Path())
    files = {
        name: {"artifact": source, "bytes": file.stat().st_size} for name, (source, file) in copies.items()
    }
    # The list comes first, so that copies which a kill leaves behind can be retracted.
    with replacing(Path(MANIFEST)) as partial:
        plan = json.loads(Path(job.details["plan"]).read_bytes())
        jobs = {name: {fact: own[fact] for fact in _FACTS} for name, own in plan["jobs"].items()}
        content = {
            "key": job.key,
            "config": plan["config"],
            "study": plan["study"],
            "files": files,
            "jobs": jobs,
        }
        partial.write_text(json.dumps(content, indent=1), encoding="utf-8")
    for name, (_, file) in copies.items():
        with replacing(Path(name)) as partial:
            shutil.copyfile(file, partial)


def manifest(folder: Path) -> dict[str, Any]:
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
        return content if isinstance(content, dict) and {"key", "files"} <= content.keys() else {}
    except (OSError, ValueError):
        return {}


def is_current(folder: Path, key: str) -> bool:
    listed = manifest(folder)
    return listed.get("key") == key and all(
        (folder / name).is_file() and (folder / name).stat().st_size == entry["bytes"]
        for name, entry in listed["files"].items()
    )


def require_room(folder: Path) -> None:
    """Refuse a folder in which somebody else's files have the names that a study writes."""
    if not manifest(folder) and not artifacts_in(folder / "cache"):
        for path in (folder / name for name in (*ALWAYS, "claims.csv", MANIFEST)):
            if path.exists():
                raise InputError(
                    f"{path} is not from an earlier study, and would be lost. Move it, or choose another "
                    "--out."
                )


def retract(folder: Path) -> None:
    """Remove the copies, so that they cannot pose as the results of another config."""
    for name in manifest(folder).get("files", ()):
        if (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            path.unlink(missing_ok=True)
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (folder / parent).rmdir()
    (folder / MANIFEST).unlink(missing_ok=True)
