"""A candidate at its most probable parameters, and the search for the best of several."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from ergodrift.errors import InputError
from ergodrift.inference.likelihood import Evaluation
from ergodrift.inference.scoring import Information, maximise
from ergodrift.learn.auto.descriptions.candidate import Candidate
from ergodrift.learn.auto.descriptions.family import Description
from ergodrift.learn.auto.descriptions.prior import starts
from ergodrift.learn.auto.descriptions.whiteness import Whiteness
from ergodrift.models.parts import Array

# Rounds have this many rows, and four times as many each time, up to the last. Only close rivals go on.
# Both numbers shrink with the variables, since a pass costs about their fourth power.
_FIRST_ROWS, _MOST_ROWS, _CLOSE = 2**12, 2**17, 20.0
# By dimension: the starts of each candidate. With more variables it has one.
_STARTS = {1: 3, 2: 2}
# A variance is kept from this many standard errors.
_PRESENT = 3.0
# A search stops within this many squared standard errors, or after so many passes: at first, and later.
_ENOUGH, _PASSES = 0.5, (25, 8)
# The log-likelihood that the filter may lose for each squared change in log σ².
_SKEWED = 0.05
# A challenger goes on if it has gained this much log-likelihood on this share of the rows.
_PROMISING, _SHARE = 1.5, 1 / 8


class Entry(NamedTuple):
    candidate: Candidate
    theta: Array
    found: Evaluation | None = None

    @property
    def description(self) -> Description:
        return self.candidate.description

    @property
    def most_rows(self) -> int:
        return int(_MOST_ROWS / self.candidate.observed**2.5)

    @property
    def rows(self) -> int:
        """On which descriptions compete."""
        return min(len(self.candidate.record), self.most_rows)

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

        That law is the more skewed, the more the noise changes within a step.
        """
        own, record = self.candidate, self.candidate.record[: self.most_rows]
        states = np.tile(own.centre, (len(record), 1))
        states[:, : own.observed] = own.innovations(self.theta, record).predictions
        variances = np.linalg.diagonal(own.model(self.theta).diffusion(states))[:, : own.observed]
        changes = np.diff(np.log(variances + 0.02 * variances.mean(axis=0) + 1e-300), axis=0)
        return float(_SKEWED * (changes[np.isfinite(record.waits[1:])] ** 2).sum())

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
            scores = entry._scores()
            if scores[weakest := optional[scores[optional].argmin()]] >= _PRESENT:
                break
            entry = entry._replace(theta=own.without(weakest, entry.theta))
            entry = entry.improved(self.most_rows, _PASSES[0])
        return entry

    def with_doubtful_errors(self) -> list["Entry"]:
        """A copy, if it has measurement errors that are too weak to be kept and too strong to be ignored."""
        own = self.candidate
        scores = self._scores()[own.marked("error")] if self.found else np.zeros(0)
        if not ((scores > _PRESENT / 2) & (scores < _PRESENT)).any():
            return []
        return [Entry(Candidate(own.description, own.plain, own.record, own.rough), self.theta)]

    def _scores(self) -> Array:
        assert self.found
        return self.theta / (np.linalg.norm(Information.of(self.found.information).root(), axis=1) + 1e-300)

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


def most_probable(candidates: list[Candidate], holder: Entry | None = None) -> list[Entry]:
    """The best first, by successive halving. Starts that have reached one maximum go on as one.

    Those that show no promise against a `holder` are dropped, which may leave none.
    """
    d, length = candidates[0].observed, len(candidates[0].record)
    entries = [Entry(own, start) for own in candidates for start in islice(starts(own), _STARTS.get(d, 1))]
    rows, most = _FIRST_ROWS // d, entries[0].most_rows
    passes = max(_PASSES[0] // d, 12)
    while True:
        rows = rows if 2 * rows < min(length, most) else most
        entries = sorted(
            (entry.improved(rows, passes) for entry in entries), key=lambda entry: -entry.evidence
        )
        if holder and _SHARE * min(length, most) <= rows < most:
            least = holder.improved(rows, _PASSES[1]).log_likelihood + _PROMISING
            entries = [entry for entry in entries if entry.log_likelihood > least]
        if rows == most or not entries:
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
