"""What elimination and the junction tree share: an affordable plan, and its three uses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from bninfer.arrays import Floats, Ints, StateCode
from bninfer.errors import TooLargeError
from bninfer.jit.interpret import sized
from bninfer.model.estimate import Estimate
from bninfer.model.maximum import Maximum
from bninfer.runner import costs
from bninfer.runner.memory import fits_memory, require_memory
from bninfer.runner.options import Options
from bninfer.strategies.exact.ordering.search import MOST_WORK, Order, find_order, staged_order
from bninfer.strategies.exact.plan import Packed, Plan, make_plan
from bninfer.strategies.exact.propagation import WAY_OUT, propagate, read_out, work_left
from bninfer.strategies.exact.route import plain_work
from bninfer.strategies.exact.scopes import ScopeList
from bninfer.strategies.exact.simplify import evidence_alone, simplify
from bninfer.strategies.explanation.gates import maximize_spelled
from bninfer.strategies.gates.spelling import spelled
from bninfer.strategies.gates.unobserved import Deferral
from bninfer.strategies.problem import Groups, Problem
from bninfer.strategies.protocol import Draws

# Below this many entries, a plan costs less to run than to price or to replace.
_FEW_ENTRIES = 50_000
_WORTH_DEFERRING = 2**26  # entries: a fifth of a second, for a P(evidence) that may go unread
_SEARCH_SHARE = 0.25  # of `seconds`, so that most is left for the answer or for a sampler
_MOST_ENTRIES_IN_MEMORY = 2**35  # 275 GB; it only tells the search when to give up
# The plain path never holds more than a few tables of its 4 million entries at most.
_PLAIN_BYTES = 2**27


@dataclass(frozen=True)
class ExactMethod:
    """Passes messages along a tree of cliques, made from an order of elimination."""

    name: ClassVar[str]
    merges: ClassVar[bool]  # whether a clique that lies within another joins it
    refuses: ClassVar[tuple[str, ...]] = ("executor",)
    takes_gates: ClassVar[bool] = True
    # In about nanoseconds on one core. It holds where `seconds` is not given.
    most_work: ClassVar[float] = 1e13

    def solve(self, problem: Problem, options: Options) -> Estimate:
        return self.estimate(problem, *self.distributions(problem, options))

    def distributions(self, problem: Problem, options: Options) -> tuple[Floats, float]:
        """The distributions of the groups, laid end to end, and the log of P(evidence)."""
        if deferral := Deferral.of(problem):
            return deferral.solve(self, options)
        return self.by_messages(problem, options)

    def by_messages(self, problem: Problem, options: Options) -> tuple[Floats, float]:
        answer = None
        if work := _plain_work(options):
            from bninfer.strategies.exact import plain

            answer = plain.solve(spelled(problem), self.stages(problem), work)
        return answer or self.solve_in_kernels(problem, options)

    def solve_in_kernels(self, problem: Problem, options: Options) -> tuple[Floats, float]:
        plans = self.plans(problem, options)
        if len(plans) == 1:  # several are only ever offered where they fit
            self.require_affordable(plans[0], options)
            return read_out(plans[0].packed(), options)
        parts = [read_out(plan.packed(), options) for plan in plans]
        found: dict[tuple[int, ...], Floats] = {}
        for plan, (cells, _) in zip(plans, parts):
            ends = np.cumsum([math.prod(problem.shape(group)) for group in plan.groups])
            found.update(zip(plan.groups, np.split(cells, ends)))
        return np.concatenate([found[group] for group in problem.groups]), parts[0][1]

    def estimate(self, problem: Problem, values: Floats, log_total: float | None) -> Estimate:
        has_evidence = problem.observed or problem.likelihoods
        return Estimate(values, log_total if has_evidence else 0.0, True, self.name)

    def plan(self, problem: Problem, options: Options) -> Plan:
        """One plan for all of the problem's groups."""
        return self.plan_for(problem, options, problem.groups, (), self.merges)

    def plans(self, problem: Problem, options: Options) -> list[Plan]:
        """What `solve` runs: that plan, or several that share the groups and cost less."""
        return [self.plan(problem, options)]

    def message_plans(self, problem: Problem, options: Options) -> list[Plan]:
        """The plans that `by_messages` runs, which may be those of an equivalent problem."""
        return self.plans(problem, options)

    def all_plans(self, problem: Problem, options: Options) -> list[Plan]:
        """The plans that `distributions` runs, with the passes for unobserved gates."""
        deferral = Deferral.of(problem)
        return deferral.plans(self, options) if deferral else self.message_plans(problem, options)

    def maximize(self, problem: Problem, options: Options) -> Maximum:
        """Sum out the other variables, maximise over the targets, then retrace the maxima."""
        if problem.network.gates:
            return maximize_spelled(self.maximize, problem, options)
        answer = None
        if work := _plain_work(options):
            from bninfer.strategies.exact import plain

            answer = plain.maximize(problem, self.stages(problem), work)
        codes, log_joint, log_evidence = answer or self.maximize_in_kernels(problem, options)
        return Maximum(codes, log_joint, self.estimate(problem, np.empty(0), log_evidence))

    def maximize_in_kernels(
        self, problem: Problem, options: Options
    ) -> tuple[list[int], float, float | None]:
        """The best states, their log with the evidence, and log P(evidence) if that is quick."""
        from bninfer.strategies.exact.decode import best_states

        targets = [variable for (variable,) in problem.groups]
        plan = self.maximum_plan(problem, options)
        self.require_affordable(plan, options)
        assert plan.tree is not None
        factors, packed = plan.factors, plan.packed()
        first = len(plan.order.variables) - int(np.count_nonzero(factors.sizes[targets] > 1))
        _, log_joint, program, arena, logarithmic = propagate(packed, options, maximize_from=first)
        states, stop = np.zeros((len(factors.sizes), 1), StateCode), len(plan.order.variables)
        sized(best_states, 50 * len(plan.scopes))(
            program, plan.tree.cliques.items, arena, logarithmic, first, stop, states
        )
        del arena
        codes = factors.kept[factors.cell_starts[:-1] + states[:, 0]][targets].tolist()
        return codes, log_joint, self._quick_log_evidence(problem, plan, packed, options)

    def _quick_log_evidence(
        self, problem: Problem, plan: Plan, packed: Packed, options: Options
    ) -> float | None:
        """Log P(evidence), by the plan of a maximum or by a smaller one, unless that takes long."""
        if plan.order.entries > _FEW_ENTRIES:
            # Without targets the network prunes further, and its order is free.
            pruned = self.plan_for(evidence_alone(problem), options, (), (), self.merges)
            if pruned.order.entries < plan.order.entries / 2:
                plan, packed = pruned, pruned.packed()
        if problem.evidence and plan.order.entries > _WORTH_DEFERRING:
            return None
        return propagate(packed, options).log_total if problem.evidence else 0.0

    def rank(self, problem: Problem, options: Options, count: int) -> Maximum:
        """The `count` best settings of the targets, from the messages that give the very best."""
        from bninfer.strategies.exact.ranking import best_assignments

        if problem.network.gates:
            return maximize_spelled(partial(self.rank, count=count), problem, options)
        plan = self.maximum_plan(problem, options)
        self.require_affordable(plan, options)
        targets, packed = [variable for (variable,) in problem.groups], plan.packed()
        best, *others = best_assignments(plan, packed, targets, count, options)
        log_evidence = self._quick_log_evidence(problem, plan, packed, options)
        return Maximum(*best, self.estimate(problem, np.empty(0), log_evidence), None, others)

    def maximum_plan(self, problem: Problem, options: Options) -> Plan:
        targets = [variable for (variable,) in problem.groups]
        return self.plan_for(problem, options, (), targets, merge=False)

    def draw(self, problem: Problem, count: int, options: Options) -> Draws:
        """Independent samples: each variable from its bucket, in the reverse of the order."""
        from bninfer.strategies.exact.decode import draw_posterior

        problem = spelled(problem, for_draws=True)
        plan = self.draw_plan(problem, options)
        self.require_affordable(plan, options)
        return Draws(draw_posterior(problem, plan, count, options))

    def draw_plan(self, problem: Problem, options: Options) -> Plan:
        return self.plan_for(evidence_alone(problem), options, (), (), merge=False)

    def stages(self, problem: Problem) -> dict[int, int]:
        """The variables that must go before all others, numbered in turn with negative numbers."""
        return {}

    def order_of(
        self,
        problem: Problem,
        options: Options,
        last: Sequence[int],
        scopes: ScopeList,
        sizes: Ints,
    ) -> Order:
        """An order of the variables in the scopes, which ends with those of `last`."""
        if first := self.stages(problem):
            stages = np.full(len(sizes), len(first))
            stages[list(first)] += list(first.values())
            stages[list(last)] += len(first) + 1
            return staged_order(scopes, sizes, stages)
        seconds, hint = options.seconds, problem.network.hint
        if seconds is None:
            affordable = min(self.most_work / costs.CLIQUE_ENTRY, _MOST_ENTRIES_IN_MEMORY)
            work = min(self.most_work / 2, MOST_WORK)
            return find_order(scopes, sizes, last=last, hint=hint, work=work, affordable=affordable)
        return find_order(
            scopes,
            sizes,
            last=last,
            hint=hint,
            work=min(_SEARCH_SHARE * seconds * 1e9, MOST_WORK),
            affordable=seconds * 1e9 / costs.CLIQUE_ENTRY,
            out_of_time=partial(options.has_used, _SEARCH_SHARE),
        )

    def plan_for(
        self, problem: Problem, options: Options, read: Groups, last: Sequence[int], merge: bool
    ) -> Plan:
        problem = spelled(problem)
        orderer = partial(self.order_of, problem, options, last)
        return problem.cached(
            (self, bool(read), bool(last), merge, options.seconds),
            lambda: make_plan(problem.network, simplify(problem), read, orderer, merge=merge),
        )

    def require_affordable(self, plan: Plan, options: Options) -> None:
        """Raise `TooLargeError` unless the plan fits the memory and the time."""
        if plan.order.entries < _FEW_ENTRIES and fits_memory(100 * _FEW_ENTRIES, options):
            return
        cost = plan.cost()
        if cost is None:
            raise TooLargeError("Exact inference needs tables of over 10^18 entries.", WAY_OUT)
        job = f"Exact inference, with cliques of up to {cost.width + 1} variables,"
        require_memory(cost.memory, options, job, WAY_OUT)
        if cost.work > self.allowed_work(options):
            raise TooLargeError(
                f"{job} needs about {cost.work / 1e9:,.3g} s of one core, and the time budget is "
                f"{options.seconds or self.most_work / 1e9:,.3g} s.",
                WAY_OUT,
            )

    def allowed_work(self, options: Options) -> float:
        return self.most_work if options.seconds is None else work_left(options)


def _plain_work(options: Options) -> float:
    """How much work a question may take in plain NumPy, which is none once kernels are loaded."""
    work = plain_work()
    if not work or (options.memory is not None and options.memory < _PLAIN_BYTES):
        return 0.0
    return work if options.seconds is None else min(work, work_left(options))
