"""The kernel that runs a forward sampler batch after batch, and tallies or keeps its samples."""

import numpy as np

from bninfer.arrays import Array, Ints
from bninfer.jit.compile import kernel, step
from bninfer.jit.lanes import each_lane
from bninfer.strategies.forward.direct import prior_sample
from bninfer.strategies.forward.likelihood_weighting import weighted_sample
from bninfer.strategies.forward.rejection import rejection_sample
from bninfer.strategies.forward.steps import (
    LANES,
    ForwardModel,
    Kept,
    SampleBatch,
    close_gaps,
    count_accepted,
    start_samples,
)
from bninfer.strategies.sampling.lookup import lane_step
from bninfer.strategies.sampling.tally_kernels import Cells, Sums, tally_states, weigh

# One kernel serves them all, since each kernel would compile the tally anew.
SAMPLERS = (prior_sample, rejection_sample, weighted_sample)


@lane_step
def _copy(values: Array, out: Array, lanes: int) -> None:
    for lane in each_lane(lanes):
        out[lane] = values[lane]


@step(_nrt=False)
def _keep(variables: Ints, batch: SampleBatch, lanes: int, kept: Kept, first: int) -> None:
    for column in range(len(variables)):
        if len(kept.narrow):
            _copy(batch.states[variables[column]], kept.narrow[column, first:], lanes)
        else:
            _copy(batch.states[variables[column]], kept.wide[column, first:], lanes)
    _copy(batch.log_weights, kept.log_weights[first:], lanes)


@kernel(_nrt=False)
def sample_forward(
    sampler: int,
    model: ForwardModel,
    batch: SampleBatch,
    key: np.uint64,
    first: int,
    last: int,
    cells: Cells,
    sums: Sums,
    kept: Kept,
) -> int:
    """Draw samples `first` to `last` by one of `SAMPLERS`, and count those of positive weight.

    It writes them into `kept` if that has room, and otherwise tallies them.
    """
    total, weights, rows = 0, batch.uniforms, batch.rows
    for start in range(first, last, LANES):
        lanes = min(LANES, last - start)
        start_samples(batch, key, start, lanes)
        if sampler == 0:
            lanes = prior_sample(model, batch, lanes)
        elif sampler == 1:
            lanes = rejection_sample(model, batch, lanes)
        else:
            lanes = weighted_sample(model, batch, lanes)
        accepted = count_accepted(batch, lanes)
        if len(kept.log_weights):
            if accepted < lanes:
                close_gaps(cells.groups.variables, batch, lanes)
            _keep(cells.groups.variables, batch, accepted, kept, total)
        elif accepted:
            weigh(sums, batch.log_weights, lanes, weights)
            unequal = model.weighted or accepted < lanes
            tally_states(sums.moments, cells, batch.states, weights, unequal, lanes, rows)
        total += accepted
    return total
