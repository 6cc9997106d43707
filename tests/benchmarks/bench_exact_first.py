"""The first question on a fresh network, planning included, and peak memory, beside pyAgrum."""

import contextlib
import resource
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import bninfer
from tests.benchmarks import exact_peers as peers
from tests.benchmarks.approximate_peers import as_agrum
from tests.benchmarks.harness import (
    Figure,
    Skipped,
    fresh_evidence,
    geometric_mean,
    installed,
    load_with_evidence,
    network_path,
    peak_resident_megabytes,
    print_row,
    timed,
)

QUESTIONS = ("all marginals", "one target", "MPE")
PATIENCE, SECONDS = 10, 0.3


def ours(question, net, given, target):
    fresh = bninfer.Network.from_nodes(net.nodes())
    if question == "all marginals":
        return lambda: bninfer.marginals(fresh, given=given).to_numpy()
    if question == "one target":
        return lambda: bninfer.query(fresh, target.name, given).values
    return lambda: bninfer.most_probable(fresh, given=given).log_joint


def pyagrum(question, net, given, target):
    import pyagrum

    theirs, evidence = as_agrum(net), peers.coded(net, given)

    def ask():
        engine = pyagrum.LazyPropagation(theirs)
        engine.setEvidence(evidence)
        if question == "MPE":
            return engine.mpe()
        wanted = [target.index] if question == "one target" else range(len(net))
        if question == "one target":
            engine.addTarget(target.index)
        engine.makeInference()
        return np.hstack([engine.posterior(v).toarray() for v in wanted])

    return ask


def first_question(engine, question, net, cases, report=bool):
    """The median time over as many cases as fit, their number, and the first answer."""
    report(True)
    runs = []
    while len(runs) < len(cases) and sum(seconds for seconds, _ in runs) < SECONDS:
        runs.append(timed(engine(question, net, *cases[len(runs)])))
    answer = runs[0][1]
    if hasattr(answer, "todict"):  # pyAgrum's explanation, judged by its probability
        codes = {
            **answer.todict(),
            **{f"v{v}": x for v, x in peers.coded(net, cases[0][0]).items()},
        }
        cells = ((v, tuple(codes[f"v{m.index}"] for m in (*v.parents, v))) for v in net)
        answer = sum(np.log(v.table[cell]) for v, cell in cells)
    return statistics.median(seconds for seconds, _ in runs), len(runs), answer


def ratios(name, rng):
    """For each question, pyAgrum's time, which is NaN where it gives no answer, and ours.

    Its `mpe` often raises, or leaves variables out. The time of its marginals then stands in.
    """
    net, cases = bninfer.load(network_path(name)), []
    for _ in range(9):
        given = fresh_evidence(net, rng)
        hidden = [variable for variable in net if variable.name not in given]
        cases.append((given, hidden[rng.integers(len(hidden))]))
    pairs = []
    for question in QUESTIONS:
        ours(question, net, *cases[0])()
        # An explanation needs the same tree as the marginals, so it would overrun as they did.
        hopeless = question == "MPE" and np.isnan(pairs[0][0])
        job = first_question, pyagrum, question, net, cases
        result = None if hopeless else peers.apart(*job, patience=PATIENCE)
        theirs, count, expected = result or (np.nan, 1, None)
        if question == "MPE" and not result:
            theirs = pairs[0][0]
        seconds, _, answer = first_question(ours, question, net, cases[:count])
        if result:
            np.testing.assert_allclose(answer, expected, rtol=0, atol=1e-9)
        pairs.append((theirs, seconds))
    print_row(name, *(1000.0 * seconds for pair in pairs for seconds in pair))
    return pairs


def answer_once(engine, name):
    """Run in a new process. It prints its peak resident MB, which for a peer may be cut short."""
    resource.setrlimit(resource.RLIMIT_DATA, (peers.MOST_BYTES, peers.MOST_BYTES))
    net, given = load_with_evidence(name, np.random.default_rng(0))
    with contextlib.suppress(*[Exception] * (engine != "ours")):
        getattr(peers, engine)(net)(given)()
    print(peak_resident_megabytes())


def peak_megabytes(engine, name):
    code = f"from {__name__} import answer_once; answer_once({engine!r}, {name!r})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return float(done.stdout)


def run():
    if not installed("pyagrum"):
        raise Skipped("pyAgrum is the reference")
    print_row("ms", *(title for question in QUESTIONS for title in (question, "ours")))
    rng = np.random.default_rng(0)
    for question, pairs in zip(QUESTIONS, zip(*[ratios(name, rng) for name in peers.NETWORKS])):
        mean = geometric_mean(theirs / seconds for theirs, seconds in pairs if theirs > 0)
        worst = min(theirs / seconds for theirs, seconds in pairs if theirs > 0.01)
        yield Figure(f"first question, {question}, times pyAgrum", mean, at_least=2)
        yield Figure("the same, worst network where pyAgrum takes over 10 ms", worst, at_least=1)
    names = ("munin1", "link", "barley") if sys.platform == "linux" else ()
    with ThreadPoolExecutor(2) as pool:
        peaks = [pool.map(partial(peak_megabytes, engine), names) for engine in ("pyagrum", "ours")]
    for name, theirs, mine in zip(names, *peaks):
        print_row(name, "peak MB", theirs, mine)
        yield Figure(f"peak memory on {name}, as a share of pyAgrum's", mine / theirs, at_most=1)
