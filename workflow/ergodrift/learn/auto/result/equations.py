"""Sparse models as equations in the user's names and units, in plain text and in LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ergodrift.learn.auto.forms.space import Space
from ergodrift.models.parts import Array

# Powers are of the variable itself if its zero is within this many standard deviations of the data's mean.
_NEAR = 5.0
# Three digits are printed, so a term below this share of the largest would be lost in their rounding.
_NEGLIGIBLE = 5e-4
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
)


class Written(NamedTuple):
    text: str
    latex: str


# A coefficient, and each variable's power or, for an angle, the order of its harmonic.
Polynomial = list[tuple[float, Sequence[int]]]
# None stands for a function that has no short formula, and an empty polynomial for zero.
Formula = Polynomial | Written | None


@dataclass(frozen=True)
class Writer:
    names: Sequence[str]
    origin: Array  # Powers are of x − origin.
    scale: Array
    periods: Array

    @classmethod
    def about(
        cls, names: Sequence[str], centre: Array, scale: Array, periods: Array, centred: bool
    ) -> "Writer":
        """The origin is `centre` if `centred`, and otherwise only where zero is far away."""
        shifted = centred | ((periods == 0) & (np.abs(centre) > _NEAR * scale))
        return cls(names, np.where(shifted, centre, 0.0), scale, periods)

    def expanded(self, space: Space, weights: Array) -> Polynomial:
        orders = space.orders[space.sparse]
        sizes = np.linalg.solve(space.terms(self.origin)[space.sparse], weights[space.sparse])
        units = np.where(self.periods > 0, 1, space.scale**orders).prod(axis=1)
        return list(zip(sizes / units, orders.tolist(), strict=True))

    def affine(self, row: Array, mean: Array) -> Polynomial:
        """row · (x − mean)."""
        orders = np.eye(len(row) + 1, dtype=int)[:, 1:].tolist()
        return list(zip([row @ (self.origin - mean), *row], orders, strict=True))

    def power(self, k: int, bound: float, size: float, exponent: float) -> Written:
        base, factor = replace(self, origin=np.full(len(self.names), bound))._factor(k, 1), _number(size)
        if f"{exponent:.3g}" == "1":
            return Written(f"{factor.text} {base.text}", rf"{factor.latex}\,{base.latex}")
        return Written(
            f"{factor.text} {base.text}^{exponent:.3g}", rf"{factor.latex}\,{base.latex}^{{{exponent:.3g}}}"
        )

    def system(
        self,
        drifts: Sequence[Polynomial],
        variances: Sequence[Formula],
        pairs: dict[tuple[int, int], Formula],
    ) -> dict[str, list[str]]:
        """Each variable's equation, then the size of each noise, then their correlations."""
        lines, noises = [], []
        for k, (drift, variance) in enumerate(zip(drifts, variances, strict=True)):
            x, b = self._name(k), self._sum(drift)
            text, latex = f"d{x.text} = ({b.text}) dt", rf"\mathrm{{d}}{x.latex} = ({b.latex})\,\mathrm{{d}}t"
            if not self._is_zero(variance):
                sigma, kick = Written(f"σ_{x.text}", rf"\sigma_{{{x.latex}}}"), self._kick(k)
                text, latex = f"{text} + {sigma.text} {kick.text}", rf"{latex} + {sigma.latex}\,{kick.latex}"
                noises.append(self._variance(sigma, variance))
            lines.append(Written(text, latex))
        for (i, j), correlation in pairs.items():
            if not self._is_zero(correlation):
                a, b, value = self._kick(j), self._kick(i), self._sum(correlation)
                latex = rf"\mathrm{{corr}}({a.latex}, {b.latex}) = {value.latex}"
                noises.append(Written(f"corr({a.text}, {b.text}) = {value.text}", latex))
        lines += noises
        return {"text": [line.text for line in lines], "latex": [line.latex for line in lines]}

    def _is_zero(self, formula: Formula) -> bool:
        return isinstance(formula, list) and not self.kept(formula)

    def _kick(self, k: int) -> Written:
        x = self._name(k)
        return Written(f"dW_{x.text}", rf"\mathrm{{d}}W_{{{x.latex}}}")

    def _variance(self, sigma: Written, variance: Formula) -> Written:
        value = self._sum(variance)
        text, latex = f"{sigma.text}² = {value.text}", f"{sigma.latex}^2 = {value.latex}"
        if not isinstance(variance, list) or any(any(orders) for _, orders in self.kept(variance)):
            return Written(f"{text}  (on the diagonal of σσᵀ)", latex)
        root = _number(np.sqrt(max(self.kept(variance)[0][0], 0)))
        return Written(
            f"{sigma.text} = {root.text},  {text}  (on the diagonal of σσᵀ)",
            rf"{sigma.latex} = {root.latex},\quad {latex}",
        )

    def kept(self, polynomial: Polynomial) -> Polynomial:
        reach = np.where(self.periods > 0, 1, self.scale)
        sizes = [abs(size) * (reach ** np.array(orders)).prod() for size, orders in polynomial]
        least = _NEGLIGIBLE * max(sizes, default=0)
        return [term for term, size in zip(polynomial, sizes, strict=True) if size > least]

    def _sum(self, polynomial: Formula) -> Written:
        if polynomial is None:
            return Written("a smooth function of the state", r"\text{a smooth function of the state}")
        if isinstance(polynomial, Written):
            return polynomial
        text = latex = ""
        for size, orders in self.kept(polynomial):
            factors = [self._factor(k, order) for k, order in enumerate(orders) if order]
            if (number := _number(abs(size))).text != "1" or not factors:
                factors.insert(0, number)
            text += (" − " if size < 0 else " + ") + " ".join(factor.text for factor in factors)
            latex += (" - " if size < 0 else " + ") + r"\,".join(factor.latex for factor in factors)
        return Written(*(line[1].strip("+") + line[3:] if line else "0" for line in (text, latex)))

    def _factor(self, k: int, order: int) -> Written:
        x = self._name(k)
        if abs(origin := self.origin[k]) > _NEGLIGIBLE * self.scale[k]:
            shift = _number(abs(origin), max(1, int(np.log10(abs(origin) / self.scale[k]) + 4.5)))
            signs = ("−", "-") if origin > 0 else ("+", "+")
            x = Written(f"({x.text} {signs[0]} {shift.text})", f"({x.latex} {signs[1]} {shift.latex})")
        if not self.periods[k]:
            power = str(order)
            return (
                x
                if order == 1
                else Written(x.text + power.translate(_SUPERSCRIPTS), f"{x.latex}^{{{power}}}")
            )
        name, pace = "sin" if order % 2 else "cos", f"{(order + 1) // 2 * 2 * np.pi / self.periods[k]:.5g}"
        if pace != "1":
            return Written(f"{name}({pace} {x.text})", rf"\{name}({pace}\,{x.latex})")
        return Written(f"{name} {x.text}", rf"\{name} {x.latex}")

    def _name(self, k: int) -> Written:
        name = self.names[k]
        plain = len(name) == 1 and name.isascii() and name.isalpha()
        return Written(name, name if plain else rf"\text{{{name.translate(_ESCAPES)}}}")


def _number(value: float, digits: int = 3) -> Written:
    text = f"{float(f'{value:.{digits}g}'):.{max(digits, 6)}g}"
    mantissa, _, exponent = text.partition("e")
    return Written(text, rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else text)
