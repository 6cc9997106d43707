"""Small jobs run as plain Python, which must agree with the compiled kernels to the bit."""

import math
import subprocess
import sys
import warnings
from contextlib import contextmanager
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import bninfer
from bninfer import ImpossibleEvidenceError, Likelihood, NoSamplesError, montecarlo
from bninfer.jit import interpret
from bninfer.jit.compile import Kernel, kernel
from bninfer.strategies.exact import whole_tree
from tests.generators import networks, questions
from tests.strategies.grids import grid, odd_ring
from tests.tables import sampled


@contextmanager
def uncompiled():
    """Every kernel that is `sized` runs as Python, even if it has been compiled."""
    unbought = property(lambda self: None, lambda self, value: None)
    with (
        patch.object(Kernel, "dispatcher", unbought),
        patch.object(Kernel, "compiled", property(lambda self: pytest.fail(str(self.python)))),
        patch.object(interpret, "allowance", return_value=math.inf),
        patch.object(interpret, "pay"),
        # Or the rent that earlier tests have paid would decide.
        patch("bninfer.strategies.exact.route.allowance", return_value=math.inf),
    ):
        yield


def both_ways(ask):
    def outcome(way):
        with (
            way,
            patch("bninfer.strategies.exact.method.plain_work", return_value=0),
            patch("bninfer.strategies.exact.evidence.plain_work", return_value=0),
            warnings.catch_warnings(action="ignore"),
        ):
            try:
                return ask()
            except (ImpossibleEvidenceError, NoSamplesError):
                return "impossible"

    np.testing.assert_equal(outcome(uncompiled()), compiled := outcome(interpret.compiled_code()))
    return compiled


def fresh(net):
    return bninfer.Network.from_nodes(net.nodes())


def check_exact_verbs(net, targets, *conditions):
    return [
        both_ways(lambda: bninfer.query(fresh(net), targets, *conditions).values),
        both_ways(lambda: bninfer.marginals(fresh(net), None, *conditions).to_numpy()),
        both_ways(lambda: bninfer.most_probable(fresh(net), None, *conditions).log_probability),
        both_ways(lambda: bninfer.most_probable(fresh(net), targets, *conditions).assignment),
    ]


@settings(max_examples=150)
@given(questions())
def test_exact_questions(question):
    check_exact_verbs(*question)


@pytest.mark.parametrize("scale", [1.0, 1e-200])
def test_evidence_that_only_the_messages_show_impossible(scale):
    net, seen = odd_ring()
    seen |= {name: Likelihood([scale, 2 * scale]) for name in ("x0", "x1")}
    assert check_exact_verbs(net, ["x2"], seen) == ["impossible"] * 4


def test_evidence_that_needs_logarithms():
    tiny = Likelihood([1e-200, 1e-190])
    seen = {"xray": True, "smoke": tiny, "lung": tiny, "bronc": tiny}
    assert check_exact_verbs(bninfer.load("asia"), ["tub", "lung"], seen)[0].sum() > 0.99


@settings(max_examples=25)
@given(networks(5))
def test_tables_of_cases_with_impossible_rows(net):
    flat = bninfer.Network.from_nodes(
        node._replace(table=np.full_like(node.table, 1 / len(node.states))) for node in net.nodes()
    )
    cases, options = sampled(flat, 3, 0.3), {"impossible": "mark", "log_likelihood": True}
    both_ways(lambda: bninfer.predict(fresh(net), cases, **options).to_numpy(float))
    whole = sampled(net, 3)
    both_ways(lambda: [variable.table for variable in bninfer.fit(fresh(net), whole, prior=0)])


