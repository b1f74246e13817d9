"""The workflow inside a host workflow. The tests that take `host` share one, and run in order."""

import json
import shutil
import subprocess
import sys
from base64 import urlsafe_b64encode
from pathlib import Path

import pytest

from ergodrift import InputError
from ergodrift.pipeline import cache
from ergodrift.pipeline.config_file import hosted_study
from studies import ROOT, TINY, ergodrift, finished, write_config, write_series

STUDY = TINY | {"data": {"mine": {"files": ["series.csv"]}}, "longrun": {"duration": 200}, "threads": 4}
READ = {
    "table": "errors.csv",
    "page": "report.html",
    "figure": "figures/well_error_vs_epsilon.pdf",
    "model": "fits/mine/linear/model.nc",
    "fit_figure": "fits/mine/linear/figures/model.png",
}
HOST = f"""
configfile: "config/config.yaml"

onstart:
    print("The host starts.")

onerror:
    print("The host fails.")

rule all:
    input: expand("copies/{{name}}", name={list(READ)})

rule alone:
    output: touch("alone")

module m:
    snakefile: "{ROOT}/workflow/Snakefile"
    config: config
    prefix: "my sde"

use rule * from m as m_*

use rule longrun from m as m_longrun with:
    threads: 1

for name, path in {READ}.items():
    rule:
        name: name
        input: "my sde/results/" + path
        output: "copies/" + name
        shell: "cp {{input:q}} {{output}}"
"""
SERIES = "m_read_series m_learn_series m_run_series m_assess_series m_write_fit"


def once(rules):
    return dict.fromkeys(rules.split(), 1)


def module(name="m", snakefile=f'"{ROOT}/workflow/Snakefile"', config="config", more=""):
    lines = "".join(
        f"    {line}\n" for line in (f"snakefile: {snakefile}", config and f"config: {config}", more)
    )
    return f"module {name}:\n{lines}\nuse rule * from {name} as {name}_*\n"


def snakemake(folder, *arguments, status=0):
    command = [sys.executable, "-m", "snakemake", "--cores", "2", *map(str, arguments)]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert run.returncode == status, run.stdout + run.stderr
    return run.stdout + run.stderr


class Host:
    def __init__(self, folder):
        self.root, self.results = folder, folder / "my sde/results"
        (folder / "Snakefile").write_text(HOST)
        write_series(self.configure(STUDY).with_name("series.csv"))

    def configure(self, settings):
        return write_config(self.root / "config", settings)

    def run(self, *arguments):
        """The jobs that ran. A full run must leave the host's copies equal to the results."""
        ran = finished(snakemake(self.root, *arguments))
        for name, path in {} if arguments else READ.items():
            assert (self.root / "copies" / name).read_bytes() == (self.results / path).read_bytes()
        return ran

    def manifest(self):
        return json.loads((self.results / "provenance.json").read_bytes())

    def state(self):
        paths = (self.results / name for name in (*self.manifest()["files"], "provenance.json"))
        return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    host = Host(tmp_path_factory.mktemp("host"))
    output = snakemake(host.root)
    assert "The host starts." in output
    rules = "m_survey m_simulate m_subsample m_learn m_longrun m_reference m_statistics m_draw m_tabulate"
    assert finished(output) == once(f"{rules} {SERIES} m_report m_publish m_publish_file {' '.join(READ)}")
    assert list(host.manifest()["study"]["systems"]) == ["well"]
    return host


def test_a_key_of_the_host_s_own_or_a_forced_rule_of_its_own_reruns_nothing_of_ours(host):
    host.configure(STUDY | {"threads": 8})
    assert host.run() == {}
    assert host.run("--forcerun", "table") == {"table": 1}


def test_an_edited_series_reruns_only_what_reads_its_results(host):
    write_series(host.root / "config/series.csv", seed=1)
    assert host.run() == once(f"{SERIES} m_report m_publish m_publish_file page model fit_figure")
    assert host.run("my sde/results/errors.csv", "m_all", "all") == {}


