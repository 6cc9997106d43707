"""Binary decision diagrams, against enumeration and published fault trees."""

import math

import numpy as np
import pytest

from bninfer import (
    ImpossibleEvidenceError,
    Likelihood,
    Network,
    TooLargeError,
    all_of,
    any_of,
    at_least,
    exact_plan,
    marginals,
    most_probable,
    noisy_or,
    query,
    sample,
)
from bninfer.strategies import auto
from bninfer.strategies.exact.fault_trees import fault_trees, suitability
from bninfer.strategies.exact.fault_trees.ordering import by_weight, depth_first
from tests.aralia import network_of, solved_trees


class ByDiagram:
    def solve(self, problem, options):
        return fault_trees.solve_by_diagram(problem, options)


def random_circuit(rng):
    net = Network()
    for i in range(rng.integers(2, 8)):
        chance = rng.choice([0, 1, 1e-12, *rng.random(9)])
        net.add(f"e{i}", {True: chance, False: 1 - chance}, states=rng.permutation([True, False]))
    for i in range(rng.integers(1, 8)):
        count = rng.integers(1, min(len(net), 5) + 1)
        parents = [net.variables[p] for p in rng.permutation(len(net))[:count]]
        rows = rng.choice([0, 0, 1, 1, 0.3], (2,) * count)
        tables = [
            *[any_of(), all_of()] * 3,
            at_least(int(rng.integers(1, count + 1))),
            noisy_or(rng.choice([0, 1, 0.4, 0.9], count), leak=rng.choice([0, 0.1])),
            np.stack([rows, 1 - rows], axis=-1),
        ]
        net.add(f"g{i}", tables[rng.integers(9)], parents, rng.permutation([True, False]))
    return net


@pytest.mark.parametrize("rule", [by_weight, depth_first])
@pytest.mark.parametrize("seed", range(12))
def test_any_question_agrees_with_enumeration(seed, rule, monkeypatch):
    monkeypatch.setattr(fault_trees, "by_weight", rule)
    monkeypatch.setattr(fault_trees, "_STRETCH", 2)  # It must stop, grow and go on.
    monkeypatch.setattr(suitability, "_tree_work", lambda *_: math.inf)
    rng = np.random.default_rng(seed)
    for _ in range(20):
        net = random_circuit(rng)
        names = [variable.name for variable in net]
        findings = [True, False, Likelihood([3.0, 0.5]), Likelihood([0.0, 0.2])]
        given = {n: findings[rng.integers(4)] for n in names[::-1][: rng.integers(3)]}
        given |= {n: findings[rng.integers(4)] for n in names if rng.random() < 0.05}
        events, some = [n for n in names if n[0] == "e"], list(rng.permutation(names)[:3])
        for verb, targets in ((marginals, names), (marginals, events), (query, some)):
            try:
                truth = verb(net, targets, given, method="enumeration").estimate
            except ImpossibleEvidenceError:
                with pytest.raises(ImpossibleEvidenceError):
                    verb(net, targets, given, method=ByDiagram())
                continue
            found = verb(net, targets, given, method=ByDiagram()).estimate
            np.testing.assert_allclose(found.values, truth.values, rtol=1e-9, atol=0)
            assert found.log_evidence == pytest.approx(truth.log_evidence, abs=1e-9)


def pairs(count, chance):
    """Any two of the events fail. As an OR of every pair, it is too wide for a junction tree."""
    net = Network()
    events = [net.add(f"e{i}", chance) for i in range(count)]
    both = [
        net.add(f"{a.name} {b.name}", all_of(), [a, b])
        for i, a in enumerate(events)
        for b in events[:i]
    ]
    net.add("top", any_of(), both)
    return net


def test_the_default_is_exact_where_no_junction_tree_fits():
    net = pairs(60, 1e-9)
    top = query(net, "top")
    assert (top.exact, top.method) == (True, fault_trees.NAME)
    assert top[True] == pytest.approx(math.comb(60, 2) * 1e-18, rel=1e-6, abs=0)
    assert query(net, "e7", {"top": True})[True] == pytest.approx(2 / 60)


def test_every_verb_is_exact_where_no_junction_tree_fits():
    net, given = pairs(60, 1e-9), {"top": True}
    plan = exact_plan(net, "top")
    assert not plan.refusal and fault_trees.NAME in repr(plan)
    assert exact_plan(net, "top", method="junction-tree").refusal
    events = [f"e{i}" for i in range(60)]
    failures = sample(net, 200, given, targets=events, seed=0).astype(bool).sum(axis=1)
    assert (failures == 2).all()
    best = most_probable(net, events, given, top=3)
    assert (best.exact, best.method) == (True, fault_trees.NAME)
    assert [chance for _, chance in best.ranking] == pytest.approx([1 / math.comb(60, 2)] * 3)


