"""Reading a table of cases, in whatever form it comes."""

from __future__ import annotations

import io
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from bninfer.errors import FormatError, QueryError
from bninfer.formats.cases import frames, workbook
from bninfer.formats.cases.coding import canonical
from bninfer.formats.cases.columns import Column
from bninfer.formats.cases.csv_reader import text_sheets
from bninfer.formats.cases.grid import Reading
from bninfer.formats.cases.names import Names
from bninfer.formats.cases.sheet import Sheet
from bninfer.formats.cases.totals import refuse_total
from bninfer.formats.decoding import Decoder
from bninfer.formats.source import name_of, naming
from bninfer.labels import listed
from bninfer.model.dynamic import DynamicNetwork
from bninfer.model.network import Network, checked_network

if TYPE_CHECKING:
    import pandas as pd


class Dialect(TypedDict, total=False):
    """How a table is written. All but `missing` are found unless they are given."""

    separator: str | None
    encoding: str | None
    sheet: str | None
    missing: Iterable[str] | str


def read_cases(
    file: Any,
    network: Network | DynamicNetwork | None = None,
    *,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: Iterable[str] | str = (),
    ignore: Iterable[str] | str = (),
) -> pd.DataFrame:
    """A text file, workbook or Parquet file, as people save it, as a DataFrame of categoricals.

    With a `network`, its variables' columns get their names and states. Other columns get the
    states that occur, unless they hold measurements or identifiers. A first column without a name
    is the index. `missing` lists texts that stand for an empty cell, and `ignore` columns to leave
    out.

    >>> from io import StringIO
    >>> from bninfer import load
    >>> file = StringIO("My garden\\n\\nrain; WETGRASS\\nTRUE;true\\n;False\\n")
    >>> read_cases(file, load("sprinkler"))
       Rain WetGrass
    0  True     True
    1   NaN    False
    """
    import pandas as pd

    rows_are_steps = isinstance(network, DynamicNetwork)
    if isinstance(network, DynamicNetwork):
        network = network.first
    variables = () if network is None else checked_network(network, "read_cases").variables
    names = Names(variables)
    dialect = Dialect(separator=separator, encoding=encoding, sheet=sheet, missing=missing)
    table = sheet_of(file, names, rows_are_steps, **dialect)
    positions = table.match(names, ignore) if names else {}
    refuse_total(table, positions.values())
    known = {position: variables[index] for index, position in positions.items()}
    ignored = table.positions(ignore)
    columns: dict[Any, Any] = {}
    for position, title in enumerate(table.names):
        if position in known:
            title, column = known[position].name, canonical(table, position, known[position])
        elif position in ignored or (position == 0 and table.has_row_labels):
            continue
        else:
            table.passed_on([title])
            title, column = title if title != "" else f"Unnamed: {position}", _own(table, position)
        if title in columns:
            raise table.error(f"Two columns are called {title!r}. Rename one.")
        if column.declared:
            columns[title] = pd.Categorical.from_codes(column.codes, pd.Index(column.labels))
        else:
            columns[title] = column.values()
    return pd.DataFrame(columns, index=table.index(), copy=False)


def _own(table: Sheet, position: int) -> Column:
    """A column that is no variable's, as categories only if `fit` would take it for states."""
    column = table.column(position)
    try:
        return column if column.declared else table.inferred(column)
    except QueryError:
        return table.numbers(position) or table.verbatim(position)


def sheet_of(
    data: Any, names: Sequence[str], rows_are_steps: bool = False, **dialect: Unpack[Dialect]
) -> Sheet:
    """All of a table or a file, whose header should hold some of `names`."""
    if isinstance(data, Sheet):
        return data
    if isinstance(data, str | os.PathLike) or callable(getattr(data, "read", None)):
        reading = Reading(names, rows_are_steps=rows_are_steps)
        with closing(read_sheets(data, reading, **dialect)) as parts:
            return next(parts)
    if given := [x for x in ("separator", "encoding", "sheet") if dialect.get(x) is not None]:
        raise QueryError(f"{given[0]}= is for a file, and these cases have been read already.")
    return _emptied(Sheet.of(frames.frame_of(data, names), names), dialect)


def read_sheets(
    file: Any, reading: Reading, **dialect: Unpack[Dialect]
) -> Generator[Sheet, None, None]:
    """A path or an open file in one or more parts. Close it if you stop early."""
    import zlib

    decoder = Decoder(dialect.get("encoding"))
    with naming(file), ExitStack() as stack:
        try:
            if isinstance(file, str | os.PathLike) and os.path.isdir(file):
                parts = frames.folder_sheets(file, reading)
            else:
                parts = _parts(_opened(file, stack), reading, decoder, dialect)
            for sheet in parts:
                yield _emptied(replace(sheet, file=name_of(file), doubt=decoder.doubt), dialect)
        except FormatError:
            raise
        except (ValueError, EOFError, zlib.error) as error:  # It is closed, or damaged.
            raise FormatError(f"{error}.") from None


def _opened(file: Any, stack: ExitStack) -> Any:
    """A text stream, or a binary one that is unpacked and can `peek`."""
    import gzip

    if isinstance(file, str | os.PathLike):
        stream = stack.enter_context(open(file, "rb"))  # noqa: SIM115
    elif isinstance(file.read(0), str):
        return file
    else:
        stream = io.BufferedReader(file)
        stack.callback(lambda: file.closed or stream.detach())  # The caller's file stays open.
    return gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream


def _parts(stream: Any, reading: Reading, decoder: Decoder, dialect: Dialect) -> Iterator[Sheet]:
    """The content tells the format, since standard input has no name to go by."""
    start = stream.peek(5) if hasattr(stream, "peek") else b""
    if start.startswith(workbook.SIGNATURES):
        return workbook.workbook_sheets(io.BytesIO(stream.read()), reading, dialect.get("sheet"))
    if dialect.get("sheet") is not None:
        raise FormatError("it is not a workbook, so leave the option sheet out.")
    if start.startswith(frames.PARQUET_SIGNATURE):
        seekable = stream if stream.seekable() else io.BytesIO(stream.read())
        return frames.parquet_sheets(seekable, reading)
    return text_sheets(decoder.lines(stream), reading, dialect.get("separator"))


def _emptied(sheet: Sheet, dialect: Dialect) -> Sheet:
    marks = set(map(str, listed(dialect.get("missing"))))
    if not marks:
        return sheet
    return replace(sheet, column=lambda p: sheet.column(p).without(marks), frame=None)
