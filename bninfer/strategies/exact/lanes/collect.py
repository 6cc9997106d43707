"""The pass towards the root, in many lanes at once.

Nothing underflows. Each factor and message carries its *span*, the number of halvings between its
largest and least positive cells, with 1 counted among them. Spans add under multiplication, so a
bucket knows beforehand when it must rescale its messages or, failing that, move to logarithms.
"""

import math

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import step
from bninfer.jit.numbers import log
from bninfer.strategies.exact.lanes.layout import (
    TABLE_STOP,
    Space,
    Trees,
    arrange,
    find_offsets,
    inputs_of,
    message_of,
    scope_of,
    table_of,
)
from bninfer.strategies.exact.lanes.tables import (
    add_logs,
    fill,
    gather,
    leave_logs,
    map_cells,
    multiply,
    multiply_alike,
    observe_and_sum,
    rescale,
    sum_logs,
)

MOST_SPAN = 900.0  # floats lose bits 1,022 halvings below 1


@step(_nrt=False)
def collect(trees: Trees, tree: int, space: Space, states: Array) -> None:
    """Pass messages to the root. `space.log_totals` gets the log of each lane's total mass."""
    arrange(trees, tree, space, states)
    for lane in range(states.shape[1]):
        space.log_totals[lane] = 0.0
    root = trees.bucket_starts[tree + 1] - 1
    for bucket in range(trees.bucket_starts[tree], root + 1):
        _eliminate(trees, bucket, space, states)
    total = message_of(space, root)
    for lane in range(states.shape[1]):
        space.log_totals[lane] += log(total[0, lane])


@step(_nrt=False, forceinline=True)
def _eliminate(trees: Trees, bucket: int, space: Space, states: Array) -> None:
    """Multiply a bucket's inputs into its table, and sum its variable out into its message."""
    scope, inputs, factors = scope_of(trees, bucket), inputs_of(trees, bucket), len(trees.spans)
    table, message = table_of(space, bucket), message_of(space, bucket)
    spare = space.cells[space.layout[bucket, TABLE_STOP] :]
    operand, logs = spare[: len(table)], spare[len(table) : 2 * len(table)]

    span = growth = math.log2(len(table) // len(message))
    for node in inputs:
        span += trees.spans[node] if node < factors else space.spans[node]
    if span > MOST_SPAN:
        span = growth
        for node in inputs:
            if node >= factors and space.spans[node] < math.inf:
                space.spans[node] = rescale(
                    message_of(space, node), space.log_totals, space.scratch
                )
            span += trees.spans[node] if node < factors else space.spans[node]
    in_logs = span > MOST_SPAN
    if in_logs:
        fill(logs, 0.0)

    # In logarithms too, inputs are multiplied as plain numbers for as long as that is safe.
    blank, pending = True, 0.0
    for node in inputs:
        node_span = trees.spans[node] if node < factors else space.spans[node]
        if not blank and pending + node_span > MOST_SPAN:
            add_logs(logs, table, False)
            blank, pending = True, 0.0
        if node < factors:
            _absorb_factor(trees, node, space, states, scope, table, operand, blank)
        else:
            part = scope_of(trees, node)[:-1]
            map_cells(space.cell_map, scope, space.extents, part, space.extents, space.strides)
            multiply(table, message_of(space, node), space.cell_map, blank)
        if node_span < math.inf:
            blank, pending = False, pending + node_span
        else:
            add_logs(logs, table, True)
    if blank:
        fill(table, 1.0)

    if len(table) > len(message):
        observe_and_sum(table, message, states[scope[-1]])
    else:
        for cell in range(len(table)):
            for lane in range(table.shape[1]):
                message[cell, lane] = table[cell, lane]
    if in_logs:
        add_logs(logs, table, False)
        sum_logs(logs, table, message, space.scratch)
        span = leave_logs(message, space.log_totals, space.scratch, MOST_SPAN)
    space.spans[bucket] = span


@step(_nrt=False, forceinline=True)
def _absorb_factor(
    trees: Trees,
    factor: int,
    space: Space,
    states: Array,
    scope: Ints,
    table: Floats,
    operand: Floats,
    blank: bool,
) -> None:
    part, entries = scope_of(trees, factor), trees.entries[trees.entry_starts[factor] :]
    if find_offsets(space.offsets, part, trees.sizes, space.empties, states):
        cells = map_cells(space.cell_map, part, space.extents, part, trees.sizes, space.strides)
        gather(operand[:cells], entries, space.cell_map, space.offsets)
        map_cells(space.cell_map, scope, space.extents, part, space.extents, space.strides)
        multiply(table, operand, space.cell_map, blank)
    else:
        map_cells(space.cell_map, scope, space.extents, part, trees.sizes, space.strides)
        multiply_alike(table, entries[space.offsets[0] :], space.cell_map, blank)
