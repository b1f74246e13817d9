"""What is known of a learned model beyond its coefficients."""

import json
from dataclasses import field
from typing import TYPE_CHECKING, Any

import numpy as np

from ergodrift.models.estimates import Estimates, Score
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array, Part, axes
from ergodrift.models.verdict import Verdict

if TYPE_CHECKING:
    from ergodrift.models.dynamics import Dynamics


class DataSummary(Part):
    """The record behind a model, in brief."""

    step: float
    increments: int
    time_unit: str
    units: dict[str, str]
    # How the source was understood, in sentences.
    reading: tuple[str, ...]
    # Some states of the record, with its extremes. Hidden variables have the model's own values.
    visited: Array = axes("state", "variable")
    first_time: float = 0.0


class Summary(Part):
    """What a learner chose, corrected and left in doubt."""

    family: str | None = None
    description: str | None = None
    # The same lines as text and as LaTeX.
    equations: tuple[str, ...] = ()
    latex: tuple[str, ...] = ()
    # By variable, the weight of each term that the user gave.
    coefficients: dict[str, dict[str, float]] | None = None
    memory: str | None = None
    coarse: bool | None = None
    too_coarse: bool | None = None
    corrections: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class Fit(Part):
    learner: dict[str, Any]
    samples: int
    # Whether the model stands for its Euler-Maruyama chain at the data's step, and not for the SDE.
    chain: bool = False
    summary: Summary = field(default_factory=Summary)
    observation: Observation | None = None
    # Whether the record establishes an invariant law.
    stationary: bool = True
    # The time from which the model holds, if that is longer than the data's step.
    markov_time: float | None = None
    # Whether the form was chosen from the record, and so is no surer than the record.
    selected: bool = False
    # Models of other descriptions of the record that are nearly as probable. Intervals span them.
    rivals: tuple["Dynamics", ...] = ()
    # The effective number of parameters.
    complexity: float | None = None
    estimates: Estimates | None = None
    audit: dict[str, dict[str, Any]] | None = None
    # Of a measured series.
    data: DataSummary | None = None
    score: Score | None = None
    verdict: Verdict | None = None
    # Of a known system: ε (27), and the drift's error in L²(π).
    epsilon: float | None = None
    drift_error: float | None = None

    @property
    def notes(self) -> dict[str, Any]:
        """A copy as plain data, under the keys of the manual."""
        told, seen, data = self.summary, self.observation, self.data
        notes = {name: getattr(self, name) for name in _OWN} | {name: getattr(told, name) for name in _TOLD}
        if told.equations:
            notes["equations"] = {"text": told.equations, "latex": told.latex or None}
        if told.description:
            notes["corrections"] = told.corrections
        if seen:
            notes |= {
                "observed": len(seen.noise),
                "stationary": self.stationary,
                "warnings": list(dict.fromkeys(told.warnings + (data.reading if data else ()))),
                "measurement_noise": seen.noise if seen.noise.any() else None,
                "measurement_noise_time": seen.noise_time or None,
                "clipped": seen.saturation or None,
                "exposure": seen.exposure or None,
                "season": seen.season and vars(seen.season) | {"period": seen.season.periods[0]},
                "trend": seen.trend and vars(seen.trend),
                "spikes": seen.spikes or None,
            }
        if data:
            notes |= {"dt": data.step} | {name: getattr(data, name) for name in _OF_DATA}
        present = {name: value for name, value in notes.items() if value is not None}
        return json.loads(json.dumps(present, default=lambda value: np.asarray(value).tolist()))


_OWN = "learner", "samples", "markov_time", "audit", "epsilon", "drift_error"
_TOLD = "family", "description", "coefficients", "memory", "coarse", "too_coarse"
_OF_DATA = "increments", "time_unit", "units", "reading", "visited"
