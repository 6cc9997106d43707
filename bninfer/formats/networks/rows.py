"""Tables that a file gives row by row."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product

import numpy as np

from bninfer.arrays import Floats
from bninfer.formats.networks.draft import Draft, Family, Place, first_non_number, parse_numbers

# Stands after each row while all are parsed in one call. It is no probability, so none is lost.
_ROW_END = " nan "
# Real tables repeat a few numbers, and finding their digits is most of the cost of saving.
_digits = lru_cache(maxsize=2**12)(repr)


def nested_numbers(draft: Draft, text: str, family: Family) -> Floats:
    """The numbers of a list in parentheses, nested or flat, none of which closes inside a row."""
    if text.count("(") != text.count(")"):
        raise draft.fault(family.at, f"the parentheses of {family.child}'s table do not match.")
    marked = draft.numbers(text.replace("(", " ").replace(")", _ROW_END), family.at)
    is_end = np.isnan(marked)
    values, ends = marked[~is_end], np.flatnonzero(is_end)
    width, spare = divmod(values.size, family.rows)
    # With a wrong total, the caller's message about it says more.
    if width and not spare and ((ends - np.arange(ends.size)) % width).any():
        raise draft.fault(family.at, f"the rows of {family.child}'s table differ in length.")
    return values


def fill_keyed(
    draft: Draft,
    family: Family,
    order: Sequence[int],
    rows: Sequence[str],
    place: Callable[[int], Place],
    default: str | None,
) -> None:
    """Fill a table from the text of some rows. The `i`th is row `order[i]`, and at `place(i)`."""
    given = np.bincount(np.array(order, dtype=np.intp), minlength=family.rows)
    if given.max() > 1:
        row = int(given.argmax())
        again = order.index(row, order.index(row) + 1)
        raise draft.fault(place(again), f"{_row_name(draft, family, row)} is given twice.")
    table = np.empty((family.rows, family.size))
    if default is not None:
        table[:] = _parsed(draft, family, [default], lambda _: family.at)
    elif len(order) < family.rows:
        raise draft.fault(family.at, f"{_row_name(draft, family, given.argmin())} is missing.")
    if rows:
        table[order] = _parsed(draft, family, rows, place)
    draft.fill(
        family,
        table.reshape(family.shape),
        lambda row: place(order.index(row)) if row in order else family.at,
    )


def row_numbers(
    draft: Draft, family: Family, keys: Sequence[Sequence[str]], place: Callable[[int], Place]
) -> list[int]:
    """Which row each list of the parents' states names."""
    for i, key in enumerate(keys):
        if len(key) != len(family.parents):
            cause = f"the row ({', '.join(key)}) of {family.child} needs a state for each of"
            raise draft.fault(place(i), f"{cause} ({', '.join(family.parents)}).")
    rows = np.zeros(len(keys), dtype=np.intp)
    for parent, size, states in zip(family.parents, family.shape, zip(*keys)):
        rows = rows * size + draft.codes(parent, states, place)
    return rows.tolist()


def row_keys(states: Sequence[Sequence[str]]) -> list[str]:
    """The parents' states in each row, between commas."""
    return list(map(", ".join, product(*states)))


def row_texts(table: Floats, separator: str = " ") -> list[str]:
    """Each row, in the fewest digits that read back to the same bits."""
    rows = table.reshape(-1, table.shape[-1]) + 0.0  # -0.0 would share the cache with 0.0
    return [separator.join(map(_digits, row)) for row in rows.tolist()]


def _parsed(
    draft: Draft, family: Family, rows: Sequence[str], place: Callable[[int], Place]
) -> Floats:
    width = family.size + 1
    with suppress(ValueError):
        marked = parse_numbers(_ROW_END.join(rows) + _ROW_END)
        if marked.size == len(rows) * width and np.isnan(marked[family.size :: width]).all():
            return marked.reshape(-1, width)[:, :-1]
    bad = next(
        i
        for i, row in enumerate(rows)
        if len(row.replace(",", " ").split()) != family.size or first_non_number(row)
    )
    count = draft.numbers(rows[bad], place(bad)).size
    cause = f"a row of {family.child} has {count} numbers; it needs {family.size}."
    raise draft.fault(place(bad), cause)


def _row_name(draft: Draft, family: Family, row: int | np.intp) -> str:
    codes = np.unravel_index(row, family.shape[:-1])
    states = (str(draft.states[parent][int(code)]) for parent, code in zip(family.parents, codes))
    return f"the row ({', '.join(states)}) of {family.child}"
