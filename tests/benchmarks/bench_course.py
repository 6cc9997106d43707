"""A study beside a loop over pgmpy, and the graders' false alarms and catches."""

import logging
import warnings

import numpy as np

import bninfer
from bninfer.testing import assert_correlated, assert_estimate, assert_independent, assert_weighted
from tests.benchmarks.harness import Figure, installed, median_seconds, print_row, timed
from tests.benchmarks.pools import side_by_side
from tests.testing import students

COUNTS = [10**power for power in range(2, 7)]
TRIALS = 30
SEEDS = 1000
WET = {"Sprinkler": True, "WetGrass": True}
CALLS = {"JohnCalls": True, "MaryCalls": True}


def run():
    yield from studies()
    yield from graders()
    yield from estimates()


def study_seconds(net, methods):
    def study():
        done = bninfer.convergence(net, "Rain", WET, methods=methods, samples=COUNTS, trials=TRIALS)
        assert done.summary().xs(COUNTS[-1], level="samples")["total_variation"].max() < 0.002

    return median_seconds(study, repeats=3)


def studies():
    net = bninfer.load("sprinkler")
    forward = ["direct", "rejection", "likelihood-weighting"]
    name = "study on sprinkler, 10^2 to 10^6 samples, 30 trials"
    yield Figure(f"{name}: four samplers, s", study_seconds(net, [*forward, "gibbs"]), at_most=10)
    if installed("pgmpy"):
        ours, theirs = study_seconds(net, forward), TRIALS * pgmpy_trial_seconds(net)
        print(f"pgmpy: {theirs:.1f} s, as 30 times one trial; ours: {ours:.2f} s")
        yield Figure(f"{name}: times faster than pgmpy", theirs / ours, at_least=50)


def pgmpy_trial_seconds(net):
    """One trial at every count. pgmpy's Gibbs sampler takes no evidence, so it is left out."""
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="pgmpy")
    from pgmpy.sampling import BayesianModelSampling

    sampler = BayesianModelSampling(bninfer.to_pgmpy(net))
    evidence, quiet = list(WET.items()), {"show_progress": False}

    def direct(count):
        rows = sampler.forward_sample(count, **quiet)
        return rows["Rain"][rows["Sprinkler"].astype(bool) & rows["WetGrass"].astype(bool)].mean()

    def rejection(count):
        # pgmpy counts the samples kept, and we count those tried.
        return sampler.rejection_sample(evidence, round(0.2781 * count), **quiet)["Rain"].mean()

    def weighting(count):
        rows = sampler.likelihood_weighted_sample(evidence, count, **quiet)
        return np.average(rows["Rain"].astype(bool), weights=rows["_weight"])

    total = 0.0
    for method in (direct, rejection, weighting):
        method(100)
        times, answers = zip(*(timed(lambda n=n, f=method: f(n)) for n in COUNTS))
        assert abs(answers[-1] - 33 / 103) < 0.006
        print_row(method.__name__, *times)
        total += sum(times)
    return total


def failure_rate(kind, name, given, count, false_alarms, mistake):
    """The share of `SEEDS` runs of a student's sampler that its grader fails."""
    net = bninfer.load(name)
    asked = {"subject": net, "given": given, "false_alarms": false_alarms}
    seeds = map(np.random.default_rng, range(SEEDS))
    if kind == "independent":
        runs = (students.rejection(net, given, count, rng, **mistake) for rng in seeds)
        return students.failures(lambda run: assert_independent(run, **asked), runs) / SEEDS
    if kind == "weighted":
        runs = (students.likelihood_weighting(net, given, count, rng, **mistake) for rng in seeds)
        return students.failures(lambda run: assert_weighted(*run, **asked), runs) / SEEDS
    runs = students.gibbs_runs(net, given, count, SEEDS, next(seeds), **mistake)
    return students.failures(lambda run: assert_correlated(run, **asked), runs) / SEEDS


def graders():
    asked = {}  # by label, the arguments of `failure_rate` and the target
    for case in (
        ("independent", "sprinkler", WET, 10_000),
        ("independent", "asia", {}, 10_000),
        ("weighted", "sprinkler", WET, 10_000),
        ("weighted", "burglary", CALLS, 50_000),
        ("correlated", "sprinkler", WET, 10_000),
        ("correlated", "burglary", CALLS, 10_000),
    ):
        label = f"false alarms at a stated 0.05, {case[0]} samples of {case[1]}"
        asked[label] = (*case, 0.05, {}), {"at_most": 0.05}
    for mistake, *case in (
        ("ignores_weights", "weighted", "sprinkler", WET),
        ("ignores_weights", "weighted", "burglary", CALLS),
        ("drops_a_factor", "weighted", "sprinkler", WET),
        ("drops_a_factor", "weighted", "burglary", CALLS),
        ("forgets_children", "correlated", "sprinkler", WET),
        ("forgets_children", "correlated", "burglary", CALLS),
        ("swapped", "independent", "asia", {}),
        ("keeps_rejected", "independent", "sprinkler", WET),
    ):
        label = f"caught in 10,000 samples, at a stated 0.0001: {mistake}, {case[1]}"
        asked[label] = (*case, 10_000, 1e-4, {mistake: True}), {"at_least": 0.99}
    # The swapped row is drawn once in a hundred samples, so this mistake takes more to show.
    for count, target in ((10_000, None), (30_000, 0.99)):
        job = "weighted", "fire_alarm", {"Smoke": True}, count, 1e-4, {"swapped": True}
        label = f"caught in {count:,} samples, at a stated 0.0001: swapped, fire_alarm"
        asked[label] = job, {"at_least": target}
    jobs, targets = zip(*asked.values())
    for label, rate, target in zip(asked, side_by_side(failure_rate, jobs), targets):
        yield Figure(label, rate, **target)


def estimates():
    asked, rng = (bninfer.load("sprinkler"), "Rain", WET), np.random.default_rng(0)
    drawn = {
        "rejection": [(students.rejection(asked[0], WET, 1000, rng), None) for _ in range(SEEDS)],
        "likelihood-weighting": [
            students.likelihood_weighting(asked[0], WET, 1000, rng) for _ in range(SEEDS)
        ],
        "gibbs": [(run, None) for run in students.gibbs_runs(asked[0], WET, 1000, SEEDS, rng)],
    }
    for method, runs in drawn.items():

        def check(run, method=method):
            chance = np.average(run[0]["Rain"].codes == 0, weights=run[1])
            assert_estimate(chance, *asked, samples=1000, method=method, false_alarms=0.05)

        label = f"false alarms at a stated 0.05, an estimate by {method}"
        yield Figure(label, students.failures(check, runs) / SEEDS, at_most=0.05)
