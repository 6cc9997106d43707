"""Passing the messages of a large tree on threads: branches side by side, large cliques in slices.

A running branch needs a *workspace* in the arena, for the beliefs of a clique's children and for
the copies that slices sum into. As many branches run at once as there is memory for workspaces.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from bninfer.arrays import Floats, Ints
from bninfer.runner.jobs import Job, Task, run_jobs
from bninfer.runner.memory import fits_memory
from bninfer.runner.options import Options
from bninfer.runner.progress import Progress
from bninfer.strategies.exact.arenas import take_arena
from bninfer.strategies.exact.branches import Branch
from bninfer.strategies.exact.messages import DONE, pass_messages
from bninfer.strategies.exact.plan import Packed
from bninfer.strategies.exact.program import Program
from bninfer.strategies.exact.slices import contract_slices, cut_clique

_WORK_A_THREAD = 3_000_000  # in entries times operands; with less, a thread mostly waits
_SMALL_ARENA = 2**21  # entries; the added workspaces may take this much, or else double the arena


class _StoppedError(Exception):
    """Carries the status of a branch that could not go on."""


def pass_side_by_side(
    packed: Packed,
    options: Options,
    weights: Floats,
    values: Floats,
    maximize_from: int,
    logarithmic: bool,
) -> tuple[int, float, Floats]:
    """The status and the log of the total, as `pass_messages` gives them, and the arena."""
    branches, last_turn = packed.branches, 2 * len(packed.program.cliques) - 1
    work = sum(branch.work for branch in branches)
    threads = min(options.threads(), max(work // _WORK_A_THREAD, 1))
    workspaces = _workspaces(packed, options, threads)
    arena, notes = take_arena(workspaces[-1][1].stop), np.empty((2, packed.tables))
    state = packed.cells, weights, values, arena, notes, maximize_from, logarithmic
    progress = Progress(options, "exact", None, "cliques")

    def steps(branch: Branch, downward: bool, workspace: int) -> Iterator[Sequence[Task]]:
        (program, spare), numbers = workspaces[workspace], branch.cliques
        if branch.is_sliced:
            modes = downward, bool(numbers[0] >= maximize_from), logarithmic
            if (key := (downward, spare.start)) not in branch.cuts:
                branch.cuts[key] = cut_clique(program, numbers[0], spare, downward)
            yield from contract_slices(program, branch.cuts[key], arena, notes[0], modes, threads)
        take(program, last_turn - numbers[::-1] if downward else numbers, branch.is_sliced)
        progress.advance(len(numbers))

    def take(program: Program, turns: Ints, contracted: bool = False) -> float:
        scratch = np.empty(packed.scratch)
        status, log_total = pass_messages(program, *state, scratch, turns, contracted)
        if status != DONE:
            raise _StoppedError(status)
        return log_total

    children: list[list[int]] = [[] for _ in branches]
    for place, branch in enumerate(branches[:-1]):
        children[branch.parent].append(place)
    jobs = [Job(partial(steps, b, False), below, b.work) for b, below in zip(branches, children)]
    descents = {-1: len(jobs) - 1}
    for place, branch in reversed(list(enumerate(branches))):
        if branch.descends:
            descents[place] = len(jobs)
            jobs.append(Job(partial(steps, branch, True), [descents[branch.parent]], branch.work))
    try:
        with progress:
            take(packed.program, packed.route[:1])
            run_jobs(jobs, threads, len(workspaces))
            return DONE, take(packed.program, packed.route[-1:]), arena
    except _StoppedError as stopped:
        return stopped.args[0], 0.0, np.empty(0)


def _workspaces(packed: Packed, options: Options, threads: int) -> list[tuple[Program, slice]]:
    """For each, a program whose beliefs go there, and its spare room. The plan holds the first."""
    program, operands, end = packed.program, packed.program.operands, packed.room + packed.spare
    workspaces = [(program, slice(packed.room, end))]
    is_belief = (operands["sink"] >= program.readouts[-1]) & (
        operands["sink"] != operands["source"]
    )
    sinks = operands["sink"][is_belief]
    first = int(sinks.min(initial=end))
    size = int((sinks + operands["size"][is_belief]).max(initial=first)) - first + packed.spare
    most = end + max(end, _SMALL_ARENA)
    while len(workspaces) < threads and end + size <= most:
        if not fits_memory(2 * packed.nbytes + 8 * (end + size + packed.cell_count), options):
            break
        moved = operands.copy()
        moved["sink"][is_belief] += end - first
        end += size
        workspaces.append((program._replace(operands=moved), slice(end - packed.spare, end)))
    return workspaces
