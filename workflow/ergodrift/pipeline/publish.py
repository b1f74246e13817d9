"""Copies a study's tables, figures and report from the cache to their fixed names.

provenance.json lists the copies, and the jobs behind them. Only files that it lists are ever deleted.
"""

import filecmp
import json
import shutil
from collections.abc import Iterable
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
    copies, places = {}, list(zip(job.inputs["artifacts"], job.parameters["places"], strict=True))
    for source, place in places:
        for file in files_of(Path(source)):
            if file.name != "captions.json":
                copies[Path(place, file.relative_to(source)).as_posix()] = source, file
    retract(Path(), places)
    files = {
        name: {"artifact": source, "bytes": file.stat().st_size} for name, (source, file) in copies.items()
    }
    # The list comes first, so that copies which a kill leaves behind can be retracted.
    plan = json.loads(Path(job.details["plan"]).read_bytes())
    jobs = {name: {fact: own[fact] for fact in _FACTS} for name, own in plan["jobs"].items()}
    listed = {"key": job.key, "config": plan["config"], "study": plan["study"], "files": files, "jobs": jobs}
    _record(Path(), listed)
    for name, (_, file) in copies.items():
        # A new date would make a host workflow remake what it derives from the file.
        if not (Path(name).is_file() and filecmp.cmp(file, name, shallow=False)):
            with replacing(Path(name)) as partial:
                shutil.copyfile(file, partial)


def _record(folder: Path, listed: dict[str, Any]) -> None:
    with replacing(folder / MANIFEST) as partial:
        partial.write_text(json.dumps(listed, indent=1), encoding="utf-8")


def manifest(folder: Path) -> dict[str, Any]:
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
        return content if isinstance(content, dict) and {"key", "files"} <= content.keys() else {}
    except (OSError, ValueError):
        return {}


def still_valid(folder: Path, listed: dict[str, Any], places: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The whole copies that publishing each (artifact, place) would make again, each with its place."""
    wanted = set(places)
    return {
        name: place
        for name, entry in listed.get("files", {}).items()
        for place in map(Path.as_posix, Path(name).parents)
        if (entry["artifact"], place) in wanted
        and (folder / name).is_file()
        and (folder / name).stat().st_size == entry["bytes"]
    }


def require_room(folder: Path) -> None:
    """Refuse a folder in which somebody else's files have the names that a study writes."""
    if not manifest(folder) and not artifacts_in(folder / "cache"):
        for path in (folder / name for name in (*ALWAYS, "claims.csv", MANIFEST)):
            if path.exists():
                raise InputError(
                    f"{path} is not from an earlier study, and would be lost. Move it, or choose another "
                    "--out or module prefix."
                )


def retract(folder: Path, places: Iterable[tuple[str, str]]) -> None:
    """Remove the copies that are not of these (artifact, place), so that they cannot pose as such."""
    listed = manifest(folder)
    kept = still_valid(folder, listed, places)
    for name in listed.get("files", {}).keys() - kept:
        if (path := (folder / name).resolve()).is_relative_to(folder.resolve()):
            path.unlink(missing_ok=True)
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (folder / parent).rmdir()
    if kept:
        _record(folder, listed | {"key": None, "files": {name: listed["files"][name] for name in kept}})
    else:
        (folder / MANIFEST).unlink(missing_ok=True)
