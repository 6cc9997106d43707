"""Metropolis-Hastings with a user's own proposal, which is plain Python."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from bninfer.arrays import Ints, StateCode
from bninfer.errors import QueryError
from bninfer.jit.interpret import sized
from bninfer.labels import State, find_state
from bninfer.model.arguments import as_arguments
from bninfer.runner.acceptance import accepts
from bninfer.runner.costs import PYTHON_PROPOSAL
from bninfer.strategies.gates.loads import WideGates, log_chances, wide_gates
from bninfer.strategies.mcmc.ties import holding_any
from bninfer.strategies.mcmc.transitions import CHAIN_LANES, Lanes
from bninfer.strategies.potentials import Potential, by_variable, logarithms, potentials
from bninfer.strategies.problem import Problem

Proposal = Callable[[dict[str, State], np.random.Generator], Any]


@dataclass(frozen=True)
class ProposalStep:
    """One proposal a sweep, accepted or refused."""

    proposal: Proposal
    problem: Problem
    cost = PYTHON_PROPOSAL
    holding_time = 1

    @cached_property
    def _logs(self) -> dict[int, list[Potential]]:
        rest = replace(self.problem, network=self._wide.rest) if self._wide else self.problem
        return by_variable(logarithms(potentials(rest, rest.network.order)))

    @cached_property
    def _wide(self) -> WideGates | None:
        return wide_gates(self.problem.network)

    @cached_property
    def _hidden(self) -> dict[str, int]:
        names, observed = self.problem.network.names, self.problem.observed
        return {name: variable for variable, name in enumerate(names) if variable not in observed}

    @cached_property
    def _states(self) -> list[list[State]]:
        return list(map(as_arguments, self.problem.network.names, self.problem.network.states))

    def advance(self, lanes: Lanes, first: int, recorded: Ints, history: Any) -> None:
        bits = np.random.Philox(0)
        rng, position = np.random.Generator(bits), bits.state
        for lane in range(CHAIN_LANES):
            codes = lanes.states[:, lane].tolist()
            for sweep, snapshot in enumerate(history, first):
                # Philox is counter-based too: each chain and sweep has numbers of its own.
                position["state"]["key"][:] = lanes.streams[lane], sweep
                bits.state = position
                changes, log_ratio = self.propose(codes, rng)
                lanes.moves[1, lane] += bool(changes)
                if changes and accepts(log_ratio, rng.random()):
                    lanes.moves[0, lane] += 1
                    for variable, code in changes.items():
                        codes[variable] = lanes.states[variable, lane] = code
                snapshot[:, lane] = lanes.states[recorded, lane]

    def propose(self, codes: list[int], rng: np.random.Generator) -> tuple[dict[int, int], float]:
        """The codes that the proposal would change, and the log of the Hastings ratio."""
        states = self._states
        answer = self.proposal({name: states[v][codes[v]] for name, v in self._hidden.items()}, rng)
        proposed, log_ratio = (
            answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, 0)
        )
        if (
            not isinstance(proposed, Mapping)
            or not isinstance(log_ratio, Real)
            or math.isnan(log_ratio)
        ):
            raise QueryError(
                "A proposal returns a mapping from name to new state; or that and the number "
                f"log q(old | new) - log q(new | old), if it is not symmetric. Got {answer!r}."
            )
        coded = (self._coded(name, state) for name, state in proposed.items())
        changes = {variable: code for variable, code in coded if codes[variable] != code}
        gain = sum(
            table.item(tuple(changes.get(v, codes[v]) for v in scope))
            - table.item(tuple(codes[v] for v in scope))
            for scope, table in holding_any(changes, self._logs)
        )
        return changes, gain + self._gain_of_gates(codes, changes) + float(log_ratio)

    def _gain_of_gates(self, codes: list[int], changes: dict[int, int]) -> float:
        if not self._wide:
            return 0.0
        touched = set(changes).union(*(self.problem.network.children[v] for v in changes))
        gates = np.array(sorted(v for v in touched if v in self._wide.gates), np.int64)
        states = np.array(codes, StateCode)[:, None].repeat(2, axis=1)
        states[list(changes), 1] = list(changes.values())
        weigh = sized(log_chances, 5 * len(self._wide.loads.parents))
        before, after = weigh(self._wide.loads, gates, states).tolist()
        return float(after - before)

    def _coded(self, name: str, state: object) -> tuple[int, int]:
        network = self.problem.network
        variable = self._hidden[name] if name in self._hidden else network.index(name)
        if variable in self.problem.observed:
            raise QueryError(f"The proposal tried to change {name}, which is observed.")
        return variable, find_state(state, network.states[variable], name)
