import json
import subprocess
import sys

import pytest
import yaml

from ergodrift import InputError
from ergodrift.pipeline.config_file import load_study, schema
from studies import ROOT, TINY, ergodrift, plan_of, write_config, write_series

WELL = {"variables": ["x"], "drift": ["-x"], "noise": [[1]], "step": 0.1}


def system(**changes):
    return {"systems": {"well": WELL | changes}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replicats": 3}, "replicats: unknown key. Did you mean 'replicates'"),
        (system(drfit=["x"]), "systems.well.drfit: unknown key. Did you mean 'drift'"),
        (
            {"learners": {"a": {"method": "relu", "feature": 3}}},
            "learners.a.feature: unknown key. Did you mean 'features'",
        ),
        (
            {"learners": {"a": {"method": "spectrl"}}},
            "learners.a: unknown method 'spectrl'. Did you mean 'spectral'",
        ),
        ({"learners": {"a": {"method": "spectral", "kernel": "gauss"}}}, "unknown kernel 'gauss'"),
        ({"learners": {"a": {"method": "spectral", "modes": 1000}}}, "2000 samples are too few"),
        ({"learners": {"a": {"method": "terms", "terms": ["y"]}}}, "learners.a.*unknown symbol 'y'"),
        ({"experiments": {"response": {"sistem": 1}}}, "experiments.response.sistem: unknown key"),
        (system(drift=["-k*x"]), r"systems.well: drift: '-k\*x': unknown symbol 'k'"),
        (system(drift=["-x", "x"]), "drift has 2 entries for 1 variable"),
        (system(noise=[1]), r"systems.well.noise\[0\]"),
        (system(noise=[[0]]), "noise is zero"),
        (system(step=-0.1), "systems.well.step: this should be greater than 0"),
        (system(step=None), "step is missing"),
        (system(drift=["log(x)"], start=[-1]), "start"),
        (system(observables={"e": "y**2"}), "observables.*unknown symbol 'y'"),
        ({"systems": {"well": {"catalogue": "lorenz"}}}, "unknown system 'lorenz'"),
        ({"systems": {"../up": WELL}}, "cannot be a name"),
        ({"samples": [0]}, r"samples\[0\]"),
        ({"lags": [float("nan")]}, r"lags\[0\]"),
        ({"replicates": 10**9}, "replicates"),
        ({"systems": {}}, "nothing to do"),
        ({"data": {"d": {"files": ["absent.csv"]}}}, "data.d.files: there is no file"),
        ({"data": {"d": {"files": ["series.csv"], "columns": ["y"]}}}, "data.d: .*'y'"),
    ],
)
def test_a_bad_config_is_refused_by_name(tmp_path, change, message):
    write_series(tmp_path / "series.csv")
    with pytest.raises(InputError, match=f"config.yaml: .*{message}"):
        plan_of(tmp_path, TINY | change).check_data(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2\n", "line 2: 'seed' is given twice"),
        ("seed: 1\nsystems:\n\twell: 1\n", "line 3: this is not valid YAML"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("", "a config is a mapping"),
        ("a: " + "[" * 5000, "nested too deeply"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}, *a{k}]\n" for k in range(40)),
            "aliases",
        ),
    ],
    ids=range(6),
)
def test_bad_yaml_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "config.yaml")


def test_a_config_as_people_type_and_save_it(tmp_path):
    clean = plan_of(
        tmp_path, TINY | system(variables=["NO"], drift=["-NO"], step=0.01) | {"samples": [1000, 20000]}
    )
    text = "seed: 1\nsystems:\n  well: {variables: [NO], drift: [-NO], noise: [[1.]], step: 1e-2}\ndata:\n"
    text += "learners: {linear: {method: linear}}\nsamples: [2e4, 1_000]\nreplicates: 3\nlags: 1\n"
    for encoding in "utf-8-sig", "utf-16":
        (tmp_path / "typed.yaml").write_text(text, encoding=encoding, newline="\r\n")
        assert load_study(tmp_path / "typed.yaml") == clean.study


@pytest.mark.parametrize("through_snakemake", [False, True])
def test_a_bad_config_exits_2_before_any_job(tmp_path, through_snakemake):
    config = write_config(tmp_path, TINY | system(drift=["-k*x"]))
    snakemake = ["snakemake", "-c1", "-s", ROOT / "Snakefile", "--configfile", config]
    command = [sys.executable, "-m", *(snakemake if through_snakemake else ["ergodrift", "run"])]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 2
    assert "unknown symbol 'k'" in run.stderr
    assert "Traceback" not in run.stderr
    assert not (tmp_path / "results/cache").exists()


def test_the_schema_is_current():
    assert json.loads((ROOT / "config/schema.json").read_bytes()) == schema(), "run .ci/schema"


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_are_valid(path):
    assert load_study(path).systems


def test_init_writes_a_starter_and_never_overwrites(tmp_path):
    ergodrift("init", tmp_path / "new")
    assert "to run" in ergodrift("plan", cwd=tmp_path / "new")
    assert "exists already" in ergodrift("init", tmp_path / "new", status=2)


def test_the_conda_environment_has_the_pinned_versions():
    packages = yaml.safe_load((ROOT / "envs/ergodrift.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(packages) < set((ROOT / "envs/pins.txt").read_text().split())


def test_help_and_import_load_nothing_heavy():
    script = (
        "import sys, ergodrift.cli.main; print({'numpy', 'pydantic', 'snakemake', 'yaml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
