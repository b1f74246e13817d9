"""The answers to a user's questions as tables of text, for the page and the terminal alike."""

from collections.abc import Iterator
from math import floor, isfinite, log10
from typing import Any, NamedTuple

from ergodrift.report.fit.tables import located, span
from ergodrift.report.page import number

Answer = dict[str, Any]

_ESTIMATE = ["Model", "95% interval"]


class Table(NamedTuple):
    title: str
    about: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # This many leading columns are words, and the rest are numbers.
    warning: str = ""


def parameter_table(model: dict[str, Any]) -> Table | None:
    """For a summary's `model`. Each number is rounded to two digits of its standard error."""
    if not model["parameters"]:
        return None
    rows = []
    for row in model["parameters"]:
        estimate, error, low, high = (
            located(row[part], 10 * (row["standard_error"] or 0))
            for part in ("estimate", "standard_error", "low", "high")
        )
        known = row["estimate"] is not None
        rows.append(
            [row["name"], *([estimate, error, f"{low} to {high}"] if known else ["not determined", "", ""])]
        )
    header = ["parameter", "estimate", "standard error", "95% interval"]
    return Table("Parameters", describe_score(model), header, rows, 1)


def describe_score(model: dict[str, Any]) -> str:
    if model["log_likelihood"] is None:
        return ""
    scores = (f"{model[name]:,.2f}".replace("-", "−") for name in ("log_likelihood", "aic", "bic"))
    return "The log-likelihood is {}, AIC {} and BIC {}.".format(*scores)


def answer_tables(answers: Answer, unit: str) -> Iterator[Table]:
    """All but the budget."""
    if found := answers["observables"]:
        about = "; ".join(f"{name} = {text}" for name, text in found.get("expressions", {}).items())
        yield _statistics("Observables", about, found)
    if found := answers["metastability"]:
        yield from _metastability(found, unit)
    for found in answers["responses"]:
        forcing = ", ".join(found["forcing"])
        about = f"When ε × ({forcing}) is added to the drift, each statistic shifts by ε times this."
        yield _statistics(f"Response to the forcing ({forcing})", about, found)
    if passages := answers["passages"]:
        rows = [
            [", ".join(number(x, 6) for x in own["start"]), own["target"]]
            + (["infinite", ""] if own.get("infinite") else _cells(own))
            for own in passages
        ]
        doubts = [
            f"{own['target']}: {text}"
            for own in passages
            if (text := own.get("warning") or own.get("failure"))
        ]
        about = f"The mean time ({unit}) until a path first meets the condition."
        yield Table("Passage times", about, ["From", "Until", *_ESTIMATE], rows, 2, " ".join(doubts))


def budget_table(budget: Answer, unit: str) -> Table:
    rows = [row for row in budget["rows"] if row["statistic"] != "skewness"]
    sources = [
        source
        for source in rows[0]["half_widths"]
        if source != "misfit" or any(row["half_widths"][source] for row in rows)
    ]
    cells = []
    for row in rows:
        parts = [row["half_widths"][source] or 0.0 for source in sources]
        shown = [number(part, 2) if part > max(parts) / 1000 else "0" for part in parts]
        cells.append([*_labels(row), *shown, _length(row["record_length"])])
    about = (
        "Each source's part in the half-width of the interval. The last column is the length of record that "
        f"would bring the half-width to {100 * budget['accuracy']:g}% of the standard deviation for a mean, "
        f"{100 * budget['accuracy']:g}% of a variance, and {budget['accuracy']:g} for a correlation. "
        f"This record's length is {_length(budget['record_length'], 3)} ({unit})."
    )
    header = ["Variable", "Statistic", *(source.capitalize() for source in sources), "Record needed"]
    return Table("Error budget", about, header, cells, 2)


def statistics_of(budget: Answer) -> Table:
    return _statistics("Statistics", "", budget)


def _statistics(title: str, about: str, found: Answer) -> Table:
    rows = [_labels(row) + _cells(row) for row in found.get("rows", [])]
    return Table(title, about, ["Variable", "Statistic", *_ESTIMATE], rows, 2, found.get("failure", ""))


def _metastability(found: Answer, unit: str) -> Iterator[Table]:
    rows = [[str(k), *_cells(time)] for k, time in enumerate(found.get("relaxation_times", []), 1)]
    about = f"The time ({unit}) in which each of the slowest modes decays by a factor e."
    about += " The model has no separate long-lived states." * (found.get("states") == [])
    yield Table("Relaxation times", about, ["Mode", *_ESTIMATE], rows, 1, found.get("failure", ""))
    rows = []
    for k, state in enumerate(found.get("states", []), 1):
        place = ", ".join(f"{name} = {number(x, 4)}" for name, x in list(state["centre"].items())[:3])
        entries = {"share of the time": state["occupancy"], f"lifetime ({unit})": state["lifetime"]}
        entries |= {f"rate to {rate['to']}, per {unit}": rate for rate in found["rates"] if rate["from"] == k}
        rows += [[f"{k}: {place}", name, *_cells(entry)] for name, entry in entries.items()]
    if rows:
        about = "Sets in which the state stays long, each with its mean."
        yield Table("Metastable states", about, ["State", "Quantity", *_ESTIMATE], rows, 2, found["warning"])


def _labels(row: Answer) -> list[str]:
    return [row["variable"], row["statistic"] + ("" if row["lag"] is None else f" at {row['lag']:.4g}")]


def _cells(estimate: Answer) -> list[str]:
    """The value and its interval, with as many digits as the interval's width calls for."""
    value, low, high = (estimate.get(part) for part in ("value", "low", "high"))
    if low is None or high is None or not isfinite(high - low):
        return [number(value, 4), span(low, None, 0)]
    if high > 10 * low > 0:
        return [number(value, 2), f"{number(low, 2)} to {number(high, 2)}"]
    scale = max(3 * (high - low), 1e-4 * abs(high))
    return [located(value, scale), span(low, high, scale)]


def _length(value: float | None, digits: int = 2) -> str:
    if value is None or not 10**digits <= value < 1e9:
        return number(value, digits)
    return f"{round(value, digits - 1 - floor(log10(value))):,.0f}"
