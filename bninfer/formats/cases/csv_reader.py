"""Tables in text: CSV as spreadsheets save it, R's `write.table`, and Netica's case files."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from bninfer.errors import FormatError
from bninfer.formats.cases.distinct import CodedRows, split_rows
from bninfer.formats.cases.grid import (
    MOST_ROWS_ABOVE_HEADER,
    NO_HEADER,
    Batch,
    Header,
    Reading,
    Row,
    batch_rows,
    batched,
    find_header,
    reach,
    sheets,
)
from bninfer.formats.cases.sheet import NETICA_WEIGHTS, Sheet

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = ",;\t|"
BLANKS = " "  # As a separator, this stands for any run of spaces and tabs.
_FENCE = "```"  # It closes a table that was pasted from Markdown.
_QUOTED_COMMENT_OR_TAB = re.compile(r'("[^"]*")|(?<!\S)//.*|/\*.*?\*/|\t')
_BRACKETED = r'~?\{[^{}"]*\}|[\[(][-+.#\w ]+,[-+.#\w ]+[\])]'


class _Layout(NamedTuple):
    """A way to read a file, and the share of its first rows that then fit under the header."""

    separator: str
    header: Header
    has_row_names: bool
    fit: float

    @property
    def merit(self) -> tuple[float, ...]:
        width = len(self.header.titles)
        return self.header.named, width > 1, self.fit, width


def text_sheets(lines: Iterator[str], reading: Reading, separator: str | None) -> Iterator[Sheet]:
    head = [next(lines, "").removeprefix("\ufeff"), *islice(lines, MOST_ROWS_ABOVE_HEADER + 1)]
    if "\0" in head[0]:
        raise FormatError(
            "it is not text, a workbook or Parquet. If it is UTF-16 text, give the option "
            "encoding, such as utf-16-le."
        )
    layout = _find_layout(head, reading.names, separator)
    titles = [""] * layout.has_row_names + layout.header.titles
    # Where commas do not separate the cells they may be the decimal mark, but not for Netica.
    decimal_comma = layout.separator not in (",", BLANKS) and NETICA_WEIGHTS not in titles
    # In a single column, a blank line is how most programs write a step with no observation.
    keeps_blanks = reading.rows_are_steps and len(titles) == 1
    rows = _batches(chain(head, lines), layout, len(titles), keeps_blanks)
    for sheet in sheets(titles, rows, reading):
        yield replace(sheet, decimal_comma=decimal_comma)


def _find_layout(head: list[str], names: Sequence[str], separator: str | None) -> _Layout:
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise FormatError(f"the separator must be one character, not {separator!r}.")
    layouts = [_layout_under(head, names, choice) for choice in separator or SEPARATORS]
    best = max(filter(None, layouts), key=lambda layout: layout.merit, default=None)
    if best is None:
        raise FormatError(NO_HEADER)
    if separator is None and (blanks := _layout_under(head, names, BLANKS)):
        # Spaces also stand inside cells, so they separate only where nothing else does as well.
        if blanks.header.named > best.header.named and blanks.fit > 0.5:
            return blanks
        is_open = best.separator == "\t" or len(best.header.titles) == 1
        if is_open and blanks.fit > 0.5 and blanks.merit[:3] > best.merit[:3]:
            return blanks
    return best


def _layout_under(head: list[str], names: Sequence[str], separator: str) -> _Layout | None:
    try:
        rows = list(_reader(head, separator, strict=False))
    except csv.Error as error:
        raise FormatError(f"{error}. Check its double quotes.") from None
    if (header := find_header(rows, names)) is None:
        return None
    if _has_row_names(header, separator, is_quoted=head[-1].startswith('"')):
        # Unquoted, they may as well be a run of tabs, which `BLANKS` would read.
        has_runs = not all(row[1].strip() for row in header.below) and '"' not in head[-1]
        return _Layout(separator, header, True, 0.9 if has_runs else 1.0)
    width = len(header.titles)
    untitled = [p for p in range(1, width) if not header.titles[p].strip()]
    fits = [len(row) == width and not any(row[p] for p in untitled) for row in header.below]
    return _Layout(separator, header, False, sum(fits) / len(fits) if fits else 1.0)


def _has_row_names(header: Header, separator: str, is_quoted: bool) -> bool:
    """Whether, as R writes it, each row starts with a name of its own that has no title above."""
    rows, width = header.below, len(header.titles) + 1
    # A decimal comma or a space in each row would make it one cell too long as well.
    if separator in (",", BLANKS) and not is_quoted and not _count_up(rows):
        return False
    return (
        all(len(row) == width for row in rows)
        and any(reach(row) == width for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _count_up(rows: list[Row]) -> bool:
    return len(rows) > 1 and all(row[0] == str(number) for number, row in enumerate(rows, 1))


def _reader(lines: Iterable[str], separator: str, strict: bool, brackets: bool = True) -> Reader:
    if separator == BLANKS:
        lines = map(_with_single_kind_of_blank, lines)
    if brackets and separator in (",", BLANKS):
        lines = _with_brackets_quoted(lines, separator)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _with_brackets_quoted(lines: Iterable[str], separator: str) -> Iterator[str]:
    """Netica leaves cells such as `{a 0.8, b 0.2}` and `[2, 5]` without quotes."""
    cell = re.compile(rf'"[^"]*"|(?<![^{separator}]) *({_BRACKETED})(?= *(?:[{separator}\r\n]|$))')
    is_in_quotes = False
    for line in lines:
        if not is_in_quotes and _has_brackets(line):
            line = cell.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], line)
        if '"' in line:
            is_in_quotes ^= line.count('"') % 2 == 1
        yield line


def _has_brackets(text: str) -> bool:
    return "{" in text or "]" in text or "[" in text


def _with_single_kind_of_blank(line: str) -> str:
    """A line with spaces for its tabs and for Netica's comments, and none at its ends."""
    return _QUOTED_COMMENT_OR_TAB.sub(lambda found: found[1] or " ", line).strip() + "\n"


