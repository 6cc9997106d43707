"""Bucket trees packed for propagation in many lanes at once, and the memory that they run in."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bninfer.arrays import Floats, Ints, offsets, pack
from bninfer.runner import costs
from bninfer.strategies.exact.lanes.layout import Space, Trees
from bninfer.strategies.exact.tree import build_tree

Scope = Sequence[int]

_CACHE_LINE = 64  # bytes; a vector load that straddles two lines is slower


class TreeSpec(NamedTuple):
    """The product of some factors, with the variables of `order` free and the others conditioned.

    The free variables are eliminated in that order. `wanted` names those whose marginals will be
    read; `None` keeps everything, as drawing and counting need.
    """

    order: Sequence[int]
    factors: Iterable[int]
    wanted: Collection[int] | None = None


@dataclass(frozen=True)
class LanePlan:
    """`trees` is for the kernels. The costs are by tree, for one lane with nothing observed."""

    trees: Trees
    cells: tuple[int, ...]
    work: tuple[float, ...]  # about nanoseconds, where there are 32 lanes or more

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.trees)

    @property
    def turns(self) -> float:
        """The microseconds that a lane takes uncompiled, through all the trees and back."""
        return 3 * sum(self.work)

    def with_entries(self, entries: Floats) -> LanePlan:
        """The same plan over other numbers, laid out like `trees.entries`."""
        spans = _spans(entries, self.trees.entry_starts)
        return replace(self, trees=self.trees._replace(entries=entries, spans=spans))

    def space_bytes(self, lanes: int, cells: float | None = None) -> float:
        return (8 * lanes + 4) * (max(self.cells, default=0) if cells is None else cells)

    def new_space(self, lanes: int, cells: int | None = None) -> Space:
        """Memory for one thread: enough for any tree, or `cells` a lane as `arrange` counts."""
        cells = max(self.cells, default=0) if cells is None else cells
        nodes, variables = len(self.trees.kept), len(self.trees.sizes)
        memory = np.empty(cells * lanes + _CACHE_LINE // 8)
        aligned = memory[-memory.ctypes.data % _CACHE_LINE // 8 :]
        return Space(
            cells=aligned[: cells * lanes].reshape(cells, lanes),
            cell_map=np.empty(cells, np.uint32),
            layout=np.empty((nodes, 4), np.int64),
            spans=np.empty(nodes),
            empties=np.empty(variables, np.int64),
            extents=np.empty(variables, np.int64),
            strides=np.zeros(variables, np.int64),
            offsets=np.empty(lanes, np.uint32),
            scratch=np.empty(lanes),
            log_totals=np.empty(lanes),
        )


def plan_lanes(
    sizes: Sequence[int],
    scopes: Sequence[Scope],
    tables: Sequence[Floats],
    trees: Iterable[TreeSpec],
) -> LanePlan:
    """Pack trees that share factors. Factor `f` is `tables[f]`, with an axis for `scopes[f]`."""
    node_scopes = list(scopes)
    inputs: list[list[int]] = [[] for _ in scopes]
    kept = [False] * len(scopes)
    bucket_starts, mentioned, cells, work = [len(scopes)], [], [], []
    for tree in trees:
        first, factors = len(node_scopes), list(tree.factors)
        for scope, bucket_inputs in _buckets(tree.order, factors, scopes, sizes, first):
            node_scopes.append(scope)
            inputs.append(bucket_inputs)
            is_wanted = tree.wanted is None or not scope or scope[-1] in tree.wanted
            kept.append(is_wanted or any(kept[node] for node in bucket_inputs))
        bucket_starts.append(len(node_scopes))
        mentioned.append(sorted(set(tree.order).union(*(scopes[f] for f in factors))))
        size, effort = _costs(sizes, node_scopes[first:], inputs[first:], kept[first:])
        cells.append(size)
        work.append(effort)
    entries = np.concatenate([np.empty(0), *(np.ravel(table) for table in tables)])
    entry_starts = offsets(np.size(table) for table in tables)
    packed = Trees(
        np.array(sizes, np.int64),
        np.array(bucket_starts, np.int64),
        *pack(mentioned),
        *pack(node_scopes),
        *pack(inputs),
        np.array(kept, bool),
        entry_starts,
        entries,
        _spans(entries, entry_starts),
    )
    return LanePlan(packed, tuple(cells), tuple(work))


def _buckets(
    order: Sequence[int], factors: list[int], scopes: Sequence[Scope], sizes: Scope, first: int
) -> Iterable[tuple[Scope, list[int]]]:
    """The scope and inputs of each variable's bucket, numbered from `first`, then of the root."""
    # Renumbered, so that a small tree in a large network is planned at its own size.
    turn = {variable: position for position, variable in enumerate(order)}
    free = [[turn[variable] for variable in scopes[f] if variable in turn] for f in factors]
    alone = [[position] for position in turn.values()]
    tree = build_tree(free + alone, [sizes[v] for v in order], range(len(order)), merge=False)
    inputs: list[list[int]] = [[] for _ in tree.cliques]
    for factor, home in zip(factors, tree.homes.tolist()):
        inputs[home].append(factor)
    for bucket, parent in enumerate(tree.parents[:-1].tolist(), first):
        inputs[parent].append(bucket)
    return zip(([order[member] for member in reversed(clique)] for clique in tree.cliques), inputs)


def _costs(
    sizes: Sequence[int], scopes: Sequence[Scope], inputs: Sequence[list[int]], kept: Sequence[bool]
) -> tuple[int, float]:
    """What the kernel `arrange` finds when every free variable is empty: cells, and work."""
    tables = [math.prod(int(sizes[variable]) for variable in scope) for scope in scopes]
    messages = [
        cells // int(sizes[scope[-1]]) if scope else 1 for cells, scope in zip(tables, scopes)
    ]
    cells = sum(messages) + sum(t for t, is_kept in zip(tables, kept) if is_kept) + 3 * max(tables)
    visits = sum(table * (1 + len(nodes)) for table, nodes in zip(tables, inputs))
    return cells, costs.LANE_CELL * min(visits, 10**300) + costs.LANE_NODE / 32 * sum(
        map(len, inputs)
    )


def _spans(entries: Floats, starts: Ints) -> Floats:
    """For each factor, the halvings from its largest entry, or 1, to its least positive one."""
    largest = np.maximum.reduceat(np.maximum(entries, 1.0), starts[:-1])
    least = np.minimum.reduceat(np.where(entries > 0, np.minimum(entries, 1.0), 1.0), starts[:-1])
    return np.log2(largest) - np.log2(least)
