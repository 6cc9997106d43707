"""What outcomes are worth. A utility belongs to a network, but is not one of its variables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

import numpy as np

from bninfer.arrays import Floats
from bninfer.errors import ModelError, QueryError
from bninfer.labelled import Labels, has_labels, read_array
from bninfer.labels import listing
from bninfer.model.arguments import each_row
from bninfer.model.gates import require_room
from bninfer.model.node import Described, Details, Node
from bninfer.model.variable import Variable, state_index

if TYPE_CHECKING:
    import pandas as pd

    from bninfer.model.network import Network

FORBIDDEN = -1e23  # what Netica writes for a choice that is not allowed
LARGEST = 1e100  # far enough below the largest float that no sum overflows


@dataclass(frozen=True, eq=False, repr=False)
class Utility(Described):
    """A number for each setting of some variables, made by `Network.add_utility`.

    `table` has an axis for each of the `parents`. In a weighted sum of other utilities, `parts`
    has those in place of parents, and `table` has their weights.
    """

    name: str
    parents: tuple[Variable, ...]
    parts: tuple[Utility, ...]
    table: Floats
    details: Details

    def node(self) -> Node:
        return Node(self.name, (), input_names(self), self.table, self.details)

    def to_pandas(self) -> pd.Series:
        """The table with labels."""
        import pandas as pd

        index = state_index(self.parents) if self.parents else input_names(self) or None
        return pd.Series(self.table.ravel(), index, name=self.name, copy=True)

    def __repr__(self) -> str:
        return f"<Utility {self.name} of {listing(input_names(self)) or 'nothing'}>"


def input_names(node: Variable | Utility) -> list[str]:
    """The names of the parents, or of the parts of a sum."""
    return [source.name for source in node.parents or getattr(node, "parts", ())]


def checked_utility(network: Network, node: Node) -> Utility:
    """The utility of a node whose parents are all in the network."""
    name, known = node.name, network.utilities
    if not isinstance(name, str) or not name.strip():
        raise ModelError(f"A utility's name must be text that is not blank; got {name!r}.")
    if name in network or name in known:
        raise ModelError(f"{network.name} already has a variable or utility {name!r}.")
    if isinstance(node.parents, set | frozenset):
        raise ModelError(f"The parents of {name} need an order: give a list.")
    given: Any = node.parents
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    names = [each.name if isinstance(each, Utility) else each for each in listed]
    parts = tuple(known[each] for each in names if isinstance(each, str) and each in known)
    if 0 < len(parts) < len(listed):
        raise ModelError(f"The parents of {name} must be all variables or all utilities.")
    try:
        parents = () if parts else network.select(given if isinstance(given, str) else listed)
        if len({*parents, *parts}) < len(parents or parts):
            raise ModelError(f"{name} lists a parent twice.")
        table = _numbers(name, node.table, parents, parts)
    except QueryError as error:
        raise ModelError(f"In the utility {name}: {error}") from None
    if not (abs(table) <= LARGEST).all():
        raise ModelError(
            f"{name} holds {table.flat[np.argmin(abs(table) <= LARGEST)]}. A utility is a number "
            f"between -{LARGEST:g} and {LARGEST:g}; for a forbidden choice, write {FORBIDDEN:g}."
        )
    table.flags.writeable = False
    return Utility(name, parents, parts, table, node.details.checked(name, ()))


def _numbers(
    name: str, given: Any, parents: Sequence[Variable], parts: Sequence[Utility]
) -> Floats:
    if parts:
        labels = Labels(name, [part.name for part in parts], "part")
        if isinstance(given, Mapping):
            given = {key.name if isinstance(key, Utility) else key: x for key, x in given.items()}
        return read_array(given, [labels], "The weights")
    shape = [parent.size for parent in parents]
    require_room(name, [*shape, 1], "Split it into several utilities, which add.")
    if callable(given) and not has_labels(given):
        given = np.array(list(each_row(name, parents, given)), object)
        if given.ndim > 1:
            raise ModelError(f"The function of {name} must return one number.")
        given = given.reshape(shape).tolist()
    if not parents:
        return read_array([given], [Labels(name, [name])], "The table").reshape(())
    return read_array(given, parents, "The table")


def parts_first(nodes: Mapping[int, Node]) -> list[int]:
    """The keys of utilities' nodes, each sum after its parts and otherwise as they are given."""
    keys = {node.name: key for key, node in nodes.items()}
    graph = {key: [keys[p] for p in node.parents if p in keys] for key, node in nodes.items()}
    if all(part < key for key, parts in graph.items() for part in parts):
        return list(nodes)
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as cycle:
        names = " -> ".join(nodes[key].name for key in cycle.args[1])
        raise ModelError(f"The utilities form a cycle: {names}.") from None


def weighted_tables(network: Network) -> dict[Utility, Floats]:
    """What each utility with a table adds to the total, which is of those that no sum holds."""
    weights: dict[Utility, float] = {}
    for utility in reversed(list(network.utilities.values())):
        weight = weights.setdefault(utility, 1.0)
        if abs(weight) > LARGEST:
            raise ModelError(f"The weights of {utility.name} multiply to over {LARGEST:g}.")
        for part, share in zip(utility.parts, utility.table.flat):
            weights[part] = weights.get(part, 0.0) + weight * float(share)
    return {u: np.asarray(weights[u] * u.table) for u in network.utilities.values() if not u.parts}
