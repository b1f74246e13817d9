"""For a linear model, the likelihood is Kalman's."""

import numpy as np
import pandas as pd
import pytest

import ergodrift
from examples import unchecked_fit
from kalman import Linear

ROWS = 400
SYSTEMS = {
    "one variable": (
        {"variables": ["x"], "drift": ["k*(m - x)"], "noise": [["s"]]},
        {"k": 0.8, "m": 50, "s": 0.5},
        lambda k, m, s: ([[-k]], [m], np.array([[s]])),
        1,
    ),
    "two measured": (
        {"variables": ["x", "y"], "drift": ["-a*x + c*y", "-b*y"], "noise": [["s", 0], ["r", "q"]]},
        {"a": 1, "c": 2, "b": 3, "s": 0.5, "r": 0.4, "q": 1},
        lambda a, c, b, s, r, q: ([[-a, c], [0, -b]], [0.0, 0], np.array([[s, 0], [r, q]])),
        2,
    ),
    "a hidden velocity": (
        {"variables": ["x", "v"], "drift": ["v", "-w*x - f*v"], "noise": [[0], ["s"]]},
        {"w": 2, "f": 0.7, "s": 1},
        lambda w, f, s: ([[0, 1], [-w, -f]], [0.0, 0], np.array([[0], [s]])),
        1,
    ),
}


@pytest.mark.parametrize("exposure", [0, 0.4, 1])
@pytest.mark.parametrize("times", ["even", "gaps", "irregular"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_log_likelihood_is_that_of_an_independent_kalman_filter(system, times, exposure):
    equation, truth, matrices, observed = SYSTEMS[system]
    rng, error, tracks = np.random.default_rng(0), 0.1 * (times != "even"), []
    for _ in range(2):
        spans = rng.uniform(0.05, 0.55, ROWS) if times == "irregular" else np.full(ROWS, 0.3)
        clock = spans.cumsum()
        values = Linear(*matrices(**truth), observed, error, exposure).simulate(clock, spans, rng)
        if times == "gaps":
            values[1:][rng.random((ROWS - 1, observed)) < 0.2] = np.nan
            kept = np.r_[:100, 140:ROWS]
            clock, spans, values = clock[kept], spans[kept], values[kept]
        tracks.append((clock, spans, values))
    names = equation["variables"][:observed]
    data = [pd.DataFrame(values, columns=names).assign(t=clock) for clock, _, values in tracks]
    sde = ergodrift.SDE(**equation, parameters={name: 1.3 * value for name, value in truth.items()})
    model = unchecked_fit(data, model=sde, measurement_noise="auto" if error else 0, exposure=exposure)

    def expected(estimates):
        errors = estimates.iloc[len(truth) :].to_numpy() if error else 0.0
        exact = Linear(*matrices(**estimates[list(truth)]), observed, errors, exposure)
        # The first sample of an irregular track has no step of its own, and is given the mean one.
        return sum(
            exact.log_likelihood(t, np.append(model.notes["dt"], spans[1:]), x) for t, spans, x in tracks
        )

    table = model.parameters
    assert model.log_likelihood == pytest.approx(expected(table["estimate"]), abs=1e-6)
    assert (
        abs(table["estimate"][list(truth)] - pd.Series(truth)) < 4.5 * table["standard_error"][list(truth)]
    ).all()
    nearby = table["estimate"] + 0.1 * table["standard_error"] * rng.choice([0, 1], len(table)).clip(
        min=np.eye(len(table))[0]
    )
    assert expected(nearby) < model.log_likelihood
