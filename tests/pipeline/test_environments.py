"""The conda environments hold what the jobs import, and only a study on a GPU installs CUDA."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from importlib.util import find_spec

import pytest
import yaml

from studies import ROOT, TINY, ergodrift, write_config


def packages(name):
    return set(yaml.safe_load((ROOT / "envs" / name).read_text())["dependencies"][-1]["pip"])


def names(requirements):
    return {re.match(r"[\w-]+", requirement)[0].lower() for requirement in requirements}


def test_the_environment_has_all_that_is_imported_below_the_commands():
    package = ROOT / "workflow/ergodrift"
    texts = (path.read_text() for path in package.rglob("*.py") if path.parent != package / "cli")
    imports = r"^\s*(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?:  #.*)?$)"
    modules = {"".join(found) for text in texts for found in re.findall(imports, text, re.MULTILINE)}
    providers = packages_distributions()
    needed = {providers[module][0] for module in modules - sys.stdlib_module_names - {"ergodrift"}}
    assert {"numba", "openpyxl"} <= names(needed) <= names(packages("ergodrift.yaml"))


def test_the_cuda_environment_adds_the_pinned_extra():
    assert packages("cuda.yaml") > packages("ergodrift.yaml")
    (added,) = packages("cuda.yaml") - packages("ergodrift.yaml")
    extra = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["cuda"]
    assert added.partition("==")[0] == extra[0].partition(">=")[0]
    assert re.sub(r"\[.*\]", "", added) in (ROOT / "envs/pins.txt").read_text().split()


@pytest.mark.parametrize(("device", "environment"), [("cpu", "ergodrift.yaml"), ("cuda", "cuda.yaml")])
def test_the_device_chooses_the_environment_and_conda_needs_no_extra_outside(tmp_path, device, environment):
    write_config(tmp_path, TINY | {"device": device})
    (tmp_path / "Snakefile").write_text(
        f'include: "{ROOT}/workflow/Snakefile"\n'
        'print(*{rule.conda_env.rpartition("/")[2] for rule in workflow.rules if rule.conda_env})\n'
    )
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--list-rules",
        "--sdm",
        "conda",
        "--configfile",
        "config.yaml",
    ]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()[0] == environment


@pytest.mark.skipif(find_spec("numba_cuda") is not None, reason="the cuda extra is installed")
def test_without_conda_a_study_on_a_gpu_needs_the_extra(tmp_path):
    write_config(tmp_path, TINY | {"device": "cuda"})
    assert "needs the cuda extra" in ergodrift("run", cwd=tmp_path, status=2)
