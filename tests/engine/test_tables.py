import numpy as np
import pytest

import oracle
from ergodrift.engine.ensemble import Ensemble
from ergodrift.engine.tables import TOLERANCE, Table, tabulated
from examples import learned, system


@pytest.mark.parametrize("name", ["tanh_well", "rotating_well"])
def test_a_table_stays_within_its_tolerance_and_runs_in_the_engine(name):
    model = learned(system(name), "spectral")
    fast, x = tabulated(model), 2 * np.random.default_rng(0).standard_normal((20_000, model.dimension))
    assert isinstance(fast.drift.inner, Table)
    exact = model.drift.inner(inside := model.drift.region(x))
    size = np.sqrt(
        (model.drift.inner(model.drift.region(np.random.default_rng(1).uniform(-4, 4, x.shape))) ** 2).mean(
            axis=0
        )
    )
    # The check is on a sample of cells, so another may be slightly worse.
    assert (abs(fast.drift.inner(inside) - exact) < 2 * TOLERANCE * size).all()
    np.testing.assert_allclose(
        Ensemble([fast], 0.1, 37).record(40), oracle.paths(fast, 0.1, 37, 40, 0), atol=1e-10
    )


@pytest.mark.parametrize(
    ("name", "method"), [("tanh_well", "relu"), ("langevin", "relu"), ("lorenz63", "spectral")]
)
def test_kinks_and_three_variables_are_not_tabulated(name, method):
    model = learned(system(name), method)
    assert tabulated(model) is model
