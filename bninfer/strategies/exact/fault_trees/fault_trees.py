"""Exact answers for fault trees, and other networks that are mostly logic.

A junction tree pays for every combination of the events that subtrees share. A binary decision
diagram pays only for the different ways in which the rest of the tree can still turn out.
"""

import functools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from bninfer.arrays import Floats, Ints
from bninfer.errors import ImpossibleEvidenceError
from bninfer.model.estimate import Estimate
from bninfer.runner.costs import DIAGRAM_STEP, DIAGRAM_WORK
from bninfer.runner.memory import fits_memory
from bninfer.runner.options import Options
from bninfer.runner.workers import Workers
from bninfer.strategies.exact.fault_trees.circuit import FALSE, TRUE, Circuit
from bninfer.strategies.exact.fault_trees.diagram import (
    BYTES_A_NODE,
    LEAST_TRUSTED,
    SMALLEST,
    Diagram,
)
from bninfer.strategies.exact.fault_trees.ordering import by_weight, depth_first
from bninfer.strategies.exact.fault_trees.suitability import outstays
from bninfer.strategies.exact.fault_trees.translation import Translation, translate
from bninfer.strategies.problem import Problem

NAME = "binary decision diagram"

# Each cell of a joint is an AND of its own.
_MOST_TARGETS = 8
# Ordering takes a step for each event and input, so past this it would take over a second.
_MOST_PAIRS = 5e8
# A vote is two ANDs for each input and count, and listing more would take several seconds.
_MOST_VOTES = 2e6
# Steps of a diagram. Most trees end within one stretch, before a second order is even found.
_STRETCH = 30_000


def solve_by_diagram(problem: Problem, options: Options) -> Estimate | None:
    """The exact answer, or `None` if the question does not suit a diagram or none fits."""
    found = _planned(problem, options)
    return found[0].read(*found[1:]) if found else None


def diagram_for(problem: Problem, options: Options) -> Diagram | None:
    """The diagram that would answer. Its size is not known until it has been built."""
    found = _planned(problem, options)
    return found[0].diagram if found else None


def _planned(
    problem: Problem, options: Options
) -> "tuple[DiagramPlan, Translation, set[int]] | None":
    if not (question := question_of(problem)):
        return None
    circuit, evidence = question.circuit, question.evidence
    # All of the single events are read in one pass down the diagram of the evidence.
    events = [cells[0] for cells in question.cells if len(cells) == 2]
    singles = {literal & ~1 for literal in events if literal in circuit.chances}
    others = [
        c
        for cells in question.cells
        if len(cells) != 2 or cells[0] & ~1 not in singles
        for c in cells
    ]
    circuit.shrink([evidence, *others])
    plan = race(circuit, evidence, others, options, outstays(problem, options))
    return (plan, question, singles) if plan else None


def given_each_row(
    problem: Problem, tables: Sequence[int], options: Options
) -> tuple[Estimate, Floats] | None:
    """The answer for one target, and what it would be if a row of these tables were certain.

    The array has P(target's state, evidence) over today's P(evidence). Its axes are that state, the
    rows of the tables end to end, and the state that the row is certain of.
    """
    if not (question := question_of(problem, set(tables))):
        return None
    circuit, (cells,) = question.circuit, question.cells
    circuit.shrink([question.evidence, *cells])
    if not (plan := race(circuit, question.evidence, cells, options, outstays(problem, options))):
        return None
    diagram, chances = plan.diagram, plan.chances(circuit.chances)
    values, roots = diagram.probabilities(chances), [diagram.edge(plan.cells[x]) for x in cells]
    literals = [x for table in tables for event in question.rows[table] for x in (event, event + 1)]
    given = np.empty((2, len(literals)))
    for state, root in enumerate(roots):
        total = float(values[root])
        found = _unmerged(circuit, plan.order, diagram.conditionals(root, chances, values), total)
        given[state] = [found.get(literal, total) for literal in literals]
    total = float(values[roots].sum())
    if _has_underflowed(circuit, np.append(given, values[roots])):
        return None
    if total == 0:
        raise ImpossibleEvidenceError
    estimate = Estimate(values[roots] / total, math.log(total) + question.log_constant, True, NAME)
    return estimate, given.reshape(2, -1, 2) / total


def question_of(problem: Problem, varied: Collection[int] = ()) -> Translation | None:
    """The problem as a circuit, if it can be written as one."""
    variables = problem.relevant()
    are_boolean = all(problem.network.sizes[variable] == 2 for variable in variables)
    if not are_boolean or any(len(group) > _MOST_TARGETS for group in problem.groups):
        return None
    return translate(problem, variables, varied)


