"""Streams of importance samples: tallied, or kept as rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bninfer.arrays import Array, Floats, Ints, code_type
from bninfer.jit.interpret import sized
from bninfer.strategies.importance.particle_tally import Readout, tally_batches
from bninfer.strategies.importance.particles import Steps, keep_batch, keep_one_a_batch, new_batch
from bninfer.strategies.importance.proposal import (
    SequentialProposal,
    pack_steps,
    pack_tallying,
    sample_cost,
)
from bninfer.strategies.problem import Problem
from bninfer.strategies.sampling.tally import BatchTally, Tally

# Larger batches resample better, until their states fall out of the processor's cache.
_MOST_LANES = 2048
_MOST_BYTES_A_BATCH = 2**24  # each thread holds one, outside the memory budget
# The error bars come from comparing batches, so even a short run is cut into this many.
_FEWEST_BATCHES = 64
# A pilot has this many batches at least, and stops at half a million samples.
PILOT_BATCHES, _PILOT_SAMPLES = 16, 256 * _MOST_LANES
# If an eighth of this many samples are effective, they give P(evidence) to 1%, which is enough.
_SHORT_PILOT = 2**16


def _most_lanes(steps: Steps) -> int:
    sizes = steps.contexts.sizes
    lane_bytes = 2 * len(sizes) + 8 * int(sizes.max(initial=1))
    return min(max(_MOST_BYTES_A_BATCH // lane_bytes, 16), _MOST_LANES)


def _turns(cost: float, samples: int, batches: int) -> float:
    """Uncompiled, a unit of work takes about a turn, and a batch as long as 16 more samples."""
    return cost * (samples + 16 * batches)


@dataclass(frozen=True)
class ParticleStream:
    steps: Steps
    readout: Readout
    log_constant: float

    @classmethod
    def of(
        cls, problem: Problem, proposal: SequentialProposal, *, resample: bool, sums: bool
    ) -> Self:
        packed = pack_tallying(proposal, problem, resample, sums)
        return cls(*packed, proposal.log_constant)

    @property
    def cost(self) -> float:
        readout = self.readout
        a_batch = 1.5 * len(readout.chances) + readout.masses + 2 * len(readout.answers)
        counting = len(readout.counted.starts)
        return sample_cost(self.steps) + counting + a_batch / _most_lanes(self.steps)

    @property
    def nbytes(self) -> int:
        return self.steps.entries.nbytes + 2 * self.readout.chances.nbytes

    def tally(self, key: np.uint64, first: int, count: int) -> Tally:
        lanes = min(max((first + count) // _FEWEST_BATCHES, 1), _most_lanes(self.steps))
        return self._tally(key, first, count, lanes)

    def pilot(self, key: np.uint64, work: float) -> Tally:
        """A short run, in larger batches than so few samples would otherwise get."""
        short = self._pilot(key, min(work, _SHORT_PILOT * self.cost))
        is_enough = work <= _SHORT_PILOT * self.cost or (
            short.accepted and short.ess > _SHORT_PILOT / 8
        )
        return short if is_enough else self._pilot(key, work)

    def _pilot(self, key: np.uint64, work: float) -> Tally:
        count = int(min(max(work / self.cost, 512), _PILOT_SAMPLES))
        return self._tally(key, 0, count, min(count // PILOT_BATCHES, _most_lanes(self.steps)))

    def _tally(self, key: np.uint64, first: int, count: int, lanes: int) -> Tally:
        batches = math.ceil(count / lanes)
        bounds = first + np.arange(batches + 1) * count // batches
        sizes, log_totals = np.diff(bounds), np.empty(batches)
        tally, by_batch = Tally.empty(0), Tally.empty(len(self.readout.answers))
        room = new_batch(self.steps, lanes), np.zeros((3, self.readout.masses))
        run = sized(tally_batches, _turns(self.cost, count, batches))
        tally.accepted = run(
            self.steps, self.readout, key, bounds, *room, tally.sums, by_batch.sums, log_totals
        )
        tally.samples, by_batch.accepted = count, tally.accepted
        tally.shift(self.log_constant)
        by_batch.shift(self.log_constant)
        log_sized = float(np.logaddexp.reduce(log_totals + np.log(sizes))) + self.log_constant
        tally.batches = BatchTally(by_batch, log_sized, float(sizes @ sizes))
        return tally


@dataclass(frozen=True)
class RowStream:
    """Independent weighted rows. Each is one sample of a batch of `lanes`, at its mean weight."""

    steps: Steps
    lanes: int
    sources: Ints  # each target's step, or -1 if it has one state left
    recoded: dict[int, Ints]  # by position, the states left to a target that has lost some
    most_states: int
    log_constant: float

    @classmethod
    def of(cls, problem: Problem, proposal: SequentialProposal, lanes: int = 1) -> Self:
        weighted = proposal.leading_to(proposal.weighing())
        needed = proposal.leading_to(problem.targets)
        step_of = {v: step for step, v in enumerate(dict.fromkeys([*weighted, *needed]))}
        lanes = lanes if weighted else 1
        steps = pack_steps(proposal, list(step_of), len(weighted), lanes > 1)
        sources = np.array([step_of.get(v, -1) for (v,) in problem.groups], np.int64)
        left = [proposal.states[v] for (v,) in problem.groups]
        recoded = {row: states for row, states in enumerate(left) if states[-1] >= len(states)}
        lanes, most_states = min(lanes, _most_lanes(steps)), max(problem.network.sizes)
        return cls(steps, lanes, sources, recoded, most_states, proposal.log_constant)

    @property
    def cost(self) -> float:
        weighted = self.steps.weighted / max(len(self.steps.contexts.sizes), 1)
        return sample_cost(self.steps) * (1 + weighted * (self.lanes - 1)) + len(self.sources)

    @property
    def nbytes(self) -> int:
        return self.steps.entries.nbytes

    def keep(self, key: np.uint64, chunk: tuple[int, int]) -> tuple[Array, Floats]:
        """The states and the log weights of a chunk's usable rows."""
        (first, count), steps, most = chunk, self.steps, _most_lanes(self.steps)
        rows = np.zeros((len(self.sources), count), code_type(self.most_states))
        log_weights, drawn = np.empty(count), self.sources >= 0
        kept, batch = new_batch(steps, min(count, most)), new_batch(steps, self.lanes)
        kept.states.fill(0)
        means = np.empty(steps.contexts.sizes.sum())
        for start in range(0, count, most):
            part = log_weights[start : start + most]
            if self.lanes == 1:
                run = sized(keep_batch, _turns(self.cost, len(part), 1))
                run(steps, key, first + start, kept, part, means)
            else:
                resample = sized(keep_one_a_batch, _turns(self.cost, len(part), len(part)))
                resample(steps, key, first + start, batch, kept, part, means)
            rows[drawn, start : start + most] = kept.states[self.sources[drawn], : len(part)]
        usable = log_weights > -np.inf
        rows = rows if usable.all() else rows.compress(usable, axis=1)
        for row, states in self.recoded.items():
            rows[row] = states.take(rows[row])
        return rows, log_weights[usable] + self.log_constant
