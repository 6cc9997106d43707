"""Adding samples to a tally whose size does not depend on their number.

`moments[:, cell]` holds the sums of `w f`, `w^2 f` and `w^2 f^2`, where `w` is a sample's weight
and `f` what it says of the cell: 0 or 1, or a probability. In the last column `f` is always 1.
"""

from typing import NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import step
from bninfer.jit.lanes import count_of, each_lane, union_of
from bninfer.jit.numbers import squared
from bninfer.jit.sums import sum_and_squares
from bninfer.strategies.sampling.lookup import Scopes, exp_of_nonpositive, lane_step, locate

# Up to here, one pass for each cell that occurs beats adding to cells one lane at a time.
# The cells that occur are the bits of a 32-bit number, so it cannot be larger.
_MOST_CELLS_SCANNED = 32


class Cells(NamedTuple):
    """What to tally: the joint states of group `g` are the cells from `starts[g]` on."""

    groups: Scopes
    starts: Ints


class Sums(NamedTuple):
    """Weights are held relative to the largest so far, whose log is `log_scale[0]`."""

    moments: Floats
    log_scale: Floats
    heaviest: Floats  # the largest log weights, as a heap with the least of them first


@step(_nrt=False)
def weigh(sums: Sums, log_weights: Floats, lanes: int, weights: Floats) -> None:
    """Turn log weights into `weights` on the tally's scale, and add them to its totals."""
    largest = sums.log_scale[0]
    for lane in range(lanes):
        if log_weights[lane] > sums.heaviest[0]:
            _replace_least(sums.heaviest, log_weights[lane])
            largest = max(largest, log_weights[lane])
    if largest > sums.log_scale[0]:
        shrink = exp_of_nonpositive(sums.log_scale[0] - largest)
        for cell in range(sums.moments.shape[1]):
            sums.moments[0, cell] *= shrink
            sums.moments[1, cell] *= shrink * shrink
            sums.moments[2, cell] *= shrink * shrink
        sums.log_scale[0] = largest
    for lane in each_lane(lanes):
        weights[lane] = exp_of_nonpositive(log_weights[lane] - largest)
    total, squares = sum_and_squares(weights, lanes)
    _add(sums.moments, sums.moments.shape[1] - 1, total, squares)


@lane_step
def _replace_least(heap: Floats, value: float) -> None:
    node = 0
    while 2 * node + 1 < len(heap):
        child = 2 * node + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= value:
            break
        heap[node] = heap[child]
        node = child
    heap[node] = value


@step(_nrt=False)
def tally_states(
    moments: Floats,
    cells: Cells,
    states: Array,
    weights: Floats,
    weighted: bool,
    lanes: int,
    rows: Array,
) -> None:
    """Add each lane to the cell that it falls in, in every group."""
    for group in range(len(cells.starts) - 1):
        locate(cells.groups, group, states, lanes, rows)
        first, size = cells.starts[group], cells.starts[group + 1] - cells.starts[group]
        if size > _MOST_CELLS_SCANNED:
            for lane in range(lanes):
                _add(moments, first + rows[lane], weights[lane], squared(weights[lane]))
            continue
        occurring = np.uint32(0)
        for lane in each_lane(lanes):
            occurring |= union_of(np.uint32(1) << (rows[lane] & np.uint32(31)))
        for cell in range(size):
            if not occurring >> cell & 1:
                continue
            if weighted:
                total, squares = sum_and_squares(weights, lanes, rows, np.uint32(cell))
            else:
                total = squares = float(_count_at(rows, np.uint32(cell), lanes))
            _add(moments, first + cell, total, squares)


@lane_step
def _add(moments: Floats, cell: int, total: float, squares: float) -> None:
    moments[0, cell] += total
    moments[1, cell] += squares
    moments[2, cell] += squares


@lane_step
def _count_at(rows: Array, cell: np.uint32, lanes: int) -> np.uint32:
    count = np.uint32(0)
    for lane in each_lane(lanes):
        count = np.uint32(count + np.uint32(count_of(rows[lane] == cell)))
    return count