def _batches(
    lines: Iterator[str], layout: _Layout, width: int, keeps_blanks: bool
) -> Iterator[Batch]:
    """The rows under the header, at one width, with their spreadsheet numbers."""
    number, line, first = 0, "", layout.header.rows_above + 2
    # Coded rows make few objects, so they come in longer batches, for as long as the file suits.
    is_coded = layout.separator != BLANKS and layout.separator.isascii()
    while block := list(islice(lines, batch_rows(width, is_coded and number >= first))):
        rows = _regular_rows(block, layout.separator, width, is_coded) if number >= first else None
        is_coded &= number < first or isinstance(rows, CodedRows)
        if rows:
            yield range(number + 1, number + len(rows) + 1), rows
            number += len(rows)
            continue
        # A quoted cell may run on past the block's last line.
        reader = _reader((line := each for each in chain(block, lines)), layout.separator, True)
        kept = []
        try:
            while reader.line_num < len(block):
                row, number = next(reader), number + 1
                # A blank line is nothing, but `""` is a row with one empty cell.
                is_nothing = len(row) < 2 and (not row or line.isspace() or line.strip() == _FENCE)
                if keeps_blanks and line.isspace():
                    is_nothing, row = False, [""]
                if is_nothing or number < first or (number == first and _is_rule(line)):
                    continue
                if len(row) != width:
                    if len(row) == 1 and line.startswith("# "):  # A comment.
                        continue
                    _check_length(number, reach(row), width, layout.separator)
                    row = (row + [""] * width)[:width]  # Excel may leave out empty cells at the end
                kept.append((number, row))
        except csv.Error as error:
            raise FormatError(f"row {number + 1}: {error}. Check its double quotes.") from None
        yield from batched(iter(kept), width)


def _regular_rows(
    block: list[str], separator: str, width: int, is_coded: bool
) -> Sequence[Row] | None:
    """The rows of some lines, if none of them needs a closer look."""
    text = "".join(block)
    if width == 1 and (_FENCE in text or any(map(str.isspace, block))):
        return None
    read = partial(_reader, separator=separator, strict=True, brackets=_has_brackets(text))
    if is_coded and not _has_brackets(text):
        with suppress(csv.Error):
            if coded := split_rows(text, (len(block), width), separator, read):
                return coded
    try:
        rows = list(read(block))
    except csv.Error:
        return None
    return rows if set(map(len, rows)) == {width} else None


def _is_rule(line: str) -> bool:
    """Whether this is what Markdown draws under a header."""
    return "|" in line and "--" in line and not line.strip("-:| \r\n")


def _check_length(number: int, length: int, width: int, separator: str) -> None:
    fault = f"row {number} has {length} cells, and the header {width}."
    if length > width:
        raise FormatError(f"{fault} Put a state that holds {separator!r} in double quotes.")
    if separator == BLANKS:
        raise FormatError(f"{fault} Where blanks separate the cells, write * for an empty one.")
