"""A dynamic network: variables that repeat at every step of time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from bninfer.display import Sheets
from bninfer.errors import ModelError, QueryError
from bninfer.labels import State
from bninfer.model import signposts
from bninfer.model.cache import Cache
from bninfer.model.dynamic_variable import DynamicVariable
from bninfer.model.lags import LAG, lagged_name, previous
from bninfer.model.network import Name, Network
from bninfer.model.node import Details, Node
from bninfer.model.snapshot import snapshot
from bninfer.model.tables import Table
from bninfer.model.unrolling import in_two_steps, unrolled_nodes
from bninfer.model.utility import Utility
from bninfer.model.variable import Variable


class DynamicNetwork:
    """A network over time, whose variables may have parents in the previous step.

    `first` is the first step as an ordinary network. `later` is any other step: the same variables
    at the same indices, followed by a root such as `Rain[t-1]` for each of the `lagged` ones.
    `static` and `final` name the variables that exist only once. `steps` is the length that
    `unroll` takes by default.

    >>> net = DynamicNetwork("umbrella")
    >>> Rain = net.add("Rain", {True: 0.7, False: 0.3}, parents=[previous("Rain")], initial=0.5)
    >>> Umbrella = net.add("Umbrella", {True: 0.9, False: 0.2}, parents=[Rain])
    >>> net.unroll(5)
    <Network umbrella: 10 variables, 9 edges>
    """

    def __init__(
        self, name: str = "network", description: str = "", steps: int | None = None
    ) -> None:
        self.first = Network(name, description)
        self.name, self.description = name, self.first.description
        self.steps = steps if steps is None else _checked_steps(steps)
        self.static: frozenset[str] = frozenset()
        self.final: frozenset[str] = frozenset()
        self.cache = Cache()
        self._variables: list[DynamicVariable] = []
        self._transitions: dict[str, Node] = {}  # of those that differ after the first step
        self._later: Network | None = None

    def add(
        self,
        name: str,
        table: Table,
        parents: Iterable[Name] | Name = (),
        states: Iterable[State] = (True, False),
        *,
        initial: Table | None = None,
        initial_parents: Iterable[Name] | Name | None = None,
        static: bool = False,
        final: bool = False,
        **details: Any,
    ) -> DynamicVariable:
        """Add a variable as `Network.add` does. Its parents may include `previous(name)`.

        `initial` is the table of the first step, over the parents in the same step or over
        `initial_parents`. A `static` variable has one value for all time. A `final` one exists
        once too, and its parents are those of the last step. `previous` may name a variable that
        is added afterwards; `table` is then checked when the network is first used.
        """
        names = self._parent_names(name, parents)
        now = [parent for parent in names if lagged_name(parent) is None]
        opening = now if initial_parents is None else self._parent_names(name, initial_parents)
        changes = initial is not None
        self._check_timing(name, [*names, *opening], static, final, changes)
        if not changes and opening != names:
            raise ModelError(
                f"The first step has no previous one, so {name} needs a table of its own there. "
                f"Give it as initial=, over {', '.join(opening) or 'no parents'}."
            )
        states = list(states) if isinstance(states, Iterator) else states
        if changes:
            transition = self._transition(Node(name, states, names, table))  # type: ignore[arg-type]
        try:
            added = self.first.add(
                name, table if initial is None else initial, opening, states, **details
            )
        except ModelError as error:
            raise ModelError(f"In the first step: {error}") if changes else error from None
        self._note(name, transition if changes else None, static, final)
        return self._adopt(added)

    def add_decision(
        self,
        name: str,
        options: Iterable[State] = (True, False),
        knowing: Iterable[Name] | Name = (),
        *,
        static: bool = False,
        final: bool = False,
        **details: Any,
    ) -> DynamicVariable:
        """Add a decision at every step, as `Network.add_decision` does."""
        names = self._parent_names(name, knowing)
        now = [parent for parent in names if lagged_name(parent) is None]
        self._check_timing(name, names, static, final, now != names)
        added = self.first.add_decision(name, options, now, **details)
        self._note(
            name, Node(name, added.states, names, None) if now != names else None, static, final
        )
        return self._adopt(added)

    def add_utility(
        self,
        name: str,
        table: Any,
        parents: Iterable[Any] | Any = (),
        *,
        initial: Any = None,
        static: bool = False,
        final: bool = False,
        **details: Any,
    ) -> Utility:
        """Add a utility at every step, as `Network.add_utility` does.

        With a parent in the previous step it needs `initial`: a number, or a table over the others.
        """
        names = self._parent_names(name, parents)
        now = [parent for parent in names if lagged_name(parent) is None]
        self._check_timing(name, names, static, final, initial is not None)
        if initial is None and now != names:
            raise ModelError(
                f"The first step has no previous one, so give {name} a value there: initial=0."
            )
        opening = [] if isinstance(initial, Real) else now
        added = self.first.add_utility(
            name, table if initial is None else initial, opening, **details
        )
        later = None if initial is None else Node(name, (), names, snapshot(table))
        self._note(name, later, static, final)
        return added

    def _note(self, name: str, transition: Node | None, static: bool, final: bool) -> None:
        if transition:
            self._transitions[name] = transition
        self.static |= {name} if static else set()
        self.final |= {name} if final else set()
        self.cache, self._later = Cache(), None

    @classmethod
    def from_steps(
        cls,
        first: Network,
        transitions: Iterable[Node],
        static: Iterable[str] = (),
        final: Iterable[str] = (),
        steps: int | None = None,
    ) -> DynamicNetwork:
        """From the first step, and a node for each variable that differs in the later ones."""
        network = cls(first.name, first.description, steps)
        network.first, network.static, network.final = first, frozenset(static), frozenset(final)
        network._transitions = {node.name: node for node in transitions}
        for node in first.all_nodes():
            name, transition = node.name, network._transitions.get(node.name)
            parents = [*node.parents, *(transition.parents if transition else ())]
            once = name in network.static, name in network.final
            network._check_timing(name, parents, *once, transition is not None)
        for variable in first:
            network._adopt(variable)
        _ = network.later
        return network

    @property
    def later(self) -> Network:
        if self._later is None:
            nodes, roots = {node.name: node for node in self.first.all_nodes()}, {}
            for name, transition in self._transitions.items():
                parents = []
                for parent in transition.parents:
                    earlier = lagged_name(parent)
                    if earlier in self.first.utilities.keys() - self.static - self.final:
                        parent = previous(earlier)
                        nodes[parent] = Node(parent, (), (), 0.0, Details(kind="utility"))
                    elif earlier is not None:
                        source = self._lagged_parent(name, earlier)
                        parent = previous(source)
                        roots[source.index] = _root(parent, source)
                    parents.append(parent)
                nodes[name] = nodes[name]._replace(parents=parents, table=transition.table)
            every = [*nodes.values(), *(roots[i] for i in sorted(roots))]
            self._later = Network.from_nodes(every, self.name, self.description)
        return self._later

    @property
    def lagged(self) -> tuple[DynamicVariable, ...]:
        """The variables that the next step reads, in the order of their roots in `later`."""
        roots = self.later.variables[len(self) :]
        return tuple(self[root.name.removesuffix(previous(""))] for root in roots)

    def transitions(self) -> list[Node]:
        """The nodes of `later` that `first` has another table for, as `from_steps` takes them."""
        return [node for node in self.later.all_nodes() if node.name in self._transitions]

    def unroll(self, steps: int | None = None) -> Network:
        """An ordinary network of `Rain[0]`, `Rain[1]`... Those that exist once keep their names."""
        count = _checked_steps(self.steps if steps is None else steps)
        return Network.from_nodes(unrolled_nodes(self, count), self.name, self.description)

    @property
    def variables(self) -> tuple[DynamicVariable, ...]:
        return tuple(self._variables)

    def select(self, names: Iterable[Name] | Name) -> tuple[DynamicVariable, ...]:
        """The variables for one name or several, which may stand in one string with commas."""
        if isinstance(names, str):
            return tuple(self._variables[v.index] for v in self.first.select(names))
        return tuple(self[name] for name in (names if isinstance(names, Iterable) else [names]))

    def _adopt(self, variable: Variable) -> DynamicVariable:
        fields = variable.index, variable.name, variable.states, variable.details
        self._variables.append(DynamicVariable(self, *fields))  # type: ignore[arg-type]
        return self._variables[-1]

    def _parent_names(self, child: str, parents: Iterable[Name] | Name) -> list[str]:
        if isinstance(parents, set | frozenset):
            raise ModelError(f"The parents of {child} need an order: give a list.")
        if isinstance(parents, str):
            parents = [parents] if self.first.matching(parents) else re.split(r"\s*,\s*", parents)
        try:
            return [
                self._parent_name(parent)
                for parent in (parents if isinstance(parents, Iterable) else [parents])
            ]
        except (QueryError, ModelError) as error:
            raise ModelError(f"Among the parents of {child}: {error}") from None

    def _parent_name(self, parent: Any) -> str:
        if isinstance(parent, str) and (lagged_name(parent) or parent in self.first.utilities):
            return parent
        return parent.name if isinstance(parent, Utility) else self[parent].name

    def _check_timing(
        self, name: str, parents: Sequence[str], static: bool, final: bool, changes: bool
    ) -> None:
        if isinstance(name, str) and LAG.fullmatch(name):
            raise ModelError(f"{name!r} cannot be a name, since it stands for an earlier step.")
        if static and final:
            raise ModelError(f"{name} cannot be both static and final.")
        if (static or final) and (changes or any(map(lagged_name, parents))):
            raise ModelError(f"{name} exists once, so it has no initial table or previous step.")
        for parent in parents:
            if static and parent not in self.static:
                raise ModelError(f"{name} is static, so its parent {parent} must be static too.")
            if parent in self.final and not final:
                raise ModelError(f"{parent} is final, so it cannot be a parent of {name}.")

    def _lagged_parent(self, child: str, name: str) -> Variable:
        try:
            parent = self.first[name]
        except QueryError as error:
            raise ModelError(f"Among the previous parents of {child}: {error}") from None
        if parent.name in self.static | self.final:
            raise ModelError(f"{parent.name} exists once, so {child} cannot have its previous one.")
        return parent

    def _transition(self, node: Node) -> Node:
        """With its table checked, if all of its parents are known by now."""
        itself, roots = Network.from_nodes([node._replace(parents=(), table=None)]), []
        for parent in node.parents:
            name = lagged_name(parent) or parent
            if name in self.first:
                source = (
                    self.first[name] if name == parent else self._lagged_parent(node.name, name)
                )
            elif name == node.name:
                source = itself[name]
            else:
                return node._replace(table=snapshot(node.table))
            roots.append(_root(parent, source))
        family = Network.from_nodes([*{root.name: root for root in roots}.values(), node])
        return family.nodes()[-1]

    def __getitem__(self, name: Name) -> DynamicVariable:
        is_own = isinstance(name, Variable) and name in self
        return self._variables[name.index if is_own else self.first[name].index]  # type: ignore[index]

    def __contains__(self, name: object) -> bool:
        return name.network is self if isinstance(name, DynamicVariable) else name in self.first

    def __iter__(self) -> Iterator[DynamicVariable]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self._variables)

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self.first, self.transitions(), self.static, self.final, self.steps
        return DynamicNetwork.from_steps, parts

    __dir__ = signposts.without_signposts

    def tables(self, names: Iterable[Name] | Name | None = None) -> Sheets:
        """As `Network.tables`, for the first two steps, which show every table."""
        return self.unroll(2).tables(None if names is None else in_two_steps(self, names))

    def latex(self) -> str:
        """The tables of the first two steps, for the body of a document."""
        return self.tables().latex()

    def __str__(self) -> str:
        return str(self.unroll(2))

    def _repr_html_(self) -> str:
        return self.unroll(2)._repr_html_()

    def __repr__(self) -> str:
        return f"<DynamicNetwork {self.name}: {len(self)} variables>"


signposts.put_up(DynamicNetwork, signposts.VERBS, signposts.CALL_THE_VERB)
signposts.put_up(
    DynamicNetwork,
    (name for name in vars(Network) if not name.startswith(("_", "from_"))),
    "Unroll it first: net.unroll(5).{name} is that of an ordinary network of five steps.",
)


def _root(name: str, like: Variable) -> Node:
    details = replace(like.details, title="", position=None, impossible_rows=())
    details = replace(details, experience=(), imputed=(), kind="chance")
    return Node(name, like.states, (), [1 / like.size] * like.size, details)


def _checked_steps(steps: object) -> int:
    if isinstance(steps, bool) or not isinstance(steps, Integral) or steps < 1:
        raise QueryError(f"The number of steps must be a whole number from 1 up; got {steps!r}.")
    return int(steps)
