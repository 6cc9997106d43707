"""All marginals under new evidence, beside pyAgrum, compiled-knowledge and bayesian-cpp.

A peer has a minute to compile. One that overruns or gives NaN is not tried on larger networks.
The junction tree of bayesian-cpp 0.1.3 gives wrong marginals, but its time is still counted.
"""

import numpy as np

import bninfer
from tests.benchmarks import exact_peers as peers
from tests.benchmarks.harness import (
    Figure,
    Skipped,
    fresh_evidence,
    geometric_mean,
    installed,
    network_path,
    print_row,
)

PATIENCE, SECONDS = 60, 0.3


def error_on_unobserved(net, given, found, right):
    unobserved = np.repeat([v.name not in given for v in net], [v.size for v in net])
    return float(np.abs(found - right)[unobserved].max())


def run():
    if not installed("pyagrum"):
        raise Skipped("pyAgrum is the reference")
    names = ["pyagrum", *filter(installed, ["ck", "bayesian"])]
    bninfer.marginals(bninfer.load(network_path("andes")))  # so that the kernels are loaded
    able, rng, rows = set(names), np.random.default_rng(0), []
    print_row("ms", "ours", "by name", *names, "ratio", "by name", "peers' error")
    for name in peers.NETWORKS:
        net = bninfer.load(network_path(name))
        evidence = [fresh_evidence(net, rng) for _ in range(200_000 // len(net))]
        ours, answer = peers.repeat(peers.ours, net, evidence, SECONDS)
        by_name, _ = peers.repeat(peers.ours_by_name, net, evidence, SECONDS)
        times, errors = {}, {}
        for peer in filter(able.__contains__, names):
            engine = getattr(peers, peer)
            result = peers.apart(peers.repeat, engine, net, evidence, SECONDS, patience=PATIENCE)
            if result is not None and np.isfinite(result[1]).all():
                times[peer] = result[0]
                errors[peer] = error_on_unobserved(net, evidence[0], result[1], answer)
            elif peer != "pyagrum":
                able.remove(peer)
        assert all(errors.get(peer, 0) < 1e-9 for peer in ("pyagrum", "ck"))
        shown = [1000 * times[peer] if peer in times else "-" for peer in names]
        fastest = min(times.values(), default=np.nan)
        ratios = fastest / ours, fastest / by_name
        print_row(name, 1000 * ours, 1000 * by_name, *shown, *ratios, *errors.values())
        if "pyagrum" in times:
            rows.append((*ratios, times["pyagrum"] / ours))
    flat, named, agrum = zip(*rows)
    yield Figure("all marginals, times the fastest peer", geometric_mean(flat), at_least=3)
    yield Figure("all marginals, times the fastest peer, worst network", min(flat), at_least=2)
    yield Figure("the same, reading each Posterior by name", geometric_mean(named), at_least=4)
    yield Figure("the same by name, worst network", min(named), at_least=4)
    yield Figure("all marginals, times pyAgrum", geometric_mean(agrum), at_least=20)
