"""Numbering the few different strings of a long column, in Arrow's layout."""

import numpy as np

from bninfer.arrays import Array, Ints
from bninfer.jit.compile import kernel, step

MOST_STRINGS = 127
_SLOT_BITS = 10
_SLOTS = 2**_SLOT_BITS
KEY_BYTES = 16
MASKS = np.array([256**length - 1 for length in range(9)], np.uint64)
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@step(_nrt=False, forceinline=True)
def _word(words: Array, start: int, length: int) -> np.uint64:
    """Up to eight bytes of a string, without a branch that depends on its length."""
    mask = MASKS[np.uint64(min(max(length, 0), 8))]
    if start < len(words):
        return words[np.uint64(start)] & mask
    return (words[-1] >> np.uint64(8 * min(start - len(words) + 1, 7))) & mask


@step(_nrt=False)
def _same_rest(words: Array, start: int, other: int, length: int) -> bool:
    for at in range(KEY_BYTES, length, 8):
        if _word(words, start + at, length - at) != _word(words, other + at, length - at):
            return False
    return True


@kernel()
def number_strings(ends: Ints, words: Array, codes: Array, examples: Ints) -> int:
    """Give equal strings equal `codes`, with a row of `examples` for each code.

    String `i` runs from byte `ends[i]` to `ends[i + 1]`, and `words[b]` is the eight bytes from
    byte `b`, the first lowest. Returns how many strings differ, or -1 if too many do.
    """
    slots = np.full(_SLOTS, -1, np.int8)
    keys = np.zeros((_SLOTS, 4), np.uint64)
    count = 0
    for row in range(len(codes)):
        start, length = ends[row], ends[row + 1] - ends[row]
        head, tail = _word(words, start, length), _word(words, start + 8, length - 8)
        size = np.uint64(length + 1)  # never 0, so no string matches a free slot
        slot = ((head + size + tail * MULTIPLIER) * MULTIPLIER) >> np.uint64(64 - _SLOT_BITS)
        while (keys[slot, 0] ^ head) | (keys[slot, 1] ^ tail) | (keys[slot, 2] ^ size) or (
            length > KEY_BYTES and not _same_rest(words, start, ends[keys[slot, 3]], length)
        ):
            if slots[slot] >= 0:
                slot = (slot + np.uint64(1)) % np.uint64(_SLOTS)
            elif count == MOST_STRINGS:
                return -1
            else:
                keys[slot, 0], keys[slot, 1], keys[slot, 2], keys[slot, 3] = head, tail, size, row
                slots[slot], examples[count] = count, row
                count += 1
        codes[row] = slots[slot]
    return count
