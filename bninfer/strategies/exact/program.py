"""A clique tree laid out for the contraction: where each table lies, and how each clique reads it.

A clique's table need not be stored. Its last axes form a *tile* that fits the processor's cache,
and an operand's `map` gives its position for each entry of a tile. The other axes move a base
position by strides. Tables are numbered factors first, then readouts, then messages.
"""

from typing import NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import kernel, step
from bninfer.jit.ragged import integers, inverted

# A tile of 1,024 entries and its maps fit the first cache. One under 128 is mostly overhead, so it
# takes in one more axis if it then fits the second.
_TILE, _LEAST_TILE, _MOST_TILE = 1024, 128, 16384
_ABOVE_ONE = 1 + 1e-6  # by more than a table's rounding
_UNSIGNED = np.int64(2**63 - 1)  # all the bits but the sign

CLIQUE = np.dtype(
    [
        (field, np.int64)
        for field in (
            "separator",  # its first operand, the message to its parent
            "end",  # of its operands
            "axes",  # where its axes start in `lengths`
            "outer",  # how many of them lie outside the tile
            "tile",
            "tiles",
            "descends",  # whether a readout lies in it or below it
            "kept",  # where in the arena its product waits for the way down, or -1
            "barren",  # whether its factors are just the tables of the variables that it sums out
        )
    ]
)
OPERAND = np.dtype(
    [
        (field, np.int64)
        for field in (
            "table",
            "size",
            "source",  # where it is read: in the entries for a factor, otherwise in the arena
            "sink",  # where in the arena its share of the product is summed, or -1
            "strides",
            "map",
            "run",  # the map moves by `step`, 0 or 1, within runs of this length
            "step",
        )
    ]
)


class Program(NamedTuple):
    """All that the contraction needs. It is never changed, so threads may share it."""

    cliques: Array
    operands: Array
    lengths: Ints
    strides: Ints
    maps: Array
    entries: Floats  # of the factors
    floors: Floats  # of the factors
    readouts: Ints  # where each starts in the arena, and where the last ends


@step(_nrt=False)
def extremes(table: Floats) -> tuple[float, float]:
    """The least nonzero entry, or 0 if there is none, and the greatest.

    Positive floats have the order of their bits, and only integers' extremes use vector lanes.
    """
    bits, least, most = table.view(np.int64), _UNSIGNED, np.int64(0)
    for i in range(len(bits)):
        least = min(least, (bits[i] - 1) & _UNSIGNED)  # zero wraps round to the top
        most = max(most, bits[i] & _UNSIGNED)
    least = least + 1 if most else most
    return np.int64(least).view(np.float64), np.int64(most).view(np.float64)


@step(_nrt=False)
def floor_of(table: Floats) -> float:
    """The least that one nonzero entry can multiply a product by, or 0 to ask for logarithms.

    An entry above 1 asks for them, since it could magnify a number that underflowed on the way
    down. Otherwise a product only shrinks there, and ends as a posterior probability.
    """
    least, most = extremes(table)
    return (min(least, 1.0) if most else 1.0) if most < _ABOVE_ONE else 0.0


@step(_nrt=False)
def _fill_map(operand: Array, lengths: Ints, strides: Ints, positions: Array) -> None:
    """From the tile's lengths and the operand's strides along them."""
    positions[0], filled, run = 0, 1, 1
    step = 1 if len(strides) and strides[-1] == 1 else 0
    for axis in range(len(lengths) - 1, -1, -1):
        if run == filled and strides[axis] == step * filled:
            run *= lengths[axis]
        for state in range(1, lengths[axis]):
            copy, shift = positions[state * filled :], np.uint32(state * strides[axis])
            for i in range(filled):
                copy[i] = positions[i] + shift
        filled *= lengths[axis]
    operand["run"], operand["step"] = run, step


