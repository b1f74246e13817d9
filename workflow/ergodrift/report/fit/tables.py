"""A summary's numbers as text, for the page and the terminal alike."""

from math import floor, inf, isfinite, log10
from typing import Any

from ergodrift.report.fit.verdict import WORDING
from ergodrift.report.page import number

Summary = dict[str, Any]

_RESULTS = "passes", "undecided", "fails"


def located(value: float | None, scale: float) -> str:
    """A position, to a hundredth of the data's spread: 49.9999 must not become 50."""
    if value is None or not scale > 0 or not isfinite(scale):
        return number(value)
    decimals = 2 - floor(log10(scale))
    rounded = round(value, decimals) + 0.0
    return f"{rounded:.{decimals}f}".replace("-", "−") if 0 <= decimals < 9 else number(rounded, 12)


def span(low: float | None, high: float | None, scale: float) -> str:
    if low is None:
        return ""
    return f"{located(low, scale)} {'or more' if high is None else f'to {located(high, scale)}'}"


def spreads(summary: Summary) -> dict[str, float]:
    averages = summary["time_averages"]
    return {row["variable"]: row["value"] ** 0.5 for row in averages if row["statistic"] == "variance"}


def statistics_table(summary: Summary) -> list[dict[str, str]]:
    """The model's value beside the plain time average, for each statistic."""
    averages, scales, table = summary["time_averages"], spreads(summary), []
    modelled: list[dict[str, Any]] = summary["statistics"] or [{}] * len(averages)
    for average, own in zip(averages, modelled, strict=True):
        name, lag = average["statistic"], average["lag"]
        scale = {"mean": scales[average["variable"]], "variance": 0, "skewness": 1}.get(name, 0.1)
        table.append(
            {
                "variable": average["variable"],
                "statistic": name if lag is None else f"{name} at {lag:.4g}",
                "model": located(own.get("value"), scale),
                "interval": span(own.get("low"), own.get("high"), scale),
                "average": located(average["value"], scale),
                "expected": span(average["expected_low"], average["expected_high"], scale),
            }
        )
    return table


def checks_table(summary: Summary) -> list[dict[str, Any]]:
    """Each check for the variable that fails it, or else is undecided, or else comes nearest to failing."""
    table = []
    for name, wording in WORDING.items():
        if rows := [row for row in summary["checks"] if row["check"] == name]:
            worst = max(
                rows,
                key=lambda row: (_RESULTS.index(row["result"]), (row["gap"] or 0) / (row["allowed"] or inf)),
            )
            sizes = {
                part: "–" if worst[part] is None else wording.show(worst[part]) for part in ("gap", "allowed")
            }
            table.append(worst | wording._asdict() | sizes)
    return table


def describe_data(summary: Summary) -> str:
    unit, segments = summary["time_unit"], summary["record"]["segments"]
    kind = "step" if summary["record"]["regular"] else "mean step"
    step = "with no time given" if unit == "sample" else f"at a {kind} of {summary['dt']:.6g} ({unit})"
    pieces = f" in {segments:,} segments" * (segments > 1)
    return f"{summary['increments']:,} steps{pieces}, {step}. Rates are per {unit}."


def describe_model(summary: Summary) -> str:
    model = summary["model"]
    return (
        model["description"] or f"A drift from the {model['learner']['method']} learner, with constant noise."
    )


def describe_dynamics(summary: Summary) -> list[str]:
    """The model's time scales and noise, in a few sentences."""
    model, unit, sentences = summary["model"], summary["time_unit"], []
    scale = next(iter(spreads(summary).values()))
    # The slopes of a record that does not settle are mostly chance.
    points = model["fixed_points"] if summary["stationary"] else []
    if points:
        listed = [
            f"{located(point['at'], scale)} "
            f"({'un' * (not point['stable'])}stable, slope {number(point['slope'])})"
            for point in points[:7]
        ]
        sentences.append(f"The drift is zero at {', '.join(listed)}{', …' * (len(points) > 7)}.")
    elif points is None:
        modes = [
            number(mode["decay_rate"])
            + (f" (oscillating with period {number(mode['period'])})" if mode["period"] else "")
            for mode in model["modes"][:3]
        ]
        sentences.append(f"Slowest decay rates of the nearest linear drift: {', '.join(modes)}.")
    diffusion = model["diffusion"]
    sizes = [row[k] for k, row in enumerate(diffusion["mean"])]
    mean = "" if diffusion["constant"] else " on average over the data"
    if len(sizes) == 1:
        root = "σ" if diffusion["constant"] else "a typical σ"
        sentences.append(
            f"The diffusion σσᵀ is {number(sizes[0])} per {unit}{mean}, "
            f"so {root} is {number(sizes[0] ** 0.5)}."
        )
    else:
        sentences.append(
            f"The diagonal of the diffusion σσᵀ is {', '.join(map(number, sizes))} per {unit}{mean}."
        )
    return sentences


def printable(text: str) -> str:
    """A name from a file must not steer a terminal, or break a label's line."""
    return "".join(character if character.isprintable() else " " for character in text)
