"""The arena, or working memory, of the last large question, kept for the next.

An allocator takes a large block fresh from the system every time. The system then clears it page
by page, while the threads wait for each other.
"""

from collections import deque
from contextlib import suppress

import numpy as np

from bninfer.arrays import Floats

_MOST_BYTES = 2**28  # An idle process holds on to no more than this.

_spare: deque[Floats] = deque(maxlen=1)


def take_arena(size: int) -> Floats:
    """An arena of at least this many entries. They are not cleared."""
    with suppress(IndexError):
        if len(arena := _spare.pop()) >= size:
            return arena
        del arena  # before its successor is made
    return np.empty(size)


def leave_arena(arena: Floats) -> None:
    """Hand on an arena that nothing will read again."""
    if arena.nbytes <= _MOST_BYTES:
        _spare.append(arena)
