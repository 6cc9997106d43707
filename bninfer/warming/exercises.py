"""Small jobs that between them call every kernel, with every type of argument that it takes.

A new kernel needs a line here. The longest to compile come first, so that the cores end together.
Kernels that share steps are in one exercise, so that one process compiles those steps.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from bninfer.analysis.sensitivity import sensitivity
from bninfer.dynamic.tracker import Tracker
from bninfer.formats.cases.columns import Column
from bninfer.formats.cases.csv_writer import lines
from bninfer.formats.cases.strings import number_strings
from bninfer.formats.networks.files import load
from bninfer.inference.most_probable import most_probable
from bninfer.inference.predict import predict
from bninfer.inference.query import marginals
from bninfer.inference.sample import sample
from bninfer.inference.track import track
from bninfer.jit.interpret import buy
from bninfer.learning.fit import fit
from bninfer.model.dynamic import DynamicNetwork
from bninfer.model.lags import previous
from bninfer.model.network import Network
from bninfer.model.query import P
from bninfer.model.recipes import all_of, any_of, noisy_or
from bninfer.montecarlo import mcmc
from bninfer.montecarlo.markov_chain import MarkovChain
from bninfer.strategies.exact.ordering.annealing import annealed
from bninfer.strategies.exact.route import use_kernels
from bninfer.strategies.exact.scopes import ScopeList
from bninfer.strategies.importance.importance import Importance
from bninfer.strategies.importance.minibuckets import mini_bucket_proposal
from bninfer.strategies.importance.partition import Buckets
from bninfer.strategies.importance.streams import RowStream
from bninfer.strategies.mcmc.gibbs import Gibbs
from bninfer.strategies.mcmc.metropolis import Metropolis
from bninfer.strategies.problem import Problem

_SEEN = {"xray": True, "dysp": True}
_ALONE: dict[str, Any] = {"workers": 1, "progress": False}
_BRIEFLY: dict[str, Any] = {"samples": 256, "seed": 0, **_ALONE}


def _exact_inference() -> None:
    use_kernels()
    asia = load("asia")
    marginals(asia, given=_SEEN)
    most_probable(asia, given=_SEEN, top=2)
    sensitivity(asia, "lung=yes", _SEEN)
    # A clique this large is contracted in slices.
    marginals(_pairs(20), "cause 0", {f"pair {i}": True for i in range(190)}, **_ALONE)
    marginals(_pairs(15), **_ALONE)  # a tree with many zeros
    sample(asia, 2, _SEEN, seed=0)
    annealed(ScopeList.of(list(combinations(range(6), 2))), np.full(6, 2), np.arange(6), 1, 0, bool)


def _densities() -> None:
    mcmc.sample(lambda x: -x[0] * x[0], bounds=[(-1, 1)], **_BRIEFLY)
    MarkovChain([[0.5, 0.5], [0.5, 0.5]]).simulate(2, 0)


def _importance_sampling() -> None:
    asia = load("asia")
    for method in (Importance(), Importance(largest_table=2), "tempering"):
        marginals(asia, given=_SEEN, method=method, **_BRIEFLY)
        sample(asia, 2, _SEEN, method=method, seed=0, **_ALONE)
    # Rows are resampled only from a proposal that is not exact.
    problem = Problem.of(P(asia["lung"] | asia["xray"], asia["dysp"]), joint=False)
    buckets = Buckets(problem, 1e6)
    proposal = mini_bucket_proposal(buckets, buckets.partition(2))
    RowStream.of(problem, proposal, lanes=2).keep(np.uint64(0), (0, 1))


def _forward_sampling() -> None:
    import pandas as pd

    sample(_gate(2, DynamicNetwork), 2, seed=0)
    for causes in (2, 40):
        sample(_gate(causes), 2, method="direct", seed=0, **_ALONE)
        seen = pd.DataFrame({"gate": [True]})
        track(_gate(causes, DynamicNetwork), seen, method="particles", **_BRIEFLY)


def _markov_chains() -> None:
    import pandas as pd

    # Rows of cases and wide blocks share most of their steps.
    predict(load("asia"), pd.DataFrame({"smoke": [True, False]}), **_ALONE)
    causes = [f"cause {i}" for i in range(40)]
    for method in (Gibbs(), Metropolis()):
        marginals(load("asia"), given=_SEEN, method=method, **_BRIEFLY)
    own = Metropolis(proposal=lambda state, _: {"cause 0": not state["cause 0"]}, burn_in=0)
    for method in (Gibbs(blocks=[causes[:2]], burn_in=0), own):
        marginals(_gate(40), given={"gate": True}, method=method, **_BRIEFLY)


def _tables_of_cases() -> None:
    import pandas as pd

    asia = load("asia")
    cases = pd.DataFrame(~np.eye(8, dtype=bool), columns=[variable.name for variable in asia])
    predict(asia, cases[["smoke", "xray"]], **_ALONE)
    fit(asia, cases.astype(object).mask(np.eye(8, dtype=bool)), seed=0, **_ALONE)
    fit([("smoke", "xray")], cases[["smoke", "xray"]], **_ALONE)
    lines([Column.of(cases["smoke"])])
    buy([number_strings])
    with suppress(ImportError):  # without pyarrow, no column has such strings
        Column.of(pd.Series(["text"] * 10_000, dtype="string[pyarrow]"))


def _time_series() -> None:
    import pandas as pd

    days = pd.DataFrame({"Seen": [True, False]})
    for size in (2, 3):
        net, row = DynamicNetwork(), [1 / size] * size
        state = net.add("State", [row] * size, [previous("State")], range(size), initial=row)
        net.add("Seen", [[0.5, 0.5]] * size, parents=[state])
        track(net, days, smooth=True)
        most_probable(net, given=days)
    fit(net, days, seed=0, **_ALONE)
    Tracker(net).update({"Seen": True})
    track(net, days, method="junction-tree", smooth=True)


def _fault_trees() -> None:
    net = Network()
    events = [net.add(f"event {i}", 0.1) for i in range(9)]
    gates = [net.add(f"{a.name} {b.name}", all_of(), [a, b]) for a, b in combinations(events, 2)]
    net.add("top", any_of(), gates)
    marginals(net, [event.name for event in events], {"top": True}, **_ALONE)


def _loops() -> None:
    marginals(load("asia"), given=_SEEN, method="loopy")


EXERCISES: tuple[Callable[[], None], ...] = (
    *(_exact_inference, _forward_sampling, _markov_chains, _importance_sampling),
    *(_densities, _time_series, _tables_of_cases, _fault_trees, _loops),
)


def rehearse() -> None:
    """Plan for a few new networks. Python runs code at half its speed the first few times."""
    for _ in range(3):
        marginals(_pairs(8), given={"pair 0": True})


def _gate(count: int, kind: Callable[[], Any] = Network) -> Any:
    """With many causes the gate is wide, and samplers have other kernels for it."""
    net = kind()
    causes = [net.add(f"cause {i}", 0.1) for i in range(count)]
    net.add("gate", noisy_or([0.5] * len(causes)), parents=causes)
    return net


def _pairs(count: int) -> Network:
    """Every two of some causes have a child, so that they all fall in one clique."""
    net = Network()
    causes = [net.add(f"cause {i}", 0.5) for i in range(count)]
    for i, pair in enumerate(combinations(causes, 2)):
        net.add(f"pair {i}", [[[1, 0], [0.4, 0.6]], [[0.3, 0.7], [0, 1]]], parents=pair)
    return net
