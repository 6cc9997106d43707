"""One tree for a whole network, made once, into which any evidence can be entered.

Whether a question uses it depends on the network and the question alone, never on what was asked
before, so the kernels' answer has the same bits in any order of calls.
"""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from bninfer.arrays import Floats
from bninfer.runner.memory import fits_memory
from bninfer.runner.options import Options
from bninfer.strategies.exact.ordering.search import find_order
from bninfer.strategies.exact.plan import Packed, make_plan
from bninfer.strategies.exact.propagation import read_out
from bninfer.strategies.exact.reuse import (
    MOST_KEPT,
    with_barren_marks,
    with_products,
    without_zeros,
)
from bninfer.strategies.exact.simplify import evidence_weights, simplify
from bninfer.strategies.problem import CodedNetwork, Groups, Problem

# Past these, simplifying under each question's own evidence saves more than planning costs.
_MOST_ENTRIES = 2.0**27
_MOST_ENTRIES_FOR_A_FEW = 2**14
_MOST_VARIABLES_FOR_A_FEW = 100
# Gates that need a larger tree are spelled anew for each question, so it would never be used again.
_MOST_ENTRIES_SPELLED = 2.0**16
# A larger tree is compared with each question's own, and is too slow to search for zeros.
_MOST_ENTRIES_UNCHECKED = 24e6
_SEARCH_WORK = 3e7  # about as long as one question on a tree of that size
_BYTES_AN_ENTRY = 40  # at most: its message, its maps, and its two products
_MANY_ZEROS = 0.1  # of the tables' entries; with fewer, too few cliques are sparse enough to list
_WORTH_LISTING = 2**12  # entries; a smaller tree spends its time between its cliques


class WholeTree(NamedTuple):
    """Its readouts are all the variables, whose states start at `cell_starts`."""

    packed: Packed
    cell_starts: list[int]
    entries: float

    @property
    def nbytes(self) -> int:
        return self.packed.nbytes

    def select(self, problem: Problem, values: Floats) -> Floats:
        """The marginals that a problem asks for, out of them all."""
        if problem.asks_for_all:
            return values
        starts = self.cell_starts
        if len(problem.groups) == 1:
            ((v,),) = problem.groups
            return values[starts[v] : starts[v + 1]]
        return np.concatenate([values[starts[v] : starts[v + 1]] for (v,) in problem.groups])


def whole_tree_for(problem: Problem, options: Options) -> WholeTree | None:
    """The network's tree, if that is the quickest way to answer this problem, and fits."""
    network, groups = problem.network, problem.groups
    first_helper = len(network.singletons)
    if network.helpers and any(v >= first_helper for v in (*problem.targets, *problem.evidence)):
        return None  # the tree has no readout for a helper, which is also where evidence enters
    if problem.asks_for_all:
        most_entries = _MOST_ENTRIES_SPELLED if network.helpers else _MOST_ENTRIES
    elif (
        len(network.sizes) <= _MOST_VARIABLES_FOR_A_FEW
        and len(network.packed[-1]) <= _MOST_ENTRIES_FOR_A_FEW
        and set(map(len, groups)) <= {1}
    ):
        most_entries = _MOST_ENTRIES_FOR_A_FEW
    else:
        return None
    if options.memory is not None:
        most_entries = min(most_entries, options.memory / _BYTES_AN_ENTRY)
    whole = network.cached(
        (WholeTree, most_entries), lambda: _whole_tree(network, most_entries, options)
    )
    if whole is None or whole.entries <= _MOST_ENTRIES_UNCHECKED:
        return whole
    if options.seconds is not None:  # A plan of its own heeds the time.
        return None
    factors = simplify(problem)
    greedy = find_order(factors.scopes, factors.sizes, work=0)
    return whole if whole.entries < greedy.entries else None


def joints_with_targets(problem: Problem, options: Options) -> tuple[Floats, float] | None:
    """Every variable's joint with the problem's one group, and log P(evidence), in one pass.

    There is a row for each state of each variable outside the group, after one for the group alone.
    It is `None` unless the tree stays small with the group in all of its cliques.
    """
    network, (targets,) = problem.network, problem.groups
    most_entries = min(MOST_KEPT, (options.memory or math.inf) / _BYTES_AN_ENTRY)
    count = math.prod(problem.shape(targets))
    if network.gates or count * sum(network.sizes) > most_entries:
        return None

    def build() -> WholeTree | None:
        joints = ((v, *targets) for v in range(len(network.sizes)) if v not in targets)
        return _whole_tree(network, most_entries, options, (targets, *joints))

    if (whole := network.cached((WholeTree, most_entries, targets), build)) is None:
        return None
    weights, log_scale = evidence_weights(problem, [*whole.cell_starts, whole.packed.cell_count])
    values, log_total = read_out(whole.packed, options, weights)
    return values[whole.cell_starts[-1] :].reshape(-1, count), log_total + log_scale


def _whole_tree(
    network: CodedNetwork, most_entries: float, options: Options, joints: Groups = ()
) -> WholeTree | None:
    factors, groups = simplify(Problem(network, network.singletons)), network.singletons + joints
    orderer = partial(find_order, hint=network.hint, work=min(_SEARCH_WORK, 2 * most_entries))
    plan = make_plan(network, factors, groups, orderer, merge=True)
    entries = plan.order.entries
    if entries > most_entries:
        return None
    is_large, memory = entries > _MOST_ENTRIES_UNCHECKED, _BYTES_AN_ENTRY * entries
    if is_large and (cost := plan.cost()):
        memory = cost.memory + _BYTES_AN_ENTRY * MOST_KEPT
    if not fits_memory(memory, options):
        return None
    packed = plan.packed(takes_evidence=True)
    zeros = len(factors.entries) - np.count_nonzero(factors.entries)
    has_many_zeros = zeros > _MANY_ZEROS * len(factors.entries)
    if has_many_zeros and entries > _WORTH_LISTING and not is_large:
        packed = without_zeros(packed, options)
    packed = with_products(with_barren_marks(packed, plan))
    return WholeTree(packed, factors.cell_starts.tolist(), entries)
