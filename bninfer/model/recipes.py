"""Tables with a pattern, written in a few numbers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from bninfer.arrays import Floats
from bninfer.errors import ModelError
from bninfer.labelled import Labels, read_array, read_list
from bninfer.labels import State, listing
from bninfer.model.arguments import each_row
from bninfer.model.gates import Gate, Kind
from bninfer.model.tables import ROW_SUM_SLACK, Recipe, read_rows, table_shape
from bninfer.model.variable import Variable


def deterministic(function: Callable[..., State]) -> Recipe:
    """A table in which the variable's state is a function of its parents' states.

    >>> from bninfer import Network, query
    >>> net = Network()
    >>> dice = [net.add(name, [1 / 6] * 6, states=range(1, 7)) for name in "AB"]
    >>> _ = net.add("Sum", deterministic(lambda a, b: a + b), parents=dice, states=range(2, 13))
    >>> round(query(net, "Sum")[7], 4)
    0.1667
    """

    def build(variable: Variable) -> Floats:
        codes = list(map(variable.code, each_row(variable.name, variable.parents, function)))
        rows = np.zeros((len(codes), variable.size))
        rows[np.arange(len(codes)), codes] = 1.0
        return rows.reshape(table_shape(variable))

    return Recipe(build)


def noisy_or(strengths: Sequence[float] | Mapping[Any, float], leak: float = 0.0) -> Recipe:
    """A Boolean effect that each true parent causes independently, with its own strength.

    Give strengths in the order of the parents, or by parent. `leak` is P(true) with no cause.

    >>> from bninfer import Network
    >>> net = Network()
    >>> causes = [net.add("Cold", 0.2), net.add("Flu", 0.1)]
    >>> net.add("Fever", noisy_or([0.4, 0.8]), parents=causes).table[..., 0].round(2)
    array([[0.88, 0.4 ],
           [0.8 , 0.  ]])
    """

    def build(variable: Variable) -> Gate:
        _require_boolean(variable, "noisy_or")
        chances = read_array(strengths, [_parents(variable)], "The list of strengths")
        effects = []
        for parent, chance in zip(variable.parents, chances.tolist()):
            if not 0 <= chance <= 1:
                raise ModelError(
                    f"The strength of {parent.name} on {variable.name} is {chance}, which is not "
                    "a probability."
                )
            effects.append(_when(parent, True, chance))
        grades = _weakest_first(variable, None)
        background = _distributions(0.0 if leak is None else leak, [variable], "The leak")
        return Gate("noisy_or", tuple(effects), background[grades], tuple(grades))

    return Recipe(build)


def any_of() -> Recipe:
    """A Boolean variable that is true if any of its parents is: an OR gate.

    >>> from bninfer import Network, query
    >>> net = Network()
    >>> _ = net.add("Leak", any_of(), parents=[net.add(f"Seal {i}", 0.001) for i in range(100)])
    >>> round(query(net, "Leak")[True], 4)
    0.0952
    """
    return Recipe(lambda variable: _counting(variable, "any_of", 1), needs_parents=True)


def all_of() -> Recipe:
    """A Boolean variable that is true if all of its parents are: an AND gate.

    >>> from bninfer import Network, query
    >>> net = Network()
    >>> _ = net.add("Dark", all_of(), parents=[net.add("Mains", 0.1), net.add("Battery", 0.2)])
    >>> round(query(net, "Dark")[True], 4)
    0.02
    """
    return Recipe(lambda v: _counting(v, "all_of", len(v.parents)), needs_parents=True)


def at_least(k: int) -> Recipe:
    """A Boolean variable that is true if at least `k` of its parents are: a voting gate.

    >>> from bninfer import Network, query
    >>> net = Network()
    >>> _ = net.add("Outage", at_least(3), parents=[net.add(f"P{i}", 1e-9) for i in range(100)])
    >>> f"{query(net, 'Outage')[True]:.4g}"
    '1.617e-22'
    """

    def build(variable: Variable) -> Gate:
        count = len(variable.parents)
        if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= k <= count:
            raise ModelError(
                f"at_least needs a whole number from 1 to the number of parents, and "
                f"{variable.name} has {count:,}; got {k!r}."
            )
        return replace(_counting(variable, "at_least", int(k)), k=int(k))

    return Recipe(build)


def noisy_max(
    effects: Sequence[Any] | Mapping[Any, Any],
    leak: Any = None,
    *,
    order: Sequence[State] | None = None,
) -> Recipe:
    """A graded effect: each parent causes a grade independently, and the strongest one shows.

    A parent's effect has a row for each of its states: the distribution of the grade that it causes
    alone. `leak` is that with no cause. `order` lists the grades from weakest to strongest; without
    it they are as declared, except that true is always stronger than false.

    >>> from bninfer import Network
    >>> net = Network()
    >>> flu = net.add("Flu", 0.1)
    >>> table = noisy_max([[[0.2, 0.5, 0.3], [1, 0, 0]]], leak=[0.9, 0.1, 0])
    >>> net.add("Fever", table, parents=[flu], states=["none", "mild", "high"]).table.round(2)
    array([[0.18, 0.52, 0.3 ],
           [0.9 , 0.1 , 0.  ]])
    """

    def build(variable: Variable) -> Gate:
        grades = _weakest_first(variable, order)
        background = np.arange(variable.size) == grades[0] if leak is None else leak
        start = _distributions(background, [variable], "The leak")[grades]
        given = read_list(effects, _parents(variable), "The list of effects")
        alone = [
            _distributions(effect, [parent, variable], f"The effect of {parent.name}")[:, grades]
            for parent, effect in zip(variable.parents, given)
        ]
        if order is None:
            _refuse_reversed(variable, grades, alone)
        return Gate("noisy_max", tuple(alone), start, tuple(grades))

    return Recipe(build)


def _counting(variable: Variable, kind: Kind, k: int) -> Gate:
    """It counts the true parents up to `k`, or the false ones if fewer of those decide it."""
    _require_boolean(variable, kind)
    too_many = len(variable.parents) - k + 1
    counted = kind == "any_of" or (kind == "at_least" and k <= too_many)
    top = k if counted else too_many
    effects = tuple(_when(parent, counted, 1.0) for parent in variable.parents)
    outcomes = (*[variable.code(not counted)] * top, variable.code(counted))
    return Gate(kind, effects, np.eye(1, top + 1)[0], outcomes)


def _when(parent: Variable, state: bool, chance: float) -> Floats:
    """The effect of a parent that contributes level 1, with this chance, only in this state."""
    effect = np.array([[1.0, 0.0], [1.0, 0.0]])
    effect[parent.code(state)] = 1 - chance, chance
    return effect


def _require_boolean(variable: Variable, kind: Kind) -> None:
    for member in (*variable.parents, variable):
        if not member.is_boolean:
            raise ModelError(
                f"{kind} needs {member.name} to be Boolean, and its states are "
                f"{listing(member.states)}. Rename them, or see noisy_max."
            )


def _parents(variable: Variable) -> Labels:
    return Labels(variable.name, [parent.name for parent in variable.parents], "parent")


def _weakest_first(variable: Variable, order: Sequence[State] | None) -> list[int]:
    if order is None:
        order = (False, True) if variable.is_boolean else variable.states
    grades = [variable.code(state) for state in order]
    if isinstance(order, set | frozenset) or sorted(grades) != list(range(variable.size)):
        raise ModelError(f"order= must list each state of {variable.name} once, weakest first.")
    return grades


def _distributions(given: Any, axes: Sequence[Variable], what: str) -> Floats:
    rows = read_rows(given, axes, what)
    sums = rows.sum(axis=-1, keepdims=True)
    if not ((rows >= 0).all() and (abs(sums - 1) <= ROW_SUM_SLACK).all()):
        raise ModelError(
            f"{what} on {axes[-1].name} must be probabilities, each row summing to 1; "
            f"got {rows.tolist()}."
        )
    return rows / sums


def _refuse_reversed(variable: Variable, grades: list[int], effects: list[Floats]) -> None:
    """An absent cause gives the weakest grade for certain, which shows which end is which."""
    certain = [(effect == 1).any(axis=0) for effect in effects]
    if certain and all(grade[-1] and not grade[0] for grade in certain):
        states = [variable.states[grade] for grade in grades]
        raise ModelError(
            f"The effects on {variable.name} look reversed: each parent has a state that is sure "
            f"to cause {states[-1]!r}, the strongest grade, and none that causes nothing. A row "
            f"that is a list runs ({listing(variable.states)}). If the rows are right, say which "
            f"grade is weakest: order={states[::-1]} or order={states}."
        )
