"""How often annealing finds the most probable explanation, on fresh evidence, easy and hard."""

from functools import partial
from itertools import product

import numpy as np

import bninfer
from tests.benchmarks.harness import Figure, fresh_evidence, network_path, print_row, timed
from tests.benchmarks.pools import side_by_side

NETWORKS = ["alarm", "hepar2", "win95pts", "andes"]
RUNS = 20
METHODS = {
    "geometric": bninfer.Annealing(),
    "logarithmic": bninfer.Annealing(schedule="logarithmic"),
    "single-site": bninfer.Annealing(blocks=None),
}


def share_found(name, title):
    net, rng = bninfer.load(network_path(name)), np.random.default_rng(0)
    evidence = [fresh_evidence(net, rng, hard=bool(run % 2)) for run in range(RUNS)]
    best = [bninfer.most_probable(net, given=given).log_probability for given in evidence]
    anneal = partial(bninfer.most_probable, net, method=METHODS[title])
    seconds, results = zip(
        *(timed(partial(anneal, given=given, seed=seed)) for seed, given in enumerate(evidence))
    )
    found = np.isclose([result.log_probability for result in results], best, 0, 1e-6).mean()
    print_row(name, title, found, np.median(seconds))
    return found


def run():
    print_row("network", "settings", "found", "median s")
    jobs = list(product(NETWORKS, METHODS))
    for (name, title), found in zip(jobs, side_by_side(share_found, jobs)):
        needed = 0.9 if METHODS[title].blocks else None
        yield Figure(f"annealing, {title}, finds the MPE of {name}", found, at_least=needed)
