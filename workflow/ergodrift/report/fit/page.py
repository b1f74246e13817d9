"""The report of one fit."""

from ergodrift.report.answers import answer_tables, budget_table, parameter_table
from ergodrift.report.fit import tables
from ergodrift.report.page import render


def fit_page(summary: tables.Summary, figures: list[dict[str, str]]) -> str:
    answers, unit = summary["answers"], summary["time_unit"]
    return render(
        "fit.html",
        fit=summary,
        model=summary["model"],
        figures=figures,
        about_data=tables.describe_data(summary),
        about_model=tables.describe_model(summary),
        about_dynamics=tables.describe_dynamics(summary),
        parameters=parameter_table(summary["model"]),
        statistics=tables.statistics_table(summary),
        budget=answers["budget"] and budget_table(answers["budget"], unit),
        answers=list(answer_tables(answers, unit)),
        checks=tables.checks_table(summary),
        spreads=tables.spreads(summary),
        located=tables.located,
    )
