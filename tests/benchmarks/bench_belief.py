"""Credible intervals beside a loop over pyAgrum, and the top ten explanations beside the best."""

import gzip
import tempfile
from pathlib import Path

import numpy as np

import bninfer
from tests.benchmarks.harness import (
    Figure,
    fresh_evidence,
    installed,
    network_path,
    print_row,
    timed,
)

NETWORKS = ("hepar2", "pathfinder", "munin")
DRAWS = 1000
PEER_SECONDS = 1.0  # its loop costs the same each time round, so a few rounds measure it
QUESTIONS = 3


def coverage(trials, rng, empty=0.0):
    """How often the 90% interval holds the answer of tables that were drawn from the prior."""
    parents = {"A": [], "B": ["A"], "C": ["A"], "D": ["B", "C"]}
    edges = [(parent, name) for name in parents for parent in parents[name]]
    states, hits = dict.fromkeys(parents, ("x", "y", "z")), 0
    for _ in range(trials):
        truth = bninfer.Network.from_nodes(
            (name, states[name], own, rng.dirichlet(np.ones(3), [3] * len(own)))
            for name, own in parents.items()
        )
        cases = bninfer.sample(truth, 50, seed=rng)
        if empty:
            cases = cases.mask(rng.random(cases.shape) < empty)
        learned = bninfer.fit(edges, cases, states=states)
        draws = bninfer.uncertainty(learned, "A=x | D=y", samples=512, seed=rng)
        low, high = np.quantile(draws.points, [0.05, 0.95])
        hits += low <= float(bninfer.query(truth, "A=x | D=y")) <= high
    return hits / trials


def peer_network(name):
    import pyagrum

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.bif")
        path.write_bytes(gzip.decompress(network_path(name).read_bytes()))
        return pyagrum.loadBN(str(path))


def peer_seconds_a_draw(peer, learned, target, evidence, rng):
    """Draw every table with NumPy, copy it into pyAgrum's network, and ask for the one target."""
    import pyagrum

    tables = []
    for variable in learned:
        table, axes = peer.cpt(variable.name), [v.name for v in (*variable.parents, variable)]
        order = [axes.index(name) for name in reversed(table.names)]
        tables.append((table, variable.counts.transpose(order)))
    codes = {name: learned[name].code(state) for name, state in evidence.items()}

    def once():
        for table, counts in tables:
            gammas = rng.standard_gamma(counts) + 1e-300
            table.fillWith((gammas / gammas.sum(axis=-1, keepdims=True)).ravel().tolist())
        engine = pyagrum.LazyPropagation(peer)
        engine.setEvidence(codes)
        engine.addTarget(target.name)
        return engine.posterior(target.name)

    times = [timed(once)[0]]
    while sum(times) < PEER_SECONDS or len(times) < 2:
        times.append(timed(once)[0])
    return float(np.median(times))


def ranking_ratio(name, net, rng):
    """On fresh evidence each time, and on a network of its own, so that no plan is shared."""
    twin, ratios = net.with_nodes(net.nodes()), []
    for _ in range(QUESTIONS + 1):
        evidence = fresh_evidence(net, rng)
        one = timed(lambda: bninfer.most_probable(net, given=evidence))[0]  # noqa: B023
        ten = timed(lambda: bninfer.most_probable(twin, given=evidence, top=10).assignments)[0]  # noqa: B023
        print_row(name, "best, top ten", one, ten)
        ratios.append(ten / one)
    return float(np.median(ratios[1:]))


def run():
    rng, has_peer = np.random.default_rng(0), installed("pyagrum")
    warm = bninfer.load(network_path("pathfinder"))
    for top in (1, 10) * 3:
        bninfer.most_probable(warm, top=top)
    bninfer.uncertainty(bninfer.fit(warm, bninfer.sample(warm, 10, seed=0)), "Fault", samples=DRAWS)
    for name in NETWORKS:
        net = bninfer.load(network_path(name))
        yield Figure(f"{name}: top ten / the best", ranking_ratio(name, net, rng), at_most=10)
        if not has_peer:
            continue
        learned, peer = bninfer.fit(net, bninfer.sample(net, 1000, seed=rng)), peer_network(name)
        ratios = []
        for _ in range(QUESTIONS):
            evidence = fresh_evidence(net, rng)
            above = net.to_networkx().reverse()
            target = learned[max(evidence, key=above.out_degree)]
            while target.parents:  # a root cause of the evidence
                target = target.parents[0]
            ours = timed(lambda: bninfer.uncertainty(learned, target, evidence, samples=DRAWS))[0]  # noqa: B023
            theirs = DRAWS * peer_seconds_a_draw(peer, learned, target, evidence, rng)
            print_row(name, target.name, ours, theirs)
            ratios.append(theirs / ours)
        yield Figure(f"{name}: pyAgrum's loop / uncertainty", float(np.median(ratios)), at_least=10)
    covered = coverage(2000, rng)
    yield Figure("coverage of 90% credible intervals", covered, at_least=0.87, at_most=0.93)
    yield Figure("the same, with 30% of the cells empty", coverage(1000, rng, 0.3), at_least=0.87)
