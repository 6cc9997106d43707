"""A discrete random variable."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from numbers import Real
from operator import getitem
from typing import TYPE_CHECKING, Any

import numpy as np

from bninfer.arrays import MAX_STATES, Floats
from bninfer.errors import ModelError, QueryError
from bninfer.labelled import has_labels
from bninfer.labels import State, are_boolean, find_state, listing, matching_states, plain
from bninfer.model.gates import Gate
from bninfer.model.node import NO_DETAILS, Described, Details
from bninfer.model.notation import Chances, Expression, Likelihood, Term
from bninfer.model.numbers.ruler import Ruler, typed_number, typed_threshold
from bninfer.model.numbers.scale import (
    Interval,
    IntervalStates,
    brackets_of,
    labelled_intervals,
    labelled_values,
)
from bninfer.model.numbers.thresholds import Thresholds

if TYPE_CHECKING:
    import pandas as pd

    from bninfer.model.network import Network

# What stands for "one of these states" wherever a state is expected.
STATE_SETS = (set, frozenset, list, tuple, range, np.ndarray)


class Variable(Thresholds, Described):
    """A node of a network, made by `Network.add`. Call it to bind a state: `Season("wet")`.

    `table` is read-only and has the shape `(*parent sizes, states)`. `index` is the variable's
    position in `network.variables`.

    >>> from bninfer import load
    >>> rain = load("sprinkler")["Rain"]
    >>> rain.name, rain.table.shape, [parent.name for parent in rain.parents]
    ('Rain', (2, 2), ['Cloudy'])
    """

    __slots__ = (
        "_codes",
        "_is_boolean",
        "_ruler",
        "_scale",
        "definition",
        "details",
        "index",
        "name",
        "network",
        "parents",
        "size",
        "states",
    )

    network: Network
    index: int
    name: str
    states: tuple[State, ...]
    size: int
    parents: tuple[Variable, ...]
    definition: Floats | Gate
    details: Details
    _scale: tuple[tuple[Interval, ...] | None, tuple[float, ...] | None]
    _ruler: Ruler
    _codes: dict[tuple[type, object], int]
    _is_boolean: bool

    def __init__(
        self,
        network: Network,
        index: int,
        name: str,
        states: Iterable[State],
        details: Details = NO_DETAILS,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ModelError(f"A variable's name must be text that is not blank; got {name!r}.")
        labels, put = _checked_states(name, states), super().__setattr__
        put("network", network)
        put("index", index)
        put("name", str(name))
        put("states", labels)
        put("size", len(labels))
        scale = states if isinstance(states, IntervalStates) else labels
        put("details", details.checked(name, scale))
        # Keyed by type too, because to Python True is 1.
        put("_codes", {(type(state), state): code for code, state in enumerate(labels)})

    def __setattr__(self, attribute: str, value: object) -> None:
        if attribute == "table" or hasattr(self, attribute):
            raise AttributeError(
                f"{self.name}.{attribute} is read-only. Network.replace returns an edited copy."
            )
        object.__setattr__(self, attribute, value)

    @property
    def is_decision(self) -> bool:
        return self.details.kind == "decision"

    @property
    def intervals(self) -> tuple[Interval, ...] | None:
        """The range of each state: as it was given, or as labels such as `2 to 5` spell it."""
        return self._numbers()[0]

    @property
    def values(self) -> tuple[float, ...] | None:
        """The number of each state: as it was given, or the labels, if they are all numbers."""
        return self._numbers()[1]

    def _numbers(self) -> tuple[tuple[Interval, ...] | None, tuple[float, ...] | None]:
        if not hasattr(self, "_scale"):
            scale = self.details.intervals, self.details.values
            if not any(scale):
                scale = labelled_intervals(self.states), labelled_values(self.states)
            object.__setattr__(self, "_scale", scale)
        return self._scale

    @property
    def is_numeric(self) -> bool:
        """Whether the states stand for intervals or for numbers."""
        return any(self._numbers())

    @property
    def takes_numbers(self) -> bool:
        """Whether a number can find a state that it is not the label of."""
        return bool(self.intervals or self.details.values)

    @property
    def ruler(self) -> Ruler:
        if not hasattr(self, "_ruler"):
            if not self.is_numeric:
                raise QueryError(
                    f"The states of {self.name} stand for no numbers: {listing(self.states)}. "
                    "Give it states=intervals(...), numbers as states, or values=."
                )
            ranges = self.intervals or [Interval(x, x) for x in self.values or ()]
            object.__setattr__(self, "_ruler", Ruler(self.name, self.states, ranges))
        return self._ruler

    @property
    def gate(self) -> Gate | None:
        """The parameters of a gate such as `noisy_or`, or `None` for a plain table."""
        definition = getattr(self, "definition", None)
        return definition if isinstance(definition, Gate) else None

    @property
    def table(self) -> Floats:
        """A gate is expanded on request, and raises `TooLargeError` where that does not fit."""
        definition = self.definition
        return definition.table(self.name) if isinstance(definition, Gate) else definition

    @property
    def counts(self) -> Floats | None:
        """The cases and the prior behind each entry of a fitted table; `None` for any other."""
        if not self.details.experience:
            return None
        return self.table * np.reshape(self.details.experience, (*self.table.shape[:-1], 1))

    def code(self, state: object) -> int:
        """The position of a state, found by its label."""
        try:
            return self._codes[type(state), state]
        except (KeyError, TypeError):
            pass
        code = find_state(state, self.states, self.name)
        if state is True or state is False:  # asked once for every row that is given as P(true)
            self._codes[bool, state] = code
        return code

    def locate(self, found: object) -> int:
        """The position of the state that was observed: by its label, or else by its number."""
        try:
            return self.code(found)
        except QueryError as error:
            if not self.takes_numbers or matching_states(found, self.states):
                raise
            unknown = error
        if (number := typed_number(found)) is not None:
            return self.ruler.code(number)
        spelt = brackets_of(found)
        if spelt and (code := self.ruler.holding(*spelt)) is not None:
            return code
        raise unknown

    def meant(self, found: object) -> list[int]:
        """The positions of the states that a label, a number or a text such as `>= 5` means."""
        threshold = typed_threshold(found)
        if threshold and self.is_numeric and not matching_states(found, self.states):
            return np.flatnonzero(self.ruler.passing(*threshold)).tolist()
        return [self.locate(found)]

    def among(self, codes: Iterable[int]) -> Expression:
        """The event of the states at these positions."""
        return Expression((Term(self, frozenset(self.states[code] for code in codes)),))

    @property
    def is_boolean(self) -> bool:
        """Whether the states are a pair such as true and false, yes and no, or 1 and 0."""
        if not hasattr(self, "_is_boolean"):
            object.__setattr__(self, "_is_boolean", are_boolean(self.states))
        return self._is_boolean

    def true_state(self) -> State:
        """The state that the bare variable stands for after the bar."""
        if not self.is_boolean:
            raise QueryError(
                f"{self.name} is not Boolean, so say which state you mean, as in "
                f"{self.name}({self.states[0]!r}). Its states: {listing(self.states)}."
            )
        return self.states[self.code(True)]

    def listed_states(self, given: Any) -> tuple[object, ...]:
        """One state or a set of them, as a tuple. What may be meant as weights is refused."""
        if not has_labels(given):
            if not isinstance(given, STATE_SETS):
                return (given,)
            states = tuple(given.flat if isinstance(given, np.ndarray) else given)
            are_weights = all(isinstance(s, Real | np.bool_) and 0 <= float(s) <= 1 for s in states)
            is_ordered = not isinstance(given, set | frozenset | range)
            if is_ordered and len(states) == 2 and self.intervals and self._are_numbers(states):
                raise QueryError(
                    f"{given!r:.60} could be two values of {self.name}, or the range between them. "
                    f"Write a set, {{...}}, or {self.name}.between(low, high)."
                )
            if not (is_ordered and are_weights and len(states) == self.size > 1):
                return states
        raise Chances(given).ambiguity(self)

    def _are_numbers(self, given: Iterable[object]) -> bool:
        return all(isinstance(x, Real) and not matching_states(x, self.states) for x in given)

    def to_pandas(self) -> pd.DataFrame:
        """The table with labels: a row for each setting of the parents, a column for each state."""
        import pandas as pd

        return pd.DataFrame(
            self.table.reshape(-1, self.size),
            index=state_index(self.parents) if self.parents else None,
            columns=state_index([self]),
            copy=True,
        )

    def expression(self) -> Expression:
        return Expression((Term(self),))

    def __call__(self, *states: object) -> Expression:
        if len(states) == 1 and isinstance(states[0], Likelihood):
            return Expression((Term(self, states[0]),))
        if len(states) == 1 and has_labels(states[0]):
            return Expression((Term(self, Chances(states[0])),))
        if len(states) == 1:
            states = self.listed_states(states[0])
        if not states:
            raise QueryError(f"Give {self.name} at least one state of: {listing(self.states)}.")
        return self.among(code for state in states for code in self.meant(state))

    def __reduce__(self) -> tuple[Any, ...]:
        return getitem, (self.network, self.name)

    def __repr__(self) -> str:
        return f"<Variable {self.name}: {listing(self.states)}>"


def state_index(variables: Iterable[Variable]) -> pd.Index:
    """Every combination of the variables' states, the last varying fastest."""
    import pandas as pd

    levels = [pd.Index(variable.states, name=variable.name) for variable in variables]
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_product(levels)


def _checked_states(name: str, states: Iterable[State]) -> tuple[State, ...]:
    if isinstance(states, str | set | frozenset) or not isinstance(states, Iterable):
        raise ModelError(f"The states of {name} must be a list of labels, in order: {states!r}.")
    labels: tuple[Any, ...] = tuple(states)
    if set(map(type, labels)) == {str} and len(set(labels)) == len(labels) <= MAX_STATES:
        return labels  # as from any file
    cut = getattr(sys.modules.get("pandas"), "Interval", ())  # the kind of label that `cut` gives
    labels = tuple(str(x) if isinstance(x, cut) and brackets_of(x) else plain(x) for x in labels)
    if not 1 <= len(labels) <= MAX_STATES:
        raise ModelError(f"{name} has {len(labels)} states; a variable has 1 to {MAX_STATES}.")
    seen: set[State] = set()
    for label in labels:
        if not isinstance(label, str | int | float) or label != label:
            raise ModelError(f"A state is text, a number or a Boolean; {name} has {label!r}.")
        if label in seen or str(label) in seen:
            raise ModelError(f"{name} has the state {label!r} twice.")
        seen.update((label, str(label)))
    return labels
