"""CSV in UTF-8 whose names and states stay text in a spreadsheet."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from bninfer.arrays import Array, offsets
from bninfer.formats.cases.columns import Column
from bninfer.formats.cases.spelling import NEEDS_QUOTES, are_plain, shielded
from bninfer.formats.cases.text import SLACK, join_cells, words_of
from bninfer.jit.interpret import sized

# Up to this many bytes a cell, spare room is cheaper than counting the exact length.
_SHORT_CELL = 32


def header_line(names: Iterable[object], separator: str = ",") -> bytes:
    return (separator.join("" if name == "" else _cell(name) for name in names) + "\n").encode()


def numbers_column(values: Array) -> Column:
    """Numbers with all their digits. NaN is an empty cell."""
    codes = np.where(np.isnan(values), -1, np.arange(len(values), dtype=np.int32))
    return Column(codes, cast(Any, np.ascontiguousarray(values)))


def lines(columns: Sequence[Column], separator: str = ",") -> memoryview:
    """The rows of some columns. Each label is formatted once, however often it occurs."""
    texts, lengths, size = [], [], SLACK
    for position, column in enumerate(columns, 1):
        end = separator if position < len(columns) else "\n"
        text, sizes = _pieces(column.labels, end)
        texts.append(text)
        lengths.append(sizes)
        size += _room(column, sizes)
    firsts = offsets(len(column.labels) + 1 for column in columns) + 1
    codes = np.stack([column.codes for column in columns], dtype=np.int32)
    starts = np.concatenate([[0], *lengths]).cumsum().astype(np.uint64)
    pieces, out = words_of(b"".join([*texts, bytes(SLACK)])), np.empty(size, np.uint8)
    length = sized(join_cells, 4 * codes.size)(codes, firsts, starts, pieces, words_of(out))
    return out[:length].data


def _room(column: Column, lengths: Array) -> int:
    """Enough bytes for a column, counted exactly only where a long label makes that matter."""
    if lengths.max() <= _SHORT_CELL:
        return int(lengths.max()) * len(column.codes)
    return int(np.roll(lengths, -1).take(column.codes).sum())


def _pieces(labels: Any, end: str) -> tuple[bytes, Array]:
    """An empty cell and then each label's, all followed by `end`; and how many bytes each takes."""
    if isinstance(labels, np.ndarray) and len(labels):
        text = b",%b," % _digits(labels)
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(","))
        return text if end == "," else text.replace(b",", end.encode()), np.diff(ends, prepend=-1)
    cells = ["", *(labels if are_plain(labels) else map(_cell, labels))]
    text = (joined := end.join(cells) + end).encode()
    spelt = cells if joined.isascii() else map(str.encode, cells)
    return text, np.fromiter(map(len, spelt), np.int64, len(cells)) + 1


def _digits(values: Array) -> bytes:
    """The shortest decimals that read back the same, between commas. `repr` is far slower."""
    import orjson

    text = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    others = values[~np.isfinite(values)].tolist()  # JSON has null for these.
    return text.replace(b"null", b"%r") % tuple(others) if others else text


def _cell(label: object) -> str:
    if isinstance(label, int | float):
        return str(label)
    text = shielded(str(label))
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
