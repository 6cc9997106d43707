"""Backward induction by variable elimination (Jensen, Jensen and Dittmer, 1994).

Variables go in the reverse of the order in which they become known. The exact engine eliminates
the probabilities, and leaves each variable's distribution given the later ones to go. The utilities
follow it: they are averaged over a chance variable, and maximised over a decision.

Utilities keep their signs and are never shifted, and a very large one is added only to those that
the same decisions move. So a forbidden choice worth -1e23 costs the others no digit. An expected
utility is NaN where what it is conditioned on cannot happen.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import chain
from operator import or_
from typing import NamedTuple

import numpy as np

from bninfer.arrays import Floats
from bninfer.decisions.diagram import InfluenceDiagram
from bninfer.decisions.relevance import relevance
from bninfer.errors import ImpossibleEvidenceError, TooLargeError
from bninfer.runner import costs
from bninfer.runner.memory import fits_memory, memory_budget, readable_bytes, require_memory
from bninfer.runner.options import Options
from bninfer.strategies.exact.elimination import eliminate
from bninfer.strategies.exact.ordering.greedy import min_fill_order
from bninfer.strategies.gates.spelling import spelled
from bninfer.strategies.potentials import Potential, logarithms, potentials
from bninfer.strategies.problem import CodedNetwork, Problem

# An entry is held as a probability and as a utility, and twice more while they are multiplied.
_BYTES_AN_ENTRY = 32
_ANY_MEMORY = 2**40  # entries; an order is given up once it is past what any machine holds
_WIDEST_RANGE = 1e4  # adding a utility this much larger costs another four of its sixteen digits
_WAY_OUT = (
    "A decision remembers all that came before it. Use fewer steps or observations, give what is "
    "already known as evidence, or raise the budget."
)


class UtilityTerm(NamedTuple):
    """The expected sum of the named utilities, given the variables of its scope."""

    values: Potential
    names: tuple[str, ...]
    movers: int  # the decisions still to go that can change it, with a bit for each one's turn


class OptionUtilities(NamedTuple):
    """The expected utilities of a decision's options, which are the last axis.

    `settled` are the other terms that the same variables determine. No option changes them.
    """

    options: UtilityTerm
    settled: list[UtilityTerm]


class Optimum(NamedTuple):
    expected_utility: float
    choices: dict[int, OptionUtilities]


Watcher = Callable[[CodedNetwork, Potential, UtilityTerm, UtilityTerm], None]


def solve(diagram: InfluenceDiagram, options: Options, watch: Watcher | None = None) -> Optimum:
    """`watch` is shown each term before and after a variable leaves it."""
    requisite, movers = relevance(diagram)
    problem, order = _plan(diagram, requisite, options)
    conditionals = _conditionals(problem, order)
    terms = _terms(diagram, requisite, movers)
    # Terms that are kept apart may all grow as large as the largest conditional.
    largest = max((conditional.table.nbytes for conditional in conditionals), default=0)
    apart = len({term.movers for term in terms})
    require_memory(apart * largest, options, "The best policy", _WAY_OUT)
    arrivals = _arrivals(terms, order, diagram.decisions, requisite)
    turns = {decision: turn for turn, decision in enumerate(diagram.decisions)}
    choices, terms = {}, arrivals.pop(-1, [])
    for step, conditional in enumerate(conditionals):
        variable, terms = conditional.scope[0], [*arrivals.get(step, ()), *terms]
        if variable in requisite:
            needed, bit = requisite[variable], 1 << turns[variable]
            terms, choices[variable] = _choose(variable, bit, needed, terms, problem)
            if watch:
                watch(problem.network, conditional, choices[variable].options, terms[-1])
            continue
        alike: dict[int, list[UtilityTerm]] = {}
        for term in terms:
            if variable in term.values.scope:
                alike.setdefault(term.movers, []).append(term)
        if alike:
            terms = [term for term in terms if variable not in term.values.scope]
        for group in alike.values():
            before = added(group)
            terms.append(before._replace(values=_average(conditional, before.values)))
            if watch:
                watch(problem.network, conditional, before, terms[-1])
    return Optimum(sum(float(term.values.table) for term in terms), choices)


def _terms(
    diagram: InfluenceDiagram, requisite: dict[int, list[int]], movers: dict[str, int]
) -> list[UtilityTerm]:
    """A term for each utility.

    Where a decision needs all of the past, as it does if a state is hidden, adding the utilities
    that it cannot change makes its table no larger. They count as moved, and so share one table.
    """
    past, needing_all = set[int](), 0
    for turn, decision in enumerate(diagram.decisions):
        past.update(requisite[decision])
        if len(past) == len(requisite[decision]):
            needing_all |= 1 << turn
        past.add(decision)
    terms = []
    for name, utility in diagram.utilities.items():
        is_modest = abs(utility.table).max() <= _WIDEST_RANGE * diagram.scale
        moved_by = movers[name] | needing_all if is_modest else movers[name]
        terms.append(UtilityTerm(utility, (name,), moved_by))
    return terms


def _arrivals(
    terms: Sequence[UtilityTerm],
    order: Sequence[int],
    decisions: Sequence[int],
    requisite: dict[int, list[int]],
) -> dict[int, list[UtilityTerm]]:
    """The terms by the first step that concerns them, or by -1 if they are constants.

    Until then a term waits, so that a step does not read those of all the earlier times.
    """
    steps: dict[int, int] = {}
    for step, variable in enumerate(order):
        for concerned in (variable, *requisite.get(variable, ())):
            steps.setdefault(concerned, step)
    arrivals: dict[int, list[UtilityTerm]] = {}
    for term in terms:
        last_mover = [decisions[term.movers.bit_length() - 1]] if term.movers else []
        scope = term.values.scope
        step = min(steps[variable] for variable in (*scope, *last_mover)) if scope else -1
        arrivals.setdefault(step, []).append(term)
    return arrivals


def _plan(
    diagram: InfluenceDiagram, requisite: dict[int, list[int]], options: Options
) -> tuple[Problem, list[int]]:
    """The problem in plain tables, and an order of elimination that fits the budget."""
    scopes = [utility.scope for utility in diagram.utilities.values()]
    scopes += [(*needed, decision) for decision, needed in requisite.items()]
    asked = sorted({variable for scope in scopes for variable in scope})
    problem = diagram.problem.asking(asked)
    problem.network.require_tables([*asked, *diagram.question.observed], but=diagram.decisions)
    # What no decision needs is at stage 0, and goes first.
    stages: dict[int, int] = {}
    for turn, decision in enumerate(reversed(diagram.decisions), 1):
        stages |= dict.fromkeys(requisite[decision], 2 * turn)
        stages[decision] = 2 * turn - 1
    problem = spelled(problem)
    by_time = max(options.seconds_left() * 1e9 / costs.PLAIN_ENTRY, 1)
    families = (problem.network.families[variable] for variable in problem.relevant())
    scopes += [tuple([v for v in family if v not in problem.observed]) for family in families]
    order, entries = min_fill_order(
        scopes, problem.network.sizes, stages, min(by_time, _ANY_MEMORY)
    )
    if entries > by_time or not fits_memory(_BYTES_AN_ENTRY * entries, options):
        budget = memory_budget(options)
        most = max(min(by_time, budget / _BYTES_AN_ENTRY), 1)
        limit = f"the memory budget of {readable_bytes(budget)}"
        raise TooLargeError(
            f"The best policy for {diagram.question.network.name} needs tables of over "
            f"{most:,.0f} entries, which is past {limit if most < by_time else 'seconds='}.",
            _WAY_OUT,
        )
    return problem, order


def _conditionals(problem: Problem, order: Sequence[int]) -> list[Potential]:
    """For each variable in turn, on the first axis: its distribution given those that go later."""
    network, relevant = problem.network, problem.relevant()
    turns = {variable: turn for turn, variable in enumerate(order)}
    found, remaining = {}, set(relevant)
    for variable in order:
        # With nothing left below it and all its parents to come, that is its own table. Summing
        # it out would only leave a factor of ones, which ties the parents together.
        is_leaf = remaining.isdisjoint(network.children[variable])
        goes_first = all(
            turns.get(p, len(order)) > turns[variable] for p in network.parents[variable]
        )
        if is_leaf and goes_first and variable not in problem.likelihoods:
            (own,) = potentials(problem, [variable])
            scope = (variable, *own.scope[:-1])
            found[variable] = Potential(scope, own.aligned(scope))
            remaining.remove(variable)
    logs = logarithms(potentials(problem, [v for v in relevant if v in remaining]))
    buckets, left = eliminate(logs, [v for v in order if v in remaining], network.sizes)
    if any(factor.table == -np.inf for factor in left):
        raise ImpossibleEvidenceError
    found |= {bucket.scope[0]: Potential(bucket.scope, bucket.conditional) for bucket in buckets}
    return [found[variable] for variable in order]


def added(terms: Sequence[UtilityTerm]) -> UtilityTerm:
    if len(terms) == 1:
        return terms[0]
    scope = tuple(dict.fromkeys(v for term in terms for v in term.values.scope))
    table = np.asarray(sum(term.values.aligned(scope) for term in terms))
    names = tuple(chain.from_iterable(term.names for term in terms))
    return UtilityTerm(Potential(scope, table), names, reduce(or_, (term.movers for term in terms)))


def _average(conditional: Potential, utility: Potential) -> Potential:
    """The expectation over the conditional's first variable. An impossible state adds nothing."""
    variable, *given = conditional.scope
    # With the conditional's axes innermost, NumPy's loops run over long stretches of it.
    scope = (variable, *(v for v in utility.scope if v not in conditional.scope), *given)
    chances = conditional.aligned(scope)
    shares = np.multiply(chances, utility.aligned(scope), order="C")
    if chances.all():
        return Potential(scope[1:], np.asarray(shares.sum(axis=0)))
    is_possible = chances > 0
    total = np.add.reduce(shares, axis=0, where=is_possible)
    return Potential(scope[1:], np.where(is_possible.any(axis=0), total, np.nan))


