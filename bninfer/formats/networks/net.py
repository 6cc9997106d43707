"""Hugin's NET language, as Hugin, GeNIe, SamIam, UnBBayes, bnlearn and aGrUM write it."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from bninfer.arrays import Floats
from bninfer.formats.networks.draft import Draft
from bninfer.formats.networks.properties import (
    INTERVALS,
    OURS,
    VALUES,
    finite_numbers,
    properties_of,
    rising_edges,
)
from bninfer.formats.networks.renaming import Spelling
from bninfer.formats.networks.rows import nested_numbers, row_texts
from bninfer.formats.networks.sections import Section, parse, ranges, state_labels
from bninfer.formats.source import Source, quoted
from bninfer.model.network import Network
from bninfer.model.tables import ROW_SUM_SLACK
from bninfer.model.utility import Utility, weighted_tables
from bninfer.model.variable import Variable

_NODE = re.compile(r"(?:discrete\s+)?(node|decision|utility)\s+(?:node\s+)?(\S+)", re.IGNORECASE)
_POTENTIAL = re.compile(r"potential\s*+\(\s*+([^\s|()]++)\s*+(?:\|([^|()]*+))?\)", re.IGNORECASE)
_OTHER_NODE = re.compile(
    r"(?:discrete\s+)?(continuous|function|temporal)\s+(?:node\s+)?(\w+)",
    re.IGNORECASE,
)

# Hugin's fields for a variable's details. Any other name is a string of the user's own.
_FIELDS = {"title": "label", "description": "HR_Desc"} | {key: key for key in OURS}
# aGrUM takes any quote for the end of the string, also one after a backslash.
_ESCAPES = str.maketrans(
    dict.fromkeys(map(chr, range(32)), " ")
    | {"\\": "\\\\", '"': "\\u0022", "\n": "\\n", "\t": "\\t"}
)

_QUOTABLE = r'[^"\\\x00-\x1f]+'
SPELLING = Spelling(
    _QUOTABLE,
    r"[A-Za-z_][A-Za-z0-9_]*",
    _QUOTABLE,
    "spells a variable in ASCII letters, digits and underscores, not starting with a digit, and "
    "other labels without quotes, backslashes or line breaks",
    holds_decisions=True,
)


def read(source: Source) -> Draft:
    top, draft = parse(source.text, r"%[^\n]*")
    classes = [
        section for section in top.sections if section.header.lower().split()[:1] == ["class"]
    ]
    for section in (section for holder in (top, *classes) for section in holder.sections):
        if section.header.lower().split()[:1] == ["instance"]:
            cause = f"{quoted(section.header)}: instances of other classes are not read."
            raise draft.fault(section.at, f"{cause} Save the network without classes in Hugin.")
    if len(classes) > 1:
        raise draft.fault(classes[1].at, "a second class starts here; a file holds one.")
    if len(top.sections) == len(classes) == 1:
        top = classes[0]
        draft.name = top.header.split()[-1]
    draft.description = top.word("hr_desc")
    potentials, positions = [], {}
    for section in top.sections:
        if node := _NODE.fullmatch(section.header):
            kind, name = node[1].lower().replace("node", "chance"), node[2]
            draft.declare(name, _states(draft, section), section.at, kind)
            _describe(draft, name, section)
            if len(position := finite_numbers(section.word("position"))) == 2:
                positions[name] = position
        elif potential := _POTENTIAL.fullmatch(section.header):
            potentials.append((potential, section))
        elif other := _OTHER_NODE.match(section.header):
            raise draft.unsupported(section.at, f"{other[2]} is a node of the kind {other[1]!r}")
        elif section.header.lower() == "net":
            draft.name, draft.description = section.word("name"), section.word("hr_desc")
        else:
            found = quoted(section.header)
            raise draft.fault(section.at, f"expected net, node or potential, but found {found}.")
    for potential, section in potentials:
        _fill(draft, potential[1], (potential[2] or "").replace(",", " ").split(), section)
    for name, position in _upturned(positions).items():
        draft.amend(name, position=position)
    return draft


def _describe(draft: Draft, name: str, section: Section) -> None:
    texts = {key: section.word(field.lower()) for key, field in _FIELDS.items()}
    draft.describe(name, {key: text for key, text in texts.items() if text})
    if (subtype := section.word("subtype")) in ("interval", "number"):
        draft.measure(name, section.labels("state_values", draft), are_edges=subtype == "interval")


def _upturned(positions: Mapping[str, tuple[float, ...]]) -> dict[str, tuple[float, ...]]:
    """Hugin's y runs up and ours down. Turning within the same bounds is its own inverse."""
    heights = [y for _, y in positions.values()] or [0]
    bounds = min(heights) + max(heights)
    return {name: (x, bounds - y) for name, (x, y) in positions.items()}


