"""Mathematical expressions: parsed against an allowed list, and never evaluated as Python."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ergodrift.errors import InputError, suggest

MAX_LENGTH = 10_000
NAME = re.compile(r"[^\W\d]\w*")
NUMBER = r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_ASCII = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*"})
_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_POWER = re.compile("⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
# A printed coefficient, as in (1.02 ± 0.03).
_WITH_ERROR = re.compile(rf"\(\s*(?P<value>[-+]?{NUMBER})\s*±\s*{NUMBER}\s*\)")

CONSTANTS = {"pi": np.pi, "π": np.pi, "e": np.e}
_UNARY = "exp expm1 log log1p log10 sqrt cbrt abs sign sin cos tan sinh cosh tanh arcsin arccos arctan"
FUNCTIONS: dict[str, np.ufunc] = {name: getattr(np, name) for name in _UNARY.split()} | {
    "ln": np.log,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "min": np.minimum,
    "max": np.maximum,
}
_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal)
JUMPS = (*_COMPARISONS, np.sign)


class Variable(NamedTuple):
    column: int


class Expression(NamedTuple):
    """A formula in postfix order, with its constant parts folded."""

    program: tuple[float | Variable | np.ufunc, ...]

    @property
    def constant(self) -> float | None:
        return last if isinstance(last := self.program[-1], float) else None

    @property
    def is_affine(self) -> bool:
        return self.fold(lambda leaf: int(isinstance(leaf, Variable)), _degree) <= 1

    def __call__(self, x: Any, clip_roots: bool = False) -> Any:
        """The `(n, 1)` values at states `(n, d)`. With `clip_roots`, a root of a negative number is 0."""
        if self.constant is not None:
            return np.zeros_like(x[:, :1]) + self.constant
        return self.fold(
            lambda leaf: x[:, leaf.column : leaf.column + 1] if isinstance(leaf, Variable) else leaf,
            lambda function, arguments: _apply(function, arguments, clip_roots),
        )

    def fold(self, leaf: Callable[[Any], Any], node: Callable[[np.ufunc, list[Any]], Any]) -> Any:
        """Evaluate in any arithmetic: `leaf` takes a number or a variable, and `node` applies a function."""
        stack: list[Any] = []
        for item in self.program:
            if isinstance(item, np.ufunc):
                stack[-item.nin :] = [node(item, stack[-item.nin :])]
            else:
                stack.append(leaf(item))
        return stack[0]


def parse(text: str, variables: Sequence[str], parameters: Mapping[str, float]) -> Expression:
    """Read `text`, or raise an `InputError` that quotes it and names the fault."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"an expression has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    columns, tokens = _vocabulary(tuple(variables))
    symbols = CONSTANTS | dict(parameters) | columns
    program: list[Any] = []
    try:
        for item in _postfix(text, symbols, tokens):
            if isinstance(item, np.ufunc) and all(isinstance(a, float) for a in program[-item.nin :]):
                with np.errstate(all="ignore"):
                    program[-item.nin :] = [float(item(*program[-item.nin :]))]
            else:
                program.append(item)
            if isinstance(program[-1], float) and not np.isfinite(program[-1]):
                raise InputError("a constant in it is not a finite number.")
    except InputError as error:
        raise InputError(f"{text[:200]!r}: {error}") from None
    return Expression(tuple(program))


def as_ascii(text: str) -> str:
    """With the signs of a keyboard, so that x² becomes x^2."""
    return _POWER.sub(lambda power: f"^{power[0].translate(_DIGITS)}", text.translate(_ASCII))


def stem(name: str) -> str:
    """A column's name without its unit."""
    return re.split(r"\s+\(|\s*\[", name)[0]


def renamed(text: str, variables: Sequence[str], names: Sequence[str]) -> str:
    """The same formula in other names for the variables."""
    columns, tokens = _vocabulary(tuple(variables))
    return tokens.sub(lambda m: names[columns[m[0]].column] if m[0] in columns else m[0], as_ascii(text))


