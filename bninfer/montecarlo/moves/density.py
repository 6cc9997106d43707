"""How a compiled chain reads a user's log-density: inside its bounds, a batch at a time.

Every user's function is a C function of one buffer, whether it is compiled or calls back into
Python. So one kernel serves them all, and stays in the disk cache. The buffer holds the number of
points, their length, the points, and then room for the results. The function returns 1 if all
went well.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import step

REJECT, REFLECT, PERIODIC = range(3)
# The numbers in a buffer that come before its points.
HEADER = 2

# Nothing here allocates, and counting references would cost more than a cheap density.
bare_step = step(_nrt=False)
# So would a call, in the steps that the default move takes for every draw.
hot_step = step(_nrt=False, forceinline=True)


class Bounds(NamedTuple):
    """The bounds of each coordinate, and what happens there."""

    low: Floats
    high: Floats
    boundary: Ints


class Target(NamedTuple):
    density: Any
    gradient: Any
    proposal: Any  # reads the number of a move from the buffer, and fills in its proposals
    has_gradient: bool
    buffer: Floats
    space: Bounds
    power: float  # the chain follows the density raised to this power


@hot_step
def fold(x: float, low: float, high: float, boundary: int) -> tuple[float, float]:
    """Where a coordinate lands inside its bounds, and -1 if it is mirrored there, or else 1.

    Chains move on the unfolded space, because mirroring a correlated jump at a wall would break
    detailed balance.
    """
    if boundary == REJECT or low <= x <= high:
        return x, 1.0
    if boundary == PERIODIC:
        return min(low + (x - low) % (high - low), high), 1.0
    if high == math.inf:
        return 2 * low - x, -1.0
    if low == -math.inf:
        return 2 * high - x, -1.0
    along = (x - low) % (2 * (high - low))
    if along <= high - low:
        return min(low + along, high), 1.0
    return max(2 * high - low - along, low), -1.0


@hot_step
def _ask(function: Any, buffer: Floats, space: Bounds, points: Floats, wanted: Array) -> int:
    """Call `function` on the wanted points, and return where its results start.

    Points outside the bounds cease to be wanted.
    """
    count, dimensions = 0, points.shape[1]
    for chain in range(len(points)):
        if wanted[chain]:
            inside = True
            for i in range(dimensions):
                x, _ = fold(points[chain, i], space.low[i], space.high[i], space.boundary[i])
                buffer[HEADER + count * dimensions + i] = x
                inside &= space.low[i] <= x <= space.high[i]
            wanted[chain] = inside
            count += inside
    buffer[0], buffer[1] = count, dimensions
    if count and not function(buffer.ctypes):
        raise InterruptedError
    return HEADER + count * dimensions


@hot_step
def read_density(target: Target, points: Floats, wanted: Array, values: Floats) -> None:
    """The log-density at each wanted point, and minus infinity at the others."""
    result = _ask(target.density, target.buffer, target.space, points, wanted)
    for chain in range(len(points)):
        values[chain] = target.buffer[result] if wanted[chain] else -math.inf
        result += wanted[chain]
        if not values[chain] < math.inf:
            raise InterruptedError


@bare_step
def read_gradient(target: Target, points: Floats, wanted: Array, gradients: Floats) -> None:
    """The user's gradient at each wanted point of the unfolded space."""
    space = target.space
    result = _ask(target.gradient, target.buffer, space, points, wanted)
    for chain in range(len(points)):
        if wanted[chain]:
            for i in range(points.shape[1]):
                _, sign = fold(points[chain, i], space.low[i], space.high[i], space.boundary[i])
                gradients[chain, i] = sign * target.buffer[result]
                if np.isnan(target.buffer[result]):
                    raise InterruptedError
                result += 1
