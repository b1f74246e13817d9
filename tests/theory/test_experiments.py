"""Every experiment at its small size, as the pipeline runs it."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import yaml
from pydantic import ValidationError

from ergodrift.errors import InputError
from ergodrift.learn import learner
from ergodrift.learn.ball import NormBall
from ergodrift.learn.spectral import Spectral
from ergodrift.models.catalogue import lookup
from ergodrift.models.dynamics import from_expressions
from ergodrift.report.style import styled
from ergodrift.theory import EXPERIMENTS

SMALL = yaml.safe_load(Path(__file__).with_name("small.yaml").read_text(encoding="utf-8"))["experiments"]
ODD_NAME = r"_cost in $\nonsense$"
OWN = {
    ODD_NAME: from_expressions(
        ["r"], ["2*(100 - r)"], [["4*sqrt(r)"]], start=[100], step=0.02, bounds={"r": [0, None]}
    ),
    "angle": from_expressions(["a"], ["-sin(a)"], [[1]], step=0.1, periods={"a": (0, 2 * np.pi)}),
    "kelvin": from_expressions(["T"], ["-1e-3*(T - 280) - 1e-5*(T - 280)**3"], [[0.3]], start=[280], step=10),
}


def prepared(name, **changes):
    kind = getattr(import_module(f"ergodrift.theory.{name}"), EXPERIMENTS[name])
    experiment = kind(**SMALL[name] | changes)
    systems = {each: OWN.get(each) or from_expressions(**lookup(each)) for each in experiment.system_names()}
    experiment.check(systems)
    return experiment, systems


def failures(name, **changes):
    experiment, systems = prepared(name, **changes)
    return [claim.claim for claim in experiment.claims(experiment.measure(systems, 1)) if not claim.holds]


def drawn(name, dataset):
    with styled():
        plates = list(import_module(f"ergodrift.report.experiments.{name}").plates(dataset))
        for plate in plates:
            plate.figure.set_layout_engine("none")
            plate.figure.draw_without_rendering()
    return plates


def test_every_experiment_has_a_small_version():
    assert SMALL.keys() == EXPERIMENTS.keys()


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_claims_hold_and_figures_draw_from_the_saved_dataset(name, tmp_path):
    experiment, systems = prepared(name)
    experiment.measure(systems, 1).to_netcdf(tmp_path / "measured.nc")
    dataset = xr.load_dataset(tmp_path / "measured.nc")
    claims = experiment.claims(dataset)
    assert [claim for claim in claims if not claim.holds] == []
    assert len({claim.claim for claim in claims}) == len(claims) > 0
    assert all(np.isfinite([claim.expected, claim.measured]).all() for claim in claims)
    assert all(claim.low <= claim.expected <= claim.high for claim in claims)
    (plate,) = drawn(name, dataset)
    assert plate.name == name
    assert not re.search(r"[{}$]", plate.caption)
    assert all(field.description for field in type(experiment).model_fields.values())


@pytest.mark.parametrize("name", ["perturbation", "one_step", "step_size", "response"])
def test_a_user_s_systems_in_any_units(name):
    assert failures(name, systems=[ODD_NAME, "kelvin"]) == []


def test_a_system_s_name_stays_text():
    experiment, systems = prepared("response", systems=[ODD_NAME])
    (plate,) = drawn("response", experiment.measure(systems, 1))
    assert r"\$" in plate.figure.axes[0].get_title(loc="left")


def test_eigenvalues_beside_an_edge():
    assert failures("eigenvalues", system=ODD_NAME) == []


def test_a_learner_that_ignores_new_data_is_caught(monkeypatch):
    regress = Spectral.regress
    monkeypatch.setattr(Spectral, "regress", lambda self, samples, rng: regress(self, samples[:1000], rng))
    failed = failures("generalisation")
    assert "spectral: slope of the estimation error in N (53)" in failed
    assert not any(claim.startswith("relu") for claim in failed)


def test_a_learner_with_no_guard_is_caught(monkeypatch):
    monkeypatch.setattr(learner, "guard", lambda drift, *rest: drift)
    failed = failures("lost_law", replicates=2)
    assert "Gaussian kernel (49), guarded: share of fits with an invariant law" in failed


def test_a_learner_with_a_biased_diffusion_is_caught(monkeypatch):
    def biased(*arguments, regress=Spectral.regress):
        fit = regress(*arguments)
        return fit._replace(diffusion=1.1 * fit.diffusion)

    monkeypatch.setattr(Spectral, "regress", biased)
    assert "slope of the diffusion error ε in N (26)" in failures("diffusion_error")


def test_a_ball_that_is_too_small_is_caught(monkeypatch):
    regress = NormBall.regress
    shrunk = NormBall(radius=0.01)
    monkeypatch.setattr(NormBall, "regress", lambda self, samples, rng: regress(shrunk, samples, rng))
    assert any(claim.startswith("stationary path") for claim in failures("settling", replicates=2))


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("perturbation", {"systems": ["lorenz63"]}, "3 variables"),
        ("one_step", {"systems": ["langevin"]}, "at most 1"),
        ("response", {"systems": ["angle"]}, "periodic"),
        ("lost_law", {"system": "rotating_well"}, "at most 1"),
        ("generalisation", {"system": ODD_NAME}, "additive noise"),
        ("settling", {"system": "angle"}, "periodic"),
    ],
)
def test_unsuitable_systems_are_refused_before_any_work(name, changes, reason):
    with pytest.raises(InputError, match=reason):
        prepared(name, **changes)


@pytest.mark.parametrize(
    "changes",
    [{"epsilons": [0.1]}, {"epsilons": [0.1, 0.1]}, {"epsilons": [0, 1]}, {"forcing": "x"}, {"step": 1}],
)
def test_bad_settings_are_refused(changes):
    with pytest.raises(ValidationError):
        prepared("perturbation", **changes)


def test_a_sweep_may_be_given_in_any_order():
    assert prepared("response", epsilons=[0.1, 1e-3])[0].epsilons == [1e-3, 0.1]
