"""One second of importance sampling with every leaf observed, beside pyAgrum's samplers."""

import math
import warnings

import numpy as np

import bninfer
from bninfer.model.query import resolve
from bninfer.strategies.importance.partition import Buckets
from bninfer.strategies.problem import Problem
from tests.benchmarks.approximate_peers import (
    SAMPLERS,
    agrum_marginals,
    as_agrum,
    hellinger,
    unobserved,
)
from tests.benchmarks.harness import (
    Figure,
    Skipped,
    geometric_mean,
    installed,
    load_with_evidence,
    print_row,
)

NETWORKS = [
    "insurance",
    "alarm",
    "water",
    "mildew",
    "barley",
    "hailfinder",
    "hepar2",
    "win95pts",
    "pathfinder",
    "andes",
    "pigs",
    "link",
    "munin1",
    "munin",
]


def tight_memory(net, given):
    """An eighth of what an exact proposal needs, or else the least; `None` if that is exact too."""
    plan = Buckets(Problem.of(resolve(net, None, given, None), joint=False), 1e8)
    least, whole = plan.partition(1), plan.partition(2**40)
    return max(whole.bytes // 8, least.bytes) if least.bytes < 0.9 * whole.bytes else None


def compare(name, rng):
    """The errors of pyAgrum's best sampler, of ours, and of ours in tight memory."""
    net, given = load_with_evidence(name, rng, hard=True)
    truth, theirs = unobserved(bninfer.marginals(net, given=given), given), as_agrum(net)
    answers = agrum_marginals(SAMPLERS, theirs, net, given, 1, 1.5)
    errors = {engine: hellinger(found, truth) for engine, found in answers.items()}

    def ours(memory):
        with warnings.catch_warnings(action="ignore", category=bninfer.ConvergenceWarning):
            found = bninfer.marginals(
                net, given=given, method="importance", seconds=1, memory=memory
            )
        return hellinger(unobserved(found, given), truth)

    memory = tight_memory(net, given)
    row = min(errors.values(), default=math.nan), ours(None), ours(memory) if memory else math.nan
    print_row(name, *row, min(errors, key=errors.get, default="none answered"))
    return row


def run():
    if not installed("pyagrum"):
        raise Skipped("pyagrum is not installed")
    rng = np.random.default_rng(0)
    print_row("network", "pyAgrum", "bninfer", "tight memory", "best peer")
    theirs, *ours = np.array([compare(name, rng) for name in NETWORKS]).T
    roomy, tight = (ratios[np.isfinite(ratios)] for ratios in theirs / ours)
    title = "1 s of importance: Hellinger error, x below pyAgrum's best sampler"
    yield Figure(title, geometric_mean(roomy), at_least=30)
    yield Figure("the same, with too little memory for an exact proposal", geometric_mean(tight))