def test_an_edited_config_reaches_the_host_and_going_back_only_copies(host):
    before = (host.root / "copies/table").read_text()
    host.configure(STUDY | {"replicates": 4})
    rules = "m_simulate m_subsample m_learn m_longrun m_statistics m_draw m_tabulate m_report"
    assert host.run() == once(f"{rules} m_publish table page figure")
    assert (host.root / "copies/table").read_text() != before
    # Neither the shards, which change a job's inputs, nor Snakemake's records have a say.
    host.configure(STUDY | {"shard": 2})
    assert host.run() == once("m_publish table page figure")
    assert (host.root / "copies/table").read_text() == before


def test_a_result_that_is_remade_unchanged_reruns_nothing_of_the_host_s(host):
    """The model does not depend on the long run, although the folder that holds it does."""
    host.configure(STUDY | {"longrun": {"duration": 300}})
    ran = host.run()
    assert {"m_write_fit", "table"} < ran.keys()
    assert not {"m_learn", "m_learn_series", "model"} & ran.keys()
    host.configure(STUDY)
    assert "model" not in host.run()


def test_a_host_that_keeps_no_records_is_not_handed_an_earlier_result(host, tmp_path):
    copy = shutil.copytree(host.root, tmp_path / "copy", ignore=shutil.ignore_patterns(".snakemake"))
    snakemake(copy, "--rerun-triggers", "mtime", "--no-hooks", "--config", "replicates=4", "--", "table")
    assert len((copy / "copies/table").read_text().splitlines()) == 1 + 4 * 3


def test_what_a_kill_left_marked_as_incomplete_is_whole(host):
    host.configure(STUDY)
    for path in cache.artifacts_in(host.results / "cache"):
        name = urlsafe_b64encode(str(path.relative_to(host.root)).encode()).decode()
        (host.root / ".snakemake/incomplete" / name).write_text("{}")
    assert host.run() == {}


@pytest.mark.parametrize(
    "arguments",
    ["--dry-run", "--list-rules", "--dag", "--summary", "alone", "--until m_survey", "--omit-from m_survey"],
)
def test_a_run_that_does_not_publish_leaves_the_results_alone(host, arguments):
    host.configure(STUDY | {"seed": 2})
    before = host.state()
    host.run(*arguments.split())
    assert host.state() == before


def test_a_second_run_is_refused_and_harms_nothing(host):
    host.configure(STUDY | {"seed": 2})
    before = host.state()
    with cache.lock(host.results):
        assert "another run is using this folder" in snakemake(host.root, status=2)
    assert host.state() == before


def test_a_result_that_the_config_no_longer_has_is_refused(host):
    host.configure(TINY)
    assert "model.nc is a result of an earlier config" in snakemake(host.root, "model", status=2)


def test_a_rule_behind_a_host_s_checkpoint_gets_its_result(host, tmp_path):
    copy = shutil.copytree(host.root, tmp_path / "copy")
    write_config(copy / "config", STUDY | {"replicates": 4})
    late = """
checkpoint choose:
    output: touch("chosen")

rule late:
    input: lambda wildcards: checkpoints.choose.get() and "my sde/results/errors.csv"
    output: "late"
    shell: "cp {input:q} {output}"
"""
    (copy / "Snakefile").write_text(HOST + late)
    snakemake(copy, "late")
    assert len((copy / "late").read_text().splitlines()) == 1 + 4 * 3


def test_pruning_by_the_provenance_keeps_what_the_host_needs(host):
    host.configure(STUDY)
    before = cache.artifacts_in(host.results / "cache")
    ergodrift("cache", "prune", host.results / "provenance.json", "--out", host.results, "--delete")
    left = {path.relative_to(host.results).as_posix() for path in cache.artifacts_in(host.results / "cache")}
    assert len(left) < len(before)
    assert {entry["artifact"] for entry in host.manifest()["files"].values()} < left
    assert host.run() == {}


def test_a_failure_is_explained_and_withdraws_the_earlier_tables(host):
    host.configure(STUDY | {"systems": {"well": {"catalogue": "cubic_well", "step": 0.6}}})
    output = snakemake(host.root, status=1)
    assert "The host fails." in output
    assert "diverged at time" in output.split("Error: ")[-1]
    assert not (host.results / "errors.csv").exists()
    assert (host.results / READ["model"]).exists()


