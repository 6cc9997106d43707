"""A question, checked against its network."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from bninfer.arrays import Floats
from bninfer.errors import ImpossibleEvidenceError, QueryError, unroll_first
from bninfer.labelled import has_labels, read_pairs
from bninfer.labels import is_missing, listing
from bninfer.model import writing
from bninfer.model.network import TO_GET_ONE, Name, Network
from bninfer.model.notation import Chances, Expression, Likelihood, Operand, Term, joined
from bninfer.model.parsing import parse
from bninfer.model.tables import checked_row
from bninfer.model.variable import Variable

Targets = Name | Iterable[Name] | Operand | None
Evidence = Mapping[Any, Any] | str | Operand | None
Setting = int | tuple[float, ...]  # by an intervention: a state, or a chance for each

AFTER_INTERVENTION = "Evidence is about the world after the intervention, not before it."

_ONE_STATE = (str, int, float, np.generic)
_MOST_SHOWN = 30


class Query:
    """Targets and conditions. Conditions are keyed by `Variable.index`, and states are codes."""

    __slots__ = (
        "events",
        "interventions",
        "likelihoods",
        "network",
        "observed",
        "rows",
        "targets",
        "top",
    )

    def __init__(self, network: Network) -> None:
        self.network = network
        self.targets: tuple[Variable, ...] = ()
        self.events: dict[int, list[int]] = {}  # the states asked about, for targets that name some
        self.observed: dict[int, int] = {}
        self.likelihoods: dict[int, Floats] = {}  # ones and zeros, for a set of states
        self.interventions: dict[int, Setting] = {}
        self.rows: tuple[Term, ...] = ()  # the terms under each(...)
        self.top: int | None = None  # how many of the likeliest states to show

    def copy(self) -> Query:
        twin = Query(self.network)
        twin.targets, twin.events, twin.rows = self.targets, dict(self.events), self.rows
        twin.observed, twin.likelihoods = dict(self.observed), dict(self.likelihoods)
        twin.interventions, twin.top = dict(self.interventions), self.top
        return twin

    @property
    def fixed(self) -> dict[int, int]:
        """The variables whose state is known: observed, or set to one by an intervention."""
        return self.observed | set_states(self.interventions.items())

    def read(self, expression: Expression) -> None:
        asked = []
        for term in expression.before:
            variable = self.network[term.variable]
            if term.intervened or term.tabulated or isinstance(term.value, Likelihood):
                raise QueryError("do(...), each(...) and Likelihood belong after the bar.")
            if isinstance(term.value, Chances):
                raise term.value.ambiguity(variable)
            if term.value is not None:
                codes = set(map(variable.code, term.value))
                if variable.index in self.events and variable.is_numeric:  # the ends of a range
                    self.events[variable.index] = sorted(codes & set(self.events[variable.index]))
                    continue
                self.events[variable.index] = sorted(codes)
            asked.append(variable)
        self.ask(asked)
        self.condition(expression.after or ())

    def ask(self, targets: Iterable[Variable]) -> None:
        self.targets += tuple(targets)
        if len(set(self.targets)) < len(self.targets):
            twice = next(t for t in self.targets if self.targets.count(t) > 1)
            raise QueryError(f"{twice.name} is a target twice.")

    def condition(self, terms: Iterable[Term]) -> None:
        for term in terms:
            variable = self.network[term.variable]
            if term.tabulated:
                if any(row.variable is variable for row in self.rows):
                    raise QueryError(f"{variable.name} stands in each(...) twice.")
                self.rows += (term,)
            else:
                value = variable.true_state() if term.value is None else term.value
                (self.intervene if term.intervened else self.observe)(variable, value)

    def observe_all(self, given: dict[Any, Any]) -> None:
        """Add evidence by name. Exact names and labels need no checks, if they come first."""
        network = self.network
        if not (self.observed or self.likelihoods or self.interventions):
            named, observed = network._by_name, {}
            try:
                for name, value in given.items():
                    variable = named[name]
                    observed[variable.index] = variable._codes[type(value), value]
                    if type(variable) is not Variable:  # it may be a decision
                        break
                else:
                    self.observed = observed
                    return
            except (KeyError, TypeError):
                pass
        for name, value in given.items():
            variable = network[name]
            if not is_missing(value):
                self.observe(variable, value)

    def observe(self, variable: Variable, value: object) -> None:
        """Add evidence. All that is said of one variable holds together."""
        if variable.is_decision:  # To be told of a choice is to have it made.
            self.intervene(variable, value)
            return
        index = variable.index
        is_first = not (
            index in self.observed or index in self.likelihoods or index in self.interventions
        )
        if is_first and isinstance(value, _ONE_STATE):
            try:
                self.observed[index] = variable.code(value)
                return
            except QueryError:
                if not variable.is_numeric:
                    raise
        weights = _weights(variable, value) * self.likelihoods.pop(index, 1.0)
        if index in self.observed:
            weights *= np.arange(variable.size) == self.observed.pop(index)
        allowed = np.flatnonzero(weights)
        if not len(allowed):
            raise ImpossibleEvidenceError(f"The evidence leaves {variable.name} no state.")
        if len(allowed) == 1 and weights[allowed[0]] == 1:
            self.observed[index] = int(allowed[0])
        else:
            self.likelihoods[index] = weights
        self._refuse_contradiction(variable)

    def intervene(self, variable: Variable, value: object) -> None:
        if isinstance(value, Chances):
            row = checked_row(variable, value.by_state)
        else:
            row = _weights(variable, value)
        codes = np.flatnonzero(row).tolist()
        setting: Setting = codes[0] if len(codes) == 1 else tuple(row.tolist())
        if (
            isinstance(value, Likelihood)
            or not (isinstance(value, Chances) or len(codes) == 1)
            or self.interventions.setdefault(variable.index, setting) != setting
        ):
            raise QueryError(
                f"An intervention sets {variable.name} to exactly one state, or to one "
                "distribution, such as {True: 0.2, False: 0.8}."
            )
        self._refuse_contradiction(variable)

    def _refuse_contradiction(self, variable: Variable) -> None:
        index, setting = variable.index, self.interventions.get(variable.index)
        if setting is None:
            return
        allowed = (chances_of(setting, variable.size) > 0) & (self.likelihoods.get(index, 1) > 0)
        if not allowed[self.observed.get(index, slice(None))].any():
            raise ImpossibleEvidenceError(
                f"The evidence on {variable.name} contradicts "
                f"{writing.intervention(variable, setting)}. {AFTER_INTERVENTION} "
                "Leave out one of the two."
            )

    def row_codes(self) -> Iterator[tuple[int, ...]]:
        """Every combination of the states under `each`."""
        return product(*(range(row.variable.size) for row in self.rows))

    def row(self, codes: tuple[int, ...]) -> Query:
        """The plain question that one row of a conditional table asks."""
        single = self.copy()
        single.rows = ()
        single.condition(
            Term(row.variable, frozenset([row.variable.states[code]]), row.intervened)
            for row, code in zip(self.rows, codes)
        )
        return single

    def conditions(self) -> list[str]:
        """Everything after the bar, as the string notation writes it."""
        return writing.conditions(self)

    def given_text(self, most: int | None = _MOST_SHOWN) -> str:
        """The conditions on one line, cut short where there are too many to read."""
        return listing(self.conditions(), most)

    def titled(self, heading: str) -> str:
        """A heading with the conditions after it, as in "Marginals given Rain=True"."""
        given = self.given_text()
        return f"{heading} given {given}" if given else heading

    def describe(self, targets: Iterable[Variable], most: int | None = _MOST_SHOWN) -> str:
        return writing.describe(self, targets, most)

    def __repr__(self) -> str:
        return self.describe(self.targets)


def set_states(interventions: Iterable[tuple[int, Setting]]) -> dict[int, int]:
    """The interventions that set one state, and not a distribution."""
    return {v: setting for v, setting in interventions if not isinstance(setting, tuple)}


def chances_of(setting: Setting, size: int) -> Floats:
    """The table that an intervention gives its variable."""
    return np.array(setting if isinstance(setting, tuple) else np.arange(size) == setting, float)


def _weights(variable: Variable, value: object) -> Floats:
    if isinstance(value, Chances):
        raise value.ambiguity(variable)
    if isinstance(value, Likelihood):
        return value.over(variable)
    weights = np.zeros(variable.size)
    weights[[code for state in variable.listed_states(value) for code in variable.meant(state)]] = 1
    return weights


def P(*operands: Operand) -> Query:
    """A question in textbook notation: targets, then a bar, then evidence.

    >>> from bninfer import load
    >>> Cloudy, Sprinkler, Rain, WetGrass = load("sprinkler").variables
    >>> P(Rain, Cloudy | ~Sprinkler, WetGrass)
    P(Rain, Cloudy | Sprinkler=False, WetGrass=True)
    """
    expression = joined(operands)
    if not expression.before:
        raise QueryError("P(...) needs a target, as in P(Rain | Sprinkler).")
    question = Query(expression.before[0].variable.network)
    question.read(expression)
    return question


def resolve(
    subject: Query | Network, targets: Targets = None, given: Evidence = None, do: Evidence = None
) -> Query:
    """The question that a verb's arguments ask. It has no targets if none are named."""
    if isinstance(subject, Network):
        question = Query(subject)
        if targets is None:
            pass
        elif isinstance(targets, Query) and targets.network is subject:
            question = targets.copy()
        elif isinstance(targets, str):
            question.read(parse(subject, targets))
        elif isinstance(targets, Operand):
            question.read(targets.expression())
        elif isinstance(targets, set | frozenset):
            raise QueryError("Targets give the answer its axes: list them in order, not as a set.")
        elif hasattr(targets, "items"):
            raise QueryError("Targets are names. Give states as evidence: given={'Rain': True}.")
        else:
            question.ask(subject.select(targets))
    elif isinstance(subject, Query) and targets is None:
        question = subject.copy()
    elif hasattr(subject, "unroll"):
        raise unroll_first(subject.name)  # type: ignore[attr-defined]
    else:
        raise QueryError(
            "Ask either with an expression, as in query(P(Rain | Sprinkler)), or with a network "
            "and names, as in query(net, 'Rain', given={'Sprinkler': True}). " + TO_GET_ONE
        )
    network = question.network
    if type(given) is dict:  # the common case, kept clear of the slower tests below
        question.observe_all(given)
    elif given is not None:
        question.condition(_terms(network, given, "given"))
    if do is not None:
        question.condition(term._replace(intervened=True) for term in _terms(network, do, "do"))
    return question


def _terms(network: Network, evidence: Any, word: str) -> tuple[Term, ...]:
    if has_labels(evidence):
        pairs = [(network[name], value) for name, value in read_pairs(evidence, f"{word}=")]
        return joined(
            [variable(value) for variable, value in pairs if not is_missing(value)]
        ).before
    if isinstance(evidence, Operand) and evidence.expression().after is None:
        return evidence.expression().before
    if isinstance(evidence, str) and (parsed := parse(network, evidence)).after is None:
        return parsed.before
    raise QueryError(f"{word}= maps names to states, as in {{'Rain': True}}; got {evidence!r}.")
