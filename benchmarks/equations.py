"""Times fits of an own equation beside statsmodels and pymle, and checks that the estimates agree.

Usage: python benchmarks/equations.py
"""

import contextlib
import io
import sys
import time

import numpy as np
from scipy.signal import lfilter
from table import Row, python, require_agreement
from tabulate import tabulate
from threadpoolctl import threadpool_limits

import ergodrift

STEP = 0.1
OU = ergodrift.SDE(["x"], ["-k*x"], [["s"]], {"k": 2, "s": 0.5})
CKLS = {"variables": ["r"], "drift": ["k*(m - r)"], "noise": [["s*r**g"]]}
START = {"k": 0.1, "m": 5, "s": 0.5, "g": 0.5}


def noisy(count):
    rng, keep = np.random.default_rng(0), np.exp(-STEP)
    x = lfilter([np.sqrt((1 - keep**2) / 2)], [1, -keep], rng.standard_normal(count))
    x += rng.normal(0, 0.3, count)
    return x


def fit_noisy(x):
    return ergodrift.fit(x, dt=STEP, model=OU, measurement_noise="auto", check=False).parameters


def best(call, repeats=3):
    """The least CPU time, and the result."""
    times = []
    for _ in range(repeats):
        began, result = time.process_time(), call()
        times.append(time.process_time() - began)
    return min(times), result


def against_statsmodels():
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    def peer():
        result = SARIMAX(x, order=(1, 0, 0), measurement_error=True).fit(disp=False)
        return result.params, result.bse

    x = noisy(100_000)
    (ours, table), (theirs, ((keep, error, shock), _)) = best(lambda: fit_noisy(x)), best(peer, 2)
    rate = -np.log(keep) / STEP
    expected = rate, np.sqrt(2 * rate * shock / (1 - keep**2)), np.sqrt(error)
    for value, (_, row) in zip(expected, table.iterrows(), strict=True):
        require_agreement("statsmodels", value, row["estimate"], 0.1 * row["standard_error"])
    return Row("Noisy OU, 10⁵ samples", f"{ours:.3g} s", f"statsmodels, {theirs:.3g} s", theirs / ours, 20)


def against_pymle():
    from pymle.core.TransitionDensity import KesslerDensity
    from pymle.fit.AnalyticalMLE import AnalyticalMLE
    from pymle.fit.Minimizer import ScipyMinimizer
    from pymle.models import CKLS as Theirs

    def peer(method):
        bounds, minimiser = (
            [(-1, 10), (-3, 10), (0.01, 3), (0.1, 2)],
            ScipyMinimizer(method, 1e-8, {"maxiter": 2000}),
        )
        fitting = AnalyticalMLE(rate, bounds, 1 / 252, KesslerDensity(Theirs()), minimiser)
        with contextlib.redirect_stdout(io.StringIO()):
            return fitting.estimate_params([0.5, -0.1, 0.5, 0.5])

    truth = ergodrift.SDE(**CKLS, parameters={"k": 0.2, "m": 6, "s": 0.56, "g": 0.34}, start=[6])
    rate, sde = truth.simulate(60, interval=1 / 252).values.ravel(), ergodrift.SDE(**CKLS, parameters=START)
    ours, table = best(lambda: ergodrift.fit(rate, dt=1 / 252, model=sde, check=False).parameters)
    # Its gradient methods stop short of the maximum. The quickest is timed, and a simplex gives estimates.
    theirs, found = best(lambda: peer("L-BFGS-B"))[0], peer("Nelder-Mead")
    for name, value in zip("sg", found.params[2:], strict=True):
        require_agreement(
            "pymle", value, table.loc[name, "estimate"], 0.2 * table.loc[name, "standard_error"]
        )
    return Row("CKLS, 15,000 days", f"{ours:.3g} s", f"pymle, {theirs:.3g} s", theirs / ours, 3)


def scaling():
    small, large = (python(__file__, count) for count in (10**6, 10**7))
    seconds = [float(run.output) for run in (small, large)]
    yield Row(
        "Noisy OU, 10⁷ samples",
        f"{seconds[1]:.3g} s",
        f"10⁶, {seconds[0]:.3g} s",
        seconds[1] / seconds[0],
        11,
        True,
    )
    yield Row("Its peak memory", f"{large.megabytes:.0f} MB", "1,500 MB", large.megabytes / 1500, 1, True)


if __name__ == "__main__":
    threadpool_limits(1)
    if sys.argv[1:]:
        fit_noisy(noisy(1000))
        record = noisy(int(sys.argv[1]))
        print(best(lambda: fit_noisy(record), 1)[0])
    else:
        rows = [against_statsmodels(), against_pymle(), *scaling()]
        print(
            tabulate(
                [row.cells() for row in rows],
                ["Work", "ergodrift", "Compared with", "Ratio", "Target"],
                "github",
            )
        )
