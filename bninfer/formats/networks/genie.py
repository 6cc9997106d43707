"""The part of an XDSL file that GeNIe draws from: titles, comments and positions."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from bninfer.formats.networks.markup import attribute, escaped, text_of
from bninfer.formats.networks.properties import finite_numbers
from bninfer.model.network import Network
from bninfer.model.utility import Utility, input_names
from bninfer.model.variable import Variable

_HALF_WIDTH, _HALF_HEIGHT = 50, 25
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")  # which XML cannot hold


def comment(element: Element) -> str:
    """GeNIe writes a line break as a backslash and an n."""
    text = "\n".join(text_of(found) for found in element.findall("comment"))
    return re.sub(r"\\([n\\])", lambda found: "\n" if found[1] == "n" else "\\", text)


def properties(holder: Element) -> Iterator[tuple[str, dict[str, str]]]:
    """The details of each node, also of those in submodels."""
    for submodel in holder.findall("submodel"):
        yield from properties(submodel)
    for node in holder.findall("node"):
        texts = {child.tag: text_of(child) for child in node}
        found = {"title": texts.get("name", "")}
        if "comment" in texts:
            found["description"] = comment(node)
        if len(box := finite_numbers(texts.get("position", ""))) == 4:
            found["position"] = f"{(box[0] + box[2]) // 2} {(box[1] + box[3]) // 2}"
        yield attribute(node, "id"), found


def write(network: Network) -> Iterator[str]:
    yield f'    <genie version="1.0" app="bninfer" name="{escaped(network.name)}">\n'
    yield _comment(network.description, "      ")
    centres = _centres(network)
    for variable in _members(network):
        x, y = centres[variable.name]
        box = f"{x - _HALF_WIDTH} {y - _HALF_HEIGHT} {x + _HALF_WIDTH} {y + _HALF_HEIGHT}"
        yield f'      <node id="{variable.name}">\n'
        yield f"        <name>{_text(variable.title or variable.name)}</name>\n"
        yield '        <interior color="e5f6f7" />\n        <outline color="000080" />\n'
        yield '        <font color="000000" name="Arial" size="8" />\n'
        yield f"        <position>{box}</position>\n"
        yield f"{_comment(variable.description, '        ')}      </node>\n"
    yield "    </genie>\n"


def _members(network: Network) -> list[Variable | Utility]:
    return [*network.topological_order, *network.utilities.values()]


def _text(text: str) -> str:
    return escaped(_CONTROL.sub(" ", text))


def _comment(text: str, indent: str) -> str:
    text = text.replace("\\", "\\\\").replace("\n", "\\n")
    return f"{indent}<comment>{_text(text)}</comment>\n" if text else ""


def _centres(network: Network) -> dict[str, tuple[int, int]]:
    """Positions moved on to GeNIe's sheet. Nodes without one go in rows below, parents first."""
    placed = {v.name: v.position for v in _members(network) if v.position}
    left, top = (min([0, *(position[axis] for position in placed.values())]) for axis in (0, 1))
    left, top = left and left - _HALF_WIDTH, top and top - _HALF_HEIGHT
    centres = {name: (round(x - left), round(y - top)) for name, (x, y) in placed.items()}
    start = max((y + 100 for _, y in centres.values()), default=45)
    depths: dict[str, int] = {}
    widths: dict[int, int] = {}
    for variable in _members(network):
        if variable.name not in placed:
            depth = max((depths.get(name, -1) + 1 for name in input_names(variable)), default=0)
            depths[variable.name] = depth
            widths[depth] = widths.get(depth, -1) + 1
            centres[variable.name] = 70 + 130 * widths[depth], start + 100 * depth
    return centres
