"""The Langevin move: propose a Gaussian jump about a point a little way up the gradient."""

import math
from dataclasses import dataclass
from typing import ClassVar

from bninfer.arrays import Floats
from bninfer.jit.numbers import squared
from bninfer.montecarlo.moves.density import Target, bare_step, read_density, read_gradient
from bninfer.montecarlo.moves.move import Move
from bninfer.montecarlo.moves.walkers import (
    LANGEVIN,
    PackedMove,
    Scratch,
    Walkers,
    add_jump,
    fill_normal,
    step_along,
)

# In standard deviations: far above rounding, and far below the density's curvature.
_FINITE_DIFFERENCE = 1e-4
# In lengths of the random step. A longer drift overshoots, and is always refused.
_LONGEST_DRIFT = 1.5


@dataclass(frozen=True, kw_only=True)
class Mala(Move):
    """The Metropolis-adjusted Langevin algorithm: a random walk that drifts up the gradient.

    Without `gradient=` it takes finite differences, at one more evaluation a coordinate.

    >>> from bninfer.montecarlo import sample
    >>> run = sample(lambda x: -x @ x / 2, [0, 0], method=Mala(), gradient=lambda x: -x)
    >>> run.std().round()
    array([1., 1.])
    """

    name: ClassVar[str] = "mala"
    kind: ClassVar[int] = LANGEVIN

    def best_scale(self, size: int) -> float:
        # This scale and the rate 0.574 are best in many dimensions (Roberts and Rosenthal, 1998).
        return 1.65 / size ** (1 / 6)

    def best_rate(self, size: int) -> float:
        return 0.574


@bare_step
def propose_langevin(move: PackedMove, target: Target, walkers: Walkers, scratch: Scratch) -> None:
    """Drift uphill, then take a random step. `correct_langevin` supplies the Hastings term."""
    if walkers.slope_of[0] != move.number:
        _find_slope(move, target, walkers.position, walkers.log_density, walkers.slope, scratch)
    for chain in range(len(walkers.position)):
        scale = walkers.scale[chain, move.number]
        drift = _drift(scale * target.power, walkers.slope, chain, len(move.block))
        fill_normal(walkers.cursor, chain, scratch.jump, len(move.block))
        for axis in range(len(move.block)):
            scratch.log_hastings[chain] += squared(scratch.jump[chain, axis]) / 2
            scratch.jump[chain, axis] += drift * walkers.slope[chain, axis]
        add_jump(move, scratch.jump, scale, scratch.proposed, chain)


@bare_step
def correct_langevin(move: PackedMove, target: Target, walkers: Walkers, scratch: Scratch) -> None:
    slope = scratch.proposed_slope
    _find_slope(move, target, scratch.proposed, scratch.proposed_density, slope, scratch)
    for chain in range(len(walkers.position)):
        scale = walkers.scale[chain, move.number]
        drift = _drift(scale * target.power, slope, chain, len(move.block))
        for axis in range(len(move.block)):
            way_back = -scratch.jump[chain, axis] - drift * slope[chain, axis]
            scratch.log_hastings[chain] -= squared(way_back) / 2


@bare_step
def _drift(scale: float, slope: Floats, chain: int, size: int) -> float:
    """The drift for each unit of slope: half the scale, or less where the slope is steep."""
    square = 1e-300
    for axis in range(size):
        square += squared(slope[chain, axis])
    return min(scale / 2, _LONGEST_DRIFT * math.sqrt(size / square))


@bare_step
def _find_slope(
    move: PackedMove,
    target: Target,
    points: Floats,
    values: Floats,
    slope: Floats,
    scratch: Scratch,
) -> None:
    """The log-density's rate of change along each axis, taken as zero at a cliff."""
    for axis in range(len(move.block)):
        for chain in range(len(points)):
            scratch.wanted[chain] = values[chain] > -math.inf
        if not target.has_gradient:
            for chain in range(len(points)):
                step_along(move, axis, _FINITE_DIFFERENCE, points, scratch.nearby, chain)
            read_density(target, scratch.nearby, scratch.wanted, scratch.nearby_density)
        elif axis == 0:
            read_gradient(target, points, scratch.wanted, scratch.nearby)
        for chain in range(len(points)):
            rate = 0.0
            if target.has_gradient:
                for row in range(axis, len(move.block)):
                    rate += move.axes[row, axis] * scratch.nearby[chain, move.block[row]]
            else:
                rate = (scratch.nearby_density[chain] - values[chain]) / _FINITE_DIFFERENCE
            slope[chain, axis] = rate if math.isfinite(rate) else 0.0
