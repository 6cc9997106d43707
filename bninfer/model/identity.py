"""Catching `state is True` in a user's function, which no label such as "yes" can satisfy."""

import opcode
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from types import CodeType, FunctionType, MethodType
from typing import Any

from bninfer.errors import ModelError
from bninfer.labels import State, listing
from bninfer.model.variable import Variable


def refuse_identity_tests(
    name: str,
    parents: Sequence[Variable],
    states: Sequence[Sequence[State]],
    function: Callable[..., Any],
) -> None:
    """Refuse a function that gives `True` one result, and another to both a label and 1 for it.

    The number is the control: `state == "yes"` also tells the label from `True`, but not from 1.
    """
    worded = [i for i, x in enumerate(parents) if type(x.states[0]) is not bool and x.is_boolean]
    # Other functions are spared the extra calls, since they may be slow or draw random numbers.
    if not worded or not _has_identity_test(function):
        return
    groups = [*([i] for i in worded), worded]
    for group, row in ((group, row) for row in product(*states) for group in groups):
        as_bools = [bool(state) if i in group else state for i, state in enumerate(row)]
        as_numbers = [int(state) if i in group else state for i, state in enumerate(as_bools)]
        try:
            results = [repr(function(*each)) for each in (as_bools, as_numbers, row)]
        except Exception:  # It is written for text, and may reject anything else in any way.
            continue
        if results[0] != results[1] == results[2]:
            parent = parents[group[0]]
            raise ModelError(
                f"The function for {name} tests {parent.name} with `is True` or `is False`, which "
                f"never holds of its states ({listing(parent.states)}). Write `if state`, `if not "
                "state` or `state == True`."
            )


def _has_identity_test(function: Any) -> bool:
    """Whether `is` and a Boolean constant meet in it, or in a function of its module it names."""
    pending, seen = [function, type(function).__call__], set()
    while pending:
        found = pending.pop()
        if isinstance(found, partial | MethodType):
            pending.append(found.func if isinstance(found, partial) else found.__func__)
        elif isinstance(found, FunctionType) and found not in seen:
            seen.add(found)
            for code in _nested(found.__code__):
                has_is = opcode.opmap["IS_OP"] in code.co_code[::2]
                if has_is and bool in map(type, code.co_consts):
                    return True
                named = (found.__globals__.get(name) for name in code.co_names)
                pending += (x for x in named if _is_beside(x, found))
            pending += (x for x in _enclosed(found) if isinstance(x, FunctionType))
    return False


def _nested(code: CodeType) -> list[CodeType]:
    return [code, *(y for x in code.co_consts if isinstance(x, CodeType) for y in _nested(x))]


def _is_beside(other: object, function: FunctionType) -> bool:
    return isinstance(other, FunctionType) and other.__globals__ is function.__globals__


def _enclosed(function: FunctionType) -> list[object]:
    try:
        return [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # A name in the enclosing function has no value yet.
        return []
