"""Sixteen float32 values in vector registers, for numba kernels.

Keeping the k smallest distances of sixteen queries in registers needs no branch and no store, but LLVM's vectoriser
does not find that form in a plain loop. These operations spell it out in portable IR, which LLVM maps to whatever
vector width the processor has. They do not check bounds. Numba does not see a change here as a reason to recompile
the cached kernels in `knn`: touch that file too.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

N_LANES = 16
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), N_LANES), ir.VectorType(ir.IntType(32), N_LANES)


class Lanes(types.Type):
    """The numba type of the vector."""


LANES = Lanes("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, _FLOATS)


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, N_LANES), None)
    single = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.Constant(_INTS, None))


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(N_LANES))]), _FLOATS.as_pointer())


def _holds_lanes(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """Row `row` of a C-ordered float32 array, taken as rows of `N_LANES`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return (LANES(array, types.intp), build) if _holds_lanes(array) else None


@intrinsic
def store(typing: Any, array: Any, row: Any, values: Any) -> Any:
    """The inverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return (types.void(array, types.intp, LANES), build) if _holds_lanes(array) else None


@intrinsic
def repeat(typing: Any, value: Any) -> Any:
    """`value` in every lane."""
    return LANES(types.float32), lambda context, builder, signature, args: _repeat(builder, args[0])


@intrinsic
def infinities(typing: Any, slots: Any) -> Any:
    """A tuple as long as the tuple `slots`, of vectors of the largest float."""
    kind = types.UniTuple(LANES, len(slots))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_tuple(builder, kind, [_repeat(builder, ir.FloatType()(2.0**127))] * len(slots))

    return kind(slots), build


@intrinsic
def add_square(typing: Any, total: Any, values: Any, value: Any) -> Any:
    """`total + (values - value) ** 2`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        difference = builder.fsub(args[1], _repeat(builder, args[2]))
        return builder.fadd(args[0], builder.fmul(difference, difference, flags=["contract"]), flags=["contract"])

    return LANES(LANES, LANES, types.float32), build


@intrinsic
def keep_smallest(typing: Any, smallest: Any, values: Any, label: Any) -> Any:
    """The sorted tuple `smallest` after offering it `values`, whose lowest bits are first set to `label`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.and_(builder.bitcast(args[1], _INTS), _repeat(builder, ir.IntType(32)(-2)))
        offered, kept = builder.bitcast(builder.or_(bits, _repeat(builder, args[2])), _FLOATS), []
        for slot in range(len(smallest)):
            held = builder.extract_value(args[0], slot)
            kept.append(builder.select(builder.fcmp_ordered("<", held, offered), held, offered))
            offered = builder.select(builder.fcmp_ordered(">", held, offered), held, offered)
        return context.make_tuple(builder, smallest, kept)

    return smallest(smallest, LANES, types.int32), build
