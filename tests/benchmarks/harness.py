"""What the benchmarks share: data, fresh evidence, timing, and figures.

A benchmark is a module `bench_*.py` with a `run()` that prints its tables and yields `Figure`s.
"""

import importlib.util
import os
import statistics
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import bninfer


class Figure(NamedTuple):
    """A measured number and the target that it is held to, if it has one."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self):
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )

    def __str__(self):
        bounds = {"at least": self.at_least, "at most": self.at_most}
        target = " and ".join(f"{words} {x:g}" for words, x in bounds.items() if x is not None)
        return f"{self.name:<84}{self.value:>10.4g}  {target}{'' if self.met else '  MISSED'}"


class Skipped(Exception):
    """The benchmark cannot run here, for the reason given."""


def data_folder():
    if not os.environ.get("BNINFER_DATA"):
        raise Skipped("BNINFER_DATA is not set")
    return Path(os.environ["BNINFER_DATA"])


def network_path(name):
    return data_folder() / "bnlearn" / f"{name}.bif.gz"


def installed(module):
    """Whether a peer can be imported. It says so if not."""
    found = importlib.util.find_spec(module) is not None
    if not found:
        print(f"skipped: {module} is not installed")
    return found


def fresh_evidence(net, rng, *, hard=False):
    """From one forward sample: half of the leaves (20 at most), or all of them if `hard`."""
    codes = {}
    for variable in net.topological_order:
        row = variable.table[tuple(codes[parent] for parent in variable.parents)]
        codes[variable] = rng.choice(variable.size, p=row)
    parents = {parent for variable in net for parent in variable.parents}
    leaves = [variable for variable in net if variable not in parents]
    count = len(leaves) if hard else min(max(len(leaves) // 2, 1), 20)
    chosen = [leaves[i] for i in rng.permutation(len(leaves))[:count]]
    return {leaf.name: leaf.states[codes[leaf]] for leaf in chosen}


def load_with_evidence(name, rng, *, hard=False):
    net = bninfer.load(network_path(name))
    return net, fresh_evidence(net, rng, hard=hard)


def timed(call):
    """`(seconds, result)` of one call."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def median_seconds(call, repeats=5):
    """The median time of `call`, after one warm-up."""
    call()
    return statistics.median(timed(call)[0] for _ in range(repeats))


def usable_cores():
    # The release, which has no such module, imports this file too.
    from bninfer.runner import machine

    return machine.usable_cores()


def peak_resident_megabytes():
    """Of this process, on Linux. The peak that `getrusage` gives can be the parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def print_row(*cells):
    print(
        "  ".join(f"{c:>12.4g}" if isinstance(c, float) else f"{c!s:>12}" for c in cells),
        flush=True,
    )
