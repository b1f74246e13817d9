"""Each learned model's statistics: the reference plus the difference that the coupled run measured."""

from collections import defaultdict
from typing import Any

import numpy as np

from ergodrift.engine.ensemble import Sums
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.pipeline import outputs
from ergodrift.pipeline.job import Job
from ergodrift.pipeline.stages import longrun, survey
from ergodrift.statistics.coupling import pinned_means, second_model
from ergodrift.statistics.results import LAYOUT
from ergodrift.storage import artifacts

_MODEL = ("samples", "replicate")
_SECTIONS, _POINTS = 3, 101


def run(job: Job) -> None:
    (truth, _), found, settings = survey.system(job), survey.load(job), job.parameters
    layout, reference = longrun.design(job, found), artifacts.read(job.input("reference"))
    sections, components = _sections(truth, found.states[:, : truth.dimension])
    parts = len(job.inputs["runs"]) // len(job.inputs["models"])
    true = {name: reference[name].values for name in LAYOUT}
    rows: dict[str, list[Any]] = defaultdict(list)
    for k, path in enumerate(job.inputs["models"]):
        runs = [
            longrun.unpack(artifacts.read(run)) for run in job.inputs["runs"][k * parts : (k + 1) * parts]
        ]
        for model, *sums in zip(artifacts.load_models(path), *runs, strict=True):
            values, errors = second_model(layout, Sums.combine(np.concatenate, sums), true)
            for name in LAYOUT:
                rows[name].append(values[name])
                rows[f"{name}_error"].append(errors[name])
            rows["drift"].append(_along(model, sections, components))
            assert model.fit and model.fit.audit
            rows["epsilon"].append(np.array(model.fit.epsilon))
            rows["drift_error"].append(np.array(model.fit.drift_error))
            audit = model.fit.audit
            rows["audit"].append(np.array([entry["value"] for entry in audit.values()], dtype=float))
            rows["audit_proved"].append(np.array([entry["proved"] for entry in audit.values()]))

    inner = {name + kind: own for name, (own, _) in LAYOUT.items() for kind in ("", "_error")}
    inner |= {"drift": ("section", "point"), "epsilon": (), "drift_error": ()}
    inner |= dict.fromkeys(("audit", "audit_proved"), ("constant",))
    shape = len(settings["samples"]), settings["replicates"]
    data = {
        name: ((*_MODEL, *inner[name]), np.reshape(values, shape + np.shape(values[0])))
        for name, values in rows.items()
    }
    result = reference.rename({name: f"reference_{name}" for name in reference.data_vars}).assign(data)
    result["reference_drift"] = ("section", "point"), _along(truth, sections, components)
    result = result.assign_coords(
        samples=settings["samples"],
        replicate=np.arange(settings["replicates"]),
        pinned=("variable", pinned_means(truth, found.states)),
        constant=list(audit),
        meaning=("constant", [entry["meaning"] for entry in audit.values()]),
        section=list(truth.variables[: len(sections)]),
        component=("section", [truth.variables[k] for k in components]),
        place=(("section", "point"), [line[:, k] for k, line in enumerate(sections)]),
    )
    outputs.write(job, result.assign_attrs(dimension=truth.dimension))


def _sections(truth: Dynamics, states: Array) -> tuple[Array, list[int]]:
    """Lines through the mean along the first variables, and the component that varies most on each."""
    lines = np.tile(states.mean(axis=0), (min(_SECTIONS, truth.dimension), _POINTS, 1))
    for k, line in enumerate(lines):
        line[:, k] = np.linspace(states[:, k].min(), states[:, k].max(), _POINTS)
    scale = np.where(states.std(axis=0) > 0, states.std(axis=0), 1)
    return lines, [int((truth.drift(line).std(axis=0) / scale).argmax()) for line in lines]


def _along(model: Dynamics, sections: Array, components: list[int]) -> Array:
    return np.array([model.drift(line)[:, k] for line, k in zip(sections, components, strict=True)])
