"""A Numba type that holds one number for each of several paths, as a SIMD vector.

Step code that reads as scalar code then runs on many paths at once. Nothing is left to the
auto-vectoriser, and no arithmetic is reordered, so a path's values do not depend on the width.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, models, register_model

from ergodrift.engine import primitives

_INDEX = ir.IntType(32)
_ELEMENTS: dict[Any, Any] = {
    types.float64: ir.DoubleType(),
    types.uint64: ir.IntType(64),
    types.boolean: ir.IntType(1),
}


class Lanes(types.Type):
    def __init__(self, element: types.Type, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"Lanes({element}, {width})")

    @property
    def vector(self) -> ir.VectorType:
        return ir.VectorType(_ELEMENTS[self.element], self.width)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def columns_of(width: int) -> Any:
    """The primitive `columns_from(first)`: `width` columns in a row. All other vectors get that width."""
    lanes = Lanes(types.uint64, width)

    @intrinsic
    def columns_from(typing_context: Any, first: Any) -> Any:
        def emit(context: Any, builder: Any, given: Any, values: Any) -> Any:
            return builder.add(_broadcast(builder, values[0], lanes.vector), lanes.vector(list(range(width))))

        return lanes(types.int64), emit

    return columns_from


def _define(function: Any, emit: Callable[..., Any], typed: Callable[..., Any]) -> None:
    """Give `function` a vector form. `typed(lanes, *types)` returns the types of its result and arguments.

    `lanes` is the type of the last of the widest arguments. A scalar or a single lane is broadcast to it.
    """

    def widest(arguments: tuple[Any, ...]) -> Lanes | None:
        vectors = (a for a in reversed(arguments) if isinstance(a, Lanes))
        return max(vectors, key=lambda lanes: lanes.width, default=None)

    class Template(AbstractTemplate):
        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            lanes = widest(arguments)
            return None if lanes is None else signature(typed(lanes, *arguments)[0], *arguments)

    def lower(context: Any, builder: Any, given: Any, values: Any) -> Any:
        _, *wanted = typed(widest(given.args), *given.args)
        arguments = []
        for value, have, want in zip(values, given.args, wanted, strict=True):
            if isinstance(want, types.Array):
                value = context.make_array(have)(context, builder, value)
            elif isinstance(want, Lanes) and not isinstance(have, Lanes):
                value = _broadcast(builder, context.cast(builder, value, have, want.element), want.vector)
            elif isinstance(want, Lanes) and have.width < want.width:
                value = _broadcast(builder, builder.extract_element(value, _INDEX(0)), want.vector)
            arguments.append(value)
        result = emit(builder, *arguments)
        return context.get_dummy_value() if given.return_type is types.none else result

    infer_global(function)(Template)
    number, array = types.Number, types.Array
    for before in (), (number,), (array,), (number, number), (array, number):
        lower_builtin(function, *before, Lanes, types.VarArg(types.Any))(lower)


def _broadcast(builder: Any, scalar: Any, vector: ir.VectorType) -> Any:
    first = builder.insert_element(ir.Constant(vector, None), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INDEX, vector.count), None))


def _call(builder: Any, name: str, arguments: Any) -> Any:
    kind = ir.FunctionType(arguments[0].type, [a.type for a in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _llvm(name: str) -> Callable[..., Any]:
    return lambda builder, *values: _call(builder, f"llvm.{name}.v{values[0].type.count}f64", values)


def _lane_by_lane(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        result, prefix = values[0], "__nv_" * builder.module.triple.startswith("nvptx")
        for lane in map(_INDEX, range(result.type.count)):
            scalar = _call(builder, prefix + name, [builder.extract_element(value, lane) for value in values])
            result = builder.insert_element(result, scalar, lane)
        return result

    return emit


def _instruction(of_floats: str, of_integers: str = "", *first: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        name = of_floats if values[0].type.element == ir.DoubleType() else of_integers
        return getattr(builder, name)(*first, *values)

    return emit


def _absolute(builder: Any, x: Any) -> Any:
    bits = Lanes(types.uint64, x.type.count).vector
    return builder.bitcast(builder.and_(builder.bitcast(x, bits), bits([2**63 - 1] * bits.count)), x.type)


def _reinterpret(element: types.Type) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return (
        lambda builder, x: builder.bitcast(x, Lanes(element, x.type.count).vector),
        lambda lanes, _: (Lanes(element, lanes.width), lanes),
    )


def _address(builder: Any, array: Any, row: Any, column: Any, lane: int = 0) -> Any:
    start = builder.mul(row, builder.extract_value(array.shape, 1))
    return builder.gep(array.data, [builder.add(start, builder.extract_element(column, _INDEX(lane)))])


def _row(builder: Any, array: Any, row: Any, column: Any) -> Any:
    vector = ir.VectorType(ir.DoubleType(), column.type.count)
    return builder.bitcast(_address(builder, array, row, column), vector.as_pointer())


def _alignment(column: Any) -> int:
    return min(16, 8 * column.type.count)


def _items(builder: Any, array: Any, index: Any, like: Any) -> Any:
    vector = ir.VectorType(ir.DoubleType(), like.type.count)
    return builder.load(builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer()), align=8)


def _add_up(builder: Any, x: Any) -> Any:
    return reduce(builder.fadd, (builder.extract_element(x, _INDEX(k)) for k in range(x.type.count)))


def _tally(builder: Any, array: Any, rows: Any, column: Any) -> None:
    rows = builder.fptosi(rows, ir.VectorType(_INDEX, rows.type.count))
    for lane in range(rows.type.count):
        row = builder.zext(builder.extract_element(rows, _INDEX(lane)), ir.IntType(64))
        address = _address(builder, array, row, column, lane)
        builder.store(builder.fadd(builder.load(address), ir.DoubleType()(1)), address)


def _four_items(builder: Any, array: Any, start: Any, index: Any) -> Any:
    """Each lane loads two pairs, and neighbouring lanes swap halves. That is quicker than four gathers."""
    width = index.type.count
    places = builder.fptosi(index, ir.VectorType(_INDEX, width))
    data, pair = builder.gep(array.data, [start]), ir.VectorType(ir.DoubleType(), 2).as_pointer()

    def pick(a: Any, b: Any, chosen: Sequence[int]) -> Any:
        return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, len(chosen))(list(chosen)))

    def pairs(lanes: range, which: int) -> Any:
        if len(lanes) > 1:
            middle = len(lanes) // 2
            return pick(pairs(lanes[:middle], which), pairs(lanes[middle:], which), range(4 * middle))
        address = builder.gep(data, [builder.extract_element(places, _INDEX(lanes[0]))])
        return builder.load(builder.gep(builder.bitcast(address, pair), [_INDEX(which)]), align=8)

    items = []
    for which in 0, 1:
        even, odd = pairs(range(0, width, 2), which), pairs(range(min(1, width - 1), width, 2), which)
        items += [
            pick(even, odd, [lane + k + lane % 2 * (width - 1) for lane in range(width)]) for k in (0, 1)
        ]
    return cgutils.pack_array(builder, items)


def _alike(lanes: Lanes, *arguments: Any) -> tuple[Any, ...]:
    return (lanes,) * (1 + len(arguments))


def _comparison(lanes: Lanes, *_: Any) -> tuple[Any, ...]:
    return Lanes(types.boolean, lanes.width), lanes, lanes


def _floats(lanes: Lanes) -> Lanes:
    return Lanes(types.float64, lanes.width)


_ELEMENTWISE = {
    operator.add: _instruction("fadd", "add"),
    operator.sub: _instruction("fsub", "sub"),
    operator.mul: _instruction("fmul", "mul"),
    operator.truediv: _instruction("fdiv"),
    # The GPU compiler has neither fneg nor a vector fabs.
    operator.neg: lambda builder, x: builder.fsub(x.type([-0.0] * x.type.count), x),
    operator.and_: _instruction("", "and_"),
    operator.or_: _instruction("", "or_"),
    operator.xor: _instruction("", "xor"),
    operator.lshift: _instruction("", "shl"),
    operator.rshift: _instruction("", "lshr"),
    abs: _absolute,
    primitives.fma: _llvm("fmuladd"),
    primitives.sqrt: _llvm("sqrt"),
    **{function: _lane_by_lane(name) for name, function in primitives.LIBM.items()},
}
for _function, _emit in _ELEMENTWISE.items():
    _define(_function, _emit, _alike)
for _function, _symbol in {operator.lt: "<", operator.le: "<=", operator.eq: "=="}.items():
    _define(_function, _instruction("fcmp_ordered", "icmp_unsigned", _symbol), _comparison)
_define(primitives.as_bits, *_reinterpret(types.uint64))
_define(primitives.as_float, *_reinterpret(types.float64))
_define(primitives.where, ir.IRBuilder.select, lambda v, mask, *_: (_floats(v), mask, _floats(v), _floats(v)))
_define(
    primitives.spread,
    lambda builder, value, _: value,
    lambda v, number, like: (Lanes(number, v.width), Lanes(number, v.width), like),
)
_define(
    primitives.load,
    lambda builder, *place: builder.load(_row(builder, *place), align=_alignment(place[2])),
    lambda v, *place: (_floats(v), *place),
)
_define(
    primitives.store,
    lambda builder, *place: builder.store(place[3], _row(builder, *place[:3]), align=_alignment(place[2])),
    lambda v, *place: (types.none, *place[:3], _floats(v)),
)
_define(primitives.items, _items, lambda v, *place: (_floats(v), *place))
_define(primitives.add_up, _add_up, lambda v, _: (v.element, v))
_define(primitives.four_items, _four_items, lambda v, *place: (types.UniTuple(v, 4), *place))
_define(primitives.tally, _tally, lambda _, *place: (types.none, *place))
