"""Reads printed equations, such as dx = (x − x³) dt + 0.7 dW, into the arguments of `SDE`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from ergodrift import arguments
from ergodrift.errors import InputError, suggest
from ergodrift.models.expressions import NAME, NUMBER, parse
from ergodrift.models.notation import DIFFERENTIAL, SMOOTH

MAX_CHARACTERS = 10**6
_NAME = NAME.pattern
# A line that begins in no such way continues the one before, as a terminal wraps it.
_BEGINNING = re.compile(r"\s*(\w+(\([\w, ]*\))?\s*=|[^≤∈]*[≤∈])")
_EQUATION = re.compile(rf"d({_NAME}) ?=(.*)")
_CORRELATION = re.compile(r"corr\((\w+), ?(\w+)\) ?=(.*)")
_BOUNDS = re.compile(rf"(?:([^≤]+)≤)? ?({_NAME}) ?(?:≤([^≤]+))?")
_PERIOD = re.compile(rf"({_NAME}) ?∈ ?\[([^,]+),([^,]+)\), periodic")
_VALUE = re.compile(rf" ?({_NAME})(\(0\))? ?=(.*)")
# The least share of a noise that is its own, so that a correlation of 1 divides by no zero.
_OWN_SHARE = 1e-12


def read_equations(lines: Sequence[str], **given: Any) -> dict[str, Any]:
    """`lines` is a text or a list of them. What is `given` overrides their values, bounds and start."""
    text = lines if isinstance(lines, str) else "\n".join(map(str, arguments.listed("equations", lines)))
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the equations have {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    rows: dict[str, dict[str, str]] = {}
    correlations: dict[frozenset[str], str] = {}
    found: dict[str, Any] = {"parameters": {}, "bounds": {}, "periods": {}, "start": {}}
    for line in _statements(text):
        with InputError.at(repr(line[:80])):
            if SMOOTH.text in line:
                raise InputError("its noise has no short formula. Write one, or use the saved model.")
            if (match := _EQUATION.fullmatch(line)) and DIFFERENTIAL.search(match[2]):
                _once(rows, match[1], _coefficients(match[2]))
            elif match := _CORRELATION.fullmatch(line):
                _once(correlations, frozenset(match.group(1, 2)), _bracketed(match[3]))
            elif match := _PERIOD.fullmatch(line):
                _once(found["periods"], match[1], [_constant(end) for end in match.group(2, 3)])
            elif "≤" in line and (match := _BOUNDS.fullmatch(line)):
                _once(found["bounds"], match[2], [end and _constant(end) for end in match.group(1, 3)])
            elif all(values := [_VALUE.fullmatch(part) for part in line.rstrip(",").split(",")]):
                for value in filter(None, values):
                    _once(found["start" if value[2] else "parameters"], value[1], value[3])
            else:
                raise InputError(
                    "this is no equation such as dx = -x dt + 0.7 dW, and no value such as a = 1."
                )
    if not rows:
        raise InputError("there is no equation. Give drift and noise, or a text such as dx = -x dt + 0.7 dW.")
    if found["start"].keys() - rows.keys() or 0 < len(found["start"]) < len(rows):
        raise InputError(f"give a start for each of {', '.join(rows)} and no other, or for none.")
    for key in "parameters", "start":
        found[key] = _evaluated(found[key], found["parameters"])
    for key in "parameters", "bounds", "periods":
        found[key] |= arguments.named(key, given.get(key), '{"x": …}')
    start = [found["start"][name] for name in rows] if found["start"] else None
    sources = list(dict.fromkeys(name for row in rows.values() for name in row if name != "dt"))
    for source in (source for source in sources if source[1:] in rows):
        raise InputError(f"{source} is the change of a variable. Write out its terms, or rename the noise.")
    mixing = _cholesky(sources, correlations, list(rows), found["parameters"])
    return found | {
        "variables": list(rows),
        "drift": [row.get("dt", "0") for row in rows.values()],
        "noise": [_mixed(row, mixing) for row in rows.values()],
        "start": start if given.get("start") is None else given["start"],
    }


def _statements(text: str) -> Iterator[str]:
    statements: list[list[str]] = []
    for line in text.splitlines():
        for k, part in enumerate(line.split(";")):
            if part.strip() and (k or _BEGINNING.match(part) or not statements):
                statements.append([])
            if statements:
                statements[-1] += part.split()
    return map(" ".join, statements)


def _once(entries: dict[Any, Any], key: Any, value: Any) -> None:
    if key in entries:
        raise InputError("it is given twice.")
    entries[key] = value


def _bracketed(text: str) -> str:
    """A lone number may carry its error without brackets."""
    return f"({text.strip()})"


def _constant(text: str, parameters: Mapping[str, float] | None = None, later: Sequence[str] = ()) -> float:
    if text.strip() == "?":
        raise InputError("the data did not determine a value that shows as ?. Put a number in its place.")
    if (value := parse(_bracketed(text), later, parameters or {}).constant) is None:
        raise InputError(f"{text.strip()!r}: a value may use only the parameters that are given before it.")
    return value


def _evaluated(texts: Mapping[str, str], parameters: Mapping[str, Any]) -> dict[str, float]:
    """`parameters` are numbers, or else the same `texts`."""
    values: dict[str, float] = {}
    for name, text in texts.items():
        known = values if texts is parameters else parameters
        values[name] = _constant(text, known, [own for own in parameters if own not in known])
    return values


def _coefficients(side: str) -> dict[str, str]:
    """What multiplies dt, and each dW."""
    *parts, rest = DIFFERENTIAL.split(side)
    terms = defaultdict(list)
    for k, (text, differential) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
        signed = re.fullmatch(r"([-+−–]?) ?(.*?)[*·×]?", text.strip())
        assert signed
        sign, factor = signed[1], signed[2].strip() or "1"
        if rest.strip() or (k and not sign) or _is_sum(factor):
            raise InputError("write each term as a product that ends in dt or dW, with any sum in brackets.")
        terms[differential].append(factor if sign in "+" else f"-{factor}")
    return {differential: _unbracketed(" + ".join(own)) for differential, own in terms.items()}


def _depths(text: str) -> list[int]:
    return list(accumulate((sign == "(") - (sign == ")") for sign in text))


def _is_sum(text: str) -> bool:
    text = re.sub(NUMBER, "0", text)
    outside = "".join(sign for sign, depth in zip(text, _depths(text), strict=True) if not depth)
    return bool(re.search(r"[\w)] ?[-+−–]", outside))


def _unbracketed(text: str) -> str:
    whole = text.startswith("(") and all(_depths(text)[:-1]) and not re.fullmatch(r"\([^()]*±[^()]*\)", text)
    return text[1:-1] if whole else text


def _cholesky(
    sources: list[str],
    correlations: Mapping[frozenset[str], str],
    variables: list[str],
    values: dict[str, float],
) -> dict[str, list[str]]:
    """Each dW as a mixture of independent ones. A correlation may depend on the state."""
    for pair in correlations:
        for name in pair - set(sources):
            raise InputError(f"corr: no equation has {name}. {suggest(name, sources)}")
        if len(pair) == 1:
            raise InputError("corr: name two different noises.")

    def folded(text: str) -> str:
        constant = parse(text, [*variables, *values], {}).constant
        return f"({text})" if constant is None else "0" if constant == 0 else f"({constant!r})"

    def less(start: str, left: list[str], right: list[str]) -> str:
        return start + "".join(f" - {a}*{b}" for a, b in zip(left, right, strict=False) if "0" not in (a, b))

    factor: dict[str, list[str]] = {}
    for source in sources:
        row: list[str] = []
        for other, above in factor.items():
            shared = less(correlations.get(frozenset([source, other]), "0"), row, above)
            row.append("0" if shared == "0" else folded(f"({shared})/{above[-1]}"))
        own = less("1", row, row)
        if (parse(own, variables, values).constant or 0) < -0.01:
            raise InputError(f"corr: no noises can have these correlations with {source}.")
        factor[source] = [*row, "1" if own == "1" else folded(f"sqrt(max({own}, {_OWN_SHARE}))")]
    return factor


def _mixed(row: Mapping[str, str], mixing: Mapping[str, list[str]]) -> list[str]:
    """A row of σ."""
    entries: list[list[str]] = [[] for _ in range(max(len(mixing), 1))]
    for source in filter(mixing.__contains__, row):
        for entry, share in zip(entries, mixing[source], strict=False):
            if share != "0":
                entry.append(row[source] if share == "1" else f"({row[source]})*{share}")
    return [" + ".join(entry) or "0" for entry in entries]
