"""What every learner is: its settings, and a way from samples to a model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
import pydantic
from pydantic import BaseModel, ConfigDict

from ergodrift.errors import InputError
from ergodrift.learn.angles import periods_of, unwrapped
from ergodrift.learn.formulas import Formula
from ergodrift.learn.least_squares import NormalEquations
from ergodrift.learn.printout import MOST_VARIABLES, Printout
from ergodrift.learn.samples import Samples
from ergodrift.learn.sampling import Precision, uncertain
from ergodrift.learn.stationarity import with_stationarity
from ergodrift.learn.tails import guard
from ergodrift.models.circles import OnCircles, Ranges, embedded, wrapped
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fit import Fit
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array, Field
from ergodrift.models.uncertainty import Uncertain
from ergodrift.series.checks import require_steps
from ergodrift.series.record import Record

MAX_FEATURES = 4096
# A setting without units, whose default is near 1.
Ratio = Annotated[float, pydantic.Field(ge=1e-6, le=1e6)]


class Regression(NamedTuple):
    """The paper's estimate (23), before its tails are guarded."""

    drift: Field
    diffusion: Array
    precision: Callable[[], Precision]  # Only a measured series needs it.

    @classmethod
    def of(
        cls,
        drift: Field,
        equations: NormalEquations,
        weights: Array,
        step: float,
        precision: Callable[[], Precision],
    ) -> "Regression":
        return cls(drift, step * equations.residual_covariance(weights), precision)


class Learner(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    method: str
    periodic: dict[str, tuple[float, float]] | None = None
    """The (low, high) range of each angle. By default as the file declares, or the data wrap."""

    def check(self, variables: Sequence[str], samples: int) -> None:
        """Refuse settings that cannot suit such data, before any work is done."""
        if samples < (needed := 2 * self.size(len(variables)) + 2):
            raise InputError(f"{samples} samples are too few for this learner. It needs at least {needed}.")

    def check_record(self, series: Record) -> None:
        """A regression needs steps between whole rows."""
        require_steps(series, series.increments, of_whole_rows=True)

    def columns(self, names: Sequence[str]) -> list[str]:
        """Which of a file's columns to learn from, unless the user chooses."""
        return list(names)

    def size(self, dimension: int) -> int:
        """How many weights per equation the samples alone have to fix."""
        return dimension + 1

    def regress(self, samples: Samples, rng: np.random.Generator) -> Regression:
        raise NotImplementedError

    def regress_on_circles(self, samples: Samples, circles: Ranges, rng: np.random.Generator) -> Regression:
        """The sine and cosine of each angle stand in for it, so the drift is periodic."""
        names = (*samples.variables, *(f"cos({samples.variables[k]})" for k, _, _ in circles))
        inputs = replace(samples, variables=names, states=embedded(samples.states, circles))
        drift, diffusion, of_inputs = self.regress(inputs, rng)

        def precision() -> Precision:
            return (own := of_inputs())._replace(features=OnCircles(own.features, circles))

        return Regression(OnCircles(drift, circles), diffusion, precision)

    def formulas(self, drift: Uncertain, samples: Samples) -> list[Formula] | None:
        """Each variable's drift as a short sum of terms, if it is one."""
        return None

    def fit(self, samples: Samples, rng: np.random.Generator) -> Dynamics:
        """A model that has an invariant law."""
        self.check(samples.variables, len(samples))
        for name, spread in zip(samples.variables, samples.scale, strict=True):
            if not spread > 0:
                raise InputError(f"{name} is constant, so it has no dynamics to learn. Leave it out.")
        periods = periods_of(samples, self.periodic)
        samples, circles, arcs = unwrapped(samples, periods)
        drift, diffusion, precision = (
            self.regress_on_circles(samples, circles, rng) if circles else self.regress(samples, rng)
        )
        noise, complexity, printout = ConstantNoise.from_diffusion(diffusion), None, None
        if samples.series is not None:
            drift, noise = uncertain(drift, diffusion, known := precision(), samples, circles)
            complexity = known.complexity(len(diffusion))
            if len(diffusion) <= MOST_VARIABLES:
                some = samples[:: len(samples) // 1024 + 1]
                printout = Printout.with_constant_noise(self.formulas(drift, some), noise)
        model = Dynamics(
            samples.variables,
            guard(
                drift, diffusion, samples.states, (samples.step, samples.step * len(samples)), circles, arcs
            ),
            noise,
            samples.typical_state,
            samples.step,
            periods=periods,
            fit=Fit(self.model_dump(mode="json"), len(samples), chain=True, complexity=complexity),
        )
        if printout:
            model = printout.added_to(
                model, samples.scale, {samples.variables[k]: (a, b) for k, a, b in circles + arcs}
            )
        return with_stationarity(replace(model, start=wrapped(model.start[None], model.angles)[0]), samples)
