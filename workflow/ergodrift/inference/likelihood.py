"""The Gaussian likelihood of a record's innovations, with its score and information."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from math import factorial
from typing import NamedTuple

import numpy as np

from ergodrift.engine.ensemble import Ensemble
from ergodrift.engine.filter import Filter, Scheme
from ergodrift.errors import DivergenceError
from ergodrift.inference.censoring import censor, expected_scores
from ergodrift.inference.measurements import Measurements
from ergodrift.inference.priors import priors, released, spreads
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.equation import Parametric
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array
from ergodrift.statistics.rates import Rates, rates

# A substep times the drift's rate. The correction by simulation removes its error with the closure's.
_RESOLUTION = 0.5
# A derivative's step, as a share of the change that one sample could notice.
_SHIFT = 1e-3
_EULER = Scheme(0.0, 1, False)
_UNNOTICED = 0.2
# No track is taken to start more exactly than this share of the spread.
_KNOWN = 0.02
_UNLIKE = 3.0  # A ratio of variances.
# The shares of their variance with which hidden variables may be released, and the −log odds of any but 1.
_HIDDEN_SHARES, _DELIBERATE = (1.0, 4.0, 0.3, 0.1, _KNOWN**2), 3.0
_STATES, _PILOT_STEPS = 1024, 4096


@dataclass(frozen=True)
class Evaluation:
    """`variability` is the covariance of the score, from the record itself."""

    log_likelihood: float
    score: Array
    information: Array
    variability: Array

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.log_likelihood) and np.isfinite(self.information).all())


class Innovations(NamedTuple):
    """`(row, variable)`: what the earlier samples predict, its standard deviation, and the miss in those."""

    predictions: Array
    spreads: Array
    scores: Array


class Likelihood:
    """Of θ: the family's parameters, and then the variances of the measurement errors that are `free`.

    `member` gives the family's SDE at its parameters. With `chain`, the samples are states of its
    Euler-Maruyama chain at that step. Call `adapt` before the first evaluation.
    """

    # One-sided differences take half the lanes. Their error leaves the score's mean at zero.
    central = True
    # The fastest rate that a fit may reach, times the mean wait.
    most_substeps = 500
    # Whether θ is near enough to its estimate to tell how hidden variables were released.
    fits_release = True

    def __init__(
        self,
        family: Parametric,
        member: Callable[[Array], Dynamics],
        record: Measurements,
        stated: Observation,
        free: Array,
        chain: float | None = None,
    ) -> None:
        self.family, self._member, self.record, self.chain = family, member, record, chain
        self._stated, self.free_errors = stated, free
        self.observed, self.size = len(free), len(family.names) + int(free.sum())
        self.lower = np.append(np.full(len(family.names), -np.inf), np.zeros(free.sum()))
        some = record.values[:: len(record) // 2**14 + 1]
        self._some = np.where(np.isnan(some), np.nanmean(record.values, axis=0), some)
        self.scheme = Scheme((1 - 1e-6) / chain, 1, False) if chain else _EULER
        self._rates: tuple[Array, Rates] | None = None
        self.release, self._hidden_share = released(record), 1.0
        self._longest = float(record.waits.max(where=np.isfinite(record.waits), initial=0))

    def as_chain(self) -> "Likelihood":
        """The same record, with each wait taken for one Euler-Maruyama step."""
        other = copy(self)
        other.chain, other.scheme = np.inf, _EULER
        return other

    def model(self, theta: Array) -> Dynamics:
        return self._member(theta[: len(self.family.names)])

    def observation(self, theta: Array) -> Observation:
        return replace(self._stated, noise=np.sqrt(np.maximum(self._errors(theta[None])[0], 0)))

    def adapt(self, theta: Array) -> None:
        """Fix what the filter needs beside θ: the states at which the model lives, and the first prior."""
        model = self.model(theta)
        self._template, self._rates = model, None
        states = np.tile(model.start, (_STATES, 1))
        states[:, : self.observed] = self._some[np.linspace(0, len(self._some) - 1, _STATES).astype(int)]
        self.states = np.clip(states, *model.limits)
        if self.observed < model.dimension:
            # In mirrored pairs, hidden and measured variables are exactly uncorrelated. The prior then does
            # not depend on the unit of a hidden variable, and so does not pretend to determine it.
            hidden = self._hidden_states(model)[::2]
            self.states[1::2] = self.states[::2]
            self.states[::2, self.observed :] = hidden
            self.states[1::2, self.observed :] = 2 * hidden.mean(axis=0) - hidden
            self.states = np.clip(self.states, *model.limits)
        self.centre, self.scales = self.states.mean(axis=0), spreads(self.states)
        lanes = (1 + self.central) * self.size + 1
        self._filter = Filter(self.family, self._stated, lanes, self.scales, self.mirrors(model))
        self.shifts = 1e-5 * np.where(theta, np.abs(theta), 1)
        self.resolve(theta)
        self._linearises = self.family.is_linear or self._has_the_spread(theta)
        if self.release is not None and self.observed < model.dimension and self.fits_release:
            self._hidden_share = max(_HIDDEN_SHARES, key=lambda share: self._with_hidden_share(share, theta))

    def _has_the_spread(self, theta: Array) -> bool:
        """Whether the nearest linear model has about the data's variances. That of a limit cycle has not."""
        law = Likelihood._priors(self, theta[None, : len(self.family.names)])[0]
        ratios = (np.diag(law) / self.scales**2)[: self.observed]
        return bool((np.abs(np.log(ratios + 1e-300)) < np.log(_UNLIKE)).all())

    def _with_hidden_share(self, share: float, theta: Array) -> float:
        """The log-likelihood if released tracks start with this share of the hidden variables' variance."""
        self._hidden_share = share
        found = Likelihood.__call__(self, theta, self.record[:_PILOT_STEPS]).log_likelihood
        return found - _DELIBERATE * (share != 1) if np.isfinite(found) else -np.inf

    def mirrors(self, model: Dynamics) -> Array:
        """The bounds at which the filter folds a state's law."""
        return model.mirrors

    def rates(self, theta: Array) -> Rates:
        if self._rates is None or not np.array_equal(self._rates[0], theta):
            self._rates = theta, rates(self._member_at(theta), self.states)
        return self._rates[1]

    def _member_at(self, theta: Array) -> Dynamics:
        """Quicker than `model`, which reads the formulas again."""
        drift, noise = self.family.at(theta[: len(self.family.names)])
        return replace(self._template, drift=drift, noise=noise)

    def resolve(self, theta: Array) -> bool:
        """Choose substeps that suit θ, unless the present ones do. True if they changed."""
        if self.chain:
            return False
        local, linear = self.rates(theta), self.family.is_linear
        wanted = (local.stiffness if linear else local.drift) / _RESOLUTION
        # Over very short steps, the coefficients at the start are off by far less than a standard error.
        change = self._longest * max(local.drift, local.spreading) * np.sqrt(len(self.record))
        midpoint = not linear and (self.scheme.midpoint or change > _UNNOTICED)
        wanted = min(wanted, 2 * self.most_substeps / self.record.mean_wait)
        suits = self.scheme.rate / 2 <= wanted <= self.scheme.rate and midpoint == self.scheme.midpoint
        if self.scheme.order > 1 and suits:
            return False
        rate, order = 1.3 * wanted, 6
        if linear:
            # The variance of an integral of an integral of the noise begins at the fifth power.
            reach = 2 * _RESOLUTION * min(1, rate * self._longest)
            order = next(k for k in range(6, 30) if reach ** (k - 4) * 120 / factorial(k + 1) < 1e-11)
        self.scheme = Scheme(rate, order, midpoint)
        return True

    def rescale(self, theta: Array, found: Evaluation, count: int) -> None:
        """Size the derivatives' steps by the information, since a parameter's own size says little."""
        with np.errstate(all="ignore"):
            noticed = _SHIFT * np.sqrt(count / np.diag(found.information))
        # A step beyond the parameter's size may leave its domain, but a far smaller one is lost in rounding.
        own = np.where(np.isinf(self.lower), _SHIFT * np.abs(theta), np.inf)
        self.shifts = np.where(np.isfinite(noticed), np.clip(own, 1e-5 * noticed, noticed), self.shifts)

    def __call__(self, theta: Array, record: Measurements | None = None) -> Evaluation:
        record, size = record or self.record, self.size
        total, (information, variability), score = 0.0, np.zeros((2, size, size)), np.zeros(size)
        # Scores are summed in blocks first, because a wrong noise or a rough closure correlates them.
        block = self.observed * max(1, round(len(record) ** (1 / 3) / 3))
        # Scaled afterwards, so that a parameter without effect has a derivative of exactly zero.
        per_shift = 1 / ((1 + self.central) * self.shifts[:, None])
        for v, variance, sides in self._passes(theta, record):
            with np.errstate(all="ignore"):
                total += censor(v, variance, sides)
                precision = 1 / variance[0]
                squares = v[0] ** 2 * precision
                total += (np.log(precision).sum() - squares.sum()) / 2
                dv, dlog = v[1:] * per_shift, variance[1:] * per_shift * precision
                scores = dlog * ((squares - 1) / 2) - dv * (v[0] * precision)
                information += (dv * precision) @ dv.T + dlog @ dlog.T / 2
                blocks = np.add.reduceat(scores, np.arange(0, scores.shape[1], block), axis=1)
                score, variability = score + blocks.sum(axis=1), variability + blocks @ blocks.T
            if not np.isfinite(total):
                break
        return Evaluation(
            float(total - record.count * np.log(2 * np.pi) / 2), score, information, variability
        )

    def innovations(self, theta: Array, record: Measurements) -> Innovations:
        parts = np.hstack([(v[0], variance[0], sides) for v, variance, sides in self._passes(theta, record)])
        v, variance, sides = parts.reshape(3, *record.values.shape)
        spreads, predictions = np.sqrt(variance), np.clip(record.values, *self._stated.limits) - v
        return Innovations(predictions, spreads, expected_scores(v / spreads, sides))

    def _passes(self, theta: Array, record: Measurements) -> Iterator[tuple[Array, Array, Array]]:
        """Innovations and variances in blocks, at θ and then their differences, and which are clipped."""
        units = np.eye(self.size)
        signs = np.vstack([np.zeros(self.size), units, -units][: 2 + self.central])
        lanes, mixing = theta + signs * self.shifts, np.vstack([np.eye(1, len(signs)), signs.T])
        mixing[1:, 0] -= not self.central
        parameters = lanes[:, : len(self.family.names)]
        arguments = np.hstack([parameters, self._errors(lanes)]), self._first_laws(parameters)
        data = record.values, record.waits, self._stated.exposure * record.spans
        for rows, v, variance in self._filter.innovations(*arguments, *data, self.scheme, mixing):
            first = np.flatnonzero(np.repeat(np.isinf(record.waits[rows]), self.observed))
            v[:, first], variance[:, first] = 0, np.eye(self.size + 1, 1)
            sides = self._stated.sides(record.values[rows]).ravel()
            sides[first] = 0
            yield v, variance, sides

    def prior(self, theta: Array) -> Array:
        """[P | m] before the first sample of a track."""
        return self._first_laws(theta[None, : len(self.family.names)])[0]

    def _first_laws(self, parameters: Array) -> Array:
        if self.release is None and self._linearises:
            return self._priors(parameters)
        moments = np.column_stack([np.diag(self._hidden_share * self.scales**2), self.centre])
        if self.release is not None:
            (mean, variance), own = self.release, range(self.observed)
            moments[own, -1], moments[own, own] = mean, variance + (_KNOWN * self.scales[own]) ** 2
        return np.tile(moments, (len(parameters), 1, 1))

    def _errors(self, lanes: Array) -> Array:
        errors = np.tile(self._stated.noise**2, (len(lanes), 1))
        errors[:, self.free_errors] = lanes[:, len(self.family.names) :]
        return errors

    def _priors(self, parameters: Array) -> Array:
        return priors(self.family, parameters, self.states, self.observed, self.record.duration)

    def _hidden_states(self, model: Dynamics) -> Array:
        """Where they go in a pilot run from the data's states."""
        longest = self.record.duration
        step = min(0.02 / (rates(model, self.states).pace(longest) or 1 / longest), longest / 64)
        ensemble, hidden = Ensemble([model], step, _STATES, start=self.states, threads=1), self.states
        try:
            for steps in 64, min(_PILOT_STEPS, int(longest / step)):
                hidden = ensemble.record(1, (steps, steps))[:, 0]
        except DivergenceError:
            pass  # The shorter run stands.
        return hidden[:, self.observed :]
