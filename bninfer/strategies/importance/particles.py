"""Sequential importance sampling with resampling, one batch of samples at a time.

Step `s` draws variable `s` in proportion to the product of its tables, and multiplies the weight
by that product's sum. When a batch's weights grow uneven it is resampled, so its samples are not
independent. Different batches are, and the error bars come from their disagreement.
"""

import math
from typing import NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints, StateCode
from bninfer.jit.compile import kernel, step
from bninfer.jit.numbers import log
from bninfer.jit.random import random_bits, uniform
from bninfer.jit.sums import dot
from bninfer.strategies.importance.resampling import inherit, is_uneven, resample, reweigh
from bninfer.strategies.sampling.draw import pick
from bninfer.strategies.sampling.lookup import Scopes, exp_of_nonpositive, locate


class Steps(NamedTuple):
    """Step `s` has the tables from `first_tables[s]` on. Each has a row for each context.

    The tables past those of the last step have one entry a context: a term of the log weight.
    """

    first_tables: Ints
    contexts: Scopes
    table_starts: Ints
    entries: Floats
    weighted: int  # past this many steps, every row sums to one
    resamples: bool


class Particles(NamedTuple):
    """The samples in hand, one a lane, and room to work."""

    states: Array
    weights: Floats  # they sum to one
    lineages: Array  # the lane in which each sample began
    chances: Floats  # by state, then lane
    rows: Array
    numbers: Floats
    spare: Array


def new_batch(steps: Steps, lanes: int) -> Particles:
    sizes = steps.contexts.sizes
    return Particles(
        np.empty((len(sizes), lanes), StateCode),
        np.zeros(lanes),
        np.empty(lanes, StateCode),
        np.empty((sizes.max(initial=1), lanes)),
        np.empty(lanes, np.uint32),
        np.empty(lanes),
        np.empty(lanes, StateCode),
    )


@step(_nrt=False)
def _multiply_rows(steps: Steps, variable: int, batch: Particles, lanes: int) -> None:
    """Set `batch.chances` to the product of the rows that each lane's context selects."""
    size, rows = np.uint32(steps.contexts.sizes[variable]), batch.rows
    for table in range(steps.first_tables[variable], steps.first_tables[variable + 1]):
        locate(steps.contexts, table, batch.states, lanes, rows)
        for state in range(size):
            column, chances = (
                steps.entries[steps.table_starts[table] + state :],
                batch.chances[state],
            )
            if table == steps.first_tables[variable]:
                for lane in range(lanes):
                    chances[lane] = column[np.uint32(rows[lane] * size)]
            else:
                for lane in range(lanes):
                    chances[lane] *= column[np.uint32(rows[lane] * size)]


@step(_nrt=False)
def _pick(batch: Particles, variable: int, size: int, stream: np.uint64, lanes: int) -> None:
    """Draw in proportion to `batch.chances`, leaving their running sums there."""
    for lane in range(lanes):
        batch.numbers[lane] = uniform(stream, lane)
    pick(batch.chances, size, batch.numbers, lanes, batch.states[variable])


@step(_nrt=False)
def _resample(batch: Particles, drawn: int, offset: float, lanes: int) -> None:
    resample(batch.weights, offset, lanes, batch.rows)
    inherit(batch.lineages, batch.rows, batch.spare, lanes)
    for variable in range(drawn):
        inherit(batch.states[variable], batch.rows, batch.spare, lanes)


@step(_nrt=False)
def draw_weighted(steps: Steps, stream: np.uint64, batch: Particles, lanes: int) -> float:
    """Take the weighted steps, and return the log of the batch's total weight."""
    weights, log_total = batch.weights, math.log(lanes)
    for lane in range(lanes):
        weights[lane] = 1 / lanes
        batch.lineages[lane] = lane
    for variable in range(steps.weighted):
        size, numbers = steps.contexts.sizes[variable], random_bits(stream, variable)
        if steps.resamples and is_uneven(weights, lanes):
            _resample(batch, variable, uniform(numbers, lanes), lanes)
        _multiply_rows(steps, variable, batch, lanes)
        _pick(batch, variable, size, numbers, lanes)
        log_total += reweigh(weights, batch.chances[size - 1], lanes)
        if log_total == -math.inf:
            return log_total
    if steps.first_tables[-1] < len(steps.table_starts) - 1:
        log_total += _add_log_terms(steps, batch, lanes)
    return log_total


@step(_nrt=False)
def _add_log_terms(steps: Steps, batch: Particles, lanes: int) -> float:
    logs, largest = batch.numbers, -1e300
    for lane in range(lanes):
        logs[lane] = 0.0
    for table in range(steps.first_tables[-1], len(steps.table_starts) - 1):
        locate(steps.contexts, table, batch.states, lanes, batch.rows)
        terms = steps.entries[steps.table_starts[table] :]
        for lane in range(lanes):
            logs[lane] += terms[batch.rows[lane]]
    for lane in range(lanes):
        largest = max(largest, logs[lane])
    for lane in range(lanes):
        logs[lane] = exp_of_nonpositive(logs[lane] - largest)
    return largest + reweigh(batch.weights, logs, lanes)


@step(_nrt=False)
def draw_rest(steps: Steps, stream: np.uint64, batch: Particles, lanes: int, means: Floats) -> None:
    """Take the unweighted steps, and lay the weighted mean of each one's rows in `means`."""
    filled = 0
    for variable in range(steps.weighted, len(steps.contexts.sizes)):
        size = steps.contexts.sizes[variable]
        _multiply_rows(steps, variable, batch, lanes)
        for state in range(size):
            means[filled + state] = dot(batch.weights, batch.chances[state], lanes)
        filled += size
        _pick(batch, variable, size, random_bits(stream, variable), lanes)


@kernel(_nrt=False)
def keep_batch(
    steps: Steps, key: np.uint64, first: int, batch: Particles, log_weights: Floats, means: Floats
) -> None:
    """Fill a batch with the samples from number `first` on, as many as there are `log_weights`."""
    stream, lanes = random_bits(key, first), len(log_weights)
    log_total = draw_weighted(steps, stream, batch, lanes)
    for lane in range(lanes):
        log_weights[lane] = log_total + log(batch.weights[lane])
    if log_total > -math.inf:
        draw_rest(steps, stream, batch, lanes, means)


@kernel(_nrt=False)
def keep_one_a_batch(
    steps: Steps,
    key: np.uint64,
    first: int,
    batch: Particles,
    kept: Particles,
    log_weights: Floats,
    means: Floats,
) -> None:
    """Fill each lane of `kept` with one sample of a whole batch, given that batch's mean weight."""
    lanes, unused = len(batch.weights), len(steps.contexts.sizes)
    for index in range(len(log_weights)):
        stream = random_bits(key, first + index)
        log_weights[index] = draw_weighted(steps, stream, batch, lanes) - math.log(lanes)
        chosen, mark, reached = 0, uniform(stream, unused), 0.0
        for lane in range(lanes):
            if batch.weights[lane] > 0 and reached <= mark:
                chosen = lane
            reached += batch.weights[lane]
        for variable in range(steps.weighted):
            alive = log_weights[index] > -math.inf
            kept.states[variable, index] = batch.states[variable, chosen] if alive else 0
    draw_rest(steps, random_bits(key, first), kept, len(log_weights), means)
