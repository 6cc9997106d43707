"""What chains over vectors remember, the moves that they are given, and their random numbers."""

import math
from typing import NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.random import uniform
from bninfer.montecarlo.moves.density import bare_step, hot_step

RANDOM_WALK, LANGEVIN, DIFFERENTIAL, FITTED, USERS_OWN, SLICE = range(6)


class Walkers(NamedTuple):
    """The state of some chains. Every array has one row a chain."""

    position: Floats  # unfolded
    log_density: Floats
    cursor: Array  # the chain's place in the one long stream of random numbers
    slope: Floats  # of the log-density, along the axes of the move `slope_of`
    slope_of: Ints
    scale: Floats  # by move, as are the two counts
    tried: Ints
    accepted: Ints


class PackedMove(NamedTuple):
    """One of a `MovePlan`'s moves. It changes the coordinates `block`."""

    number: int
    block: Ints
    axes: Floats  # lower triangular; each column is one standard deviation of the target long


class MovePlan(NamedTuple):
    """A step is a cycle of turns, and each turn makes one move."""

    turns: Floats  # [turn, move]: cumulative chances
    turn_stream: np.uint64
    kinds: Ints
    block_starts: Ints
    blocks: Ints
    axes: Floats
    target_rates: Floats  # the acceptance rate that each scale is tuned to; 0 where it is fixed
    centre: Floats  # of the fitted Student's t
    freedom: int  # its degrees of freedom
    archive: Floats  # places that the chains have visited


class Scratch(NamedTuple):
    """Room to work in, with one row a chain."""

    proposed: Floats
    proposed_density: Floats
    log_hastings: Floats  # log q(old | new) - log q(new | old)
    wanted: Array
    jump: Floats  # measured along a move's axes
    proposed_slope: Floats
    nearby: Floats
    nearby_density: Floats
    level: Floats
    edges: Floats
    reach: Ints


@hot_step
def next_uniform(cursor: Array, chain: int) -> float:
    cursor[chain] += np.uint64(1)
    return uniform(0, cursor[chain])


@hot_step
def fill_normal(cursor: Array, chain: int, values: Floats, count: int) -> None:
    """Standard normal numbers in `values[chain, :count]`, by Marsaglia's polar method."""
    filled = 0
    while filled < count:
        x, y = 2 * next_uniform(cursor, chain) - 1, 2 * next_uniform(cursor, chain) - 1
        square = x * x + y * y
        if 0 < square < 1:
            stretch = math.sqrt(-2 * math.log(square) / square)
            values[chain, filled] = x * stretch
            if filled + 1 < count:
                values[chain, filled + 1] = y * stretch
            filled += 2


@hot_step
def copy_row(source: Floats, destination: Floats, chain: int) -> None:
    for i in range(source.shape[1]):
        destination[chain, i] = source[chain, i]


@hot_step
def add_jump(move: PackedMove, jump: Floats, scale: float, points: Floats, chain: int) -> None:
    """Move a chain's point by `scale * axes @ jump`."""
    for row in range(len(move.block)):
        total = 0.0
        for column in range(row + 1):
            total += move.axes[row, column] * jump[chain, column]
        points[chain, move.block[row]] += scale * total


@bare_step
def step_along(
    move: PackedMove, axis: int, by: float, start: Floats, end: Floats, chain: int
) -> None:
    """Put a chain's `end` at its `start`, plus `by` times one axis."""
    copy_row(start, end, chain)
    for row in range(axis, len(move.block)):
        end[chain, move.block[row]] += by * move.axes[row, axis]
