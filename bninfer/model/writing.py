"""A question as text, in the notation that `parsing` reads."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from bninfer.display.formulas import Formula, function, symbol
from bninfer.labels import listing
from bninfer.model.variable import Variable

if TYPE_CHECKING:
    from bninfer.model.query import Query, Setting


def describe(question: Query, targets: Iterable[Variable], most: int | None) -> str:
    names = [
        _binding(t, question.events[t.index]) if t.index in question.events else t.name
        for t in targets
    ]
    asked, given = listing(names, most), listing(conditions(question), most)
    terms = [[_term(text) for text in part] for part in (names, conditions(question))]
    tex = function("P", *terms).tex
    return Formula(f"P({asked} | {given})" if given else f"P({asked})", tex)


def conditions(question: Query) -> list[str]:
    variables = question.network.variables
    parts = [intervention(variables[v], setting) for v, setting in question.interventions.items()]
    for row in question.rows:
        text = f"each({row.variable.name})"
        parts.append(f"do({text})" if row.intervened else text)
    parts += [_binding(variables[v], [code]) for v, code in question.observed.items()]
    for index, weights in question.likelihoods.items():
        if np.isin(weights, (0, 1)).all():
            parts.append(_binding(variables[index], np.flatnonzero(weights).tolist()))
        else:
            numbers = ", ".join(f"{weight:g}" for weight in weights)
            parts.append(f"{variables[index].name}=Likelihood({numbers})")
    return parts


def intervention(variable: Variable, setting: Setting) -> str:
    if not isinstance(setting, tuple):
        return f"do({_binding(variable, [setting])})"
    pairs = (f"{state}: {x:g}" for state, x in zip(variable.states, setting) if x)
    return f"do({variable.name}={{{', '.join(pairs)}}})"


def _term(text: str) -> Formula:
    return text if isinstance(text, Formula) else symbol(text)


def _binding(variable: Variable, codes: list[int]) -> str:
    states = ", ".join(str(variable.states[code]) for code in codes)
    return symbol(variable.name, states) if len(codes) == 1 else f"{variable.name} in {{{states}}}"
