"""The public face of a model. Known and learned SDEs are the same class."""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from ergodrift import arguments
from ergodrift.analysis.budget import coefficient_bands, learned_statistics
from ergodrift.analysis.metastable import metastability
from ergodrift.analysis.passage.time import passage_time
from ergodrift.analysis.response import response
from ergodrift.analysis.simulation import simulate
from ergodrift.errors import ComputationError, FitWarning, InputError
from ergodrift.inference.ranking import ranked
from ergodrift.models.catalogue import lookup
from ergodrift.models.dynamics import Bounds, Dynamics, from_expressions
from ergodrift.models.estimates import Score
from ergodrift.models.notation import equations
from ergodrift.models.parts import Array
from ergodrift.models.pasted import read_equations
from ergodrift.models.states import starts, states
from ergodrift.models.uncertainty import mode_count
from ergodrift.models.verdict import CORRELATIONS, LAW, USES, Verdict, spoiled_by
from ergodrift.statistics.methods import statistics
from ergodrift.storage.artifacts import load_models, save_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ergodrift.fitting import Fitted
    from ergodrift.models.symbolic import Symbolic

_WITHOUT = (
    "only a model of a measured series with up to 20 variables has this. One that was saved by version 0.1.0 "
    "has to be fitted again."
)
# A lag that is typed to a few digits still counts as the step that was meant.
_SLACK = 1.05
Result = TypeVar("Result", xr.Dataset, xr.DataArray)


