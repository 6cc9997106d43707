"""What follows `collect` in each lane: marginals, expected counts and posterior draws."""

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import step
from bninfer.jit.sums import dot
from bninfer.strategies.exact.lanes.layout import (
    TABLE_STOP,
    Space,
    Trees,
    find_offsets,
    inputs_of,
    message_of,
    scope_of,
    table_of,
)
from bninfer.strategies.exact.lanes.tables import (
    EMPTY,
    fill,
    hugin_update,
    map_cells,
    project,
)
from bninfer.strategies.sampling.draw import fill_uniforms, pick


@step(_nrt=False)
def distribute(trees: Trees, tree: int, space: Space) -> None:
    """After `collect`, turn each kept table into the posterior of its scope, or 0 if impossible."""
    root = trees.bucket_starts[tree + 1] - 1
    fill(message_of(space, root), 1.0)
    for bucket in range(root, trees.bucket_starts[tree] - 1, -1):
        if trees.kept[bucket]:
            scope, table = scope_of(trees, bucket), table_of(space, bucket)
            hugin_update(table, message_of(space, bucket), space.scratch)
            for child in inputs_of(trees, bucket):
                if trees.kept[child]:
                    part = scope_of(trees, child)[:-1]
                    map_cells(
                        space.cell_map, scope, space.extents, part, space.extents, space.strides
                    )
                    project(table, message_of(space, child), space.cell_map)


@step(_nrt=False)
def write_marginals(
    trees: Trees, tree: int, space: Space, states: Array, first_cells: Ints, out: Floats
) -> None:
    """After `distribute`, set `out[first_cells[v] + state, lane]` for each free variable `v`.

    A variable whose first cell is negative is skipped.
    """
    for bucket in range(trees.bucket_starts[tree], trees.bucket_starts[tree + 1] - 1):
        scope = scope_of(trees, bucket)
        variable = scope[-1]
        if first_cells[variable] >= 0:
            marginal = out[first_cells[variable] : first_cells[variable] + trees.sizes[variable]]
            if space.empties[variable]:
                map_cells(
                    space.cell_map, scope, space.extents, scope[-1:], trees.sizes, space.strides
                )
                project(table_of(space, bucket), marginal, space.cell_map)
            for state in range(len(marginal)):
                for lane in range(states.shape[1]):
                    if states[variable, lane] != EMPTY:  # exactly 1, not 1 to rounding
                        marginal[state, lane] = states[variable, lane] == state


@step(_nrt=False)
def add_counts(
    trees: Trees, tree: int, space: Space, states: Array, weights: Floats, counts: Floats
) -> None:
    """After `distribute`, add each lane's weighted posterior of every factor's scope to `counts`.

    `counts` is laid out like `trees.entries`.
    """
    root = trees.bucket_starts[tree + 1] - 1
    spare = space.cells[space.layout[root, TABLE_STOP] :]
    for bucket in range(trees.bucket_starts[tree], root + 1):
        scope = scope_of(trees, bucket)
        for factor in inputs_of(trees, bucket):
            if factor >= len(trees.spans):
                continue
            part, cells = scope_of(trees, factor), 1
            for variable in part:
                cells *= space.extents[variable]
            map_cells(space.cell_map, scope, space.extents, part, space.extents, space.strides)
            project(table_of(space, bucket), spare[:cells], space.cell_map)
            map_cells(space.cell_map, part, space.extents, part, trees.sizes, space.strides)
            lanes_differ = find_offsets(space.offsets, part, trees.sizes, space.empties, states)
            for cell in range(cells):
                shifted = counts[trees.entry_starts[factor] + space.cell_map[cell] :]
                if lanes_differ:
                    for lane in range(len(weights)):
                        shifted[space.offsets[lane]] += weights[lane] * spare[cell, lane]
                else:
                    shifted[space.offsets[0]] += dot(weights, spare[cell], len(weights))


@step(_nrt=False)
def draw(
    trees: Trees, tree: int, space: Space, states: Array, streams: Array, position: int
) -> None:
    """After `collect`, fill each lane's empty states with a draw from their joint posterior.

    The k-th free variable reads `position + k` of `streams[lane]`. An impossible lane gets
    arbitrary states.
    """
    first, lanes, rows = trees.bucket_starts[tree], states.shape[1], space.offsets
    root = trees.bucket_starts[tree + 1] - 1
    weights = space.cells[space.layout[root, TABLE_STOP] :]
    for bucket in range(root - 1, first - 1, -1):
        scope, table = scope_of(trees, bucket), table_of(space, bucket)
        variable = scope[-1]
        if not space.empties[variable]:
            continue
        size = stride = trees.sizes[variable]
        for lane in range(lanes):
            rows[lane] = 0
        for axis in range(len(scope) - 2, -1, -1):
            if space.empties[scope[axis]]:
                drawn = states[scope[axis]]
                for lane in range(lanes):
                    rows[lane] += np.uint32(drawn[lane]) * np.uint32(stride)
                stride *= trees.sizes[scope[axis]]
        for state in range(size):
            for lane in range(lanes):
                weights[state, lane] = table[rows[lane] + np.uint32(state), lane]
        fill_uniforms(streams, position + bucket - first, lanes, space.scratch)
        pick(weights, size, space.scratch, lanes, rows)
        own = states[variable]
        for lane in range(lanes):
            own[lane] = rows[lane] if own[lane] == EMPTY else own[lane]
