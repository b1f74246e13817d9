"""A fit as plain data: the content of summary.json, from which the page and the terminal's text are made."""

import json
from typing import Any

import numpy as np
import xarray as xr

from ergodrift import __version__
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.verdict import spoiled_by
from ergodrift.report.fit.verdict import MOMENTS, checks_that, judged
from ergodrift.validation.portrait import DIFFUSION

Row = dict[str, Any]

# A bound that is this many times its estimate says only that the record gives none.
_NO_BOUND = 1e6

_NOTES = (
    "learner",
    "family",
    "description",
    "equations",
    "coefficients",
    "measurement_noise",
    "exposure",
    "markov_time",
    "season",
    "trend",
)


def summarise(model: Dynamics, assessment: xr.Dataset) -> dict[str, Any]:
    model = judged(model, assessment)
    assert model.fit and model.fit.verdict
    notes, facts, outcome = model.notes, assessment.attrs, model.fit.verdict
    observed = assessment.sizes["variable"]
    summary = {
        "ergodrift": __version__,
        "variables": model.variables[:observed],
        "hidden_variables": model.variables[observed:],
        **{name: notes[name] for name in ("units", "dt", "time_unit", "increments", "stationary")},
        "verdict": {
            "grade": outcome.grade,
            "headline": outcome.headline,
            "findings": outcome.findings,
            "failed": outcome.failed,
            "undecided": checks_that("undecided", assessment),
            "spoiled": outcome.spoiled,
        },
        "warnings": [*outcome.findings, *notes["reading"]],
        "record": {
            **{name: facts[name] for name in ("rows", "segments", "correlation_time")},
            **{
                name: assessment[name].values
                for name in ("least", "greatest", "total_variance")
                if name in assessment
            },
            "regular": bool(facts["regular"]),
            "reading": notes["reading"],
        },
        "model": _model(model, notes, assessment),
        "statistics": _rows(assessment, _model_value) if "mean" in assessment else None,
        "time_averages": _rows(assessment, _time_average),
        "answers": json.loads(facts["answers"]),
        "mass_outside_data": facts.get("mass_outside"),
        "checks": _checks(assessment),
        "audit": notes["audit"],
    }
    return _opened(strict(summary))


def _model(model: Dynamics, notes: dict[str, Any], assessment: xr.Dataset) -> dict[str, Any]:
    matrix = assessment["drift_matrix"].values
    eigenvalues = sorted(np.linalg.eigvals(matrix), key=lambda value: -value.real)
    described = {name: notes.get(name) for name in _NOTES} | {
        "corrections": notes.get("corrections", []),
        **likelihood_summary(model),
        "bounds": model.bounds,
        "periods": model.periods,
        "rates": f"per {notes['time_unit']}",
        "drift_matrix": matrix,
        "modes": [
            {"decay_rate": -value.real, "period": 2 * np.pi / value.imag if value.imag else None}
            for value in eigenvalues
            if value.imag >= 0
        ],
        "diffusion": {
            "convention": DIFFUSION,
            "constant": isinstance(model.noise, ConstantNoise),
            "mean": assessment["diffusion_matrix"].values,
        },
        "fixed_points": None,
    }
    if "fixed_point" in assessment:
        points = zip(assessment["fixed_point"].values, assessment["fixed_point_slope"].values, strict=True)
        described["fixed_points"] = [{"at": at, "slope": slope, "stable": slope < 0} for at, slope in points]
    return described


def likelihood_summary(model: Dynamics) -> dict[str, Any]:
    found, score = (model.fit.estimates, model.fit.score) if model.fit else (None, None)
    rows = found and [
        {"name": name} | {part: values[k] for part, values in found.table.items()}
        for k, name in enumerate(found.names)
    ]
    scores = {name: score and getattr(score, name) for name in ("log_likelihood", "aic", "bic")}
    return {"parameters": rows} | scores


def _rows(assessment: xr.Dataset, describe: Any) -> list[Row]:
    statistics = [(name, ()) for name in MOMENTS] + [
        ("autocorrelation", (j,)) for j in range(assessment.sizes["lag"])
    ]
    lags = assessment["lag"].values
    return [
        {"statistic": name, "variable": variable, "lag": lags[at] if at else None}
        | describe(assessment, name, (i, *at))
        for i, variable in enumerate(assessment["variable"].values)
        for name, at in statistics
    ]


def _model_value(assessment: xr.Dataset, name: str, index: tuple[int, ...]) -> Row:
    parts = {"value": name, "numerical_error": f"{name}_error", "low": f"{name}_low", "high": f"{name}_high"}
    return {part: assessment[key].values[index] for part, key in parts.items() if key in assessment}


def _time_average(assessment: xr.Dataset, name: str, index: tuple[int, ...]) -> Row:
    """With the range that 95% of the model's records give, when observed as the data were."""
    row = {"value": assessment[f"average_{name}"].values[index], "expected_low": None, "expected_high": None}
    # The records' autocorrelations are by sample, which is no lag in time where the steps are irregular.
    if not (assessment.attrs["stationary"] and (name in MOMENTS or assessment.attrs["regular"])):
        return row
    source = "moments" if name in MOMENTS else "correlation"
    at, centre, spread = (
        assessment[f"{source}_{part}"].values[index[0]] for part in ("at", "model", "spread")
    )
    ends = centre + np.array([[-1.96], [1.96]]) * spread
    if name in MOMENTS:
        ends = ends[:, MOMENTS.index(name)]
    else:
        lag = assessment["lag"].values[index[1]] * (1 + 1e-9)
        ends = np.clip([np.interp(lag, at[1:], end[1:], np.nan, np.nan) for end in ends], -1, 1)
    row["expected_low"], row["expected_high"] = np.exp(ends) if name == "variance" else ends
    return row


def _checks(assessment: xr.Dataset) -> list[Row]:
    sizes = {part: assessment[f"check_{part}"].values for part in ("gap", "allowed", "resolution")}
    failed, undecided = (assessment[f"check_{part}"].values for part in ("failed", "undecided"))
    return [
        {"check": check, "variable": variable}
        | {part: values[k, i] for part, values in sizes.items()}
        | {
            "passed": None if undecided[k, i] else not failed[k, i],
            "result": "fails" if failed[k, i] else "undecided" if undecided[k, i] else "passes",
            "spoils": spoiled_by(check) if failed[k, i] else [],
        }
        for k, check in enumerate(assessment["check"].values)
        for i, variable in enumerate(assessment["variable"].values)
    ]


def _opened(value: Any) -> Any:
    """With null for each absurd upper bound of a positive quantity, and 0 for each absurd lower one."""
    if isinstance(value, list):
        return list(map(_opened, value))
    if not isinstance(value, dict):
        return value
    entries = {key: _opened(entry) for key, entry in value.items()}
    for ends in ("low", "high"), ("expected_low", "expected_high"):
        estimate, low, high = (entries.get(key) for key in ("value", *ends))
        if isinstance(estimate, float) and estimate and high and low is not None and 0 <= low <= estimate:
            entries[ends[0]] = low * (low > estimate / _NO_BOUND)
            entries[ends[1]] = high if high < estimate * _NO_BOUND else None
    return entries


def strict(value: Any) -> Any:
    """Only what JSON has: lists, and null for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: strict(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(strict, value))
    return None if isinstance(value, float) and not np.isfinite(value) else value
