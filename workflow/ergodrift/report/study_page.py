"""The study's report."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
import yaml

from ergodrift.models.dynamics import from_expressions
from ergodrift.report.comparison import Comparison, comparisons
from ergodrift.report.page import render
from ergodrift.statistics.slopes import Missing

Figures = list[dict[str, str]]


def study_page(
    results: Mapping[str, Mapping[str, xr.Dataset]],
    equations: Mapping[str, Mapping[str, Any]],
    figures: Mapping[str, Figures],
    experiments: Mapping[str, Figures],
    claims: list[Any],
    fits: list[dict[str, Any]],
    config: dict[str, Any],
) -> str:
    systems = [_system(name, own, equations[name], figures[name]) for name, own in results.items()]
    slopes = [one.scaling.slope[0] for system in systems for _, one in system["rows"] if one.scaling.slope]
    text = yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True)
    content = {
        "systems": systems,
        "slopes": slopes,
        "missing": sum(sum(system["missing"].values()) for system in systems),
        "experiments": experiments,
        "claims": claims,
        "fits": fits,
    }
    return render("study.html", config=text, **content)


def _system(
    name: str, results: Mapping[str, xr.Dataset], equation: Mapping[str, Any], figures: Figures
) -> dict[str, Any]:
    first = next(iter(results.values()))
    model = from_expressions(**equation)
    assert model.equation
    lines = model.equation.lines(model.variables)
    lines.append(
        ", ".join(
            f"{key} = {value:g}" for key, value in {**equation["parameters"], "δ": equation["step"]}.items()
        )
    )
    audits = [
        [
            (_median(column), bool(proved.all()))
            for column, proved in zip(r["audit"].values[-1].T, r["audit_proved"].values[-1].T, strict=True)
        ]
        for r in results.values()
    ]
    rows = [(learner, one) for learner, result in results.items() for one in comparisons(result)]
    return {
        "name": name,
        "equation": "\n".join(lines),
        "figures": figures,
        "largest": int(first["samples"][-1]),
        "exact": first.attrs["method"] == "grid",
        "disagreement": first.attrs["disagreement"],
        "learners": list(results),
        "rows": rows,
        "missing": _missing(rows),
        "audit": list(zip(first["meaning"].values, zip(*audits, strict=True), strict=True)),
    }


def _missing(rows: list[tuple[str, Comparison]]) -> dict[Missing, int]:
    return Counter(one.scaling.missing for _, one in rows if one.scaling.missing)


def _median(values: np.ndarray) -> float | None:
    """None where some replicate has no such constant."""
    return None if np.isnan(values).any() else float(np.median(values))
