import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ergodrift.learn.audit import audit
from ergodrift.models.dynamics import Dynamics, from_expressions
from ergodrift.models.features import KERNELS, KernelSections, ReLU
from ergodrift.models.fields import Affine, Expansion, Formulas, Standardised, Sum
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.tails import Guarded, Region

STATES = np.random.default_rng(0).normal(size=(5000, 2))
TERMS = "1", "x0", "-x0**3", "x0*{0}", "sin(3*{0})/2", "exp(-x0**2)", "max(x0, abs({0}))", "x0/(1 + {0}**2)"
FORMS = "affine", "relu", "terms", "sum", *KERNELS


def written(drift, noise=1, **more):
    return from_expressions(["x"], [drift], [[noise]], **more)


def values(report):
    return {name: entry["value"] for name, entry in report.items()}


def random_model(rng, d, form, guarded):
    names = tuple(f"x{i}" for i in range(d))
    scale = 10 ** rng.uniform(-1.5, 1.5, d)
    centre, mixing = scale * rng.normal(size=d) * 5, np.eye(d) + 0.4 * rng.normal(size=(d, d))
    states = centre + rng.normal(size=(300, d)) @ mixing * scale
    inner = affine = Affine(rng.normal(size=(d, d)) - 1.5 * np.eye(d), rng.normal(size=d))
    if form in KERNELS:
        inner = Expansion(
            KernelSections(rng.normal(size=(8, d)), (form,), rng.uniform(0.3, 2)), rng.normal(size=(8, d))
        )
    elif form == "terms":
        features = Formulas(tuple(term.format(names[-1]) for term in TERMS), names)
        inner = Expansion(features, rng.normal(size=(len(TERMS), d)) * (rng.random((len(TERMS), 1)) < 0.4))
    elif form != "affine":
        inner = Expansion(ReLU(rng.normal(size=(8, d)), rng.normal(size=8)), rng.normal(size=(8, d)))
    drift = Standardised(Sum((inner, affine)) if form == "sum" else inner, centre, scale)
    if guarded:
        whitening = np.linalg.inv(mixing) / scale[:, None]
        region = Region(centre - 2 * scale, centre + 1.5 * scale, centre, whitening, 2.0)
        drift = Guarded(drift, region, 10 ** rng.uniform(-1, 1))
    return Dynamics(names, drift, ConstantNoise(rng.normal(size=(d, d))), centre), states


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 10_000), st.integers(1, 3), st.sampled_from(FORMS), st.booleans())
def test_proved_bounds_hold(seed, d, form, guarded):
    rng = np.random.default_rng(seed)
    model, states = random_model(rng, d, form, guarded)
    report = json.loads(json.dumps(audit(model, states), allow_nan=False))
    if guarded or form == "affine":
        assert all(entry["proved"] for entry in report.values())
    proved = {name: e["value"] for name, e in report.items() if e["proved"] and e["value"] is not None}
    spread = states.std(axis=0) * 10 ** rng.uniform(-1, 2, (3000, 1))
    x = np.vstack([states.mean(axis=0) + spread * rng.normal(size=(3000, d)), np.zeros(d)])
    b, squared, slack = model.drift(x), (x * x).sum(axis=1), 1 + 1e-6
    if "lipschitz" in proved:
        h = rng.normal(size=x.shape) * states.std(axis=0) * 1e-3
        slopes = np.linalg.norm(model.drift(x + h) - b, axis=1) / np.linalg.norm(h, axis=1)
        assert slopes.max() <= proved["lipschitz"] * slack + 1e-9
        assert ((b * b).sum(axis=1) <= proved["linear_growth"] ** 2 * (1 + squared) * slack).all()
    if "dissipativity_rate" in proved:
        assert ((x * b).sum(axis=1) + proved["dissipativity_rate"] * squared).max() <= proved[
            "dissipativity_offset"
        ] * slack
    if "lyapunov_rate" in proved:
        u, matrix = x - report["lyapunov_rate"]["centre"], np.array(report["lyapunov_rate"]["matrix"])
        assert np.linalg.eigvalsh(matrix).min() > 0
        change = 2 * (u @ matrix * b).sum(axis=1) + np.trace(matrix @ model.diffusion(x[:1])[0])
        size = 1 + (u @ matrix * u).sum(axis=1)
        assert (change + proved["lyapunov_rate"] * size).max() <= proved["lyapunov_offset"] * slack


