"""The particle filter: propagate, weight, resample.

A particle is one guess at the present state. Each step is likelihood weighting on one slice of
time, after which the heavy particles are copied and the light ones dropped. The error then stays
level however long the sequence, provided that the network forgets its past. It fails where a step
has much sharp evidence, and where a variable seldom or never changes.
"""

import math
from typing import NamedTuple

import numpy as np

from bninfer.arrays import EMPTY, Array, Floats
from bninfer.dynamic.particles.errors import BlockTally, Readings, read_beliefs, tally_up
from bninfer.dynamic.particles.plan import StepModel
from bninfer.dynamic.particles.scout import FILTER, LOST, RESTING, SCOUT, Scout, disturb
from bninfer.jit.compile import kernel, step
from bninfer.jit.random import random_bits, uniform
from bninfer.jit.sums import sum_and_squares
from bninfer.strategies.forward.steps import (
    LANES,
    NONE,
    ForwardModel,
    SampleBatch,
    clamp,
    draw_given_parents,
    log_probability_given_parents,
)
from bninfer.strategies.importance.resampling import resample
from bninfer.strategies.sampling.draw import fill_uniforms
from bninfer.strategies.sampling.lookup import exp_of_nonpositive, lane_step


class Generations(NamedTuple):
    """Each array is by population first: the filter's own, and the scout's.

    Two generations take turns in `states`, so a step that fails leaves the last one whole.
    """

    states: Array  # by the parity of the step, the row of a variable, and the particle
    weights: Floats
    parents: Array  # the particle of the last generation that each one continues


@kernel(_nrt=False)
def filter_steps(
    plan: StepModel,
    batch: SampleBatch,
    particles: Generations,
    tally: BlockTally,
    scout: Scout,
    readings: Readings,
    codes: Array,
    key: np.uint64,
    taken: int,
    first: int,
    stop: int,
) -> int:
    """Take steps `first` to `stop`, after `taken` others. Returns where all died, or `stop`."""
    count = particles.weights.shape[1]
    for now in range(first, stop):
        turn = taken + now - first
        stream = random_bits(key, turn)
        observe(plan, codes, now)
        for own in range(1 if scout.task[0] == RESTING else 2):
            old, new = particles.states[own, turn % 2], particles.states[own, 1 - turn % 2]
            weights, parents = particles.weights[own], particles.parents[own]
            for start in range(0, count, LANES):
                lanes = min(LANES, count - start)
                recall(plan, old, parents[start:], batch, lanes)
                if own == SCOUT:
                    last, moves = tally.beliefs[FILTER], random_bits(stream, count + 1)
                    disturb(plan, scout, tally.cell_starts, last, batch, moves, start, lanes, count)
                for lane in range(lanes):
                    batch.streams[lane] = random_bits(stream, start + lane)
                propagate(plan.model, batch, lanes)
                weight(plan, batch, lanes, weights[start:])
                remember(plan, batch, lanes, new, start)
            tally.log_likelihoods[own] = normalise(weights)
            if tally.log_likelihoods[own] > -math.inf:
                tally_up(new, weights, tally, own)
                resample(weights, uniform(stream, count), count, parents)
            elif own == FILTER:
                return now
            else:
                scout.task[0] = LOST
            stream = random_bits(stream, count + 1)
        task = read_beliefs(plan, tally, scout, count, readings, now)
        if scout.task[0] <= RESTING < task:
            _send_scout(particles, 1 - turn % 2)
        scout.task[0] = task
    return stop


@step(_nrt=False)
def _send_scout(particles: Generations, parity: int) -> None:
    """The scout sets out as a copy of the filter."""
    states, parents = particles.states, particles.parents
    for particle in range(parents.shape[1]):
        parents[SCOUT, particle] = parents[FILTER, particle]
        for row in range(states.shape[2]):
            states[SCOUT, parity, row, particle] = states[FILTER, parity, row, particle]


@step(_nrt=False)
def propagate(model: ForwardModel, batch: SampleBatch, lanes: int) -> None:
    """Draw each unobserved variable given its parents, in this step and in the previous one."""
    for variable in model.order:
        if model.clamped[variable] == NONE:
            fill_uniforms(batch.streams, variable, lanes, batch.uniforms)
            draw_given_parents(model, variable, batch, lanes)
        else:
            clamp(model, variable, batch, lanes)


@step(_nrt=False)
def weight(plan: StepModel, batch: SampleBatch, lanes: int, log_weights: Floats) -> None:
    """A particle's weight is the probability of this step's observations, given its state."""
    model = plan.model
    for lane in range(lanes):
        log_weights[lane] = 0.0
    for column, variable in enumerate(plan.observed):
        if model.clamped[variable] == NONE:
            continue
        if plan.evidence_starts[column] != NONE:
            log_probability_given_parents(model, variable, batch, lanes, log_weights)
            continue
        # A static variable was drawn in the first step, and either agrees or does not.
        for lane in range(lanes):
            if batch.states[variable, lane] != model.clamped[variable]:
                log_weights[lane] = -math.inf


@step(_nrt=False)
def normalise(weights: Floats) -> float:
    """Turn log weights into shares of their total, and return the log of the mean weight."""
    # No weight exceeds 1, so they seldom need to be scaled against underflow.
    scale = 0.0
    if weights[0] < -300:
        scale = -math.inf
        for log_weight in weights:
            scale = max(scale, log_weight)
    if scale == -math.inf:
        return scale
    for particle in range(len(weights)):
        weights[particle] = exp_of_nonpositive(weights[particle] - scale)
    total = sum_and_squares(weights, len(weights))[0]
    share = 1 / total
    for particle in range(len(weights)):
        weights[particle] *= share
    return scale + math.log(total / len(weights))


@lane_step
def observe(plan: StepModel, codes: Array, now: int) -> None:
    """Give the forward model this step's evidence."""
    model = plan.model
    for column, variable in enumerate(plan.observed):
        code = np.int64(codes[column, now])
        start = plan.evidence_starts[column] + code * plan.evidence_lengths[column]
        model.clamped[variable] = NONE if code == EMPTY else code
        model.evidence_starts[variable] = NONE if code == EMPTY else start


@lane_step
def recall(plan: StepModel, old: Array, parents: Array, batch: SampleBatch, lanes: int) -> None:
    """Start each lane from what its parent particle knew."""
    for row, variable in enumerate(plan.recalled):
        codes, earlier = batch.states[variable], old[row]
        for lane in range(lanes):
            codes[lane] = earlier[parents[lane]]


@lane_step
def remember(plan: StepModel, batch: SampleBatch, lanes: int, new: Array, start: int) -> None:
    for row, variable in enumerate(plan.kept):
        codes, kept = batch.states[variable], new[row, start:]
        for lane in range(lanes):
            kept[lane] = codes[lane]
