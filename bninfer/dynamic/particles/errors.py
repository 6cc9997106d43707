"""Reading beliefs from weighted particles, with errors that allow for resampling.

Copies of one particle share its error, so they do not count as independent samples. But resampling
keeps the particles in order, so relatives stand side by side, and long blocks of neighbours are
nearly independent. The error comes from how much the blocks disagree, as batch means do for a
Markov chain. A variable that never changes makes ever larger families, and its error grows.

The blocks can agree and all be wrong: when one family fills them, or when the evidence may be best
explained by a draw too rare for any particle to make. Such a step is given a doubt, which fades
only as the network forgets. They are wrong too when a state has been missed, which the scout finds
out.
"""

import math
from typing import NamedTuple

from bninfer.arrays import Array, Floats, Ints, StateCode
from bninfer.dynamic.particles.plan import StepModel
from bninfer.dynamic.particles.scout import (
    FILTER,
    LOST,
    RESTING,
    SCOUT,
    SHAKING,
    WATCHING,
    Scout,
    plan_visits,
)
from bninfer.jit.compile import step
from bninfer.jit.sums import dot, sum_and_squares
from bninfer.runner.thresholds import FEWEST_EFFECTIVE, PARTICLE_BLOCKS_T
from bninfer.strategies.forward.steps import NONE

# Up to here, a pass over the particles for each state beats one pass that scatters.
_MOST_STATES_COMPARED = 6
# The error of a probability of one half, from the fewest effective samples that pass.
_TOLERATED = 0.5 / math.sqrt(FEWEST_EFFECTIVE)
# Two filters differ by this many errors of one in under a hundredth of their steps.
_CHANCE_GAP = 4


class BlockTally(NamedTuple):
    """A cell is one state of one of the variables that particles keep."""

    cell_starts: Ints  # by row
    answers: Ints
    totals: Floats  # by block
    masses: Floats  # by block and cell
    beliefs: Floats  # by population and cell
    variances: Floats  # by population and cell
    log_likelihoods: Floats  # by population, as are the next two
    log_variances: Floats
    worst: Floats  # one over the least effective sample size


class Readings(NamedTuple):
    """What the filter reports, by step."""

    values: Floats
    log_likelihoods: Floats
    stderr: Floats
    log_errors: Floats
    reliable: Array


@step(_nrt=False)
def tally_up(states: Array, weights: Floats, tally: BlockTally, population: int) -> None:
    """Find a population's beliefs and their variances, from particles whose weights sum to one."""
    count, blocks = len(weights), len(tally.totals)
    widening, spread = PARTICLE_BLOCKS_T**2 * blocks / max(blocks - 1, 1), 0.0
    for block in range(blocks):
        first, stop = block * count // blocks, (block + 1) * count // blocks
        tally.totals[block] = _add_up(states, weights[first:stop], first, tally, block)
        spread += (tally.totals[block] - (stop - first) / count) ** 2
    worst = dot(weights, weights, count)
    for cell in range(tally.masses.shape[1]):
        belief = variance = 0.0
        for block in range(blocks):
            belief += tally.masses[block, cell]
        for block in range(blocks):
            variance += (tally.masses[block, cell] - belief * tally.totals[block]) ** 2
        tally.beliefs[population, cell] = belief
        tally.variances[population, cell] = widening * variance
        if belief * (1 - belief) > 1e-12:
            worst = max(worst, variance / (belief * (1 - belief)))
    tally.log_variances[population], tally.worst[population] = widening * spread, worst


