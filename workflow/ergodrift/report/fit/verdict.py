"""The outcome of the checks in plain words."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.estimates import Score
from ergodrift.models.verdict import CORRELATIONS, LAW, Verdict, spoiled_by
from ergodrift.report.page import number
from ergodrift.validation.checks import CHECKS

# Below this many correlation times, a variance is uncertain by more than about 20%.
SHORT_RECORD = 200
_MUCH_OUTSIDE = 0.05
# A gap beyond this says no more than that it is huge.
_HUGE = 1000
MOMENTS = ("mean", "variance", "skewness")


class Wording(NamedTuple):
    title: str
    question: str
    # What the gap measures.
    measure: str
    failure: str
    percent: bool = False

    def show(self, gap: float) -> str:
        if gap > _HUGE:
            return f"over {self.show(_HUGE)}"
        if self.percent:
            return f"{gap:,.{int(gap < 0.1)}%}"
        return number(gap, 2) if gap < 10 else f"{gap:,.0f}"


WORDING = {
    "moments": Wording(
        "Moments",
        "Are the mean, variance and skewness right?",
        "share of the spread or variance, or ½ × skewness",
        "The {moment} is {model} in the model's records, and {data} in the data.",
    ),
    "density": Wording(
        "Density",
        "Does the model spend its time where the data do?",
        "share of time in a range",
        "The model spends its time at other values than the data do: the shares differ by {gap}.",
        percent=True,
    ),
    "autocorrelation": Wording(
        "Autocorrelation",
        "Does it forget its past at the same pace?",
        "correlation",
        "The model forgets its past at the wrong pace: at lag {at} its autocorrelation is {model}, "
        "and that of the data {data}.",
    ),
    "cross_correlation": Wording(
        "Cross-correlation",
        "Do the variables lead and follow each other alike?",
        "correlation",
        "The variables do not follow each other as in the data: at lag {at} a cross-correlation is {model} "
        "in the model, and {data} in the data.",
    ),
    "spectrum": Wording(
        "Spectrum",
        "Does it vary as much on each time scale?",
        "excess of the larger power",
        "The spectra differ by {gap} near frequency {at}. A cycle, memory or measurement noise can cause it.",
        percent=True,
    ),
    "fast_spectrum": Wording(
        "Fast spectrum",
        "Are the fastest, faintest motions right too?",
        "excess of the larger power",
        "The spectra differ by {gap} near frequency {at}, among fast motions that hold under 1% of the "
        "variance.",
        percent=True,
    ),
    "chapman_kolmogorov": Wording(
        "Chapman–Kolmogorov",
        "Do many single steps add up to the data's long ones?",
        "probability",
        "The model's single steps do not add up to the data's long ones (Chapman–Kolmogorov): the chance to "
        "be in the same range after a time {at} is {model} in the model, and {data} in the data.",
    ),
    "time_asymmetry": Wording(
        "Time asymmetry",
        "Do rises and falls take as long as in the data?",
        "share of changes that are rises",
        "Rises and falls do not take as long as in the data: over a time {at}, the share of changes that are "
        "rises is {model} in the model, and {data} in the data. A missing variable can cause this.",
        percent=True,
    ),
    "homogeneity": Wording(
        "Homogeneity",
        "Do tracks and stretches differ only by chance?",
        "share of the variance between them",
        "The {parts} differ {more} than the model allows: of the variance in being below {at}, {data} lies "
        "between them, where the model gives {model}. {cause}",
        percent=True,
    ),
    "drift": Wording(
        "Drift",
        "Is the mean step right at each value?",
        "share of the typical drift",
        "The drift is wrong near {at}: the mean step per unit time is {model} in the model, and {data} in "
        "the data.",
        percent=True,
    ),
    "diffusion": Wording(
        "Diffusion",
        "Are the steps of the right size at each value?",
        "share of the mean squared step",
        "The noise has the wrong size near {at}: the mean squared step is off by {gap}.",
        percent=True,
    ),
    "whiteness": Wording(
        "White residuals",
        "Is nothing predictable left over?",
        "correlation",
        "The residuals are not white: their correlation at lag {at} is {data}, where the model gives "
        "{model}. Measurement noise or a missing variable can cause this, and either distorts the drift.",
    ),
    "volatility": Wording(
        "Volatility",
        "Do large steps cluster as they do in the data?",
        "correlation of the residuals' sizes",
        "Large steps do not cluster as in the data: up to lag {at}, the sizes of the residuals have a mean "
        "correlation of {data}, where the model gives {model}. Noise whose strength changes with time, or "
        "from track to track, can cause this.",
    ),
    "normality": Wording(
        "Gaussian residuals",
        "Is the noise free of jumps and outliers?",
        "excess kurtosis, or 3 × skewness",
        "The noise is not Gaussian: the residuals have excess kurtosis {kurtosis} and skewness "
        "{skewness}. Jumps, outliers or bursts can cause this.",
    ),
}


def judged(model: Dynamics, assessment: xr.Dataset) -> Dynamics:
    """With its likelihood and its verdict, whose findings begin with the learner's own doubts."""
    assert model.fit
    outcome, score = verdict(assessment), assessment.attrs.get("score")
    return model.with_fit(
        verdict=replace(outcome, findings=(*model.fit.summary.warnings, *outcome.findings)),
        score=Score(**json.loads(score)) if score else None,
    )


