"""Says in plain words what pydantic refuses, whether it came from a config, a command or a call."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import ValidationError

from ergodrift.errors import suggest

Location = tuple[int | str, ...]


def mistakes(
    error: ValidationError, keys_beside: Callable[[Location], Iterable[str]] | None = None
) -> list[str]:
    """One sentence for each wrong setting. With `keys_beside`, an unknown key gets a suggestion."""
    # A setting with several allowed forms fails once for each.
    faults: dict[str, list[Any]] = {}
    for fault in error.errors():
        faults.setdefault(_place(fault["loc"]), []).append(fault)
    return [
        f"{place}: " * bool(place) + _cause(own, keys_beside)
        for place, own in faults.items()
        # A fault within a setting shows which of its forms was meant.
        if not any(other.startswith((f"{place}.", f"{place}[")) for other in faults)
    ][:10]


def _place(location: Location) -> str:
    # Pydantic puts the member of a union that it tried into the location: a learner's method, or a type.
    parts = [part for k, part in enumerate(location) if (location[0], k) != ("learners", 2)]
    parts = [part for part in parts if not re.search(r"\[|^(constrained-)?(float|str|int)$", str(part))]
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).lstrip(".")


def _cause(faults: list[Any], keys_beside: Callable[[Location], Iterable[str]] | None) -> str:
    for fault in faults:
        if fault["type"] == "extra_forbidden" and keys_beside:
            return f"unknown key. {suggest(fault['loc'][-1], keys_beside(fault['loc']))}"
        if fault["type"] == "value_error":
            return str(fault["ctx"]["error"])
        if fault["type"] == "missing":
            return "this is missing."
    first, *others = dict.fromkeys(fault["msg"] for fault in faults)
    forms = [first.replace("Input", "this", 1), *(other.removeprefix("Input should be ") for other in others)]
    return f"{', or '.join(forms)}, not {str(faults[0]['input'])[:80]!r}."
