"""XML as a tree of elements. No entity is expanded and no resource opened."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import escape
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from bninfer.errors import FormatError
from bninfer.formats.networks.draft import Draft
from bninfer.formats.source import BYTE_ORDER_MARK, MAX_NESTING, FileTooLargeError, Source, fault

# What XML 1.0 can hold, less the white space that it does not keep as it is.
CHARACTER = r"[^\x00-\x1f\ufffe\uffff]"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
# What must go before parsing: a declaration that an editor's byte-order mark has overruled, the
# upper-case declaration of XMLBIF 0.2, or the space before a proper one.
_BAD_START = rf"{BYTE_ORDER_MARK}\s*+<\?(?i:xml)\s[^>]*>|\s*+<\?XML\s[^>]*>|\s++(?=<\?xml\s)"
_FIRST_CHUNK = 2**16
_OF_ENCODING = [
    expat.errors.codes[message]
    for message in (expat.errors.XML_ERROR_INVALID_TOKEN, expat.errors.XML_ERROR_INCORRECT_ENCODING)
]


@lru_cache(maxsize=256)
def _plain_tag(tag: str) -> str:
    return tag.rpartition(":")[2].lower()


def text_of(element: Element) -> str:
    """Its own text, also that between its children."""
    if len(element):
        return "".join([element.text or "", *(child.tail or "" for child in element)]).strip()
    return (element.text or "").strip()


def attribute(element: Element, name: str) -> str:
    """The value under this name in any letter case, or else empty."""
    for key, value in element.items():
        if key.lower() == name:
            return value
    return ""


def optional(draft: Draft, holder: Element, tag: str) -> Element | None:
    found = holder.findall(tag)
    if len(found) > 1:
        raise draft.fault(found[1], f"<{holder.tag}> has more than one <{tag}>.")
    return found[0] if found else None


def one(draft: Draft, holder: Element, tag: str) -> Element:
    found = optional(draft, holder, tag)
    if found is None:
        raise draft.fault(holder, f"<{holder.tag}> has no <{tag}>.")
    return found


def optional_text(draft: Draft, holder: Element, tag: str) -> str:
    found = optional(draft, holder, tag)
    return "" if found is None else text_of(found)


def escaped(label: object) -> str:
    return escape(str(label), quote=False).replace('"', "&quot;")


def parse(source: Source) -> tuple[Element, Draft]:
    """The root, and a draft whose places are elements. Tags lose their prefix and letter case."""
    content, skipped_lines = _without_bad_start(source)
    parser, builder = expat.ParserCreate(), TreeBuilder()
    document = builder.start("", {})
    parser.buffer_text = True
    parser.specified_attributes = True  # a DTD's defaults could multiply as entities do

    def refuse_entity(name: str, *details: Any) -> None:
        cause = f"the XML entity {name!r} is refused, as entities can expand or open other files."
        raise fault(parser.CurrentLineNumber + skipped_lines, cause)

    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        for chunk in _chunks(content):
            parser.Parse(chunk)
            if _is_too_deep(document):  # It is refused below, and the rest need not be built.
                break
        else:
            parser.Parse(content[:0], True)
    except expat.ExpatError as error:
        cause = f"the XML is broken: {expat.ErrorString(error.code)}."
        if not source.content.isascii() and error.code in _OF_ENCODING:
            cause += " If it is not in the encoding that it declares, give encoding=."
        raise fault(error.lineno + skipped_lines, cause) from None
    except (LookupError, ValueError) as error:
        if isinstance(error, FormatError):
            raise
        raise fault(1, f"its encoding cannot be read ({error}). Name it with encoding=.") from None
    root = document[0]
    parser.EntityDeclHandler = parser.SkippedEntityHandler = None  # a cycle would keep the tree
    draft, level = Draft(lambda element: _line_of(element, root, content) + skipped_lines), [root]
    for _ in range(MAX_NESTING):
        for element in level:
            element.tag = _plain_tag(element.tag)
        if not (level := [child for element in filter(len, level) for child in element]):
            return root, draft
    raise draft.fault(level[0], f"elements nest over {MAX_NESTING} deep.", FileTooLargeError)


def _line_of(element: Element, root: Element, content: str | bytes) -> int:
    """Only an error needs a line, so the document is read again for it."""
    parser, number = expat.ParserCreate(), list(root.iter()).index(element)
    lines: list[int] = []
    parser.specified_attributes = True
    parser.StartElementHandler = lambda *_: lines.append(parser.CurrentLineNumber)
    for chunk in _chunks(content):
        parser.Parse(chunk)
        if len(lines) > number:
            break
    else:
        parser.Parse(content[:0], True)
    return lines[number]


def _chunks(content: str | bytes) -> Iterator[str | bytes]:
    """They grow, since expat reads a tag again for each chunk that it spans."""
    start, size = 0, _FIRST_CHUNK
    while start < len(content):
        yield content[start : start + size]
        start, size = start + size, 2 * size


def _is_too_deep(element: Element) -> bool:
    """Whether the elements that are still open may nest past the limit."""
    for _ in range(MAX_NESTING + 1):
        if not len(element):
            return False
        element = element[-1]
    return True


def _without_bad_start(source: Source) -> tuple[str | bytes, int]:
    bad = re.match(_BAD_START, source.head)
    return (source.content[bad.end() :], bad[0].count("\n")) if bad else (source.content, 0)