def _choose(
    decision: int, bit: int, needed: Sequence[int], terms: Sequence[UtilityTerm], problem: Problem
) -> tuple[list[UtilityTerm], OptionUtilities]:
    """The terms once the decision is taken at its best, which is the last of them."""
    kept, size = {*needed, decision}, problem.network.sizes[decision]
    moved = [UtilityTerm(Potential((decision,), np.zeros(size)), (), 0)]
    others = []
    for term in terms:
        if term.movers & bit:
            moved.append(_within(term, kept))
        elif decision in term.values.scope:
            others.append(_within(term, set(term.values.scope) - {decision}))
        else:
            others.append(term)
    total = added(moved)
    given = sorted(total.values.scope[1:])
    table: Floats = total.values.aligned((*given, decision))
    options = total._replace(values=Potential((*given, decision), table))
    best = Potential(tuple(given), np.asarray(np.fmax.reduce(table, axis=-1)))
    settled = [term for term in others if set(given).issuperset(term.values.scope)]
    others.append(UtilityTerm(best, total.names, total.movers & ~bit))
    return others, OptionUtilities(options, settled)


def _within(term: UtilityTerm, kept: set[int]) -> UtilityTerm:
    """Without variables that the graph shows not to matter: along them, it is constant or NaN."""
    scope, table = term.values
    axes = tuple([axis for axis, variable in enumerate(scope) if variable not in kept])
    if not axes:
        return term
    scope = tuple([variable for variable in scope if variable in kept])
    return term._replace(values=Potential(scope, np.asarray(np.fmax.reduce(table, axis=axes))))
