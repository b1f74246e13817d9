"""The two ways a request can fail. Each message names the place, the cause and the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A config, file or argument is wrong. Commands exit with status 2."""

    @staticmethod
    @contextmanager
    def at(place: str) -> Iterator[None]:
        """Put `place` before the message of any input error raised inside."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


class ComputationError(RuntimeError):
    """The input is valid, but the computation has no answer. Commands exit with status 1."""


class DivergenceError(ComputationError):
    """A simulated path left the range of finite numbers."""


class NoInvariantLawError(ComputationError):
    """The model does not settle, so it has no long-run statistics."""


class FitWarning(UserWarning):
    """A fitted model, or an answer from it, is in doubt."""


def suggest(word: object, known: Iterable[str]) -> str:
    """The remedy for an unknown word: its nearest match, or else the choices."""
    known = list(known)
    if near := get_close_matches(str(word), known, n=1):
        return f"Did you mean {near[0]!r}?"
    return f"Choose from: {', '.join(known[:30])}{', …' * (len(known) > 30)}."
