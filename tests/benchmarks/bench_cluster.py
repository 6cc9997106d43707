"""Two single-thread Dask workers against one, and what a task costs the client and scheduler."""

import pickle
import time

import numpy as np

import bninfer
from bninfer.model.query import resolve
from bninfer.runner.options import Options
from bninfer.strategies.forward.likelihood_weighting import LikelihoodWeighting
from bninfer.strategies.problem import Problem
from tests.benchmarks.harness import (
    Figure,
    Skipped,
    installed,
    load_with_evidence,
    print_row,
    timed,
)

JOB_SECONDS = 20


def measure(workers, ask, samples):
    """Seconds, the answer, the tasks run, and this process's CPU time: client plus scheduler."""
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=workers, **settings) as cluster, Client(cluster) as client:
        ask(samples // 20, executor=client)
        before = cluster.scheduler.n_tasks, time.process_time()
        seconds, answer = timed(lambda: ask(samples, executor=client))
        return (
            seconds,
            answer,
            cluster.scheduler.n_tasks - before[0],
            time.process_time() - before[1],
        )


def run():
    if not installed("distributed"):
        raise Skipped("it needs Dask")
    net, evidence = load_with_evidence("hepar2", np.random.default_rng())

    def ask(samples, **where):
        settings = {"method": "likelihood-weighting", "samples": samples, "seed": 0}
        return bninfer.marginals(net, given=evidence, **settings, **where).to_numpy()

    ask(10**6)
    samples = int(JOB_SECONDS * 10**7 / timed(lambda: ask(10**7, workers=1))[0])
    alone, expected, *_ = measure(1, ask, samples)
    paired, answer, tasks, overhead = measure(2, ask, samples)
    assert np.array_equal(answer, expected)
    print_row("one worker, s", alone, "two, s", paired, "tasks", tasks)
    yield Figure("two Dask workers, times one", alone / paired, at_least=1.8)
    one, two = (timed(lambda n=n: ask(samples // 4, workers=n))[0] for n in (1, 2))
    yield Figure("two threads, times one: what the cores allow with no scheduler", one / two)
    stream = LikelihoodWeighting().stream(Problem.of(resolve(net, None, evidence), joint=False))
    result = stream.tally(Options(seed=0).key(), 0, 10**4)
    yield Figure("bytes of the job, sent once a worker (hepar2)", len(pickle.dumps(stream)))
    yield Figure("bytes of a task's result (hepar2, all marginals)", len(pickle.dumps(result)))
    yield Figure("a worker's time a task, ms", 2000 * paired / tasks)
    yield Figure("client and scheduler CPU time a task, ms", 1000 * overhead / tasks)
    yield Figure("workers that one client and scheduler can feed, estimated", 2 * paired / overhead)
