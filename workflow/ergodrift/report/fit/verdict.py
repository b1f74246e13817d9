"""The outcome of the checks in plain words."""

import json
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.estimates import Score
from ergodrift.models.verdict import Verdict
from ergodrift.report.page import number
from ergodrift.validation.checks import CHECKS

# Below this many correlation times, a variance is uncertain by more than about 20%.
SHORT_RECORD = 200
_MUCH_OUTSIDE = 0.05
MOMENTS = ("mean", "variance", "skewness")


class Wording(NamedTuple):
    title: str
    question: str
    # What the gap measures.
    measure: str
    failure: str
    percent: bool = False

    def show(self, gap: float) -> str:
        return (
            f"{gap:.{int(gap < 0.1)}%}"
            if self.percent and np.isfinite(gap)
            else number(gap, 3 if gap >= 1 else 2)
        )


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
    "chapman_kolmogorov": Wording(
        "Chapman–Kolmogorov",
        "Do many single steps add up to the data's long ones?",
        "probability",
        "The model's single steps do not add up to the data's long ones (Chapman–Kolmogorov): the chance to "
        "be in the same range after a time {at} is {model} in the model, and {data} in the data.",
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
    "normality": Wording(
        "Gaussian residuals",
        "Is the noise free of jumps and outliers?",
        "excess kurtosis, or 3 × skewness",
        "The noise is not Gaussian: the residuals have excess kurtosis {kurtosis} and skewness "
        "{skewness}. Jumps, outliers or bursts can cause this. The model will misjudge sudden large changes.",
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


def verdict(assessment: xr.Dataset) -> Verdict:
    failed = [
        str(name) for name in assessment["check"].values[assessment["check_failed"].any("variable").values]
    ]
    # The checks of single steps come first, because they are nearest to the cause.
    findings = [_failure(assessment, name) for name in reversed(failed)]
    cautions, count = _cautions(assessment), assessment.sizes["check"]
    if not assessment.attrs["stationary"]:
        grade = "not stationary"
        headline = (
            "This record does not show that the system settles, so long-run statistics are withheld. "
            + (
                "Drift and diffusion are given, with the faults below."
                if failed
                else "Drift and diffusion match the data's steps, and hold within the range of the data."
            )
        )
    elif failed == ["normality"]:
        grade, headline = (
            "flawed",
            "The model reproduces the data's density and correlations, but not its noise.",
        )
    elif failed:
        grade = "flawed"
        headline = f"The model does not fully reproduce the data: it fails {len(failed)} of {count} checks."
    elif cautions:
        grade, headline = "uncertain", "The model passes every check, but with reservations."
    else:
        grade, headline = "good", f"The model reproduces the data: it passes all {count} checks."
    return Verdict(grade, headline, findings + cautions, tuple(failed))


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
    sentence = wording.failure.format(gap=wording.show(float(outcomes["check_gap"][worst])), **texts)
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
            effect = f"A variance from it can be off by {error:.0%}"
        cautions.append(
            f"The record is short for this system: it covers about {covered:.0f} correlation times. "
            f"{effect}, and the checks can find only gross faults."
        )
    if (outside := facts.get("mass_outside", 0)) > _MUCH_OUTSIDE:
        cautions.append(
            f"The model spends {outside:.0%} of its time outside the range of the data, where it is a guess."
        )
    if facts.get("too_coarse"):
        cautions.append("At this step, faster models would pass the checks just as well.")
    if (share := facts.get("transient_share", 0)) > _MUCH_OUTSIDE:
        cautions.append(
            f"{share:.0%} of the samples are still relaxing from a far start. The checks of the long run "
            "leave them out, but the time averages do not."
        )
    if shortest := facts.get("holds_from"):
        cautions.append(f"The model holds, and was checked, only over times of {shortest:.4g} and longer.")
    if failure := facts.get("statistics_failure"):
        cautions.append(f"The model's long-run statistics could not be computed: {failure}")
    return cautions
