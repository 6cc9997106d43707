"""A table of cases, from a frame or a file, and its coding as a network's states."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.errors import BninferError, FormatError, QueryError
from bninfer.formats.cases.columns import Column
from bninfer.formats.cases.names import headings, titles_of
from bninfer.formats.cases.spelling import as_number, doubtful_points, is_blank, looks_empty
from bninfer.formats.decoding import western_fit
from bninfer.labels import folded, is_missing, listed, listing, matching_names, plain, unresolved

if TYPE_CHECKING:
    import pandas as pd

NETICA_WEIGHTS = "NumCases"
_LIKENESS_OF_A_SLIP = 0.8  # difflib's ratio for one wrong letter in five
# A few Western words, such as "Fièvre", suit another code page up to a few times better.
_LEAST_WESTERN_FIT = 0.25


@dataclass(frozen=True)
class Sheet:
    """Named columns, each read when it is asked for."""

    names: Sequence[Hashable]
    column: Callable[[int], Column]
    rows: Any  # what messages call each row: a frame's index, or a spreadsheet's row numbers
    file: str | None = None
    decimal_comma: bool = False  # whether a number may be written as 1,5 and a thousand as 1.000
    doubt: str = ""  # what to tell the user if the file's encoding was a guess
    unknown_is_empty: bool = False  # whether a cell that is no state of its variable is left out
    frame: pd.DataFrame | None = None

    @staticmethod
    def of(frame: pd.DataFrame, names: Sequence[str] = ()) -> Sheet:
        """A level of the index is a column too, if it alone has one of the `names`."""
        rows = frame.index
        if any(level is not None for level in rows.names):
            absent = set(map(folded, headings(names))).difference(map(folded, frame.columns))
            if levels := [x for x in rows.names if x is not None and folded(x) in absent]:
                frame = frame.reset_index(levels)
        return Sheet(list(frame.columns), lambda c: Column.of(frame.iloc[:, c]), rows, frame=frame)

    @property
    def has_row_labels(self) -> bool:
        return bool(self.file and self.names) and self.names[0] == ""

    def index(self) -> pd.Index:
        """What a result calls the rows: a frame's index, a file's row labels, or positions."""
        import pandas as pd

        if self.has_row_labels:
            return pd.Index((self.numbers(0) or self.verbatim(0)).values())
        return pd.RangeIndex(len(self.rows)) if self.file else self.rows

    def last_row(self) -> list[Any]:
        """Its cells, with `None` for the empty ones."""
        if self.frame is not None:  # This spares coding a long column of identifiers.
            ((_, *cells),) = self.frame.tail(1).itertuples(name=None)  # Each keeps its type.
            return [None if is_missing(cell) else plain(cell) for cell in cells]
        columns = map(self.column, range(len(self.names)))
        return [labels[codes[-1]] if codes[-1] >= 0 else None for codes, labels, _ in columns]

    def error(self, message: object) -> BninferError:
        if self.doubt and not str(message).isascii():
            message = f"{message} {self.doubt}"
        return FormatError(f"{self.file}: {message}") if self.file else QueryError(str(message))

    def cell_error(self, position: int, is_wrong: Array, message: object) -> BninferError:
        """The error for the first of a column's wrong cells."""
        where = f"{self.name_rows([int(is_wrong.argmax())])}, column {self.names[position]!r}"
        return self.error(f"{where}: {message}")

    def name_rows(self, positions: Sequence[int] | Ints) -> str:
        names = listing([repr(plain(self.rows[position])) for position in positions[:12]])
        more = f" and {len(positions) - 12:,} more" if len(positions) > 12 else ""
        return f"row{'s' * (len(positions) > 1)} {names}{more}"

    def position(self, name: object) -> int:
        texts = list(map(str, self.names))
        matches = matching_names(name, texts)
        if len(matches) != 1:
            raise self.error(unresolved("The table", "column", name, texts, matches))
        return matches[0]

    def positions(self, names: Iterable[object]) -> set[int]:
        return set(map(self.position, listed(names)))

    def match(self, names: Sequence[str], ignore: Iterable[object] = ()) -> dict[int, int]:
        """The position of the column for each of the names that has one, by the name's position.

        Other columns, such as an identifier, are left out, unless they look like a misspelling.
        """
        ignored = self.positions(ignore)
        exact = {name: index for index, name in enumerate(names)}
        loose: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            loose.setdefault(folded(name), []).append(index)
        found: dict[int, int] = {}
        unnamed: dict[int, str] = {}
        for position, title in enumerate(map(str, self.names)):
            if position in ignored or not title:
                continue
            matches = [exact[title]] if title in exact else loose.get(folded(title), [])
            if len(matches) > 1:
                raise self.error(unresolved("The network", "variable", title, names, matches))
            if not matches:
                unnamed[position] = title
            elif found.setdefault(matches[0], position) != position:
                raise self.error(f"Two columns stand for {names[matches[0]]}. Keep one.")
        by_title = self._match_titles(names, unnamed, found)
        found |= by_title
        if strangers := [text for at, text in unnamed.items() if at not in by_title.values()]:
            every = (*enumerate(names), *titles_of(names).items())
            wanted = [heading for index, heading in every if index not in found]
            self._refuse_slips(strangers, wanted)
            if self.may_be_garbled(strangers, wanted):
                garbled = [[x for x in each if not x.isascii()] for each in (strangers, wanted)]
                raise self.error(
                    f"No variable is called {listing(garbled[0])}, and no column is called "
                    f"{listing(garbled[1])}."
                )
            if not found:
                raise self.error(
                    f"No column is named after a variable. The columns: {listing(strangers)}. "
                    f"The variables: {listing(names)}."
                )
        return found

    def _match_titles(
        self, names: Sequence[str], unnamed: dict[int, str], found: dict[int, int]
    ) -> dict[int, int]:
        """The same by title, for the variables and the columns that no name has paired."""
        titles = titles_of(names)
        alike: dict[str, list[int]] = {}
        for index, title in titles.items():
            alike.setdefault(folded(title), []).append(index)
        matched: dict[int, int] = {}
        for position, text in unnamed.items():
            matches = alike.get(folded(text), [])
            matches = [index for index in matches if titles[index] == text] or matches
            if all(index in found for index in matches):
                continue
            if len(matches) > 1:
                raise self.error(unresolved("The network", "variable", text, names, matches))
            if matched.setdefault(matches[0], position) != position:
                raise self.error(f"Two columns stand for {names[matches[0]]}. Keep one.")
        return matched

    def unused(self, names: Sequence[str], ignore: Iterable[object]) -> list[int]:
        """The columns that are neither one of the names nor ignored on request."""
        placed = self.positions(ignore).union(self.match(names, ignore).values())
        return [position for position in range(len(self.names)) if position not in placed]

    def may_be_garbled(self, found: Iterable[object], wanted: Iterable[object]) -> bool:
        """Whether some text may fail to match only because the encoding was guessed wrongly."""
        return bool(self.doubt) and not _is_ascii(found) and not _is_ascii(wanted)

    def passed_on(self, labels: Iterable[object]) -> None:
        """Refuse text that no network confirms, if it is plainly in another code page."""
        words = [x for x in map(str, labels) if not x.isascii()] if self.doubt else []
        fit = western_fit(words) if words else 1
        if fit < _LEAST_WESTERN_FIT:
            raise FormatError(
                f"{self.file}: it is not UTF-8, and its code page is in doubt: Western Windows "
                f"text would give {listing(words, 3)}. Save it as UTF-8, or give the option "
                "encoding: cp1252 if those letters are right, or else one such as cp1250 (Central "
                "European), cp1251 (Cyrillic), gbk (Chinese) or cp932 (Japanese)."
            )
        if fit < 1:
            warnings.warn(f"{self.file}: {self.doubt}", UnicodeWarning, stacklevel=1)

    def _refuse_slips(self, titles: Iterable[str], absent: Iterable[str]) -> None:
        from difflib import get_close_matches

        by_text = {_letters(name): name for name in absent}
        for title in titles:
            if near := get_close_matches(_letters(title), by_text, 1, _LIKENESS_OF_A_SLIP):
                raise self.error(
                    f"The column {title!r} is no variable. Did you mean {by_text[near[0]]!r}? "
                    "Rename the column, or name it under the option ignore."
                )

    def verbatim(self, position: int) -> Column:
        column = self.column(position).verbatim()
        self.passed_on(column.labels)
        return column

    def numbers(self, position: int) -> Column | None:
        """A column as numbers, if that is all that it holds."""
        column = self.column(position)
        column = column.without({str(x) for x in column.labels if is_blank(x) or looks_empty(x)})
        numbers = list(map(as_number, column.labels))
        if None in numbers or self._doubtful_points(column):
            return None
        return column._replace(labels=numbers)

    def inferred(self, column: Column) -> Column:
        """One of its columns that declares no states, with those that occur."""
        if doubtful := self._doubtful_points(column):
            raise QueryError(
                f"the point in {column.labels[doubtful[0]]!r} may part the thousands. Write 1200 "
                "or 1.2, or list the column's states under the option states."
            )
        self.passed_on(column.labels)
        return column.inferred()

    def _doubtful_points(self, column: Column) -> list[int]:
        return doubtful_points(column.labels) if self.decimal_comma else []

    def weights(self, position: int, is_case: Array) -> Floats:
        """A column of weights. A row that is no case needs none."""
        column = self.column(position)
        numbers = [x if type(x) is float else as_number(x) for x in column.labels]
        for index in self._doubtful_points(column):
            numbers[index] = None
        weights = np.where(is_case, column.recoded(numbers, None, float), 0.0)
        if (is_wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
            code = column.codes[is_wrong.argmax()]
            found = "is empty" if code < 0 else f"is {column.labels[code]!r}"
            advice = "Write a number, 0 or more, as in 1200 or 1.2, with no thousands separator."
            raise self.cell_error(position, is_wrong, f"The weight {found}. {advice}")
        return weights


def _is_ascii(labels: Iterable[object]) -> bool:
    return all(str(label).isascii() for label in labels)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", folded(name)) or name
