"""A column as codes and labels, so that each label is looked at once."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bninfer.arrays import EMPTY, Array, StateCode
from bninfer.errors import QueryError
from bninfer.formats.cases.spelling import as_number, unshielded
from bninfer.formats.cases.states import infer_states
from bninfer.formats.cases.strings import MOST_STRINGS, number_strings
from bninfer.formats.cases.text import words_of
from bninfer.jit.interpret import allowance, pay

if TYPE_CHECKING:
    import pandas as pd

# From here on, hashing every cell with pandas would take longer than the inference.
_LONG = 10_000
_HASHING_A_STRING = 2e-8  # seconds, where pandas does it


class Column(NamedTuple):
    """Row `r` holds `labels[codes[r]]`, or nothing where the code is -1."""

    codes: Array
    labels: Sequence[Any]
    declared: bool = False  # the labels are categories that someone chose, not just what occurs

    @staticmethod
    def of(series: pd.Series) -> Column:
        array: Any = series.array
        if series.dtype == "category":
            return Column(array.codes, _labels(array.categories), declared=True)
        if len(series) >= _LONG:
            storage = getattr(series.dtype, "storage", None)
            if storage == "pyarrow" and (column := _of_arrow_strings(series)) is not None:
                return column
            if storage == "python" or series.dtype == object:
                return _of_objects(series)
            if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub":
                return _of_integers(series)
        return _hashed(series)

    def recoded(self, by_label: Sequence[Any], empty: Any, dtype: Any) -> Array:
        table = np.array([*by_label, empty], dtype)
        if self.codes.dtype == np.int8 and table.itemsize == 1:  # `take` would widen every code.
            by_byte = table.take(np.arange(256).astype(np.int8), mode="wrap").tobytes()
            return np.frombuffer(bytearray(self.codes.data).translate(by_byte), dtype)
        return table.take(self.codes)

    def states(self, by_label: Sequence[int] | None = None) -> Array:
        """The codes, or those `by_label`, in the kernels' type."""
        if by_label is None or by_label == list(range(len(by_label))):
            return self.codes.astype(StateCode)  # -1 wraps round to EMPTY
        return self.recoded(by_label, EMPTY, StateCode)

    def verbatim(self) -> Column:
        """A file's column as the texts that were written to it, which need not all differ."""
        texts = [unshielded(x) if type(x) is str and "'" in x else x for x in self.labels]
        return self._replace(labels=texts)

    def values(self) -> Array:
        """The cells, as numbers if they all are."""
        kinds = set(map(type, self.labels))
        if kinds == {int} and self.codes.min(initial=0) >= 0:
            return np.array(self.labels).take(self.codes)
        is_numeric = kinds <= {int, float} and all(abs(x) < 2**53 for x in self.labels)
        return self.recoded(self.labels, None, float if is_numeric else object)

    def without(self, marks: set[str]) -> Column:
        """With the cells emptied that hold one of the marks. -999 is also -999.0."""
        numbers = set(map(as_number, marks)) - {None}

        def is_mark(label: object) -> bool:
            is_spelt = str(label) in marks or str(label).strip() in marks
            return is_spelt or (bool(numbers) and as_number(label) in numbers)

        is_kept = ~np.fromiter(map(is_mark, self.labels), bool)
        codes = self.recoded(np.where(is_kept, is_kept.cumsum() - 1, -1).tolist(), -1, np.int32)
        return self._replace(codes=codes, labels=list(compress(self.labels, is_kept)))

    def inferred(self) -> Column:
        """With one label for each state that occurs, however it was spelt."""
        states, meanings = infer_states(self.labels, self._counts)
        codes: dict[Any, int] = {None: -1, **{state: code for code, state in enumerate(states)}}
        narrow = np.min_scalar_type(-2 - len(states))
        return Column(self.recoded([codes[x] for x in meanings], -1, narrow), states, declared=True)

    def _counts(self) -> Array:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.labels))


def _hashed(series: pd.Series) -> Column:
    try:
        codes, labels = series.factorize()
    except TypeError as error:
        raise QueryError(
            f"The column {series.name!r} needs one state a cell: {error}. Write a set of states or "
            "a likelihood as text, as in '{low, mid}' or '{low 0.8, mid 0.2}'."
        ) from None
    return Column(codes, _labels(labels))


def _labels(values: pd.Index) -> list[Any]:
    """A number of single precision is the decimal that it shows: 0.7, not 0.699999988."""
    if values.dtype.kind == "f" and values.dtype.itemsize == 4:
        return list(map(float, values.to_numpy(np.float32).astype(str)))
    return values.tolist()


def _of_integers(series: pd.Series) -> Column:
    """Left to itself, pandas would first clear a hash table with room for every row."""
    import pandas as pd

    codes, labels = pd.factorize(series.to_numpy(), size_hint=_LONG)
    return Column(codes, labels.tolist())


def _of_objects(series: pd.Series) -> Column:
    """Most cells are the very same few objects, which their addresses tell without hashing."""
    import pandas as pd

    objects = np.ascontiguousarray(series.array, object)
    addresses = np.frombuffer(objects.data, np.intp)
    if len(np.unique(addresses[:1000])) > MOST_STRINGS:
        return _hashed(series)
    codes, different = pd.factorize(addresses, size_hint=MOST_STRINGS)
    examples = np.empty(len(different), np.int64)
    examples[codes] = np.arange(len(codes))
    few = _hashed(series.iloc[examples])
    return few._replace(codes=few.codes.take(codes))


def _of_arrow_strings(series: pd.Series) -> Column | None:
    """`None` unless the cells are strings, few of them differ, and the kernel pays."""
    if allowance([number_strings], seconds := _HASHING_A_STRING * len(series)) > seconds:
        pay(number_strings, seconds)
        return None
    import pyarrow as pa

    strings = pa.array(series.array)
    strings = strings.combine_chunks() if isinstance(strings, pa.ChunkedArray) else strings
    if strings.type != pa.large_string() or sys.byteorder != "little":
        return None
    _, offsets, text = strings.buffers()
    if text is None or text.size < 8:
        return None
    ends = np.frombuffer(offsets, np.int64)[strings.offset :]
    words = words_of(text)
    ends.flags.writeable = words.flags.writeable = False  # so that one compiled form serves all
    codes, examples = np.empty(len(strings), np.int8), np.empty(MOST_STRINGS, np.int64)
    count = number_strings(ends, words, codes, examples)
    if count < 0:
        return None
    labels = strings.take(examples[:count]).to_pylist()
    if not strings.null_count:
        return Column(codes, labels)
    if any(label is None and ends[row] < ends[row + 1] for label, row in zip(labels, examples)):
        return None  # Arrow lets an empty cell keep bytes, which a filled one may share
    codes |= -strings.is_null().to_numpy(zero_copy_only=False).view(np.int8)
    return Column(codes, [label or "" for label in labels])
