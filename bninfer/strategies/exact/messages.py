"""Messages up a clique tree and back down it.

Each message is scaled to a greatest entry near 1. A table's *floor* is its least nonzero entry.
As each clique is multiplied out, the floors of its operands prove that no product can underflow;
where they cannot, the caller starts again in logarithms. Coming down, Hugin division replaces a
child's message with its separator's belief divided by that message.

A *barren* clique holds just the tables of the variables that it sums out. If it has no evidence
and gets no message, its own message would be all ones, so it sends none.
"""

import math

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import kernel, step
from bninfer.strategies.exact.contract import ABSENT, contract_tiles
from bninfer.strategies.exact.program import Program, extremes, floor_of

DONE, UNDERFLOW, IMPOSSIBLE = range(3)

_LEAST_FLOOR = 1e-290  # floats lose bits below 1e-308, and the way down divides by these numbers
# A longer message is not worth a pass to rescale while its greatest entry is near one.
_SMALL_MESSAGE, _NEAR_ONE = 16, 1e-6


@step(_nrt=False)
def _enter(
    program: Program, cells: Ints, weights: Floats, arena: Floats, floors: Floats, logarithmic: bool
) -> None:
    """Give each readout its evidence, if it has any."""
    factors, readouts = len(program.floors), program.readouts
    for table in range(len(floors)):
        floors[table] = program.floors[table] if table < factors else ABSENT
    if len(weights) == 0:
        return
    evidence = arena[readouts[-1] :]
    for readout in range(len(readouts) - 1):
        matters = False
        for i in range(readouts[readout], readouts[readout + 1]):
            evidence[i] = weights[cells[i]]
            matters |= evidence[i] != 1
        if matters:
            own = evidence[readouts[readout] : readouts[readout + 1]]
            floors[factors + readout] = floor_of(own)
            if logarithmic:
                for i in range(len(own)):
                    own[i] = math.log(own[i]) if own[i] > 0 else -math.inf


@step(_nrt=False, forceinline=True)
def _rescale(message: Floats, logarithmic: bool) -> tuple[float, float]:
    """Bring the greatest entry near 1. Returns the divisor, and the message's floor."""
    if logarithmic:
        most = -math.inf
        for entry in message:
            most = max(most, entry)
        for i in range(len(message)):
            message[i] -= most
        return most, 1.0
    least, most = extremes(message)
    if most == 0:
        return 0.0, 0.0
    if len(message) > _SMALL_MESSAGE and _NEAR_ONE < most <= 1:
        return 1.0, least
    for i in range(len(message)):
        message[i] /= most
    return most, least / most


@step(_nrt=False, forceinline=True)
def _hugin_divide(belief: Floats, message: Floats, scale: float, logarithmic: bool) -> None:
    if logarithmic:
        for i in range(len(message)):
            message[i] = belief[i] - message[i] - scale if message[i] > -math.inf else -math.inf
    else:
        for i in range(len(message)):
            message[i] = belief[i] / (message[i] * scale) if message[i] > 0 else 0.0


@step(_nrt=False)
def _read_out(
    readouts: Ints, cells: Ints, arena: Floats, values: Floats, logarithmic: bool
) -> None:
    for readout in range(len(readouts) - 1):
        belief, total = arena[readouts[readout] : readouts[readout + 1]], 0.0
        for i in range(len(belief)):
            belief[i] = math.exp(belief[i]) if logarithmic else belief[i]
            total += belief[i]
        places = cells[readouts[readout] :]
        for i in range(len(belief)):
            values[places[i]] = belief[i] / total


@kernel(_nrt=False)
def pass_messages(
    program: Program,
    cells: Ints,
    weights: Floats,
    values: Floats,
    arena: Floats,
    notes: Array,
    maximize_from: int,
    logarithmic: bool,
    scratch: Floats,
    turns: Ints,
    contracted: bool,
) -> tuple[int, float]:
    """Take these turns. Returns the status and, after the last of all, the log of the total.

    Turn -1 enters the evidence. Then come the cliques in order, the cliques in reverse, and a turn
    that reads the answer. A `contracted` clique has had its sinks filled by the caller. `cells`
    places the readouts' entries in `weights`, the evidence, and in `values`, the answer. `notes`
    has a row for the tables' floors and one for their scales.
    """
    cliques, operands, floors, scales = program.cliques, program.operands, notes[0], notes[1]
    count, (zero, one) = len(cliques), (-math.inf, 0.0) if logarithmic else (0.0, 1.0)
    messages, log_total = len(floors) - count, 0.0
    for turn in turns:
        if turn < 0:
            _enter(program, cells, weights, arena, floors, logarithmic)
            continue
        if turn == 2 * count:
            _read_out(program.readouts, cells, arena, values, logarithmic)
            for table in range(messages, len(scales)):
                log_total += scales[table] if logarithmic else math.log(scales[table])
            continue
        downward = turn >= count
        number = 2 * count - 1 - turn if downward else turn
        clique = cliques[number]
        separator, end = clique["separator"], clique["end"]
        if downward and not clique["descends"]:
            continue
        if not downward:
            floor, sends_ones = 1.0, clique["barren"] != 0
            for operand in operands[separator + 1 : end]:
                table = operand["table"]
                floor *= abs(floors[table])
                sends_ones &= table < len(program.floors) or floors[table] == ABSENT
            if sends_ones:
                floors[messages + number], scales[messages + number] = ABSENT, one
                continue
            if floor < _LEAST_FLOOR and not logarithmic:
                return UNDERFLOW, log_total
        sinks = operands[separator + 1 : end] if downward else operands[separator : separator + 1]
        if not contracted:
            for operand in sinks:
                if operand["sink"] >= 0:
                    sink = arena[operand["sink"] :]
                    for i in range(operand["size"]):
                        sink[i] = zero
            tiles, modes = (0, clique["tiles"]), (downward, number >= maximize_from, logarithmic)
            contract_tiles(program, clique, tiles, arena, floors, scratch, modes)
        for operand in sinks:
            table = operand["table"]
            if table < messages or operand["sink"] < 0:
                continue
            message = arena[operand["source"] : operand["source"] + operand["size"]]
            if downward:
                belief = arena[operand["sink"] :]
                if floors[table] == ABSENT:
                    for i in range(len(message)):
                        message[i] = belief[i]
                else:
                    _hugin_divide(belief, message, scales[table], logarithmic)
                continue
            scale, floors[table] = _rescale(message, logarithmic)
            if scale == zero:
                return IMPOSSIBLE, log_total
            scales[table] = scale
            if number == count - 1:  # the root's belief is 1
                message[0] = -scale if logarithmic else 1 / scale
    return DONE, log_total
