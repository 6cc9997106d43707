"""The default method."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from bninfer.errors import NoSamplesError, TooLargeError
from bninfer.model.estimate import Estimate
from bninfer.model.maximum import Maximum
from bninfer.runner.options import Options
from bninfer.strategies.exact.fault_trees.suitability import GLANCE, is_mostly_logic
from bninfer.strategies.exact.junction_tree import JunctionTree
from bninfer.strategies.explanation.choice import best_explanation, best_explanations
from bninfer.strategies.explanation.gates import search_or_spell
from bninfer.strategies.gates.spelling import spelled
from bninfer.strategies.problem import Problem
from bninfer.strategies.protocol import Draws

if TYPE_CHECKING:
    from bninfer.strategies.exact.fault_trees.outcomes import DiagramSampler


class _WithinAMinute(JunctionTree):
    most_work = 6e10


EXACT = _WithinAMinute()


@dataclass(frozen=True)
class Auto:
    """Exact inference where that fits the memory and the time; otherwise two samplers.

    Without `seconds`, the time is about a minute of one core. Past exact, `most_probable` uses
    branch and bound, or annealing for marginal MAP. The other verbs run importance sampling and
    tempering, and are reliable only where one run confirms another. The result says what was done.

    >>> from bninfer import load, query
    >>> query(load("sprinkler"), "P(Rain | Sprinkler)", method=Auto()).exact
    True
    """

    name: ClassVar[str] = "auto"
    takes_gates: ClassVar[bool] = True

    def solve(self, problem: Problem, options: Options) -> Estimate:
        if is_mostly_logic(problem.network):
            from bninfer.strategies.exact.fault_trees.fault_trees import solve_by_diagram

            if estimate := solve_by_diagram(problem, options):
                return estimate
        try:
            return EXACT.solve(problem, options)
        except TooLargeError as error:
            refusal = error.reason
        if sampler := _diagram_sampler(problem, options):
            return _with_refusal(sampler.estimate(problem, options), refusal)
        from bninfer.strategies.importance.confirmed import confirmed_estimate

        try:
            return _with_refusal(confirmed_estimate(spelled(problem), options), refusal)
        except NoSamplesError as error:
            from bninfer.strategies.importance.last_resort import estimate_from_explanation

            return _with_refusal(estimate_from_explanation(problem, options, error), refusal)

    def maximize(self, problem: Problem, options: Options) -> Maximum:
        return _with_diagram(partial(self._maximize, problem, options), problem, options, 1)

    def _maximize(self, problem: Problem, options: Options) -> Maximum:
        if problem.network.gates:
            return search_or_spell(self._maximize, problem, options)
        if maximum := best_explanation(problem, options, EXACT):
            return maximum
        try:
            return EXACT.maximize(problem, options)
        except TooLargeError as error:
            refusal = error.reason
        from bninfer.strategies.mcmc.annealing import Annealing

        try:
            maximum = Annealing().maximize(problem, options)
        except NoSamplesError:
            from bninfer.strategies.explanation.branch_and_bound import from_explanation

            return from_explanation(problem, options)
        maximum.estimate.method = Annealing.name
        _with_refusal(maximum.estimate, refusal)
        return maximum

    def rank(self, problem: Problem, options: Options, count: int) -> Maximum:
        return _with_diagram(partial(self._rank, problem, options, count), problem, options, count)

    def _rank(self, problem: Problem, options: Options, count: int) -> Maximum:
        if problem.network.gates:
            return search_or_spell(partial(self._rank, count=count), problem, options, count)
        return best_explanations(problem, options, EXACT, count)

    def draw(self, problem: Problem, count: int, options: Options) -> Draws:
        if not problem.evidence:
            from bninfer.strategies.forward.direct import Direct

            return Direct().draw(spelled(problem), count, options)
        if sampler := _diagram_sampler(problem, options, GLANCE):
            return sampler.draw(count, options)
        with suppress(TooLargeError):
            return EXACT.draw(problem, count, options)
        if sampler := _diagram_sampler(problem, options):
            return sampler.draw(count, options)
        from bninfer.strategies.importance.confirmed import confirmed_rows

        try:
            return confirmed_rows(spelled(problem, for_draws=True), count, options)
        except NoSamplesError as error:
            from bninfer.strategies.importance.last_resort import rows_from_explanation

            return rows_from_explanation(problem, count, options, error)


def _diagram_sampler(
    problem: Problem, options: Options, effort: float = 1.0
) -> "DiagramSampler | None":
    if not is_mostly_logic(problem.network):
        return None
    from bninfer.strategies.exact.fault_trees.outcomes import DiagramSampler

    return DiagramSampler.of(problem, options, effort)


def _with_diagram(
    search: Callable[[], Maximum], problem: Problem, options: Options, count: int
) -> Maximum:
    """A glance at a diagram, then the search, and the diagram in earnest if that proves nothing."""
    if not is_mostly_logic(problem.network):
        return search()
    from bninfer.strategies.exact.fault_trees.outcomes import explain_by_diagram

    by_diagram = partial(explain_by_diagram, problem, options, count)
    try:
        maximum = by_diagram(GLANCE) or search()
    except TooLargeError:
        if proven := by_diagram(1.0):
            return proven
        raise
    return maximum if maximum.estimate.exact else by_diagram(1.0) or maximum


def _with_refusal(estimate: Estimate, refusal: str) -> Estimate:
    """Note why the answer is not exact."""
    estimate.note = f"{estimate.note} {refusal}".lstrip()
    return estimate
