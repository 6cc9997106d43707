"""Most probable explanations beside toulbar2: diagnosis networks, and pedigrees in ten seconds."""

import gzip
import json
import math
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import bninfer
from bninfer.runner.machine import usable_cores
from tests.benchmarks.harness import Figure, Skipped, data_folder, installed, print_row, timed

SECONDS = 10


def instances(folder, prefix):
    cases = json.loads((data_folder() / folder / "answers.json").read_text())
    chosen = [case for case in cases if case["file"].startswith(prefix)]
    return [case | {"path": data_folder() / folder / case["file"]} for case in chosen]


def toulbar2_states(path):
    import pytoulbar2

    solver = pytoulbar2.CFN()
    solver.Read(path)
    return timed(lambda: solver.Solve(timeLimit=SECONDS)[0])


def toulbar2(case):
    """`(seconds, log joint)`, without reading the file. It solves only once in a process."""
    content = case["path"].read_bytes()
    pairs = [f"{name} {state}" for name, state in case["evidence"].items()]
    fresh = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, fresh) as pool:
        path = Path(folder, "network.uai")
        path.write_bytes(gzip.decompress(content) if case["path"].suffix == ".gz" else content)
        path.with_suffix(".uai.evid").write_text(" ".join([str(len(pairs)), *pairs]) + "\n")
        seconds, states = pool.submit(toulbar2_states, str(path)).result()
    assert all(states[int(name)] == int(state) for name, state in case["evidence"].items())
    net = bninfer.load(case["path"])
    entries = (v.table[tuple(states[u.index] for u in (*v.parents, v))] for v in net)
    return seconds, math.fsum(map(math.log, entries))


def compare(case, theirs, **options):
    """Our first question on a freshly loaded network, beside toulbar2's answer."""
    net = bninfer.load(case["path"])
    seconds, best = timed(lambda: bninfer.most_probable(net, given=case["evidence"], **options))
    peer_seconds, peer_log_joint = theirs
    name, behind = case["file"].partition(".")[0], round(peer_log_joint - best.log_joint, 6)
    print_row(name, seconds, peer_seconds, best.log_joint, behind, best.gap, best.method)
    return best, seconds, peer_seconds / seconds, behind


def warm_up(case):
    net = bninfer.load(case["path"])
    for method in ("junction-tree", "branch-and-bound", "annealing"):
        bninfer.most_probable(net, given=case["evidence"], method=method, seconds=1)


def run():
    if not installed("pytoulbar2"):
        raise Skipped("there is no peer")
    pedigrees = instances("hard", "linkage")
    warm_up(pedigrees[0])
    print_row("instance", "seconds", "toulbar2", "log joint", "behind by", "gap", "method")
    for rank, case in enumerate(instances("mpe", "promedas")):  # the two largest are first
        best, seconds, ratio, _ = compare(case, toulbar2(case))
        assert best.exact and abs(best.log_joint - case["log_joint"]) < 1e-3
        yield Figure(f"{case['file']}: seconds to a proof", seconds, at_most=1)
        yield Figure(f"{case['file']}: times toulbar2", ratio, at_least=2 if rank < 2 else None)
    with ThreadPoolExecutor(usable_cores()) as pool:  # toulbar2 uses one thread
        theirs = list(pool.map(toulbar2, pedigrees))
    outcomes = [compare(*pair, seconds=SECONDS, seed=0) for pair in zip(pedigrees, theirs)]
    yield Figure("linkage: worse than toulbar2", sum(o[3] > 0 for o in outcomes), at_most=0)
    yield Figure("linkage: better than toulbar2", sum(o[3] < 0 for o in outcomes))
    yield Figure(f"linkage: proven, of {len(outcomes)}", sum(o[0].exact for o in outcomes))
