"""The one contraction: multiply a clique's operands, and sum or maximise the product onto others.

Going up the tree, the product is of all but the separator, and goes onto the separator. Going
down, it is of them all, and goes onto each other operand that has a sink. The tables hold either
probabilities or, if `logarithmic`, their logarithms.
"""

import math
from typing import Any

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import kernel, step
from bninfer.strategies.exact.program import Program

# Products leave out a table with this floor: a readout without evidence, or a message of ones.
ABSENT = -1.0
# A run that does not fill the widest vector is quicker entry by entry.
_LONG_RUN = np.uint64(8)
# Partial sums for each place of a sink, and the entries a place from which they repay clearing.
_WAYS, _CROWDED = np.uint64(8), 24
_MOST_AXES = 64  # a clique of more would have over 2**64 entries
LINE = 8  # entries in a line of the processor's cache

# A tile's product, its carries or partial sums, and its states along the outer axes.
Scratch = tuple[Floats, Floats, Ints]


@step(_nrt=False)
def scratch_size(tile: Any) -> int:
    """How many entries of scratch space a thread needs to contract tiles of up to this size."""
    return _MOST_AXES + LINE + 2 * int(tile)


@step(_nrt=False, forceinline=True)
def _aligned(room: Floats, start: Any) -> Any:
    """The first place from `start` on that begins a cache line, where vectors load fastest."""
    return start + (-((np.int64(room.ctypes.data) >> 3) + start) & (LINE - 1))


@step(_nrt=False, forceinline=True)
def fitted(scratch: Floats, clique: Array) -> Scratch:
    """The scratch space, cut to a clique's size. Its caller too must be marked `_nrt=False`."""
    rest, tile = scratch[_aligned(scratch, _MOST_AXES) :], clique["tile"]
    return rest[:tile], rest[tile:], scratch[: clique["outer"]].view(np.int64)


# Indices are unsigned throughout, which spares a test for negative ones at every entry.
@step(_nrt=False, forceinline=True)
def _multiply(
    product: Floats, values: Floats, start: np.uint64, maps: Array, operand: Array, is_first: bool
) -> None:
    """The first operand overwrites the product, which spares a pass to fill that with ones."""
    tile = np.uint64(len(product))
    run, places = np.uint64(operand["run"]), np.uint64(operand["map"])
    if run < _LONG_RUN:
        for i in range(tile):
            product[i] = (1.0 if is_first else product[i]) * values[start + maps[places + i]]
        return
    first = np.uint64(0)
    while first < tile:
        source = start + maps[places + first]
        if operand["step"]:
            for i in range(run):
                product[first + i] = (1.0 if is_first else product[first + i]) * values[source + i]
        else:
            factor = values[source]
            for i in range(run):
                product[first + i] = (1.0 if is_first else product[first + i]) * factor
        first += run


@step(_nrt=False, forceinline=True)
def _reduce(a: float, b: float, maximize: bool) -> float:
    return (a if a > b else b) if maximize else a + b


@step(_nrt=False)
def _add_apart(product: Floats, sink: Floats, places: Array, size: Any, sums: Floats) -> None:
    """Entries would queue for the few places of a small sink, so each gets several partial sums."""
    for i in range(_WAYS * np.uint64(size)):
        sums[i] = 0.0
    whole = np.uint64(len(product)) // _WAYS * _WAYS
    for first in range(np.uint64(0), whole, _WAYS):
        for way in range(_WAYS):
            sums[places[first + way] * _WAYS + way] += product[first + way]
    for i in range(whole, np.uint64(len(product))):
        sums[places[i] * _WAYS] += product[i]
    for place in range(np.uint64(size)):
        total = 0.0
        for way in range(_WAYS):
            total += sums[place * _WAYS + way]
        if total != 0:  # a place that this tile does not reach may be another thread's
            sink[place] += total


@step(_nrt=False, forceinline=True)
def _accumulate(
    scratch: Scratch, arena: Floats, start: np.uint64, maps: Array, operand: Array, maximize: bool
) -> None:
    product = scratch[0]
    tile = np.uint64(len(product))
    run, places = np.uint64(operand["run"]), np.uint64(operand["map"])
    if run < _LONG_RUN:
        if not maximize and operand["size"] * _CROWDED <= len(product):
            _add_apart(product, arena[start:], maps[places:], operand["size"], scratch[1])
        else:
            for i in range(tile):
                sink = start + maps[places + i]
                arena[sink] = _reduce(arena[sink], product[i], maximize)
        return
    first = np.uint64(0)
    while first < tile:
        sink, part = start + maps[places + first], product[first:]
        first += run
        if operand["step"]:
            for i in range(run):
                arena[sink + i] = _reduce(arena[sink + i], part[i], maximize)
            continue
        # Four partial sums, so that each addition need not wait for the last.
        a, b, c, d = arena[sink], 0.0, 0.0, 0.0
        for i in range(operand["run"] >> 2):
            a, b = _reduce(a, part[4 * i], maximize), _reduce(b, part[4 * i + 1], maximize)
            c, d = _reduce(c, part[4 * i + 2], maximize), _reduce(d, part[4 * i + 3], maximize)
        for rest in part[operand["run"] & ~3 : operand["run"]]:
            a = _reduce(a, rest, maximize)
        arena[sink] = _reduce(_reduce(a, b, maximize), _reduce(c, d, maximize), maximize)