def _states(draft: Draft, section: Section) -> list[str]:
    """Hugin leaves the labels of numbered and interval nodes empty, unless the user gave some."""
    states = section.labels("states", draft)
    if states and all(states):
        return states
    values = section.labels("state_values", draft)
    values = ranges(values) if section.word("subtype") == "interval" else values
    return state_labels(states if any(states) or not values else [], values)


def _fill(draft: Draft, child: str, parents: list[str], section: Section) -> None:
    family = draft.family(child, parents, section.at)
    kind = draft.kinds.get(family.child)
    if kind == "decision":  # Its data are only a policy to start from.
        draft.fill(family, None)
        return
    if "data" not in section.fields:
        if "model_data" in section.fields or kind:
            cause = f"the potential of {child} has no data. Expressions are not read"
            raise draft.fault(section.at, f"{cause}: generate its table in Hugin first.")
        draft.fill(family, None)
        return
    text, at = section.fields["data"]
    family = family._replace(at=at)
    if kind == "utility":
        draft.fill_utility(family, nested_numbers(draft, text, family))
        return
    table = draft.shaped(nested_numbers(draft, text, family), family)
    # The data are weights. Rows near 1 are left to the model, which keeps their bits if it can.
    sums = table.sum(axis=-1, keepdims=True)
    if (is_far := abs(sums - 1) > ROW_SUM_SLACK).any():
        np.divide(table, sums, out=table, where=is_far & (sums > 0) & np.isfinite(sums))
    draft.fill(family, table)
    if "experience" in section.fields:
        cases = finite_numbers(re.sub(r"[()]|%[^\n]*", " ", section.fields["experience"][0]))
        # Damaged counts are no reason to refuse a model.
        if len(cases) == sums.size and min(cases) >= 0 and any(cases):
            draft.amend(child, experience=cases)


def write(network: Network) -> Iterator[str]:
    yield f'net\n{{\n  name = "{network.name}";\n'
    yield _strings({"description": network.description}) + "}\n"
    utilities = weighted_tables(network)  # The format has no sums, so their weights go in here.
    members: list[Variable | Utility] = [*network, *utilities]
    # Hugin takes whole numbers only.
    positions = _upturned({v.name: tuple(map(round, v.position)) for v in members if v.position})
    for variable in members:
        yield f"{variable.details.kind.replace('chance', 'node')} {variable.name}\n{{\n"
        if isinstance(variable, Variable):
            states = " ".join(f'"{state}"' for state in variable.states)
            yield f"  states = ({states});\n"
        if position := positions.get(variable.name):
            yield f"  position = ({position[0]} {position[1]});\n"
        yield from _details(variable)
        yield "}\n"
    for variable in members:
        names = [variable.name, *"|" * bool(variable.parents), *(p.name for p in variable.parents)]
        yield f"potential ( {' '.join(names)} )\n{{\n"
        if variable.details.kind != "decision":
            table = utilities[variable] if isinstance(variable, Utility) else variable.table
            yield f"  data = {_nested(np.atleast_1d(table))};\n"
        if experience := variable.details.experience:
            seen = np.subtract(experience, variable.details.imputed or 0.0)
            yield f"  experience = ({next(iter(row_texts(seen)))});\n"
        yield "}\n"


def _details(variable: Variable | Utility) -> Iterator[str]:
    texts, values = properties_of(variable), variable.details.values
    if isinstance(variable, Variable) and (edges := rising_edges(variable)):
        texts.pop(INTERVALS, None)
        levels = " ".join(edges).replace("inf", "infinity")
        yield f"  subtype = interval;\n  state_values = ({levels});\n"
    elif values and list(values) == sorted(set(values)):  # as Hugin demands
        yield f"  subtype = number;\n  state_values = ({texts.pop(VALUES)});\n"
    yield _strings(texts)


def _strings(texts: dict[str, str]) -> str:
    held = ((field, texts[key]) for key, field in _FIELDS.items() if texts.get(key))
    return "".join(f'  {field} = "{text.translate(_ESCAPES)}";\n' for field, text in held)


def _nested(table: Floats) -> str:
    """The table with a level of parentheses for each parent."""
    groups = [f"({row})" for row in row_texts(table)]
    for size in reversed(table.shape[:-1]):
        starts = range(0, len(groups), size)
        groups = ["(" + "\n    ".join(groups[i : i + size]) + ")" for i in starts]
    return groups[0]
