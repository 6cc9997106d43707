"""Sums of weights in one fixed order, which has the same bits on any processor, compiled or not.

Left to regroup a sum, the compiler would choose an order by the width of the processor's vectors.
Here 32 totals grow side by side and are folded into one. Four totals take most of what remains,
and one takes the rest.
"""

from typing import Any

import numpy as np

from bninfer.arrays import Floats
from bninfer.jit.compile import compiled_as, step

# For each stage, how far apart the totals lie that are added in each of its folds.
_STAGES = ((8, 16, 4, 2, 1), (2, 1), ())


@step(builds="UniTuple(float64, 2)")
def _vector_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    from llvmlite import ir
    from numba.core import cgutils, types

    def vector(value: Any, rest: Any, width: int) -> Any:
        """`value` first, and then `rest` in every other place."""
        filled = ir.VectorType(value.type, width)([rest] * width)
        return builder.insert_element(filled, value, ir.IntType(32)(0))

    def shuffled(values: Any, places: list[int]) -> Any:
        mask = ir.VectorType(ir.IntType(32), len(places))(places)
        return builder.shuffle_vector(values, values, mask)

    def load(argument: int, start: Any, width: int) -> Any:
        kind = signature.args[argument]
        first = context.make_array(kind)(context, builder, arguments[argument]).data
        pointer = ir.VectorType(context.get_data_type(kind.dtype), width).as_pointer()
        return builder.load(builder.bitcast(builder.gep(first, [start]), pointer), align=1)

    lanes = context.cast(builder, arguments[1], signature.args[1], types.intp)
    done, sums = lanes.type(0), [ir.DoubleType()(0)] * 2
    for folds in _STAGES:
        width = 1 << len(folds)
        stop = builder.and_(lanes, lanes.type(-width))
        totals = [cgutils.alloca_once_value(builder, vector(total, 0, width)) for total in sums]
        with cgutils.for_range_slice(builder, done, stop, lanes.type(width)) as (start, _):
            weights = load(0, start, width)
            if len(arguments) == 3:
                weights = builder.fmul(weights, load(2, start, width))
            elif len(arguments) == 4:
                cells = shuffled(vector(arguments[3], 0, width), [0] * width)
                is_in = builder.icmp_unsigned("==", load(2, start, width), cells)
                weights = builder.select(is_in, weights, weights.type([0] * width))
            for total, terms in zip(totals, (weights, builder.fmul(weights, weights))):
                builder.store(builder.fadd(builder.load(total), terms), total)
        done, sums = stop, []
        for total in map(builder.load, totals):
            for distance in folds:
                total = builder.fadd(total, shuffled(total, [i ^ distance for i in range(width)]))
            sums.append(builder.extract_element(total, ir.IntType(32)(0)))
    return context.make_tuple(builder, signature.return_type, sums)


@compiled_as(_vector_code)
def sum_and_squares(weights: Floats, lanes: int, *more: Any) -> tuple[float, float]:
    """Of the first weights, in a contiguous array.

    Given `factors` too, of their products. Given `rows, cell`, of one integer type, of the weights
    whose row is the cell.
    """
    terms = weights[:lanes]
    if len(more) == 1:
        terms = terms * more[0][:lanes]
    elif more:
        terms = np.where(more[0][:lanes] == more[1], terms, 0.0)
    terms, done, sums = np.array([terms, terms * terms]), 0, np.zeros(2)
    for folds in _STAGES:
        width = 1 << len(folds)
        if (stop := lanes & -width) > done:
            terms[:, done] += sums
            totals = terms[:, done:stop].reshape(2, -1, width).cumsum(axis=1)[:, -1]
            for distance in folds:
                totals = totals + totals[:, np.arange(width) ^ distance]
            done, sums = stop, totals[:, 0]
    return sums[0], sums[1]


@step(_nrt=False)
def dot(first: Floats, second: Floats, lanes: int) -> float:
    return sum_and_squares(first, lanes, second)[0]
