"""The steps that forward samplers are made of, each taken in a batch of samples at once.

Only `draw_given_parents` and `log_probability_given_parents` read the network's tables and gates.

Sample `i` owns the stream `random_bits(key, i)`, and draws variable `v` with the number at
position `v`. A sample is therefore the same whatever is pruned, reordered or abandoned around it.
"""

from typing import NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints, StateCode
from bninfer.jit.compile import step
from bninfer.jit.lanes import count_of, each_lane
from bninfer.jit.random import random_bits
from bninfer.strategies.gates.loads import Loads, is_gate, log_chance, sum_loads
from bninfer.strategies.sampling.draw import Conditionals, draw, exponentiate, pick
from bninfer.strategies.sampling.lookup import lane_step, locate

# Long enough to hide the start of each loop; short enough for a batch to stay in the cache.
LANES = 512
NONE = -1


class ForwardModel(NamedTuple):
    """A network and its evidence. `order` has parents first; other integers are by variable."""

    order: Ints
    conditionals: Conditionals
    clamped: Ints  # the state that it is fixed at, or NONE if it is drawn
    evidence_starts: Ints  # where its part of `evidence` starts, or NONE
    # If `weighted`, the evidence's log probability in each row of the variable's table.
    # For a wide gate, its log likelihood in each state. If not `weighted`, each state's chance to
    # be kept.
    evidence: Floats
    weighted: bool
    gates: Loads | None  # `None` leaves their code out of the compiled kernel


class SampleBatch(NamedTuple):
    """The samples in hand, one a lane, and room to work. A rejected sample has weight zero."""

    states: Array
    streams: Array
    log_weights: Floats
    uniforms: Floats
    rows: Array
    loads: Floats  # a row for each level of a gate
    chances: Floats  # a row for each state of a gate, and one to spare


class Kept(NamedTuple):
    """Room for samples. One of the two arrays of states is empty, so one kernel serves both."""

    narrow: Array  # int8, by variable and sample
    wide: Array  # int32
    log_weights: Floats


def new_batch(model: ForwardModel) -> SampleBatch:
    width = 0 if model.gates is None else model.gates.widths.max()
    return SampleBatch(
        np.empty((len(model.clamped), LANES), StateCode),
        np.empty(LANES, np.uint64),
        np.empty(LANES),
        np.empty(LANES),
        np.empty(LANES, np.uint32),
        np.empty((width, LANES)),
        np.empty((width + 2, LANES)),
    )


@lane_step
def start_samples(batch: SampleBatch, key: np.uint64, first: int, lanes: int) -> None:
    """Give each lane a weight of 1, and the random stream of its sample."""
    for lane in each_lane(lanes):
        batch.streams[lane] = random_bits(key, first + lane)
        batch.log_weights[lane] = 0.0


@lane_step
def draw_given_parents(model: ForwardModel, variable: int, batch: SampleBatch, lanes: int) -> None:
    """Draw a state from P(variable | parents) in each lane, with `batch.uniforms`."""
    drawn = batch.states[variable]
    if not _draw_gate(model.gates, model, variable, batch, lanes):
        draw(model.conditionals, variable, batch.states, batch.uniforms, lanes, batch.rows, drawn)


@lane_step
def log_probability_given_parents(
    model: ForwardModel, variable: int, batch: SampleBatch, lanes: int, sums: Floats
) -> None:
    """Add log P(the variable's evidence | parents) to each lane of `sums`."""
    if _add_gate_evidence(model.gates, model, variable, batch, lanes, sums):
        return
    by_row, rows = model.evidence[model.evidence_starts[variable] :], batch.rows
    locate(model.conditionals.given, variable, batch.states, lanes, rows)
    for lane in each_lane(lanes):
        sums[lane] += by_row[rows[lane]]


@lane_step
def _draw_gate(
    gates: Loads | None, model: ForwardModel, variable: int, batch: SampleBatch, lanes: int
) -> bool:
    """Draw the variable if it is a wide gate, and say whether it is."""
    if gates is None:
        return False
    if not is_gate(gates, variable):
        return False
    size = _weigh_states(gates, model, variable, batch, lanes)
    # Where every state has weight zero this picks the last, and the sample is then dropped.
    pick(batch.chances, size, batch.uniforms, lanes, batch.states[variable])
    return True


@lane_step
def _add_gate_evidence(
    gates: Loads | None,
    model: ForwardModel,
    variable: int,
    batch: SampleBatch,
    lanes: int,
    sums: Floats,
) -> bool:
    """Add log P(its evidence | parents) if the variable is a wide gate, and say whether it is."""
    if gates is None:
        return False
    if not is_gate(gates, variable):
        return False
    size = _weigh_states(gates, model, variable, batch, lanes)
    for lane in range(lanes):
        total = 0.0
        for state in range(size):
            total += batch.chances[state, lane]
        sums[lane] += batch.chances[size, lane] + np.log(total)
    return True


@step(_nrt=False)
def _weigh_states(
    gates: Loads, model: ForwardModel, gate: int, batch: SampleBatch, lanes: int
) -> int:
    """Set `batch.chances` to P(state | parents), times the evidence if samples are weighted.

    They are scaled as `exponentiate` leaves them. It returns the number of states.
    """
    size, start = model.conditionals.sizes[gate], model.evidence_starts[gate]
    sum_loads(gates, gate, batch.states, lanes, batch.loads)
    for state in range(size):
        evidence = model.evidence[start + state] if model.weighted and start != NONE else 0.0
        for lane in range(lanes):
            batch.chances[state, lane] = evidence + log_chance(
                gates, gate, state, batch.loads, lane
            )
    exponentiate(batch.chances, size, lanes)
    return int(size)


@lane_step
def clamp(model: ForwardModel, variable: int, batch: SampleBatch, lanes: int) -> None:
    """Give the variable its observed state in each lane."""
    codes, observed = batch.states[variable], model.clamped[variable]
    for lane in each_lane(lanes):
        codes[lane] = observed


@lane_step
def abandon_rejected(drawn: Ints, batch: SampleBatch, lanes: int) -> int:
    """Stop work on the samples of weight zero, and return how many lanes are still in use.

    That moves every variable `drawn` so far, so it waits until it frees half of the lanes.
    """
    return close_gaps(drawn, batch, lanes) if 2 * count_accepted(batch, lanes) <= lanes else lanes


@lane_step
def count_accepted(batch: SampleBatch, lanes: int) -> int:
    accepted = 0
    for lane in each_lane(lanes):
        accepted += count_of(batch.log_weights[lane] > -np.inf)
    return accepted


@step(_nrt=False)
def close_gaps(variables: Ints, batch: SampleBatch, lanes: int) -> int:
    """Move the samples of positive weight to the first lanes, in order, and return their number."""
    accepted = 0
    for lane in range(lanes):
        batch.rows[accepted] = lane
        batch.streams[accepted] = batch.streams[lane]
        log_weight = batch.log_weights[accepted] = batch.log_weights[lane]
        accepted += log_weight > -np.inf
    for variable in variables:
        codes = batch.states[variable]
        for lane in each_lane(accepted):
            codes[lane] = codes[batch.rows[lane]]
    return accepted
