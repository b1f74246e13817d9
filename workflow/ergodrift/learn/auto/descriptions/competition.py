"""Tries richer descriptions of a record until one leaves white innovations, and keeps the most probable."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from ergodrift.errors import InputError
from ergodrift.inference.likelihood import Evaluation
from ergodrift.inference.measurements import Measurements
from ergodrift.inference.scoring import Information, maximise
from ergodrift.learn.auto.descriptions.candidate import Candidate
from ergodrift.learn.auto.descriptions.family import HIDDEN, Description
from ergodrift.learn.auto.descriptions.prior import starts
from ergodrift.learn.auto.descriptions.scales import Scales
from ergodrift.learn.auto.descriptions.whiteness import Whiteness
from ergodrift.learn.auto.fitting.estimate import Estimate
from ergodrift.learn.auto.record.walls import blurred_walls
from ergodrift.models.parts import Array

# The log-likelihood for each sample that a Gaussian filter may lose at a true wall, against a steep drift.
_FOLDED = 0.01
# It loses this much for each squared change in the logarithm of the noise's variance, and in any case.
_SKEWED, _BENT = 0.05, 1.5e-4
# Rounds have this many rows, and four times as many each time, up to the last. Only close rivals go on.
# Both numbers shrink with the variables, since a pass costs about their fourth power.
_FIRST_ROWS, _MOST_ROWS, _CLOSE = 2**12, 2**17, 20.0
# With more variables, hidden ones get one start, and are tried only for memory that matters.
_FEW = 2
# A variance is kept from this many standard errors.
_PRESENT = 3.0
# Within this much evidence a description is a rival, and one without memory replaces one with it.
_TIE = 3.0
_LONG_GAP = 12  # steps
# A search stops within this many squared standard errors, or after so many passes: at first, and later.
_ENOUGH, _PASSES = 0.5, (25, 8)


class Entry(NamedTuple):
    candidate: Candidate
    theta: Array
    found: Evaluation | None = None

    @property
    def most_rows(self) -> int:
        return int(_MOST_ROWS / self.candidate.observed**2.5)

    @property
    def evidence(self) -> float:
        own = self.candidate
        return -np.inf if self.found is None else own.evidence(self.found) - own.description.cost

    @property
    def log_likelihood(self) -> float:
        return self.found.log_likelihood if self.found else -np.inf

    @property
    def closure_error(self) -> float:
        """The evidence that a needless hidden variable can gain, by mending the filter's Gaussian law.

        A bent drift skews that law a little, and a noise that changes within a step skews it much.
        """
        own, record = self.candidate, self.candidate.record[: self.most_rows]
        states = np.tile(own.centre, (len(record), 1))
        states[:, : own.observed] = own.innovations(self.theta, record).predictions
        variances = np.linalg.diagonal(own.model(self.theta).diffusion(states))[:, : own.observed]
        changes = np.diff(np.log(variances + 0.02 * variances.mean(axis=0) + 1e-300), axis=0)
        return float(_SKEWED * (changes[np.isfinite(record.waits[1:])] ** 2).sum() + _BENT * len(record))

    def improved(self, rows: int, passes: int) -> "Entry":
        self.candidate.adapt(self.theta)
        try:
            theta, found, _ = maximise(
                self.candidate, self.theta, self.candidate.pilot(rows), _ENOUGH, passes
            )
        except InputError:  # The likelihood is not finite there.
            return Entry(self.candidate, self.theta)
        return Entry(self.candidate, theta, found)

    def pruned(self) -> "Entry":
        """Without the variances that the data do not show, the weakest first."""
        own, entry = self.candidate, self
        while entry.found and (optional := np.flatnonzero(own.is_optional & ~own.absent)).size:
            scores = entry.theta / np.linalg.norm(Information.of(entry.found.information).root(), axis=1)
            if scores[weakest := optional[scores[optional].argmin()]] >= _PRESENT:
                break
            entry = entry._replace(theta=own.without(weakest, entry.theta))
            entry = entry.improved(self.most_rows, _PASSES[0])
        return entry

    @property
    def is_plain(self) -> bool:
        """Whether the samples are the state itself."""
        return (
            self.candidate.description == Description()
            and not self.candidate.measurement(self.theta).noise.any()
        )

    @property
    def is_resolved(self) -> bool:
        """Whether any forcing lasts a step or longer."""
        own = self.candidate
        return bool((self.theta[own.marked("log_time")] > np.log(own.rough.step)).all())

    @property
    def whiteness(self) -> Whiteness:
        own, record = self.candidate, self.candidate.record[:_MOST_ROWS]
        own.adapt(self.theta)
        found, later = own.innovations(self.theta, record), np.isfinite(record.waits)
        if not np.isfinite(found.scores).all():
            return Whiteness(0.0, 1.0)
        follows = np.roll(later, 1)[later]
        return Whiteness.of(found.scores[later], follows, own.noise_space, found.predictions[later])


class Outcome(NamedTuple):
    winner: Entry
    whiteness: Whiteness
    rivals: list[Entry]  # With other hidden variables, and nearly as probable.


def compete(plain: Estimate, stride: int) -> Outcome | None:
    """On every `stride`-th sample. None if no description has a likelihood."""
    steps = plain.steps
    record = Measurements.of(steps.record.kept(np.arange(len(steps.record)) % stride == 0))
    # Across a long gap a nonlinear prediction says little, and costs much.
    record = replace(
        record, waits=np.where(record.waits > _LONG_GAP * stride * steps.step, np.inf, record.waits)
    )
    scales = Scales.of(steps, plain.coefficients.drift_space.scale)
    scales = scales._replace(step=stride * scales.step)
    best: Entry | None = None
    tried: list[Entry] = []
    tiers, whiteness, margin = _tiers(plain, stride), Whiteness(0.0, 1.0), 0.0
    for tier in tiers:
        if not (descriptions := [own for own in tier if _is_worth_a_try(own, plain, whiteness, margin)]):
            continue
        entries = _most_probable([Candidate(own, plain, record, scales) for own in descriptions])
        if not tried and (walled := _with_walls(entries[0])):
            entries, plain = [walled], walled.candidate.plain
            tiers[1:] = _tiers(plain, stride)[1:]
        tried, found = tried + entries, entries[0]
        lead, own = (
            found.evidence - (best.evidence if best else np.finfo(float).min),
            found.candidate.description,
        )
        if lead > margin * own.has_hidden or (lead > -_TIE and whiteness.memory and found.whiteness.holds):
            best, whiteness = found, found.whiteness
            margin = best.closure_error if whiteness.holds else 0.0
            if own.memory != "none" and _may_be_averaged(plain, stride) and not own.exposure:
                tiers.append([own._replace(exposure=1.0)])
    if best is None:
        return None
    rivals = _rivals(best, tried, margin)
    if (
        len(record) > (best := best.pruned()).most_rows
    ):  # The rest may reach states that leave the drift open.
        best = best.improved(len(record), 3)
    return Outcome(best, whiteness, rivals) if best.found else None


def _is_worth_a_try(own: Description, plain: Estimate, whiteness: Whiteness, margin: float) -> bool:
    """Beside a description that leaves this `whiteness`."""
    # At a wall even right innovations are not quite white.
    if plain.steps.dimension > _FEW or plain.has_walls:
        return bool(whiteness.memory)
    if not whiteness.holds:
        return True
    # A nonlinear drift can hide a forcing or correlated errors from the test, and errors can hide a mean.
    return plain.steps.dimension == 1 and (
        own.memory != "second-order" and not own.exposure if own.has_hidden else margin > _TIE
    )


def _rivals(best: Entry, tried: list[Entry], margin: float) -> list[Entry]:
    """The best with a forcing, with correlated errors and with means. A forcing stands for inertia too."""
    own, found = best.candidate.description, {}
    for entry in sorted(tried, key=lambda entry: entry.evidence):
        other, lead = entry.candidate.description, entry.evidence - best.evidence
        if other.correlated_errors > own.correlated_errors or own.memory == "none" != other.memory:
            # A part that the data do not show at all loses only its prior odds.
            if lead > margin - _TIE and entry.log_likelihood > tried[0].log_likelihood + margin + _TIE:
                found[other.memory != "none", other.correlated_errors] = entry
        elif (
            other.exposure > own.exposure and min(margin + lead, margin - _TIE) > 0 and entry.whiteness.holds
        ):
            found[False, False] = entry
    return [entry.pruned() for entry in found.values()]


def _with_walls(entry: Entry) -> Entry | None:
    """The same description with walls that its measurement errors blur, unless that fits far worse."""
    own, plain = entry.candidate, entry.candidate.plain
    if not (entry.found and plain.settings.open_bounds and own.description.memory == "none"):
        return None
    taken = np.isfinite(plain.settings.limits) | np.isfinite(own.measurement(entry.theta).limits)
    model, errors = own.model(entry.theta), own.measurement(entry.theta).noise
    walls = blurred_walls(plain.steps, errors, lambda x: np.linalg.diagonal(model.diffusion(x)), taken)
    if not (new := np.isfinite(walls)).any():
        return None
    limits, walls = (np.where(new, walls, old) for old in (plain.settings.limits, plain.settings.walls))
    settings = replace(plain.settings, limits=(limits[0], limits[1]), walls=walls)
    other = _most_probable(
        [Candidate(own.description, replace(plain, settings=settings), own.record, own.rough)]
    )[0]
    return (
        other if other.evidence > entry.evidence - _FOLDED * min(len(own.record), entry.most_rows) else None
    )


def _tiers(plain: Estimate, stride: int) -> list[list[Description]]:
    """Those that the options allow, the simplest first. Each may have white errors as well."""
    options = plain.settings.options
    exposure = 0.0 if options.exposure == "auto" else options.exposure
    tiers = [[Description("none", exposure)], [Description("none", 1.0)] * _may_be_averaged(plain, stride)]
    # Samples that were thinned to get past a record's smoothness say little of velocities.
    kinds = HIDDEN[:1] if options.memory == "auto" and stride > 1 else HIDDEN
    hidden = [Description(own, exposure) for own in kinds if options.memory in ("auto", own)]
    if options.measurement_noise == options.memory == "auto" and not (exposure or plain.has_walls):
        hidden += [Description(correlated_errors=True)] * (plain.steps.dimension <= _FEW)
    return list(filter(None, [*tiers * (options.memory in ("auto", "none")), hidden]))


def _may_be_averaged(plain: Estimate, stride: int) -> bool:
    """Only neighbouring samples show an exposure."""
    return plain.settings.options.exposure == "auto" and stride == 1


def _most_probable(candidates: list[Candidate]) -> list[Entry]:
    """The best first, by successive halving. Starts that have reached one maximum go on as one."""
    d, length = candidates[0].observed, len(candidates[0].record)
    count = None if d == 1 else 1 + (d <= _FEW)
    entries = [Entry(own, start) for own in candidates for start in islice(starts(own), count)]
    rows, most = _FIRST_ROWS // d, entries[0].most_rows
    passes = max(_PASSES[0] // d, 12)
    while True:
        rows = rows if 2 * rows < min(length, most) else most
        entries = sorted(
            (entry.improved(rows, passes) for entry in entries), key=lambda entry: -entry.evidence
        )
        if rows == most:
            return entries
        close = [entry for entry in entries[1:] if entry.evidence > entries[0].evidence - _CLOSE]
        entries, rows, passes = entries[:1], 4 * rows, _PASSES[1]
        for entry in close:
            if not any(_is_same(entry, other) for other in entries):
                entries.append(entry)


def _is_same(entry: Entry, other: Entry) -> bool:
    if entry.candidate is not other.candidate or other.found is None:
        return False
    gap = entry.theta - other.theta
    return bool(gap @ other.found.information @ gap < 4)
