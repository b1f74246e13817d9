"""A small L² error is not enough: a drift that breaks only the condition (28)."""

from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field
from scipy.integrate import quad

from ergodrift.models.dynamics import Dynamics, from_expressions
from ergodrift.statistics.exact import exact_statistics
from ergodrift.theory.experiment import Claim, Experiment, Sweep, at_most, near
from ergodrift.theory.slopes import slope

BENT, SHIFTED = "-x + 2*max(x - a, 0) - 2*max(x - 3*a, 0)", "-x + epsilon"


class Counterexample(Experiment):
    title = "A small L² error is not enough"

    offsets: Sweep[Annotated[float, Field(ge=0.5, le=5)]] = Field(default=[1, 1.5, 2, 2.5, 3, 4, 5])
    """The values of a: where the drift leaves the true one, b = −x."""

    def measure(self, systems: dict[str, Dynamics], seed: int) -> xr.Dataset:
        parts = [_measure(offset) for offset in self.offsets]
        return xr.concat(parts, "offset").assign_coords(offset=self.offsets)

    def claims(self, measured: xr.Dataset) -> list[Claim]:
        by_size = measured.set_coords("epsilon").swap_dims(offset="epsilon")
        bent, control = (by_size.sel(drift=name) for name in ("counterexample", "control"))
        gap = abs(bent["mean"] / (2 * bent.offset) - 1).max()
        return [
            near(
                "control: slope of the mean's error in the L² error ε (Prop. 3.1)",
                1,
                slope(control["mean"], "epsilon"),
                0.05,
            ),
            at_most(
                "counterexample: slope of the mean's error in the L² error ε (29)",
                0,
                slope(bent["mean"], "epsilon"),
            ),
            at_most("counterexample: relative gap between its mean and 2a, however small (29) is", 1e-3, gap),
            near(
                "counterexample: Lipschitz constant for every a (Assumption 3.1 i)",
                1,
                bent.lipschitz.max(),
                1e-6,
            ),
            near(
                "counterexample: slope of K₃ in ε, which (28) needs to be 0",
                -1,
                slope(bent.consistency, "epsilon"),
                0.2,
            ),
            near("control: K₃ of (28) for every ε", 1, control.consistency.max(), 1e-6),
        ]


def l2_error(offset: float) -> float:
    """‖b_a − b‖ in L²(π), where π is normal with variance ½."""

    def integrand(x: float) -> float:
        return (2 * min(x - offset, 2 * offset)) ** 2 * np.exp(-x * x) / np.sqrt(np.pi)

    pieces = (offset, 3 * offset), (3 * offset, np.inf)
    return float(np.sqrt(sum(quad(integrand, *piece, epsabs=0)[0] for piece in pieces)))


def _measure(offset: float) -> xr.Dataset:
    epsilon, x = l2_error(offset), offset * np.linspace(-2, 6, 401)
    parameters = {"a": offset, "epsilon": epsilon}
    models = [from_expressions(["x"], [b], [["sqrt(1 + epsilon)"]], parameters) for b in (BENT, SHIFTED)]
    laws = [exact_statistics(model).isel(variable=0) for model in models]
    drifts = np.array([model.drift(x[:, None])[:, 0] for model in models])
    return xr.Dataset(
        {
            "epsilon": epsilon,
            "x": ("point", x),
            "field": (("drift", "point"), drifts),
            "mean": ("drift", [float(law["mean"]) for law in laws]),
            "position": (("drift", "bin"), [law.position.values for law in laws]),
            "density": (("drift", "bin"), [law.density.values for law in laws]),
            "lipschitz": ("drift", np.abs(np.diff(drifts) / np.diff(x)).max(axis=1)),
            "consistency": ("drift", (np.abs(drifts + x) / np.sqrt(1 + x**2)).max(axis=1) / epsilon),
        },
        {"drift": ["counterexample", "control"]},
    )
