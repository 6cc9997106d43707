"""Writing rows with their posteriors, as `predict` and `track` do."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol

from bninfer.arrays import Array
from bninfer.cli.arguments import write_json_rows
from bninfer.formats.cases.names import Names
from bninfer.model.network import Network

if TYPE_CHECKING:
    from bninfer.formats.cases.columns import Column
    from bninfer.formats.cases.sheet import Sheet

    Parts = Iterable[tuple[Sheet, Any]]  # the scores of each have `values[cell, row]`


class Question(Protocol):
    @property
    def network(self) -> Network: ...
    @property
    def targets(self) -> tuple[int, ...]: ...
    @property
    def ignore(self) -> tuple[Any, ...]: ...

    def extras(self, scores: Any) -> dict[str, Array]:
        """The columns that follow the probabilities."""


def write_csv(
    question: Question, parts: Parts, top: int | None, stream: BinaryIO, separator: str
) -> None:
    """Each row as it came, then its scores."""
    from bninfer.formats.cases.coding import respelt
    from bninfer.formats.cases.csv_writer import header_line, lines

    variables = question.network.variables
    for number, (sheet, scores) in enumerate(parts):
        positions = sheet.match(Names(variables), question.ignore)
        known = {position: variables[index] for index, position in positions.items()}
        added = list(_score_columns(question, scores, top))
        if not number:
            titles = [known[p].name if p in known else x for p, x in enumerate(sheet.names)]
            sheet.passed_on(x for p, x in enumerate(titles) if p not in known)
            new = [title for title, _ in added]
            if old := [title for title in new if title in titles]:
                raise sheet.error(
                    f"It has the column {old[0]!r} already, and a reader could take the old scores "
                    "for the new. Rename or delete the column."
                )
            stream.write(header_line([*titles, *new], separator))
        columns = [
            respelt(sheet, p, known[p]) if p in known else sheet.verbatim(p)
            for p in range(len(sheet.names))
        ]
        stream.write(lines([*columns, *(column for _, column in added)], separator))


def _score_columns(
    question: Question, scores: Any, top: int | None
) -> Iterator[tuple[str, Column]]:
    """The title and cells of each column that is added to the rows."""
    from bninfer.formats.cases.columns import Column
    from bninfer.formats.cases.csv_writer import numbers_column
    from bninfer.inference.predict import flat_name, likeliest

    targets = [question.network.variables[target] for target in question.targets]
    if top is None:
        titles = (flat_name(target.name, state) for target in targets for state in target.states)
        yield from zip(titles, map(numbers_column, scores.values))
    else:
        for title, target, codes, chances in likeliest(targets, scores.values, top):
            yield title, Column(codes, target.states)
            yield f"P({title})", numbers_column(chances)
    for name, values in question.extras(scores).items():
        yield name, numbers_column(values)


def write_json(question: Question, parts: Parts, stream: BinaryIO) -> None:
    write_json_rows(_documents(question, parts), stream)


def _documents(question: Question, parts: Parts) -> Iterator[dict[str, Any]]:
    targets = [question.network.variables[target] for target in question.targets]
    for sheet, scores in parts:
        extras = {name: values.tolist() for name, values in question.extras(scores).items()}
        others = _other_cells(question, sheet)
        for position, row in enumerate(sheet.rows.tolist()):
            chances = map(_finite, scores.values[:, position].tolist())
            marginals = {
                target.name: {"states": target.states, "values": list(islice(chances, target.size))}
                for target in targets
            }
            rest = {name: _finite(values[position]) for name, values in extras.items()}
            cells = {"cells": {title: x[position] for title, x in others.items()}} if others else {}
            yield {"row": row, **cells, "marginals": marginals, **rest}


def _other_cells(question: Question, sheet: Sheet) -> dict[str, Array]:
    """The columns that are no variable's, such as identifiers, by their titles."""
    used = sheet.match(Names(question.network), question.ignore).values()
    columns = {sheet.names[p]: sheet.verbatim(p) for p in range(len(sheet.names)) if p not in used}
    return {str(title): x.recoded(x.labels, None, object) for title, x in columns.items()}


def _finite(number: float) -> Any:
    return number if math.isfinite(number) else None
