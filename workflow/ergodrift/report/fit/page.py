"""The report of one fit."""

from ergodrift.report.fit import tables
from ergodrift.report.page import render


def fit_page(summary: tables.Summary, figures: list[dict[str, str]]) -> str:
    return render(
        "fit.html",
        fit=summary,
        model=summary["model"],
        figures=figures,
        about_data=tables.describe_data(summary),
        about_model=tables.describe_model(summary),
        about_dynamics=tables.describe_dynamics(summary),
        statistics=tables.statistics_table(summary),
        checks=tables.checks_table(summary),
        spreads=tables.spreads(summary),
        located=tables.located,
    )
