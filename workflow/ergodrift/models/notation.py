"""Equations as they are printed, in plain text and in LaTeX. `models.pasted` reads the text back."""

import re
from collections.abc import Mapping, Sequence
from math import floor, inf, isfinite, log10
from typing import NamedTuple

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.expressions import NAME, as_ascii, stem

DIFFERENTIAL = re.compile(r"\b(dt|dW\w*)\b")
_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
)


class Notation(NamedTuple):
    text: str
    latex: str

    def within(self, text: str, latex: str | None = None) -> "Notation":
        """In place of the @ of each template."""
        return Notation(text.replace("@", self.text), (latex or text).replace("@", self.latex))

    @classmethod
    def verbatim(cls, text: str) -> "Notation":
        return cls(text, rf"\text{{{text.translate(_ESCAPES)}}}")


SMOOTH = Notation.verbatim("a smooth function of the state")


def joined(parts: Sequence[Notation], text: str, latex: str | None = None) -> Notation:
    return Notation(text.join(p.text for p in parts), (latex or text).join(p.latex for p in parts))


def product(factors: Sequence[Notation]) -> Notation:
    return joined([factor for factor in factors if factor.text], "·", r"\,")


def symbols(variables: Sequence[str]) -> list[Notation]:
    """The text has names that `SDE` takes: `Nino3.4` becomes `Nino3_4`, and `level (m)` becomes `level`."""
    taken, found = set(filter(_is_plain, variables)), []
    for name in variables:
        plain = name
        if not _is_plain(name):
            plain = re.sub(r"\W+", "_", as_ascii(stem(name))).strip("_")
            plain = plain if _is_plain(plain) else f"x{plain}"
            while plain in taken:
                plain += "_"
            taken.add(plain)
        letter = len(name) == 1 and name.isascii() and name.isalpha()
        found.append(Notation(plain, name if letter else Notation.verbatim(name).latex))
    return found


def _is_plain(name: str) -> bool:
    return bool(NAME.fullmatch(as_ascii(name))) and not DIFFERENTIAL.fullmatch(name)


def number(value: float, digits: int = 3) -> Notation:
    text = f"{float(f'{value:.{digits}g}'):.{max(digits, 6)}g}"
    mantissa, _, exponent = text.partition("e")
    return Notation(text, rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else text)


def with_error(value: float, error: float, resolution: float = inf) -> Notation:
    """Both to the second digit of the error, or to `resolution` if that is finer."""
    top = floor(log10(max(abs(value), error)))
    last = max(floor(log10(min(error / 10, resolution))), top - 15)
    power = top if last < -6 or top > 5 else 0
    a, b = (f"{round(x, -last) / 10.0**power:.{max(power - last, 0)}f}" for x in (value, error))
    if power:
        return Notation(
            f"{a}e{power} ± {b}e{power}", rf"{a} \times 10^{{{power}}} \pm {b} \times 10^{{{power}}}"
        )
    return Notation(f"{a} ± {b}", rf"{a} \pm {b}")


def domain(
    names: Sequence[Notation],
    model: Dynamics,
    periods: Mapping[str, tuple[float, float]],
    digits: int,
) -> list[Notation]:
    """The bounds, the range of each angle, and the start to so many `digits`, if any."""
    lines, by_name = [], dict(zip(model.variables, names, strict=True))
    for name, (low, high) in model.bounds.items():
        ends = [None if end is None else number(end, 12) for end in (low, high)]
        lines.append(joined(list(filter(None, [ends[0], by_name[name], ends[1]])), " ≤ ", r" \le "))
    for name, period in periods.items():
        turn = joined([number(end, 12) for end in period], ", ").within(
            "[@), periodic", r"[@)\text{, periodic}"
        )
        lines.append(joined([by_name[name], turn], " ∈ ", r" \in "))
    if digits:
        starts = (
            joined([x.within("@(0)"), number(at, digits)], " = ")
            for x, at in zip(names, model.start, strict=True)
        )
        lines.append(joined(list(starts), ", ", r",\quad "))
    return lines


def written_lines(model: Dynamics) -> list[str]:
    """Of a model that has its `equation`. A parameter that the data do not determine shows as ?."""
    assert model.equation
    found = model.fit and model.fit.estimates
    errors = dict(zip(found.names, found.standard_error, strict=True)) if found else {}

    def shown(name: str, value: float) -> str:
        if not isfinite(error := errors.get(name, 0.0)):
            return "?"
        return with_error(value, error).text if error else repr(float(value)).removesuffix(".0")

    values = ", ".join(f"{name} = {shown(name, value)}" for name, value in model.equation.parameters.items())
    rest = domain(
        symbols(model.variables), model, model.periods, int(model.start.any()) * (6 if model.fit else 15)
    )
    return [*model.equation.lines(model.variables), *filter(None, [values]), *(line.text for line in rest)]


def equations(model: Dynamics) -> list[str]:
    """There are none for a learned drift that has no short formula."""
    return written_lines(model) if model.equation else list(model.fit.summary.equations if model.fit else ())
