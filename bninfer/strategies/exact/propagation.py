"""Running a packed clique tree: in scaled arithmetic where that is safe, else in logarithms."""

from typing import NamedTuple

import numpy as np

from bninfer.arrays import Floats
from bninfer.errors import ImpossibleEvidenceError, TooLargeError
from bninfer.jit.interpret import sized
from bninfer.runner import costs
from bninfer.runner.options import Options
from bninfer.strategies.exact.arenas import leave_arena
from bninfer.strategies.exact.messages import DONE, UNDERFLOW, pass_messages
from bninfer.strategies.exact.plan import Packed
from bninfer.strategies.exact.program import Program

WAY_OUT = "Use method='importance' ('annealing' for most_probable), or raise the budget."

_A_MOMENT = 0.02  # seconds; no other method would answer sooner
_NO_EVIDENCE = np.empty(0)
_NEVER = 2**62  # past the last clique of any tree


class Propagated(NamedTuple):
    """The readouts, the log of the total, and the messages with the program that reads them."""

    values: Floats
    log_total: float
    program: Program
    arena: Floats
    logarithmic: bool


def work_left(options: Options) -> float:
    """The work that fits what is left of `seconds`. Each thread adds less than the last."""
    return max(options.seconds_left(), _A_MOMENT) * 1e9 * options.threads() ** 0.7


def propagate(
    packed: Packed, options: Options, weights: Floats = _NO_EVIDENCE, maximize_from: int = _NEVER
) -> Propagated:
    """Pass the messages. The cliques from `maximize_from` on take maxima instead of sums."""
    return Propagated(*_passed(packed, options, weights, maximize_from))


def read_out(
    packed: Packed, options: Options, weights: Floats = _NO_EVIDENCE
) -> tuple[Floats, float]:
    """Only the readouts and the log of the total, so the arena can serve the next question."""
    values, log_total, _, arena, _ = _passed(packed, options, weights, _NEVER)
    if packed.branches:
        leave_arena(arena)
    return values, log_total


def _passed(
    packed: Packed, options: Options, weights: Floats, maximize_from: int
) -> tuple[Floats, float, Program, Floats, bool]:
    values, logarithmic = np.zeros(packed.cell_count), False
    while True:
        if packed.branches:
            from bninfer.strategies.exact.side_by_side import pass_side_by_side

            status, log_total, arena = pass_side_by_side(
                packed, options, weights, values, maximize_from, logarithmic
            )
        else:
            arena, notes = np.empty(packed.room), np.empty((2, packed.tables))
            state = packed.cells, weights, values, arena, notes, maximize_from, logarithmic
            is_bought = pass_messages.dispatcher is not None
            run = pass_messages.unchecked if is_bought else sized(pass_messages, packed.turns)
            scratch = np.empty(packed.scratch)
            status, log_total = run(packed.program, *state, scratch, packed.route, False)
        if status == DONE:
            log_total = packed.log_constant + float(log_total)
            return values, log_total, packed.program, arena, logarithmic
        if status != UNDERFLOW:
            raise ImpossibleEvidenceError
        packed, logarithmic = packed._replace(program=_in_logarithms(packed, options)), True


def _in_logarithms(packed: Packed, options: Options) -> Program:
    if packed.turns * costs.TURN_IN_LOGARITHMS > work_left(options):
        raise TooLargeError(
            f"Exact inference under evidence this unlikely needs logarithms, which take longer "
            f"than the time budget of {options.seconds:,.3g} s.",
            WAY_OUT,
        )
    with np.errstate(divide="ignore"):
        return packed.program._replace(entries=np.log(packed.program.entries))
