"""Angles hold in every learner, whether they go all round or keep to an arc across the cut."""

import numpy as np
import pytest
from scipy import special

import ergodrift
from ergodrift.cli.main import app
from examples import unchecked_fit

STEP, COUNT, NOISE = 0.02, 50_000, 0.6
LEARNERS = {
    "linear": {},
    "spectral": {},
    "relu": {"features": 16},
    "ball": {},
    "terms": {"terms": [1, "sin(psi)"]},
    "auto": {},
}


def record(pull, seed=0):
    """dψ = pull·sin ψ dt + 0.6 dW, whose law is von Mises' about the cut, and a variable that follows it."""
    draws, rows = np.random.default_rng(seed).standard_normal((COUNT, 2)) * STEP**0.5, np.empty((COUNT, 2))
    psi, y = 3.0, 0.0
    for k, (first, second) in enumerate(draws.tolist()):
        rows[k] = psi, y
        psi, y = psi + pull * np.sin(psi) * STEP + NOISE * first, y + (np.sin(psi) - y) * STEP + second
    rows[:, 0] = (rows[:, 0] + np.pi) % (2 * np.pi) - np.pi
    return rows


@pytest.fixture(scope="module", params=[0.2, 2.0], ids=["all round", "arc"])
def colvar(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("angles") / "COLVAR"
    header = "#! FIELDS time psi y\n#! SET min_psi -pi\n#! SET max_psi pi"
    np.savetxt(
        path,
        np.column_stack([STEP * np.arange(COUNT), record(request.param)]),
        "%.6f",
        header=header,
        comments="",
    )
    return path, request.param


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_declared_angle_gives_the_right_noise_drift_and_law(colvar, learner, tmp_path):
    path, pull = colvar
    unchecked_fit(path, columns=["psi"], learner=learner, **LEARNERS[learner]).save(tmp_path / "model.nc")
    model, x = ergodrift.load(tmp_path / "model.nc"), np.linspace(2.7, 3.6, 7)
    concentration = 2 * pull / NOISE**2
    resultant = special.i1(concentration) / special.i0(concentration)
    # `auto` gives the SDE with this chain's increments, whose noise makes up for the pull within a step.
    diffusion = NOISE**2 * (1 + pull * resultant * STEP * (learner == "auto"))
    # The variance of N increments has a relative error of √(2/N).
    assert model.diffusion([3.0]).item() == pytest.approx(diffusion, rel=4 * np.sqrt(2 / COUNT))
    np.testing.assert_allclose(model.drift(x), model.drift(x - 2 * np.pi), atol=1e-9)
    # With up to 16 free weights, a drift's error is about σ√(16/T).
    assert np.sqrt(np.mean((model.drift(x)[:, 0] - pull * np.sin(x)) ** 2)) < 2 * NOISE * np.sqrt(
        16 / (COUNT * STEP)
    )
    found = model.statistics(step=STEP, duration=200)
    width = (found["variance_high"] - found["variance_low"]).item()
    expected = -2 * np.log(resultant)
    assert abs(found["variance"].item() - expected) < width < 2 * expected
    assert abs(model.simulate(100, paths=8)).max() <= np.pi


def test_an_angle_beside_an_ordinary_variable_goes_through_the_command(colvar, tmp_path):
    app(["fit", str(colvar[0]), "--learner", "linear", "--out", str(tmp_path)], standalone_mode=False)
    model = ergodrift.load(tmp_path / "model.nc")
    noise = np.diag(model.diffusion([3.0, 0])[0])
    assert noise == pytest.approx([NOISE**2, 1], rel=4 * np.sqrt(2 / COUNT))
    assert (model.drift([[0.5, 50], [0.5, -50]])[:, 1] * [1, -1] < 0).all()


@pytest.mark.parametrize("options", [{}, {"periodic": {"x": (0, 360)}}], ids=["recognised", "stated"])
def test_an_angle_in_degrees_need_not_be_declared_in_the_file(options):
    degrees = np.degrees(record(0.2)[:, 0]) % 360
    model = unchecked_fit(degrees, dt=STEP, learner="linear", **options)
    assert model.diffusion([10.0]).item() == pytest.approx(np.degrees(NOISE) ** 2, rel=4 * np.sqrt(2 / COUNT))


def test_a_term_that_is_not_periodic_is_refused_with_one_that_is():
    with pytest.raises(ergodrift.InputError, match=r"'x' changes with each turn.*sin\(2\*pi\*x/360\)"):
        unchecked_fit(np.degrees(record(0.2)[:, 0]), dt=STEP, learner="terms", terms=[1, "x"])