@pytest.mark.parametrize(
    "method",
    [
        *("direct", "rejection", "likelihood-weighting"),
        bninfer.Gibbs(burn_in=3, scan="random"),
        bninfer.Metropolis(burn_in=3),
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["asia", "student", "dice"])
def test_a_seed_gives_the_same_samples(name, method):
    net, seen = (dice(), {"Sum": 9}) if name == "dice" else (bninfer.load(name), None)
    seen = seen or {list(net)[-1].name: list(net)[-1].states[0]}
    job = {"given": seen, "method": method, "seed": 1}
    both_ways(lambda: bninfer.sample(fresh(net), 100, **job).astype(str).to_numpy())
    both_ways(lambda: bninfer.marginals(fresh(net), samples=603, **job).to_numpy())


@settings(max_examples=20)
@given(questions())
def test_importance_sampling_and_tempering(question):
    net, _, *conditions = question
    for method in (bninfer.Importance(largest_table=2), bninfer.Tempering(steps=2, particles=5)):
        job = {"method": method, "samples": 80, "seed": 1}
        both_ways(lambda: bninfer.marginals(fresh(net), None, *conditions, **job).to_numpy())  # noqa: B023
    job = {"method": "importance", "seed": 1}
    both_ways(lambda: bninfer.sample(fresh(net), 9, *conditions, **job).astype(str).to_numpy())


@settings(max_examples=15)
@given(networks(4))
def test_em_finds_the_same_tables(net):
    cases = sampled(net, 12, 0.3)
    job = {"seed": 1, "iterations": 3}
    both_ways(lambda: [variable.table for variable in bninfer.fit(fresh(net), cases, **job)])


def wide_gate():
    net = bninfer.Network()
    causes = [net.add(f"cause {i}", 0.1) for i in range(12)]
    net.add("gate", bninfer.noisy_or([1.0] + [0.5] * 11), parents=causes)
    return net


@pytest.mark.parametrize(
    "method",
    [
        bninfer.Gibbs(burn_in=1, blocks=None),
        bninfer.Gibbs(burn_in=1, blocks=[["cause 0", "cause 1"]]),
        bninfer.Metropolis(burn_in=1),
        bninfer.Metropolis(burn_in=1, proposal=lambda state, _: {"cause 0": not state["cause 0"]}),
    ],
    ids=["sites", "blocks", "metropolis", "own"],
)
def test_chains_under_a_wide_gate(method):
    job = {"given": {"gate": True}, "method": method, "samples": 64, "seed": 1}
    both_ways(lambda: bninfer.marginals(wide_gate(), **job).to_numpy())


def dice():
    """Its rows are long enough to be searched from a guide, and its codes need over a byte."""
    net = bninfer.Network()
    both = [net.add(name, [1 / 6] * 6, states=range(1, 7)) for name in "AB"]
    net.add("Sum", bninfer.deterministic(lambda a, b: a + b), parents=both, states=range(2, 13))
    net.add("Ticket", [1 / 200] * 200, states=range(200))
    return net


@settings(max_examples=25)
@given(questions())
def test_exact_draws_and_loopy_propagation(question):
    net, _, *conditions = question
    both_ways(lambda: bninfer.sample(fresh(net), 9, *conditions, seed=1).astype(str).to_numpy())
    both_ways(lambda: bninfer.marginals(fresh(net), None, *conditions, method="loopy").to_numpy())


def test_a_fault_tree():
    net = bninfer.Network()
    events = [net.add(f"event {i}", 0.1 + i / 100) for i in range(10)]
    pairs = enumerate(combinations(events, 2))
    net.add("top", bninfer.any_of(), [net.add(f"{i}", bninfer.all_of(), two) for i, two in pairs])
    names = [event.name for event in events]
    both_ways(lambda: bninfer.marginals(fresh(net), names, {"top": True}).to_numpy())


def awkward(*shape):
    """A table with zeros and entries of 1e-300, whose last state is always possible."""
    table = np.random.default_rng(0).choice([0, 1e-300, 0.3, 1], shape)
    table[..., -1] = 1
    return table / table.sum(axis=-1, keepdims=True)


def wide():
    net = bninfer.Network()
    net.add("A", awkward(3), states=range(3))
    net.add("B", awkward(3, 300), ["A"], range(300))
    net.add("C", awkward(300, 2), ["B"], range(2))
    return net


def hidden_chain(states, coupled):
    net = bninfer.DynamicNetwork()
    steps, start = awkward(states, states), awkward(states)
    net.add("A", steps, [bninfer.previous("A")], range(states), initial=start)
    net.add("B", awkward(states, 300), ["A"], range(300))
    if coupled:
        steps, start = awkward(states, 30, 30), awkward(states, 30)
        net.add("C", steps, ["A", bninfer.previous("C")], range(30), initial=start)
    return net


def agree(ask):
    """To rounding, since some kernels let the compiler regroup their sums."""
    with uncompiled(), warnings.catch_warnings(action="error", category=RuntimeWarning):
        plain = ask()
    assert np.size(plain)
    with interpret.compiled_code():
        np.testing.assert_allclose(plain, ask(), rtol=1e-9, atol=1e-12)


CASES = pd.DataFrame({"B": [299, None, 299, 299], "C": [1, 1, None, 1]}, dtype=object)
VERBS = {
    "top": lambda net: [p for _, p in bninfer.most_probable(net, None, "C=1", top=4).ranking],
    "predict": lambda net: bninfer.predict(net, CASES).select_dtypes(float),
    "informative": lambda net: bninfer.informative(net, "A").select_dtypes(float),
    "sensitivity": lambda net: bninfer.sensitivity(net, "A=2", "C=1").derivatives["B"],
}


@pytest.mark.parametrize("verb", VERBS)
def test_verbs_with_zeros_tiny_entries_and_many_states(verb):
    agree(lambda: VERBS[verb](wide()))


def test_a_tree_that_lists_its_nonzero_entries():
    net, given = grid(8, zeros=0.5)
    with patch.object(whole_tree, "without_zeros", wraps=whole_tree.without_zeros) as listing:
        both_ways(lambda: bninfer.marginals(fresh(net), given=given).to_numpy())
    assert listing.call_count == 2


@pytest.mark.filterwarnings("ignore::bninfer.ConvergenceWarning")
@pytest.mark.parametrize(("states", "coupled"), [(2, False), (130, False), (12, True)])
def test_verbs_over_time(states, coupled):
    net, seen = lambda: hidden_chain(states, coupled), CASES[["B"]]
    both_ways(lambda: bninfer.sample(net(), 5, seed=1).astype(str).to_numpy())
    agree(lambda: bninfer.track(net(), seen, smooth=True).select_dtypes(float))
    job = {"method": "particles", "samples": 300, "seed": 1, "log_likelihood": True}
    both_ways(lambda: bninfer.track(net(), seen[1:2], "A", **job).to_numpy(float))
    agree(lambda: bninfer.Tracker(net()).update({"B": 299}).to_numpy())
    agree(lambda: bninfer.most_probable(net(), given=seen).log_probability)
    agree(lambda: bninfer.fit(net(), seen, iterations=1, seed=1).later["A"].table)


@pytest.mark.parametrize("move", ["Metropolis", "Mala", "Slice", "DifferentialEvolution", None])
def test_chains_over_vectors(move):
    job = {"bounds": [(-1, 3), (0, 9)], "samples": 40, "burn_in": 60, "seed": 1}
    job |= {"method": getattr(montecarlo, move)()} if move else {}
    both_ways(lambda: montecarlo.sample(lambda x: -x[0] * x[0] - x[1], **job).draws)


def test_small_questions_import_no_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    code = """if True:
        import sys, numpy as np, pandas as pd, bninfer as b
        net = b.load("sprinkler")
        for method in ("direct", "rejection", "likelihood-weighting", "gibbs", "importance"):
            b.query(net, "Rain | Sprinkler", method=method, samples=1000)
        b.query(net, "Rain | Sprinkler", method="loopy"), b.query(net, "Rain | Sprinkler")
        cases = b.sample(net, 50)
        b.predict(b.fit(net, cases), cases[["Rain"]])
        b.fit(net, cases.mask(np.eye(50, 4, dtype=bool)))
        b.informative(net, "Rain"), b.sensitivity(net, "Rain=true"), b.most_probable(net, top=2)
        umbrella, days = b.load("umbrella"), pd.DataFrame({"Umbrella": [True, False]})
        b.track(umbrella, days, smooth=True)
        b.track(umbrella, days, method="particles", samples=1000)
        b.montecarlo.sample(lambda x: -x[0] * x[0], bounds=[(-1, 1)], samples=200)
        b.decide(b.load("oil_wildcatter"))
        assert "numba" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("is_on_disk", "is_bought"), [(True, True), (False, False)])
def test_a_kernel_is_bought_sooner_if_it_is_on_the_disk(monkeypatch, is_on_disk, is_bought):
    monkeypatch.setattr("bninfer.jit.cache.holds", lambda _: is_on_disk)
    monkeypatch.setattr(Kernel, "compiled", property(lambda _: lambda: "compiled"))
    monkeypatch.setattr(interpret, "numba_is_loaded", lambda: True)
    monkeypatch.setattr(interpret, "_COMPILE_A_BYTE", 1.0)
    answer = kernel()(lambda: "plain")
    assert interpret.sized(answer, 10)() == "plain"
    assert (interpret.sized(answer, 10**6)() == "compiled") == is_bought
    answer.rent = 1e6
    assert interpret.sized(answer, 10)() == "compiled"
