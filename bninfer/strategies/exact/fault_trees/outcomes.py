"""Settings of a fault tree's events that agree with the evidence: drawn, or the likeliest.

Both walk down the diagram of the evidence, and make one choice at each event between two weights.
A draw has sums for weights, and chooses in proportion. An explanation has maxima, and takes the
larger.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from bninfer.arrays import Array, Floats
from bninfer.errors import ImpossibleEvidenceError
from bninfer.model.estimate import Estimate
from bninfer.model.maximum import Maximum
from bninfer.runner.costs import DIAGRAM_EVENT, DIAGRAM_WORK
from bninfer.runner.options import Options
from bninfer.strategies.exact.fault_trees.circuit import FALSE, TRUE, Vote
from bninfer.strategies.exact.fault_trees.diagram import LEAST_TRUSTED
from bninfer.strategies.exact.fault_trees.fault_trees import NAME, DiagramPlan, question_of, race
from bninfer.strategies.exact.fault_trees.translation import Translation
from bninfer.strategies.problem import Problem
from bninfer.strategies.protocol import Draws
from bninfer.strategies.sampling.independent import estimate_independently
from bninfer.strategies.sampling.tally import Tally

Choose = Callable[[Floats, Floats], Array]  # from the weights of true and of false, in each lane
_CELLS_AT_ONCE = 2**24  # events and gates, times lanes


class DiagramSampler(NamedTuple):
    """Independent samples from the exact posterior, which need only the evidence's diagram."""

    walk: _Walk

    @staticmethod
    def of(problem: Problem, options: Options, effort: float) -> DiagramSampler | None:
        question = question_of(problem)
        walk = question and _Walk.of(question, options, effort, largest=False)
        return DiagramSampler(walk) if walk else None

    def draw(self, count: int, options: Options) -> Draws:
        parts = self._cells(count, np.random.default_rng(options.fixed_seed()))
        return Draws(np.concatenate([cells[1::2] for cells in parts], axis=1).view(np.int8))

    def estimate(self, problem: Problem, options: Options) -> Estimate:
        """For targets that have no diagrams of their own. P(evidence) is still exact."""
        name, advice = f"sampling a {NAME}", "Draw more samples, or name fewer targets."
        estimate = estimate_independently(self, problem, options, name=name, advice=advice)
        log_evidence = math.log(self.walk.total) + self.walk.question.log_constant
        return replace(estimate, method=name, log_evidence=log_evidence, log_evidence_error=0.0)

    @property
    def cost(self) -> float:
        inputs = sum(len(gate.inputs) for gate in self.walk.gates.values())
        return DIAGRAM_EVENT * len(self.walk.chances) + inputs + 1

    def tally(self, key: np.uint64, first: int, count: int) -> Tally:
        parts = self._cells(count, np.random.default_rng([int(key), first]))
        counts = np.sum([cells.sum(axis=1) for cells in parts], axis=0)
        tally = Tally.empty(len(counts))
        tally.samples = tally.accepted = count
        tally.sums.moments[:] = np.append(counts, count)
        tally.sums.log_scale[:] = tally.sums.heaviest[-count:] = 0.0
        return tally

    def _cells(self, count: int, rng: np.random.Generator) -> Iterator[Array]:
        def choose(true: Floats, false: Floats) -> Array:
            return rng.random(len(true)) * (true + false) < true

        lanes = max(_CELLS_AT_ONCE // (len(self.walk.chances) + len(self.walk.gates) + 1), 1)
        return (self.walk.cells(choose, min(lanes, count - n)) for n in range(0, count, lanes))


def explain_by_diagram(
    problem: Problem, options: Options, count: int, effort: float
) -> Maximum | None:
    """The `count` likeliest settings, or `None` if an event must be summed out or nothing fits."""
    question = question_of(problem)
    if question is None or not _events_are_settled(question):
        return None
    chances = question.circuit.chances
    log_scale = math.fsum(math.log(max(chances[x], chances[x + 1])) for x in chances if not x & 1)
    if not (walk := _Walk.of(question, options, effort, largest=True)):
        return None
    # A runner-up takes the smaller weight at some choices. Each is listed under the setting that
    # differs from it only in the last of those, and so is listed once (Lawler, 1972).
    waiting: list[tuple[float, tuple[int, ...]]] = [(-walk.total, ())]
    found: list[tuple[list[int], float]] = []
    while waiting and len(found) < count:
        loss, turns = heapq.heappop(waiting)
        if -loss < LEAST_TRUSTED:
            return None
        ratios: list[float] = []
        states = walk.cells(partial(_larger, turns, ratios), 1)[1::2, 0].astype(int).tolist()
        found.append((states, math.log(-loss) + log_scale + question.log_constant))
        for turn in range(turns[-1] + 1 if turns else 0, len(ratios)):
            if ratios[turn]:
                heapq.heappush(waiting, (loss * ratios[turn], (*turns, turn)))
    total = walk.plan.diagram.probabilities(walk.plan.chances(chances))[walk.root]
    log_evidence = math.log(total) + question.log_constant if total >= LEAST_TRUSTED else None
    return Maximum(*found[0], Estimate(np.empty(0), log_evidence, True, NAME), None, found[1:])


def _larger(turns: tuple[int, ...], ratios: list[float], true: Floats, false: Floats) -> Array:
    """Take the larger weight except at these turns, and note what share the smaller one is."""
    is_contrary = len(ratios) in turns
    ratios.append(float(min(true[0], false[0]) / max(true[0], false[0])))
    return (true >= false) ^ is_contrary


def _events_are_settled(question: Translation) -> bool:
    """Whether each event is a target or a finding, so that there is nothing to sum out."""
    circuit, gate = question.circuit, question.circuit.gates.get(question.evidence)
    findings = gate.inputs if gate and gate.is_and else [question.evidence]
    settled = {literal & ~1 for literal in chain(findings, *question.cells)}
    return all(literal & ~1 in settled for literal in circuit.chances)


@dataclass(frozen=True)
class _Walk:
    """`gates` are those of the circuit before it was shrunk, and `values` weigh every edge.

    The two `chances` of an event have a sum, or a maximum, of one. So a level that an edge skips
    does not change its weight.
    """

    question: Translation
    gates: dict[int, Vote]
    plan: DiagramPlan
    chances: dict[int, float]
    values: Floats

    @staticmethod
    def of(question: Translation, options: Options, effort: float, largest: bool) -> _Walk | None:
        circuit = question.circuit
        gates, own = dict(circuit.gates), dict(circuit.chances)
        circuit.shrink([question.evidence])
        most_work = effort * DIAGRAM_WORK
        plan = race(circuit, question.evidence, [], options, lambda work: work >= most_work)
        if not plan:
            return None
        if plan.diagram.edge(plan.evidence) == FALSE:
            raise ImpossibleEvidenceError
        chances = circuit.chances
        if largest:
            chances = {x: chance / max(chance, own[x ^ 1]) for x, chance in own.items()}
            for both, first, second in circuit.merges:
                chances[both] = chances[first] * chances[second]
                chances[both + 1] = max(chances[first ^ 1], chances[first] * chances[second ^ 1])
        values = plan.diagram.probabilities(plan.chances(chances), largest)
        walk = _Walk(question, gates, plan, chances, values)
        return walk if min([walk.total, *chances.values()]) >= LEAST_TRUSTED else None

    @property
    def root(self) -> int:
        return self.plan.diagram.edge(self.plan.evidence)

    @property
    def total(self) -> float:
        return float(self.values[self.root])

    def cells(self, choose: Choose, lanes: int) -> Array:
        """Whether each lane is in each cell of each group. A target's second cell is its code."""
        holds = self._events(choose, lanes)
        for name, gate in self.gates.items():
            inputs = np.array([holds[literal] for literal in gate.inputs])
            holds[name] = inputs.sum(axis=0, dtype=np.int32) >= gate.needs
            holds[name + 1] = ~holds[name]
        return np.array([holds[x] for x in chain(*self.question.cells)], bool).reshape(-1, lanes)

    def _events(self, choose: Choose, lanes: int) -> dict[int, Array]:
        """Whether each literal of each event holds."""
        holds = {TRUE: np.ones(lanes, bool), FALSE: np.zeros(lanes, bool)}

        def settle(literal: int, true: Array, false: Array) -> None:
            """The weights of each side are the literal's own chance times these."""
            holds[literal] = choose(self.chances[literal] * true, self.chances[literal ^ 1] * false)
            holds[literal ^ 1] = ~holds[literal]

        edges, merges = np.full(lanes, self.root), self.question.circuit.merges
        for level, event in enumerate(self.plan.order):
            high, low = self.plan.diagram.branches(edges, level)
            settle(event, self.values[high], self.values[low])
            edges = np.where(holds[event], high, low)
        merged = {literal & ~1 for _, *parts in merges for literal in parts}
        for event in self.chances:
            if event not in holds and event & ~1 not in merged:
                settle(event, holds[TRUE], holds[TRUE])
        for both, first, second in reversed(merges):
            settle(first, np.where(holds[both], 1.0, self.chances[second ^ 1]), ~holds[both])
            settle(second, holds[both] | ~holds[first], ~holds[both])
        return holds
