"""Writes report.html."""

import json
from pathlib import Path

import pandas as pd

from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.report.page import embedded_figures
from ergodrift.report.study_page import study_page
from ergodrift.storage import artifacts


def run(job: Job) -> None:
    settings, claims = job.parameters, job.input("tables") / "claims.csv"
    results: dict[str, dict] = {name: {} for name, _ in settings["cells"]}
    for (system, learner), path in zip(settings["cells"], job.inputs["results"], strict=True):
        results[system][learner] = artifacts.read(path)
    figures = [embedded_figures(Path(folder)) for folder in job.inputs["figures"]]
    fits = [
        {"data": data, "learner": learner, "figures": embedded_figures(Path(folder, "figures"))}
        | {"summary": json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))}
        for (data, learner), folder in zip(settings["fits"], job.inputs["fits"], strict=True)
    ]
    page = study_page(
        results,
        settings["systems"],
        dict(zip(results, figures, strict=False)),
        dict(zip(settings["experiments"], figures[len(results) :], strict=True)),
        pd.read_csv(claims).to_dict("records") if claims.exists() else [],
        fits,
        json.loads(settings["config"]),
    )
    with outputs.new_folder(job) as folder:
        (folder / "report.html").write_text(page, encoding="utf-8")
