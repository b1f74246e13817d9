"""The summary of a fitted equation: what was assumed, corrected and left open."""

from collections.abc import Mapping

import numpy as np

from ergodrift.inference.estimation import Result
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fit import Summary
from ergodrift.models.observation import Observation


def summary(model: Dynamics, result: Result, observation: Observation, names: Mapping[str, str]) -> Summary:
    """`names` gives each column's variable."""
    assert model.equation
    estimates, corrections, warnings = result.estimates, [], []
    renamed = [f"{own} is the column {column}" for column, own in names.items() if column != own]
    fixed = [
        f"{name} = {value:g}"
        for name, value in model.equation.parameters.items()
        if name not in estimates.names
    ]
    undetermined = np.array(estimates.names)[np.isnan(estimates.estimate)].tolist()
    if renamed:
        corrections.append(f"The variable {', and '.join(renamed)}.")
    if fixed:
        corrections.append(f"Held fixed: {', '.join(fixed)}.")
    if observation.exposure:
        corrections.append(f"Each sample is a mean over {observation.exposure:.0%} of its step.")
    if result.correction is not None:
        corrections.append(
            f"Simulation corrected the filter's bias, by up to {result.correction:.1f} standard errors."
        )
    if undetermined:
        listed = " and ".join(undetermined)
        cause = f"cannot tell {listed} apart" if len(undetermined) > 1 else f"say nothing of {listed}"
        warnings.append(
            f"The data {cause}, so no estimate is given. The model holds one of the choices that fit equally "
            "well, and its intervals leave the others out. Fix or remove a parameter."
        )
    return Summary(
        "equation",
        "The given equation, fitted by its likelihood.",
        tuple(model.equation.lines(model.variables)),
        corrections=tuple(corrections),
        warnings=tuple(warnings),
    )
