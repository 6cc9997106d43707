"""Dynamic networks: beside hmmlearn on hidden Markov models, and pyAgrum on coupled chains."""

import numpy as np
import pandas as pd

import bninfer
from bninfer import DynamicNetwork, previous
from tests.benchmarks.harness import (
    Figure,
    geometric_mean,
    installed,
    median_seconds,
    print_row,
    timed,
)

STEPS, SYMBOLS, ITERATIONS = 100_000, 20, 6


def hidden_markov_model(states, rng):
    net, rows = DynamicNetwork(), rng.dirichlet(np.ones(states), states + 1)
    net.add("State", rows[1:], previous("State"), range(states), initial=rows[0])
    net.add("Symbol", rng.dirichlet(np.ones(SYMBOLS), states), "State", range(SYMBOLS))
    return net


def symbols(net, steps):
    """A plain column of whole numbers, as hmmlearn takes them too."""
    return bninfer.sample(net, steps, targets="Symbol", seed=0).astype("int64")


def peer_of(net, **settings):
    from hmmlearn.hmm import CategoricalHMM

    state = net["State"]
    peer = CategoricalHMM(state.size, implementation="scaling", init_params="", **settings)
    peer.startprob_, peer.transmat_ = state.initial.copy(), state.table.copy()
    peer.emissionprob_ = net["Symbol"].table.copy()
    return peer


def race(states, rng):
    """The seconds of each job, ours and then hmmlearn's."""
    net = hidden_markov_model(states, rng)
    frame, peer = symbols(net, STEPS), peer_of(net)
    column, repeats = frame.to_numpy(), 7 if states < 100 else 2
    rounds = ITERATIONS if states < 100 else 2

    def smooth():
        return bninfer.track(net, frame, "State", smooth=True)

    def decode():
        return bninfer.most_probable(net, given=frame)

    def fit():
        counted = []
        bninfer.fit(net, frame, 0, iterations=rounds, tolerance=1e-300, callback=counted.append)
        assert len(counted) == rounds

    def peer_fit():
        assert peer_of(net, n_iter=rounds, tol=-np.inf).fit(column).monitor_.iter == rounds

    assert np.allclose(smooth(), peer.predict_proba(column))
    assert np.isclose(decode().log_joint, peer.decode(column)[0], rtol=1e-10)
    jobs = {
        "smoothing": (smooth, lambda: peer.predict_proba(column)),
        "Viterbi": (decode, lambda: peer.decode(column)),
    }
    seconds = {job: [median_seconds(x, repeats) for x in pair] for job, pair in jobs.items()}
    return seconds | {"Baum-Welch": [median_seconds(x, 1) / rounds for x in (fit, peer_fit)]}


def beside_hmmlearn(rng):
    print_row("job", "states", "ours ms", "hmmlearn ms", "ratio")
    ratios = {}
    for states in (2, 10, 100):
        for job, (ours, theirs) in race(states, rng).items():
            print_row(job, states, 1e3 * ours, 1e3 * theirs, theirs / ours)
            ratios.setdefault(job, []).append(theirs / ours)
    for job, found in ratios.items():
        yield Figure(f"{job}, times hmmlearn's speed: geometric mean", geometric_mean(found), 2)
        yield Figure(f"{job}, times hmmlearn's speed: least", min(found), 1)


def coupled_chains(count, rng):
    """Each chain has three states, reads its neighbours' previous ones, and has four children."""
    net = DynamicNetwork()
    for i in range(count):
        parents = [previous(f"X{j}") for j in range(count) if abs(i - j) < 2]
        table = rng.dirichlet(np.ones(3), [3] * len(parents))
        net.add(f"X{i}", table, parents, range(3), initial=rng.dirichlet(np.ones(3)))
        for k in range(4):
            net.add(f"Y{i}_{k}", rng.dirichlet(np.ones(3), 3), f"X{i}", range(3))
    return net


def beside_pyagrum(rng, steps=1000):
    import pyagrum as gum

    net = coupled_chains(4, rng)
    hidden = [variable.name for variable in net.lagged]
    frame = bninfer.sample(net, steps, seed=0).drop(columns=hidden)
    # pyAgrum underflows within 100 steps. Scaling the children's tables makes P(evidence) 1 for it.
    logs = bninfer.track(net, frame, [], log_likelihood=True).to_numpy()
    model, scale = gum.BayesNet(), np.exp(-logs.sum() / frame.size)
    for v in net.unroll(steps):
        model.add(gum.RangeVariable(v.name, "", 0, v.size - 1), v.index)  # an id spares a search
        for parent in reversed(v.parents):
            model.addArc(parent.name, v.name)
        model.cpt(v.name).fillWith((v.table.ravel() * (scale if v.name[0] == "Y" else 1)).tolist())
    evidence = {f"{name}[{t}]": int(x) for name in frame for t, x in enumerate(frame[name])}

    def peer():
        engine = gum.LazyPropagation(model)
        engine.setEvidence(evidence)
        engine.makeInference()
        return [[engine.posterior(f"{x}[{t}]").toarray() for x in hidden] for t in range(steps)]

    def smooth():
        return bninfer.track(net, frame, hidden, smooth=True)

    ours, (theirs, answer) = median_seconds(smooth), timed(peer)
    gap = np.abs(np.reshape(answer, (steps, -1)) - smooth().to_numpy()).max()
    print(
        f"coupled chains: {1e3 * ours:.1f} ms, pyAgrum {theirs:.1f} s, largest difference {gap:.1g}"
    )
    assert gap < 1e-6
    yield Figure("smoothing four coupled chains, times pyAgrum's speed", theirs / ours, 100)


def scaling(rng):
    net = hidden_markov_model(10, rng)
    frame = symbols(net, 10 * STEPS)
    short, long = (
        median_seconds(lambda part=part: bninfer.track(net, part, "State", smooth=True), 3)
        for part in (frame[:STEPS], frame)
    )
    yield Figure("smoothing ten times the steps, times the time", long / short, at_most=10)
    umbrella = bninfer.load("umbrella")
    days = pd.DataFrame({"Umbrella": rng.random(10 * STEPS) < 0.5})
    seconds = median_seconds(lambda: bninfer.track(umbrella, days, "Rain"), 3)
    assert np.allclose(bninfer.track(umbrella, days, "Rain").to_numpy().sum(axis=1), 1)
    yield Figure("filtering a million days of the umbrella world, ms", 1e3 * seconds)
    tracker, seen = bninfer.Tracker(umbrella), days[:5000].to_dict("records")
    seconds = median_seconds(lambda: list(map(tracker.update, seen)), 3) / len(seen)
    yield Figure("Tracker.update on the umbrella world, microseconds", 1e6 * seconds, at_most=50)
    wide = coupled_chains(8, rng)
    frame = bninfer.sample(wide, 50, seed=0).filter(like="Y")
    seconds = median_seconds(lambda: bninfer.track(wide, frame, smooth=True), 1) / len(frame)
    yield Figure("smoothing eight coupled chains on the junction tree, ms a step", 1e3 * seconds)


def run():
    rng = np.random.default_rng(0)
    if installed("hmmlearn"):
        yield from beside_hmmlearn(rng)
    yield from scaling(rng)
    if installed("pyagrum"):
        yield from beside_pyagrum(rng)
