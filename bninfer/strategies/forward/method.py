"""What direct, rejection and likelihood-weighted sampling share: running their step to a budget."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from bninfer.arrays import Array, Floats, code_type
from bninfer.jit.interpret import sized
from bninfer.model.estimate import Estimate
from bninfer.runner.options import Options
from bninfer.runner.thresholds import CONVINCING_WEIGHT
from bninfer.strategies.exact.evidence import cheap_log_evidence
from bninfer.strategies.forward.plan import ForwardPlan, plan_forward
from bninfer.strategies.forward.steps import LANES, ForwardModel, Kept, SampleBatch, new_batch
from bninfer.strategies.problem import Problem
from bninfer.strategies.protocol import Draws
from bninfer.strategies.sampling.cells import plan_cells
from bninfer.strategies.sampling.collecting import collect_rows
from bninfer.strategies.sampling.independent import estimate_independently
from bninfer.strategies.sampling.tally import Tally
from bninfer.strategies.sampling.tally_kernels import Cells

# The kernel either tallies or keeps, and is given one of these for the other job.
_NO_TALLY = Tally.empty(0)
_NO_ROOM = Kept(np.empty((0, 0), np.int8), np.empty((0, 0), np.int32), np.empty(0))


@dataclass(frozen=True)
class ForwardStream:
    """A forward sampler made ready for one problem."""

    sample_batch: Callable[[ForwardModel, SampleBatch, int], int]
    plan: ForwardPlan
    cells: Cells

    @property
    def cost(self) -> float:
        return self.plan.cost

    def tally(self, key: np.uint64, first: int, count: int) -> Tally:
        tally = Tally.empty(self.cells.starts[-1])
        tally.accepted, tally.samples = self._sample(key, first, count, tally, _NO_ROOM), count
        tally.shift(self.plan.log_offset)
        return tally

    def keep(self, key: np.uint64, chunk: tuple[int, int]) -> tuple[Array, Floats]:
        """The targets' states, and the log weights, of a chunk's usable samples."""
        (first, count), most_states = chunk, int(self.plan.model.conditionals.sizes.max())
        states = np.empty((len(self.cells.groups.variables), count), code_type(most_states))
        narrow, wide, _ = _NO_ROOM
        narrow, wide = (states, wide) if states.dtype == narrow.dtype else (narrow, states)
        room = Kept(narrow, wide, np.empty(count))
        kept = self._sample(key, first, count, _NO_TALLY, room)
        return states[:, :kept], room.log_weights[:kept] + self.plan.log_offset

    def _sample(self, key: np.uint64, first: int, count: int, tally: Tally, kept: Kept) -> int:
        from bninfer.strategies.forward import kernels  # which imports the subclasses' files

        model, run = self.plan.model, sized(kernels.sample_forward, self._turns(count))
        job = kernels.SAMPLERS.index(self.sample_batch), model, new_batch(model), key
        return run(*job, first, first + count, self.cells, tally.sums, kept)

    def _turns(self, count: int) -> float:
        """Uncompiled, a batch takes NumPy's time for each variable, and Python's for each input
        of a wide gate."""
        model = self.plan.model
        a_sample = 1 + len(model.order) / 4 if model.gates is None else self.cost
        return max(count, LANES) * a_sample


class ForwardSampler:
    """A method that draws parents first. A subclass gives the algorithm, as `sample_batch`.

    That fills the given number of lanes, and returns how many are still in use.
    """

    name: ClassVar[str]
    sample_batch: ClassVar["staticmethod[[ForwardModel, SampleBatch, int], int]"]
    takes_gates: ClassVar[bool] = True
    weighted: ClassVar[bool] = False  # whether it weights samples by the evidence, or rejects them
    advice: ClassVar[str] = "Draw more samples, or use method='importance'."

    def stream(self, problem: Problem) -> ForwardStream:
        plan = plan_forward(problem, self.weighted)
        return ForwardStream(self.sample_batch, plan, plan_cells(problem).cells)

    def solve(self, problem: Problem, options: Options) -> Estimate:
        stream = self.stream(problem)
        missing = partial(_missing_mass, problem, stream.plan)
        return estimate_independently(
            stream, problem, options, name=self.name, advice=self.advice, missing_mass=missing
        )

    def draw(self, problem: Problem, count: int, options: Options) -> Draws:
        """The first `count` samples that have a positive weight."""
        stream = self.stream(problem)
        advice = "Use method='auto', which draws from the posterior itself."
        states, log_weights = collect_rows(
            stream.keep, stream.cost, problem, count, options, name=self.name, advice=advice
        )
        return Draws(states, log_weights if self.weighted else None)


def _missing_mass(problem: Problem, plan: ForwardPlan, tally: Tally) -> float:
    """The share of P(evidence) that the weights surely fall short of, where that is cheap to find.

    Nothing in the weights that were drawn can show that far heavier ones were not.
    """
    heaviest_share = plan.log_bound - tally.log_scale - math.log(tally.total)
    if not plan.model.weighted or heaviest_share < -math.log(8 * CONVINCING_WEIGHT):
        return 0.0
    log_evidence = cheap_log_evidence(problem)
    if log_evidence is None:
        return 0.0
    shortfall = log_evidence - tally.log_mean_weight - 3 * tally.log_mean_weight_error
    return -math.expm1(-max(shortfall, 0.0))
