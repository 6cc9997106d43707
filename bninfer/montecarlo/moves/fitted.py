"""Nearly independent proposals from a Student's t that is fitted to the target."""

import math
from dataclasses import dataclass
from typing import ClassVar

from bninfer.jit.numbers import log, squared
from bninfer.montecarlo.moves.density import hot_step
from bninfer.montecarlo.moves.move import Move
from bninfer.montecarlo.moves.walkers import (
    FITTED,
    MovePlan,
    PackedMove,
    Scratch,
    Walkers,
    add_jump,
    fill_normal,
    next_uniform,
)

# Between a point and its proposal, measured from the centre. Refused moves correlate a chain's
# draws positively, and a negative value here cancels some of that.
_CORRELATION = -0.4


@dataclass(frozen=True, kw_only=True)
class Fitted(Move):
    """Proposals from a Student's t with the mean, covariance and tails seen during burn-in."""

    name: ClassVar[str] = "fitted"
    kind: ClassVar[int] = FITTED


@hot_step
def propose_from_fit(
    move: PackedMove, program: MovePlan, walkers: Walkers, scratch: Scratch
) -> None:
    """A step that is reversible for a Student's t fitted to the target, and nearly a fresh draw.

    It is the preconditioned Crank-Nicolson step, with the t as a Gaussian of random variance.
    """
    size, offset, jump = len(move.block), scratch.nearby, scratch.jump
    half_freedom = (program.freedom + size) // 2
    freedom = 2 * half_freedom - size
    for chain in range(len(walkers.position)):
        old_square = 0.0
        for row, i in enumerate(move.block):
            rest = walkers.position[chain, i] - program.centre[i]
            for column in range(row):
                rest -= move.axes[row, column] * offset[chain, column]
            offset[chain, row] = rest / move.axes[row, row]
            old_square += squared(offset[chain, row])
        product = 1.0
        for _ in range(half_freedom):
            product *= 1 - next_uniform(walkers.cursor, chain)
        variance = (freedom + old_square) / (-2 * log(product))
        spread, new_square = math.sqrt((1 - _CORRELATION**2) * variance), 0.0
        fill_normal(walkers.cursor, chain, jump, size)
        for row, i in enumerate(move.block):
            jump[chain, row] = _CORRELATION * offset[chain, row] + spread * jump[chain, row]
            new_square += squared(jump[chain, row])
            scratch.proposed[chain, i] = program.centre[i]
        add_jump(move, jump, 1.0, scratch.proposed, chain)
        ratio = (freedom + new_square) / (freedom + old_square)
        scratch.log_hastings[chain] = half_freedom * log(ratio)
