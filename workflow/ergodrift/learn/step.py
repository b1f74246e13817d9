"""The step at which a learned SDE is simulated."""

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.rates import rates

# Euler's bias at the model's step is about half of this.
_RESOLUTION = 0.02
_DIVISIONS = 1, 2, 4, 5, 10, 20, 25, 40, 50, 80, 100, 200, 250, 400, 500, 1000
# An oscillation counts as damped within this many of the drift's time scales.
_LONGEST = 50


def simulation_step(model: Dynamics, states: Array, step: float) -> float:
    """A round fraction of the data's `step` that resolves the model at these states."""
    local = rates(model, states)
    needed = step * local.pace(_LONGEST / (local.drift or 1 / step)) / _RESOLUTION
    return step / next((count for count in _DIVISIONS if count >= needed), _DIVISIONS[-1])
