"""The summary of a fitted equation: what was assumed, corrected and left open."""

from collections.abc import Mapping

from ergodrift.inference.estimation import Result
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fit import Summary
from ergodrift.models.observation import Observation


def summary(model: Dynamics, result: Result, observation: Observation, names: Mapping[str, str]) -> Summary:
    """`names` gives each column's variable."""
    assert model.equation
    estimates, corrections = result.estimates, []
    renamed = [f"{own} is the column {column}" for column, own in names.items() if column != own]
    fixed = [
        f"{name} = {value:g}"
        for name, value in model.equation.parameters.items()
        if name not in estimates.names
    ]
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
    return Summary(
        "equation",
        "The given equation, fitted by its likelihood.",
        corrections=tuple(corrections),
        warnings=(estimates.doubt,) if estimates.undetermined else (),
    )
