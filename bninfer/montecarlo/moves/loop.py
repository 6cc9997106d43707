"""The loop of every Markov chain over vectors."""

import math

from bninfer.arrays import Floats
from bninfer.jit.compile import kernel
from bninfer.jit.random import uniform
from bninfer.montecarlo.moves.density import Target, fold, hot_step, read_density
from bninfer.montecarlo.moves.differential_evolution import propose_difference
from bninfer.montecarlo.moves.fitted import propose_from_fit
from bninfer.montecarlo.moves.langevin import correct_langevin, propose_langevin
from bninfer.montecarlo.moves.random_walk import propose_random_walk
from bninfer.montecarlo.moves.slice import slice_sample
from bninfer.montecarlo.moves.walkers import (
    DIFFERENTIAL,
    FITTED,
    LANGEVIN,
    RANDOM_WALK,
    SLICE,
    MovePlan,
    PackedMove,
    Scratch,
    Walkers,
    copy_row,
    next_uniform,
)
from bninfer.runner.acceptance import accepts

# On a flat stretch every jump is accepted, and its scale would grow without end.
_LARGEST_SCALE = 100.0


@kernel(_nrt=False)
def advance(
    program: MovePlan,
    target: Target,
    walkers: Walkers,
    scratch: Scratch,
    first: int,
    thin: int,
    draws: Floats,
) -> None:
    """Make `thin` steps for each `draws[chain, draw]`, and store the point and its log-density."""
    turns, space, dimensions = len(program.turns), target.space, walkers.position.shape[1]
    for draw in range(draws.shape[1]):
        for turn in range((first + draw * thin) * turns, (first + (draw + 1) * thin) * turns):
            drawn, number = uniform(program.turn_stream, turn), 0
            for chance in program.turns[turn % turns]:
                number += chance <= drawn
            block = program.blocks[program.block_starts[number] : program.block_starts[number + 1]]
            move = PackedMove(number, block, program.axes[number])
            if program.kinds[number] == SLICE:
                slice_sample(move, target, walkers, scratch)
            else:
                _metropolis_hastings(move, program, target, walkers, scratch)
            for chain in range(len(draws)):
                walkers.slope_of[chain] = number
        for chain in range(len(draws)):
            for i in range(dimensions):
                x = walkers.position[chain, i]
                draws[chain, draw, i] = fold(x, space.low[i], space.high[i], space.boundary[i])[0]
            draws[chain, draw, dimensions] = walkers.log_density[chain]


@hot_step
def _metropolis_hastings(
    move: PackedMove, program: MovePlan, target: Target, walkers: Walkers, scratch: Scratch
) -> None:
    """Propose a point for each chain, starting from its position, and accept or refuse it."""
    kind, rate = program.kinds[move.number], program.target_rates[move.number]
    chains = len(scratch.wanted)
    for chain in range(chains):
        copy_row(walkers.position, scratch.proposed, chain)
        scratch.log_hastings[chain] = 0.0
    if kind == RANDOM_WALK:
        propose_random_walk(move, walkers, scratch)
    elif kind == LANGEVIN:
        propose_langevin(move, target, walkers, scratch)
    elif kind == DIFFERENTIAL:
        propose_difference(move, program.archive, walkers, scratch)
    elif kind == FITTED:
        propose_from_fit(move, program, walkers, scratch)
    else:
        target.buffer[0] = move.number
        if not target.proposal(target.buffer.ctypes):
            raise InterruptedError

    for chain in range(chains):
        scratch.wanted[chain] = True
    read_density(target, scratch.proposed, scratch.wanted, scratch.proposed_density)
    if kind == LANGEVIN:
        correct_langevin(move, target, walkers, scratch)

    for chain in range(chains):
        gain = target.power * (scratch.proposed_density[chain] - walkers.log_density[chain])
        moves = accepts(gain + scratch.log_hastings[chain], next_uniform(walkers.cursor, chain))
        if moves:
            copy_row(scratch.proposed, walkers.position, chain)
            walkers.log_density[chain] = scratch.proposed_density[chain]
            if kind == LANGEVIN:
                copy_row(scratch.proposed_slope, walkers.slope, chain)
        walkers.tried[chain, move.number] += 1
        walkers.accepted[chain, move.number] += moves
        if rate:  # Robbins and Monro's search for the scale that is accepted at this rate
            nudge = 2 * (moves - rate) * math.pow(walkers.tried[chain, move.number], -0.6)
            scale = walkers.scale[chain, move.number] * math.exp(nudge)
            walkers.scale[chain, move.number] = min(scale, _LARGEST_SCALE)