@step(_nrt=False)
def read_beliefs(
    plan: StepModel, tally: BlockTally, scout: Scout, count: int, readings: Readings, now: int
) -> int:
    """Fill in the readings of a step. Returns the scout's next task."""
    other = FILTER if scout.task[0] <= RESTING else SCOUT
    beliefs, variances, worst = tally.beliefs[FILTER], tally.variances[FILTER], tally.worst[FILTER]
    fresh = 0.5 * math.sqrt(worst) if worst * FEWEST_EFFECTIVE > 1 else 0.0
    if scout.task[0] == LOST:  # Where one filter dies, the other has barely lived.
        fresh = 0.5
    missed = _untried_share(plan, tally.log_likelihoods[FILTER])
    if missed > _TOLERATED:
        fresh = max(fresh, min(missed, 0.5))
    doubt, gap = _carry_doubts(tally, scout, fresh, count), 0.0
    for cell in range(len(beliefs)):
        gap = max(gap, _past_chance(beliefs[cell] - tally.beliefs[other, cell], variances[cell]))
    reliable = readings.reliable[now] = max(doubt, gap) <= _TOLERATED

    # One more effective sample gives an error to a state that no particle is in.
    unseen = worst**2 + doubt**2
    for answer, cell in enumerate(tally.answers):
        readings.values[now, answer] = min(beliefs[cell], 1.0)
        own = _past_chance(beliefs[cell] - tally.beliefs[other, cell], variances[cell])
        variance = variances[cell] + own**2 + unseen
        readings.stderr[now, answer] = math.sqrt(variance) if reliable else 0.5
    logs, variance = tally.log_likelihoods, tally.log_variances[FILTER]
    variance += _past_chance(logs[FILTER] - logs[other], variance) ** 2
    readings.log_likelihoods[now] = logs[FILTER]
    readings.log_errors[now] = math.sqrt(variance + unseen) if reliable else math.inf

    has_visits = plan_visits(plan, scout, tally.cell_starts, tally.beliefs, other, count)
    if fresh and len(scout.rows):
        return SHAKING
    return WATCHING if len(scout.rows) and (has_visits or doubt or gap) else RESTING


@step(_nrt=False)
def _past_chance(gap: float, variance: float) -> float:
    """What is left of a gap between the filter and the scout, once chance has had its due."""
    return max(abs(gap) - _CHANCE_GAP * math.sqrt(variance), 0.0)


@step(_nrt=False)
def _carry_doubts(tally: BlockTally, scout: Scout, fresh: float, count: int) -> float:
    """The largest doubt. An old one fades as the tables forget, or as the scout's shake did."""
    largest = fresh
    for at, row in enumerate(scout.rows):
        left = top = 0.0
        for cell in range(tally.cell_starts[row], tally.cell_starts[row + 1]):
            noise = math.sqrt(tally.variances[FILTER, cell] + tally.variances[SCOUT, cell])
            gap = abs(tally.beliefs[FILTER, cell] - tally.beliefs[SCOUT, cell])
            left, top = max(left, gap + noise), max(top, tally.beliefs[FILTER, cell])
        doubt = min(scout.doubts[at] * scout.persistence[at], left * 2 * len(scout.rows) / top)
        scout.doubts[at] = max(doubt if doubt * count > 1 else 0.0, fresh)
        largest = max(largest, scout.doubts[at])
    return largest


@step(_nrt=False)
def _add_up(states: Array, weights: Floats, first: int, tally: BlockTally, block: int) -> float:
    """Sum one block's weights by cell, and return their total."""
    for row in range(len(states)):
        codes = states[row, first:]
        masses = tally.masses[block, tally.cell_starts[row] : tally.cell_starts[row + 1]]
        for state in range(len(masses)):
            mass = 0.0
            if len(masses) <= _MOST_STATES_COMPARED:
                mass = sum_and_squares(weights, len(weights), codes, StateCode(state))[0]
            masses[state] = mass
        if len(masses) > _MOST_STATES_COMPARED:
            for lane in range(len(weights)):
                masses[codes[lane]] += weights[lane]
    return sum_and_squares(weights, len(weights))[0]


@step(_nrt=False)
def _untried_share(plan: StepModel, log_likelihood: float) -> float:
    """The most that draws too rare to occur could weigh, over what the particles do weigh."""
    model, chance, log_heaviest = plan.model, 0.0, 0.0
    for variable in model.order:
        if model.clamped[variable] == NONE:
            chance += plan.untried[variable]
    for column, variable in enumerate(plan.observed):
        if model.clamped[variable] != NONE and plan.evidence_starts[column] != NONE:
            end = model.evidence_starts[variable] + plan.evidence_lengths[column]
            log_heaviest += model.evidence[end - 1]
    return math.exp(min(math.log(chance) + log_heaviest - log_likelihood, 0.0)) if chance else 0.0
