"""A pilot run that finds a model's scales, from which every default of a long run follows."""

from dataclasses import dataclass

import numpy as np

from ergodrift.engine.ensemble import Ensemble, Seed
from ergodrift.engine.tables import tabulated
from ergodrift.errors import ComputationError, InputError, NoInvariantLawError
from ergodrift.models.dynamics import Dynamics, limits_of
from ergodrift.models.parts import Array, Field
from ergodrift.statistics.correlation import fading_lags
from ergodrift.statistics.lockstep import (
    RECORDS,
    averages_agree,
    drawn_in,
    ergodic_states,
    in_lockstep,
    varies,
)
from ergodrift.statistics.rates import rates, round_down
from ergodrift.statistics.steps import first_step, piloted, resolving_step

_PATHS, _RECORDS, _LAGS = 32, 1024, 64
# Long enough to see wells that are left once in a million steps, at a cost of milliseconds.
_FIRST_SPACING = 256
# From here on, an oscillation that has not faded is taken to last.
_CYCLE_SPACING = 4096
_MAX_WORK = 2**18
_FADED, _LOST = 0.1, 1e-15
# A chosen step times the model's pace. Extrapolation from two steps removes most of its bias.
_RESOLUTION = 0.1


@dataclass(frozen=True)
class Survey:
    """Scales of the channels: the variables, then any observables."""

    states: Array  # (sample, channel), nearly independent draws from the invariant law
    correlation_times: Array  # (channel,)
    burn_in: float
    dynamics: Dynamics
    # False if some correlation never fades, as that of a clock or a cycle without noise.
    mixes: bool = True

    @property
    def correlation_time(self) -> float:
        return float(self.correlation_times.max())

    @property
    def limits(self) -> Array:
        """`(2, channel)`: the bounds, or the ends of an angle's range. Observables have none."""
        dynamics, limits = self.dynamics, np.tile([[-np.inf], [np.inf]], self.states.shape[1])
        limits[:, : dynamics.dimension] = limits_of(dynamics.bounds | dynamics.periods, dynamics.variables)
        return limits

    def starts(self, paths: int, first_path: int = 0) -> Array:
        """Where a long run's paths begin. Without mixing, no two may follow the same orbit."""
        if self.mixes:
            return self.dynamics.start
        places, shares = (np.arange(first_path, first_path + paths) * np.sqrt([[2], [3]])) % 1
        some = self.states[(places * len(self.states)).astype(int)]
        return drawn_in(self.dynamics, some, self.states, 1e-3 * shares)


