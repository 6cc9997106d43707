"""An exact plan: a simplified problem, its tree of cliques, and what running it will cost."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bninfer.arrays import Ints
from bninfer.jit.interpret import sized
from bninfer.runner import costs
from bninfer.strategies.exact.absorb import live_cells
from bninfer.strategies.exact.branches import Branch, branches_of
from bninfer.strategies.exact.contract import scratch_size
from bninfer.strategies.exact.ordering.search import MOST_ENTRIES, Order
from bninfer.strategies.exact.program import Program, lay_out
from bninfer.strategies.exact.scopes import ScopeList
from bninfer.strategies.exact.simplify import Factors
from bninfer.strategies.exact.tree import Tree, build_tree, rooted_order
from bninfer.strategies.problem import CodedNetwork, Groups

# Room for threads to sum apart, as a share of the largest clique and at most.
_SPARE_SHARE, _MOST_SPARE = 0.125, 2**22
_WORTH_ROOTING = 2**17  # entries; a smaller tree is passed through sooner than it is built again

Orderer = Callable[[ScopeList, Ints], Order]


class Packed(NamedTuple):
    """A plan as the kernels take it."""

    program: Program
    room: int  # of the arena, without the spare room
    spare: int
    scratch: int  # the entries of scratch space that each thread needs
    tables: int
    turns: float
    cells: Ints  # where the readouts' entries lie in the answer
    cell_count: int
    log_constant: float
    route: Ints  # all the turns of `pass_messages`, in order
    branches: tuple[Branch, ...]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.program, self.cells))


def _spare(largest: float) -> int:
    return int(min(_SPARE_SHARE * largest, _MOST_SPARE))


class Cost(NamedTuple):
    """`width` is one less than the most variables in a clique, and `largest` the most entries.

    `memory` is in bytes, and `work` in about nanoseconds on one core.
    """

    width: int
    cliques: int
    largest: float
    entries: float
    memory: float
    work: float


@dataclass(eq=False)
class Plan:
    """`tree` holds the scopes of the factors, then those of `groups`, which are read out.

    It is `None` where the order has more entries than any machine could run.
    """

    network: CodedNetwork
    factors: Factors
    groups: ScopeList
    scopes: ScopeList
    order: Order
    tree: Tree | None

    @property
    def nbytes(self) -> int:
        return self.factors.entries.nbytes + 200 * (len(self.scopes) + len(self.factors.sizes))

    def cost(self) -> Cost | None:
        tree = self.tree
        if tree is None:
            return None
        count, parents = len(tree.parents), tree.parents[:-1]
        operands = np.bincount(np.concatenate((tree.homes, parents)), minlength=count) + 1
        work = costs.CLIQUE_OPERAND * (tree.entries @ (operands + 1))
        work += costs.MESSAGE_ENTRY * tree.messages.sum()
        cells = tree.messages.sum() + _spare(tree.entries.max()) + 2 * len(self.factors.entries)
        if len(self.groups):
            children = np.bincount(parents, tree.messages[:-1], minlength=count)
            sizes = self.factors.sizes[self.groups.items].astype(float)
            cells += children.max() + 3 * np.multiply.reduceat(sizes, self.groups.starts[:-1]).sum()
            work *= 2.5 if len(self.groups) > 1 else 1.25
        memory = 8 * cells + 4 * (np.minimum(tree.entries, 2048) @ operands)
        numbers = (tree.entries.max(), tree.entries.sum(), memory, work)
        return Cost(tree.width, count - 1, *map(float, numbers))

    def packed(self, *, takes_evidence: bool = False) -> Packed:
        """Lay the plan out. Check its cost first."""
        tree, factors, scopes, groups = self.tree, self.factors, self.scopes, self.groups
        assert tree is not None
        volumes = tree.entries.tolist()
        turns = 10 * sum(volumes) + 30 * len(scopes)
        cliques, operands, lengths, strides, maps, floors, readouts, room = sized(lay_out, turns)(
            (tree.cliques.starts, tree.cliques.items, tree.eliminated, tree.parents),
            (scopes.starts, scopes.items, tree.homes),
            factors.sizes,
            factors.table_starts,
            factors.entries,
            takes_evidence,
        )
        cells, cell_count = np.empty(readouts[-1], np.int64), 0
        if len(groups):
            domains = factors.cell_starts, factors.sizes, factors.kept
            cell_count = sized(live_cells, 5 * len(cells))(
                groups.starts, groups.items, self.network.packed[0], domains, cells
            )
        program = Program(
            cliques, operands, lengths, strides, maps, factors.entries, floors, readouts
        )
        return Packed(
            program,
            int(room),
            _spare(max(volumes)),
            scratch_size(cliques["tile"].max()),
            len(scopes) + len(volumes),
            turns,
            cells,
            int(cell_count),
            float(factors.log_constant),
            np.arange(-1, 2 * len(cliques) + 1),
            branches_of(program),
        )


def make_plan(
    network: CodedNetwork,
    factors: Factors,
    groups: Groups,
    orderer: Orderer,
    *,
    merge: bool,
) -> Plan:
    """A plan that gives the log of the factors' total, and the distribution of each group."""
    asked = ScopeList.of(groups)
    scopes = (
        factors.scopes + asked.where(factors.sizes[asked.items] > 1) if groups else factors.scopes
    )
    order, sizes = orderer(scopes, factors.sizes), factors.sizes
    if order.entries > MOST_ENTRIES:
        return Plan(network, factors, asked, scopes, order, None)
    # With the one group at the root, no message need come back down.
    is_rooted = len(groups) == 1 and merge and order.entries > _WORTH_ROOTING
    if is_rooted and (group := scopes.items[scopes.starts[-2] :].tolist()):
        buckets = build_tree(scopes, sizes, order.variables, merge=False)
        variables = rooted_order(buckets, order.variables, group, buckets.homes[-1])
        tree = build_tree(scopes, sizes, variables)
        if len(group) == 1:
            tree.homes[-1] = len(tree.parents) - 2
        return Plan(network, factors, asked, scopes, order._replace(variables=variables), tree)
    tree = build_tree(scopes, sizes, order.variables, merge=merge)
    return Plan(network, factors, asked, scopes, order, tree)
