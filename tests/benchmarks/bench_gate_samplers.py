"""How the samplers and `most_probable` fare on gates with many parents."""

import tracemalloc
import warnings
from itertools import product

import bninfer
from tests.benchmarks.harness import Figure, data_folder, print_row, timed
from tests.benchmarks.pools import side_by_side
from tests.promedas import diagnosis

SIZES = (100, 1000, 10_000)
SHORT = {"chains": 32, "burn_in": 10}
SAMPLERS = {
    "direct": "direct",
    "rejection": "rejection",
    "weighting": "likelihood-weighting",
    "gibbs": bninfer.Gibbs(**SHORT),
    "metropolis": bninfer.Metropolis(**SHORT),
    "plain gibbs": bninfer.Gibbs(blocks=None, **SHORT),
    "plain metro.": bninfer.Metropolis(blocks=None, **SHORT),
}
GATES = {
    "noisy_or": lambda count: bninfer.noisy_or([0.5] * count, leak=0.01),
    "at_least": lambda count: bninfer.at_least(3),
}


def crowd(gate, count):
    net = bninfer.Network()
    net.add("Gate", gate(count), parents=[net.add(f"C{i}", 2 / count) for i in range(count)])
    return net


def first_query(gate, count, method, memory=False):
    """The seconds, or the peak bytes, of a new network's first query, planning included."""
    net = crowd(GATES[gate], count)
    options = {"method": SAMPLERS[method], "samples": 3200, "workers": 1, "seed": 0}
    if memory:
        first_query(gate, SIZES[0], method)  # What a process sets up once is no part of the peak.
        tracemalloc.start()
    with warnings.catch_warnings(action="ignore", category=bninfer.ConvergenceWarning):
        seconds, _ = timed(lambda: bninfer.query(net, "C0", given={"Gate": True}, **options))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak if memory else seconds


def run():
    ends, pairs = (SIZES[0], SIZES[-1]), list(product(GATES, SAMPLERS))
    print_row("gate", "sampler", *(f"{n} (s)" for n in SIZES), *(f"{n} (MB)" for n in ends))
    jobs = [(gate, count, method, True) for gate, method in pairs for count in ends]
    peaks = iter(side_by_side(first_query, jobs))
    for gate, method in pairs:
        first_query(gate, SIZES[0], method)
        seconds = [first_query(gate, count, method) for count in SIZES]
        sizes = [next(peaks) / 1e6 for _ in ends]
        print_row(gate, method, *seconds, *sizes)
        for what, values in (("time", seconds), ("memory", sizes)):
            growth = values[-1] / values[0] * SIZES[0] / SIZES[-1]
            yield Figure(f"{gate}, {method}: growth of {what} a parent", growth, at_most=2)
    proofs = []
    for path in sorted((data_folder() / "noisy-or").glob("*.json.gz")):
        net, given, _ = diagnosis(path)
        seconds, best = timed(lambda net=net, given=given: bninfer.most_probable(net, given=given))
        proofs.append(seconds if best.exact else float("inf"))
    yield Figure("slowest proof of the likeliest diseases (s)", max(proofs), at_most=5)
