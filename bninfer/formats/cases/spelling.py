"""How labels are spelt in spreadsheets."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from bninfer.labels import folded

# What a spreadsheet would run as a formula, or a reader would trim. An apostrophe shields it.
_NEEDS_SHIELD = re.compile(r"'*([=+\-@\s\ufeff＝＋－＠]|$)")
# Every separator that a spreadsheet might split at, so that no formula can start inside a cell.
NEEDS_QUOTES = re.compile(r'[,;\t|"\r\n]')
_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)
# With three digits after it, the comma may as well part the thousands.
_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d+,(?!\d{3}$)\d+)([eE][-+]?\d+)?")
POINT_OR_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_EMPTY_MARKS = re.compile(r"na|#?n/a|<na>|nan|null|\?|\*")
# A longer run of digits is a code. Natural order pads numbers to this width.
MOST_DIGITS = 30


def shielded(text: str) -> str:
    """Text that a spreadsheet shows as it is, and that `unshielded` turns back."""
    return f"'{text}" if _NEEDS_SHIELD.match(text) and not _NUMBER.fullmatch(text) else text


def are_plain(labels: Sequence[Any]) -> bool:
    """Whether all are texts that surely need neither quotes nor a shield, as identifiers are."""
    if set(map(type, labels)) != {str} or NEEDS_QUOTES.search("".join(labels)):
        return False
    starts = {label[:1] for label in labels}
    return not any(map(_NEEDS_SHIELD.match, starts)) or all(map(_NUMBER.fullmatch, labels))


def unshielded(text: str) -> str:
    return text[1:] if text.startswith("'") and _NEEDS_SHIELD.match(text, 1) else text


def is_blank(label: object) -> bool:
    return isinstance(label, str) and not label.strip()


def looks_empty(label: object) -> bool:
    """Whether this is how R, Excel, Weka or Netica writes an empty cell."""
    return bool(_EMPTY_MARKS.fullmatch(folded(label)))


def readings(label: object) -> Iterator[object]:
    """What a cell may mean, likeliest first."""
    if not isinstance(label, str):
        yield label
    elif not is_blank(label):
        yield unshielded(label)
        yield label
        if _DECIMAL_COMMA.fullmatch(label.strip()):
            yield label.replace(",", ".")


def as_number(label: Any) -> int | float | None:
    """The number that a label spells, an int if it is whole. A code such as 007 spells none."""
    if isinstance(label, str):
        text = label.strip()
        if _DECIMAL_COMMA.fullmatch(text):
            text = text.replace(",", ".")
        if len(text) > MOST_DIGITS or not _NUMBER.fullmatch(text):
            return None
        label = int(text) if text.lstrip("+-").isdigit() else float(text)
    if isinstance(label, bool) or not isinstance(label, int | float) or not math.isfinite(label):
        return None
    return int(label) if label == int(label) and abs(label) < 2**53 else label


def doubtful_points(labels: Sequence[Any]) -> list[int]:
    """Where a column's point may part the thousands, as in 1.200, and no other shows otherwise."""
    pointed = [index for index, label in enumerate(labels) if "." in str(label)]
    in_doubt = all(POINT_OR_THOUSANDS.fullmatch(labels[index].strip()) for index in pointed)
    return pointed if in_doubt else []
