"""Junction-tree propagation in many lanes at once: rows of data, Markov chains or samples.

`states[variable, lane]` holds a state or `EMPTY`. The tree has a bucket for each free variable.
A variable that no lane leaves empty has an *extent* of 1: it only shifts the look-ups in its
factors. So with one lane, tables span nothing but that lane's unobserved variables.
"""

from typing import NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import step
from bninfer.strategies.exact.lanes.tables import (
    EMPTY,
)

# The columns of `Space.layout`: where a bucket's message and table start and stop in `cells`.
MESSAGE, MESSAGE_STOP, TABLE, TABLE_STOP = range(4)

# A view must be counted just as its caller counts references, so these leave `_nrt` unset.
_view = step(forceinline=True)


class Trees(NamedTuple):
    """Bucket trees over one pool of factors. Nodes are numbered factors first, then buckets.

    A tree's buckets come children first. A bucket's scope ends with the variable that it sums
    out; the last bucket is a root of empty scope.
    """

    sizes: Ints  # by variable
    bucket_starts: Ints  # by tree
    variable_starts: Ints  # by tree, into `variables`
    variables: Ints  # all that a tree mentions, free or conditioned
    scope_starts: Ints  # by node, into `scopes`
    scopes: Ints
    input_starts: Ints  # by node, into `inputs`
    inputs: Ints  # the nodes that a bucket multiplies
    kept: Array  # by node: whether a bucket's table outlives `collect`
    entry_starts: Ints  # by factor, into `entries`
    entries: Floats
    spans: Floats  # by factor


class Space(NamedTuple):
    """The working memory of one thread."""

    cells: Floats  # [cell, lane]
    cell_map: Array  # by cell: what `map_cells` last found
    layout: Ints  # by node
    spans: Floats  # by node
    empties: Ints  # by variable: how many lanes have not observed it
    extents: Ints  # by variable
    strides: Ints  # by variable
    offsets: Array  # by lane
    scratch: Floats  # by lane
    log_totals: Floats  # by lane: what `collect` finds


@_view
def scope_of(trees: Trees, node: int) -> Ints:
    return trees.scopes[trees.scope_starts[node] : trees.scope_starts[node + 1]]


@_view
def inputs_of(trees: Trees, bucket: int) -> Ints:
    return trees.inputs[trees.input_starts[bucket] : trees.input_starts[bucket + 1]]


@_view
def message_of(space: Space, bucket: int) -> Floats:
    return space.cells[space.layout[bucket, MESSAGE] : space.layout[bucket, MESSAGE_STOP]]


@_view
def table_of(space: Space, bucket: int) -> Floats:
    return space.cells[space.layout[bucket, TABLE] : space.layout[bucket, TABLE_STOP]]


@step(_nrt=False)
def find_offsets(offsets: Array, scope: Ints, sizes: Ints, empties: Ints, states: Array) -> bool:
    """Where each lane's slice of a factor starts. Returns whether lanes may differ."""
    for lane in range(len(offsets)):
        offsets[lane] = 0
    stride, shifted = 1, False
    for axis in range(len(scope) - 1, -1, -1):
        variable = scope[axis]
        if not empties[variable]:
            shifted = True
            for lane in range(len(offsets)):
                offsets[lane] += np.uint32(states[variable, lane]) * np.uint32(stride)
        stride *= sizes[variable]
    return shifted and len(offsets) > 1


@step(_nrt=False)
def erase(trees: Trees, tree: int, states: Array) -> None:
    """Mark the free variables of a tree as unobserved in every lane."""
    for bucket in range(trees.bucket_starts[tree], trees.bucket_starts[tree + 1] - 1):
        variable = scope_of(trees, bucket)[-1]
        for lane in range(states.shape[1]):
            states[variable, lane] = EMPTY


@step(_nrt=False)
def arrange(trees: Trees, tree: int, space: Space, states: Array) -> tuple[float, float]:
    """Lay out a tree's tables. Returns the cells that a lane needs, and how many it will visit."""
    for member in range(trees.variable_starts[tree], trees.variable_starts[tree + 1]):
        variable, empties = trees.variables[member], 0
        for lane in range(states.shape[1]):
            empties += states[variable, lane] == EMPTY
        space.empties[variable] = empties
        space.extents[variable] = trees.sizes[variable] if empties else 1
    # Counted in floats, because a table too large to make must still be measured.
    used, largest, visits = 0.0, 1.0, 0.0
    layout, first, stop = space.layout, trees.bucket_starts[tree], trees.bucket_starts[tree + 1]
    for bucket in range(first, stop):
        rows, cells = 1.0, 1.0
        for variable in scope_of(trees, bucket):
            rows, cells = cells, cells * space.extents[variable]
        layout[bucket, MESSAGE] = used
        layout[bucket, MESSAGE_STOP] = layout[bucket, TABLE] = used + rows
        layout[bucket, TABLE_STOP] = used + rows + cells
        used += rows + cells * trees.kept[bucket]
        largest = max(largest, cells)
        visits += cells * (1 + len(inputs_of(trees, bucket)))
    return used + 3 * largest, visits  # a table that is not kept, an operand, and logarithms