class SDE:
    """The Itô equation dX = drift(X) dt + σ(X) dW.

    Parameters
    ----------
    variables : names of the d variables or, without `drift` and `noise`, whole equations as they are printed.
    drift : d expressions.
    noise : σ, as d rows of m numbers or expressions.
    parameters : values of the other names in the expressions.
    start : where paths begin unless told otherwise. By default the origin, if the system can move there.
    step : the default step of `simulate`.
    bounds : `{variable: (lower, upper)}`, with None for an open side. Paths stay within them.
    periods : `{variable: (low, high)}` for angles. Paths wrap around, and statistics are circular.

    Examples
    --------
    >>> well = SDE(variables=["x"], drift=["a*x - x**3"], noise=[[0.7]], parameters={"a": 1})
    >>> well.drift([[2.0]])
    array([[-6.]])
    >>> SDE("dx = (x − x³) dt + 0.7 dW").drift([[2.0]])
    array([[-6.]])
    """

    # The data behind a model that was fitted in this process. They are never saved with it.
    _fit: "Fitted | None" = None

    def __init__(
        self,
        variables: Sequence[str],
        drift: Sequence[str | float] | None = None,
        noise: Sequence[Sequence[str | float]] | None = None,
        parameters: Mapping[str, float] | None = None,
        start: Sequence[float] | None = None,
        step: float | None = None,
        bounds: Bounds | None = None,
        periods: Bounds | None = None,
    ) -> None:
        given: dict[str, Any] = {
            "parameters": parameters,
            "start": start,
            "bounds": bounds,
            "periods": periods,
        }
        if drift is None and noise is None:
            self.dynamics = from_expressions(**read_equations(variables, **given), step=step)
        elif drift is None or noise is None:
            raise InputError("give both drift and noise, or else the whole equations as one text.")
        else:
            self.dynamics = from_expressions(variables, drift, noise, **given, step=step)

    @classmethod
    def catalogue(cls, name: str, dimension: int | None = None, **parameters: float) -> Self:
        """A well-known system, such as `SDE.catalogue("lorenz96", dimension=10, forcing=6)`."""
        return cls(**lookup(name, dimension, parameters))

    @classmethod
    def from_dynamics(cls, dynamics: Dynamics) -> Self:
        model = cls.__new__(cls)
        model.dynamics = dynamics
        return model

    def __repr__(self) -> str:
        return f"<ergodrift.SDE in {', '.join(self.variables)}>"

    def _repr_html_(self) -> str:
        from ergodrift.report.fit.display import as_html

        return as_html(self.dynamics)

    @property
    def variables(self) -> list[str]:
        return list(self.dynamics.variables)

    @property
    def notes(self) -> dict[str, Any]:
        """What a fit found: its description, equations, corrections, warnings and audit."""
        return self.dynamics.notes

    @property
    def equations(self) -> str:
        """As text that `SDE` reads. A learned model's have standard errors, and leave out its tail guard."""
        if (own := self.dynamics.fit) and own.summary.equations and not own.estimates:
            raise AttributeError(f"equations: {_WITHOUT} Its `notes` have them in the earlier notation.")
        if not (lines := equations(self.dynamics)):
            raise AttributeError(
                "equations: this model's drift has no short formula. Use `drift` or `to_sympy`."
            )
        return "\n".join(lines)

    @property
    def verdict(self) -> Verdict | None:
        """The `grade`, `headline`, `findings` and `spoiled` uses, or None if the model was not checked."""
        verdict = self.dynamics.fit.verdict if self.dynamics.fit else None
        return verdict and replace(verdict, findings=list(verdict.findings))

    @property
    def parameters(self) -> pd.DataFrame:
        """Of a fitted model, by name: `estimate`, `standard_error`, and the 95% interval `low` to `high`.

        Parameters that the data cannot tell apart have NaN.
        """
        if not (estimates := self.dynamics.fit and self.dynamics.fit.estimates):
            raise AttributeError(f"parameters: {_WITHOUT}")
        return pd.DataFrame(estimates.table, pd.Index(estimates.names, name="parameter"))

    @property
    def log_likelihood(self) -> float:
        """That of the Gaussian filter, in the data's units, given the first sample of each track."""
        return self._score("log_likelihood").log_likelihood

    @property
    def aic(self) -> float:
        return self._score("aic").aic

    @property
    def bic(self) -> float:
        return self._score("bic").bic

    def drift(self, x: ArrayLike) -> Array:
        """b(x), of shape `(n, d)`, for `x` of shape `(n, d)`."""
        return self.dynamics.drift.evaluate(states(self.dynamics, x))

    def diffusion(self, x: ArrayLike) -> Array:
        """σσᵀ (not σ, and not σσᵀ/2), of shape `(n, d, d)`."""
        return self.dynamics.diffusion(states(self.dynamics, x))

    def simulate(
        self,
        duration: float,
        step: float | None = None,
        paths: int = 1,
        start: ArrayLike | None = None,
        seed: int = 0,
        *,
        interval: float | None = None,
        every: int = 1,
        threads: int | None = None,
        device: str = "cpu",
    ) -> xr.DataArray:
        """Euler-Maruyama paths over `(path, time, variable)`, from time 0.

        `interval` is the time between the states that are returned, and a short enough step is then chosen.
        Without it each `every`-th step is returned. A `step` that visibly biases the paths raises a warning
        that says by how much, which is also their attribute `warning`.

        `start` is one state or one per path, and may leave out hidden variables. Path p depends only on p,
        `seed` and the step, so more paths or a longer duration extend a result without changing it.
        """
        paths, every = arguments.whole("paths", paths), arguments.whole("every", every)
        duration, seed = arguments.positive("duration", duration), arguments.seed("seed", seed)
        interval = None if interval is None else arguments.positive("interval", interval)
        first, run = (
            starts(self.dynamics, start, paths),
            arguments.run_options(threads=threads, device=device),
        )
        return _warned(
            simulate(
                self.dynamics, duration, first, paths, seed, arguments.step(step), interval, every, **run
            )
        )

    def statistics(
        self,
        lags: Sequence[float] = (),
        method: str = "auto",
        step: float | None = None,
        *,
        observables: Mapping[str, str] | None = None,
        intervals: bool = True,
        paths: int | None = None,
        duration: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
        device: str | None = None,
    ) -> xr.Dataset:
        """Moments, densities, correlation functions and spectra of the invariant law.

        With `step` they are those of the Euler-Maruyama chain, and without it those of the SDE. Beside each
        stands `<name>_error`. `observables` maps names to expressions, which join the dimension `variable`.
        `method="grid"` is deterministic. `method="simulation"` runs `paths` paths for `duration` each.
        A learned model adds the 95% interval `<name>_low` to `<name>_high`, unless `intervals` is false.
        """
        run = arguments.run_options(paths=paths, duration=duration, seed=seed, threads=threads, device=device)
        return self._statistics(lags, method, arguments.step(step), observables, run, intervals)

    def error_budget(
        self,
        lags: Sequence[float] = (),
        accuracy: float = 0.05,
        method: str = "auto",
        step: float | None = None,
        *,
        observables: Mapping[str, str] | None = None,
        **run: Any,
    ) -> xr.Dataset:
        """A learned model's `statistics`, with two more entries for the moments and the autocorrelation.

        `<name>_budget` splits the interval's half-width by `source`. `<name>_record_length` is the length of
        record at which the half-width would be `accuracy`: that share of the standard deviation for a mean,
        of the variance for a variance, and of 1 for the rest. `run` holds the options of a simulation.
        """
        if not mode_count(self.dynamics):
            raise InputError("error_budget: this model was not fitted to a series, so it has no intervals.")
        accuracy = arguments.positive("accuracy", accuracy)
        return self._statistics(
            lags, method, arguments.step(step), observables, arguments.run_options(**run), True, accuracy
        )

    def coefficients(self, x: ArrayLike) -> xr.Dataset:
        """`drift` and `diffusion` (σσᵀ) at each state, with their 95% intervals if the model is learned."""
        points = states(self.dynamics, x)
        values = {"drift": self.drift(points), "diffusion": self.diffusion(points)}
        values |= coefficient_bands(self.dynamics, points)
        return xr.Dataset(
            {name: (("point", "variable", "other")[: own.ndim], own) for name, own in values.items()},
            {"variable": self.variables, "other": self.variables, "state": (("point", "variable"), points)},
        )

    def response(
        self,
        forcing: Sequence[str | float] = ("1",),
        lags: Sequence[float] = (),
        method: str = "auto",
        step: float | None = None,
        *,
        observables: Mapping[str, str] | None = None,
        intervals: bool = True,
        **run: Any,
    ) -> xr.Dataset:
        """The derivative of each of `statistics`, under its name, when ε·`forcing` is added to the drift.

        `forcing` has an expression for each variable. `response_function` is the shift of each mean, per ε,
        at each lag after the state is kicked by ε·`forcing`, and `response_curve` is the same at even delays.
        `run` holds the options of a simulation.
        """
        forcing = arguments.listed("forcing", [forcing] if np.isscalar(forcing) else forcing)
        lags, step = arguments.times("lags", lags), arguments.step(step)
        self._warn_of_doubts("response", [LAW, CORRELATIONS], lags)
        return response(
            self.dynamics, forcing, lags, method, step, observables, intervals, **arguments.run_options(**run)
        )

    def passage_time(
        self, start: ArrayLike, target: str, method: str = "auto", *, intervals: bool = True, **run: Any
    ) -> xr.Dataset:
        """`time`, the SDE's mean time from `start` until a condition such as "x > 1" first holds.

        If the answer rests on states that the data never visited, the attribute `warning` says so. `run`
        holds the options of a simulation, which needs no `duration`.
        """
        if "duration" in (options := arguments.run_options(**run)):
            raise InputError("duration: each path runs until it reaches the target. Leave it out.")
        self._warn_of_doubts("passage_time", USES)
        return _warned(passage_time(self.dynamics, start, target, method, intervals, **options))

    def metastability(self, method: str = "auto", *, intervals: bool = True, **run: Any) -> xr.Dataset:
        """The slowest `relaxation_time`s, and each long-lived state's `centre`, `occupancy` and `lifetime`.

        `rate` is that of transitions from `state` to `to`. `run` holds the options of a simulation.
        """
        self._warn_of_doubts("metastability", USES)
        return _warned(metastability(self.dynamics, method, intervals, **arguments.run_options(**run)))

    def surrogates(self, count: int = 1, length: int | None = None, seed: int = 0) -> xr.DataArray:
        """Records over `(path, time, variable)`, measured as the data were.

        They have the data's cycle, averaging and measurement noise, and no hidden variables. By default they
        have the times or dates and the blanks of the data's longest track. With `length`, and for a model
        that was loaded, they are at even steps.
        """
        from ergodrift.validation.surrogates import surrogates

        length = None if length is None else arguments.whole("length", length, most=np.inf)
        count, seed = arguments.whole("count", count), arguments.seed("seed", seed)
        return surrogates(self.dynamics, self._fit.series if self._fit else None, count, length, seed)

    def summary(self) -> str:
        """What `ergodrift fit` prints. A loaded model gives its verdict, equations and parameters."""
        from ergodrift.report.fit.display import Text, as_text
        from ergodrift.report.fit.summary import summarise
        from ergodrift.report.fit.terminal import brief

        return Text(
            brief(summarise(self.dynamics, self._fit.assessment)) if self._fit else as_text(self.dynamics)
        )

    def plot(self, name: str | None = None) -> "Figure":
        """One of the report's figures, by its name there. By default the first.

        That shows the model, and a simulated path beside the data.
        """
        from ergodrift.report.fit.figures import figure_named

        return figure_named(self.dynamics, self._assessment("plot"), name)

    def report(self, folder: str | os.PathLike[str]) -> Path:
        """Write the folder that `ergodrift fit` writes, and return the path of its page."""
        from ergodrift.report.fit.folder import write_fit

        write_fit(self.dynamics, self._assessment("report"), place := arguments.path("folder", folder))
        return place / "report.html"

    def to_sympy(self) -> "Symbolic":
        """`variables`, `drift` and `noise` (σ) as SymPy objects, and the values of any `parameters`.

        For a learned model they hold within the range of its data, and leave out its tail guard.
        """
        from ergodrift.models.symbolic import symbolic

        return symbolic(self.dynamics)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as NetCDF, for `ergodrift.load`."""
        place, model = arguments.file("path", path), self.dynamics
        with suppress(ComputationError, AttributeError):
            model = model.with_fit(score=self._score("save"))
        save_model(model, place)

    def _assessment(self, name: str) -> xr.Dataset:
        if self._fit is None:
            raise InputError(
                f"{name}: it compares a model with its data, which only the result of `fit` holds."
            )
        return self._fit.assessment

    def _warn_of_doubts(
        self, name: str, uses: Sequence[str], lags: Sequence[float] = (), rates: bool = True, depth: int = 3
    ) -> None:
        """For an answer that rests on these `uses` and `lags`, and perhaps on the model's `rates`."""
        if not (own := self.dynamics.fit):
            return
        reasons, shortest = [], min(filter(None, lags), default=np.inf) * _SLACK
        if own.verdict and (
            failed := [check for check in own.verdict.failed if {*uses} & {*spoiled_by(check)}]
        ):
            reasons.append(f"the model fails these checks: {', '.join(failed).replace('_', ' ')}")
        if own.summary.too_coarse and (rates or (own.data and shortest < own.data.step)):
            reasons.append("the data's step is too coarse to tell the model's rates")
        if shortest < (own.markov_time or 0):
            reasons.append(f"the model holds only over times of {own.markov_time:.4g} and longer")
        if reasons:
            message = f"{name}: this answer is in doubt, as {', and '.join(reasons)}. See `verdict`."
            warnings.warn(message, FitWarning, stacklevel=depth)

    def _score(self, name: str) -> Score:
        if score := self.dynamics.fit and self.dynamics.fit.score:
            return score
        if self._fit is None:
            raise AttributeError(f"{name}: {_WITHOUT}")
        return self._fit.score

    def _statistics(
        self,
        lags: Sequence[float],
        method: str,
        step: float | None,
        observables: Mapping[str, str] | None,
        run: dict[str, Any],
        intervals: bool,
        accuracy: float | None = None,
    ) -> xr.Dataset:
        lags = arguments.times("lags", lags)
        result = statistics(self.dynamics, lags, method, step, observables, **run)
        self._warn_of_doubts("statistics", [LAW, CORRELATIONS], lags, rates=False, depth=4)
        if not intervals:
            return result
        shared = {name: run[name] for name in run.keys() & {"seed", "threads"}}
        return learned_statistics(self.dynamics, result, step, observables, accuracy, **shared)


