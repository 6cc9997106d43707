"""Arithmetic on many tables at once. A table is an array `[cell, lane]`.

Lanes are innermost, so every inner loop is a plain run over lanes that LLVM vectorises. `index`
maps each cell of a table to a cell of a smaller one. Nothing here allocates, so numba's reference
counting is off.
"""

import math

import numpy as np

from bninfer.arrays import EMPTY, Array, Floats, Ints
from bninfer.jit.compile import step
from bninfer.jit.numbers import log


@step(_nrt=False)
def map_cells(
    index: Array, scope: Ints, extents: Ints, part: Ints, lengths: Ints, strides: Ints
) -> int:
    """Fill `index` for a table over `scope`, and return its number of cells.

    The smaller table is over `part`. `extents` and `lengths` give the two tables' axis lengths
    by variable; `strides` is scratch, all zeros before and after.
    """
    stride = 1
    for axis in range(len(part) - 1, -1, -1):
        strides[part[axis]] = stride
        stride *= lengths[part[axis]]
    index[0] = 0
    count = 1
    for axis in range(len(scope) - 1, -1, -1):
        variable = scope[axis]
        jump, later = strides[variable], index[count:]
        for cell in range(count * (extents[variable] - 1)):
            later[cell] = index[cell] + jump
        count *= extents[variable]
    for axis in range(len(part)):
        strides[part[axis]] = 0
    return count


@step(_nrt=False)
def fill(table: Floats, value: float) -> None:
    for cell in range(len(table)):
        for lane in range(table.shape[1]):
            table[cell, lane] = value


@step(_nrt=False)
def multiply(table: Floats, operand: Floats, index: Array, blank: bool) -> None:
    """Multiply by a table that differs by lane. A `blank` table stands for all ones."""
    for cell in range(len(table)):
        source = index[cell]
        if blank:
            for lane in range(table.shape[1]):
                table[cell, lane] = operand[source, lane]
        else:
            for lane in range(table.shape[1]):
                table[cell, lane] *= operand[source, lane]


@step(_nrt=False)
def multiply_alike(table: Floats, entries: Floats, index: Array, blank: bool) -> None:
    """Multiply by a table that is the same in every lane."""
    for cell in range(len(table)):
        entry = entries[index[cell]]
        if blank:
            for lane in range(table.shape[1]):
                table[cell, lane] = entry
        else:
            for lane in range(table.shape[1]):
                table[cell, lane] *= entry


@step(_nrt=False)
def gather(table: Floats, entries: Floats, index: Array, offsets: Array) -> None:
    """Copy into each lane the slice of `entries` at its own offset."""
    for cell in range(len(table)):
        shifted = entries[index[cell] :]
        for lane in range(table.shape[1]):
            table[cell, lane] = shifted[offsets[lane]]


@step(_nrt=False)
def project(table: Floats, sums: Floats, index: Array) -> None:
    """Sum a table onto a smaller one."""
    fill(sums, 0.0)
    for cell in range(len(table)):
        target = index[cell]
        for lane in range(table.shape[1]):
            sums[target, lane] += table[cell, lane]


@step(_nrt=False)
def observe_and_sum(table: Floats, sums: Floats, seen: Array) -> None:
    """Zero the cells whose last axis contradicts a lane's state in `seen`; sum that axis out."""
    size = len(table) // len(sums)
    for row in range(len(sums)):
        for state in range(size):
            cell, code = row * size + state, np.uint16(state)
            for lane in range(table.shape[1]):
                agrees = (seen[lane] == code) | (seen[lane] == EMPTY)
                entry = table[cell, lane] if agrees else 0.0
                table[cell, lane] = entry
                sums[row, lane] = entry + sums[row, lane] if state else entry


@step(_nrt=False)
def hugin_update(table: Floats, belief: Floats, ratios: Floats) -> None:
    """Divide a table by its sums over the last axis, then multiply by its separator's `belief`.

    The other way round, a small belief divided by a large sum could underflow.
    """
    size, lanes = len(table) // len(belief), table.shape[1]
    for row in range(len(belief)):
        first = row * size
        for lane in range(lanes):
            ratios[lane] = table[first, lane]
        for cell in range(first + 1, first + size):
            for lane in range(lanes):
                ratios[lane] += table[cell, lane]
        for lane in range(lanes):
            ratios[lane] = 1.0 / ratios[lane] if ratios[lane] > 0 else 0.0
        for cell in range(first, first + size):
            for lane in range(lanes):
                table[cell, lane] = table[cell, lane] * ratios[lane] * belief[row, lane]


@step(_nrt=False)
def _find_peaks(table: Floats, peaks: Floats, floor: float) -> None:
    for lane in range(table.shape[1]):
        peaks[lane] = floor
    for cell in range(len(table)):
        for lane in range(table.shape[1]):
            peaks[lane] = max(peaks[lane], table[cell, lane])


@step(_nrt=False)
def rescale(table: Floats, log_scales: Floats, peaks: Floats) -> float:
    """Make each lane's largest cell 1. Returns how many halvings below 1 the least one lies."""
    _find_peaks(table, peaks, 0.0)
    for lane in range(table.shape[1]):
        peaks[lane] = peaks[lane] if peaks[lane] > 0 else 1.0
        log_scales[lane] += math.log(peaks[lane])
    least = 1.0
    for cell in range(len(table)):
        for lane in range(table.shape[1]):
            table[cell, lane] /= peaks[lane]
            least = min(least, table[cell, lane] if table[cell, lane] > 0 else 1.0)
    return -math.log2(least)


@step(_nrt=False)
def add_logs(logs: Floats, table: Floats, is_log: bool) -> None:
    for cell in range(len(table)):
        for lane in range(table.shape[1]):
            logs[cell, lane] += table[cell, lane] if is_log else log(table[cell, lane])


@step(_nrt=False)
def sum_logs(logs: Floats, table: Floats, log_sums: Floats, peaks: Floats) -> None:
    """Sum out the last axis of `logs`. `table` gets their exponentials, scaled along that axis."""
    size = len(table) // len(log_sums)
    for row in range(len(log_sums)):
        _find_peaks(logs[row * size : (row + 1) * size], peaks, -1e300)
        for lane in range(table.shape[1]):
            total = 0.0
            for cell in range(row * size, (row + 1) * size):
                table[cell, lane] = math.exp(logs[cell, lane] - peaks[lane])
                total += table[cell, lane]
            log_sums[row, lane] = peaks[lane] + log(total)


@step(_nrt=False)
def leave_logs(logs: Floats, log_scales: Floats, peaks: Floats, most_span: float) -> float:
    """Like `rescale`, for logs, which become plain numbers if they span at most `most_span`.

    Returns their span, or infinity if they are still logs.
    """
    _find_peaks(logs, peaks, -1e300)
    least = 0.0
    for cell in range(len(logs)):
        for lane in range(logs.shape[1]):
            if logs[cell, lane] > -math.inf:
                least = min(least, logs[cell, lane] - peaks[lane])
    span = -least / math.log(2)
    if span > most_span:
        return math.inf
    for lane in range(logs.shape[1]):
        log_scales[lane] += peaks[lane]
        for cell in range(len(logs)):
            logs[cell, lane] = math.exp(logs[cell, lane] - peaks[lane])
    return span
