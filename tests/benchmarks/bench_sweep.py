"""Every public function and subcommand on a small input, a usual one, and one ten times larger.

Nothing was tuned to these shapes. The time should grow as the input does.
`python -m tests.benchmarks.bench_sweep WORD` runs only the jobs with that word in their name.
"""

import gc
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import bninfer
from tests.benchmarks import bench_exact_first as first
from tests.benchmarks.harness import Figure, geometric_mean, installed, print_row, timed
from tests.benchmarks.sweep_jobs import EVERYTHING, Inputs, verbs

SIZES = (10, 200, 2000)
# States, most parents, and how far back a parent may lie, which bounds the width.
SHAPES = {
    "random": (3, 3, 8),
    "many states": (12, 2, 2),
    "many parents": (2, 10, 12),
    "chain": (2, 1, 1),
}


def milliseconds(job, net):
    """The better of two calls, or the one call if that is long, or NaN past a stated limit."""
    times = []
    while len(times) < 2 and sum(times) < 0.5:
        fresh = bninfer.Network.from_nodes(net.nodes())
        gc.collect()
        try:
            times.append(timed(partial(job, fresh))[0])
        except bninfer.TooLargeError:
            return np.nan
    return 1000 * min(times)


def column(x, groups, wanted):
    jobs = {name: job for group in groups for name, job in group(x).items() if wanted in name}
    gc.freeze()  # Looking through the libraries and the inputs for garbage is no cost of a job.
    found = {name: milliseconds(job, x.net) for name, job in jobs.items()}
    gc.unfreeze()
    return found


def beside_pyagrum(x):
    for question in ("all marginals", "one target"):
        case = question, x.net, [(x.given, x.net["v0"])] * 9
        theirs, _, expected = first.first_question(first.pyagrum, *case)
        seconds, _, found = first.first_question(first.ours, *case)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
        yield theirs / seconds


def run(wanted=""):
    growths, ratios, has_peer = {}, [], not wanted and installed("pyagrum")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for shape, settings in SHAPES.items():
            columns = []
            for size in SIZES:
                x = Inputs(size, *settings, Path(folder))
                columns.append(column(x, EVERYTHING if shape == "random" else [verbs], wanted))
                ratios += beside_pyagrum(x) if has_peer else ()
            print_row(*(f"ms, {size}" for size in SIZES), "growth", shape)
            for job in columns[0]:
                times = [each[job] for each in columns]
                growths[f"{job}, {shape}"] = times[2] / times[1]
                print_row(*times, times[2] / times[1], job)
            if has_peer:
                print_row("times pyAgrum", *ratios[-2 * len(SIZES) :])
    growths = pd.Series(growths).dropna()
    yield Figure(f"time for ten times the input, mean of {len(growths)}", geometric_mean(growths))
    for name, growth in growths.nlargest(3).items():
        yield Figure(f"time for ten times the input: {name}", growth)
    if ratios:
        yield Figure("first question on these shapes, times pyAgrum", geometric_mean(ratios), 2)
        yield Figure("the same, worst", min(ratios))


if __name__ == "__main__":
    bninfer.warm_up()
    print(*run(*sys.argv[1:]), sep="\n")
