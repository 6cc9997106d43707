"""GeNIe's XDSL, with its table, deterministic, noisy-MAX, decision and utility nodes."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

import numpy as np

from bninfer.errors import FormatError
from bninfer.formats.networks import genie as drawing
from bninfer.formats.networks import plate
from bninfer.formats.networks.draft import Draft, Family, first_parent_fastest
from bninfer.formats.networks.gates import require_small
from bninfer.formats.networks.markup import (
    CHARACTER,
    DECLARATION,
    attribute,
    one,
    optional,
    optional_text,
    parse,
    text_of,
)
from bninfer.formats.networks.properties import INTERVALS, OURS, properties_of, rising_edges
from bninfer.formats.networks.renaming import Spelling
from bninfer.formats.networks.rows import row_texts
from bninfer.formats.networks.sections import ranges
from bninfer.formats.networks.timeline import Timeline
from bninfer.formats.source import Source, quoted
from bninfer.model.dynamic import DynamicNetwork
from bninfer.model.lags import lagged_name
from bninfer.model.network import Network
from bninfer.model.recipes import noisy_max
from bninfer.model.tables import Recipe
from bninfer.model.utility import Utility, input_names
from bninfer.model.variable import Variable

# To SMILE every character past ASCII is a letter. A space would split a list of parents.
_LETTER = r"[^\s\x00-@\[-`{-\x7f\ufffe\uffff]"
_IDENTIFIER = rf"{_LETTER}(?:{_LETTER}|[0-9_])*"
SPELLING = Spelling(
    f"{CHARACTER}*",
    _IDENTIFIER,
    rf"(?:{_LETTER}|[0-9_])+",
    "spells labels in letters, digits and underscores, and starts a variable with a letter",
    spells=lambda variable: _is_spelt_by_edges(variable),
    holds_gate=lambda variable: _is_noisy_max(variable),
    holds_time=True,
    holds_decisions=True,
)
_LAST_AGRUM_CHECKED = (3, 3)
_KINDS = {"decision": "decision", "utility": "utility", "mau": "utility"} | dict.fromkeys(
    ["cpt", "deterministic", "noisymax"], "chance"
)


def read(source: Source) -> Draft | Timeline:
    root, draft = parse(source)
    genie = root.findall("extensions/genie")
    draft.name = (attribute(genie[0], "name") if genie else "") or attribute(root, "id")
    nodes = one(draft, root, "nodes")
    draft.description = drawing.comment(genie[0]) if genie else ""
    drawn = dict(drawing.properties(genie[0])) if genie else {}
    for node in nodes:
        _declare(draft, node, drawn.get(attribute(node, "id"), {}))
    timeline = plate.timeline_of(root, draft)
    for node in nodes:
        is_gate = node.tag == "noisymax"
        family = draft.family(attribute(node, "id"), plate.parents_of(draft, node), node, is_gate)
        _fill(draft, family, node, genie)
    if timeline is None:
        return draft
    for entry, parents in plate.entries(root, draft):
        _check_kind(draft, entry)
        family = timeline.family(attribute(entry, "id"), parents, entry, entry.tag == "noisymax")
        _fill(timeline.later, family, entry, genie)
    return timeline


def _fill(draft: Draft, family: Family, node: Element, genie: list[Element]) -> None:
    if _KINDS[node.tag] != draft.kinds.get(family.child, "chance"):
        raise draft.fault(node, f"{family.child} is of another kind in the first step.")
    if node.tag == "decision":
        draft.fill(family, None)
    elif node.tag == "utility":
        table = one(draft, node, "utilities")
        draft.fill_utility(family._replace(at=table), draft.numbers(text_of(table), table))
    elif node.tag == "mau":
        draft.fill(family, _weights(draft, family, node))
    elif node.tag == "noisymax":
        draft.fill(family, _noisy_max(draft, family, node))
    elif node.tag == "deterministic":
        results = text_of(one(draft, node, "resultingstates")).split()
        draft.fill(family, draft.certain(results, family))
    elif (numbers := optional(draft, node, "probabilities")) is None or not text_of(numbers):
        draft.fill(family, None)
    else:
        family = family._replace(at=numbers)
        rows = draft.shaped(draft.numbers(text_of(numbers), numbers), family)
        reverse = len(family.parents) > 1 and genie and _is_by_agrum(draft, genie[0])
        draft.fill(family, first_parent_fastest(rows) if reverse else rows)


def _weights(draft: Draft, family: Family, node: Element) -> list[float] | float:
    if not family.parents:
        return 0.0
    listed = optional(draft, node, "weights")
    weights = draft.numbers(text_of(listed), listed).tolist() if listed is not None else []
    is_sum = draft.are_utilities(family.parents) and len(weights) == len(family.parents)
    if not is_sum or optional(draft, node, "expression") is not None:
        cause = f"{family.child} must be a sum of utilities, with one of its <weights> for each."
        raise draft.fault(node, cause)
    return weights


def _check_kind(draft: Draft, node: Element) -> None:
    if node.tag not in _KINDS:
        cause = f"{attribute(node, 'id')} is a node of the kind {quoted(node.tag)}"
        raise draft.fault(node, f"{cause}. These are read: {', '.join(_KINDS)}.")


def _declare(draft: Draft, node: Element, drawn: dict[str, str]) -> None:
    name, states = attribute(node, "id"), [attribute(x, "id") for x in node.findall("state")]
    _check_kind(draft, node)
    edges = optional_text(draft, node, "intervals").split()
    if edges and len(edges) == len(states) + 1:
        states = [state or label for state, label in zip(states, ranges(edges))]
    if not name or not all(states):
        raise draft.fault(node, f"this <{node.tag}> or one of its states has no id.")
    draft.declare(name, states, node, _KINDS[node.tag])
    texts = {attribute(x, "id"): text_of(x) for x in node.findall("property")}
    draft.describe(name, drawn | {key: text for key, text in texts.items() if key in OURS})
    if edges:
        draft.measure(name, edges, are_edges=True)
        if not draft.details[name].intervals:
            cause = f"the intervals of {name} must be {len(states) + 1} numbers, in order."
            raise draft.fault(node, cause)


def _is_by_agrum(draft: Draft, genie: Element) -> bool:
    """aGrUM writes the first parent fastest, against the format. A later one may not."""
    app = re.match(r"aGrUM ([0-9]{1,9})\.([0-9]{1,9})", attribute(genie, "app"))
    if app and (int(app[1]), int(app[2])) > _LAST_AGRUM_CHECKED:
        cause = f"the order of parents that {app[0]} writes is in doubt. Save it as BIF instead."
        raise draft.fault(genie, cause)
    return bool(app)


def _noisy_max(draft: Draft, family: Family, node: Element) -> Recipe:
    """Row `j` of a parent belongs to its state `strengths[j]`; the leak's row comes last.

    That is the direction of `GetOutcomeOfStrength` in SMILE's headers.
    """
    sizes = family.shape[:-1]
    listed, parameters = optional_text(draft, node, "strengths"), one(draft, node, "parameters")
    strengths = draft.numbers(listed, node)
    orders = np.split(strengths, np.cumsum(sizes)[:-1]) if sizes else []
    if not all(np.array_equal(np.sort(o), np.arange(size)) for o, size in zip(orders, sizes)):
        cause = f"the strengths of {family.child} must list each state of each parent once."
        raise draft.fault(node, cause)
    layout = family._replace(shape=(sum(sizes) + 1, family.size), at=parameters)
    rows = draft.shaped(draft.numbers(text_of(parameters), parameters), layout)
    blocks = np.split(rows[:-1], np.cumsum(sizes, dtype=int)[:-1])
    effects = [block[order.argsort()] for block, order in zip(blocks, orders)]
    # GeNIe lists the child's strongest state first.
    return Recipe(lambda v: noisy_max(effects, rows[-1], order=v.states[::-1]).build(v))


def write(network: Network | DynamicNetwork) -> Iterator[str]:
    dynamic = plate.in_order(network) if isinstance(network, DynamicNetwork) else None
    first = network.first if isinstance(network, DynamicNetwork) else network
    kinds = plate.kinds(dynamic) if dynamic else {}
    later: dict[str, Variable | Utility] = {}
    for node in dynamic.transitions() if dynamic else ():
        later[node.name] = dynamic.later.utilities.get(node.name) or dynamic.later[node.name]  # type: ignore[union-attr]
    members: list[Variable | Utility] = [*first.topological_order, *first.utilities.values()]
    # A node is of one kind at every step.
    tags = {member.name: _tag(member, later.get(member.name, member)) for member in members}
    identifier = network.name if re.fullmatch(_IDENTIFIER, network.name) else "Network"
    yield f'{DECLARATION}<smile version="1.0" id="{identifier}" numsamples="10000">\n  <nodes>\n'
    for variable in members:  # GeNIe wants parents first
        name, tag = variable.name, tags[variable.name]
        kind = f' dynamic="{kinds[name]}"' if name in kinds else ""
        parents = input_names(variable)
        yield _element(
            tag, f'id="{name}"{kind}', [*_states(variable), *_body(variable, tag, parents)]
        )
    yield "  </nodes>\n"
    if dynamic:
        yield f'  <dynamic numslices="{dynamic.steps or plate.DEFAULT_STEPS}">\n'
        for name, variable in later.items():
            parents = list(filter(None, map(lagged_name, input_names(variable))))
            yield _element(
                tags[name], f'id="{name}" order="1"', _body(variable, tags[name], parents)
            )
        yield "  </dynamic>\n"
    yield "  <extensions>\n"
    yield from drawing.write(first)
    yield "  </extensions>\n</smile>\n"


def _tag(first: Variable | Utility, later: Variable | Utility) -> str:
    if isinstance(first, Utility) or isinstance(later, Utility):
        if bool(getattr(first, "parts", ())) != bool(getattr(later, "parts", ())):
            raise FormatError(f"XDSL needs {first.name} to be a sum at every step, or at none.")
        return "mau" if getattr(first, "parts", ()) else "utility"
    if first.is_decision:
        return "decision"
    return "noisymax" if _is_noisy_max(first) and _is_noisy_max(later) else "cpt"


def _element(tag: str, attributes: str, lines: Iterable[str]) -> str:
    body = "".join(f"      {line}\n" for line in lines)
    return f"    <{tag} {attributes}>\n{body}    </{tag}>\n"


def _states(variable: Variable | Utility) -> Iterator[str]:
    if isinstance(variable, Utility):
        return
    is_spelt, edges = _is_spelt_by_edges(variable), rising_edges(variable)
    yield from (f'<state id="{"" if is_spelt else state}" />' for state in variable.states)
    if edges:
        yield f"<intervals>{' '.join(edges)}</intervals>"
    for key, text in properties_of(variable).items():
        if key in OURS and not (edges and key == INTERVALS):
            yield f'<property id="{key}">{text}</property>'


def _body(variable: Variable | Utility, tag: str, parents: list[str]) -> Iterator[str]:
    if parents:
        yield f"<parents>{' '.join(parents)}</parents>"
    if isinstance(variable, Utility):
        inner = "weights" if tag == "mau" else "utilities"
        yield f"<{inner}>{row_texts(variable.table.ravel())[0]}</{inner}>"
        return
    if variable.is_decision:
        return
    if tag == "cpt" or not (gate := variable.gate):
        require_small(variable, "XDSL", "Save as .json, which keeps every gate.")
        yield f"<probabilities>{' '.join(row_texts(variable.table))}</probabilities>"
        return
    # The last state of each parent must be one that causes nothing.
    orders = [np.argsort(~effect[:, 1:].any(axis=1), kind="stable") for effect in gate.effects]
    rows = np.vstack([*(effect[order] for effect, order in zip(gate.effects, orders)), gate.leak])
    yield f"<strengths>{' '.join(map(str, np.concatenate(orders)))}</strengths>"
    yield f"<parameters>{' '.join(row_texts(rows[:, ::-1]))}</parameters>"


def _is_spelt_by_edges(variable: Variable) -> bool:
    """Whether the labels are those that intervals without ids are given on reading."""
    return list(variable.states) == ranges(rising_edges(variable))


def _is_noisy_max(variable: Variable) -> bool:
    """GeNIe's gate has its strongest state first, and a state of each parent that does nothing."""
    gate = variable.gate
    if not gate or not gate.effects or gate.outcomes != tuple(reversed(range(variable.size))):
        return False
    return all(not effect[:, 1:].any(axis=1).all() for effect in gate.effects)
