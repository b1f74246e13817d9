"""`ergodrift cache list`, `cache prune` and `explain`."""

import json
import time
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, echo

from ergodrift.cli.study import RESULTS, Out, find_config
from ergodrift.errors import InputError

app = Typer(no_args_is_help=True, help="List or prune the cached artifacts.")
Shared = Annotated[
    Path | None, Option(metavar="DIR", help="A shared cache, in place of the output folder's own.")
]
# A checkpoint or half-written file that is younger than this may belong to a running job.
_ABANDONED_SECONDS = 24 * 3600


@app.command("list")
def list_artifacts(out: Out = RESULTS, shared: Shared = None) -> None:
    """Show what the cache holds, and which config made it."""
    from ergodrift.cli.tables import gigabytes, show
    from ergodrift.pipeline.cache import artifacts_in, size_of

    sizes = defaultdict(list)
    for path in artifacts_in(_folder(out, shared)):
        facts = _attributes(path)
        place = (
            facts.get("config", "(damaged)"),
            path.parent.name,
            facts.get("label", "").partition(", N =")[0],
        )
        sizes[place].append(size_of(path.resolve()) if path.exists() else 0)
    rows = [[*place, len(own), gigabytes(sum(own))] for place, own in sizes.items()]
    show(["made by", "stage", "of", "artifacts", "GB"], sorted(rows, key=lambda row: row[0]))


@app.command()
def prune(
    configs: Annotated[
        list[Path],
        Argument(
            metavar="CONFIG...", help="The configs, or provenance.json files, whose artifacts are kept."
        ),
    ],
    out: Out = RESULTS,
    shared: Shared = None,
    delete: Annotated[
        bool, Option("--delete", help="Delete them. Without this, they are only shown.")
    ] = False,
) -> None:
    """Show, and then delete, the artifacts that none of the given configs needs."""
    from ergodrift.cli.tables import gigabytes
    from ergodrift.files.atomic import remove
    from ergodrift.pipeline.cache import artifacts_in, leftovers_in, lock, size_of

    folder = _folder(out, shared)
    needed = {Path(output).name for path in map(find_config, configs) for output in _outputs(path)}
    unused = [path for path in artifacts_in(folder) if path.name not in needed]
    unused += [
        path for path in leftovers_in(folder) if time.time() - path.lstat().st_mtime > _ABANDONED_SECONDS
    ]
    size = gigabytes(sum(map(size_of, unused)))
    echo("".join(f"{path}\n" for path in unused), nl=False)
    if not delete:
        echo(f"{len(unused)} artifact(s), {size} GB, are not needed. Add --delete to delete them.")
        return
    with lock(shared or out):
        for path in unused:
            remove(path)
    echo(f"Deleted {len(unused)} artifact(s), {size} GB.")


def explain(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A figure, table or report in a study's output folder.")
    ],
) -> None:
    """Show the config, keys, code and versions behind a result."""
    import yaml

    from ergodrift.cli.tables import show
    from ergodrift.pipeline.publish import MANIFEST, manifest

    path = file.absolute()
    for folder in path.parents:
        if entry := (listed := manifest(folder)).get("files", {}).get(path.relative_to(folder).as_posix()):
            break
    else:
        raise InputError(f"{file}: no {MANIFEST} above it lists this file. Give a result of a study.")
    jobs, outputs = listed["jobs"], [entry["artifact"]]
    for output in outputs:
        outputs += sorted(
            {path for paths in jobs[output]["inputs"].values() for path in paths} - set(outputs)
        )
    echo(
        "Config: "
        f"{listed['config']}\n\n{yaml.safe_dump(listed['study'], sort_keys=False, default_flow_style=None)}"
    )
    rows = [
        [jobs[output]["rule"], jobs[output]["label"], output, f"code {jobs[output]['code']}"]
        for output in outputs
    ]
    show(["rule", "of", "artifact, named by its key", "hash of the source that ran"], rows[::-1])
    for versions in sorted({_attributes(folder / output).get("versions", "") for output in outputs} - {""}):
        echo(
            "\nVersions: " + ", ".join(f"{name} {version}" for name, version in json.loads(versions).items())
        )


def _outputs(path: Path) -> list[str]:
    """Only Snakemake can put a host workflow's config together, but its provenance lists its jobs."""
    from ergodrift.pipeline.config_file import load_study
    from ergodrift.pipeline.plan import Plan
    from ergodrift.pipeline.publish import MANIFEST, manifest

    if path.name != MANIFEST:
        return list(Plan(load_study(path), path).jobs)
    if not (listed := manifest(path.parent)).get("key"):
        raise InputError(f"{path}: this is not the record of a finished study. Run the study first.")
    return list(listed["jobs"])


def _folder(out: Path, shared: Path | None) -> Path:
    if not (folder := shared or out / "cache").is_dir():
        raise InputError(f"{folder}: there is no cache here. Name the output folder with --out.")
    return folder


def _attributes(path: Path) -> dict[str, Any]:
    """Empty for an artifact that cannot be opened. Checking every byte would take too long."""
    from ergodrift.files.netcdf import open_netcdf
    from ergodrift.pipeline.cache import ABOUT

    try:
        if path.is_dir():
            return json.loads((path / ABOUT).read_bytes())
        with open_netcdf(path.absolute()) as dataset:
            return dataset.attrs
    except (OSError, ValueError, RuntimeError, AttributeError):
        return {}
