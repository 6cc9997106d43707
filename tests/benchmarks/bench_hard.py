"""Every marginal of the UAI competition instances, by default and in 2 MB, beside the release.

So few are past exact by default that the widest are also given to importance sampling by name.
"""

import json
import math
import time
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np

import bninfer
from tests.benchmarks.approximate_peers import agrum_marginals, as_agrum, hellinger, unobserved
from tests.benchmarks.harness import (
    Figure,
    data_folder,
    geometric_mean,
    installed,
    print_row,
    timed,
)
from tests.benchmarks.pools import by_the_release, side_by_side

SECONDS, WIDEST = 10, 5
MEMORIES = {"by default": {}, "in 2 MB": {"memory": 2_000_000}}


class Outcome(NamedTuple):
    exact: bool
    reliable: bool
    right: bool  # No cell is over five errors and 0.01 off.
    error: float
    log10_error: float
    seconds: float
    cpu_seconds: float


def instances():
    return json.loads((data_folder() / "hard" / "answers.json").read_text())


def network(instance):
    return bninfer.load(data_folder() / "hard" / instance["file"])


def solve(instance, options):
    net, given, truth = network(instance), instance["evidence"], instance["marginals"]
    start = time.process_time()
    with warnings.catch_warnings(action="ignore", category=bninfer.ConvergenceWarning):
        seconds, found = timed(partial(bninfer.marginals, net, given=given, seed=0, **options))
    cpu_seconds = time.process_time() - start
    allowed = {name: 0.01 if found.exact else 0.01 + 5 * found[name].stderr for name in truth}
    outcome = Outcome(
        found.exact,
        found.reliable,
        all((np.abs(found[name].values - truth[name]) <= allowed[name]).all() for name in truth),
        hellinger(unobserved(found, given), truth),
        abs(found.log_evidence / math.log(10) - instance["log10_evidence"]),
        seconds,
        cpu_seconds,
    )
    print_row(instance["file"].removesuffix(".uai"), *outcome, options or "")
    return outcome


def solve_if_able(instance, options):
    """The release can refuse, and then it sets no bar."""
    try:
        return solve(instance, options)
    except (bninfer.NoSamplesError, bninfer.TooLargeError):
        return Outcome(False, False, False, *[math.nan] * 4)


def compile_kernels():
    """The release has no `warm_up`."""
    for instance in instances():
        if instance["file"] in ("promedus_11.uai", "linkage_16.uai"):
            given = instance["evidence"]
            bninfer.marginals(network(instance), given=given, seed=0, **MEMORIES["in 2 MB"])


def beside_the_release(cases, ours):
    """The release is asked only where we sample, since an exact answer cannot be worse."""
    sampled = [(title, i) for title in ours for i, new in enumerate(ours[title]) if not new.exact]
    print("the release")
    jobs = [(cases[i], MEMORIES[title]) for title, i in sampled]
    theirs = by_the_release(solve_if_able, jobs, compile_kernels)
    if theirs is None:
        return
    for title in ours:
        pairs = [
            (ours[title][i], old)
            for (memory, i), old in zip(sampled, theirs)
            if memory == title and old.reliable and old.right
        ]
        lost = sum(not (new.reliable and new.right) for new, _ in pairs)
        yield Figure(f"{title}: reliable and right in the release, and not now", lost, at_most=0)
        if pairs:
            errors = [new.error / old.error for new, old in pairs]
            times = [new.cpu_seconds / old.cpu_seconds for new, old in pairs]
            yield Figure(f"{title}: times the release's error, worst", max(errors), at_most=2)
            yield Figure(f"{title}: times the release's error, mean", geometric_mean(errors))
            yield Figure(f"{title}: times the release's CPU time, worst", max(times))
            yield Figure(f"{title}: times the release's CPU time, mean", geometric_mean(times))


def own_figures(title, outcomes):
    errors = [o.error for o in outcomes if not o.exact]
    yield Figure(f"{title}: exact, of {len(outcomes)}", len(outcomes) - len(errors))
    yield Figure(f"{title}: reliable, of {len(outcomes)}", sum(o.reliable for o in outcomes))
    wrong = sum(o.reliable and not o.right for o in outcomes)
    yield Figure(f"{title}: reliable, with a cell 5 errors and 0.01 off", wrong, at_most=0)
    # The published answers have six digits.
    worst = max((o.error for o in outcomes if o.exact), default=0)
    yield Figure(f"{title}: worst Hellinger error where exact", worst, at_most=1e-5)
    if errors:
        yield Figure(f"{title}: mean Hellinger error where sampled", geometric_mean(errors))
        yield Figure(f"{title}: worst Hellinger error where sampled", max(errors))


def loopy_error(instance):
    net, engine = network(instance), "LoopyBeliefPropagation"
    found = agrum_marginals([engine], as_agrum(net), net, instance["evidence"], SECONDS, 30)
    return hellinger(found[engine], instance["marginals"]) if found else math.nan


def importance_on_the_widest(cases):
    widest = sorted(cases, key=lambda instance: instance["log2_total_cliques"])[-WIDEST:]
    options = {"method": "importance", "seconds": SECONDS, "memory": 4 * 2**30}
    title, outcomes = f"importance on the {WIDEST} widest", [solve(x, options) for x in widest]
    errors = [o.error for o in outcomes]
    yield Figure(f"{title}: longest run, s", max(o.seconds for o in outcomes))
    yield Figure(f"{title}: worst Hellinger error", max(errors), at_most=2e-3)
    yield Figure(f"{title}: mean Hellinger error", geometric_mean(errors), at_most=5e-4)
    worst = max(o.log10_error for o in outcomes)
    yield Figure(f"{title}: worst error in log10 P(evidence)", worst, at_most=0.01)
    if installed("pyagrum"):
        ratios = np.divide(side_by_side(loopy_error, zip(widest)), errors)
        if len(ratios := ratios[np.isfinite(ratios)]):
            yield Figure(f"{title}: x below pyAgrum's loopy", geometric_mean(ratios), at_least=30)


def run():
    cases = instances()
    print_row("instance", *Outcome._fields)
    by_default = [solve(instance, {}) for instance in cases]
    quick = sum(o.exact and o.seconds <= SECONDS for o in by_default)
    yield Figure(f"by default: exact within {SECONDS} s, of {len(cases)}", quick, at_least=14)
    yield Figure("by default: longest run, s", max(o.seconds for o in by_default))
    cramped = side_by_side(solve, [(instance, MEMORIES["in 2 MB"]) for instance in cases])
    ours = dict(zip(MEMORIES, (by_default, cramped)))
    for title, outcomes in ours.items():
        yield from own_figures(title, outcomes)
    yield from beside_the_release(cases, ours)
    yield from importance_on_the_widest(cases)
