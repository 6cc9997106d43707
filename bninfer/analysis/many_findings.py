"""The answer without each finding, and with each alone, from two passes of derivatives.

A finding is as good as an observed child whose table holds its likelihood. The derivatives of
P(event, evidence) by that table sum to the same probability without the finding (Darwiche, 2003).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bninfer.analysis.parameters import rewritten
from bninfer.arrays import Floats, offsets
from bninfer.errors import TooLargeError
from bninfer.model.estimate import Estimate
from bninfer.model.query import Query
from bninfer.runner.options import Options
from bninfer.strategies.exact.gradient import gradient
from bninfer.strategies.exact.junction_tree import JunctionTree
from bninfer.strategies.gates.extension import Extension
from bninfer.strategies.gates.spelling import spelled
from bninfer.strategies.problem import Problem

_QUERY_WORK = 500.0  # the least that a query costs for each variable, in about nanoseconds
_LEAST_CHANCE = 1e-30  # of a finding; times a small chance of the event, less might underflow


def without_and_alone(
    question: Query, findings: Sequence[int], options: Options
) -> list[Estimate] | None:
    """The event's chance without each finding and then with each alone, if that beats queries.

    Findings that may be left out do not cut the graph, so the passes can be far dearer.
    """
    problem = rewritten(question, ())[0]
    if problem.network.untabled or (question.interventions and problem.network.impossible_rows):
        return None  # Only a query tells whether its own findings leave the answer defined.

    class WithinQueries(JunctionTree):
        most_work = _QUERY_WORK * len(findings) * len(problem.relevant())

    likelihoods = [problem.evidence_weights(variable) for variable in findings]
    peaks = np.array([weights.max() for weights in likelihoods])
    scaled = [weights / peak for weights, peak in zip(likelihoods, peaks)]
    if np.concatenate(scaled)[np.concatenate(likelihoods) > 0].min() < np.finfo(float).tiny:
        return None  # Scaling has cost a likelihood its digits.
    nothing = [np.ones(len(weights)) for weights in scaled]
    method, brief = WithinQueries(), replace(options, seconds=None)
    try:
        without = _replacing_each(problem, findings, scaled, nothing, method, brief)
        alone = _replacing_each(problem, findings, nothing, scaled, method, brief)
    except TooLargeError:
        return None
    chances, logs = np.hstack([without, alone])
    logs += np.append(np.log(peaks).sum() - np.log(peaks), np.log(peaks))
    if not np.isfinite(logs).all():  # A ratio is past the range of floats.
        return None
    return [Estimate(chances[[i]], log, True, method.name) for i, log in enumerate(logs.tolist())]


def _replacing_each(
    problem: Problem,
    findings: Sequence[int],
    old: Sequence[Floats],
    new: Sequence[Floats],
    method: JunctionTree,
    options: Options,
) -> Floats:
    """The event's chance and log P(evidence), as one likelihood at a time goes from old to new."""
    extension = Extension(problem.network)
    children = [extension.add(None, [v], np.stack([x, 1 - x], -1)) for v, x in zip(findings, old)]
    inner = Problem(extension.network(), problem.groups, dict.fromkeys(children, 0))
    found = gradient(spelled(inner), children, method, options)
    with np.errstate(all="ignore"):
        terms = found.by_entry[:, ::2] * np.concatenate(new)
        holds, fails = np.add.reduceat(terms, offsets(map(len, new))[:-1], axis=1)
        totals = np.where(holds + fails < _LEAST_CHANCE, np.nan, holds + fails)
        return np.array([holds / totals, np.log(totals) + found.log_evidence])
