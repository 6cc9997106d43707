"""A Bayesian network: variables, their parents and their tables."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from bninfer.display import Sheets
from bninfer.errors import ModelError, QueryError, TooLargeError, unroll_first
from bninfer.labels import State, matching_names, unresolved
from bninfer.model import edits, graph, signposts
from bninfer.model.cache import Cache
from bninfer.model.node import NO_DETAILS, Details, Node, checked_text
from bninfer.model.sheets import glance, whole_tables
from bninfer.model.tables import Recipe, Table, checked_table
from bninfer.model.untabled import Untabled
from bninfer.model.utility import Utility, checked_utility, parts_first
from bninfer.model.variable import Variable

if TYPE_CHECKING:
    import networkx as nx

    from bninfer.model.paths import Paths

Name = str | Variable

TO_GET_ONE = "A network comes from Network(), load(path) or from_pgmpy(model)."


class Network:
    """A directed acyclic graph of discrete variables. It only grows; an edit returns a copy.

    >>> net = Network("weather")
    >>> Cloudy = net.add("Cloudy", 0.5)
    >>> Rain = net.add("Rain", {True: 0.8, False: 0.2}, parents=[Cloudy])
    >>> net["Rain"] is Rain
    True
    """

    def __init__(self, name: str = "network", description: str = "") -> None:
        self.name = name
        self.description = checked_text(description, f"The description of {name}")
        self.cache = Cache()
        self._by_name: dict[str, Variable] = {}
        self._variables: tuple[Variable, ...] = ()
        self._parents_first: list[Variable] = []
        self._utilities: dict[str, Utility] = {}

    def add(
        self,
        name: str,
        table: Table,
        parents: Iterable[Name] | Name = (),
        states: Iterable[State] = (True, False),
        *,
        title: str = "",
        description: str = "",
        position: tuple[float, float] | None = None,
        values: Sequence[float] | None = None,
    ) -> Variable:
        """Add a variable below parents that are already here, and return it.

        `table` is P(true) of a Boolean variable, an array of shape `(*parent sizes, states)`, a
        mapping from parent states to rows, or a function of the parents' states that returns a
        row. A row is P(true), a list of probabilities, or a mapping from state to probability.
        `values` is the number that each state stands for, where the labels are words.
        """
        details = Details(title, description, position, values=values)  # type: ignore[arg-type]
        is_plain = position is None and values is None and details == NO_DETAILS
        variable = self._new_variable(name, states, NO_DETAILS if is_plain else details)
        is_bare = isinstance(parents, tuple) and not parents
        try:
            if is_bare and isinstance(table, Recipe) and table.needs_parents:
                raise ModelError(f"{name} is a gate, and has no parents.")
            return self._append(variable, parents, table)
        except ModelError as error:
            if is_bare and not isinstance(table, Real):
                error.args = (f"{error} If {name} depends on others, name them in parents=[...].",)
            raise

    def add_decision(
        self,
        name: str,
        options: Iterable[State] = (True, False),
        knowing: Iterable[Name] | Name = (),
        **details: Any,
    ) -> Variable:
        """Add a variable whose state is chosen, `knowing` some others, and return it.

        It also knows all that earlier decisions knew and chose. It takes `title` and the like.
        """
        checked = edits.changed_details(Details(kind="decision"), details, "add_decision")
        return self._append(self._new_variable(name, options, checked, Untabled), knowing, None)

    def add_utility(self, name: str, table: Any, parents: Any = (), **details: Any) -> Utility:
        """Add what each setting of the parents is worth. Utilities add up, and may be negative.

        `table` is an array, a mapping or a function, as in `add`, with a number for each row. If
        the parents are utilities, it has their weights, and their sum counts in their place.
        """
        checked = edits.changed_details(Details(kind="utility"), details, "add_utility")
        utility = checked_utility(self, Node(name, (), parents, table, checked))
        self._utilities[utility.name], self.cache = utility, Cache()
        return utility

    @classmethod
    def from_nodes(
        cls, nodes: Iterable[Node], name: str = "network", description: str = ""
    ) -> Network:
        """Build a network from `(name, states, parents, table)` tuples in any order.

        An error's `node` attribute is the position of the tuple at fault, where one is.
        """
        network = cls(name, description)
        nodes = [node if isinstance(node, Node) else Node(*node) for node in nodes]
        position = 0
        try:
            utilities = {
                at: node for at, node in enumerate(nodes) if node.details.kind == "utility"
            }
            places = [at for at in range(len(nodes)) if at not in utilities]
            for position in places:
                node = nodes[position]
                kind = Untabled if node.table is None or node.details.kind != "chance" else Variable
                variable = network._new_variable(node.name, node.states, node.details, kind)
                network._by_name[variable.name] = variable
            for position, variable in zip(places, network.variables):
                network._connect(variable, nodes[position].parents, nodes[position].table)
            position = next(iter(utilities), 0)
            for position in parts_first(utilities):
                network._utilities[nodes[position].name] = checked_utility(network, nodes[position])
        except (ModelError, TooLargeError) as error:
            vars(error)["node"] = position
            raise
        try:
            network._parents_first = graph.parents_first(network.variables)
        except ModelError as error:
            vars(error)["node"] = places[vars(error)["node"]]
            raise
        return network

    @classmethod
    def from_edges(
        cls, edges: Iterable[Any] | str, states: Mapping[str, Any] | None = None
    ) -> Network:
        """A graph without tables, from `(parent, child)` pairs or from "A -> B -> C, A -> D".

        `states` gives a variable's states, or their number. The others are true or false.
        """
        from bninfer.model.edges import untabled_nodes

        return cls.from_nodes(untabled_nodes(edges, states or {}), "graph")

    def nodes(self) -> list[Node]:
        """The variables as 4-tuples, which `from_nodes` takes back with their titles and all."""
        tables = (None if isinstance(v, Untabled) else v.definition for v in self)
        return [
            Node(v.name, v.states, [p.name for p in v.parents], table, v.details)
            for v, table in zip(self, tables)
        ]

    def with_nodes(self, nodes: Iterable[Node]) -> Network:
        """A network of these nodes that keeps this one's name, description and utilities."""
        return self._of([*nodes, *self.utility_nodes()])

    def utility_nodes(self) -> list[Node]:
        """The utilities, which `from_nodes` takes back among the variables."""
        return [utility.node() for utility in self._utilities.values()]

    def all_nodes(self) -> list[Node]:
        return [*self.nodes(), *self.utility_nodes()]

    def replace(
        self, name: Name, table: Table, parents: Iterable[Name] | Name | None = None
    ) -> Network:
        """A copy in which one variable has another table, and other parents if they are given."""
        nodes = self._every_node()
        node = nodes[self._name(name)]
        if node.details.kind == "decision" and table is not None:  # It now follows this policy.
            node = node._replace(details=replace(node.details, kind="chance"))
        chosen = node.parents if parents is None else self._names(parents)
        nodes[node.name] = node._replace(parents=chosen, table=table)
        return self._of(nodes.values())

    def annotate(self, name: Name, **details: Any) -> Network:
        """A copy in which a variable has another `title`, `description`, `position` or `values`."""
        nodes = self._every_node()
        node = nodes[self._name(name)]
        nodes[node.name] = node._replace(
            details=edits.changed_details(node.details, details, "annotate")
        )
        return self._of(nodes.values())

    def rename(self, old: Name | Mapping[Any, str], new: str | None = None) -> Network:
        """A copy with another name for one variable, or for each in a mapping from old to new."""
        pairs = old.items() if isinstance(old, Mapping) and new is None else [(old, new)]
        names: dict[str, Any] = {self._name(name): other for name, other in pairs}
        return self._of(edits.renamed(self.all_nodes(), names))

    def remove(self, *names: Iterable[Name] | Name) -> Network:
        """A copy without these variables. None may be a parent of a variable that stays."""
        gone = {name for group in names for name in self._names(group)}
        return self._of(edits.without(self.all_nodes(), gone))

    @property
    def decisions(self) -> tuple[Variable, ...]:
        """The variables that are decisions, parents before children."""
        return tuple(variable for variable in self._parents_first if variable.is_decision)

    @property
    def utilities(self) -> Mapping[str, Utility]:
        """By name. They are not among the variables."""
        return MappingProxyType(self._utilities)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """The variables in declared order."""
        if len(self._variables) != len(self._by_name):
            self._variables = tuple(self._by_name.values())
        return self._variables

    @property
    def topological_order(self) -> tuple[Variable, ...]:
        """The variables with parents before children, otherwise as declared."""
        return tuple(self._parents_first)

    def select(self, names: Iterable[Name] | Name) -> tuple[Variable, ...]:
        """The variables for one name or several, which may stand in one string with commas."""
        if isinstance(names, str) and "," in names and not matching_names(names, [*self._by_name]):
            parts = [name.strip() for name in names.split(",")]
            if all(part in self for part in parts) or not self.matching(names):
                names = parts
        if isinstance(names, str) or not isinstance(names, Iterable):
            return (self[names],)
        return tuple(self[name] for name in names)

    def matching(self, typed: object) -> list[int]:
        """The indices of the variables with this name or, if there is none, with this title."""
        if matches := matching_names(typed, list(self._by_name)):
            return matches
        titled = [variable for variable in self if variable.title.strip()]
        return [titled[i].index for i in matching_names(typed, [v.title for v in titled])]

    def to_networkx(self, *, states: bool = True) -> nx.DiGraph:
        """The graph, with names for nodes and each variable's `states` as an attribute.

        GraphML and GEXF files cannot hold a tuple, so for them pass `states=False`.
        """
        return graph.to_networkx(self.name, self.variables, states)

    def markov_blanket(self, name: Name) -> tuple[Variable, ...]:
        """A variable's parents, its children and their other parents, in declared order."""
        members = graph.markov_blanket(self._graph(), self[name].name)
        return tuple(sorted(self.select(members), key=lambda variable: variable.index))

    def d_separated(
        self,
        first: Iterable[Name] | Name,
        second: Iterable[Name] | Name,
        given: Iterable[Name] | Name = (),
    ) -> bool:
        """Whether the graph makes `first` independent of `second` once `given` is known."""
        groups = [{v.name for v in self.select(names)} for names in (first, second, given)]
        return graph.d_separated(self._graph(), *groups)

    def active_paths(
        self,
        first: Iterable[Name] | Name,
        second: Iterable[Name] | Name,
        given: Iterable[Name] | Name = (),
        *,
        most: int = 10,
    ) -> Paths:
        """The `most` shortest open paths, and as many blocked ones, each with its reason."""
        from bninfer.model.paths import paths_between

        return paths_between(self.select(first), self.select(second), self.select(given), most)

    def tables(self, names: Iterable[Name] | Name | None = None) -> Sheets:
        """The whole tables of all variables or of some, to print, to show, or for `latex()`."""
        if names is None:
            return whole_tables([*self, *self._utilities.values()])
        return whole_tables([self._utilities.get(n) or self[n] for n in self._names(names)])

    def latex(self) -> str:
        """Every table, for the body of a document. They need no package."""
        return self.tables().latex()

    def __str__(self) -> str:
        return repr(self._glance())

    def _repr_html_(self) -> str:
        return self._glance()._repr_html_()

    def _glance(self) -> Sheets:
        return glance(repr(self)[1:-1], [*self, *self._utilities.values()])

    def _graph(self) -> nx.DiGraph:
        return self.cache.get("graph", self.to_networkx)

    def _of(self, nodes: Iterable[Node]) -> Network:
        return Network.from_nodes(nodes, self.name, self.description)

    def _every_node(self) -> dict[str, Node]:
        return {node.name: node for node in self.all_nodes()}

    def _name(self, given: Any) -> str:
        """The name of a variable or a utility."""
        name = given.name if isinstance(given, Utility) else given
        return name if isinstance(name, str) and name in self._utilities else self[name].name

    def _names(self, given: Any) -> list[str]:
        if isinstance(given, str) and given not in self._utilities:
            return [variable.name for variable in self.select(given)]
        is_one = isinstance(given, str) or not isinstance(given, Iterable)
        return list(map(self._name, [given] if is_one else given))

    def _append(self, variable: Variable, parents: Iterable[Name] | Name, table: Any) -> Variable:
        self._connect(variable, parents, table)
        self._by_name[variable.name] = variable
        self._parents_first.append(variable)
        self.cache = Cache()
        return variable

    def _new_variable(
        self, name: str, states: Iterable[State], details: Details, kind: type[Variable] = Variable
    ) -> Variable:
        variable = kind(self, len(self), name, states, details)
        if name in self._by_name or name in self._utilities:
            raise ModelError(f"{self.name} already has a variable {name!r}.")
        return variable

    def _connect(self, variable: Variable, parents: Iterable[Name] | Name, table: Any) -> None:
        if isinstance(parents, set | frozenset):
            raise ModelError(f"The parents of {variable.name} need an order: give a list.")
        try:
            variable.parents = self.select(parents)
        except QueryError as error:
            raise ModelError(f"Among the parents of {variable.name}: {error}") from None
        if len(set(variable.parents)) < len(variable.parents):
            raise ModelError(f"{variable.name} lists a parent twice.")
        if not isinstance(variable, Untabled):
            variable.definition = checked_table(variable, table)
        if experience := variable.details.experience:
            is_table = not isinstance(variable, Untabled) and variable.gate is None
            if not is_table or len(experience) * variable.size != variable.table.size:
                raise ModelError(f"The experience of {variable.name} needs a table, row for row.")
        rows = variable.details.impossible_rows
        if rows and max(rows) >= math.prod(parent.size for parent in variable.parents):
            raise ModelError(f"{variable.name} has no row {max(rows)} to mark as impossible.")

    def __getitem__(self, name: Name) -> Variable:
        try:
            return self._by_name[name]  # type: ignore[index]
        except (KeyError, TypeError):
            pass
        if isinstance(name, Variable):
            if name.network is not self:
                raise QueryError(
                    f"{name.name} belongs to another network. This one's is net[{name.name!r}]."
                )
            return name
        if isinstance(name, Utility) or (isinstance(name, str) and name in self._utilities):
            raise QueryError(
                f"{getattr(name, 'name', name)} is a utility, and not "
                "a variable. decide(net) gives its expectation, and decide(net).network has it as "
                "a variable."
            )
        matches = self.matching(name)
        if len(matches) != 1:
            raise unresolved(self.name, "variable", name, list(self._by_name), matches)
        return self.variables[matches[0]]

    def __contains__(self, name: object) -> bool:
        return name.network is self if isinstance(name, Variable) else name in self._by_name

    def __iter__(self) -> Iterator[Variable]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self._by_name)

    __dir__ = signposts.without_signposts

    def __reduce__(self) -> tuple[Any, ...]:
        return Network.from_nodes, (self.all_nodes(), self.name, self.description)

    def __repr__(self) -> str:
        edges = sum(len(variable.parents) for variable in self)
        kinds = {"decisions": len(self.decisions), "utilities": len(self._utilities)}
        more = "".join(f"; {kind}: {count}" for kind, count in kinds.items() if count)
        return f"<Network {self.name}: {len(self)} variables, {edges} edges{more}>"


signposts.put_up(Network, signposts.VERBS, signposts.CALL_THE_VERB)


def checked_network(given: object, verb: str) -> Network:
    if hasattr(given, "unroll"):
        raise unroll_first(given.name)  # type: ignore[attr-defined]
    if not isinstance(given, Network):
        raise QueryError(f"{verb} needs a network, and got {type(given).__name__}. {TO_GET_ONE}")
    return given
