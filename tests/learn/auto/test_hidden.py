import numpy as np
import pytest

from ergodrift.learn.auto.memory.hidden import System


@pytest.mark.parametrize("gap", [0, 1e-10])
def test_two_equal_rates_have_their_closed_form_covariances(gap):
    rate, lags = 0.3, np.array([0, 1, 2, 7, 40])
    system = System(np.array([[-rate, 1], [0, -rate - gap]]), np.diag([0.0, 1.0]), np.zeros(1))
    expected = (1 + rate * lags) * np.exp(-rate * lags) / (4 * rate**3)
    assert system.covariances(lags).ravel() == pytest.approx(expected, rel=1e-8)
