"""The particle filter as a `Filter`: its memory, and its runs of steps."""

from itertools import pairwise

import numpy as np

from bninfer.arrays import EMPTY, Array, StateCode
from bninfer.dynamic.particles.errors import BlockTally, Readings
from bninfer.dynamic.particles.particle_filter import Generations, filter_steps
from bninfer.dynamic.particles.plan import plan_particles
from bninfer.dynamic.particles.scout import RESTING, Scout
from bninfer.dynamic.protocol import Beliefs, ExtinctionError, Tracking, runs
from bninfer.errors import QueryError
from bninfer.jit.interpret import sized
from bninfer.runner.memory import require_memory
from bninfer.runner.options import Options
from bninfer.runner.thresholds import DEFAULT_PARTICLES, PARTICLE_BLOCKS
from bninfer.strategies.forward.steps import new_batch

_MOST_PARTICLES = 2**32 - 1  # a parent's number has 32 bits


class ParticleFilter:
    """`options.samples` particles. The seed and a step's turn fix its random numbers."""

    name = "particles"

    def __init__(self, tracking: Tracking, options: Options) -> None:
        self._tracking, self._options, self._key = tracking, options, options.key()
        self._plan = plan = plan_particles(tracking)
        self.count = count = options.samples or DEFAULT_PARTICLES
        rows, cells = len(plan.first.kept), plan.cell_starts[-1]
        job = f"A filter of {count:,} particles"
        require_memory(2 * count * (4 * rows + 12), options, job, "Use fewer, with samples=.")
        if count > _MOST_PARTICLES:
            raise QueryError(f"A filter has at most {_MOST_PARTICLES:,} particles.")
        pairs = (plan.later, tracking.steps.later), (plan.first, tracking.steps.first)
        self._slices = [(x.for_filter(network, count), new_batch(x.model)) for x, network in pairs]
        states = np.zeros((2, 2, rows, count), StateCode)
        self._particles = Generations(states, np.empty((2, count)), np.zeros((2, count), np.uint32))
        blocks, hidden = min(PARTICLE_BLOCKS, count), len(plan.hidden)
        shapes = (blocks,), (blocks, cells), (2, cells), (2, cells), (2,), (2,), (2,)
        self._tally = BlockTally(plan.cell_starts, plan.answers, *map(np.zeros, shapes))
        room = np.zeros(hidden), np.zeros(hidden, bool), np.zeros(cells)
        self._scout = Scout(np.array([RESTING]), plan.hidden, plan.persistence, *room)
        self._taken = 0

    def advance(self, codes: Array, starts: Array) -> Beliefs:
        steps, codes = len(starts), np.ascontiguousarray(codes)
        values, stderr = (np.empty((steps, self._tracking.cells)) for _ in range(2))
        readings = Readings(values, np.empty(steps), stderr, np.empty(steps), np.empty(steps, bool))
        for first, stop in runs(steps, self.count * self._plan.work, self._options):
            openings = first + np.flatnonzero(starts[first:stop])
            cuts = sorted({first, stop, *openings.tolist(), *(openings + 1).tolist()})
            for begin, end in pairwise(cuts):
                self._take(codes, readings, begin, end, bool(starts[begin]))
        self._clear_certainties(codes, stderr)
        return Beliefs(*readings)

    def _take(self, codes: Array, readings: Readings, first: int, stop: int, opens: bool) -> None:
        if opens:
            scout = self._scout
            scout.task[0], scout.doubts[:], scout.is_known[:] = RESTING, 0.0, False
        state = *self._slices[opens], self._particles, self._tally, self._scout
        run = sized(filter_steps, (stop - first) * (self.count + 500) * self._plan.work)
        reached = run(*state, readings, codes, self._key, self._taken, first, stop)
        self._taken += reached - first
        if reached < stop:
            raise ExtinctionError(reached, self.count)

    def _clear_certainties(self, codes: Array, stderr: Array) -> None:
        columns, start = dict(zip(self._tracking.observed, codes)), 0
        for target in self._tracking.targets:
            size = self._tracking.steps.first.sizes[target]
            if size == 1:
                stderr[:, start] = 0
            elif target in columns:
                stderr[columns[target] != EMPTY, start : start + size] = 0
            start += size