@step(_nrt=False)
def _add_logs(product: Floats, carries: Floats, table: Floats, positions: Array) -> None:
    """Kahan's summation, or thousands of operands would each leave their rounding."""
    for i in range(len(product)):
        term = table[positions[i]] - carries[i]
        total = product[i] + term
        carries[i] = (total - product[i]) - term if total > -math.inf else 0.0
        product[i] = total


@step(_nrt=False)
def _accumulate_logs(product: Floats, table: Floats, positions: Array, maximize: bool) -> None:
    for i in range(len(product)):
        low, high = min(table[positions[i]], product[i]), max(table[positions[i]], product[i])
        if not maximize and low > high - 40:  # further apart, the sum rounds to the greater
            high += math.log1p(math.exp(low - high))
        table[positions[i]] = high


@step(_nrt=False, forceinline=True)
def shift_of(operand: Array, strides: Ints, digits: Ints) -> int:
    """Where a tile starts in an operand, from its states along the outer axes."""
    shift, first = 0, operand["strides"]
    for axis in range(len(digits)):
        shift += digits[axis] * strides[np.uint64(first + axis)]
    return shift


@step(_nrt=False, forceinline=True)
def multiply_tile(
    program: Program,
    clique: Array,
    number: int,
    arena: Floats,
    floors: Floats,
    scratch: Scratch,
    downward: bool,
    logarithmic: bool,
) -> bool:
    """Fill in the `digits` and the `product` of a tile, unless it is plainly all zero."""
    product, carries, digits = scratch
    for axis in range(len(digits) - 1, -1, -1):
        length = program.lengths[clique["axes"] + axis]
        number, digits[axis] = number // length, number % length
    separator = clique["separator"]
    resumes = downward and clique["kept"] >= 0 and not logarithmic
    resumes = resumes and floors[program.operands[separator]["table"]] != ABSENT
    if logarithmic:
        for i in range(len(product)):
            product[i] = carries[i] = 0.0
    is_empty = not (resumes or logarithmic)
    for index in range(separator + (0 if downward else 1), clique["end"]):
        operand = program.operands[np.uint64(index)]
        if floors[np.uint64(operand["table"])] == ABSENT and index != separator:
            continue
        values = program.entries if operand["table"] < len(program.floors) else arena
        start = np.uint64(operand["source"] + shift_of(operand, program.strides, digits))
        if logarithmic:
            _add_logs(product, carries, values[start:], program.maps[operand["map"] :])
        elif operand["run"] == len(product) and not operand["step"] and values[start] == 0:
            return False
        elif is_empty:
            _multiply(product, values, start, program.maps, operand, True)
            is_empty = False
        elif not resumes or index == separator:
            _multiply(product, values, start, program.maps, operand, False)
    if is_empty:
        for i in range(len(product)):
            product[i] = 1.0
    return True


@step(_nrt=False, forceinline=True)
def contract_tiles(
    program: Program,
    clique: Array,
    tiles: tuple[int, int],
    arena: Floats,
    floors: Floats,
    room: Floats,
    modes: tuple[bool, bool, bool],
) -> None:
    """Add a range of tiles into the clique's sinks."""
    (product, carries, digits), (downward, maximize, logarithmic) = fitted(room, clique), modes
    first_sink = clique["separator"] + (1 if downward else 0)
    for number in range(tiles[0], tiles[1]):
        if clique["kept"] >= 0:
            kept = _aligned(arena, clique["kept"]) + number * len(product)
            product = arena[kept:][: len(product)]
        scratch = product, carries, digits
        if not multiply_tile(
            program, clique, number, arena, floors, scratch, downward, logarithmic
        ):
            continue
        for index in range(first_sink, clique["end"] if downward else first_sink + 1):
            operand = program.operands[np.uint64(index)]
            if operand["sink"] < 0:
                continue
            start = np.uint64(operand["sink"] + shift_of(operand, program.strides, digits))
            if logarithmic:
                _accumulate_logs(product, arena[start:], program.maps[operand["map"] :], maximize)
            elif maximize:
                _accumulate(scratch, arena, start, program.maps, operand, True)
            else:
                _accumulate(scratch, arena, start, program.maps, operand, False)


@kernel()
def contract_part(
    program: Program,
    slices: tuple[Array, Ints, Ints],
    share: tuple[int, int],
    tiles: tuple[int, int],
    arena: Floats,
    floors: Floats,
    modes: tuple[bool, bool, bool],
) -> None:
    """One thread's share of a large clique: these tiles of the slices `share[0]::share[1]`.

    `slices` has the operands of each, the lengths of its outer axes, and its number of tiles.
    """
    (operands, lengths, counts), clique = slices, program.cliques[0]
    scratch = np.empty(scratch_size(clique["tile"]), np.float64)
    cliques, _, _, strides, maps, entries, own_floors, readouts = program
    for i in range(share[0], len(counts), share[1]):
        part = Program(
            cliques, operands[i], lengths[i], strides, maps, entries, own_floors, readouts
        )
        own_tiles = tiles[0], min(tiles[1], counts[i])
        contract_tiles(part, clique, own_tiles, arena, floors, scratch, modes)