def checks_that(outcome: str, assessment: xr.Dataset) -> list[str]:
    """Those that `failed` for some variable, or else are `undecided` for one."""
    failed, undecided = (assessment[f"check_{name}"].values.any(axis=1) for name in ("failed", "undecided"))
    return list(map(str, assessment["check"].values[failed if outcome == "failed" else undecided & ~failed]))


def in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def verdict(assessment: xr.Dataset) -> Verdict:
    failed, undecided = (checks_that(outcome, assessment) for outcome in ("failed", "undecided"))
    # The checks of single steps come first, because they are nearest to the cause.
    findings = [_failure(assessment, name) for name in reversed(failed)]
    findings += [_weakness(undecided)] if undecided else []
    cautions, count, spoiled = _cautions(assessment), assessment.sizes["check"], spoiled_by(*failed)
    passed = count - len(failed) - len(undecided)
    tally = f"passes all {count} checks" if passed == count else f"passes {passed} of {count} checks"
    tally += f", with {len(undecided)} undecided" * bool(undecided)
    if not assessment.attrs["stationary"]:
        grade = "not stationary"
        headline = (
            "This record does not show that the system settles, so long-run statistics are withheld. "
            + (
                "Drift and diffusion are given, with the faults below."
                if failed
                else "Drift and diffusion are given. No check of them fails, and they hold only within the "
                "range of the data."
            )
        )
    elif spoiled:
        grade = "flawed"
        headline = (
            f"The model does not fully reproduce the data: it fails {len(failed)} of {count} checks. "
            f"Do not rely on it for {in_words(spoiled).replace(' and ', ' or ')}."
        )
    elif failed or cautions or {LAW, CORRELATIONS} & {*spoiled_by(*undecided)}:
        grade, headline = "uncertain", f"The model fits with reservations: it {tally}."
    else:
        grade, headline = "good", f"The model reproduces the data: it {tally}."
    return Verdict(grade, headline, findings + cautions, tuple(failed))


def _weakness(checks: list[str]) -> str:
    listed = in_words([WORDING[name].title for name in checks])
    return (
        f"Undecided: {listed}. The model's own records scatter so widely, or are so short, that even a gross "
        f"fault would not have failed {'these checks' if checks[1:] else 'this check'}."
    )


def _failure(assessment: xr.Dataset, check: str) -> str:
    """The sentence for the variable that fails worst."""
    outcomes = assessment[["check_gap", "check_allowed", "check_point", "check_failed"]].sel(check=check)
    worst = int(np.nanargmax(outcomes["check_gap"].values / outcomes["check_allowed"].values))
    point, wording, comparison = int(outcomes["check_point"][worst]), WORDING[check], CHECKS[check].comparison
    values = {
        part: assessment[f"{comparison}_{part}"].values[worst, point] for part in ("at", "data", "model")
    }
    if check == "normality":
        values["skewness"], values["kurtosis"] = assessment["shape_data"].values[worst]
    texts = {name: number(value, 4 if name == "at" else 3) for name, value in values.items()}
    if check == "moments":
        texts["moment"] = MOMENTS[point]
        for part in "data", "model":
            texts[part] = number(np.exp(values[part]) if point == 1 else values[part], 3 if point else 6)
    if check == "homogeneity":
        more = values["data"] > values["model"]
        texts |= {part: wording.show(values[part] ** 3) for part in ("data", "model")} | {
            "parts": "tracks" if assessment.attrs["tracks"] > 1 else "stretches of the record",
            "more": "more" if more else "less",
            "cause": "A trend, a change or unlike conditions can cause this, and the fit then blurs them."
            if more
            else "The model is too slow.",
        }
    sentence = wording.failure.format(gap=wording.show(float(outcomes["check_gap"][worst])), **texts)
    sentence += f" This spoils {in_words(spoiled_by(check)) or 'no use of the model'}."
    if assessment.sizes["variable"] == 1:
        return sentence
    others = int(outcomes["check_failed"].sum()) - 1
    return f"{assessment['variable'].values[worst]}{f' (and {others} more)' * bool(others)}: {sentence}"


def _cautions(assessment: xr.Dataset) -> list[str]:
    cautions, facts = [], assessment.attrs
    if (covered := facts["correlation_times_covered"]) < SHORT_RECORD:
        effect = "The drift is poorly known"
        if facts["stationary"]:
            error = np.expm1(1.96 * assessment["moments_spread"].values[:, 1].max())
            size = f"{error:.0%}" if error < 9 else "a factor of ten or more"
            effect = f"A variance from it can be off by {size}"
        cautions.append(
            f"The record is short for this system: it covers about {covered:.0f} correlation times. {effect}."
        )
    if (outside := facts.get("mass_outside", 0)) > _MUCH_OUTSIDE:
        cautions.append(
            f"The model spends {outside:.0%} of its time outside the range of the data, where it is a guess."
        )
    if facts.get("too_coarse"):
        cautions.append("The model's rates are guesses, which the checks cannot confirm at this step.")
    if shortest := facts.get("holds_from"):
        cautions.append(f"The model holds, and was checked, only over times of {shortest:.4g} and longer.")
    if failure := facts.get("statistics_failure"):
        cautions.append(f"The model's long-run statistics could not be computed: {failure}")
    return cautions
