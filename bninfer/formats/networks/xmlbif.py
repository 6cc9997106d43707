"""XMLBIF 0.3, with aGrUM's decisions and utilities, and 0.2 for reading."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from bninfer.formats.networks.draft import Draft, Family
from bninfer.formats.networks.markup import (
    CHARACTER,
    DECLARATION,
    attribute,
    escaped,
    one,
    optional,
    optional_text,
    parse,
    text_of,
)
from bninfer.formats.networks.properties import assignment, assignments, properties_of
from bninfer.formats.networks.renaming import Spelling
from bninfer.formats.networks.rows import fill_keyed, row_numbers, row_texts
from bninfer.formats.source import Source, quoted
from bninfer.model.network import Network
from bninfer.model.utility import weighted_tables

_TRIMMED = rf"(?!\s){CHARACTER}*(?<!\s)"
SPELLING = Spelling(
    _TRIMMED,
    _TRIMMED,
    _TRIMMED,
    "keeps no control character, nor a space at either end",
    holds_decisions=True,
)
_DEFINITIONS = ("definition", "probability")


def read(source: Source) -> Draft:
    root, draft = parse(source)
    network = root if root.tag == "network" else one(draft, root, "network")
    draft.name = optional_text(draft, network, "name")
    draft.description = _read_properties(network).get("description", "")
    for variable in network.findall("variable"):
        _declare(draft, variable)
    defined = {_fill(draft, each) for each in network if each.tag in _DEFINITIONS}
    for label, kind in draft.kinds.items():
        if kind == "decision" and label not in defined:  # aGrUM leaves out one that knows nothing.
            draft.fill(draft.family(label, [], network), None)
    return draft


def _declare(draft: Draft, variable: Element) -> None:
    name = text_of(one(draft, variable, "name"))
    types = (attribute(variable, "type"), *(text_of(child) for child in variable.findall("type")))
    kinds = {kind.strip().lower() for kind in types} - {"", "nature", "chance", "discrete"}
    kind = " and ".join(sorted(kinds)) or "chance"
    if kind not in ("chance", "decision", "utility"):
        raise draft.unsupported(variable, f"{name} is a node of the kind {quoted(kind)}")
    states = [text_of(state) for state in variable if state.tag in ("outcome", "value")]
    draft.declare(name, states, variable, kind)
    draft.describe(name, _read_properties(variable))


def _read_properties(holder: Element) -> dict[str, str]:
    return assignments(text_of(element) for element in holder.findall("property"))


def _fill(draft: Draft, definition: Element) -> str:
    """Returns the name of the node that is defined."""
    parents = [text_of(given) for given in definition.findall("given")]
    family = draft.family(text_of(one(draft, definition, "for")), parents, definition)
    if draft.kinds.get(family.child) == "decision":
        draft.fill(family, None)
    elif family.child in draft.kinds:
        table = one(draft, definition, "table")
        draft.fill_utility(family._replace(at=table), draft.numbers(text_of(table), table))
    else:
        _fill_chances(draft, family, definition)
    return family.child


def _fill_chances(draft: Draft, family: Family, definition: Element) -> None:
    entries, default = definition.findall("entry"), optional(draft, definition, "default")
    if not entries and default is None:
        table = optional(draft, definition, "table")
        if table is None or not text_of(table):
            draft.fill(family, None)
            return
        family = family._replace(at=table)
        values = draft.numbers(text_of(table), table)
        is_old = definition.tag == "probability"  # as in version 0.2
        draft.fill(family, draft.shaped(values, family, child_first=is_old))
        return
    if definition.findall("table"):
        raise draft.fault(definition, f"the rows of {family.child} are given twice.")
    keys = [[text_of(state) for state in entry.findall("value")] for entry in entries]
    place = entries.__getitem__
    rows = [text_of(one(draft, entry, "table")) for entry in entries]
    order = row_numbers(draft, family, keys, place)
    others = None if default is None else text_of(one(draft, default, "table"))
    fill_keyed(draft, family, order, rows, place, others)


def write(network: Network) -> Iterator[str]:
    yield f'{DECLARATION}<BIF VERSION="0.3">\n<NETWORK>\n<NAME>{escaped(network.name)}</NAME>\n'
    yield _properties({"description": network.description}, "")
    for variable in network:
        kind = "decision" if variable.is_decision else "nature"
        yield f'<VARIABLE TYPE="{kind}">\n  <NAME>{escaped(variable.name)}</NAME>\n'
        yield from (f"  <OUTCOME>{escaped(state)}</OUTCOME>\n" for state in variable.states)
        yield f"{_properties(properties_of(variable), '  ')}</VARIABLE>\n"
    utilities = weighted_tables(network)  # The format has no sums, so their weights go in here.
    for utility in utilities:
        yield f'<VARIABLE TYPE="utility">\n  <NAME>{escaped(utility.name)}</NAME>\n'
        yield f"  <OUTCOME>0</OUTCOME>\n{_properties(properties_of(utility), '  ')}</VARIABLE>\n"
    tables: list[tuple[Any, Any]] = [(v, None if v.is_decision else v.table) for v in network]
    for node, table in [*tables, *utilities.items()]:
        yield f"<DEFINITION>\n  <FOR>{escaped(node.name)}</FOR>\n"
        yield from (f"  <GIVEN>{escaped(parent.name)}</GIVEN>\n" for parent in node.parents)
        if table is not None:
            rows = "\n    ".join(row_texts(np.atleast_1d(table)))
            yield f"  <TABLE>\n    {rows}\n  </TABLE>\n"
        yield "</DEFINITION>\n"
    yield "</NETWORK>\n</BIF>\n"


def _properties(texts: dict[str, str], indent: str) -> str:
    lines = (assignment(key, text, bare=True) for key, text in texts.items() if text)
    return "".join(f"{indent}<PROPERTY>{escaped(line)}</PROPERTY>\n" for line in lines)
