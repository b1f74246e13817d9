"""The terms of sparse polynomials, in the user's names and units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ergodrift.learn.auto.forms.space import Space
from ergodrift.models.notation import Notation, number, product
from ergodrift.models.parts import Array

# Powers are of the variable itself if its zero is within this many standard deviations of the data's mean.
_NEAR = 5.0
# A term below this share of the largest would be lost in their rounding.
_NEGLIGIBLE = 5e-4
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Monomials:
    """Products of powers of x − origin, and of harmonics for an angle."""

    names: Sequence[Notation]
    origin: Array
    scale: Array
    periods: Array

    @classmethod
    def about(
        cls, names: Sequence[Notation], centre: Array, scale: Array, periods: Array, centred: Array | bool
    ) -> "Monomials":
        """The origin is `centre` where `centred`, and otherwise only where zero is far away."""
        shifted = centred | ((periods == 0) & (np.abs(centre) > _NEAR * scale))
        return cls(
            names, np.where(shifted & (np.abs(centre) > _NEGLIGIBLE * scale), centre, 0.0), scale, periods
        )

    def in_space(self, space: Space, weights: Array) -> list[Notation]:
        """The terms that a function of the space needs."""
        sizes = np.linalg.solve(space.terms(self.origin)[space.sparse], weights[space.sparse])
        return self._kept(sizes, space.orders[space.sparse])

    def power(self, k: int, bound: float, exponent: float) -> Notation:
        base = replace(self, origin=np.full(len(self.names), bound))._shifted(k, 12)
        return base if exponent == 1 else base.within(f"@^{exponent:g}", f"@^{{{exponent:g}}}")

    def _kept(self, sizes: Array, orders: np.ndarray) -> list[Notation]:
        return [
            product([self._factor(k, order) for k, order in enumerate(own) if order])
            for own in orders[np.abs(sizes) > _NEGLIGIBLE * np.abs(sizes).max()].tolist()
        ]

    def _shifted(self, k: int, digits: int) -> Notation:
        if not (origin := self.origin[k]):
            return self.names[k]
        x, shift = self.names[k], number(abs(origin), digits)
        signs = "−-" if origin > 0 else "++"
        return Notation(f"({x.text} {signs[0]} {shift.text})", f"({x.latex} {signs[1]} {shift.latex})")

    def _factor(self, k: int, order: int) -> Notation:
        x = self._shifted(k, int(np.log10(abs(self.origin[k]) / self.scale[k] + _NEGLIGIBLE) + 4.5))
        if not self.periods[k]:
            return x if order == 1 else x.within("@" + str(order).translate(_SUPERSCRIPTS), f"@^{{{order}}}")
        name, pace = "sin" if order % 2 else "cos", number((order + 1) // 2 * 2 * np.pi / self.periods[k], 7)
        if pace.text == "1":
            return x.within(f"{name}@" if self.origin[k] else f"{name}(@)", rf"\{name} @")
        return product([pace, x]).within(f"{name}(@)", rf"\{name}(@)")
