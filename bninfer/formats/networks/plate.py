"""GeNIe's dynamic networks: a *plate* of nodes that repeat, and their entries under `<dynamic>`.

An *anchor* is a parent of the first step alone, and a *terminal* node a child of the last. An entry
lists only the parents in the previous step. Its table covers the others first, less the anchors.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

from bninfer.errors import FormatError
from bninfer.formats.networks.draft import Draft
from bninfer.formats.networks.markup import attribute, one, optional, optional_text
from bninfer.formats.networks.timeline import Timeline
from bninfer.formats.source import quoted
from bninfer.model.dynamic import DynamicNetwork
from bninfer.model.gates import Gate
from bninfer.model.lags import lagged_name, previous
from bninfer.model.node import Node

DEFAULT_STEPS = 10  # the format needs a number
_MOST_DIGITS = 9  # of a number of steps; Python refuses to read thousands of digits


def timeline_of(root: Element, draft: Draft) -> Timeline | None:
    """Once the nodes are declared: which of them repeat, or `None` in a static network."""
    nodes, dynamic = one(draft, root, "nodes"), optional(draft, root, "dynamic")
    if not any(attribute(node, "dynamic") for node in nodes) and not root.findall("dynamic/*"):
        return None
    slices = attribute(dynamic, "numslices").strip() if dynamic is not None else ""
    if slices and not (slices.isdecimal() and len(slices) <= _MOST_DIGITS and int(slices)):
        cause = f"numslices is {quoted(slices)}, which is no number of steps."
        raise draft.fault(dynamic, cause)
    timeline = Timeline(draft, int(slices) if slices else None)
    for node in nodes:
        name, kind = attribute(node, "id"), attribute(node, "dynamic")
        if kind not in ("plate", "anchor", "terminal", ""):
            cause = f"{name} is dynamic={quoted(kind)}, and not plate, anchor or terminal."
            raise draft.fault(node, cause)
        if kind != "plate":
            (timeline.final if kind == "terminal" else timeline.static).add(name)
    return timeline


def entries(root: Element, draft: Draft) -> Iterator[tuple[Element, list[str]]]:
    """Each entry of `<dynamic>`, with all of its parents in the order of its table."""
    nodes = {attribute(node, "id"): node for node in one(draft, root, "nodes")}
    anchors = {name for name, node in nodes.items() if attribute(node, "dynamic") == "anchor"}
    found = root.findall("dynamic/*")

    def ordinary_parents(name: str, at: Element) -> list[str]:
        node = nodes[draft.family(name, [], at).child]
        return [draft.family(parent, [], at).child for parent in parents_of(draft, node)]

    for entry in found:
        name, order = attribute(entry, "id"), attribute(entry, "order").strip()
        if order != "1":
            raise draft.fault(
                entry,
                f"{name} has temporal arcs of the order {quoted(order)}. Only a lag of one step is "
                "read. In GeNIe, unroll the network and save that.",
            )
        kept = [parent for parent in ordinary_parents(name, entry) if parent not in anchors]
        yield entry, [*kept, *map(previous, parents_of(draft, entry))]
    listed = {draft.family(attribute(entry, "id"), [], entry).child for entry in found}
    for name, node in nodes.items():
        is_alone = attribute(node, "dynamic") == "plate" and name not in listed
        if is_alone and (lost := anchors.intersection(ordinary_parents(name, node))):
            cause = f"{name} has the anchor {min(lost)} for a parent, but no table for later steps."
            raise draft.fault(node, cause)


def parents_of(draft: Draft, node: Element) -> list[str]:
    return optional_text(draft, node, "parents").split()


def kinds(network: DynamicNetwork) -> dict[str, str]:
    """The attribute `dynamic` of each node that has one."""
    first = {node.name: node for node in network.first.all_nodes()}
    found = {name: "plate" for name in first if name not in network.static}
    found |= dict.fromkeys(network.final, "terminal")
    for node in network.transitions():
        dropped = set(first[node.name].parents) - set(node.parents)
        found |= dict.fromkeys(dropped & network.static, "anchor")
    return found


def in_order(network: DynamicNetwork) -> DynamicNetwork:
    """With the parents of each later table in GeNIe's order, or refused where it has none."""
    anchors = {name for name, kind in kinds(network).items() if kind == "anchor"}
    transitions = {node.name: node for node in network.transitions()}
    for first in network.first.all_nodes():
        later = transitions.get(first.name, first)
        if first.name in network.static | network.final:
            continue
        names = list(later.parents)
        lagged = list(filter(lagged_name, names))
        order = [*(name for name in first.parents if name not in anchors), *lagged]
        if set(order) != set(names) or (first.name in transitions and not lagged):
            raise FormatError(
                f"XDSL cannot hold the first step of {first.name}: it may differ only by lacking "
                "the previous parents, and by parents that feed no later step. Save as .json."
            )
        if lagged:
            table = _transposed(later, list(map(names.index, order)))
            transitions[first.name] = transitions[first.name]._replace(parents=order, table=table)
    once = network.static, network.final
    return DynamicNetwork.from_steps(network.first, transitions.values(), *once, network.steps)


def _transposed(node: Node, axes: list[int]) -> object:
    table: Any = node.table
    if isinstance(table, Gate):
        return replace(table, effects=tuple(table.effects[axis] for axis in axes))
    if table is None:
        return None
    if table.ndim < len(axes):  # the weights of a sum
        return table[axes]
    return table.transpose([*axes, *range(len(axes), table.ndim)])
