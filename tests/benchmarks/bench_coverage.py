"""Whether every sampler's error bars hold, on fresh evidence, easy and hard."""

import warnings
from collections import defaultdict

import numpy as np

import bninfer
from bninfer.model.query import resolve
from bninfer.runner.options import Options
from bninfer.strategies.mcmc.blocked_gibbs import WholeDraw
from bninfer.strategies.mcmc.blocks import bounded_blocks, plan_blocks
from bninfer.strategies.mcmc.transitions import Combination
from bninfer.strategies.problem import Problem
from tests.benchmarks.harness import Figure, fresh_evidence, network_path, print_row
from tests.benchmarks.pools import side_by_side

NETWORKS = ["asia", "insurance", "hailfinder", "win95pts", "water", "pathfinder", "pigs", "munin"]
RUNS = 20
SETTINGS = {
    **{
        method: {"method": method, "samples": 50_000}
        for method in ("direct", "rejection", "likelihood-weighting")
    },
    "importance": {"method": "importance"},
    # The default proposal is exact on these networks. This one shows what happens past them.
    "importance, tables of 256": {
        "method": bninfer.Importance(largest_table=256),
        "samples": 20_000,
    },
}
CHAINS = {
    "gibbs": bninfer.Gibbs(),
    "metropolis": bninfer.Metropolis(),
    "gibbs, blocks=None": bninfer.Gibbs(blocks=None),
    "metropolis, blocks=None": bninfer.Metropolis(blocks=None),
}
# Zeros trap a single-site chain on most of the networks above. These have few or none.
CHAIN_NETWORKS = [*NETWORKS, "sachs", "child", "alarm", "hepar2"]


def judge(net, given, settings, seed):
    """Counts: uncertain cells, those covered, reliable ones, those far off, and a reliable run."""
    truth = bninfer.marginals(net, given=given).to_numpy()
    try:
        with warnings.catch_warnings(action="ignore", category=bninfer.ConvergenceWarning):
            found = bninfer.marginals(net, given=given, seed=seed, **settings)
    except bninfer.NoSamplesError:
        return np.zeros(5)
    table = found.to_pandas()
    cells = (truth > 0) & (truth < 1 - 1e-12)
    covered = (table["low"] <= truth) & (truth <= table["high"])
    far = np.abs(table["probability"] - truth) > 5 * table["stderr"]
    trusted = cells & found.reliable
    return np.array(
        [cells.sum(), covered[cells].sum(), trusted.sum(), far[trusted].sum(), found.reliable]
    )


def shares(counts, runs):
    cells, covered, trusted, far, reliable = counts
    return covered / max(cells, 1), far / max(trusted, 1), reliable / runs


def is_exact_draw(net, given, method):
    """Whether no factor joins two of a sweep's blocks or sites, so that sweeps are independent."""
    problem = Problem.of(resolve(net, None, given), joint=False)
    variables = method.variables(problem)
    transition = method.transition(problem, variables, Options())
    if isinstance(transition, WholeDraw):
        return True
    blocking = plan_blocks(problem, variables, method.blocks)
    if isinstance(transition, Combination):
        blocking = bounded_blocks(problem, blocking.barren)
    if blocking.sites and isinstance(method, bninfer.Metropolis):
        return False
    units = [*blocking.blocks, *([site] for site in blocking.sites)]
    unit_of = {variable: index for index, unit in enumerate(units) for variable in unit}
    return all(len({unit_of[v] for v in scope}) <= 1 for scope, _ in blocking.factors)


def trials(title, names):
    """The counts of every run of one method, by the label that they are reported under."""
    rng, totals = np.random.default_rng(0), defaultdict(list)
    settings = SETTINGS.get(title) or {"method": CHAINS[title], "samples": 50_000}
    for name in names:
        net, runs = bninfer.load(network_path(name)), defaultdict(list)
        for seed in range(RUNS):
            given, label = fresh_evidence(net, rng, hard=bool(seed % 2)), title
            if title in CHAINS:  # Exact draws say nothing of a Markov chain's errors.
                is_exact = is_exact_draw(net, given, CHAINS[title])
                label += ", one exact block" if is_exact else ", a real chain"
            runs[label].append(judge(net, given, settings, seed))
        for label, counts in runs.items():
            print_row(name, *shares(sum(counts), len(counts)), f"{label}, {len(counts)} runs")
            totals[label] += counts
    return totals


def chain_figures(label, runs, method):
    # An unreliable run covers everything, so it would flatter the share.
    trusted = [counts for counts in runs if counts[-1]]
    covered, far, _ = shares(sum(trusted, np.zeros(5)), len(runs))
    needed = 0.9 if method.blocks else None
    yield Figure(f"{label}: reliable cells in their 95% interval", covered, at_least=0.92)
    yield Figure(f"{label}: reliable cells 5 errors off", far, at_most=0.005)
    yield Figure(f"{label}: reliable, of {len(runs)} runs", len(trusted) / len(runs), needed)


def sampler_figures(title, runs):
    covered, far, reliable = shares(sum(runs), len(runs))
    yield Figure(f"{title}: cells in their 95% interval", covered, at_least=0.92)
    yield Figure(f"{title}: reliable cells 5 errors off", far, at_most=0.005)
    yield Figure(f"{title}: runs marked reliable", reliable, 0.9 if title == "importance" else None)


def run():
    print_row("network", "covered", "5 errors off", "reliable", "method")
    jobs = [(title, NETWORKS) for title in SETTINGS] + [(title, CHAIN_NETWORKS) for title in CHAINS]
    for (title, _), totals in zip(jobs, side_by_side(trials, jobs)):
        for label, runs in totals.items():
            if title in CHAINS:
                yield from chain_figures(label, runs, CHAINS[title])
            else:
                yield from sampler_figures(title, runs)
