"""Whether the default is ever reliable and wrong, on families that are past exact.

`python -m tests.benchmarks.bench_families 3 code pedigree` runs only three networks of those two.
"""

import sys
import time
import warnings
from functools import partial
from itertools import starmap

import numpy as np

import bninfer
from tests.benchmarks.harness import Figure, data_folder, print_row, timed
from tests.benchmarks.pools import side_by_side
from tests.strategies import families

NETWORKS = 20
# The sampler was developed on networks from seeds below this.
FIRST_SEED = 1000
# This family is held to a time, so each of its runs has the cores to itself.
TIMED = "rare-causes"


def promedas(rng, number):
    paths = sorted((data_folder() / "noisy-or").glob("*.json.gz"))
    cases = (families.promedas(rng, path) for path in paths)
    known = (case for case in cases if case.truth)
    return next(case for index, case in enumerate(known) if index == number)


def generated(family, rng, number, **settings):
    return family(rng, **settings)


FAMILIES = {
    "agreement": partial(generated, families.agreement),
    "rare-causes": partial(generated, families.rare_causes),
    "promedas": promedas,
    "code": partial(generated, families.code),
    "pedigree": partial(generated, families.pedigree),
    "many-states": partial(generated, families.many_states),
}


def judge(name, number):
    """Reliable, reliable and wrong, the share of cells covered, the worst error, and two times."""
    net, given, truths = FAMILIES[name](np.random.default_rng(FIRST_SEED + number), number)
    start = time.process_time()
    try:
        with warnings.catch_warnings(action="ignore", category=bninfer.ConvergenceWarning):
            seconds, found = timed(
                partial(bninfer.marginals, net, list(truths), given, seed=number)
            )
    except bninfer.NoSamplesError:
        print_row(name, number, "no samples")
        return False, False, np.nan, np.nan, np.nan, np.nan
    times = seconds, time.process_time() - start
    truth, table = np.concatenate(list(truths.values())), found.to_pandas()
    if found.exact:
        table = table.assign(stderr=0.0, low=table["probability"], high=table["probability"])
    errors = np.abs(table["probability"] - truth)
    wrong = found.reliable and bool((errors > 5 * table["stderr"] + 0.01).any())
    covered = (table["low"] - 1e-6 <= truth) & (truth <= table["high"] + 1e-6)
    outcome = found.reliable, wrong, float(covered.mean()), float(errors.max()), *times
    print_row(name, number, *outcome, found.method)
    return outcome


def run(networks=NETWORKS, names=FAMILIES):
    print_row("family", "network", "reliable", "and wrong", "covered", "worst", "s", "CPU s", "by")
    for name in names:
        jobs = [(name, number) for number in range(networks)]
        outcomes = list(starmap(judge, jobs)) if name == TIMED else side_by_side(judge, jobs)
        yield from figures(name, outcomes)


def figures(name, outcomes):
    reliable, wrong, covered, worst, seconds, cpu_seconds = np.array(outcomes).T
    yield Figure(f"{name}: reliable runs, of {len(outcomes)}", reliable.sum())
    yield Figure(f"{name}: reliable, with a cell 5 errors and 0.01 off", wrong.sum(), at_most=0)
    yield Figure(f"{name}: cells in their 95% interval", np.nanmean(covered), at_least=0.92)
    yield Figure(f"{name}: runs with no answer", np.isnan(covered).sum())
    yield Figure(f"{name}: worst cell", np.nanmax(worst))
    yield Figure(f"{name}: median CPU seconds", np.nanmedian(cpu_seconds))
    if name == TIMED:
        close, label = reliable * (worst <= 0.02), f"{name}: share reliable and within 0.02"
        yield Figure(label, close.mean(), at_least=0.9)
        yield Figure(f"{label}, in 10 s", np.mean(close * (seconds <= 10)), at_least=0.9)
        yield Figure(f"{name}: median seconds", np.nanmedian(seconds), at_most=10)
        yield Figure(f"{name}: most seconds", np.nanmax(seconds))


if __name__ == "__main__":
    bninfer.warm_up()
    print(*run(int(sys.argv[1]), sys.argv[2:] or FAMILIES), sep="\n")
