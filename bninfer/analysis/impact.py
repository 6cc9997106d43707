"""The verb `impact`: which findings made the answer, and whether they agree."""

from __future__ import annotations

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from bninfer.analysis import asking
from bninfer.errors import ImpossibleEvidenceError, QueryError
from bninfer.inference.methods import Method, prepare
from bninfer.inference.query import checked_top, query
from bninfer.model.estimate import Estimate
from bninfer.model.network import Network
from bninfer.model.query import Evidence, Query, Targets
from bninfer.runner.options import Options, OptionValues
from bninfer.strategies.auto import Auto
from bninfer.strategies.protocol import Strategy

if TYPE_CHECKING:
    from bninfer.analysis.ranking import Impact

_ROUNDING = 1e-12  # of a logarithm
_FEW_FINDINGS = 30  # Up to here, queries on one plan are about as quick as the derivatives.


def impact(
    subject: Query | Network,
    targets: Targets = None,
    given: Evidence = None,
    do: Evidence = None,
    *,
    top: int | None = None,
    method: Method = "auto",
    **options: Unpack[OptionValues],
) -> Impact:
    """A DataFrame of the findings, with the one whose loss would move the answer most first.

    `without` is the answer given all the other findings, and `alone` that given this one only.
    `conflict` is how much less likely the others make this finding, in bits. `attrs` has the
    `answer`, the `prior`, and the `conflict` of them all: the bits by which they are less likely
    together than if they were independent. Above zero, suspect a wrong finding or a rare case.

    >>> from bninfer import load
    >>> findings = impact(load("asia"), "lung=yes", {"smoke": True, "xray": True})
    >>> findings["without"].round(3).to_dict(), round(findings.attrs["answer"], 3)
    ({'xray': 0.1, 'smoke': 0.489}, 0.646)
    """
    from bninfer.analysis.ranking import Impact

    strategy, checked = prepare(method, options, "impact", "solve")
    question = asking.question_of("impact", subject, targets, given, do)
    top, findings = checked_top(top), [*question.observed, *question.likelihoods]
    if not findings:
        raise QueryError("impact weighs findings, and there are none. Give some with given=.")
    question = asking.as_event(question, strategy, checked)
    answers = _answers(question, findings, strategy, checked, options)
    whole, prior = answers[:2]
    without, alone = answers[2 : 2 + len(findings)], answers[2 + len(findings) :]
    estimate = asking.weakest(answers)

    bare = question.copy()
    bare.interventions = {}
    columns: dict[str, Any] = {"finding": np.array(bare.conditions(), object)}
    figures: dict[str, Any] = {}
    for name, runs in (("without", without), ("alone", alone)):
        columns[name], columns[f"{name}_stderr"] = np.transpose(list(map(_chance, runs)))
    for name, run in (("answer", whole), ("prior", prior)):
        figures[name], figures[f"{name}_stderr"] = _chance(run)
    remark = "It is {} with all the findings, and {} with none.".format(
        *(asking.figure_text(figures[name]) for name in ("answer", "prior"))
    )
    if all(_knows_evidence(answer) for answer in answers if answer is not prior):
        each = [_conflict(whole, [x for x in xs if x is not prior]) for xs in zip(without, alone)]
        columns["conflict"], columns["conflict_stderr"] = np.transpose(each)
        figures["conflict"], figures["conflict_stderr"] = _conflict(whole, alone)
        remark += f" Their conflict is {figures['conflict']:.2f} bits."
    if estimate.exact:
        columns = {name: one for name, one in columns.items() if not name.endswith("_stderr")}
        figures = {name: one for name, one in figures.items() if not name.endswith("_stderr")}
    order = np.argsort(-abs(columns["without"] - figures["answer"]), kind="stable")[:top]
    return Impact.of(
        [question.network.variables[findings[place]] for place in order],
        {name: column[order] for name, column in columns.items()},
        question,
        estimate,
        remark,
        **figures,
    )


def _answers(
    question: Query, findings: list[int], strategy: Strategy, checked: Options, given: OptionValues
) -> list[Estimate]:
    """The event's chance with all the findings, with none, without each, and with each alone."""
    everything, rest = frozenset(findings), None
    if len(findings) > _FEW_FINDINGS and isinstance(strategy, Auto):
        from bninfer.analysis.many_findings import without_and_alone

        with suppress(ImpossibleEvidenceError):  # The query says which findings are to blame.
            rest = without_and_alone(question, findings, checked)
    subsets = [everything, frozenset[int]()]
    if rest is None:
        subsets += [*(everything - {v} for v in findings), *(frozenset([v]) for v in findings)]
    distinct, answers = dict.fromkeys(subsets), {}
    for subset, share in zip(distinct, asking.shares(checked, len(distinct))):
        own: OptionValues = {**given, "seconds": share.seconds, "seed": share.seed}
        found = query(_given_only(question, subset), method=strategy, **own)
        asking.require_error_bar(found.estimate, "impact", strategy)
        chance, error = np.array([[float(found)], [found.event_stderr or 0.0]])
        answers[subset] = replace(found.estimate, values=chance, stderr=error)
    return [*(answers[subset] for subset in subsets), *(rest or ())]


def _given_only(question: Query, findings: Collection[int]) -> Query:
    part = question.copy()
    part.observed = {v: code for v, code in question.observed.items() if v in findings}
    part.likelihoods = {v: weights for v, weights in question.likelihoods.items() if v in findings}
    return part


def _chance(answer: Estimate) -> tuple[float, float]:
    return answer.values.item(), 0.0 if answer.stderr is None else answer.stderr.item()


def _knows_evidence(answer: Estimate) -> bool:
    """Markov chains do not find P(evidence)."""
    has_error = answer.exact or answer.log_evidence_error is not None
    return answer.log_evidence is not None and has_error


def _conflict(whole: Estimate, parts: list[Estimate]) -> tuple[float, float]:
    """The log of the product of the parts' P(evidence) over the whole's, and its error, in bits."""
    logs = [part.log_evidence or 0.0 for part in parts]
    conflict = math.fsum([*logs, -(whole.log_evidence or 0.0)])
    error = sum(one.log_evidence_error or 0.0 for one in (whole, *parts))
    return conflict / math.log(2) if abs(conflict) > _ROUNDING else 0.0, error / math.log(2)
