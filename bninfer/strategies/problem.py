"""A question in integers: all that a strategy needs, and no names to resolve."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from bninfer.arrays import Floats, Ints, offsets, pack
from bninfer.labels import State, find_name
from bninfer.model.cache import Cache
from bninfer.model.gates import Gate
from bninfer.model.network import Network
from bninfer.model.query import Query, Setting, chances_of
from bninfer.model.untabled import Untabled, missing_table, open_decision, stand_in

Value = TypeVar("Value")
Groups = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False)
class CodedNetwork:
    """A network, after any interventions. Variable `v` is `network.variables[v]`."""

    names: tuple[str, ...]
    states: tuple[tuple[State, ...], ...]
    sizes: tuple[int, ...]
    parents: Groups
    tables: Sequence[Floats]  # each of shape (*parent sizes, states)
    order: tuple[int, ...]  # parents first
    cache: Cache = field(default_factory=Cache)
    interventions: frozenset[tuple[int, Setting]] = frozenset()
    untabled: frozenset[int] = frozenset()  # the variables whose tables are only stand-ins
    decisions: frozenset[int] = frozenset()  # those of them that are decisions, without parents
    impossible_rows: Mapping[int, tuple[int, ...]] = field(default_factory=dict)  # as in `Details`
    gates: Mapping[int, Gate] = field(default_factory=dict)  # `tables` expands them on request
    # A network whose gates have been spelled in tables has these three.
    helpers: int = 0  # how many of the last variables are not the user's
    hint: Ints | None = None  # each variable's turn in an elimination that suits the spelling
    edition: object = None  # it tells this network's entries in the cache from the original's

    @staticmethod
    def of(network: Network, interventions: Mapping[int, Setting] | None = None) -> CodedNetwork:
        key = frozenset(interventions.items()) if interventions else frozenset()
        return network.cache.get(key, lambda: _code(network, dict(key)))

    def cached(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """Keep something derived from this network. Give a large value an `nbytes`."""
        return self.cache.get((self.interventions, self.edition, key), build)

    @cached_property
    def children(self) -> Groups:
        children: list[list[int]] = [[] for _ in self.sizes]
        for variable in self.order:
            for parent in self.parents[variable]:
                children[parent].append(variable)
        return tuple(map(tuple, children))

    @cached_property
    def families(self) -> Groups:
        """The axes of each table: the parents, then the variable."""
        return tuple((*parents, v) for v, parents in enumerate(self.parents))

    @cached_property
    def singletons(self) -> Groups:
        """The target groups that ask for every marginal of the user's variables."""
        return tuple(zip(range(len(self.sizes) - self.helpers)))

    @cached_property
    def packed(self) -> tuple[Ints, Ints, Ints, Ints, Floats]:
        """For kernels: `(sizes, family starts, family members, table starts, table entries)`."""
        entries = np.concatenate([table.ravel() for table in self.tables])
        starts = offsets(table.size for table in self.tables)
        return np.array(self.sizes, np.int64), *pack(self.families), starts, entries

    def index(self, name: object) -> int:
        """The number of a variable that a method's settings give by name, or as a `Variable`."""
        return find_name(getattr(name, "name", name), self.names, "The network")

    def ancestors(self, variables: Iterable[int]) -> set[int]:
        """The variables and all of their ancestors."""
        return reached(variables, self.parents)

    def descendants(self, variables: Iterable[int]) -> set[int]:
        """The variables and all that lies below them."""
        return reached(variables, self.children)

    def require_tables(self, variables: Iterable[int], but: Iterable[int] = ()) -> None:
        """Refuse a question about these variables if its answer would rest on a stand-in."""
        if self.untabled and (needed := self.untabled & self.ancestors(variables).difference(but)):
            if undecided := needed & self.decisions:
                raise open_decision(self.names[min(undecided)])
            raise missing_table(self.names[min(needed)])


def reached(starts: Iterable[int], neighbours: Sequence[Sequence[int]]) -> set[int]:
    found = set(starts)
    pending = list(found)
    while pending:
        for neighbour in neighbours[pending.pop()]:
            if neighbour not in found:
                found.add(neighbour)
                pending.append(neighbour)
    return found


@dataclass(frozen=True)
class _Expanding(Sequence[Floats]):
    """Tables by variable. That of a gate is only worked out when it is read."""

    names: Sequence[str]
    definitions: Sequence[Floats | Gate]

    def __len__(self) -> int:
        return len(self.definitions)

    def __getitem__(self, variable: Any) -> Any:
        definition = self.definitions[variable]
        return (
            definition.table(self.names[variable]) if isinstance(definition, Gate) else definition
        )


