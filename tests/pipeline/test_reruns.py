"""Which jobs run after each kind of change. The tests share one copy of the project, and run in order."""

import os
import shutil
import subprocess
import sys
import time

import pandas as pd
import pytest
import xarray as xr

from studies import ROOT, TINY, finished, tables, write_config, write_series

STUDY = TINY | {
    "data": {"mine": {"files": ["my series.csv"]}},
    "learners": {"linear": {"method": "linear"}, "relu": {"method": "relu", "features": 16}},
    "longrun": {"duration": 200},
}
LAST = {"report": 1, "publish": 1}
SYSTEM_LAST = {"draw": 1, "tabulate": 1} | LAST


def each(count, rules):
    return dict.fromkeys(rules.split(), count)


class Checkout:
    def __init__(self, folder):
        self.root, self.results = folder / "my checkout", folder / "my checkout/results"
        for name in "workflow", "config", "envs", "resources":
            shutil.copytree(ROOT / name, self.root / name)
        shutil.copy(ROOT / "Snakefile", self.root)
        shutil.copytree(ROOT / "profiles", self.root / "profiles")
        self.config = write_config(folder / "my study", STUDY)
        write_series(self.config.with_name("my series.csv"))

    def run(self, settings=None):
        if settings:
            write_config(self.config.parent, settings)
        command = [sys.executable, "-m", "snakemake", "--cores", "2", "--configfile", self.config]
        run = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)
        assert run.returncode == 0, run.stdout + run.stderr
        return finished(run.stdout + run.stderr)

    def edit(self, name):
        with (self.root / name).open("a") as file:
            file.write("# edited\n")


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("reruns"))
    once = each(1, "survey simulate subsample reference read_series")
    assert (
        checkout.run()
        == once
        | each(2, "learn longrun statistics learn_series run_series assess_series write_fit")
        | SYSTEM_LAST
    )
    return checkout


def test_outputs_are_complete_and_describe_themselves(checkout):
    errors = pd.read_csv(checkout.results / "errors.csv")
    assert len(errors) == 2 * 3 * 3
    assert not errors.drop(columns="lag").isna().any(axis=None)
    assert errors["lag"].notna().equals(errors["statistic"] == "autocorrelation")
    assert errors.query("statistic == 'variance'")["reference"].tolist() == pytest.approx(
        [3.845394] * 6, abs=1e-6
    )
    for name in (
        "figures/well_error_vs_epsilon.pdf",
        "fits/mine/relu/model.nc",
        "fits/mine/linear/summary.json",
    ):
        assert (checkout.results / name).stat().st_size
    for stage in "simulate", "subsample", "learn", "longrun", "statistics":
        paths = list((checkout.results / "cache" / stage).glob("*.nc"))
        assert paths
        for path in paths:
            with xr.open_dataset(path, decode_times=False) as artifact:
                assert {
                    "parameters",
                    "upstream_keys",
                    "versions",
                    "format_version",
                    "key",
                } <= artifact.attrs.keys()


def test_a_comment_reruns_nothing(checkout):
    checkout.config.write_text(f"# A comment\n{checkout.config.read_text()}")
    assert checkout.run() == {}


def test_touched_or_copied_results_rerun_nothing(checkout):
    shutil.move(checkout.results, checkout.root / "old")
    shutil.copytree(checkout.root / "old", checkout.results, copy_function=shutil.copyfile)
    shutil.rmtree(checkout.root / ".snakemake")
    # As from a machine with a fast clock. The tests that follow read these files.
    for path in (checkout.results / "cache").rglob("*"):
        os.utime(path, (time.time() + 1e6,) * 2)
    assert checkout.run() == {}


def test_a_new_run_length_reruns_from_the_long_run_and_going_back_recomputes_nothing(checkout):
    before = tables(checkout.results)
    # A notebook that holds an old output open is in nobody's way.
    with xr.open_dataset(checkout.results / "fits/mine/linear/model.nc"):
        ran = checkout.run(STUDY | {"longrun": {"duration": 300}})
    assert ran == each(2, "longrun statistics run_series assess_series write_fit") | SYSTEM_LAST
    assert tables(checkout.results) != before
    assert checkout.run(STUDY) == {"publish": 1}
    assert tables(checkout.results) == before


def test_a_learner_s_setting_reruns_that_learner(checkout):
    learners = STUDY["learners"] | {"relu": {"method": "relu", "features": 12}}
    rules = "learn longrun statistics learn_series run_series assess_series write_fit"
    assert checkout.run(STUDY | {"learners": learners}) == each(1, rules) | SYSTEM_LAST


def test_an_edited_data_file_reruns_that_series(checkout):
    write_series(checkout.config.with_name("my series.csv"), seed=1)
    assert (
        checkout.run(STUDY)
        == {"read_series": 1} | each(2, "learn_series run_series assess_series write_fit") | LAST
    )


def test_a_plot_change_reruns_only_plots(checkout):
    checkout.edit("workflow/ergodrift/report/study_figures.py")
    assert checkout.run() == {"draw": 1} | LAST


def test_an_edited_module_reruns_what_imports_it(checkout):
    checkout.edit("workflow/ergodrift/statistics/slopes.py")
    assert checkout.run() == SYSTEM_LAST


def test_a_deleted_figure_is_restored_and_a_user_s_file_is_kept(checkout):
    figure, own = (checkout.results / "figures" / name for name in ("well_error_vs_epsilon.png", "mine.png"))
    figure.rename(own)
    assert checkout.run() == {"publish": 1}
    assert figure.read_bytes() == own.read_bytes()
