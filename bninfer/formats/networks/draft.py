"""What a reader has found so far, and the one way from there into a `Network`."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bninfer.arrays import MAX_STATES, Floats
from bninfer.errors import FormatError, ModelError
from bninfer.formats.networks.properties import details_of
from bninfer.formats.source import FileTooLargeError, fault, quoted
from bninfer.labels import State, folded, listing
from bninfer.model.gates import MAX_PARENTS
from bninfer.model.network import Network
from bninfer.model.node import NO_DETAILS, Details, Node
from bninfer.model.numbers.scale import between
from bninfer.model.tables import RowError, Table

# The tables of one file take at most 512 MB, however short the text that declares them.
MAX_ENTRIES = 2**26
MAX_ALL_STATES = 2**21

# Where something stands in a file, as its reader has it at hand: an offset, or an XML element.
Place = Any


class Positions(dict[str, int]):
    """Where each label stands. Another letter case finds it too, if only one matches."""

    def __init__(self, labels: Iterable[State]) -> None:
        super().__init__((str(label), position) for position, label in enumerate(labels))

    @cached_property
    def _by_folded(self) -> dict[str, list[int]]:
        groups: dict[str, list[int]] = {}
        for label, position in self.items():
            groups.setdefault(folded(label), []).append(position)
        return groups

    def __missing__(self, label: str) -> int:
        matches = self._by_folded.get(folded(label), [])
        if len(matches) != 1:
            raise KeyError(label)
        return matches[0]


class Family(NamedTuple):
    """A variable and its parents, with the shape of its table and the place that gives it."""

    child: str
    parents: list[str]
    shape: tuple[int, ...]
    at: Place

    @property
    def size(self) -> int:
        return self.shape[-1]

    @property
    def rows(self) -> int:
        return math.prod(self.shape[:-1])


class Draft:
    """Declare all variables first; then find each one's `family` and `fill` its table.

    `line_of` turns a place into a line, and is called only for an error.
    """

    def __init__(self, line_of: Callable[[Place], int]) -> None:
        self.name = self.description = ""
        self.details: dict[str, Details] = {}
        self.states: dict[str, Sequence[Any]] = {}
        self.kinds: dict[str, Any] = {}  # of the decisions and the utilities
        self._line_of = line_of
        self._declared_at: dict[str, Place] = {}
        self._tables: dict[str, tuple[Family, Table | None, Callable[[int], Place] | None]] = {}
        self._entry_count = self._state_count = 0

    def copy(self) -> "Draft":
        """A draft that goes on apart from this one, with the same places."""
        twin = copy.copy(self)
        vars(twin).update({key: dict(x) for key, x in vars(self).items() if isinstance(x, dict)})
        return twin

    def fault(self, at: Place, cause: str, kind: type[FormatError] = FormatError) -> FormatError:
        return fault(self._line_of(at), cause, kind)

    def unsupported(self, at: Place, what: str) -> FormatError:
        return self.fault(at, f"{what}. Only discrete chance, decision and utility nodes are read.")

    def declare(
        self, name: str, states: Sequence[State] | int, at: Place, kind: str = "chance"
    ) -> None:
        """Add a node. Given only a count, its states are "0", "1" and so on."""
        if kind != "chance":
            self.kinds[name] = kind
        if kind == "utility":  # Its table has one number a row.
            states = 1
        if name in self.states:
            first = self._line_of(self._declared_at[name])
            raise self.fault(at, f"{name} was already declared on line {first}.")
        count = states if isinstance(states, int) else len(states)
        if count < 1:
            raise self.fault(at, f"{name} has no states.")
        self._state_count += count
        self._within(at, count, MAX_STATES, f"states in {name}")
        self._within(at, self._state_count, MAX_ALL_STATES, "states in the network")
        self.states[name] = list(map(str, range(count))) if isinstance(states, int) else states
        self._declared_at[name] = at
        try:
            "".join([name, *map(str, self.states[name])]).encode()
        except UnicodeEncodeError:
            cause = f"the name or a state of {name!r} holds half a character."
            raise self.fault(at, cause) from None

    def describe(self, name: str, properties: Mapping[str, str]) -> None:
        """Give a declared variable its details, from their texts."""
        try:
            self.details[name] = details_of(name, properties)
        except ModelError as error:
            raise self.fault(self._declared_at[name], str(error)) from None

    def amend(self, name: str, **changes: Any) -> None:
        self.details[name] = replace(self.details.get(name, NO_DETAILS), **changes)

    def measure(self, name: str, levels: Sequence[str], *, are_edges: bool) -> None:
        """Give the states their numbers. With levels that are no scale they stay mere labels."""
        with suppress(ValueError, ModelError):
            numbers = tuple(map(float, levels))
            scale: dict[str, Any] = (
                {"intervals": between(numbers)} if are_edges else {"values": numbers}
            )
            Details(**scale).checked(name, self.states[name])
            self.amend(name, **scale)

    def family(
        self, child: str, parents: Sequence[str], at: Place, is_gate: bool = False
    ) -> Family:
        """Find a table's variables, and refuse it before it is allocated if it is too big."""
        # A decision and a sum of utilities have no table over their parents either.
        is_gate |= self.kinds.get(child) == "decision" or self.are_utilities([*parents, child])
        if not is_gate:
            self._within(at, len(parents), MAX_PARENTS, f"parents of {child}")
        names = [n if n in self.states else self._resolve(n, at) for n in (*parents, child)]
        if len(set(names)) < len(names):
            raise self.fault(at, f"the table of {child} names a variable twice.")
        shape = tuple([len(self.states[name]) for name in names])
        self._entry_count += sum(shape) * shape[-1] if is_gate else math.prod(shape)
        self._within(at, self._entry_count, MAX_ENTRIES, f"table entries, counting {child}'s")
        return Family(names.pop(), names, shape, at)

    def fill(
        self,
        family: Family,
        table: Table | None,
        place_of_row: Callable[[int], Place] | None = None,
    ) -> None:
        """The table is `None` where the file gives a variable's parents but no numbers."""
        is_decision = self.kinds.get(family.child) == "decision"
        given = self._tables.get(family.child)
        # aGrUM may list what a decision knows twice, which leaves no doubt if the lists agree.
        if given and not (is_decision and given[0].parents == family.parents):
            first = self._line_of(given[0].at)
            raise self.fault(family.at, f"{family.child} already has a table, on line {first}.")
        self._tables[family.child] = family, table, place_of_row

    def are_utilities(self, names: Sequence[str]) -> bool:
        return bool(names) and all(self.kinds.get(name) == "utility" for name in names)

    def fill_utility(self, family: Family, values: Floats) -> None:
        if any(self.kinds.get(parent) == "utility" for parent in family.parents):
            raise self.fault(family.at, f"{family.child} has a table, but a utility for a parent.")
        self.fill(family, self.shaped(values, family)[..., 0])

    def numbers(self, text: str, at: Place) -> Floats:
        try:
            return parse_numbers(text)
        except ValueError:
            raise self.fault(at, f"{quoted(first_non_number(text))} is not a number.") from None

    def shaped(self, values: Floats, family: Family, *, child_first: bool = False) -> Floats:
        """A table from its numbers, each parent varying faster than the one before it."""
        if values.size != math.prod(family.shape):
            cause = f"has {values.size:,} numbers; it needs {math.prod(family.shape):,}"
            raise self.fault(family.at, f"the table of {family.child} {cause}.")
        return (values.reshape(family.size, -1).T if child_first else values).reshape(family.shape)

    def codes(self, name: str, states: Sequence[str], place: Callable[[int], Place]) -> list[int]:
        """The positions of some states of a variable, the `i`th of which is at `place(i)`."""
        try:
            return list(map(Positions(self.states[name]).__getitem__, states))
        except KeyError as missing:
            state, choices = missing.args[0], listing(self.states[name])
            cause = f"{name} has no state {quoted(state)}. Its states: {choices}."
            raise self.fault(place(states.index(state)), cause) from None

    def certain(self, results: Sequence[str], family: Family) -> Floats:
        """The table of a deterministic node, from its resulting state in each row."""
        if len(results) != family.rows:
            cause = f"lists {len(results):,} resulting states; it needs {family.rows:,}"
            raise self.fault(family.at, f"{family.child} {cause}.")
        table = np.zeros((family.rows, family.size))
        table[np.arange(family.rows), self.codes(family.child, results, lambda _: family.at)] = 1.0
        return table.reshape(family.shape)

    def network(self, default_name: str) -> Network:
        if not self.states:
            raise FormatError("it declares no variables.")
        nodes = []
        for name, states in self.states.items():
            if name not in self._tables:  # Its parents are unknown too: the file may be cut short.
                lacks = "definition" if name in self.kinds else "probability table"
                raise self.fault(self._declared_at[name], f"{name} has no {lacks}.")
            family, table, _ = self._tables[name]
            details = self.details.get(name, NO_DETAILS)
            if name in self.kinds:
                details = replace(details, kind=self.kinds[name])
            nodes.append(Node(name, states, family.parents, table, details))
        title = (self.name or default_name).encode(errors="replace").decode()
        try:
            return Network.from_nodes(nodes, title, self.description)
        except ModelError as error:
            family, _, place_of_row = self._tables[nodes[vars(error)["node"]].name]
            at = self._declared_at[family.child]
            if isinstance(error, RowError):
                at = place_of_row(error.row) if place_of_row else family.at
            raise self.fault(at, str(error)) from None

    def _within(self, at: Place, count: int, limit: int, what: str) -> None:
        if count > limit:
            cause = f"there are {count:,} {what}; the limit is {limit:,}."
            raise self.fault(at, cause, FileTooLargeError)

    @cached_property
    def _names(self) -> tuple[list[str], Positions]:
        return list(self.states), Positions(self.states)

    def _resolve(self, name: str, at: Place) -> str:
        names, positions = self._names
        try:
            return names[positions[name]]
        except KeyError:
            raise self.fault(at, f"the variable {quoted(name)} is not declared.") from None


def parse_numbers(text: str) -> Floats:
    """The numbers between spaces or commas. Of NumPy's parsers, `loadtxt` is twice the fastest."""
    line = text.replace(",", " ").replace("\n", " ").replace("\r", " ")
    return np.loadtxt([line], comments=None, ndmin=1) if line.strip() else np.empty(0)


def first_non_number(text: str) -> str | None:
    for word in text.replace(",", " ").split():
        try:
            float(word)
        except ValueError:
            return word
        if "_" in word or not word.isascii():  # which Python reads and NumPy does not
            return word
    return None


def first_parent_fastest(table: Floats) -> Floats:
    """Mend a table that was read in the usual order from a file with its parents reversed."""
    *sizes, size = table.shape
    return np.moveaxis(table.reshape(*sizes[::-1], size).T, 0, -1)
