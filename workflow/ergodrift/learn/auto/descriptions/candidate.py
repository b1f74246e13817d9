"""The posterior of one description's parameters, under a broad prior on smooth functions."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from ergodrift.inference.correlated_errors import with_correlated_errors
from ergodrift.inference.likelihood import Evaluation, Likelihood
from ergodrift.inference.measurements import Measurements
from ergodrift.inference.priors import priors
from ergodrift.learn.auto.descriptions.family import Description, Drift, Forcing, Form
from ergodrift.learn.auto.descriptions.prior import PINNED, prior
from ergodrift.learn.auto.descriptions.scales import Scales
from ergodrift.learn.auto.descriptions.spaces import spaces
from ergodrift.learn.auto.fitting.estimate import Estimate
from ergodrift.learn.auto.forms.evidence import Mask
from ergodrift.learn.auto.forms.kernels import Kernels, catalogue
from ergodrift.models.dynamics import Dynamics, bounds_of
from ergodrift.models.equation import Parametric
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array
from ergodrift.models.tails import Guarded, Region

# Tracks of this many rows hardly depend on the law before their first sample.
_LONG_TRACK = 1000
# A pilot has a stretch of rows from the extremes of each of so many blocks.
_STRETCH, _BLOCKS = 8, 16
_WEIGHT_COST = 2.0  # log units
_STRAY = 5.0  # standard deviations
_OUTSIDE = 4  # The samples on each side of a member's box.


class Candidate(Likelihood):
    """θ has the form's parameters, those of correlated errors, and the variances of free white errors."""

    central, most_substeps = False, 3

    def __init__(
        self,
        description: Description,
        plain: Estimate,
        record: Measurements,
        scales: Scales,
        final: bool = False,
    ) -> None:
        self.description, self.plain, self.rough, self.fits_release = description, plain, scales, final
        self.drift_space, self.noise_space = spaces(
            plain.coefficients.drift_space, description.memory, scales, final
        )
        if plain.settings.saturation:  # No sample shows how a higher degree bends beyond the limit.
            self.noise_space = spaces(plain.coefficients.drift_space, description.memory, scales, False)[1]
        self.form = form = Form(description.memory, self.drift_space.basis, self.noise_space.basis)
        d, given = form.observed, plain.settings.error
        # Only walls limit the filter. At another bound the noise fades, and the filter must not fold.
        limits = np.hstack([plain.settings.walls, np.tile([[-np.inf], [np.inf]], form.dimension - d)])
        family = Parametric(
            tuple(map(str, range(form.count))), Drift(form), Forcing(form), (limits[0], limits[1]), (), False
        )
        self.places = dict(form.places)
        self.fading: dict[int, float] = {}  # The bounds at which the noise was found to fade.
        if description.correlated_errors:
            family = with_correlated_errors(family, d)
            self.places["error_time"] = slice(form.count, form.count + d)
            self.places["error_size"] = slice(form.count + d, form.count + 2 * d)
        free = np.full(d, given is None and not description.correlated_errors)
        self.places["error"] = slice(len(family.names), len(family.names) + free.sum())
        stated = Observation(
            np.zeros(d) if given is None else np.sqrt(given),
            description.exposure,
            saturation=plain.settings.saturation,
        )
        super().__init__(family, self._dynamics, record, stated, free)
        self.mean, self.width, self.lower = prior(self)
        self._last: tuple[tuple[object, ...], Evaluation] | None = None
        self._many_tracks = np.isinf(record.waits).sum() > max(4, len(record) / _LONG_TRACK)
        self.is_shape, self.absent = self.marked("shape"), self.marked()
        self.is_optional = self.marked("white", "error", "size" * (description.memory == "coloured"))
        self.is_logarithm = self.marked("log_time", "log_spread", "error_time", "error_size")

    def __call__(self, theta: Array, record: Measurements | None = None) -> Evaluation:
        found, pull = self.unpenalised(theta, record), (self.mean - theta) / self.width**2
        return replace(
            found,
            log_likelihood=found.log_likelihood - pull @ (self.mean - theta) / 2,
            score=found.score + pull,
            information=found.information + np.diag(self.width**-2),
        )

    def without(self, variance: int, theta: Array) -> Array:
        """Hold a variance at zero from now on."""
        self.absent[variance], self.mean[variance] = True, self.lower[variance]
        self.width[variance] *= PINNED**2
        return np.where(self.absent, self.lower, theta)

    def widened(self, theta: Array) -> tuple["Candidate", Array]:
        """The same model on the final bases."""
        other = Candidate(self.description, self.plain, self.record, self.rough, final=True)
        padded = np.zeros(other.size)
        for name, place in self.places.items():
            values = theta[place]
            if name in ("drift", "shape"):
                old, new = (own.drift_space if name == "drift" else own.noise_space for own in (self, other))
                values = (
                    values.reshape(self.observed, -1) @ (old.orders[:, None] == new.orders).all(axis=-1)
                ).ravel()
            else:
                other.absent[other.places[name]] = self.absent[place]
            padded[other.places[name]] = values
        return other, np.where(other.absent, other.lower, padded)

    def stepped(self, theta: Array, move: Array) -> Array:
        """θ after a move that is straight in the hidden rates and variances, as a model's factors are."""
        moved = np.maximum(theta + move, self.lower)
        if self.description.memory == "coloured":
            time, spread = self.places["log_time"], self.places["log_spread"]
            rate, variance = np.log(np.maximum([1 - move[time], 1 + 2 * move[spread] - move[time]], 1e-3))
            moved[time], moved[spread] = theta[time] - rate, theta[spread] + (variance - rate) / 2
        return moved

    def unpenalised(self, theta: Array, record: Measurements | None = None) -> Evaluation:
        """The last is kept, since a search ends where the next step begins."""
        key = theta.tobytes(), record or self.record, self.scheme, self._filter, self.shifts.tobytes()
        if self._last is None or self._last[0] != key:
            self._last = key, super().__call__(theta, record)
        return self._last[1]

    def pilot(self, rows: int) -> Measurements:
        """The first rows, and short tracks from extreme samples, where the drift is otherwise open."""
        if rows >= len(record := self.record):
            return record
        blocks = np.array_split(np.arange(len(record) - _STRETCH), _BLOCKS)
        firsts = [
            own[pick(x[own[0] : own[-1] + 1])]
            for own in blocks
            for x in record.values.T
            for pick in (np.argmin, np.argmax)
        ]
        taken = np.append(np.arange(rows), np.add.outer(firsts, np.arange(_STRETCH)))
        waits = record.waits[taken]
        waits[rows::_STRETCH] = np.inf
        return Measurements(record.values[taken], waits, record.spans[taken])

    def within_the_data(self, records: Measurements) -> Measurements:
        """Simulated tracks begin anew after an extreme sample, where the guard would pass for a bias."""
        values, share = self.record.values, 4 * _OUTSIDE / len(self.record)
        guarded = np.isinf(self.plain.settings.walls) & (self.plain.steps.periods == 0)
        low, high = np.where(guarded, np.quantile(values, [share, 1 - share], axis=0), [[-np.inf], [np.inf]])
        beyond = ((records.values < low) | (records.values > high)).any(axis=1)
        return replace(records, waits=np.where(np.roll(beyond, 1), np.inf, records.waits))

    def functions(self, name: str) -> list[slice]:
        """The weights of each variable's `drift` or `shape`."""
        ends = np.linspace(self.places[name].start, self.places[name].stop, self.observed + 1, dtype=int)
        return [slice(a, b) for a, b in pairwise(ends.tolist())]

    def marked(self, *names: str) -> Mask:
        mask = np.zeros(self.size, bool)
        for name in self.places.keys() & set(names):
            mask[self.places[name]] = True
        return mask

    @cached_property
    def kernels(self) -> list[Kernels]:
        return catalogue(self.drift_space)

    def measurement(self, theta: Array) -> Observation:
        """How the signal was measured. To the filter, correlated errors are a part of the state."""
        if not self.description.correlated_errors:
            return self.observation(np.where(self.absent, 0, theta))
        time, size = (np.exp(theta[self.places[name]]) for name in ("error_time", "error_size"))
        return replace(self._stated, noise=size, noise_time=tuple(time.tolist()))

    def possible_bounds(self, theta: Array) -> Array:
        """Lower ones at which the noise may fade: those known, and zero if errors explain what lies below."""
        settings, least = self.plain.settings, self.record.values.min(axis=0)
        unseen = (-_STRAY * self.measurement(theta).noise < least) & (least < 0) & settings.open_bounds
        bounds = np.where(unseen & (self.plain.steps.periods == 0), 0, settings.limits[0])
        return np.where(np.isfinite(settings.walls[0]), -np.inf, bounds)

    def mirrors(self, model: Dynamics) -> Array:
        return np.array(self.family.limits)

    def evidence(self, found: Evaluation) -> float:
        """Laplace's approximation, from the penalised likelihood at its maximum.

        Each weight of a function has a fixed cost. Most are dropped later, and their own Occam factors would
        favour a description in which the data say little of them.
        """
        precision, weights = (
            found.information * np.outer(self.width, self.width),
            self.marked("drift", "shape"),
        )
        whole, block = (np.linalg.slogdet(own)[1] for own in (precision, precision[np.ix_(weights, weights)]))
        return float(found.log_likelihood - (whole - block) / 2 - _WEIGHT_COST * weights.sum())

    def adapt(self, theta: Array) -> None:
        self._theta = theta
        super().adapt(theta)
        self.shifts = 1e-7 * self.width

    def rescale(self, theta: Array, found: Evaluation, count: int) -> None:
        """Shorter steps, as a shape's weights nearly cancel where its noise fades."""
        super().rescale(theta, found, count)
        self.shifts = np.where(self.is_shape, np.minimum(self.shifts, 1e-8), self.shifts)

    def _hidden_spreads(self, parameters: Array) -> Array:
        """`(lane, hidden variable)`."""
        parts = [
            np.exp(parameters[:, self.places[name]])
            for name in ("log_spread", "error_size")
            if name in self.places
        ]
        return np.hstack([np.tile(self.rough.speed, (len(parameters), int("white" in self.places))), *parts])

    def _hidden_states(self, model: Dynamics) -> Array:
        spreads = self._hidden_spreads(self._theta[None])
        return spreads * np.random.default_rng(1).standard_normal((len(self.states), spreads.size))

    def _has_the_spread(self, theta: Array) -> bool:
        return not self._many_tracks or super()._has_the_spread(theta)

    def _priors(self, parameters: Array) -> Array:
        """Independent variables, unless there are enough tracks for their first samples to matter."""
        d, n = self.observed, self.family.dimension
        if n > d and self._many_tracks:
            some = self.states.reshape(-1, 2, n)[::4].reshape(-1, n)
            return priors(self.family, parameters, some, d, self.record.duration)
        moments, spreads = np.zeros((len(parameters), n, n + 1)), self._hidden_spreads(parameters)
        moments[:, :d, n] = self.centre[:d]
        moments[:, range(n), range(n)] = (
            np.hstack([np.tile(self.scales[:d], (len(spreads), 1)), spreads]) ** 2
        )
        if self.description.correlated_errors:
            moments[:, range(d), range(d)] += spreads**2
            moments[:, range(d), range(d, n)] = moments[:, range(d, n), range(d)] = spreads**2
        return moments

    @cached_property
    def _region(self) -> Region:
        """The box beyond which a member is pulled back. Its drift may turn outward where the data are few."""
        basis, n, values = self.drift_space.basis, self.family.dimension, self.record.values
        ends = np.array([basis.lower, basis.upper])
        ends[:, : self.observed] = np.quantile(values, [share := _OUTSIDE / len(values), 1 - share], axis=0)
        ends = np.where(basis.periodic, [[-1e100], [1e100]], ends)
        lower, upper = np.hstack([ends, np.tile([[-1e100], [1e100]], n - len(basis.periodic))])
        scale = np.append(self.drift_space.scale, self.rough.spread)[:n]
        return Region(
            lower, upper, np.append(self.drift_space.centre, np.zeros(n))[:n], np.diag(1 / scale), 1e100
        )

    def _dynamics(self, parameters: Array) -> Dynamics:
        drift, noise = self.family.at(parameters)
        names, region = tuple(map(str, range(self.family.dimension))), self._region
        limits = np.array(self.family.limits)
        limits[0, list(self.fading)] = list(self.fading.values())
        guarded = Guarded(drift, region, min(4 * self.rough.rate.max(), 1 / self.rough.step))
        return Dynamics(names, guarded, noise, region.centre, None, bounds_of(limits, names))