def test_an_affine_model_is_exact():
    report = audit(written("3 - 4*x", 1.1), STATES[:, :1], written("-4*x + 2.9"))
    assert all(entry["proved"] for entry in report.values())
    expected = {"lipschitz": 4, "linear_growth": 5, "dissipativity_offset": 9 / 8, "consistency": 0.1 / 0.21}
    assert {name: report[name]["value"] for name in expected} == pytest.approx(expected)


def test_an_oscillator_has_a_lyapunov_function_but_no_inward_pull():
    for force in "-x", "-x + 0.5*tanh(x)":
        found = values(audit(from_expressions(["x", "v"], ["v", f"{force} - v"], [[0], [1]]), STATES))
        assert found["dissipativity_rate"] is None
        assert found["lyapunov_rate"] > 0.1


def test_a_relu_slope_on_the_line_is_exact():
    drift = Expansion(
        ReLU(np.array([[1.0], [-1], [2]]), np.array([0.0, 0, -2])), np.array([[-3.0], [1], [2]])
    )
    report = audit(Dynamics(("x",), drift, ConstantNoise(np.eye(1)), np.zeros(1)), STATES[:, :1])
    assert (report["lipschitz"]["value"], report["lipschitz"]["sampled"]) == pytest.approx((3, 3))
    assert report["lyapunov_rate"]["value"] is None  # It points outward beyond x = 1.


@pytest.mark.parametrize(
    ("drift", "missing"),
    [
        ("x - x**3", {"lipschitz", "linear_growth"}),
        ("-x*exp(-x*x)", {"dissipativity_rate", "dissipativity_offset", "lyapunov_rate", "lyapunov_offset"}),
        ("-tanh(x)", {"dissipativity_rate", "dissipativity_offset", "lyapunov_rate", "lyapunov_offset"}),
        ("-x + 2*tanh(x)", set()),
    ],
)
def test_constants_that_do_not_exist_are_none(drift, missing):
    assert {
        name for name, value in values(audit(written(drift), STATES[:, :1])).items() if value is None
    } == missing


def test_an_unknown_form_is_sampled():
    report = audit(written("-arcsin(0.5*sin(x)) - x"), STATES[:, :1], written("-x"), epsilon=0.1)
    assert not report["lipschitz"]["proved"]
    assert report["lipschitz"]["value"] == pytest.approx(1.5, rel=0.01)
    x = np.linspace(0, 3, 3001)
    assert report["consistency"]["value"] == pytest.approx(
        10 * (np.arcsin(np.sin(x) / 2) / np.hypot(1, x)).max(), rel=0.01
    )


def test_consistency_is_none_against_a_superlinear_truth_or_with_no_epsilon():
    assert audit(written("-x"), STATES[:, :1], written("x - x**3"), 0.1)["consistency"]["value"] is None
    assert audit(written("-x"), STATES[:, :1], written("-2*x"))["consistency"]["value"] is None


def test_state_dependent_noise():
    report = audit(written("-x", "1 + 0.5*x"), STATES[:, :1])
    assert (report["noise_lipschitz"]["value"], report["noise_lipschitz"]["proved"]) == (0.5, True)
    assert not report["lyapunov_rate"]["proved"]
    assert report["lyapunov_rate"]["value"] == pytest.approx((2 - 0.25) / 2, rel=1e-3)
    assert audit(written("-x", "1 + 2*x"), STATES[:, :1])["lyapunov_rate"]["value"] is None


def test_bounds_on_every_side_allow_any_drift():
    found = values(audit(written("x**3", bounds={"x": [-1, 1]}), np.tanh(STATES[:, :1])))
    assert found["lipschitz"] == pytest.approx(3, rel=1e-3)
    assert None not in found.values()
