"""From rows of text, as a text file or a worksheet holds them, to a header and coded columns."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, cycle, islice
from operator import getitem
from typing import NamedTuple

import numpy as np

from bninfer.arrays import Array
from bninfer.errors import FormatError
from bninfer.formats.cases.columns import Column
from bninfer.formats.cases.distinct import CodedRows
from bninfer.formats.cases.names import headings
from bninfer.formats.cases.sheet import Sheet
from bninfer.formats.cases.spelling import is_blank, unshielded
from bninfer.labels import folded

# A file is read as a stream, so only this many rows are held while its header is sought.
MOST_ROWS_ABOVE_HEADER = 100
NO_HEADER = "it has no header. Its first row should name the variables."
# Cells are Python strings until they are coded, so few are held at once.
_CELLS_AT_ONCE = 2**14
_ROWS_AT_ONCE = 256  # Many more would set off the garbage collector, which then takes the time.

Row = list[str]
Batch = tuple[Sequence[int], Sequence[Row]]  # some rows, after their numbers


class Reading(NamedTuple):
    """What a caller wants of a file.

    `names` help to find the header. A part has about `most_cells`, counting those that the caller
    will have `added` to each row. Where `rows_are_steps` of time, the empty ones count too.
    """

    names: Sequence[str]
    most_cells: float = np.inf
    added: int = 0
    rows_are_steps: bool = False

    def most_rows(self, width: int) -> float:
        return max(self.most_cells / (width + self.added), 1)


class Header(NamedTuple):
    """A header row, how many variables it names, and the filled rows that were seen below it."""

    rows_above: int
    titles: Row
    named: int
    below: list[Row]


def find_header(head: Sequence[Row], names: Sequence[str]) -> Header | None:
    """The first row that names the most variables and is not as short as a title."""
    known = set(map(folded, headings(names)))
    rows = {number: row for number, row in enumerate(head) if reach(row)}
    if not rows:
        return None
    named = {n: len(known & {folded(unshielded(x)) for x in set(row)}) for n, row in rows.items()}
    longest = max(map(reach, rows.values()))
    best = max(rows, key=lambda n: (named[n], 2 * reach(rows[n]) > longest))
    return Header(best, rows[best], named[best], [row for n, row in rows.items() if n > best])


def reach(row: Row) -> int:
    """How many cells a row has, without the empty ones at its end."""
    return next((n for n in range(len(row), 0, -1) if row[n - 1].strip()), 0)


def batch_rows(width: int, is_coded: bool = False) -> int:
    rows = _CELLS_AT_ONCE // width + 1
    return rows if is_coded else min(rows, _ROWS_AT_ONCE)


def batched(rows: Iterator[tuple[int, Row]], width: int) -> Iterator[Batch]:
    while batch := list(islice(rows, batch_rows(width))):
        numbers, cells = zip(*batch)
        yield numbers, cells


def sheets(titles: Row, rows: Iterable[Batch], reading: Reading) -> Iterator[Sheet]:
    """The numbered rows under a header, all of its width, in one or more parts."""
    exact = set(reading.names)
    titles = [unshielded(x if unshielded(x) in exact else x.strip()) for x in titles]
    cases = iter(rows) if reading.rows_are_steps else _without_empty_end(rows)
    most_rows = reading.most_rows(len(titles))
    cases, kept = _cut(cases, most_rows), None
    while True:
        labels, codes, numbers = _code(cases, len(titles), most_rows)
        # A column without a title holds row labels or notes, unless it is an empty margin.
        used = [p for p, title in enumerate(titles) if title or not all(map(is_blank, labels[p]))]
        kept = kept or used
        if late := set(used).difference(kept):
            raise FormatError(f"column {min(late) + 1} has cells but no name. Give it one.")
        columns = [Column(np.ascontiguousarray(codes[p]), labels[p]) for p in kept]
        yield Sheet([titles[position] for position in kept], columns.__getitem__, numbers)
        if len(numbers) < most_rows:
            return


def _without_empty_end(batches: Iterable[Batch]) -> Iterator[Batch]:
    """A row of empty cells is a case only if a filled one comes after it."""
    waiting: list[Sequence[int]] = []
    for numbers, rows in batches:
        filled = next((n for n in range(len(rows), 0, -1) if reach(rows[n - 1])), 0)
        if filled:
            yield from ((earlier, [[""] * len(rows[0])] * len(earlier)) for earlier in waiting)
            yield numbers[:filled], rows[:filled]
            waiting = []
        if filled < len(rows):
            waiting.append(numbers[filled:])


def _cut(batches: Iterable[Batch], most_rows: float) -> Iterator[Batch]:
    """The batches, split wherever a part ends."""
    room = most_rows
    for numbers, rows in batches:
        while len(rows) >= room:
            end, room = math.ceil(room), most_rows
            yield numbers[:end], rows[:end]
            numbers, rows = numbers[end:], rows[end:]
        if rows:
            room -= len(rows)
            yield numbers, rows


def _code(
    batches: Iterator[Batch], width: int, most_rows: float
) -> tuple[list[list[str]], Array, Array]:
    """Each column's labels, `codes[column, row]`, and the rows' numbers."""
    seen = [defaultdict(count().__next__, {"": -1}) for _ in range(width)]
    parts, numbers, total = [np.empty((width, 0), np.int8)], [np.empty(0, np.int64)], 0
    while total < most_rows and (batch := next(batches, None)):
        row_numbers, cells = batch
        if isinstance(cells, CodedRows):
            codes = cells.codes(seen)
        else:
            codes = np.fromiter(map(getitem, cycle(seen), chain.from_iterable(cells)), np.int32)
        parts.append(codes.reshape(-1, width).T.astype(np.min_scalar_type(-2 - codes.max())))
        numbers.append(np.fromiter(row_numbers, np.int64))
        total += len(cells)
    labels = [list(islice(column, 1, None)) for column in seen]
    return labels, np.concatenate(parts, axis=1), np.concatenate(numbers)
