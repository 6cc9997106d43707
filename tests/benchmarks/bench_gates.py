"""Exact inference with gates: the Promedas diagnosis networks, and growth with the parents."""

import gc
import json
import sys
import tracemalloc
from functools import partial

from bninfer import Network, at_least, load, marginals, query
from tests.benchmarks.harness import Figure, data_folder, peak_resident_megabytes, print_row, timed
from tests.promedas import diagnosis


def vote(count):
    net = Network()
    net.add("Outage", at_least(3), parents=[net.add(f"Pump {i}", 1e-9) for i in range(count)])
    return net


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth():
    """Each call gets a new network, so that planning is included."""
    questions = {
        "P(gate)": partial(query, targets="Outage"),
        "all given the gate": partial(marginals, given={"Outage": True}),
    }
    print_row("parents", "seconds", "MB", "question")
    for name, ask in questions.items():
        ask(vote(10_000))
        each = {}
        for count in (100, 1000, 10_000):
            seconds = min(timed(partial(ask, vote(count)))[0] for _ in range(3))
            size = peak_bytes(partial(ask, vote(count)))
            print_row(count, seconds, size / 1e6, name)
            each[count] = seconds / count, size / count
        for what, small, large in zip(("time", "memory"), each[100], each[10_000]):
            yield Figure(f"{name}: {what} a parent, 10,000 over 100", large / small, at_most=2)


def noisy_or_findings():
    paths = sorted((data_folder() / "noisy-or").glob("*.json.gz"))
    for path in paths[:4]:  # this loads the kernels
        net, given, _ = diagnosis(path)
        marginals(net, given=given)
    print_row("network", "findings", "seconds", "error")
    times, errors = [], []
    for path in paths:
        net, given, answers = diagnosis(path)
        gc.collect()  # Clearing away the earlier networks is no part of this one's answer.
        seconds, beliefs = timed(partial(marginals, net, given=given))
        assert beliefs.exact
        gaps = [abs(beliefs[name][True] - p) for name, p in answers.get("posterior", {}).items()]
        print_row(net.name, len(given), seconds, max(gaps, default="no answer"))
        times.append((len(given), seconds))
        errors += gaps
    yield Figure("noisy-OR: largest error", max(errors), at_most=1e-9)
    for most, target in ((16, 0.1), (21, 2), (27, 60)):
        slowest = max(seconds for findings, seconds in times if findings <= most)
        yield Figure(f"noisy-OR: most seconds, up to {most} findings", slowest, at_most=target)
    if sys.platform == "linux":
        yield Figure("noisy-OR: peak MB of the process", peak_resident_megabytes(), at_most=8000)


def chains_of_tables():
    folder, errors = data_folder(), []
    print_row("network", "diseases, s", "all, s", "error")
    for case in json.loads((folder / "mpe" / "answers.json").read_text()):
        answers = diagnosis(folder / "noisy-or" / case["file"].replace("uai", "json"))[2]
        truth = {name.removeprefix("d"): chance for name, chance in answers["posterior"].items()}
        net, times = load(folder / "mpe" / case["file"]), []
        for targets in (list(truth), None):
            seconds, beliefs = timed(partial(marginals, net, targets, case["evidence"]))
            times.append(seconds)
            errors.append(max(abs(beliefs[name]["1"] - p) for name, p in truth.items()))
        print_row(case["file"].partition(".")[0], *times, max(errors[-2:]))
    yield Figure("chains of tables: largest error of a disease", max(errors), at_most=0.05)


def run():
    yield from noisy_or_findings()
    yield from growth()
    yield from chains_of_tables()
