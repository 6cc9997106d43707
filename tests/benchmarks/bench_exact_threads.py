"""All marginals under new evidence, on one thread and on two.

Each side has its own copy of the network, so neither finds a plan that the other made. The evidence
is drawn from a third, so that neither finds its own in the processor's cache.
"""

import statistics
from functools import partial

import numpy as np

import bninfer
from bninfer.runner.machine import usable_cores
from tests.benchmarks.exact_peers import NETWORKS
from tests.benchmarks.harness import Figure, Skipped, fresh_evidence, network_path, print_row, timed

FEWEST, SECONDS = 15, 0.3


def medians(name, rng):
    """The seconds on one thread and on two, which take turns under the same evidence."""
    nets, times = [bninfer.load(network_path(name)) for _ in range(3)], []
    while len(times) <= FEWEST or (np.sum(times[1:]) < SECONDS and len(times) < 200):
        ask, pair = partial(bninfer.marginals, given=fresh_evidence(nets[2], rng)), {}
        for side in (0, 1) if len(times) % 2 else (1, 0):
            pair[side] = timed(partial(ask, nets[side], workers=side + 1))
        assert np.array_equal(pair[0][1].to_numpy(), pair[1][1].to_numpy())
        times.append((pair[0][0], pair[1][0]))
    return map(statistics.median, zip(*times[1:]))


def run(names=NETWORKS):
    if usable_cores() < 2:
        raise Skipped("there is one core")
    rng, gains = np.random.default_rng(0), {}
    print_row("ms", "one thread", "two", "gain")
    for name in names:
        one, two = medians(name, rng)
        gains[name] = one / two
        print_row(name, 1000 * one, 1000 * two, gains[name])
    for name in ("link", "munin1"):
        yield Figure(f"exact marginals of {name}, two threads over one", gains[name], at_least=1.6)
    yield Figure("the same, worst network", min(gains.values()), at_least=1)
