"""A dynamic network as an ordinary one, with a copy of its variables for each step."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bninfer.errors import TooLargeError
from bninfer.labels import listed
from bninfer.model.lags import lagged_name, previous
from bninfer.model.node import Node

if TYPE_CHECKING:
    from bninfer.model.dynamic import DynamicNetwork

# Each variable is a Python object with a table, so many more would fill the memory.
MAX_UNROLLED_VARIABLES = 2**21
_GAP_BETWEEN_STEPS = 150  # pixels


def unrolled_nodes(network: DynamicNetwork, count: int) -> list[Node]:
    if count * len(network) > MAX_UNROLLED_VARIABLES:
        raise TooLargeError(
            f"{count:,} steps of {network.name} are over {MAX_UNROLLED_VARIABLES:,} variables. "
            "track follows any number of steps without unrolling them."
        )
    first = network.first.all_nodes()
    later = [node for node in network.later.all_nodes() if lagged_name(node.name) is None]
    once = network.static | network.final
    later = _decided_in_turn(first, later, once)
    nodes = [node for node in first if node.name in network.static]
    xs = [node.details.position[0] for node in first if node.details.position] or [0]
    width = max(xs) - min(xs) + _GAP_BETWEEN_STEPS
    lagged = {name for node in later for name in map(lagged_name, node.parents) if name}
    for step in range(count):
        names = {n.name: n.name if n.name in once else f"{n.name}[{step}]" for n in first}
        names |= {previous(name): f"{name}[{step - 1}]" for name in lagged}
        skipped = network.static if step == count - 1 else once
        kept = (node for node in (later if step else first) if node.name not in skipped)
        nodes += [_copied(node, names, step * width) for node in kept]
    return nodes


def in_two_steps(network: DynamicNetwork, names: Any) -> list[str]:
    """What these variables and utilities are called in `unroll(2)`. `Rain[0]` stays as it is."""
    first, found = network.first, []
    is_list = isinstance(names, str) and not first.matching(names)
    for given in map(str.strip, names.split(",")) if is_list else listed(names):
        name = getattr(given, "name", given)
        if name not in first.utilities and not first.matching(name):
            found.append(name)
            continue
        name = name if name in first.utilities else first[name].name
        found += [name] if name in network.static | network.final else [f"{name}[0]", f"{name}[1]"]
    return found


def _decided_in_turn(first: list[Node], later: list[Node], once: frozenset[str]) -> list[Node]:
    """Time orders decisions. So each knows those of the previous step, where no path says so."""
    repeated = [x.name for x in later if x.details.kind == "decision" and x.name not in once]
    parents = {node.name: list(node.parents) for node in later}
    for node in first:
        shared = set(node.parents).intersection(parents[node.name])
        parents[previous(node.name)] = list(map(previous, shared))
    for decision in repeated:
        above, pending = set[str](), [decision]
        while pending:
            new = set(parents[pending.pop()]) - above
            above, pending = above | new, [*pending, *new]
        parents[decision] += [name for name in map(previous, repeated) if name not in above]
    return [node._replace(parents=parents[node.name]) for node in later]


def _copied(node: Node, names: dict[str, str], shift: float) -> Node:
    name, details = names[node.name], node.details
    if details.experience:  # The copies share one table, so they are not uncertain apart.
        details = replace(details, experience=(), imputed=())
    if details.title:
        details = replace(details, title=details.title + name.removeprefix(node.name))
    if details.position:
        details = replace(details, position=(details.position[0] + shift, details.position[1]))
    return Node(name, node.states, [names[parent] for parent in node.parents], node.table, details)