def test_two_modules_run_their_own_studies_in_the_host_s_workdir(tmp_path):
    """One reads a section of the config, with data beside it. The other's data lie in the workdir."""
    write_config(tmp_path / "config", {"samples": "sheet.tsv", "sde": {"data": {"a": {"files": "a.csv"}}}})
    (tmp_path / "work").mkdir()
    write_series(tmp_path / "config/a.csv")
    write_series(tmp_path / "work/b.csv", seed=1)
    literal = '{"data": {"b": {"files": [Path("b.csv")]}}}'
    (tmp_path / "Snakefile").write_text(
        'configfile: "config/config.yaml"\nworkdir: "work"\n'
        + module("a", config='config["sde"]', more='prefix: "one"')
        + module("b", f'"{ROOT}/Snakefile"', literal, 'replace_prefix: {"results/": "two/"}')
    )
    output = snakemake(tmp_path, "a_all", "b_study", "--until", "a_read_series", "b_read_series")
    assert finished(output) == once("a_read_series b_read_series")
    one, two = (cache.artifacts_in(tmp_path / "work" / name / "cache") for name in ("one/results", "two"))
    assert one[0].name != two[0].name


def test_data_that_the_host_makes_must_be_made_first(tmp_path):
    write_series(tmp_path / "raw.csv")
    (tmp_path / "Snakefile").write_text(
        'rule clean:\n    input: "raw.csv"\n    output: "x.csv"\n    run: shell("cp {input} {output}")\n'
        + module(config='{"data": {"a": {"files": "x.csv"}}}')
    )
    assert "If a rule makes it, run that rule first" in snakemake(tmp_path, "m_all", status=2)
    assert finished(snakemake(tmp_path)) == {"clean": 1}
    write_series(tmp_path / "raw.csv", seed=1)
    assert "rule clean would change this data file" in snakemake(tmp_path, "clean", "m_all", status=2)


def test_a_snakefile_from_git_makes_every_result_on_demand(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "workflow", source / "workflow", ignore=shutil.ignore_patterns("ergodrift"))
    shutil.copytree(ROOT / "envs", source / "envs")
    for command in "init", "add .", "-c user.name=a -c user.email=a@b commit -m a", "tag v1":
        subprocess.run(["git", *command.split()], cwd=source, check=True, capture_output=True)
    config = write_config(tmp_path, {"experiments": {"counterexample": {}}})
    (tmp_path / "Snakefile").write_text(module(snakefile=f'"git+file://{source}/workflow/Snakefile@v1"'))
    wanted = "results/claims.csv", "results/figures/counterexample.png"
    snakemake(tmp_path, *wanted, "--configfile", config, "--directory", "work")
    assert all((tmp_path / "work" / name).stat().st_size for name in wanted)


@pytest.mark.parametrize(
    ("snakefile", "message"),
    [
        (module(config=""), "the ergodrift module has no config"),
        (module() + module("n", config='config | {"seed": 5}'), "Give each module its own prefix"),
        (module(config='config | {"outdir": "x"}'), "outdir: unknown key"),
        (module(config='{"data": {"a": {"files": "twice.csv"}}}'), "twice.csv may be"),
        (module() + 'workdir: "late"\n', "Put `workdir` first"),
    ],
    ids=range(5),
)
def test_a_host_s_mistakes_are_named(tmp_path, snakefile, message):
    write_config(tmp_path / "config", TINY)
    for folder in tmp_path, tmp_path / "config":
        write_series(folder / "twice.csv")
    (tmp_path / "Snakefile").write_text(f'configfile: "config/config.yaml"\n{snakefile}')
    output = snakemake(tmp_path, status=2)
    assert message in output
    assert "Traceback" not in output


@pytest.mark.parametrize(
    "key", ["outdir", "threads", "data_dir", "metadata", "sample_sheet", "logs", "flags", 1]
)
def test_a_host_s_own_keys_are_passed_over(key):
    settings = TINY | {key: [True], "data": None}
    assert hosted_study(settings, settings, Path("host")) == hosted_study(TINY, (), Path("host"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replicats": 3}, "Did you mean 'replicates'"),
        ({"sede": 3}, "sede: unknown key"),
        ({"Lags": 3}, "Lags: unknown key"),
        ({"samples": "sheet.tsv"}, "a section to itself"),
        ({"data": {"air": {"files": "a.csv", "columns": [False]}}}, "data.air.columns: .* Quote it"),
    ],
)
def test_our_own_keys_are_still_checked(change, message):
    with pytest.raises(InputError, match=message):
        hosted_study(TINY | change, TINY | change, Path("host"))