@pytest.mark.parametrize("seed", range(4))
def test_draws_and_explanations_agree_with_enumeration(seed, monkeypatch):
    monkeypatch.setattr(suitability, "_FEWEST_GATES", 0)
    monkeypatch.setattr(suitability, "_LEAST_SHARE", 0)
    rng, by_diagram = np.random.default_rng(seed), 0
    for _ in range(25):
        net = random_circuit(rng)
        names = [variable.name for variable in net]
        row = sample(net, 1, seed=seed).iloc[0]
        given = {name: bool(row[name]) for name in (names[-1], rng.choice(names))}
        joint = query(net, names, given, method="enumeration").values
        best = most_probable(net, names, given, top=5)
        by_diagram += best.method == fault_trees.NAME
        largest = np.sort(joint[joint > 0])[::-1][:5]
        found = [joint[tuple(v.code(one[v.name]) for v in net)] for one in best.assignments]
        np.testing.assert_allclose([chance for _, chance in best.ranking], largest, rtol=1e-9)
        np.testing.assert_allclose(found, largest, rtol=1e-9)
        rows, counts = sample(net, 20_000, given, seed=seed), np.zeros_like(joint)
        np.add.at(counts, tuple(rows[name].cat.codes for name in names), 1 / len(rows))
        assert not counts[joint == 0].any() and abs(counts - joint).max() < 0.025
    assert by_diagram


def test_gates_without_diagrams_of_their_own_are_sampled_from_that_of_the_evidence(monkeypatch):
    net, given = pairs(60, 1e-9), {"top": True}
    exact = marginals(net, given=given)
    monkeypatch.setattr(fault_trees, "solve_by_diagram", lambda problem, options: None)
    monkeypatch.setattr(type(auto.EXACT), "most_work", 1e7)
    sampled = marginals(net, given=given, samples=4000)
    assert sampled.reliable and not sampled.exact and fault_trees.NAME in sampled.method
    assert sampled.log_evidence == pytest.approx(exact.log_evidence)
    for name in exact:
        assert (
            abs(sampled[name].values - exact[name].values) <= 10 * sampled[name].stderr + 1e-9
        ).all()


def test_a_diagram_that_is_slow_is_finished_when_the_other_methods_fail(monkeypatch):
    def refuse(*arguments):
        raise TooLargeError("It does not fit.")

    monkeypatch.setattr(auto, "GLANCE", 0)
    net, given = pairs(9, 1e-9), {"top": True}
    assert most_probable(net, given=given).method != fault_trees.NAME
    monkeypatch.setattr(auto.Auto, "_maximize", refuse)
    assert most_probable(net, given=given).method == fault_trees.NAME


def test_a_majority_of_a_thousand_can_be_observed():
    net = Network()
    net.add(
        "Carried", at_least(501), [net.add(f"Voter {i}", 0.2 + 0.3 * (i > 0)) for i in range(1001)]
    )
    tie = math.comb(1000, 500) / 2**1000
    above = (1 - tie) / 2
    answer = query(net, "Voter 0", {"Carried": True})
    assert answer.exact and answer[True] == pytest.approx(0.2 * (above + tie) / (above + 0.2 * tie))


def test_what_underflows_goes_to_the_junction_tree():
    answer = query(pairs(9, 1e-200), "e7", {"top": True})
    assert answer[True] == pytest.approx(2 / 9)
    assert answer.log_evidence == pytest.approx(math.log(36) - 400 * math.log(10))


def test_a_variable_that_is_not_boolean_goes_to_the_junction_tree():
    net = pairs(9, 0.5)
    net.add("loss", [[0, 0.5, 0.5], [1, 0, 0]], ["top"], ["none", "some", "all"])
    assert query(net, "loss")["none"] == pytest.approx(10 / 512)


def test_the_published_trees(data):
    for name, tree in solved_trees(data).items():
        net = network_of(tree)
        top = query(net, tree["top"])
        assert top.exact and f"{top[True]:.6g}" == f"{tree['probability']:.6g}", name
        event = next(iter(tree["events"]))
        by_bayes = tree["events"][event] * query(net, tree["top"], {event: True})[True] / top[True]
        posteriors = marginals(net, list(tree["events"]), {tree["top"]: True})
        assert posteriors[event][True] == pytest.approx(by_bayes, rel=1e-9, abs=0), name


def multiplexers(count):
    """A chain of tables that is two variables wide, but whose last link depends on every input."""
    net = Network()
    chosen = net.add("x0", 0.3)
    for i in range(1, count):
        switch, other = net.add(f"switch{i}", 0.4), net.add(f"other{i}", 0.2)
        chosen = net.add(f"x{i}", lambda a, b, c: float(b if a else not c), [switch, other, chosen])
    return net


def test_a_diagram_gives_way_to_a_tree_that_is_quicker(monkeypatch):
    monkeypatch.setattr(fault_trees, "_STRETCH", 50)
    net, given = multiplexers(60), {"x59": True}
    found = marginals(net, given=given)
    assert found.method == "junction-tree"
    monkeypatch.setattr(suitability, "_tree_work", lambda *_: math.inf)
    by_diagram = marginals(net, given=given)
    assert by_diagram.method == fault_trees.NAME
    np.testing.assert_allclose(found.to_numpy(), by_diagram.to_numpy(), rtol=1e-9)
