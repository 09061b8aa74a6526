"""Nearest-neighbour kernels that work on sixteen queries at once, in vector registers.

Keeping the k smallest distances in registers needs no branch and no store, but LLVM's vectoriser does not find that
form in a plain loop. The intrinsics spell it out in portable IR, and check no bounds. They share this file with the
kernels because numba renews a cached kernel only when the kernel's own file changes.

A sample's label travels in the lowest bit of its squared distance, so that no indices need be kept. The number of
neighbours is given as the length of the tuple `slots`, which makes it a constant of the compiled code.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from napari_asm.core.arrays import Array
from napari_asm.core.compiled import compiled

Slots = tuple[int, ...]
N_LANES = 16
"""One AVX-512 register of float32, or two to four narrower ones."""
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


@compiled()
def _vote(nearest: Array, shares: Array) -> None:
    """Label 1's share of the votes exp(-d^2), from (k, N_LANES) sorted, labelled squared distances."""
    for lane in range(N_LANES):
        total, inside = np.float32(0), np.float32(0)
        for slot in range(len(nearest)):
            weight = np.exp(nearest[0, lane] - nearest[slot, lane])
            total += weight
            inside += weight * np.float32(np.float32(nearest[slot, lane]).view(np.int32) & 1)
        shares[lane] = inside / total


@compiled()
def classify(
    samples: Array, labels: Array, n_samples: Array, n_features: Array, queries: Array, slots: Slots, shares: Array
) -> None:
    """Fill `shares` (n_classifiers, n_blocks, N_LANES) with the probability of label 1, for several classifiers.

    Classifier c uses `samples[c, :n_samples[c], :n_features[c]]` on the blocks `queries[c]`.
    """
    nearest = np.empty((len(slots), N_LANES), np.float32)
    for c in range(len(samples)):
        own, own_labels, width = samples[c], labels[c], n_features[c]
        for block in range(queries.shape[1]):
            lanes, smallest = queries[c, block], infinities(slots)
            for sample in range(n_samples[c]):
                squares = repeat(0)
                for feature in range(width):
                    squares = add_square(squares, load(lanes, feature), own[sample, feature])
                smallest = keep_smallest(smallest, squares, own_labels[sample])
            for slot in range(len(slots)):
                store(nearest, slot, smallest[slot])
            _vote(nearest, shares[c, block])


@compiled()
def squared_distances(samples: Array, queries: Array, chosen: Array, squares: Array) -> None:
    """Fill `squares` (n_blocks, n_samples, N_LANES) from the `chosen` rows of (n_features, n_samples) samples."""
    for block in range(len(queries)):
        lanes, own = queries[block], squares[block]
        for sample in range(samples.shape[1]):
            total = repeat(0)
            for feature in chosen:
                total = add_square(total, load(lanes, feature), samples[feature, sample])
            store(own, sample, total)


@compiled()
def best_addition(
    samples: Array, labels: Array, queries: Array, truth: Array, squares: Array, errors: Array, slots: Slots
) -> tuple[int, Array]:
    """The feature whose term, added to `squares`, gives the least squared error, and its probabilities.

    `errors` starts at 0, or at infinity for a feature that is not on offer. The candidate with the least
    error so far always gets the next block, so the first to finish is the best and the others stop short.
    """
    nearest = np.empty((len(slots), N_LANES), np.float32)
    shares = np.empty((len(samples), len(queries), N_LANES), np.float32)
    done = np.zeros(len(samples), np.int64)
    while True:
        feature = 0
        for other in range(len(errors)):
            if errors[other] < errors[feature]:
                feature = other
        block = done[feature]
        if block == len(queries):
            return feature, shares[feature]
        lanes, smallest = load(queries[block], feature), infinities(slots)
        own, values = squares[block], samples[feature]
        for sample in range(len(values)):
            smallest = keep_smallest(smallest, add_square(load(own, sample), lanes, values[sample]), labels[sample])
        for slot in range(len(slots)):
            store(nearest, slot, smallest[slot])
        _vote(nearest, shares[feature, block])
        for lane in range(min(N_LANES, len(truth) - block * N_LANES)):
            errors[feature] += (shares[feature, block, lane] - truth[block * N_LANES + lane]) ** 2
        done[feature] += 1