@lru_cache(maxsize=32)
def _vocabulary(variables: tuple[str, ...]) -> tuple[dict[str, Variable], re.Pattern[str]]:
    """The variables by each of their spellings, and a pattern that finds names and numbers.

    A file's column may be called `Nino3.4` or `level (m)`. A formula names it so, or without its unit.
    """
    plain = [name for name in variables if NAME.fullmatch(name)]
    stems = list(map(stem, variables))
    spellings = {own: i for i, own in enumerate(stems) if stems.count(own) == 1}
    spellings |= {name: i for i, name in enumerate(variables)}
    columns = {
        as_ascii(name): Variable(i)
        for name, i in spellings.items()
        if NAME.fullmatch(name) or (name.strip() and not _is_formula(name, plain))
    }
    odd = sorted((name for name in columns if not NAME.fullmatch(name)), key=len, reverse=True)
    names = "|".join([*(rf"{re.escape(name)}(?!\w)" for name in odd), NAME.pattern])
    return columns, re.compile(rf"(?P<name>{names})|{NUMBER}")


def _is_formula(text: str, variables: Sequence[str]) -> bool:
    """Beside a column `x`, one called `x-1` must not change what x-1 means."""
    try:
        parse(text, variables, {})
    except InputError:
        return False
    return True


def _postfix(text: str, symbols: Mapping[str, Any], tokens: re.Pattern[str]) -> Iterator[Any]:
    # Names become placeholders first, so that `lambda` or `in` can name a parameter.
    names: dict[str, str] = {}

    def hide(match: re.Match[str]) -> str:
        if not match["name"]:
            return f" {match[0]} "
        names[placeholder := f"n{len(names)}"] = match["name"]
        return f" {placeholder} "

    source = tokens.sub(hide, _WITH_ERROR.sub(r"(\g<value>)", as_ascii(text)))
    source = " ".join(source.replace("^", "**").replace("#", "?").split())
    try:
        pending: list[Any] = [ast.parse(source, mode="eval").body]
    except (RecursionError, MemoryError):
        raise InputError("it is nested too deeply. Simplify it.") from None
    except (SyntaxError, ValueError):
        raise InputError("this is not a formula. Check its brackets, and write products with *.") from None
    while pending:
        match node := pending.pop():
            case np.ufunc():
                yield node
            case ast.Constant(value=int() | float() as value):
                yield float(str(value))
            case ast.Name(id=placeholder):
                if (name := names[placeholder]) not in symbols:
                    raise InputError(f"unknown symbol {name!r}. {suggest(name, symbols)}")
                yield symbols[name] if isinstance(symbols[name], Variable) else float(symbols[name])
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                pending += [_OPERATORS[type(op)], operand]
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                pending += [_OPERATORS[type(op)], right, left]
            case ast.Call(ast.Name(id=placeholder), arguments, []):
                if (name := names[placeholder]) not in FUNCTIONS:
                    raise InputError(f"unknown function {name!r}. {suggest(name, FUNCTIONS)}")
                if len(arguments) != FUNCTIONS[name].nin:
                    raise InputError(f"{name} takes {FUNCTIONS[name].nin} argument(s), not {len(arguments)}.")
                pending += [FUNCTIONS[name], *reversed(arguments)]
            case _:
                raise InputError("only numbers, names, + - * / **, one comparison and functions are allowed.")


def _degree(function: np.ufunc, degrees: list[int]) -> int:
    """The polynomial degree, where 2 stands for anything that is not affine."""
    if function in (np.add, np.subtract, np.negative, np.positive):
        return max(degrees)
    if function is np.multiply or (function is np.divide and degrees[1] == 0):
        return min(2, sum(degrees))
    return 2


def _apply(function: np.ufunc, arguments: list[Any], clip_roots: bool) -> Any:
    if function in _COMPARISONS:
        return np.where(function(*arguments), 1.0, 0.0)
    if function is np.power and isinstance(power := arguments[1], float) and power.is_integer():
        return integer_power(arguments[0], int(power))
    if clip_roots and function in (np.sqrt, np.power):
        arguments = [np.maximum(arguments[0], 0.0), *arguments[1:]]
    return function(*arguments)


def integer_power(base: Any, exponent: int) -> Any:
    """By repeated squaring: fast, and defined for a negative base."""
    if exponent < 0:
        return 1.0 / integer_power(base, -exponent)
    result = base if exponent else np.zeros_like(base) + 1.0
    for bit in f"{exponent:b}"[1:]:
        result = result * result * base if bit == "1" else result * result
    return result
