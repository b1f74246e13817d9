"""`ergodrift ask`, and the options with which it and `fit` pose questions."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from ergodrift.cli.values import grouped, listed, number, times
from ergodrift.errors import ComputationError, InputError

if TYPE_CHECKING:
    from ergodrift.analysis.questions import Questions

_asking = partial(grouped, "Questions")

Forcings = Annotated[
    list[str] | None,
    _asking(
        "--forcing",
        "F1,F2",
        "A small addition to the drift, such as 1 or 0,x. Gives the response. Repeatable.",
    ),
]
Passages = Annotated[
    list[str] | None,
    _asking("--passage", "START:TARGET", 'A mean first-passage time, as in "-1:x > 1". Repeatable.'),
]
Observables = Annotated[
    list[str] | None,
    _asking(
        "--observable", "NAME=FORMULA", 'A quantity to give statistics of, as in "warm=x > 1". Repeatable.'
    ),
]
Accuracy = Annotated[
    str,
    _asking(
        "--accuracy",
        "SHARE",
        "The wanted half-width of intervals. Gives the record length for it. Default: 0.05.",
    ),
]
Metastability = Annotated[
    bool | None,
    _asking("--metastability/--no-metastability", None, "Find relaxation times and long-lived states."),
]


def ask(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model.nc from `fit` or `save`.")],
    lags: Annotated[str | None, Option(metavar="T1,T2", help="Times at which to give correlations.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the numbers as JSON.")] = False,
    forcings: Forcings = None,
    passages: Passages = None,
    observables: Observables = None,
    accuracy: Accuracy = "0.05",
    metastability: Metastability = None,
) -> None:
    """Ask a saved model for its error budget, responses, passage times and metastable states."""
    from ergodrift.analysis.answers import answer, check
    from ergodrift.api import load
    from ergodrift.models.uncertainty import mode_count
    from ergodrift.report.answers import answer_tables, budget_table, statistics_of
    from ergodrift.report.fit.summary import strict
    from ergodrift.report.fit.terminal import tabulated

    asked, chosen = questions(forcings, passages, observables, accuracy, metastability), times(lags)
    saved, budgeted = load(model), None
    check(dynamics := saved.dynamics, asked)
    if mode_count(dynamics) and dynamics.stationary:
        budgeted = saved.error_budget(chosen, asked.accuracy, step=dynamics.chain_step)
    answers, unit = (
        answer(dynamics, asked, chosen, budgeted),
        dynamics.data.time_unit if dynamics.data else "time unit",
    )
    tables = [statistics_of(budget), budget_table(budget, unit)] if (budget := answers["budget"]) else []
    if not (tables := [*tables, *answer_tables(answers, unit)]):
        raise InputError(f"{model}: this model has no error budget. Ask for a --passage or a --forcing.")
    echo(json.dumps(strict(answers), indent=2) if as_json else "\n\n".join(map(tabulated, tables)))
    given = [answers["observables"], answers["metastability"], *answers["responses"], *answers["passages"]]
    for failure in [own["failure"] for own in given if own and "failure" in own]:
        raise ComputationError(failure)


def questions(
    forcings: list[str] | None,
    passages: list[str] | None,
    observables: list[str] | None,
    accuracy: str,
    metastability: bool | None,
) -> "Questions":
    from ergodrift.analysis.questions import Questions
    from ergodrift.fitting import validated

    problems = []
    for text in passages or []:
        start, target = _parted("--passage", text, ":", 'START:TARGET, as in "-1:x > 1"')
        problems.append({"start": [number("--passage", x) for x in listed(start) or []], "target": target})
    named = (
        _parted("--observable", text, "=", 'NAME=FORMULA, as in "warm=x > 1"') for text in observables or []
    )
    given = {
        "accuracy": number("--accuracy", accuracy),
        "observables": dict(named),
        "forcings": list(map(_formulas, forcings or [])),
        "passages": problems,
        "metastability": metastability,
    }
    return validated(Questions, given)


def _parted(place: str, text: str, mark: str, form: str) -> tuple[str, str]:
    before, _, after = (part.strip() for part in text.partition(mark))
    if not (before and after) or before[-1] in "<>":
        raise InputError(f"{place}: write {form}, not {text!r}.")
    return before, after


def _formulas(text: str) -> list[str]:
    """Split at the commas that lie outside all brackets."""
    formulas: list[str] = []
    for piece in text.split(","):
        if formulas and formulas[-1].count("(") > formulas[-1].count(")"):
            formulas[-1] += f",{piece}"
        else:
            formulas.append(piece.strip())
    return formulas
