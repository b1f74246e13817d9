"""Kills, damage, full disks and crowds give recovery or a clear message, and never a wrong table."""

import errno
import os
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import xarray as xr

from ergodrift.errors import ComputationError, InputError
from ergodrift.pipeline import cache, execute
from ergodrift.pipeline.config_file import load_study
from ergodrift.pipeline.plan import Plan
from studies import COMMAND, TINY, ergodrift, finished, plan_of, tables, write_config

KILLS = int(os.environ.get("ERGODRIFT_TEST_KILLS", "2"))
SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """A finished study, and how long it took."""
    folder, began = tmp_path_factory.mktemp("faults") / "with space", time.monotonic()
    write_config(folder, TINY)
    ergodrift("run", "--cores", 1, cwd=folder)
    return folder, time.monotonic() - began


@pytest.fixture
def study(clean, tmp_path):
    return shutil.copytree(clean[0], tmp_path / "my copy")


def test_kills_at_random_moments_change_nothing(clean, tmp_path):
    """Each rerun is itself killed, until one finishes. Odd kills spare the jobs, which run on as orphans."""
    rng, kills, folder = np.random.default_rng(0), 0, tmp_path
    while True:
        write_config(folder, TINY)
        run = subprocess.Popen([*COMMAND, "run"], cwd=folder, start_new_session=True, **SILENT)
        try:
            assert run.wait(rng.uniform(0.05, 0.6) * clean[1] if kills < KILLS else None) == 0
        except subprocess.TimeoutExpired:
            kills += 1
            os.kill(run.pid if kills % 2 else -run.pid, signal.SIGKILL)
            run.wait()
            continue
        assert tables(folder / "results") == tables(clean[0] / "results")
        if kills == KILLS:
            return
        folder = tmp_path / str(kills)


def test_damaged_artifacts_are_remade(clean, study):
    (run,), (table,) = (
        list(study.glob(f"results/cache/{name}")) for name in ("longrun/*.nc", "tabulate/*/errors.csv")
    )
    run.write_bytes(run.read_bytes()[:5000])
    table.write_text(table.read_text()[:300])
    shutil.rmtree(study / "results/cache/statistics")
    (study / "results/errors.csv").unlink()
    assert "was damaged, and has been removed" in ergodrift("run", cwd=study)
    assert tables(study / "results") == tables(clean[0] / "results")


def test_a_flipped_byte_is_noticed(study):
    (path,) = study.glob("results/cache/simulate/*.nc")
    content = bytearray(path.read_bytes())
    assert cache.is_whole(path)
    content[-2000] ^= 1
    path.write_bytes(content)
    assert not cache.is_whole(path)


def test_divergence_names_the_system_and_leaves_no_earlier_tables(study):
    write_config(study, TINY | {"systems": {"steep": {"catalogue": "cubic_well", "step": 0.6}}})
    last = ergodrift("run", cwd=study, status=1).split("Error: ")[-1]
    assert all(part in last for part in ("steep", "diverged at time", "Shorten the step"))
    assert sorted(path.name for path in (study / "results").glob("[!.]*")) == ["cache", "logs"]


def test_a_full_disk_is_named(study):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    write_config(study, TINY | {"samples": [100_000]})
    assert "Check that the disk has room" in ergodrift("run", cwd=study, status=1, preexec_fn=limit)
    assert not cache.leftovers_in(study / "results/cache")


def test_a_folder_that_cannot_be_written_is_named(study):
    assert "cannot write there" in ergodrift("run", "--out", "config.yaml/results", cwd=study, status=2)


def test_somebody_else_s_files_are_not_overwritten(tmp_path):
    write_config(tmp_path, TINY)
    (tmp_path / "report.html").write_text("mine")
    assert "would be lost" in ergodrift("run", "--out", ".", cwd=tmp_path, status=2)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_second_run_in_the_folder_is_refused_and_harms_nothing(clean, study):
    write_config(study, TINY | {"seed": 2})
    with cache.lock(study / "results"):
        assert "another run is using this folder" in ergodrift("run", cwd=study, status=2)
    assert tables(study / "results") == tables(clean[0] / "results")


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_named_with_a_remedy_that_works(clean, study, tmp_path, code):
    (tmp_path / "sitecustomize.py").write_text(
        f"import fcntl, os\ndef flock(*_): raise OSError({code}, os.strerror({code}))\nfcntl.flock = flock\n"
    )
    paths = os.pathsep.join(filter(None, (str(tmp_path), os.environ.get("PYTHONPATH"))))
    (study / "results/errors.csv").unlink()
    for command in ["run"], ["cache", "prune", "config.yaml", "--delete"]:
        refusal = ergodrift(*command, cwd=study, status=2, env=os.environ | {"PYTHONPATH": paths})
        assert f"does not support file locks ({os.strerror(code)})" in refusal
        assert "ERGODRIFT_LOCK=off" in refusal
        ergodrift(*command, cwd=study, env=os.environ | {"PYTHONPATH": paths, "ERGODRIFT_LOCK": "off"})
    assert tables(study / "results") == tables(clean[0] / "results")


