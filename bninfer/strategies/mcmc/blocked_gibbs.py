"""Blocked Gibbs sampling: redraw a set of variables together, exactly, given all the others.

A block is drawn by eliminating its variables and then sampling them in reverse order. For a small
block the elimination is done once, into tables. For a wide one it is done at every update.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bninfer.arrays import Array, Ints
from bninfer.errors import TooLargeError
from bninfer.jit.compile import kernel
from bninfer.jit.interpret import sized
from bninfer.runner.costs import BLOCK_PASSES
from bninfer.strategies.exact.elimination import Bucket, eliminate
from bninfer.strategies.exact.lanes.collect import collect
from bninfer.strategies.exact.lanes.layout import Space, Trees, erase
from bninfer.strategies.exact.lanes.plan import LanePlan, TreeSpec, plan_lanes
from bninfer.strategies.exact.lanes.posterior import draw
from bninfer.strategies.importance.streams import RowStream
from bninfer.strategies.mcmc.ties import holding_any
from bninfer.strategies.mcmc.transitions import CHAIN_LANES, Lanes, record, scanned, start_sweep
from bninfer.strategies.potentials import Potential, by_variable, logarithms

# All the blocks' tables may take a megabyte, which stays in the cache, and more in a large network.
_MOST_BLOCK_ENTRIES = 2**17
_BLOCK_ENTRIES_A_VARIABLE = 64


@kernel(_nrt=False)
def block_sweeps(
    trees: Trees,
    random_scan: bool,
    states: Array,
    chain_streams: Array,
    first: int,
    recorded: Ints,
    history: Array,
    space: Space,
    streams: Array,
) -> None:
    """One sweep over the trees, each of which is a block, for each snapshot of `history`."""
    count = len(trees.bucket_starts) - 1
    for sweep in range(len(history)):
        start_sweep(chain_streams, first + sweep, streams)
        for update in range(count):
            block = scanned(update, count, random_scan, streams)
            erase(trees, block, states)
            collect(trees, block, space, states)
            draw(trees, block, space, states, streams, 3 * count + update * len(states))
        record(states, recorded, history[sweep])


@dataclass(frozen=True)
class BlockSweep:
    """Redraw wide blocks, each by eliminating its variables afresh under the chain's state."""

    plan: LanePlan
    random_scan: bool = False

    holding_time = 1

    @property
    def cost(self) -> float:
        return BLOCK_PASSES * sum(self.plan.work)

    @property
    def nbytes(self) -> int:
        return self.plan.nbytes

    def advance(self, lanes: Lanes, first: int, recorded: Ints, history: Array) -> None:
        job = self.plan.trees, self.random_scan, lanes.states, lanes.streams, first, recorded
        sweeps = sized(block_sweeps, len(history) * CHAIN_LANES * self.plan.turns)
        sweeps(*job, history, self.plan.new_space(CHAIN_LANES), np.empty_like(lanes.streams))


def plan_block_draws(
    blocks: Sequence[list[int]], factors: Sequence[Potential], sizes: Sequence[int]
) -> LanePlan:
    """An elimination tree for each block, over the factors that hold any of its variables."""
    scopes, tables = zip(*factors)
    trees = [
        TreeSpec(block, [f for f, scope in enumerate(scopes) if not members.isdisjoint(scope)])
        for block, members in zip(blocks, map(set, blocks))
    ]
    return plan_lanes(sizes, scopes, tables, trees)


@dataclass(frozen=True)
class WholeDraw:
    """Redraw all `variables` as one block. With no blanket, each sweep is an independent sample."""

    rows: RowStream  # from a proposal that is the posterior itself
    variables: Ints

    holding_time = 1

    @property
    def cost(self) -> float:
        return self.rows.cost

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes

    def advance(self, lanes: Lanes, first: int, recorded: Ints, history: Array) -> None:
        chunk = first * CHAIN_LANES, len(history) * CHAIN_LANES
        drawn = self.rows.keep(lanes.streams[0], chunk)[0].reshape(-1, len(history), CHAIN_LANES)
        history[:] = drawn[self.variables.searchsorted(recorded)].swapaxes(0, 1)
        lanes.states[self.variables] = drawn[:, -1]


def tabulate_blocks(
    blocks: Sequence[Sequence[int]], factors: Sequence[Potential], sizes: Sequence[int]
) -> list[list[Potential]] | None:
    """Each block's conditional as a run of tables, or `None` if those would be too large.

    This is bucket elimination with the blanket left in as axes, so it is done once for all sweeps.
    """
    touching = by_variable(logarithms(factors))
    room = _MOST_BLOCK_ENTRIES + _BLOCK_ENTRIES_A_VARIABLE * sum(map(len, blocks))
    runs = []
    for block in blocks:
        try:
            buckets, _ = eliminate(holding_any(block, touching), block, sizes, most_entries=room)
        except TooLargeError:
            return None
        room -= sum(bucket.conditional.size for bucket in buckets)
        runs.append([_conditional(bucket) for bucket in reversed(buckets)])
    return runs


def _conditional(bucket: Bucket) -> Potential:
    """The table that draws a bucket's variable, with that variable's axis last."""
    variable, *given = bucket.scope
    return Potential((*given, variable), np.moveaxis(bucket.conditional, 0, -1))
