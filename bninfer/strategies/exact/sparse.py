"""Listing the entries of a clique that can be nonzero, where those are few.

A listed clique is a single tile whose maps hold only those entries, so the contraction needs
to know nothing about it. A message between two listed cliques loses its zeros too.
"""

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import kernel, step
from bninfer.jit.ragged import integers
from bninfer.strategies.exact.contract import ABSENT, fitted, multiply_tile, shift_of
from bninfer.strategies.exact.program import Program

# A list is read from memory, so it must save more once it outgrows the processor's cache.
_MOST_SHARE, _MOST_SHARE_IF_SMALL, _SMALL_CLIQUE = 0.3, 0.75, 2**14
_MOST_POSITIONS = 2**24  # in all the maps of listed cliques: 64 MB, so the network can keep them


@step(_nrt=False)
def _scan(
    program: Program,
    clique: Array,
    support: Floats,
    floors: Floats,
    room: Floats,
    survivors: Ints,
    maps: Array,
    length: int,
) -> int:
    """Count the nonzero entries. Given their number as `length`, list them in `maps` as well."""
    scratch, found = fitted(room, clique), 0
    product, _, digits = scratch
    for number in range(clique["tiles"]):
        if not multiply_tile(program, clique, number, support, floors, scratch, True, False):
            continue
        count = 0
        for i in range(len(product)):
            survivors[count] = i
            count += 1 if product[i] > 0 else 0
        if length:
            for index in range(clique["end"] - clique["separator"]):
                operand = program.operands[clique["separator"] + index]
                shift, listed = shift_of(operand, program.strides, digits), maps[index * length :]
                for i in range(count):
                    listed[found + i] = shift + program.maps[operand["map"] + survivors[i]]
        found += count
    return found


@kernel()
def list_entries(
    program: Program, support: Floats, scratch: Floats, cliques: Array, operands: Array
) -> Array:
    """Edit copies of the cliques and operands, and return the maps that go with them.

    `program` holds zeros and ones, and `support` is its arena after both passes of maxima.
    """
    count, factors = len(cliques), len(program.floors)
    messages = factors + len(program.readouts) - 1
    floors, longest = np.empty(messages + count, np.float64), 1
    for table in range(len(floors)):
        floors[table] = ABSENT if factors <= table < messages else 1.0
    for clique in cliques:
        longest = max(longest, operands[clique["separator"]]["size"])
    survivors = integers(len(scratch), 0)

    # `ends` counts the listed cliques that each table belongs to.
    lengths, ends, room, listed_room = integers(count, 0), integers(len(floors), 0), 0, 0
    for c in range(count):
        clique = program.cliques[c]
        width = clique["end"] - clique["separator"]
        length = _scan(
            program, clique, support, floors, scratch, survivors, program.maps, lengths[c]
        )
        size = clique["tile"] * clique["tiles"]
        is_sparse = length <= size * (_MOST_SHARE if size > _SMALL_CLIQUE else _MOST_SHARE_IF_SMALL)
        if is_sparse and listed_room + length * width <= _MOST_POSITIONS:
            lengths[c], listed_room = length, listed_room + length * width
            for operand in operands[clique["separator"] : clique["end"]]:
                ends[operand["table"]] += 1
        else:
            room += clique["tile"] * width

    maps, ranks, used = np.empty(room + listed_room, np.uint32), integers(longest, 0), 0
    for c in range(count):
        clique, length = cliques[c], lengths[c]
        if length:
            _scan(
                program,
                program.cliques[c],
                support,
                floors,
                scratch,
                survivors,
                maps[used:],
                length,
            )
            clique["tile"], clique["tiles"], clique["outer"] = length, 1, 0
        for operand in operands[clique["separator"] : clique["end"]]:
            positions = maps[used : used + clique["tile"]]
            if length:
                operand["run"] = 0
            else:
                for i in range(len(positions)):
                    positions[i] = program.maps[operand["map"] + i]
            operand["map"], used = used, used + len(positions)
            if ends[operand["table"]] == 2:
                rank = 0
                for cell in range(operand["size"]):
                    ranks[cell] = rank
                    rank += 1 if support[operand["source"] + cell] > 0 else 0
                operand["size"] = rank
                for i in range(length):
                    positions[i] = ranks[positions[i]]
    return maps
