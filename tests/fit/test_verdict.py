"""The verdict tells the truth: what fails, what is undecided, and which questions that puts in doubt."""

import re
import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import ergodrift
from ergodrift import SDE, FitWarning
from ergodrift.models.verdict import Verdict
from ergodrift.report.fit.summary import summarise
from ergodrift.report.fit.terminal import brief
from ergodrift.report.fit.verdict import verdict
from ergodrift.validation.assess import assess
from fit_cases import failures, ou, series_of, summary_in, written

OU = SDE(["x"], ["k*(m - x)"], [["s"]], {"k": 1, "m": 0, "s": 1})
WELL = SDE(["x"], ["c + a*x - b*x**3"], [["s"]], {"a": 1, "b": 1, "c": 0, "s": 0.7})


def verdicts(record, count, **options):
    """Of so many records, each made from its own generator."""
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        return [
            ergodrift.fit(record(np.random.default_rng(seed)), dt=0.1, **options).verdict
            for seed in range(count)
        ]


def released(rng, count, start):
    """OU(1, 1) at steps of 0.1."""
    kicks = np.append(start, np.sqrt(-np.expm1(-0.2) / 2) * rng.standard_normal(count - 1))
    return lfilter([1], [1, -np.exp(-0.1)], kicks)


RIGHT = {
    "released from 0": lambda rng: [released(rng, 20, 0) for _ in range(500)],
    "released far, of any length": lambda rng: [released(rng, 3 + n, 5) for n in rng.geometric(0.06, 400)],
    "sorted by length": lambda rng: [ou(3 + k // 10, 0.1, seed=rng) for k in range(600)],
}


@pytest.mark.parametrize("kind", RIGHT)
def test_right_models_of_short_tracks_are_good(kind):
    # At a false alarm rate of 2%, more than 1 in 8 has a chance of 1%.
    assert sum(own.grade != "good" for own in verdicts(RIGHT[kind], 8)) <= 1


def test_replicas_start_from_the_states_behind_noisy_or_partial_first_samples():
    noisy = written(["x"], ["-x"], [[1]], 0.01, measurement_noise=[0.3])
    inertial = written(["x", "v"], ["v", "-x - 0.5*v"], [[0], [1]], 0.01, observed=1)
    swing, alarms = SDE.from_dynamics(replace(inertial, fit=None)), 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        tracks = [released(rng, 50, 8) + 0.3 * rng.standard_normal(50) for _ in range(100)]
        alarms += bool(failures(assess(noisy, series_of(tracks, 0.1), (), 0)))
        tracks = list(swing.simulate(5, 0.01, 300, [0, 2], seed, every=20).values[..., 0])
        alarms += bool(failures(assess(inertial, series_of(tracks, 0.2), (), 0)))
    assert alarms <= 1


def test_replicas_start_from_the_centre_that_each_track_shows():
    model = written(["x", "c"], ["c - x", "-0.001*c"], [[1, 0], [0, 0.002**0.5]], 0.02, observed=1)
    records = (
        [ou(50, 0.1, seed=rng) + rng.normal() for _ in range(1000)]
        for rng in map(np.random.default_rng, range(4))
    )
    assert sum(bool(failures(assess(model, series_of(tracks, 0.1), (), 0))) for tracks in records) <= 1


def trending_well(rng):
    path = WELL.simulate(5000, 0.01, every=10, seed=int(rng.integers(2**31))).values.ravel()
    return path + np.linspace(-0.45, 0.45, len(path))


def bursts(rng):
    strength = np.exp(0.25 * ou(20_000, 0.1, 0.2, 0.4**0.5, seed=rng))
    return lfilter([1], [1, -np.exp(-0.1)], 0.3 * strength * rng.standard_normal(20_000))


def sawtooth(rng):
    """Shots that decay, under enough noise to look ordinary."""
    return ou(20_000, 0.1, seed=rng, kicks=0.8 * (rng.random(20_000) < 0.1))


FAULTS = {
    "own centres": (
        lambda rng: [ou(50, 0.1, seed=rng) + rng.normal() for _ in range(2000)],
        OU,
        "homogeneity",
    ),
    "a change": (
        lambda rng: ou(20_000, 0.1, seed=rng) + 0.4 * (np.arange(20_000) > 10_000),
        OU,
        "homogeneity",
    ),
    "a trend": (trending_well, WELL, "homogeneity"),
    "bursts": (bursts, OU, "volatility"),
    "sawtooth": (sawtooth, OU, "time_asymmetry"),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_each_fault_fails_its_check(kind):
    record, equation, check = FAULTS[kind]
    found = verdicts(record, 5, model=equation)
    assert sum(own.grade == "flawed" and check in own.failed for own in found) >= 4
    assert any("tracks differ more" in str(own) for own in found) == (kind == "own centres")


def test_a_check_that_could_not_fail_is_undecided_everywhere(tmp_path):
    model = ergodrift.fit(ou(552, 0.1), dt=0.1, model=OU)
    page, summary = model.report(tmp_path).read_text(encoding="utf-8"), summary_in(tmp_path)
    (row,) = (row for row in summary["checks"] if row["check"] == "moments")
    assert (row["result"], row["passed"]) == ("undecided", None)
    assert {"moments", "autocorrelation"} <= {*summary["verdict"]["undecided"]}
    for text in page, model.summary(), str(model.verdict):
        assert "Undecided: Moments" in text
        assert "passes all" not in text
    assert "<em>undecided</em>" in page


def test_a_model_does_not_pass_because_its_records_scatter():
    # The hidden part wanders so slowly that the model's records may have any mean.
    wild = written(["x", "y"], ["y - x", "-1e-4*y"], [[1, 0], [0, 0.01]], 0.02, observed=1)
    for seed in range(3):
        assessment = assess(wild, series_of(ou(20_000, 0.1, seed=seed), 0.1), (), 0)
        assert assessment.attrs["correlation_times_covered"] > 1000
        assert verdict(assessment).grade != "good"


def test_tracks_that_keep_their_starts_do_not_confirm_a_law_that_they_do_not_show():
    rng = np.random.default_rng(0)
    tracks = [released(rng, 4, start) for start in rng.normal(0, 0.3, 2000)]
    found = ergodrift.fit(tracks, dt=0.1, model=OU).verdict
    assert found.grade == "uncertain"
    assert "Undecided: Moments" in str(found)


def test_the_rounding_of_a_smooth_signal_fails_a_check_but_spoils_nothing():
    model = written(["x", "v"], ["v", "-x - v"], [[0], [1]], 0.01, observed=1)
    signal = SDE.from_dynamics(replace(model, fit=None)).simulate(3000, 0.01, every=10).values[0, :, 0]
    data = np.round(signal / 0.025) * 0.025
    found = verdict(assess(model, series_of(data, 0.1), (), 0))
    assert (found.failed, found.spoiled, found.grade) == (("fast_spectrum",), [], "uncertain")


QUESTIONS = {
    "law": lambda model: model.statistics(),
    "short lag": lambda model: model.statistics([0.005]),
    "step": lambda model: model.statistics([0.02]),
    "long lag": lambda model: model.statistics([1]),
    "response": lambda model: model.response(),
    "passage": lambda model: model.passage_time([0], "x > 1"),
    "metastability": lambda model: model.metastability(),
}
EXTREME = {"passage", "metastability"}


def doubted(model):
    """The questions that raise a FitWarning."""
    names = set()
    for name, ask in QUESTIONS.items():
        with warnings.catch_warnings(record=True, action="always") as caught:
            ask(SDE.from_dynamics(model))
        names |= {name for own in caught if own.category is FitWarning}
    return names


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ("fast_spectrum", set()),
        ("volatility", EXTREME),
        ("autocorrelation", {*QUESTIONS}),
        ("density", {*QUESTIONS}),
    ],
)
def test_a_question_warns_just_when_its_use_is_spoiled(check, expected):
    model = written(["x"], ["-x"], [[1]], 0.02, verdict=Verdict("flawed", "", [], [check]))
    assert doubted(model) == expected


def test_the_learners_own_doubts_reach_the_questions():
    model = written(["x"], ["-x"], [[1]], 0.02)
    assert doubted(model) == set()
    coarse = model.with_fit(summary=replace(model.fit.summary, too_coarse=True))
    assert doubted(coarse) == EXTREME | {"response", "short lag"}
    assert doubted(model.with_fit(markov_time=0.1)) == {"short lag", "step"}


def test_the_default_figure_has_a_simulated_path_beside_the_data_on_the_same_scales():
    data = ou(600, 0.1)
    left, right = ergodrift.fit(data, dt=0.1).plot().axes[-2:]
    assert (left.get_xlim(), left.get_ylim()) == (right.get_xlim(), right.get_ylim())
    measured, simulated = (axes.lines[0].get_ydata() for axes in (left, right))
    np.testing.assert_array_equal(measured, data)
    assert simulated[0] == data[0]
    assert np.diff(simulated).std() == pytest.approx(np.diff(data).std(), rel=0.2)
    assert abs(np.corrcoef(np.diff(simulated), np.diff(data))[0, 1]) < 0.2


def test_an_absurd_bound_is_shown_as_none():
    model = written(["x"], ["-x"], [[1]], 0.02)
    assessment = assess(model, series_of(ou(3000, 0.1), 0.1), (), 0)
    wide = assessment.assign(variance_low=("variable", [1e-304]), variance_high=("variable", [1e304]))
    summary = summarise(model, wide)
    assert [summary["statistics"][1][end] for end in ("low", "high")] == [0, None]
    assert re.search(r"variance +0\.5 +0 or more", brief(summary))