@kernel()
def lay_out(
    tree: tuple[Ints, Ints, Ints, Ints],
    scopes: tuple[Ints, Ints, Ints],
    sizes: Ints,
    table_starts: Ints,
    entries: Floats,
    takes_evidence: bool,
) -> tuple[Array, Array, Ints, Ints, Array, Floats, Ints, int]:
    """The fields of a `Program` but its entries, then the size of its arena.

    The scopes past the factors' are readouts, whose joint distributions are wanted. The arena
    holds those, their evidence, the messages, and the beliefs of one clique's children.
    """
    starts, members, eliminated, parents = tree
    scope_starts, scope_items, scope_homes = scopes
    count, factors, messages = len(parents), len(table_starts) - 1, len(scope_homes)
    tables = messages + count
    homes, numbers = integers(tables, count), integers(tables + 1, 0)
    volumes, sources = integers(tables, 1), integers(tables, 0)
    cliques, lengths = np.empty(count, CLIQUE), integers(len(members), 0)
    descends, readouts = integers(count + 1, 0), integers(messages - factors + 1, 0)
    floors = np.empty(factors, np.float64)
    for table in range(tables):
        numbers[table + 1] = table + 1
    for table in range(messages):
        homes[table] = scope_homes[table]
        for variable in scope_items[scope_starts[table] : scope_starts[table + 1]]:
            volumes[table] *= sizes[variable]
        if table < factors:
            sources[table] = table_starts[table]
            floors[table] = floor_of(entries[table_starts[table] : table_starts[table + 1]])
        else:
            readouts[table - factors + 1] = readouts[table - factors] + volumes[table]
            descends[homes[table]] = 1
    for table in range(factors, messages):
        sources[table] = readouts[-1] + readouts[table - factors]
    used = readouts[-1] * (2 if takes_evidence else 1)
    for c in range(count):
        for axis in range(starts[c], starts[c + 1]):
            lengths[axis] = sizes[members[axis]]
            volumes[messages + c] *= lengths[axis] if axis >= starts[c] + eliminated[c] else 1
        sources[messages + c], used = used, used + volumes[messages + c]
        if parents[c] >= 0:
            homes[messages + c] = parents[c]
            descends[parents[c]] |= descends[c]
    tenant_starts, tenants = inverted(numbers, homes, count + 1)

    stride_count, map_count = 0, 0
    for c in range(count):
        clique, tile, tiles, outer = cliques[c], 1, 1, 0
        for axis in range(starts[c + 1] - 1, starts[c] - 1, -1):
            limit = _MOST_TILE if tile < _LEAST_TILE else _TILE
            if outer == 0 and (tile == 1 or tile * lengths[axis] <= limit):
                tile *= lengths[axis]
            else:
                tiles, outer = tiles * lengths[axis], outer + 1
        clique["separator"], clique["end"] = tenant_starts[c] + c, tenant_starts[c + 1] + c + 1
        clique["axes"], clique["outer"], clique["descends"] = starts[c], outer, descends[c]
        clique["tile"], clique["tiles"], clique["kept"], clique["barren"] = tile, tiles, -1, 0
        stride_count += (clique["end"] - clique["separator"]) * (starts[c + 1] - starts[c])
        map_count += (clique["end"] - clique["separator"]) * tile

    operands = np.empty(tables + count - 1, OPERAND)
    strides, maps = integers(stride_count, 0), np.empty(map_count, np.uint32)
    axis_of, stride_count, map_count, room = integers(len(sizes), 0), 0, 0, used
    for c in range(count):
        clique, width, belief = cliques[c], starts[c + 1] - starts[c], used
        for axis in range(width):
            axis_of[members[starts[c] + axis]] = axis
        for number in range(clique["separator"], clique["end"]):
            operand, is_separator = operands[number], number == clique["separator"]
            table = messages + c if is_separator else tenants[number - c - 1]
            operand["table"], operand["size"] = table, volumes[table]
            operand["source"], operand["sink"] = sources[table], -1
            operand["strides"], operand["map"] = stride_count, map_count
            if table < messages:
                scope = scope_items[scope_starts[table] : scope_starts[table + 1]]
                if table >= factors:
                    operand["sink"] = readouts[table - factors]
            else:
                sender = table - messages
                scope = members[starts[sender] + eliminated[sender] : starts[sender + 1]]
                if is_separator:
                    operand["sink"] = sources[table]
                elif descends[sender]:
                    operand["sink"], belief = belief, belief + volumes[table]
            own, stride = strides[stride_count : stride_count + width], volumes[table]
            for variable in scope:
                stride //= sizes[variable]
                own[axis_of[variable]] = stride
            inner = lengths[starts[c] + clique["outer"] : starts[c + 1]]
            _fill_map(operand, inner, own[clique["outer"] :], maps[map_count:])
            stride_count, map_count = stride_count + width, map_count + clique["tile"]
        room = max(room, belief)
    return cliques, operands, lengths, strides, maps, floors, readouts, room
