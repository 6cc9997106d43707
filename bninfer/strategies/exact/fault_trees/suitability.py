"""Which networks a binary decision diagram is tried on, and for how long."""

import functools
import math
from collections.abc import Callable

from bninfer.arrays import Floats
from bninfer.runner import costs
from bninfer.runner.memory import fits_memory
from bninfer.runner.options import Options
from bninfer.strategies.exact.ordering.search import find_order
from bninfer.strategies.exact.simplify import simplify
from bninfer.strategies.gates.spelling import spelled
from bninfer.strategies.problem import CodedNetwork, Problem

# A junction tree over fewer gates than this is always small, and needs no compiler.
_FEWEST_GATES = 32
# Every random row is one more event, and many of them make a diagram as large as a table.
_LEAST_SHARE = 0.75
# A chain that counts to k has k times the entries that a diagram has nodes. These take a second.
_LONGEST_COUNT = 2**26
_BYTES_AN_ENTRY = 16  # at most, of a junction tree: a message, and the belief that answers it

# Of the work allowed for a diagram: under a second, since another method may well be quicker.
GLANCE = 1 / 32


def is_mostly_logic(network: CodedNetwork) -> bool:
    """Whether the Boolean variables that their parents fix are many, and most of the children.

    One vote that has far to count is as good as many gates.
    """
    return len(network.sizes) > _FEWEST_GATES and network.cached(_count, lambda: _count(network))


def outstays(problem: Problem, options: Options) -> Callable[[float], bool]:
    """Whether a diagram, after so much work, has taken longer than a junction tree would.

    Spelling gates for a tree takes as long as most diagrams do, so these first get a glance.
    """
    grace = GLANCE * costs.DIAGRAM_WORK if problem.network.gates else 0.0
    tree_work = functools.cache(lambda: _tree_work(problem, options))
    return lambda work: work > grace and work > tree_work()


def _tree_work(problem: Problem, options: Options) -> float:
    if _counts_far(problem.network):
        return math.inf
    problem = spelled(problem)
    factors = simplify(problem)
    scopes = [*factors.scopes, *(group for group in problem.groups if len(group) > 1)]
    entries = find_order(scopes, factors.sizes, hint=problem.network.hint, work=0).entries
    fits = fits_memory(_BYTES_AN_ENTRY * entries, options)
    return costs.CLIQUE_ENTRY * entries if fits else math.inf


def _counts_far(network: CodedNetwork) -> bool:
    votes = (gate for gate in network.gates.values() if gate.adds)
    return any(len(gate.effects) * gate.levels**2 > _LONGEST_COUNT for gate in votes)


def _count(network: CodedNetwork) -> bool:
    if not network.gates and network.sizes.count(2) < _FEWEST_GATES:
        return False
    children = [v for v, parents in enumerate(network.parents) if parents]
    fewest = 0 if _counts_far(network) else _FEWEST_GATES
    spare = len(children) - max(fewest, _LEAST_SHARE * len(children))
    for variable in children:
        if gate := network.gates.get(variable):
            spare -= gate.is_noisy
        else:
            table = network.tables[variable]
            spare -= table.shape[-1] != 2 or _is_random(table)
        if spare < 0:
            break
    return spare >= 0


def _is_random(table: Floats) -> bool:
    """Whether some row of a Boolean variable allows both states. The first row mostly tells."""
    return 0 < table.item(0) < 1 or bool(table.min(axis=-1).any())
