"""The kernel that runs a forward sampler batch after batch, and tallies or keeps its samples."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import Kernel, kernel, step
from bninfer.jit.lanes import each_lane
from bninfer.strategies.forward.steps import (
    LANES,
    ForwardModel,
    SampleBatch,
    close_gaps,
    count_accepted,
    start_samples,
)
from bninfer.strategies.sampling.lookup import lane_step
from bninfer.strategies.sampling.tally_kernels import Cells, Sums, tally_states, weigh

# It fills the given number of lanes, and returns how many are still in use.
BatchSampler = Callable[[ForwardModel, SampleBatch, int], int]


class Kept(NamedTuple):
    """Room for samples. One of the two arrays of states is empty, so one kernel serves both."""

    narrow: Array  # int8, by variable and sample
    wide: Array  # int32
    log_weights: Floats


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


@functools.cache
def sampling(sample_batch: BatchSampler) -> Kernel[..., int]:
    """The kernel that draws samples `first` to `last`, and counts those of positive weight.

    It writes them into `kept` if that has room, and otherwise tallies them.
    """

    @kernel(_nrt=False)
    def sample_forward(
        model: ForwardModel,
        batch: SampleBatch,
        key: np.uint64,
        first: int,
        last: int,
        cells: Cells,
        sums: Sums,
        kept: Kept,
    ) -> int:
        total, weights, rows = 0, batch.uniforms, batch.rows
        for start in range(first, last, LANES):
            lanes = min(LANES, last - start)
            start_samples(batch, key, start, lanes)
            lanes = sample_batch(model, batch, lanes)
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

    sample_forward.python.__name__ = f"{sample_batch.__name__}s"
    return sample_forward
