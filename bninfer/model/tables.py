"""Turning any way of giving a table into one checked array."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bninfer.arrays import Array, Floats
from bninfer.errors import ModelError, QueryError
from bninfer.labelled import CellError, cell_error, has_labels, read_array
from bninfer.model.arguments import each_row
from bninfer.model.gates import Gate, require_room
from bninfer.model.variable import Variable

# It lets through a row that was rounded to two decimals, such as 0.33, 0.33, 0.33.
ROW_SUM_SLACK = 0.01


@dataclass(frozen=True)
class Recipe:
    """A table that is worked out once its variable and parents are known."""

    build: Callable[[Variable], Floats | Gate]
    needs_parents: bool = False  # Over none it is a constant, which only `parents=[]` asks for.


Table = float | Array | Sequence[Any] | Mapping[Any, Any] | Callable[..., Any] | Recipe | Gate


class RowError(ModelError):
    """A fault in one row of a table. `row` counts with the last parent varying fastest."""

    row = 0


def table_shape(variable: Variable) -> tuple[int, ...]:
    """The shape of a variable's table, refused if it is past the limits."""
    shape = (*(parent.size for parent in variable.parents), variable.size)
    require_room(
        variable.name, shape, "Use a gate, or combine its parents through other variables."
    )
    return shape


def checked_table(variable: Variable, table: Table) -> Floats | Gate:
    """A gate that suits the variable, or the read-only array of a table, each row normalised."""
    try:
        built = table.build(variable) if isinstance(table, Recipe) else table
        if isinstance(built, Gate):
            return _checked_gate(variable, built)
        table_shape(variable)
        values = _as_array(variable, built)
    except QueryError as error:
        raise ModelError(f"In the table of {variable.name}: {error}") from None
    _normalise(variable, values.reshape(-1, variable.size))
    values.flags.writeable = False
    return values


def _checked_gate(variable: Variable, gate: Gate) -> Gate:
    if gate.shape != (*(parent.size for parent in variable.parents), variable.size):
        raise ModelError(
            f"{gate!r} was made for other parents or states than {variable.name} has. Make a new "
            f"one with {gate.kind}."
        )
    return gate


def _as_array(variable: Variable, table: Any) -> Floats:
    if callable(table) and not has_labels(table):
        return _from_function(variable, table)
    if isinstance(table, Mapping) and not variable.parents and () in table:
        table = table[()]
    try:
        return read_rows(table, [*variable.parents, variable], "The table")
    except CellError as error:
        raise _cell_error(variable, error) from None


def _from_function(variable: Variable, function: Callable[..., Any]) -> Floats:
    shape = table_shape(variable)
    rows = np.empty((math.prod(shape[:-1]), variable.size))
    for row, result in enumerate(each_row(variable.name, variable.parents, function)):
        try:
            rows[row] = read_rows(result, [variable], "A row")
        except CellError as error:
            raise _row_error(variable, row, error.fault) from None
    return rows.reshape(shape)


def read_rows(given: Any, axes: Sequence[Variable], what: str) -> Floats:
    """Distributions of the last variable. A row may leave out its zeros, or be just P(true)."""
    return read_array(given, axes, what, fill=0.0, row_of=partial(_boolean_row, axes[-1]))


def checked_row(variable: Variable, given: Any) -> Floats:
    """A distribution that a question gives a variable, held to the rules of a table's row."""
    what = f"The distribution of {variable.name}"
    row = read_rows(given, [variable], what)
    if not (row.min() >= 0 and abs(row.sum() - 1) <= ROW_SUM_SLACK + 1e-12):
        raise QueryError(f"{what} needs chances, 0 or more, that sum to 1; got {given!r:.80}.")
    return np.asarray(row / row.sum())


def _boolean_row(variable: Variable, chance: float) -> list[float]:
    if not variable.is_boolean:
        raise ValueError("but one number only suits a Boolean variable")
    if not 0 <= chance <= 1:
        raise ValueError("which is not a probability")
    return [1 - chance, chance] if variable.code(True) else [chance, 1 - chance]


def _cell_error(variable: Variable, error: CellError) -> ModelError:
    sizes = [parent.size for parent in variable.parents]
    if len(error.cell) < len(sizes):
        what = f"The table of {variable.name}"
        return ModelError(*cell_error(what, variable.parents, error.cell, error.fault).args)
    row = int(np.ravel_multi_index(error.cell[: len(sizes)], sizes)) if sizes else 0
    if len(error.cell) == len(sizes):
        return _row_error(variable, row, error.fault)
    return _row_error(
        variable, row, f"has a state {variable.states[error.cell[-1]]!r} that {error.fault}"
    )


def _normalise(variable: Variable, rows: Floats) -> None:
    if not (rows.min() >= 0 and rows.max() < np.inf):
        row, column = np.argwhere(~(np.isfinite(rows) & (rows >= 0)))[0]
        raise _row_error(variable, row, f"holds {rows[row, column]}, which is not a probability")
    sums = rows.sum(axis=1)
    gaps = np.abs(sums - 1)
    # Rows right to rounding are left alone, so saving and loading changes no bit.
    rounding = variable.size * 2.0**-51
    worst = gaps.max()
    if worst > ROW_SUM_SLACK + rounding:
        row = int(np.argmax(gaps > ROW_SUM_SLACK + rounding))
        raise _row_error(variable, row, f"sums to {sums[row]:.6g}, not 1")
    if worst > rounding:
        rows /= np.where(gaps > rounding, sums, 1.0)[:, None]


def _row_error(variable: Variable, row: int, fault: str) -> RowError:
    where = "the table"
    if variable.parents:
        codes = np.unravel_index(row, [parent.size for parent in variable.parents])
        states = (str(parent.states[code]) for parent, code in zip(variable.parents, codes))
        where = f"the row ({', '.join(states)})"
    error = RowError(f"{where} of {variable.name} {fault}.")
    error.row = int(row)
    return error
