"""What a model can say of itself without its data, as text and for a notebook."""

from typing import Any

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fit import Summary
from ergodrift.models.notation import equations
from ergodrift.report.answers import parameter_table
from ergodrift.report.fit.summary import likelihood_summary, strict
from ergodrift.report.fit.tables import printable
from ergodrift.report.fit.terminal import tabulated
from ergodrift.report.page import render


class Text(str):
    """Shows as it prints, and not as one quoted line."""

    __repr__ = str.__str__


def as_html(model: Dynamics) -> str:
    return render("model.html", **_content(model))


def as_text(model: Dynamics) -> str:
    content = _content(model)
    lines = [str(content["verdict"] or ""), content["description"], *content["equations"]]
    table = content["table"] and tabulated(content["table"])
    return "\n".join(filter(None, [*map(printable, lines), table]))


def _content(model: Dynamics) -> dict[str, Any]:
    summary = model.fit.summary if model.fit else Summary()
    learned = f"Learned by the {model.fit.learner['method']} learner." if model.fit else ""
    return {
        "variables": model.variables,
        "verdict": model.fit and model.fit.verdict,
        "description": " ".join([summary.description or learned, *summary.corrections]),
        "equations": equations(model),
        "table": parameter_table(strict(likelihood_summary(model))),
    }
