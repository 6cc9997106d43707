"""Work that is done once on a tree that will answer many questions, to spare each of them."""

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import kernel, step
from bninfer.jit.interpret import sized
from bninfer.jit.ragged import integers
from bninfer.runner.options import Options
from bninfer.strategies.exact.branches import branches_of
from bninfer.strategies.exact.contract import LINE, scratch_size
from bninfer.strategies.exact.plan import Packed, Plan
from bninfer.strategies.exact.program import Program
from bninfer.strategies.exact.propagation import propagate

# In entries. More than 16 MB of kept products leave the last cache, and more than 2 MB of
# multiplied factors take longer to fetch than to multiply again.
MOST_KEPT, _MOST_MULTIPLIED = 2**21, 2**18
_LEAST_FLOOR = 1e-290  # a smaller product of factors might lose bits


def without_zeros(packed: Packed, options: Options) -> Packed:
    """Leave out of the cliques those entries that are zero under any evidence."""
    from bninfer.strategies.exact.sparse import list_entries

    # Maxima of zeros and ones are zeros and ones, so a tiny chance cannot be taken for none.
    program = packed.program
    logical = program._replace(
        entries=np.sign(program.entries), floors=np.ones_like(program.floors)
    )
    support = propagate(packed._replace(program=logical), options, maximize_from=0).arena
    cliques, operands = program.cliques.copy(), program.operands.copy()
    scan = sized(list_entries, 2 * packed.turns)
    maps = scan(logical, support, np.empty(packed.scratch), cliques, operands)
    program = program._replace(cliques=cliques, operands=operands, maps=maps)
    scratch, branches = scratch_size(cliques["tile"].max()), branches_of(program)
    return packed._replace(program=program, scratch=scratch, branches=branches)


def with_barren_marks(packed: Packed, plan: Plan) -> Packed:
    """Mark the cliques whose factors sum to one. The plan must have absorbed no evidence.

    A variable's table lies in or below the clique that sums it out. So where the cliques below
    hold only their own variables' tables, it is enough to count.
    """
    assert plan.tree is not None
    cliques, eliminated = packed.program.cliques, plan.tree.eliminated
    held = np.bincount(plan.tree.homes[: len(plan.factors.scopes)], minlength=len(cliques))
    cliques["barren"][:-1] = (held == eliminated)[:-1]  # the root's message starts the way down
    return packed


def with_products(packed: Packed) -> Packed:
    """Spare the smaller cliques some passes over their entries.

    Each gets one factor, the product of its own, and room to keep its whole product for the way
    down. A tree that threads share keeps none, since they would leave its cores' caches.
    """
    program, store = packed.program, sized(store_products, packed.turns)
    most_kept = 0 if packed.branches else MOST_KEPT
    cliques, operands, maps, entries, floors, room = store(program, most_kept, packed.room)
    lengths, strides, readouts = program.lengths, program.strides, program.readouts
    program = Program(cliques, operands, lengths, strides, maps, entries, floors, readouts)
    return packed._replace(program=program, room=int(room))


@step(_nrt=False)
def _keep_smallest(sizes: Ints, most: int) -> int:
    """Zero the largest sizes until the others add up to at most `most`, and return that sum."""
    limit = most
    while True:
        total = 0
        for i in range(len(sizes)):
            sizes[i] = sizes[i] if sizes[i] <= limit else 0
            total += sizes[i]
        if total <= most:
            return total
        limit = limit * 3 // 4


@kernel()
def store_products(
    program: Program, most_kept: int, room: int
) -> tuple[Array, Array, Array, Floats, Floats, int]:
    """The fields of the program that change, and the new size of its arena."""
    cliques, operands, floors = (
        program.cliques.copy(),
        program.operands.copy(),
        program.floors.copy(),
    )
    kept, multiplied, longest = integers(len(cliques), 0), integers(len(cliques), 0), 0
    for c in range(len(cliques)):
        clique, floor, factors = cliques[c], 1.0, 0
        for index in range(clique["separator"], clique["end"]):
            if operands[index]["table"] < len(floors):
                floor, factors = floor * floors[operands[index]["table"]], factors + 1
        kept[c] = clique["tile"] * clique["tiles"]
        if factors and clique["tiles"] == 1 and floor > _LEAST_FLOOR:
            multiplied[c], longest = clique["tile"], max(longest, clique["tile"])
    _keep_smallest(kept, most_kept)
    used, in_order, count = len(program.entries), len(program.maps), 0
    entries = np.empty(used + _keep_smallest(multiplied, _MOST_MULTIPLIED), np.float64)
    maps = np.empty(in_order + min(longest, _MOST_MULTIPLIED), np.uint32)
    for i in range(len(entries)):
        entries[i] = program.entries[i] if i < used else 1.0
    for i in range(len(maps)):
        maps[i] = program.maps[i] if i < in_order else i - in_order

    # The product takes the place of a clique's first factor, and the others are dropped.
    for c in range(len(cliques)):
        clique, tile, first, joint = cliques[c], multiplied[c], count, -1
        for index in range(clique["separator"], clique["end"]):
            operand = program.operands[index]
            if tile and operand["table"] < len(floors):
                for i in range(tile):
                    entries[used + i] *= entries[operand["source"] + maps[operand["map"] + i]]
                if joint >= 0:
                    floors[operands[joint]["table"]] *= floors[operand["table"]]
                    continue
                joint = count
            operands[count], count = operand, count + 1
        if joint >= 0:
            product = operands[joint]
            product["source"], product["size"], product["map"] = used, tile, in_order
            product["run"], product["step"], used = tile, 1, used + tile
        clique["separator"], clique["end"] = first, count
        if kept[c]:
            clique["kept"], room = room, room + kept[c] + LINE
    return cliques, operands[:count], maps, entries, floors, room
