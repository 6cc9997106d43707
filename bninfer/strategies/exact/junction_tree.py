"""The junction tree: collect messages to the root, then distribute beliefs back to the leaves.

The cliques are the buckets of an elimination. A clique's *separator* is what is left of it once its
own variable has gone, and its parent is the bucket of the first of those to go. `collect` and
`distribute` answer the first questions of a process; `messages.py` has the same two passes as a
kernel.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bninfer.arrays import Floats
from bninfer.runner.memory import memory_budget
from bninfer.runner.options import Options
from bninfer.strategies.exact.elimination import Bucket, eliminate
from bninfer.strategies.exact.method import ExactMethod
from bninfer.strategies.exact.plan import Plan
from bninfer.strategies.exact.propagation import read_out
from bninfer.strategies.exact.simplify import evidence_weights
from bninfer.strategies.exact.split import split_plans
from bninfer.strategies.exact.whole_tree import whole_tree_for
from bninfer.strategies.gates.spelling import spelled
from bninfer.strategies.potentials import Potential
from bninfer.strategies.problem import Problem
from bninfer.strategies.protocol import Draws

if TYPE_CHECKING:
    from bninfer.strategies.gates.unchained import Unchained

_WORTH_SPLITTING = 2**25  # entries: a tenth of a second, which planning in parts may well take
_UNCHAINING_WORK = 1e9  # planning with chains made gates again may take this long, and not pay
_PLANNING_SHARE = 0.4  # of `seconds`, so that most is left for the answer or for a sampler


def collect(
    logs: Sequence[Potential], order: Sequence[int], sizes: Sequence[int]
) -> tuple[list[Bucket], float]:
    """Pass messages to the root, which is variable elimination. They leave log P(evidence)."""
    buckets, constants = eliminate(logs, order, sizes)
    return buckets, math.fsum(float(constant.table) for constant in constants)


def distribute(buckets: Sequence[Bucket], groups: Sequence[Sequence[int]]) -> list[Floats]:
    """Pass beliefs back from the root, and read each group's posterior from a clique that has it.

    This is Hugin's update: multiply a clique by its separator's new belief, and divide by the
    message that it sent. `sum_out` has done the division, so every number here is a probability.
    """
    turns = {bucket.scope[0]: turn for turn, bucket in enumerate(buckets)}
    beliefs: dict[int, Potential] = {}

    def posterior(variables: Sequence[int]) -> Floats:
        if not variables:
            return np.ones(())
        return beliefs[min(variables, key=turns.__getitem__)].marginal(variables)

    for scope, _, conditional, message in reversed(buckets):
        beliefs[scope[0]] = Potential(scope, conditional * posterior(message.scope))
    return [posterior(group) for group in groups]


@dataclass(frozen=True)
class JunctionTree(ExactMethod):
    """Join the variables into a tree of cliques, and pass messages to its root and back.

    Exact, and exponential in the size of the largest clique. The two passes give every marginal.

    >>> from bninfer import load, marginals
    >>> beliefs = marginals(load("asia"), given={"xray": True, "dysp": True}, method=JunctionTree())
    >>> round(beliefs["lung"][True], 4)
    0.6213
    """

    name = "junction-tree"
    merges = True

    def solve_in_kernels(self, problem: Problem, options: Options) -> tuple[Floats, float]:
        """Enter the evidence into the network's own tree if that is small, or else plan afresh."""
        tabled = spelled(problem)
        whole = whole_tree_for(tabled, options)
        if whole is None:
            if unchained := self._unchained(problem, options):
                return unchained.solve(self, options)
            return super().solve_in_kernels(problem, options)
        weights, log_scale = evidence_weights(tabled, whole.cell_starts)
        values, log_total = read_out(whole.packed, options, weights)
        return whole.select(tabled, values), log_total + log_scale

    def message_plans(self, problem: Problem, options: Options) -> list[Plan]:
        if unchained := self._unchained(problem, options):
            return self.all_plans(unchained.rest, options)
        return self.plans(problem, options)

    def _unchained(self, problem: Problem, options: Options) -> "Unchained | None":
        if not self._is_worth_unchaining(self.plan(problem, options), options):
            return None
        from bninfer.strategies.gates.unchained import Unchained

        return Unchained.of(self, problem, options)

    def _is_worth_unchaining(self, plan: Plan, options: Options) -> bool:
        if plan.order.entries <= _WORTH_SPLITTING:
            return False
        cost = plan.cost()
        if cost is None or cost.largest <= 2 ** (cost.width + 1):  # chains are of Boolean variables
            return True
        most_work = min(_UNCHAINING_WORK, self.allowed_work(options))
        return cost.work > most_work or cost.memory > memory_budget(options)

    def draw(self, problem: Problem, count: int, options: Options) -> Draws:
        problem = spelled(problem, for_draws=True)
        if self.draw_plan(problem, options).order.entries > _WORTH_SPLITTING:
            from bninfer.strategies.gates.unchained import easier_to_draw

            problem = easier_to_draw(self, problem, options)
        return super().draw(problem, count, options)

    def plans(self, problem: Problem, options: Options) -> list[Plan]:
        plan = self.plan(problem, options)
        if plan.order.entries < _WORTH_SPLITTING and options.memory is None:
            return [plan]
        cost, memory, work = plan.cost(), memory_budget(options), self.allowed_work(options)
        if cost is not None and cost.memory <= memory:
            if plan.order.entries < _WORTH_SPLITTING:
                return [plan]
            work = min(work, cost.work / 2)
        out_of_time = partial(options.has_used, _PLANNING_SHARE)
        return split_plans(problem, work, memory, out_of_time) or [plan]