def test_a_run_that_stops_early_removes_no_result(clean, study):
    write_config(study, TINY | {"seed": 2})
    assert finished(ergodrift("run", "--", "--until", "survey", cwd=study)) == {"survey": 1}
    assert tables(study / "results") == tables(clean[0] / "results")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 2020-13-45", "a value cannot be read"),
        (f"seed: {'9' * 5000}", "a value cannot be read"),
        ("longrun: {duration: 1e308}", "longrun .* would take over a century"),
        ('shared_cache: "a\\0b"', "shared_cache: .* cannot be a path"),
        (f"data: {{a: {{files: {'a' * 5000}}}}}", "data.a.files: .* cannot be a path"),
    ],
    ids=range(5),
)
def test_absurd_values_are_refused(tmp_path, text, message):
    (path := tmp_path / "config.yaml").write_text(f"systems: {{well: {{catalogue: tanh_well}}}}\n{text}\n")
    with pytest.raises(InputError, match=message):
        Plan(load_study(path), path)


@pytest.mark.parametrize("cores", ["0", "1.5", "9" * 5000], ids=range(3))
def test_absurd_cores_are_refused(tmp_path, cores):
    assert "--cores: give a whole number" in ergodrift("run", "--cores", cores, cwd=tmp_path, status=2)


def test_a_job_refuses_source_that_changed_after_planning(tmp_path):
    job = next(iter(plan_of(tmp_path, TINY).jobs.values()))
    job.code = "of older source"
    with pytest.raises(ComputationError, match="source code changed"):
        execute._run(job, None)


def test_two_studies_share_a_cache_at_the_same_time(clean, tmp_path):
    folders = [write_config(tmp_path / name, TINY | {"shared_cache": "../shared"}).parent for name in "abc"]
    runs = [subprocess.Popen([*COMMAND, "run", "--cores", "1"], cwd=f, **SILENT) for f in folders[:2]]
    assert [run.wait() for run in runs] == [0, 0]
    assert finished(ergodrift("run", cwd=folders[2])) == {"publish": 1}
    assert all(tables(folder / "results") == tables(clean[0] / "results") for folder in folders)


def test_list_prune_and_explain(study):
    own = study / "results/cache/learn/notes.nc"
    own.write_text("mine")
    assert "with space/config.yaml" in ergodrift("cache", "list", cwd=study)
    explained = ergodrift("explain", study / "results/figures/well_error_vs_epsilon.pdf")
    assert all(path.name in explained for path in study.glob("results/cache/l*/*-*.nc"))
    assert "tanh_well" in explained
    assert "numba" in explained

    other = write_config(study / "other", TINY | {"lags": [2.0]})
    before = cache.artifacts_in(study / "results/cache")
    assert "Add --delete" in ergodrift("cache", "prune", other, cwd=study)
    assert cache.artifacts_in(study / "results/cache") == before
    ergodrift("cache", "prune", other, "--delete", cwd=study)
    kept = {path.parent.name for path in cache.artifacts_in(study / "results/cache")}
    assert kept == {"survey", "simulate", "subsample", "learn"}
    assert own.read_text() == "mine"


def test_four_jobs_read_one_read_only_file_that_a_notebook_holds_open(tmp_path):
    walks = np.random.default_rng(0).standard_normal((4, 200))
    xr.Dataset({name: ("time", walk) for name, walk in zip("abcd", walks, strict=True)}).to_netcdf(
        tmp_path / "x.nc"
    )
    (tmp_path / "x.nc").chmod(0o444)
    write_config(tmp_path, {"data": {name: {"files": ["x.nc"], "columns": [name]} for name in "abcd"}})
    with xr.open_dataset(tmp_path / "x.nc"):
        output = ergodrift("run", "--cores", 4, "--", "--until", "read_series", cwd=tmp_path)
    assert finished(output) == {"read_series": 4}


def test_thread_pools_match_the_allocation(study):
    again = "--set-threads", "longrun=8", "--forcerun", "learn", "--until", "longrun"
    ergodrift("run", "--cores", 8, "--", *again, cwd=study, env=os.environ | {"OPENBLAS_NUM_THREADS": "8"})
    for rule, threads in ("learn", 1), ("longrun", 8):
        (log,) = study.glob(f"results/logs/{rule}/*.log")
        assert f"engine {threads}, BLAS 1, Numba {threads}" in log.read_text()
