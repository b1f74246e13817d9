"""The few lines that `ergodrift fit` prints."""

from textwrap import fill

from ergodrift.report.answers import Table, answer_tables, describe_score, parameter_table
from ergodrift.report.fit.tables import (
    Summary,
    describe_data,
    describe_dynamics,
    describe_model,
    printable,
    statistics_table,
)

_WIDTH, _VARIABLES, _EQUATIONS = 100, 3, 7


def brief(summary: Summary) -> str:
    model, verdict = summary["model"], summary["verdict"]
    data = [f"{', '.join(summary['variables'])}: {describe_data(summary)}", *summary["record"]["reading"]]
    described = [describe_model(summary), *model["corrections"], *describe_dynamics(summary)]
    # A learned equation shows its coefficients itself, and the report has their table.
    table = parameter_table(model) if model["family"] == "equation" else None
    described += [] if table else filter(None, [describe_score(model)])
    equations = (model["equations"] or {}).get("text", [])
    if len(equations) > _EQUATIONS:
        equations = [*equations[:_VARIABLES], "… The report has the rest."]
    blocks = [
        [_wrapped(verdict["headline"]), *(_wrapped(finding, "  - ") for finding in verdict["findings"])],
        [_wrapped(" ".join(data), "Data:  ")],
        [_wrapped(" ".join(described), "Model: "), *(_wrapped(line, " " * 9) for line in equations)],
        [tabulated(table)] if table else [],
        _statistics(summary) if summary["statistics"] else [],
    ]
    # What the user did not ask for is left to the report.
    asked = answer_tables(summary["answers"] | {"metastability": None}, summary["time_unit"])
    blocks += [[tabulated(table)] for table in asked]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _statistics(summary: Summary) -> list[str]:
    shown = summary["variables"][:_VARIABLES]
    rows = [["", "", "model", "95% interval", "time average"]] + [
        [printable(row[key]) for key in ("variable", "statistic", "model", "interval", "average")]
        for row in statistics_table(summary)
        if row["variable"] in shown and row["statistic"] != "skewness"
    ]
    more = len(summary["variables"]) - len(shown)
    return _aligned(rows, 2) + [f"… and {more} more variables."] * bool(more)


def tabulated(table: Table) -> str:
    rows = [[printable(cell) for cell in row] for row in [table.header, *table.rows]]
    lines = [_wrapped(f"{table.title}. {table.about}"), *_aligned(rows, table.labels)]
    return "\n".join(lines + [_wrapped(table.warning, "Note: ")] * bool(table.warning))


def _aligned(rows: list[list[str]], labels: int) -> list[str]:
    """Without the columns that have nothing below their heading."""
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    padded = [
        [(cell.ljust if k < labels else cell.rjust)(max(map(len, column))) for cell in column]
        for k, column in enumerate(columns)
    ]
    return ["  ".join(row) for row in zip(*padded, strict=True)]


def _wrapped(text: str, lead: str = "") -> str:
    return fill(
        printable(text),
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
    )
