"""The `auto` learner."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from ergodrift.errors import InputError
from ergodrift.learn.auto.options import MAX_VARIABLES, Options
from ergodrift.learn.samples import Samples
from ergodrift.models.dynamics import Dynamics


class Auto(Options):
    """Chooses the form of the drift and the noise, and corrects for the way the data were measured."""

    method: Literal["auto"] = "auto"

    def size(self, dimension: int) -> int:
        return 2 * dimension + 2

    def check(self, variables: Sequence[str], samples: int) -> None:
        if len(variables) > MAX_VARIABLES:
            raise InputError(
                f"there are {len(variables)} variables, and the auto learner takes at most {MAX_VARIABLES}. "
                "Choose some columns, or the linear learner."
            )
        super().check(variables, samples)

    def fit(self, samples: Samples, rng: np.random.Generator) -> Dynamics:
        """For a measured series, the SDE in continuous time. For separate pairs, their Euler chain."""
        # SciPy takes a while to import, and checking a config needs only the options.
        from ergodrift.learn.auto.procedure import learn

        self.check(samples.variables, len(samples))
        # The matrices are small, so more threads only wait for each other.
        with threadpool_limits(1):
            return learn(samples, self, rng)
