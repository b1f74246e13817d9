"""`ergodrift init`, `run` and `plan`."""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option, echo

from ergodrift.bundled import ROOT
from ergodrift.errors import InputError

Config = Annotated[
    Path | None,
    Argument(
        metavar="CONFIG",
        help="Default: config.yaml in this folder if there is one, or else the built-in study.",
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="The output folder.")]
RESULTS = Path("results")


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write config.yaml.")] = Path(),
) -> None:
    """Write a short, commented starter config."""
    if (path := folder / "config.yaml").exists():
        raise InputError(f"{path} exists already. Name another folder, or move the file.")
    starter = (ROOT / "config/starter.yaml").read_bytes()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(starter)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror}). Name another folder.") from None
    echo(f"Wrote {path}. Edit it, then give it to `ergodrift run`.")


def run(
    context: Context,
    config: Config = None,
    out: Out = RESULTS,
    cores: Annotated[
        str, Option(metavar="N", help="How many cores to use here, or at most in each Slurm job.")
    ] = "all",
    slurm: Annotated[bool, Option("--slurm", help="Submit the jobs to Slurm.")] = False,
    account: Annotated[str | None, Option(metavar="NAME", help="The Slurm account.")] = None,
    partition: Annotated[str | None, Option(metavar="NAME", help="The Slurm partition.")] = None,
) -> None:
    """Run a study. Arguments after -- go to Snakemake."""
    from ergodrift.pipeline.cache import REPAIRED
    from ergodrift.pipeline.job import FAILURES, failures

    extra = list(context.args)
    if extra and "--" not in sys.argv:
        raise InputError(f"{extra[0]}: `run` takes one config. Put arguments for Snakemake after --.")
    # Without a config, the first argument after -- is taken for one.
    if config and "--" in sys.argv and len(sys.argv[sys.argv.index("--") + 1 :]) > len(extra):
        config, extra = None, sys.argv[sys.argv.index("--") + 1 :]
    if not re.fullmatch(r"all|0*[1-9][0-9]{0,5}", cores):
        raise InputError(f"--cores: give a whole number from 1 to 999999, or all, not {cores[:80]!r}.")
    path = find_config(config).absolute()
    arguments = ["--snakefile", ROOT / "workflow/Snakefile", "--directory", out]
    arguments += _cluster(cores, account, partition) if slurm or account or partition else ["--cores", cores]
    try:
        (out / FAILURES).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out}: cannot write there ({error.strerror}). Choose another --out.") from None
    earlier, home = failures(out), Path.cwd()
    os.environ.update(ERGODRIFT_CONFIG=str(path), ERGODRIFT_OUT=".")
    status = _snakemake([*map(str, arguments), *extra])
    os.chdir(home)
    statuses = {
        failure["status"]
        for failure in failures(out)
        if failure["status"] != REPAIRED or failure not in earlier
    }
    if status and statuses == {REPAIRED}:
        # Something damaged has been removed. If the same one is damaged again, `statuses` is empty.
        os.execv(sys.executable, [sys.executable, "-m", "ergodrift", *sys.argv[1:]])
    if not status and not extra:
        echo(f"Report: {out / 'report.html'}")
    raise Exit(status and (2 if 2 in {status, *statuses} else 1))


def _snakemake(arguments: list[str]) -> int:
    """In this process, so that killing the command leaves no Snakemake behind to hold the lock."""
    from snakemake.cli import main

    try:
        main(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def plan(config: Config = None, out: Out = RESULTS) -> None:
    """Tell how many jobs, CPU hours and gigabytes a study needs, and what is cached already."""
    from ergodrift.cli.tables import gigabytes, show
    from ergodrift.pipeline.config_file import load_study
    from ergodrift.pipeline.costs import BASE_MEMORY
    from ergodrift.pipeline.plan import Plan

    path = find_config(config)
    study = Plan(load_study(path), path)
    study.check_data(out)
    pending, rows = study.pending(out), []
    for rule in [*dict.fromkeys(job.rule for job in study.jobs.values()), "total"]:
        jobs = [job for job in study.jobs.values() if rule in (job.rule, "total")]
        new = [job for job in jobs if job.output in pending]
        hours, size = sum(job.seconds for job in new) / 3600, sum(job.size for job in new)
        memory = max((BASE_MEMORY + job.memory for job in new), default=0)
        rows.append(
            [
                rule,
                len(jobs),
                len(jobs) - len(new),
                len(new),
                f"{hours:.3f}",
                gigabytes(size),
                gigabytes(memory),
            ]
        )
    show(["rule", "jobs", "cached", "to run", "CPU hours", "disk GB", "memory GB"], rows)


def find_config(given: Path | None) -> Path:
    if given is None:
        return Path("config.yaml") if Path("config.yaml").is_file() else ROOT / "config/config.yaml"
    return given / "config.yaml" if given.is_dir() else given


def _cluster(cores: str, account: str | None, partition: str | None) -> list[str | Path]:
    if find_spec("snakemake_executor_plugin_slurm") is None:
        raise InputError('--slurm needs the slurm extra. Install it with pip install ".[slurm]".')
    settings = [
        f"slurm_{key}={value!r}" for key, value in (("account", account), ("partition", partition)) if value
    ]
    return [
        "--profile",
        ROOT / "workflow/profiles/slurm",
        # To Snakemake, all would mean those of the login node.
        *([] if cores == "all" else ["--cores", cores]),
        *(["--default-resources", *settings] if settings else []),
    ]
