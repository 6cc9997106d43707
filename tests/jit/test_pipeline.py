"""Our changes to numba's compiler leave a kernel's meaning as it is in Python."""

import sys

import numpy as np
import pytest

from bninfer.jit.compile import kernel, step


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))


@step(forceinline=True)
def row_of(table, row):
    return table[row]


def last_if_asked(table, is_asked):
    total = 0.0
    if is_asked:
        total = row_of(table, -1)[-1]
    return total


@pytest.mark.parametrize("counts", [True, False])
def test_a_view_and_a_branch_leave_the_references_as_they_were(counts):
    run, table = kernel(_nrt=counts)(last_if_asked), np.arange(6.0).reshape(2, 3)
    run(table, False)
    before = sys.getrefcount(table)
    assert [run(table, is_asked) for is_asked in (True, False, True)] == [5, 0, 5]
    assert sys.getrefcount(table) == before


@kernel(_nrt=False)
def shuffle_entries(table, flags):
    table[-1, np.uint8(1)] = table[0, -2] + 0.5
    flags[-1] = table[np.uint64(1), 1] > 0
    table[0, 0] = flags[-1]


@pytest.mark.parametrize("order", [np.s_[:, :], np.s_[::-1, ::2]], ids=["whole", "strided"])
def test_entries_are_read_and_written_as_in_python(order):
    outcomes = []
    for run in (shuffle_entries.python, shuffle_entries):
        table, flags = np.arange(12, dtype=np.int32).reshape(3, 4), np.zeros(2, bool)
        run(table[order], flags)
        outcomes.append((table.tolist(), flags.tolist()))
    assert outcomes[0] == outcomes[1]
