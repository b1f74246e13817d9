"""Jobs ask for what their size needs, and do no work that nothing reads."""

import numpy as np
import pytest
import xarray as xr

from ergodrift.pipeline import costs
from studies import plan_of, run_here


def only(jobs, rule):
    (job,) = (job for job in jobs if job.rule == rule)
    return job


def test_a_series_needs_follow_its_length_and_not_the_size_of_its_file(tmp_path):
    values, needs = np.random.default_rng(0).integers(10, size=100_000), []
    for name, form in ("long.csv", "%.18e"), ("packed.csv.gz", "%d"):
        np.savetxt(tmp_path / name, values, form)
        plan = plan_of(tmp_path, {"data": {"mine": {"files": [name]}}})
        plan.check_data(tmp_path)
        needs.append([only(plan.jobs.values(), rule).memory for rule in ("learn_series", "assess_series")])
    assert needs[0] == needs[1]


def test_an_experiment_s_time_follows_its_size(tmp_path):
    usual, large = (
        only(plan_of(tmp_path, {"experiments": {"coverage": block}}).jobs.values(), "experiment")
        for block in ({}, {"replicates": 400, "correlation_times": 750})
    )
    assert large.seconds == pytest.approx(10 * usual.seconds)


@pytest.mark.parametrize(("dimension", "lags", "runs"), [(1, [1.0], False), (3, [], False), (3, [1.0], True)])
def test_a_series_has_a_long_run_only_if_its_statistics_come_from_it(tmp_path, dimension, lags, runs):
    x = np.random.default_rng(0).standard_normal((1500, dimension))
    for k in range(1, len(x)):
        x[k] += 0.8 * x[k - 1]
    np.save(tmp_path / "x.npy", x)
    study = {"data": {"mine": {"files": ["x.npy"]}}, "lags": lags, "longrun": {"duration": 200}}
    _, ran = run_here(tmp_path, study | {"learners": {"relu": {"method": "relu", "features": 8}}})
    run, assessed = (
        xr.load_dataset(tmp_path / only(ran, rule).output) for rule in ("run_series", "assess_series")
    )
    assert ("variance" in run) == runs
    assert assessed["variance"].values == pytest.approx(1 / (1 - 0.8**2), rel=0.4)
    if runs:
        np.testing.assert_array_equal(assessed["variance"], run["variance"])


def test_retries_double_the_memory_but_keep_a_job_on_a_small_node_if_it_fits_one():
    def asked(gigabytes):
        return [costs.request(gigabytes * 2**30 - costs.BASE_MEMORY, 1, k)["mem_mb"] for k in (1, 2, 3, 4)]

    assert asked(3) == [3072, 6144, 12288, 15000]
    assert asked(20) == [20480, 40960, 81920, 163840]
