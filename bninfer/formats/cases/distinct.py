"""Splitting many lines into cells at once, so that Python sees a repeated cell only once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from operator import getitem
from typing import Any

import numpy as np

from bninfer.arrays import Array, Ints
from bninfer.formats.cases.strings import KEY_BYTES, MASKS, MULTIPLIER
from bninfer.formats.cases.text import words_of

_SLOT_BITS = 14
_MOST_DISTINCT = 1 / 3  # of the cells; with more, reading every one takes no longer
_LINE_END = ord("\n")


@dataclass(frozen=True)
class CodedRows(Sequence[list[str]]):
    """Rows whose cells are `texts[which[row, column]]`. Text `t` is of the column `columns[t]`."""

    texts: list[str]
    columns: list[int]
    which: Ints

    def __len__(self) -> int:
        return len(self.which)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return replace(self, which=self.which[rows])
        return [self.texts[text] for text in self.which[rows].tolist()]

    def codes(self, by_column: Sequence[Mapping[str, int]]) -> Array:
        """Each cell's code. Only the texts that occur in these rows are looked up."""
        occurs = np.bincount(self.which.ravel(), minlength=len(self.texts)) > 0
        wanted, found = occurs.tolist(), np.zeros(len(occurs), np.int32)
        tables = map(by_column.__getitem__, compress(self.columns, wanted))
        found[occurs] = np.fromiter(map(getitem, tables, compress(self.texts, wanted)), np.int32)
        return found.take(self.which)


def split_rows(
    text: str,
    shape: tuple[int, int],
    separator: str,
    read: Callable[[list[str]], Iterable[list[str]]],
) -> CodedRows | None:
    """The cells of some lines, or `None` unless most repeat and every separator ends one.

    `read` parses lines. It is given one line of the cells that differ, still in their quotes.
    """
    (count, width), mark = shape, ord(separator)
    text = text.replace("\r\n", "\n") if "\r" in text else text
    content = text.encode(errors="surrogatepass") + bytes(KEY_BYTES)
    letters = np.frombuffer(content, np.uint8)[:-KEY_BYTES]
    ends = np.flatnonzero((letters == mark) | (letters == _LINE_END)) + 1
    if len(ends) != count * width or (letters[ends[width - 1 :: width] - 1] != _LINE_END).any():
        return None
    spans, columns = np.diff(ends, prepend=0), np.tile(np.arange(width), count)
    examples = _examples(words_of(content), ends - spans, spans, columns)
    (places,) = (examples == np.arange(len(ends))).nonzero()
    if len(places) > _MOST_DISTINCT * len(ends):
        return None
    shifts = np.repeat(ends[places] - spans[places].cumsum(), spans[places])
    line = letters[shifts + np.arange(len(shifts))][:-1].tobytes().decode(errors="surrogatepass")
    (texts,) = read([line.replace("\n", separator)])
    if len(texts) != len(places):  # Some quotes hold a separator or a line end.
        return None
    numbers = np.empty(len(ends), np.int64)
    numbers[places] = np.arange(len(places))
    return CodedRows(texts, columns[places].tolist(), numbers.take(examples).reshape(shape))


def _examples(words: Array, starts: Ints, spans: Ints, columns: Ints) -> Ints:
    """For each cell, an earlier one of its column with the same bytes, or else itself.

    A long cell is its own example, and so is one whose slot in the hash table another has taken.
    """
    cells = np.arange(len(starts))
    heads = words[starts] & MASKS.take(spans, mode="clip")
    tails = words[starts + 8] & MASKS.take(spans - 8, mode="clip")
    keys = (heads + tails * MULTIPLIER + columns.view(np.uint64)) * MULTIPLIER
    slots = (keys >> np.uint64(64 - _SLOT_BITS)).view(np.int64)
    table = np.full(2**_SLOT_BITS, len(cells))
    np.minimum.at(table, slots, cells)
    first = table.take(slots)
    # A cell's bytes include its end, so equal words leave no doubt about its length.
    is_same = (heads.take(first) == heads) & (tails.take(first) == tails) & (spans <= KEY_BYTES)
    return np.where(is_same & (columns.take(first) == columns), first, cells)
