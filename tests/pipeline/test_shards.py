"""Results do not depend on how the work is divided, and more work computes only what is new."""

import json
import shutil

import pandas as pd
import pytest

from ergodrift.pipeline import keys, outputs
from ergodrift.pipeline.stages import longrun
from ergodrift.storage import artifacts
from studies import ROOT, TINY, plan_of, run_here, tables

PAIR = {"variables": ["x", "y"], "drift": ["-x", "-y"], "noise": [[1, 0], [0, 1]], "step": 0.1}
STUDY = TINY | {"systems": {"pair": PAIR}, "samples": [1000, 4000], "replicates": 4}


def test_shards_and_threads_change_no_digit(tmp_path):
    fixed = STUDY | {"longrun": {"duration": 50, "paths": 96}}
    whole, _ = run_here(tmp_path / "whole", fixed, threads=2)
    split, jobs = run_here(
        tmp_path / "split", fixed | {"shard": 3, "longrun": fixed["longrun"] | {"shards": 4}}
    )
    assert sum(job.rule == "longrun" for job in jobs) == 2 * 2 * 4
    assert tables(whole) == tables(split)


def test_more_replicates_and_sizes_compute_only_what_is_new(tmp_path):
    few, _ = run_here(tmp_path, STUDY)
    more, jobs = run_here(tmp_path, STUDY | {"replicates": 6})
    computed = [
        artifacts.read(tmp_path / job.output).attrs["computed_replicates"]
        for job in jobs
        if job.rule in ("learn", "longrun")
    ]
    assert computed == [2] * 4
    first, second = (pd.read_csv(folder / "errors.csv") for folder in (few, more))
    assert second.query("replicate < 4").reset_index(drop=True).equals(first)

    larger = STUDY | {"samples": [1000, 4000, 8000]}
    grown, jobs = run_here(tmp_path, larger)
    assert [job.parameters["samples"] for job in jobs if job.rule in ("learn", "longrun")] == [8000] * 2
    assert tables(grown) == tables(run_here(tmp_path / "fresh", larger)[0])


def test_an_interrupted_job_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    study, checks, is_resolved = STUDY | {"samples": [4000]}, [], longrun.is_resolved
    monkeypatch.setattr(outputs, "CHECKPOINT_SECONDS", 0)
    # Every run takes two rounds, and the job stops in the middle of its third replicate.
    monkeypatch.setattr(
        longrun, "is_resolved", lambda *arguments: arguments[2] < 0.1 and is_resolved(*arguments)
    )
    clean, _ = run_here(tmp_path / "clean", study)

    def interrupted(design, sums, share, pinned):
        checks.append(share)
        if len(checks) == 5:
            raise KeyboardInterrupt
        return share < 0.1 and is_resolved(design, sums, share, pinned)

    monkeypatch.setattr(longrun, "is_resolved", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_here(tmp_path, study)
    assert len(list(tmp_path.glob("cache/longrun/.*"))) == 2
    resumed, jobs = run_here(tmp_path, study)
    assert artifacts.read(tmp_path / jobs[0].output).attrs["computed_replicates"] == 2
    assert tables(resumed) == tables(clean)
    assert not list(tmp_path.glob("cache/longrun/.*"))


def test_an_sde_with_everything_in_it_goes_through(tmp_path):
    system = {
        "variables": ["n", "v", "w"],
        "drift": ["r*n*(1 - n) + 0.05", "w", "-v - w + n"],
        "noise": [["0.2*sqrt(n)", 0], [0, 0], [0, 0.5]],
        "parameters": {"r": 1},
        "bounds": {"n": [0, None]},
        "observables": {"high": "n > r"},
        "step": 0.05,
    }
    folder, _ = run_here(tmp_path, TINY | {"systems": {"mixed": system}, "lags": []})
    errors = pd.read_csv(folder / "errors.csv").set_index(["statistic", "variable"]).sort_index()
    assert errors.index.unique("variable").tolist() == ["high", "n", "v", "w"]
    # The means of v and n are equal, by the last two equations. A reference is good to 0.2% of the spread.
    v, n = (errors.loc["mean", name]["reference"].iloc[0] for name in "vn")
    assert abs(v - n) < 4 * 0.002 * 0.5


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("workflow/ergodrift/learn/relu.py", set()),
        (
            "workflow/ergodrift/learn/tails.py",
            {"learn", "longrun", "statistics", "tabulate", "draw", "report"},
        ),
        ("workflow/ergodrift/report/templates/base.html", {"report"}),
        ("resources/ergodrift.mplstyle", {"draw", "report"}),
        ("workflow/ergodrift/engine/random.py", None),
    ],
)
def test_a_key_covers_the_code_that_its_stage_uses_and_no_more(tmp_path, monkeypatch, name, changed):
    def plan_in(copy, edit):
        for folder in "workflow/ergodrift", "resources":
            shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
        (copy / name).write_text((copy / name).read_text() + edit)
        monkeypatch.setattr(keys, "ROOT", copy)
        monkeypatch.setattr(keys, "PACKAGE", copy / "workflow/ergodrift")
        keys.code_digest.cache_clear()
        try:
            return {job.rule: job.key for job in plan_of(copy, TINY).jobs.values()}
        finally:
            keys.code_digest.cache_clear()

    before, after = plan_in(tmp_path / "a", ""), plan_in(tmp_path / "b", "\n")
    assert {rule for rule in before if before[rule] != after[rule]} == (
        set(before) if changed is None else changed
    )


def test_artifacts_name_their_upstream_keys(tmp_path):
    _, jobs = run_here(tmp_path, TINY)
    by_rule = {job.rule: job for job in jobs}
    upstream = json.loads(artifacts.read(tmp_path / by_rule["longrun"].output).attrs["upstream_keys"])
    assert upstream == {"models": [by_rule["learn"].key], "survey": [by_rule["survey"].key]}
