"""Weighing and resampling particles, one in each lane. Their weights sum to one."""

import math

import numpy as np

from bninfer.arrays import Array, Floats
from bninfer.jit.compile import step
from bninfer.jit.sums import dot
from bninfer.strategies.sampling.lookup import lane_step

# Particles are resampled when their effective sample size falls below this share of their number.
# The textbook's figure is a half, and the errors are much the same from there to three quarters.
_RESAMPLE_BELOW = 0.6


@step(_nrt=False)
def reweigh(weights: Floats, gains: Floats, lanes: int) -> float:
    """Multiply the weights by the gains, and scale them back by a total whose log is returned."""
    total = dot(weights, gains, lanes)
    if total == 0:
        return -math.inf
    for lane in range(lanes):
        weights[lane] = weights[lane] * gains[lane] / total
    return math.log(total)


@lane_step
def is_uneven(weights: Floats, lanes: int) -> bool:
    return dot(weights, weights, lanes) * lanes * _RESAMPLE_BELOW > 1


@step(_nrt=False)
def resample(weights: Floats, offset: float, lanes: int, parents: Array) -> None:
    """Systematic resampling: make each particle the parent of about `lanes` times its weight."""
    # A loop over each particle's children would be mispredicted. So each marks only its first
    # child's place, where the next overwrites it if it has no child, and the gaps are then filled.
    for lane in range(lanes):
        parents[lane] = 0
    reached = 0.0
    for lane in range(lanes):
        child = np.uint64(np.int64(np.ceil(reached - offset)))
        if child < np.uint64(lanes) and weights[lane] > 0:
            parents[child] = lane
        reached += weights[lane] * lanes
        weights[lane] = 1 / lanes
    parent = parents[0]
    for lane in range(lanes):
        parent = parents[lane] = max(parent, parents[lane])


@lane_step
def inherit(codes: Array, parents: Array, spare: Array, lanes: int) -> None:
    for lane in range(lanes):
        spare[lane] = codes[parents[lane]]
    for lane in range(lanes):
        codes[lane] = spare[lane]