class DiagramPlan:
    """One order of the events, and the diagram of the evidence and of each cell with it."""

    def __init__(
        self, circuit: Circuit, order: list[int], evidence: int, cells: Sequence[int]
    ) -> None:
        self.order = order
        self._ands: list[tuple[int, int]] = []
        # The diagram's name for each literal, and the first level that it depends on.
        operands = {TRUE: TRUE} | {event: 2 + 2 * level for level, event in enumerate(order)}
        first = operands.copy()
        for name, gate in circuit.gates.items():
            # From the lowest input up, each AND only puts new nodes on top of the last result.
            inputs = sorted(gate.inputs, key=lambda literal: -first[literal & ~1])
            first[name] = first[inputs[-1] & ~1]
            operands[name] = self._at_least(gate.needs, [operands[x & ~1] ^ x & 1 for x in inputs])
        self.evidence = operands[evidence & ~1] ^ evidence & 1
        self.cells = {x: self._and(self.evidence, operands[x & ~1] ^ x & 1) for x in cells}
        ands: Ints = np.array(self._ands, np.int64).reshape(-1, 2)
        self.diagram = Diagram(len(order), ands)

    def _and(self, first: int, second: int) -> int:
        if first == TRUE or second == TRUE:
            return first + second
        self._ands.append((first, second))
        return 2 * (len(self.order) + len(self._ands))

    def _at_least(self, needs: int, inputs: list[int]) -> int:
        if needs == len(inputs):
            return functools.reduce(self._and, inputs)
        reached = [TRUE] + [FALSE] * needs  # whether the inputs so far reach each count
        for operand in inputs:
            for count in range(needs, 0, -1):
                just_now = self._and(operand, reached[count - 1])
                reached[count] = self._and(reached[count] ^ 1, just_now ^ 1) ^ 1
        return reached[needs]

    def chances(self, known: Mapping[int, float]) -> Floats:
        """The probabilities of true and of false, for the event of each level."""
        return np.array([(known[x], known[x + 1]) for x in self.order], float).reshape(-1, 2)

    def read(self, question: Translation, singles: set[int]) -> Estimate | None:
        """The answer, or `None` if it underflows. The junction tree then uses logarithms."""
        diagram, known = self.diagram, question.circuit.chances
        root = diagram.edge(self.evidence)
        if root == FALSE:
            raise ImpossibleEvidenceError
        chances = self.chances(known)
        values = diagram.probabilities(chances)
        total = float(values[root])
        joint = {cell: values[diagram.edge(operand)] for cell, operand in self.cells.items()}
        if singles:
            given = _unmerged(
                question.circuit, self.order, diagram.conditionals(root, chances, values), total
            )
            for literal in (*singles, *(event + 1 for event in singles)):
                chance = given.get(literal, total)
                joint[literal] = chance and max(known[literal] * chance, SMALLEST)
        answer: Floats = np.array([joint[c] for cells in question.cells for c in cells])
        if _has_underflowed(question.circuit, np.append(answer, total)):
            return None
        return Estimate(answer / total, math.log(total) + question.log_constant, True, NAME)


def _has_underflowed(circuit: Circuit, results: Floats) -> bool:
    """Whether a result or an event's chance has lost digits, or merging has made a chance zero."""
    if ((results > 0) & (results < LEAST_TRUSTED)).any():
        return True
    chances = circuit.chances
    return any(0 < chance < SMALLEST for chance in chances.values()) or any(
        chances[first] and chances[second] and not chances[both]
        for both, first, second in circuit.merges
    )


def _unmerged(
    circuit: Circuit, order: list[int], by_level: Floats, total: float
) -> dict[int, float]:
    """The probability of the evidence given each literal of an event, merged or not."""
    given = dict(zip([x for event in order for x in (event, event + 1)], by_level.ravel().tolist()))
    chances = circuit.chances
    for both, first, second in reversed(circuit.merges):
        true, false = given.get(both, total), given.get(both + 1, total)
        for one, other in ((first, second), (second, first)):
            given[one], given[one ^ 1] = chances[other] * true + chances[other ^ 1] * false, false
    return given


def race(
    circuit: Circuit,
    evidence: int,
    cells: Sequence[int],
    options: Options,
    gives_way: Callable[[float], bool],
) -> DiagramPlan | None:
    """Advance the orders side by side, a stretch at a time, and take the first that ends.

    `gives_way` is told the work so far, and says whether to leave the job to another method.
    """
    plans: list[DiagramPlan] = []
    waiting = _plans(circuit, evidence, cells)
    here = Options(workers=options.workers)
    with Workers[DiagramPlan, None](lambda plan: plan.diagram.advance(_STRETCH), here) as workers:
        for work in range(0, int(DIAGRAM_WORK), int(DIAGRAM_STEP * _STRETCH)):
            if gives_way(work):
                break
            plans += islice(waiting, 1)
            room = sum(plan.diagram.room_for(_STRETCH) for plan in plans)
            if not (plans and fits_memory(BYTES_A_NODE * room, options)) or options.has_used(0.5):
                break
            list(workers.map(plans))
            for plan in plans:
                if plan.diagram.is_complete:
                    return plan
    return None


def _plans(circuit: Circuit, evidence: int, cells: Sequence[int]) -> Iterator[DiagramPlan]:
    inputs = [literal & ~1 for gate in circuit.gates.values() for literal in gate.inputs]
    outputs = [literal & ~1 for literal in (evidence, *cells) if literal > FALSE]
    events = [name for name in dict.fromkeys(inputs + outputs) if name in circuit.chances]
    tops = sorted(set(outputs).difference(inputs))
    votes = sum(g.needs * len(g.inputs) for g in circuit.gates.values() if not g.is_and)
    if len(events) * len(inputs) <= _MOST_PAIRS and votes <= _MOST_VOTES:
        for rule in (by_weight, depth_first):
            yield DiagramPlan(circuit, rule(circuit, tops, events), evidence, cells)
