"""Exact inference for every row of a table: how many lanes to use, and how to cut the work.

`codes[c, row]` is a state of `variables[c]`, or `EMPTY`. A *batch* has a row in each lane.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from bninfer.arrays import EMPTY, Array, Floats, Ints, StateCode, offsets
from bninfer.jit.compile import kernel, step
from bninfer.jit.interpret import sized
from bninfer.runner import costs
from bninfer.runner.memory import fits_memory, memory_budget
from bninfer.runner.options import Options
from bninfer.runner.workers import Workers
from bninfer.strategies.exact.lanes.collect import collect
from bninfer.strategies.exact.lanes.layout import Space, Trees, arrange
from bninfer.strategies.exact.lanes.plan import LanePlan, TreeSpec, plan_lanes
from bninfer.strategies.exact.lanes.posterior import add_counts, distribute, write_marginals
from bninfer.strategies.exact.ordering.search import find_order
from bninfer.strategies.problem import CodedNetwork

# One lane skips everything that its row observes; many lanes share each step's overhead.
_LANE_CHOICES = (1, 8, 32, 128)
_PILOT_ROWS = 256  # two batches of the most lanes
_SEARCH_WORK = 1e9  # a second, since the order serves every row and every round of EM
# Tasks are many enough to balance the threads, worth handing over, and short enough for Ctrl-C.
_TASKS, _LEAST_TASK_WORK, _MOST_TASK_WORK = 16, 2e6, 5e7
_CELLS_A_TASK = 2**20  # a millisecond or more of work on columns
_MOST_CELLS = 2**31  # the kernels number cells with 32 bits
# The only tree. For a plain 0, numba would compile every step again.
_TREE: Any = np.int64(0)


def plan_rows(
    network: CodedNetwork,
    variables: Ints,
    codes: Array,
    targets: Collection[int] | None,
    uses: int = 1,
) -> tuple[LanePlan, list[int]]:
    """A tree for the `targets`, or for all counts, and the variables whose tables it holds.

    Columns without an empty cell are conditioned on. What lies below everything that is observed
    or asked for sums to one, and is left out. More `uses` earn a longer search for the order.
    """
    seen = variables[codes.min(axis=1, initial=EMPTY) != EMPTY].tolist()
    full = variables[codes.max(axis=1, initial=0) != EMPTY].tolist()
    wanted = None if targets is None else frozenset(targets)
    relevant = sorted(network.ancestors([*seen, *(wanted or ())]))
    free = frozenset(relevant).difference(full).union(wanted or ())

    def build() -> LanePlan:
        families = [network.families[variable] for variable in relevant]
        scopes = [[member for member in family if member in free] for family in families]
        order = find_order(scopes, network.sizes, hint=network.hint, work=_SEARCH_WORK, uses=uses)
        tables = [network.tables[variable] for variable in relevant]
        tree = TreeSpec(order.variables.tolist(), range(len(relevant)), wanted)
        return plan_lanes(network.sizes, families, tables, [tree])

    return network.cached(("rows", tuple(relevant), free, wanted, uses), build), relevant


def each_column(
    rows: int, options: Options, job: Callable[[int], Any], columns: Sequence[int]
) -> Iterator[Any]:
    """`map` for a job whose work grows with the rows, on this machine's threads where it pays."""
    step = _CELLS_A_TASK // (rows + 1) + 1

    def run(part: Sequence[int]) -> list[Any]:
        return list(map(job, part))

    with Workers(run, Options(workers=options.workers)) as workers:
        for results in workers.map(columns[at : at + step] for at in range(0, len(columns), step)):
            yield from results


def distinct_rows(codes: Array) -> tuple[Array, Ints]:
    """The different rows of `codes[column, row]`, and which of them each row is."""
    if not len(codes):
        return codes[:, :1], np.zeros(codes.shape[1], np.int64)
    records = np.ascontiguousarray(codes.T).view(f"V{codes.itemsize * len(codes)}")
    _, firsts, which = np.unique(records.ravel(), return_index=True, return_inverse=True)
    return codes.take(firsts, axis=1), which


