"""The answers to a user's questions, as plain data for summary.json, the page and the terminal."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ergodrift.analysis.budget import BUDGETED, learned_statistics
from ergodrift.analysis.metastable import metastability
from ergodrift.analysis.passage.target import target_field
from ergodrift.analysis.passage.time import passage_time
from ergodrift.analysis.questions import FirstPassageProblem, Questions
from ergodrift.analysis.response import forcing_field, response
from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.states import starts
from ergodrift.statistics.linear import is_linear
from ergodrift.statistics.methods import statistics

Answer = dict[str, Any]


def check(model: Dynamics, questions: Questions) -> None:
    """Refuse a question that does not suit the model, before any work is done."""
    model.observables(questions.observables)
    for forcing in questions.forcings:
        forcing_field(model, forcing)
    for problem in questions.passages:
        starts(model, problem.start, 1)
        target_field(model, problem.target)


def answer(model: Dynamics, questions: Questions, lags: list[float], budgeted: xr.Dataset | None) -> Answer:
    """`budgeted` holds the statistics with their budget. A question with no answer gets a `failure`."""
    wanted, settles = questions.metastability, model.stationary
    if wanted is None:
        wanted = settles and (is_linear(model) or (model.dimension == 1 and not model.periods))
    return {
        "budget": _budget(model, budgeted) if budgeted is not None and "source" in budgeted.dims else None,
        "observables": _tried(partial(_observables, model, questions, lags))
        if questions.observables
        else None,
        "metastability": _tried(partial(_metastability, model)) if wanted else None,
        "responses": [
            {"forcing": forcing_field(model, forcing).texts}
            | _tried(partial(_response, model, questions, forcing, lags))
            for forcing in questions.forcings
        ],
        "passages": [
            problem.model_dump() | _tried(partial(_passage, model, problem)) for problem in questions.passages
        ],
    }


def _tried(work: Callable[[], Answer]) -> Answer:
    try:
        return work()
    except ComputationError as error:
        return {"failure": str(error)}


def _budget(model: Dynamics, result: xr.Dataset) -> Answer:
    rows = []
    for row, name, index in _entries(result, model.variables[: model.observed]):
        parts = result[f"{name}_budget"].transpose(..., "source").values[index].tolist()
        rows.append(
            row
            | _estimate(result, name, index)
            | {
                "half_widths": dict(zip(result["source"].values.tolist(), parts, strict=True)),
                "record_length": result[f"{name}_record_length"].values[index].item(),
            }
        )
    accuracy = result["mean_record_length"].attrs["accuracy"]
    return {"accuracy": accuracy, "record_length": result.attrs["record_length"], "rows": rows}


def _observables(model: Dynamics, questions: Questions, lags: list[float]) -> Answer:
    result = statistics(model, lags, step=model.chain_step, observables=questions.observables)
    result = learned_statistics(model, result, model.chain_step, questions.observables)
    return {"expressions": questions.observables, "rows": _rows(result, list(questions.observables))}


def _response(model: Dynamics, questions: Questions, forcing: list[str | float], lags: list[float]) -> Answer:
    result = response(model, forcing, lags, step=model.chain_step, observables=questions.observables)
    names = [*model.variables[: model.observed], *questions.observables]
    curves = {name: _estimate(result.sel(variable=name), "response_curve") for name in names}
    return {"rows": _rows(result, names), "delays": result["delay"].values.tolist(), "curves": curves}


def _passage(model: Dynamics, problem: FirstPassageProblem) -> Answer:
    result = passage_time(model, problem.start, problem.target)
    return _estimate(result, "time") | {
        "infinite": bool(np.isinf(result["time"])),
        "warning": result.attrs["warning"],
    }


def _metastability(model: Dynamics) -> Answer:
    result = metastability(model)
    states = range(result.sizes["state"] if result.sizes["state"] > 1 else 0)
    return {
        "relaxation_times": [_estimate(result, "relaxation_time", (k,)) for k in range(result.sizes["mode"])],
        "states": [
            {
                "centre": dict(
                    zip(model.variables[: model.observed], result["centre"].values[k].tolist(), strict=False)
                )
            }
            | {name: _estimate(result, name, (k,)) for name in ("occupancy", "lifetime")}
            for k in states
        ],
        "rates": [
            {"from": j + 1, "to": k + 1} | _estimate(result, "rate", (j, k))
            for j in states
            for k in states
            if j != k
        ],
        "warning": result.attrs["warning"],
    }


def _entries(result: xr.Dataset, names: Any) -> Iterator[tuple[Answer, str, tuple[int, ...]]]:
    """Each headline statistic of each named variable: its labels, its name and its index."""
    for variable in names:
        k = result["variable"].values.tolist().index(variable)
        for name in BUDGETED:
            lags = enumerate(result["lag"].values.tolist()) if "lag" in result[name].dims else [(None, None)]
            for j, lag in lags:
                yield (
                    {"statistic": name, "variable": variable, "lag": lag},
                    name,
                    (k,) if j is None else (k, j),
                )


def _rows(result: xr.Dataset, names: list[str]) -> list[Answer]:
    return [row | _estimate(result, name, index) for row, name, index in _entries(result, names)]


def _estimate(result: xr.Dataset, name: str, index: tuple[int, ...] = ()) -> Answer:
    keys = {"value": name, "low": f"{name}_low", "high": f"{name}_high"}
    return {part: result[key].values[index].tolist() if key in result else None for part, key in keys.items()}
