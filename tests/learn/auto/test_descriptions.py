"""How a record was made, as `auto` finds it: by its rate over seeds, on the scoreboard's own simulator."""

import numpy as np
import pytest
from scipy import stats
from scoreboard import systems
from scoreboard.kind import Kind
from scoreboard.observer import Observer

import ergodrift
from ergodrift import InputError
from examples import unchecked_fit
from fit_cases import ou

OU, WELL, SEEDS = systems.linear(), systems.double_well(), 6
# A record, the description that it should get, and the σσᵀ of its first variable.
RECORDS = {
    "means": (Kind(OU, Observer(0.5, 3000, averaged=True)), {"exposure"}, 1),
    "coarse and noisy": (Kind(WELL, Observer(0.25, 6000, error=0.3)), {"measurement_noise"}, 0.49),
    "irregular and noisy": (
        Kind(WELL, Observer(0.15, 6000, poisson=True, error=0.2)),
        {"measurement_noise"},
        0.49,
    ),
    "coloured": (Kind(systems.coloured(), Observer(0.1, 12_000)), {"memory"}, 0.3),
    "inertial": (Kind(systems.inertial_well(), Observer(0.4, 3000)), {"memory"}, 0),
}


def description(model):
    return model.notes.keys() & {"exposure", "measurement_noise", "measurement_noise_time", "memory"}


@pytest.mark.parametrize("name", RECORDS)
def test_the_description_is_found_and_its_noise_is_covered(name):
    kind, expected, diffusion = RECORDS[name]
    models, covered = [unchecked_fit(kind.record(seed)) for seed in range(SEEDS)], 0
    for model in models:
        found = model.coefficients(model.dynamics.start).isel(point=0, variable=0, other=0)
        covered += bool(found["diffusion_low"] <= diffusion <= found["diffusion_high"])
    # At a rate of 95%, fewer come about twice in a thousand times.
    least = stats.binom.ppf(0.003, SEEDS, 0.95)
    assert sum(description(model) == expected for model in models) >= least
    assert covered >= least


def test_short_noisy_tracks_of_a_limit_cycle_give_its_equation():
    truth = ergodrift.SDE(["x", "v"], ["v", "-x + (1 - x**2)*v"], [[0], [0.5]])
    x = truth.simulate(52, 0.002, paths=200, every=100).values[:, -60:, :1]
    model = unchecked_fit(list(x + 0.05 * np.random.default_rng(0).standard_normal(x.shape)), 0.2)
    assert description(model) == {"memory", "measurement_noise"}
    for name, value in {"drift[v_x]: v_x": 1, "noise[v_x]": 0.5}.items():
        assert (
            abs(model.parameters.loc[name, "estimate"] - value)
            < 3.5 * model.parameters.loc[name, "standard_error"]
        )


def test_clean_records_keep_the_plain_description():
    """The test of whiteness has the level 0.4%, and few of its false alarms find anything."""
    assert sum(bool(description(unchecked_fit(ou(2000, 0.2, seed=seed), 0.2))) for seed in range(60)) <= 2


def test_a_slow_forcing_gives_the_long_correlations():
    model = unchecked_fit(Kind(systems.forced_well(), Observer(0.1, 50_000)).record(0))
    table = model.parameters.loc["drift[eta_x]: eta_x"]
    assert abs(table["estimate"] + 0.01) < 3.5 * table["standard_error"] < 0.02


def test_correlated_errors_are_found_saved_and_simulated(tmp_path):
    record = Kind(WELL, Observer(0.05, 30_000, error=0.15, error_memory=0.7)).record(0)
    unchecked_fit(record).save(tmp_path / "model.nc")
    model = ergodrift.load(tmp_path / "model.nc")
    noise = model.parameters.loc["noise[x]"]
    assert description(model) == {"measurement_noise", "measurement_noise_time"}
    assert abs(noise["estimate"] - 0.7) < 3.5 * noise["standard_error"]
    assert model.log_likelihood > unchecked_fit(record, memory="none").log_likelihood
    # The lag-one correlation of the steps has a standard error of 1/√n, in the data and in a surrogate.
    steps = np.diff([record["x"], model.surrogates()[0, :, 0]])
    data, own = (np.corrcoef(x[1:], x[:-1])[0, 1] for x in steps)
    assert own == pytest.approx(data, abs=3.5 * np.sqrt(2 / 30_000))


def test_a_stated_setting_holds_or_is_refused():
    x = Kind(systems.coloured(), Observer(0.1, 3000, error=0.05)).record(0)
    notes = unchecked_fit(x, memory="coloured", measurement_noise=0.05, exposure=0.5).notes
    assert (notes["memory"], notes["measurement_noise"], notes["exposure"]) == ("coloured", [0.05], 0.5)
    assert "exposure" not in unchecked_fit(RECORDS["means"][0].record(0), exposure=0).notes
    with pytest.raises(InputError, match="an exposure takes 100 or more samples"):
        unchecked_fit(ou(50, 0.1), 0.1, exposure=1)
