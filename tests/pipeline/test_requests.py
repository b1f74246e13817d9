"""What Snakemake's Slurm plugin really asks for, as recorded by a mock cluster that runs nothing."""

import json
import os
import subprocess
import sys

import pytest

from studies import COMMAND, ROOT, TINY, write_config, write_series

pytest.importorskip("snakemake_executor_plugin_slurm")
SBATCH = rf"""#!{sys.executable} -IS
import glob, json, os, re, sys
call, home = " ".join(sys.argv[1:]), os.path.dirname(sys.argv[0])
os.chdir(os.path.join(home, "../results"))
jobs = json.load(open(glob.glob("logs/plan-*")[0]))["jobs"]
targets = re.findall(r"(\w+):name=([-.\w]+)", call)
for rule, name in targets:
    (path,) = (path for path in jobs if name == os.path.basename(path).removesuffix(".nc"))
    os.makedirs(os.path.dirname(path) if path.endswith(".nc") else path, exist_ok=True)
    os.makedirs("logs/" + rule, exist_ok=True)
    for file in path if path.endswith(".nc") else path + "/empty", f"logs/{{rule}}/{{name}}.tsv":
        open(file, "w").close()
asked = {{key: int(re.search(key + r"[ =](\d+)", call)[1]) for key in ("--cpus-per-task", "--mem", " -t")}}
with open(home + "/requests", "a") as file:
    file.write(json.dumps([[rule for rule, _ in targets], *asked.values()]) + "\n")
with open(home + "/states", "a") as file:
    file.write(f"{{os.getpid()}}|COMPLETED\n")
print(os.getpid())
"""
OTHERS = {"squeue": 'cat "${0%/*}/states"', "sinfo": "echo 'debug*'", "scontrol": "echo MinJobAge = 3600 sec"}
OTHERS |= dict.fromkeys(("sacct", "sacctmgr", "scancel", "srun", "sshare"), "true")
QUICKLY = "--slurm-init-seconds-before-status-checks 1 --seconds-between-status-checks 1 --scheduler greedy"
# Enough work for a long run to want eight threads.
LONG = TINY | {"longrun": {"paths": 1024, "duration": 1e7}}


def requests(folder, settings, command):
    """(rules, CPUs, megabytes, minutes) of each submission."""
    write_config(folder, settings)
    (folder / "bin").mkdir()
    for name, text in (
        {name: f"#!/bin/sh\n{line}\n" for name, line in OTHERS.items()} | {"sbatch": SBATCH}
    ).items():
        (folder / "bin" / name).write_text(text)
        (folder / "bin" / name).chmod(0o755)
    run = subprocess.run(
        [*map(str, command), *QUICKLY.split(), "--omit-from", "publish"],
        cwd=folder,
        env=os.environ | {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        check=False,
        timeout=600,
    )
    assert run.returncode == 0, run.stderr[-5000:]
    return [json.loads(line) for line in (folder / "bin/requests").read_text().splitlines()]


def test_every_request_of_a_wide_study_fits_a_small_node_on_its_last_retry(tmp_path):
    count = int(os.environ.get("ERGODRIFT_TEST_SERIES", "9"))
    for k in range(count):
        write_series(tmp_path / f"{k}.csv", seed=k)
    study = LONG | {
        "data": {f"s{k}": {"files": [f"{k}.csv"]} for k in range(count)},
        "learners": {f"relu{k}": {"method": "relu", "features": 8 + k} for k in range(3)},
        "experiments": {"coverage": {}, "settling": {}},
        "shard": 1,
    }
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--configfile", "config.yaml"]
    asked = requests(tmp_path, study, [*command, "--profile", ROOT / "profiles/slurm", "--attempt", "4"])
    assert sum("write_fit" in rules for rules, *_ in asked) == 3 * count
    assert all(cpus == (8 if rules == ["longrun"] else 1) for rules, cpus, _, _ in asked)
    assert 8000 < max(memory for _, _, memory, _ in asked) <= 15_000
    assert max(len(rules) for rules, *_ in asked) == 2


def test_cores_limit_each_request(tmp_path):
    write_series(tmp_path / "x.csv")
    study = LONG | {"data": {"mine": {"files": ["x.csv"]}}}
    asked = requests(tmp_path, study, [*COMMAND, "run", "--slurm", "--cores", "3", "--"])
    cpus = {" ".join(sorted(rules)): cpus for rules, cpus, _, _ in asked}
    assert cpus.pop("longrun") == 3
    assert set(cpus.values()) == {1}
    assert {"simulate subsample", "learn_series read_series", "report tabulate"} < cpus.keys()
