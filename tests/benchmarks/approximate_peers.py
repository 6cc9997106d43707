"""pyAgrum's approximate methods, and the error that they and we are judged by."""

import contextlib
import multiprocessing
import time

import numpy as np

from tests.benchmarks.harness import usable_cores

SAMPLERS = [
    f"{start}{kind}Sampling"
    for start in ("", "Loopy")
    for kind in ("Weighted", "Importance", "Gibbs")
]


def hellinger(found, truth):
    """The mean distance over the variables of `truth`. Both map names to distributions."""
    distances = (np.linalg.norm(np.sqrt(found[name]) - np.sqrt(truth[name])) for name in truth)
    return float(np.fromiter(distances, float).mean() / np.sqrt(2))


def unobserved(beliefs, given):
    return {name: beliefs[name].values for name in beliefs if name not in given}


def as_agrum(net):
    """The same tables in double precision, under the variables' and the states' positions."""
    import pyagrum

    theirs = pyagrum.BayesNet()
    for variable in net:
        theirs.add(pyagrum.RangeVariable(f"v{variable.index}", "", 0, variable.size - 1))
    for variable in net:
        for parent in reversed(variable.parents):
            theirs.addArc(parent.index, variable.index)
        theirs.cpt(variable.index).fillWith(variable.table.ravel().tolist())
    return theirs


def agrum_marginals(engines, theirs, net, given, seconds, patience):
    """By engine, what it has after `seconds`, unless it fails or is still busy after `patience`.

    An engine uses one thread, so one runs on each core.
    """
    context, found, cores = multiprocessing.get_context("fork"), {}, usable_cores()
    for first in range(0, len(engines), cores):
        running = {}
        for engine in engines[first : first + cores]:
            receiver, sender = context.Pipe(duplex=False)
            job = engine, theirs, net, given, seconds, sender
            running[engine] = receiver, context.Process(target=_infer, args=job)
            running[engine][1].start()
            sender.close()
        deadline = time.monotonic() + patience
        for engine, (receiver, process) in running.items():
            with contextlib.suppress(EOFError):  # It crashed.
                if receiver.poll(max(deadline - time.monotonic(), 0)):
                    found[engine] = receiver.recv()
            process.kill()
            process.join()
    return {engine: marginals for engine, marginals in found.items() if marginals}


def _infer(engine, theirs, net, given, seconds, sender):
    import pyagrum

    inference = getattr(pyagrum, engine)(theirs)
    inference.setEvidence({f"v{net[n].index}": net[n].code(state) for n, state in given.items()})
    inference.setMaxTime(seconds)
    if engine in SAMPLERS:  # so that only the clock stops it
        inference.setEpsilon(1e-300)
        inference.setMinEpsilonRate(1e-300)
        inference.setMaxIter(10**12)
    try:
        inference.makeInference()
        hidden = [variable for variable in net if variable.name not in given]
        found = {v.name: inference.posterior(v.index).toarray() for v in hidden}
    except pyagrum.GumException:
        found = None
    usable = found and all(np.isfinite(values).all() for values in found.values())
    sender.send(found if usable else None)