def tables_and_gates(
    names: Sequence[str], definitions: Sequence[Any]
) -> tuple[Sequence[Floats], dict[int, Gate]]:
    """The two fields of a `CodedNetwork`, from each variable's table or gate."""
    gates = {index: gate for index, gate in enumerate(definitions) if isinstance(gate, Gate)}
    return (_Expanding(names, definitions) if gates else tuple(definitions)), gates


def _code(network: Network, interventions: dict[int, Setting]) -> CodedNetwork:
    parents = [tuple([parent.index for parent in variable.parents]) for variable in network]
    untabled = {variable.index for variable in network if isinstance(variable, Untabled)}
    decisions = {index for index in untabled if network.variables[index].is_decision}
    for index in decisions:  # What a decision knows has no bearing until there is a policy.
        parents[index] = ()
    tables: list[Any] = [stand_in(v) if v.index in untabled else v.definition for v in network]
    for index, setting in interventions.items():
        parents[index] = ()
        tables[index] = chances_of(setting, network.variables[index].size)
    names = tuple([variable.name for variable in network])
    expanding, gates = tables_and_gates(names, tables)
    return CodedNetwork(
        names=names,
        states=tuple([variable.states for variable in network]),
        sizes=tuple([variable.size for variable in network]),
        parents=tuple(parents),
        tables=expanding,
        gates=gates,
        order=tuple([variable.index for variable in network.topological_order]),
        cache=network.cache,
        interventions=frozenset(interventions.items()),
        untabled=frozenset(untabled - interventions.keys()),
        decisions=frozenset(decisions - interventions.keys()),
        impossible_rows={v.index: rows for v in network if (rows := v.details.impossible_rows)},
    )


@dataclass(slots=True)
class Problem:
    """Find the joint distribution of each group of variables, given the evidence.

    `query` asks for one group; `marginals` for one group a variable. A group may hold observed
    variables. No variable is in both `observed` and `likelihoods`.
    """

    network: CodedNetwork
    groups: Groups
    observed: dict[int, int] = field(default_factory=dict)
    likelihoods: dict[int, Floats] = field(default_factory=dict)

    @staticmethod
    def of(question: Query, *, joint: bool, plan_only: bool = False) -> Problem:
        """Code a question, for the joint distribution of its targets or for their marginals."""
        network = CodedNetwork.of(question.network, question.interventions)
        if joint:
            groups: Groups = (tuple([target.index for target in question.targets]),)
        elif question.targets:
            groups = tuple([(target.index,) for target in question.targets])
        else:
            groups = network.singletons
        problem = Problem(network, groups, question.observed, question.likelihoods)
        if network.untabled and not plan_only:
            network.require_tables([*problem.targets, *problem.evidence])
        return problem

    @property
    def evidence(self) -> list[int]:
        """The variables that carry evidence of any kind."""
        return [*self.observed, *self.likelihoods]

    @property
    def targets(self) -> set[int]:
        return {variable for group in self.groups for variable in group}

    @property
    def asks_for_all(self) -> bool:
        """Whether the groups are the marginals of all the user's variables, in their order."""
        return self.groups is self.network.singletons or self.groups == self.network.singletons

    def asking(self, variables: Iterable[int]) -> Problem:
        """The problem of these variables' marginals, under the same evidence."""
        groups = tuple([(variable,) for variable in variables])
        return Problem(self.network, groups, self.observed, self.likelihoods)

    def evidence_key(self) -> Hashable:
        """Equal for problems with the same evidence."""
        soft = frozenset((v, weights.tobytes()) for v, weights in self.likelihoods.items())
        return frozenset(self.observed.items()), soft

    def cached(self, key: Hashable, build: Callable[[], Value]) -> Value:
        """Keep something derived from this very question, as `CodedNetwork.cached` does."""
        return self.network.cached((key, self.groups, self.evidence_key()), build)

    def evidence_weights(self, variable: int) -> Floats:
        """The likelihood of a variable's own evidence under each of its states."""
        size = self.network.sizes[variable]
        if variable in self.observed:
            return (np.arange(size) == self.observed[variable]).astype(float)
        return self.likelihoods[variable] if variable in self.likelihoods else np.ones(size)

    def shape(self, group: Iterable[int]) -> tuple[int, ...]:
        return tuple([self.network.sizes[variable] for variable in group])

    def cell_starts(self) -> Ints:
        """Where each group's cells start in `Estimate.values`, and where the last ends."""
        return offsets(math.prod(self.shape(group)) for group in self.groups)

    def relevant(self) -> list[int]:
        """The targets, the evidence and their ancestors, parents first. The rest sum to one."""
        needed = self.network.ancestors([*self.targets, *self.evidence])
        return [variable for variable in self.network.order if variable in needed]
