"""What a user's function of states is called with."""

from __future__ import annotations

import inspect
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product, starmap
from numbers import Real
from typing import Any

from bninfer.errors import ModelError
from bninfer.labels import State, are_boolean, folded, listing, matching_states, spelt_number
from bninfer.model.identity import refuse_identity_tests
from bninfer.model.numbers.scale import labelled_values
from bninfer.model.variable import Variable

_COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge)
_LOGIC = (operator.and_, operator.or_, operator.xor)
_ARITHMETIC = (operator.add, operator.sub, operator.mul, operator.truediv, *_LOGIC)


def _by_number(operation: Callable[[Any, Any], Any], is_reflected: bool = False) -> Any:
    def method(state: _TextState, other: Any) -> Any:
        pair = state.operands(other, operation)
        return operation(*(pair[::-1] if is_reflected else pair))

    return method


class _TextState(str):
    """A label that equals whatever would find it as evidence, and is true only if it means true.

    Plain text will not do: to Python "no" is true, "False" does not equal `False`, and "10" is
    less than "2". Most formats turn Booleans and numbers into such text.
    """

    _name: str
    _states: Sequence[State]
    _code: int
    _is_boolean: bool
    _equals: dict[tuple[type, object], bool]

    def __new__(cls, name: str, states: Sequence[State], code: int) -> _TextState:
        state = super().__new__(cls, states[code])
        state._name, state._states, state._code = name, states, code
        state._is_boolean, state._equals = are_boolean(states), {}
        return state

    def __bool__(self) -> bool:
        if not self._is_boolean:
            raise ModelError(
                f"{self._name} is not Boolean, so its state is neither true nor false. Compare "
                f"it, as in `state == {str(self)!r}`. Its states: {listing(self._states)}."
            )
        return self == True  # noqa: E712

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str | int | float):
            return NotImplemented
        key = (str, str(other)) if isinstance(other, str) else (type(other), other)
        if key not in self._equals:
            self._equals[key] = matching_states(key[1], self._states) == [self._code]
        return self._equals[key]

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__
    __lt__, __le__, __gt__, __ge__ = map(_by_number, _COMPARISONS)
    __add__, __sub__, __mul__, __truediv__, __and__, __or__, __xor__ = map(_by_number, _ARITHMETIC)
    __radd__, __rsub__, __rmul__, __rtruediv__, __rand__, __ror__, __rxor__ = (
        _by_number(operation, is_reflected=True) for operation in _ARITHMETIC
    )

    @cached_property
    def _number(self) -> float | None:
        if self._is_boolean:
            return bool(self)
        return spelt_number(self) if labelled_values(self._states) else None

    def operands(self, other: Any, operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
        """Both as numbers, where that is what they stand for, and otherwise as plain text."""
        theirs = other._number if isinstance(other, _TextState) else other
        if operation in _COMPARISONS and type(other) is str:
            theirs = spelt_number(other)
        if self._number is not None and isinstance(theirs, Real):
            if operation is operator.add and isinstance(other, str):
                raise ModelError(
                    f"The states of {self._name} are text, so a + b could add them or join them. "
                    "Write sum([a, b]), or f'{a}{b}'."
                )
            return self._number, theirs
        if operation in _COMPARISONS and not self._is_alphabetical:
            raise ModelError(
                f"The states of {self._name} ({listing(self._states)}) would be compared by their "
                "spelling. List those that you mean, as in `state in [...]`, or use str(state)."
            )
        return str(self), str(other) if isinstance(other, str) else other

    @cached_property
    def _is_alphabetical(self) -> bool:
        return list(self._states) == sorted(self._states, key=str)

    def __reduce__(self) -> tuple[Any, ...]:
        return _TextState, (self._name, self._states, self._code)


def as_arguments(name: str, states: Sequence[State]) -> list[State]:
    """A variable's states, as a user's function is to see them."""
    return [_TextState(name, states, k) if isinstance(s, str) else s for k, s in enumerate(states)]


def each_row(name: str, parents: Sequence[Variable], function: Callable[..., Any]) -> Iterator[Any]:
    """The function's result for every combination of the parents' states, the last the fastest."""
    _check_parameters(name, parents, function)
    states = [as_arguments(parent.name, parent.states) for parent in parents]
    refuse_identity_tests(name, parents, states, function)
    return starmap(function, product(*states))


def _check_parameters(name: str, parents: Sequence[Variable], function: Callable[..., Any]) -> None:
    """There is one for each parent. With the parents' names, they must be in the same order."""
    try:
        signature = inspect.signature(function, follow_wrapped=False)
        own = list(inspect.signature(function).parameters)[: len(parents)]
    except (TypeError, ValueError):  # Some built-in functions have no signature.
        return
    names = [parent.name for parent in parents]
    try:
        signature.bind(*names)
    except TypeError:
        raise ModelError(
            f"The function for {name} takes ({listing(list(signature.parameters))}), but it is "
            f"called with one state for each of the parents ({listing(names) or 'none'})."
        ) from None
    taken, given = ([re.sub(r"[\W_]", "", folded(x)) for x in each] for each in (own, names))
    if taken != given and sorted(taken) == sorted(given):
        raise ModelError(
            f"The function for {name} takes ({listing(own)}), but it is called with the "
            f"parents in their order, ({listing(names)}). List both in the same order."
        )
