"""Runs studies for the tests: through the command, or job by job in this process."""

import contextlib
import re
import subprocess
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

import numpy as np
import yaml

from ergodrift.pipeline.config_file import load_study
from ergodrift.pipeline.plan import Plan

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "ergodrift"]
TINY = {
    "seed": 1,
    "systems": {"well": {"catalogue": "tanh_well"}},
    "learners": {"linear": {"method": "linear"}},
    "samples": [2000],
    "replicates": 3,
    "lags": [1.0],
}


def write_config(folder, settings):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), encoding="utf-8")
    return folder / "config.yaml"


def write_series(path, seed=0):
    x, rng = [0.0], np.random.default_rng(seed)
    for draw in rng.standard_normal(1500):
        x.append(0.8 * x[-1] + draw)
    path.write_text("t,x\n" + "".join(f"{k / 2},{value:.5f}\n" for k, value in enumerate(x)))


def ergodrift(*arguments, status=0, **options):
    run = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert run.returncode == status, run.stdout + run.stderr
    return run.stdout + run.stderr


def finished(output):
    """How many jobs of each rule Snakemake ran."""
    return Counter(
        rule
        for rule in re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", output)
        if rule not in ("all", "study")
    )


def tables(folder):
    return {name: (folder / name).read_text() for name in ("errors.csv", "slopes.csv")}


def plan_of(folder, settings):
    path = write_config(folder, settings)
    return Plan(load_study(path), path)


def run_here(folder, settings, threads=1):
    """Run the jobs up to the tables. Returns the tables' folder and the jobs that had to run."""
    plan, ran = plan_of(folder, settings), []
    pending = plan.pending(folder)
    with contextlib.chdir(folder):
        for job in plan.jobs.values():
            if job.output in pending and not job.rule.startswith(("draw", "report", "write")):
                job.threads = threads
                import_module(job.modules[0]).run(job)
                ran.append(job)
    return folder / plan.published[0][0].output, ran
