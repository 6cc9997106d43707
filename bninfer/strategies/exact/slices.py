"""One large clique, shared among threads.

It is cut into slices along a few axes. A sink that has those axes is written in disjoint parts;
one that lacks some gets a copy for each of their parts, and the copies are reduced in order. The
cut depends on the clique alone, so any number of threads gives the same bits.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.runner.costs import LOGARITHM_COST
from bninfer.runner.jobs import Task
from bninfer.strategies.exact.contract import contract_part
from bninfer.strategies.exact.program import Program

# Fewer would load two threads unevenly, and more than a large machine's cores only add copies.
_FEWEST_SLICES, _MOST_SLICES = 8, 48
# In entries times operands: the least that is worth another, and the most between interruptions.
_SLICE_COST, _TASK_COST = 500_000, 50_000_000
# Small slices share a task of a millisecond, since between tasks the threads queue for Python.
_SHARE_COST = 2_000_000
_SMALL_SINK, _GAP = 512, 16  # in entries; the gap is two cache lines
_PIECE = 2**17  # entries that one task clears or reduces


class Cut(NamedTuple):
    """A clique's slices for one direction. Each is a program of one clique, the longest first."""

    cliques: Array
    slices: tuple[Array, Ints, Ints]  # by slice: the operands, the outer axes' lengths, the tiles
    cleared: list[slice]  # of the arena
    copied: list[tuple[slice, int, slice]]  # the copies of a sink, their spacing, and the sink


def cut_clique(program: Program, number: int, spare: slice, downward: bool) -> Cut:
    """The `spare` room of the arena holds the copies."""
    separator, end, first_axis, outer, tile, tiles, *_ = program.cliques[number].item()
    operands = program.operands[separator:end]
    lengths = program.lengths[first_axis : first_axis + outer]
    strides = program.strides[operands["strides"][:, None] + np.arange(outer)]
    sinks = np.flatnonzero(operands["sink"][1:] >= 0) + 1 if downward else np.array([0])
    sizes, lacks = operands["size"][sinks], strides[sinks] == 0
    wanted = min(max(tile * tiles * len(operands) // _SLICE_COST, _FEWEST_SLICES), _MOST_SLICES)
    parts = _parts_of_axes(lengths, lacks, sizes, wanted, spare.stop - spare.start)

    # A row for each slice: which part of each axis it has, where that starts, and how long it is.
    count = math.prod(parts.tolist())
    digits = np.arange(count)[:, None] // (count // parts.cumprod()) % parts
    starts = digits * lengths // parts
    extents = (digits + 1) * lengths // parts - starts
    slices, shifts = np.empty((count, len(operands)), operands.dtype), starts @ strides.T
    slices[:] = operands
    slices["source"] += shifts
    cleared, copied, free = [], [], spare.start
    lacks &= parts > 1
    counts = np.where(lacks, parts, 1).prod(axis=1)
    slack = spare.stop - spare.start - int(counts @ (sizes * (counts > 1)))
    for sink, size, lacking in zip(sinks.tolist(), sizes.tolist(), lacks):
        start, gap = int(operands["sink"][sink]), 0
        if size <= _SMALL_SINK and count * (size + _GAP) <= slack:
            # Two cores that write to one cache line stall each other, so each slice gets a copy.
            lacking, gap, slack = parts > 1, _GAP, slack - count * (size + _GAP)
        if shape := parts[lacking].tolist():
            copies = slice(free, free + math.prod(shape) * (size + gap))
            copied.append((copies, size + gap, slice(start, start + size)))
            start = free + np.ravel_multi_index(digits[:, lacking].T, shape) * (size + gap)
            free = copies.stop
        else:
            cleared.append(slice(start, start + size))
        slices["sink"][:, sink] = start + shifts[:, sink]

    cliques = program.cliques[number : number + 1].copy()
    cliques["separator"], cliques["end"], cliques["axes"] = 0, len(operands), 0
    cliques["kept"] = -1
    order = np.argsort(-extents.prod(axis=1), kind="stable")
    rows = slices[order], extents[order], extents[order].prod(axis=1)
    return Cut(cliques, rows, [*cleared, slice(spare.start, free)], copied)


def contract_slices(
    program: Program,
    cut: Cut,
    arena: Floats,
    floors: Floats,
    modes: tuple[bool, bool, bool],
    threads: int,
) -> Iterator[Sequence[Task]]:
    """The steps that contract a clique into its sinks."""
    _, maximize, logarithmic = modes
    zero = -np.inf if logarithmic else 0.0
    yield from _in_pieces([(arena[part],) for part in cut.cleared], _fill, zero)
    _, width, _, _, tile, tiles, *_ = cut.cliques.item()
    cost, counts = tile * width * (LOGARITHM_COST if logarithmic else 1), cut.slices[2]
    shares = min(threads * math.ceil(cost * tiles / (threads * _SHARE_COST)), len(counts))
    run, step = (
        partial(contract_part, Program(cut.cliques, *program[1:]), cut.slices),
        max(_TASK_COST // cost, 1),
    )
    for first in range(0, counts[0], step):
        yield [
            partial(run, (i, shares), (first, first + step), arena, floors, modes)
            for i in range(shares)
        ]
    reduction = np.maximum if maximize else np.logaddexp if logarithmic else np.add
    sums = [
        (arena[copies].reshape(-1, spacing)[:, : sink.stop - sink.start], arena[sink])
        for copies, spacing, sink in cut.copied
    ]
    yield from _in_pieces(sums, _reduce, reduction)


def _fill(zero: float, table: Floats) -> None:
    table.fill(zero)


def _reduce(reduction: np.ufunc, copies: Floats, sink: Floats) -> None:
    reduction.reduce(copies, out=sink)


def _in_pieces(
    tables: Sequence[tuple[Floats, ...]], action: Any, setting: object
) -> Iterator[Sequence[Task]]:
    """Act on small tables at once, and on the columns of large ones in a step of tasks."""
    tasks: list[Task] = []
    for arrays in tables:
        size, columns = arrays[0].size, arrays[0].shape[-1]
        if size <= _PIECE:
            action(setting, *arrays)
            continue
        width = -(-columns // -(-size // _PIECE))
        for first in range(0, columns, width):
            tasks.append(partial(action, setting, *(a[..., first : first + width] for a in arrays)))
    yield tasks


def _parts_of_axes(lengths: Ints, lacks: Any, sizes: Ints, wanted: int, spare: int) -> Ints:
    """Into how many parts to cut each axis, for about `wanted` slices with the least copying."""
    parts = np.ones_like(lengths)
    slices, copies = 1, np.ones(len(sizes), np.int64)
    for axis in np.argsort(sizes @ lacks, kind="stable").tolist():
        count = min(int(lengths[axis]), -(-wanted // slices))
        while count > 1:
            more = np.where(lacks[:, axis], copies * count, copies)
            if (more * sizes)[more > 1].sum() <= spare:
                parts[axis], slices, copies = count, slices * count, more
                break
            count //= 2
    return parts