@dataclass(frozen=True)
class RowJob:
    """What a worker needs to propagate any of the rows that it was measured on."""

    plan: LanePlan
    variables: Ints
    lanes: int
    cells: float  # in a lane, for the largest batch

    @property
    def bytes_a_thread(self) -> float:
        return self.plan.space_bytes(self.lanes, self.cells)

    def with_entries(self, entries: Floats) -> RowJob:
        return dataclasses.replace(self, plan=self.plan.with_entries(entries))

    def fits(self, options: Options) -> bool:
        return self.cells < _MOST_CELLS and fits_memory(self.bytes_a_thread, options)

    def within_memory(self, options: Options) -> Options:
        """The options, with no more threads than the memory budget can serve."""
        if options.executor is not None or fits_memory(
            self.bytes_a_thread * options.threads(), options
        ):
            return options
        return dataclasses.replace(
            options, workers=int(memory_budget(options) / self.bytes_a_thread)
        )

    def marginals(self, targets: Sequence[int], codes: Array) -> tuple[Floats, Floats]:
        """Each row's log-likelihood, and `[cell, row]` with the targets' states end to end."""
        starts = offsets(self.plan.trees.sizes[list(targets)])
        first_cells = np.full(len(self.plan.trees.sizes), -1)
        first_cells[list(targets)] = starts[:-1]
        marginals, nothing = np.empty((starts[-1], codes.shape[1])), np.empty(0)
        return self._propagate(codes, first_cells, marginals, nothing, nothing), marginals

    def counts(self, codes: Array, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's log-likelihood, and the expected counts of the plan's entries."""
        counts, no_cells = np.zeros(len(self.plan.trees.entries)), np.empty(0, np.int64)
        logs = self._propagate(codes, no_cells, np.empty((0, 0)), weights, counts)
        return logs, counts

    def _propagate(
        self, codes: Array, first_cells: Ints, marginals: Floats, *tally: Floats
    ) -> Floats:
        space, states = self.plan.new_space(self.lanes, int(self.cells)), self._states()
        logs, batch = np.empty(codes.shape[1]), np.empty((len(marginals), self.lanes))
        rows = self.variables, np.array(codes, order="C")
        run = sized(propagate_rows, self.plan.turns * max(codes.shape[1], self.lanes))
        run(self.plan.trees, space, states, *rows, logs, first_cells, batch, marginals, *tally)
        return logs

    def _states(self) -> Array:
        return np.full((len(self.plan.trees.sizes), self.lanes), EMPTY, StateCode)


@dataclass(frozen=True)
class Schedule:
    """A job, and the work of each of its batches of rows in about nanoseconds."""

    job: RowJob
    work: Floats

    @staticmethod
    def of(plan: LanePlan, variables: Ints, codes: Array, options: Options) -> Schedule:
        """The quickest that fits the memory, or else the smallest. Workers play no part in it."""
        rows = codes.shape[1]
        pilot = codes.take(np.linspace(0, rows - 1, min(rows, _PILOT_ROWS), dtype=int), axis=1)
        choices = [lanes for lanes in _LANE_CHOICES if lanes < 4 * rows]
        best = min(choices, key=lambda n: Schedule._measured(plan, variables, pilot, n).work.sum())
        for lanes in reversed(choices[: choices.index(best) + 1]):
            schedule = Schedule._measured(plan, variables, codes, lanes)
            if schedule.job.fits(options):
                break
        return schedule

    @staticmethod
    def _measured(plan: LanePlan, variables: Ints, codes: Array, lanes: int) -> Schedule:
        job, measures = (
            RowJob(plan, variables, lanes, 0),
            np.empty((-(-codes.shape[1] // lanes), 2)),
        )
        measure = sized(measure_batches, len(measures) * lanes * len(plan.trees.scopes))
        measure(plan.trees, plan.new_space(lanes, 0), job._states(), variables, codes, measures)
        cells, visits = np.minimum(measures.T, 1e100)
        lane_work = np.interp(8 * lanes * cells, *costs.LANE_CELL_BY_BYTES)
        work = costs.LANE_NODE * len(plan.trees.inputs) + visits * (
            costs.BATCH_CELL + lanes * lane_work
        )
        return Schedule(dataclasses.replace(job, cells=float(cells.max())), work)

    def tasks(self) -> Iterator[slice]:
        """Runs of whole batches, of about equal work."""
        each = min(max(self.work.sum() / _TASKS, _LEAST_TASK_WORK), _MOST_TASK_WORK)
        cuts = np.flatnonzero(np.diff(np.cumsum(self.work) // each)) + 1
        for start, stop in pairwise([0, *cuts.tolist(), len(self.work)]):
            yield slice(start * self.job.lanes, stop * self.job.lanes)


@step(_nrt=False)
def _load(variables: Ints, codes: Array, first: int, states: Array) -> int:
    """Put a batch of rows in the lanes, and return how many. The last fills any that are left."""
    count = min(states.shape[1], codes.shape[1] - first)
    for column in range(len(variables)):
        source, target = codes[column, first:], states[variables[column]]
        for lane in range(count):
            target[lane] = source[lane]
        for lane in range(count, len(target)):
            target[lane] = source[count - 1]
    return count


@kernel(_nrt=False)
def measure_batches(
    trees: Trees, space: Space, states: Array, variables: Ints, codes: Array, measures: Floats
) -> None:
    """`measures[batch]` gets what `arrange` says of each batch of rows."""
    for batch in range(len(measures)):
        _load(variables, codes, batch * states.shape[1], states)
        measures[batch, 0], measures[batch, 1] = arrange(trees, _TREE, space, states)


@kernel(_nrt=False)
def propagate_rows(
    trees: Trees,
    space: Space,
    states: Array,
    variables: Ints,
    codes: Array,
    log_likelihoods: Floats,
    first_cells: Ints,
    batch_marginals: Floats,
    marginals: Floats,
    weights: Floats,
    counts: Floats,
) -> None:
    """Find each row's log-likelihood, and its `marginals[cell, row]` or its weighted counts."""
    for first in range(0, codes.shape[1], states.shape[1]):
        count = _load(variables, codes, first, states)
        collect(trees, _TREE, space, states)
        for lane in range(count):
            log_likelihoods[first + lane] = space.log_totals[lane]
        distribute(trees, _TREE, space)
        if len(counts):
            add_counts(trees, _TREE, space, states, weights[first : first + count], counts)
        else:
            write_marginals(trees, _TREE, space, states, first_cells, batch_marginals)
        for cell in range(len(marginals)):
            target = marginals[cell, first:]
            for lane in range(count):
                target[lane] = batch_marginals[cell, lane]