def fit(data: Any, dt: float | None = None, *, check: bool = True, **options: Any) -> SDE:
    """Learn an SDE from an array `(n,)` or `(n, d)`, a pandas or xarray object, a path, or a list of them.

    `dt` is the time between samples, and overrides any time column. `options` are `learner` (by default
    "auto"), `seed`, the reading options such as `columns` and `time`, and the learner's settings.
    With `model`, an `SDE` whose parameters are starting values, that equation is fitted by its likelihood.
    What was chosen and why is in the model's `notes`.

    The model is then checked against the data, unless `check` is false. A `verdict` of flawed or not
    stationary raises a `FitWarning`.
    """
    from ergodrift.fitting import fit_model  # The readers and learners are slow to import.

    found = fit_model(data, dt, **options)
    model = SDE.from_dynamics(found.checked() if check else found.model)
    model._fit = found
    if model.verdict and model.verdict.grade in ("flawed", "not stationary"):
        warnings.warn(str(model.verdict), FitWarning, stacklevel=2)
    elif (own := found.model.fit) and own.estimates and own.estimates.undetermined:
        warnings.warn(own.estimates.doubt, FitWarning, stacklevel=2)
    return model


def compare(models: Mapping[str, SDE]) -> pd.DataFrame:
    """Models that were fitted to the same record, from the lowest BIC to the highest.

    `weight` is each one's probability by its BIC, if one of them is right and all were equally likely.
    """
    fits = {}
    for name, model in arguments.named("models", models, '{"cir": one, "ckls": other}').items():
        if not isinstance(model, SDE):
            raise InputError(f"compare: {name!r} is no model. Give results of `fit`.")
        try:
            fits[name] = model._score(f"compare: {name!r} has no likelihood")
        except AttributeError as error:
            raise InputError(str(error)) from None
    return ranked(fits)


def load(path: str | os.PathLike[str], replicate: int = 0) -> SDE:
    """A saved model, or one replicate from a study's `learn` artifact."""
    models = load_models(arguments.file("path", path))
    if arguments.whole("replicate", replicate, least=0) >= len(models):
        raise InputError(f"{path}: there is no replicate {replicate}. The file holds {len(models)}.")
    return SDE.from_dynamics(models[replicate])


def _warned(result: Result) -> Result:
    if result.attrs["warning"]:
        warnings.warn(result.attrs["warning"], stacklevel=3)
    return result
