"""The scoreboard's simulator, observer and scores against closed forms, and `auto` on a few of its kinds."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import dblquad
from scipy.stats import binom, norm
from scoreboard import systems
from scoreboard.drawn import drawn
from scoreboard.ideal import ideal
from scoreboard.kind import Kind
from scoreboard.named import KINDS, OU
from scoreboard.observer import Observer
from scoreboard.run import score
from scoreboard.scores import judged, summary, table
from scoreboard.trial import COLUMNS, STATISTICS, trial
from scoreboard.truth import simulated, true_values

# The kinds on which `auto` must keep its coverage.
COVERED = [
    "ou-coarse",
    "ou-error-gaps",
    "ou-independent",
    "ou-clipped",
    "ou-released-tracks",
    "well-fine",
    "heavy-fine",
]
SEEDS = 12
# The chance that one assertion on coverage fails for intervals that are right.
LEVEL = 1e-3


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCOREBOARD_CACHE", str(tmp_path / "cache"))


def assert_mean(values, expected):
    """Within four standard errors, from 50 batches."""
    means = np.array([np.nanmean(batch) for batch in np.array_split(np.asarray(values, float), 50)])
    assert abs(means.mean() - expected) < 4 * means.std(ddof=1) / 50**0.5


def observed(step=0.5, rows=100_000, **imperfections):
    return Kind(OU, Observer(step, rows, **imperfections)).record(0)


def passage_integral(log_density, diffusion, bottom, start, level):
    def integrand(z, y):
        return 2 * np.exp(log_density(z) - log_density(y)) / diffusion(y)

    return dblquad(integrand, start, level, bottom, lambda y: y)[0]


DECAY = {"near": np.exp(-0.5), "far": np.exp(-2)}
CLOSED_FORMS = {
    "linear": (
        OU,
        DECAY
        | {"variance": 0.5, "passage": passage_integral(lambda x: -(x**2), lambda x: 1, -8, *OU.passage)},
    ),
    "well": (
        systems.double_well(),
        {"passage": passage_integral(lambda x: (x**2 - x**4 / 2) / 0.49, lambda x: 0.49, -4, -1, 1)},
    ),
    "heavy": (systems.heavy_tailed(0.3), DECAY | {"variance": 1 / 1.7}),
    "root": (systems.square_root(), DECAY | {"variance": 0.32}),
    "logistic": (
        systems.logistic(),
        {"variance": 0.25, "passage": passage_integral(lambda x: -2 * x, np.square, 0, 0.5, 1.5)},
    ),
    "wall": (systems.wall(), {"variance": 0.25, "passage": (np.exp(2.5) - np.exp(0.5)) / 2 - 1}),
}


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_grid_and_simulator_give_the_closed_forms(name):
    system, exact = CLOSED_FORMS[name]
    grid = {statistic: value for statistic, (value, _) in true_values(system).items()}
    assert {statistic: grid[statistic] for statistic in exact} == pytest.approx(exact, rel=1e-4)
    for statistic, (value, error) in simulated(system, np.random.default_rng(0), 3e5, 10_000).items():
        # The second bound makes sure that the run is long enough to show a fault.
        scale = 1 if statistic in DECAY else grid[statistic]
        assert abs(value - grid[statistic]) < 4 * error < 0.06 * scale


def test_simulator_gives_the_oscillator_its_closed_form():
    lags, frequency = np.array([1, 6]), 0.96**0.5
    exact = np.exp(-0.2 * lags) * (np.cos(frequency * lags) + 0.2 / frequency * np.sin(frequency * lags))
    found = simulated(replace(systems.oscillator(), passage=None), np.random.default_rng(0), 1e5)
    for (value, error), expected in zip(found.values(), [1, *exact], strict=True):
        assert abs(value - expected) < 4 * error < 0.05


def test_means_over_the_step():
    x = observed(1, averaged=True).x
    assert_mean(x**2, np.exp(-1))
    assert_mean(x * x.shift(), (1 - np.exp(-1)) ** 2 / 2)


def test_poisson_times():
    record = observed(poisson=True)
    assert_mean(record.t.diff() ** 2, 2 * 0.5**2)
    assert_mean(record.x * record.x.shift() - np.exp(-record.t.diff()) / 2, 0)


@pytest.mark.parametrize("memory", [0, 0.6])
def test_measurement_error(memory):
    x = observed(error=0.5, error_memory=memory).x
    for lag in range(3):
        assert_mean(x * x.shift(lag), np.exp(-0.5 * lag) / 2 + 0.25 * memory**lag)


def test_clipping_rounding_and_a_cycle():
    assert_mean(observed(ceiling=1.2).x == 1.2, norm.sf(1.2, scale=0.5**0.5))
    assert_mean(observed(resolution=0.8).x ** 2, 0.5 + 0.8**2 / 12)
    record = observed(cycle=(0.3, 12))
    assert_mean(record.x * np.sin(2 * np.pi * record.t / 12), 0.15)


def test_gaps_and_filled_stretches():
    assert_mean(observed(gaps=0.3).x.isna(), 0.3)
    for imperfection, share in ({"filled": 0.2}, 0.2), ({"upsampled": 5}, 0.8):
        assert_mean(observed(**imperfection).x.diff().diff().abs()[2:] < 1e-12, share)


def test_tracks_are_independent_and_start_as_told():
    settled, released = (
        observed(rows=8000, tracks=2000, released=flag).x.to_numpy().reshape(-1, 4) for flag in (False, True)
    )
    assert_mean(settled[:, 0] ** 2, 0.5)
    assert_mean(settled[1:, 0] * settled[:-1, -1], 0)
    assert_mean(released[:, 1] ** 2, (1 - np.exp(-1)) / 2)


def test_simulator_and_truths_use_nothing_of_the_library():
    code = "import sys; from scoreboard import named, drawn, truth; sys.exit('ergodrift' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=Path(systems.__file__).parents[1], check=True)


def test_drawn_kinds_follow_their_seed_and_make_records():
    kinds = drawn(1)
    assert kinds == drawn(1) != drawn(2)
    assert len(kinds) >= len(KINDS) // 2
    for kind in kinds.values():
        record = kind.record(0)
        assert record.equals(kind.record(0))
        assert record.x.notna().mean() > 0.5
        assert np.isfinite(record.x.dropna()).all()


def test_questions_and_truths_follow_the_units():
    kind = replace(KINDS["ou-coarse"], unit=50.0, offset=-700.0, time_unit=0.01)
    row = trial("scaled", kind, 0)
    for name in STATISTICS:
        assert abs(row[name] - row[f"{name}_true"]) < row[f"{name}_high"] - row[f"{name}_low"]


def test_ideal_width_is_the_cramer_rao_bound():
    """The samples are an AR(1) series. The median of three widths scatters by about 3%."""
    squared, rows = np.exp(-1), KINDS["ou-coarse"].observer.rows
    bounds = {"variance": 0.5 * (1 + squared) / (1 - squared) / rows, "near": (1 - squared) / rows}
    widths = ideal(KINDS["ou-coarse"])
    for name, variance in bounds.items():
        assert widths[name] == pytest.approx(3.92 * variance**0.5, rel=0.12)


def test_scores_count_refusals_misses_and_warnings_apart():
    def fit(grade="good", **changes):
        row = {"kind": "a", "refused": 0, "crashed": 0, "grade": grade, "fit_seconds": 1, "seconds": 1}
        parts = {"": 0.5, "_low": 0.4, "_high": 0.6, "_true": 0.55, "_warned": int(grade == "flawed")}
        return row | {"near" + part: value for part, value in parts.items()} | changes

    withheld = dict.fromkeys(["near", "near_low", "near_high"])
    rows = [fit(), fit("flawed"), fit(near_true=0.65), fit(near_true=0.75), fit("flawed", near_true=0.75)]
    fits = pd.DataFrame([*rows, fit(**withheld), fit(None, refused=1, **withheld)], columns=COLUMNS)
    line = summary(fits, judged(fits, {"a": {"near": 0.1}}))
    expected = {"Refused": 1, "Withheld": 1, "Near": "40", "Silent": 1, "Flawed": "33 / 50"}
    assert line.items() >= (expected | {"Width": "– / 2 / – / –"}).items()


def test_a_run_resumes_and_repeats_only_a_changed_kind(tmp_path):
    out, kind = tmp_path / "fits.csv", KINDS["ou-coarse"]
    first = score({"a": kind}, 1, out)
    pd.testing.assert_frame_equal(score({"a": kind}, 2, out)[:1], first)
    assert len(pd.read_csv(out)) == 2
    assert score({"a": replace(kind, unit=2.0)}, 1, out).variance_true[0] == pytest.approx(2)


@pytest.mark.parametrize("name", COVERED)
def test_intervals_cover(name, tmp_path):
    fits = score({name: KINDS[name]}, SEEDS, tmp_path / "fits.csv")
    marks = judged(fits, {})
    hits = marks.covered.sum()[marks.asked.any()]
    assert (hits >= binom.ppf(LEVEL, SEEDS, 0.95)).all(), table(fits, {})
    assert not marks.silent.any(axis=None), table(fits, {})
    assert not fits.crashed.any(), fits.messages
