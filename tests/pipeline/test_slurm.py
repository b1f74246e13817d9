"""Runs only on the one-node cluster that `.ci/slurm` starts, because it cancels a job."""

import os
import subprocess
import sys
import time

import pytest

from studies import COMMAND, ROOT, TINY, ergodrift, tables, write_config, write_series

pytestmark = pytest.mark.skipif("ERGODRIFT_TEST_SLURM" not in os.environ, reason="needs .ci/slurm")
POLL_OFTEN = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "1"]


def queue(*arguments):
    return subprocess.check_output(["squeue", "--noheader", *arguments], text=True).splitlines()


def test_the_smoke_study_survives_a_cancelled_job_and_matches_a_local_run(tmp_path):
    config, log = ROOT / "config/smoke.yaml", tmp_path / "log"
    command = [*COMMAND, "run", config, "--out", tmp_path / "slurm", "--partition", "debug", "--"]
    with log.open("w") as file:
        run = subprocess.Popen(
            [*command, *POLL_OFTEN, "--set-threads", "longrun=8"], stdout=file, stderr=file
        )
    while not (running := queue("--states=R", "--format=%i")):
        assert run.poll() is None, log.read_text()
        time.sleep(0.1)
    subprocess.run(["scancel", running[0]], check=True)
    assert run.wait(1200) == 0, log.read_text()
    assert queue("--states=CA")
    ergodrift("run", config, "--out", tmp_path / "local")
    assert tables(tmp_path / "slurm") == tables(tmp_path / "local")

    # A rule asks for its threads however few cores the login node has, and uses all that its node really has.
    assert "8" in queue("--states=CD", "--format=%C")
    for rule, threads in ("longrun", min(8, len(os.sched_getaffinity(0)))), ("learn", 1):
        logs = [path.read_text() for path in (tmp_path / "slurm/logs" / rule).glob("*.log")]
        assert logs
        assert all(f"engine {threads}, BLAS 1, Numba {threads}" in text for text in logs)


def test_a_host_workflow_gets_a_fit_through_slurm(tmp_path):
    write_config(tmp_path / "config", {"data": {"mine": {"files": "x.csv"}}, "learners": TINY["learners"]})
    write_series(tmp_path / "config/x.csv")
    (tmp_path / "Snakefile").write_text(f"""
configfile: "config/config.yaml"

rule copy:
    input: "sde/results/fits/mine/linear/summary.json"
    output: "copy.json"
    shell: "cp {{input}} {{output}}"

module m:
    snakefile: "{ROOT}/workflow/Snakefile"
    config: config
    prefix: "sde"

use rule * from m as m_*
""")
    command = [sys.executable, "-m", "snakemake", "--profile", ROOT / "profiles/slurm", *POLL_OFTEN]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False, timeout=1200)
    assert run.returncode == 0, run.stderr
    summary = tmp_path / "sde/results/fits/mine/linear/summary.json"
    assert (tmp_path / "copy.json").read_bytes() == summary.read_bytes()
