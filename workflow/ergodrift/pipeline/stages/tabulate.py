"""Writes errors.csv, slopes.csv and, where the config has experiments, claims.csv."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ergodrift.errors import ComputationError
from ergodrift.pipeline import outputs
from ergodrift.pipeline.experiments import experiment_class
from ergodrift.pipeline.job import Job
from ergodrift.report.comparison import comparisons
from ergodrift.storage import artifacts
from ergodrift.theory.experiment import Claim

ERRORS = "system learner samples replicate epsilon drift_error statistic variable lag"
ERRORS += " reference learned standard_error"
SLOPES = "system learner statistic variable lag slope low high"


def run(job: Job) -> None:
    errors, slopes, claims, sweep = [], [], [], job.parameters["sweep"]
    for (system, learner), path in zip(job.parameters["cells"], job.inputs["results"], strict=True):
        result = artifacts.read(path)
        models = result[["epsilon", "drift_error"]].to_dataframe(["samples", "replicate"]).reset_index()
        for one in comparisons(result):
            names = {
                "system": system,
                "learner": learner,
                "statistic": one.statistic,
                "variable": one.variable,
            }
            numbers = {"learned": one.learned.ravel(), "standard_error": one.standard_error.ravel()}
            rows = models.assign(reference=one.reference, **numbers)
            if not np.isfinite(rows.to_numpy(dtype=float)).all():
                raise ComputationError(
                    f"{system}, {learner}: the {one.statistic} of {one.variable} is not finite."
                )
            errors.append(rows.assign(lag=np.nan if one.lag is None else one.lag, **names)[ERRORS.split()])
            if one.scaling.slope:
                slopes.append((*names.values(), one.lag, *one.scaling.slope))
            if sweep and not one.pinned and one.lag != 0:
                lag = "" if one.lag is None else f" at lag {one.lag:g}"
                text = f"{system}, {learner}: slope in ε for the {one.statistic} of {one.variable}{lag}"
                # A slope that could not be resolved counts as 0, and so fails.
                slope = one.scaling.slope[0] if one.scaling.slope else 0.0
                claims.append(Claim(text, 1.0, slope, sweep["low"], sweep["high"]))
        if sweep and result.attrs["method"] == "grid" and learner == job.parameters["cells"][0][1]:
            claims.append(
                Claim(
                    f"{system}: grid and long run agree, in standard errors",
                    0,
                    result.attrs["disagreement"],
                    0,
                    4.5,
                )
            )
    claims += _claims(job.inputs["experiments"])

    with outputs.new_folder(job) as folder:
        table = pd.concat(errors) if errors else pd.DataFrame(columns=ERRORS.split())
        table.to_csv(folder / "errors.csv", index=False)
        pd.DataFrame(slopes, columns=SLOPES.split()).to_csv(folder / "slopes.csv", index=False)
        if claims:
            pd.DataFrame(claims).assign(holds=[c.holds for c in claims]).to_csv(
                folder / "claims.csv", index=False
            )


def _claims(paths: list[str]) -> Iterator[Claim]:
    for path in paths:
        measured = artifacts.read(path)
        parameters = json.loads(measured.attrs["parameters"])
        yield from experiment_class(parameters["name"])(**parameters["settings"]).claims(measured)