def survey(dynamics: Dynamics, step: float, seed: Seed = 0, observables: Field | None = None) -> Survey:
    """Lengthen a run until it is long against every correlation time, then look at ever finer scales."""
    ensemble = Ensemble([tabulated(dynamics)], step, _PATHS, seed, observables=observables, threads=1)
    spacing, trail = _FIRST_SPACING, []
    while True:
        began = ensemble.steps_taken
        window = ensemble.record(_RECORDS, (spacing, spacing))
        if not np.isfinite(window).all():
            raise ComputationError("an observable is not finite where the paths go. Check its formula.")
        trail.append((began + spacing * np.arange(_RECORDS), window.mean(axis=0)))
        lockstep = in_lockstep(dynamics, window, step)
        # The first half holds whatever is left of the transient.
        window = window[:, _RECORDS // 2 :]
        if (fading := _fading_lags(window)).max() <= _LAGS / 4 and not lockstep:
            break
        if 0 < (stiffness := rates(dynamics, window[:, -1]).stiffness) * step < _LOST:
            raise InputError(
                f"step: {step:g} is lost in rounding beside the model's time scale, {1 / stiffness:.3g}. "
                "Leave it out for the SDE itself."
            )
        if lockstep or (spacing >= _CYCLE_SPACING and averages_agree(window)):
            pilot = Ensemble([tabulated(dynamics)], step, _PATHS, seed, observables=observables, threads=1)
            pilot.restart(window[:, -1, : dynamics.dimension])
            if (cycling := ergodic_states(pilot, spacing, seed)) is not None:
                states, times = cycling.reshape(-1, ensemble.channels), _first_fading(pilot, spacing) * step
                return Survey(states, times, RECORDS * spacing * step, dynamics, mixes=False)
        if (spacing := 4 * spacing) * ensemble.cost > _MAX_WORK * 4:
            raise NoInvariantLawError(
                f"the paths had not settled by time {ensemble.steps_taken * step:.3g}. Either there is no "
                "invariant law (the drift does not confine, or the noise does not mix), or the step "
                f"{step:g} is far too short for the slowest motion."
            )
    states = window[:, ::2].reshape(-1, ensemble.channels)
    steps = fading * spacing
    while spacing > 1 and (coarse := steps < 4 * spacing).any():
        spacing //= 4
        steps = np.where(coarse, _fading_lags(ensemble.record(_RECORDS, (spacing, spacing))) * spacing, steps)
    times = np.maximum(steps / -np.log(_FADED), 1) * step
    clock, means = map(np.concatenate, zip(*trail, strict=True))
    near = (np.abs(means - states.mean(axis=0)) <= states.std(axis=0) + 1e-9 * np.abs(means)).all(axis=1)
    burn_in = (clock[near.argmax()] + _FIRST_SPACING) * step + 10 * times.max()
    return Survey(states, times, float(burn_in), dynamics)


def sampling_stride(correlation_time: float, step: float) -> int:
    """Steps between samples that are nearly independent, as the paper assumes. The cap bounds the cost."""
    return int(np.clip(correlation_time / step / 2, 1, 64))


def _first_fading(ensemble: Ensemble, longest: int) -> Array:
    """The steps after which each channel's autocorrelation first falls low. Coarse records would alias."""
    steps, spacing = np.zeros(ensemble.channels), 1
    while not steps.all() and spacing <= 4 * longest:
        curves = _autocorrelation(ensemble.record(_RECORDS, (spacing, spacing)), _LAGS)
        lags = np.maximum(np.ceil(fading_lags(np.arange(_LAGS), curves, _FADED)), 1)
        steps = np.where(steps > 0, steps, (curves < _FADED).any(axis=0) * lags * spacing)
        spacing *= 4
    return np.where(steps > 0, steps, _LAGS * longest)


def _autocorrelation(window: Array, lags: int) -> Array:
    """`(lag, channel)`. That of a constant channel is zero."""
    length, centred = window.shape[1], window - window.mean(axis=(0, 1))
    power = (np.abs(np.fft.rfft(centred, length + lags, axis=1)) ** 2).mean(axis=0)
    covariance = (
        np.fft.irfft(power, length + lags, axis=0)[:lags] / np.arange(length, length - lags, -1)[:, None]
    )
    return covariance / np.where(varies(window), covariance[0], np.inf)


def _fading_lags(window: Array) -> Array:
    """The lag after which each channel's autocorrelation stays faded."""
    return fading_lags(np.arange(_LAGS), _autocorrelation(window, _LAGS), _FADED, for_good=True)


def step_and_survey(
    dynamics: Dynamics, step: float | None, seed: Seed = 0, observables: Field | None = None
) -> tuple[float, Survey]:
    """The survey at `step` or, without one, at a round step whose bias is a few per cent."""
    if step:
        return step, survey(dynamics, step, seed, observables)

    def run(step: float) -> tuple[Survey, float]:
        found = survey(dynamics, step, seed, observables)
        # An oscillation is damped no faster than its correlation fades, whatever the local slopes say.
        local = rates(dynamics, found.states, step)._replace(damping=0)
        return found, resolving_step(local, _RESOLUTION, found.correlation_time, cap=50)

    first = round_down(first_step(dynamics, dynamics.start, _RESOLUTION))
    chosen = piloted(run, first, too_long=1.5, too_short=5)
    return chosen.step, chosen.result
