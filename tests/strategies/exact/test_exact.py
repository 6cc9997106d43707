"""Elimination and the junction tree, against enumeration and where other engines break."""

import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given

from bninfer import (
    Elimination,
    ImpossibleEvidenceError,
    Likelihood,
    Network,
    QueryError,
    TooLargeError,
    load,
    marginals,
    most_probable,
    query,
    sample,
)
from bninfer.inference.exact_plan import exact_plan
from bninfer.strategies.exact import slices as cliques
from bninfer.testing import assert_independent, random_network
from tests import known
from tests.generators import questions
from tests.strategies.exact.engines import compiled
from tests.strategies.grids import grid, odd_ring

METHODS = ["elimination", "junction-tree"]


@pytest.fixture(autouse=True)
def in_kernels():
    with compiled():
        yield


def assert_same(found, expected):
    np.testing.assert_allclose(found.estimate.values, expected.estimate.values, rtol=0, atol=1e-12)
    assert found.log_evidence == pytest.approx(expected.log_evidence, abs=1e-10)
    assert found.exact


def with_zeros(net, share, seed):
    rng, nodes = np.random.default_rng(seed), []
    for node in net.nodes():
        table = node.table
        table = table * ((rng.random(table.shape) >= share) | (table == table.max(-1)[..., None]))
        nodes.append(node._replace(table=table / table.sum(-1, keepdims=True)))
    return Network.from_nodes(nodes)


def all_pairs(roots, states=2, seed=0):
    """Roots with a child for each pair, so that they form one clique once those are observed."""
    rng, net = np.random.default_rng(seed), Network()
    for i in range(roots):
        net.add(f"r{i}", rng.dirichlet(np.full(states, 5)), states=range(states))
        for j in range(i):
            true = rng.uniform(0.3, 0.7, (states, states))
            net.add(f"c{i}_{j}", np.stack([true, 1 - true], -1), parents=[f"r{i}", f"r{j}"])
    return net, {v.name: True for v in net if v.parents}


def with_swing(net, given, variable):
    """Add evidence that makes a state 1e-1000 times less likely, then evidence that undoes it."""
    size = net[variable].size
    for i in range(20):
        true = np.where((np.arange(size) == 0) == (i < 10), 1e-100, 1.0) / 2
        net.add(f"swing{i}", np.stack([true, 1 - true], -1), parents=[variable])
    return {**given, **{f"swing{i}": True for i in range(20)}}


@pytest.mark.parametrize("method", METHODS)
@given(questions(9))
def test_every_kind_of_question_agrees_with_enumeration(method, question):
    net, targets, *conditions = question
    for verb, asked in ((query, targets), (marginals, targets), (marginals, None)):
        try:
            expected = verb(net, asked, *conditions, method="enumeration")
        except ImpossibleEvidenceError:
            with pytest.raises(ImpossibleEvidenceError):
                verb(net, asked, *conditions, method=method)
        else:
            assert_same(verb(net, asked, *conditions, method=method), expected)


@given(questions(8))
def test_any_order_gives_the_same_answer(question):
    net, targets, *conditions = question
    order = [variable.name for variable in net][::-1]
    try:
        expected = query(net, targets, *conditions, method="enumeration")
    except ImpossibleEvidenceError:
        return
    assert_same(query(net, targets, *conditions, method=Elimination(order=order)), expected)


def test_a_given_order_is_followed_and_checked():
    net, question = load("asia"), "P(asia | dysp)"
    order = ["either", "xray", "asia", "smoke", "bronc"]
    plan = exact_plan(net, question, method=Elimination(order=order))
    assert plan.order[:3] == ["either", "smoke", "bronc"]
    assert plan.order[-1] == "asia"
    for wrong in (["smoke", "Smoke"], ["smog"]):
        with pytest.raises(QueryError, match="smoke"):
            query(net, question, method=Elimination(order=wrong))
    with pytest.raises(QueryError, match="list"):
        Elimination(order="smoke")


@pytest.mark.parametrize("seed", range(4))
def test_a_tree_without_its_zeros_serves_any_evidence(seed):
    net = with_zeros(random_network(45, states=4, most_parents=3, seed=seed), 0.8, seed)
    rng = np.random.default_rng(seed)
    for _, row in sample(net, 4, seed=seed).iterrows():
        given = row.iloc[rng.permutation(len(net))[:6]].to_dict()
        given[net.variables[0].name] = Likelihood(rng.random(net.variables[0].size))
        assert_same(marginals(net, given=given), marginals(net, given=given, method="elimination"))


@pytest.mark.parametrize("swing", [False, True])
def test_a_large_clique_gives_the_same_bits_on_any_number_of_threads(swing):
    net, given = all_pairs(9, states=4)
    plain = marginals(net, given=given, method="enumeration")
    best = most_probable(net, given=given, method="enumeration")
    if swing:
        given = with_swing(net, given, "r0")
    roots = [f"r{i}" for i in range(9)]
    for method in METHODS:
        one, three = (marginals(net, roots, given, method=method, workers=n) for n in (1, 3))
        assert one.to_numpy().tolist() == three.to_numpy().tolist()
        assert one.log_evidence == three.log_evidence
        for name in roots:
            np.testing.assert_allclose(one[name].values, plain[name].values, atol=1e-11)
    assert most_probable(net, given=given, workers=3).assignment == best.assignment


@pytest.mark.parametrize("targets", [["x0_0"], ["x6_6"], ["x12_3", "x0_12"]])
def test_a_tree_rooted_at_the_targets(targets):
    net, given = grid(13)
    assert_same(query(net, targets, given), query(net, targets, given, method="elimination"))


@pytest.mark.parametrize("method", METHODS)
def test_a_star_of_five_thousand_children(method):
    net = known.star(2500)
    given = {variable.name: True for variable in net if variable.parents}
    for result in (query(net, "H", given, method=method), marginals(net, None, given)["H"]):
        assert result[True] == pytest.approx(2 / 3, abs=1e-10)
        assert result.log_evidence == pytest.approx(math.log(0.0015) + 2500 * math.log(2e-6))
    assert most_probable(net, given=given, method=method).probability == pytest.approx(2 / 3)


@pytest.mark.parametrize("method", METHODS)
def test_a_state_crushed_at_one_end_of_a_chain_is_restored_at_the_other(method):
    net = known.booleans(x0=0.3, **{f"x{i}": (f"x{i - 1}", [1, 0]) for i in range(1, 20)})
    for i in range(20):
        net.add(f"y{i}", {True: 1e-100 ** (i < 10), False: 1e-100 ** (i >= 10)}, parents=[f"x{i}"])
    given = {f"y{i}": True for i in range(20)}
    beliefs = marginals(net, given=given, method=method)
    assert [beliefs[f"x{i}"][True] for i in range(20)] == pytest.approx([0.3] * 20, abs=1e-10)
    assert beliefs.log_evidence == pytest.approx(-1000 * math.log(10))
    assert most_probable(net, given=given, method=method).probability == pytest.approx(0.7)
    assert_independent(sample(net, 4000, given, method=method), net, "x0", given, false_alarms=1e-8)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_likelihoods_of_any_scale(method, scale):
    given = {name: Likelihood([4 * scale, scale]) for name in "ab"}
    result = marginals(known.twin(), given=given, method=method)
    assert result["H"][True] == pytest.approx(0.1 * 3.4**2 / (0.1 * 3.4**2 + 0.9 * 1.9**2))
    assert result.log_evidence == pytest.approx(2 * math.log(scale) + math.log(4.405))


def test_a_long_chain():
    beliefs = marginals(known.chain(20_000), given={"n19999": False})
    assert beliefs["n0"][False] == 1
    assert beliefs.log_evidence == pytest.approx(20_000 * math.log(0.5))


@pytest.mark.parametrize("method", METHODS)
def test_impossible_evidence_raises_in_a_part_that_was_not_asked_about(method):
    net, given = odd_ring()
    net.add("apart", 0.5)
    for verb in (query, marginals, most_probable):
        with pytest.raises(ImpossibleEvidenceError):
            verb(net, "apart", given, method=method)
    with pytest.raises(ImpossibleEvidenceError):
        sample(net, 5, given, method=method)


def test_marginals_too_wide_together_are_answered_in_parts():
    net, _ = all_pairs(45)
    given = {"c1_0": True, "c2_1": False}
    beliefs = marginals(net, given=given, method="junction-tree")
    assert "parts" in exact_plan(net, given=given).title
    for name in ("r0", "r44", "c1_0", "c2_0", "c30_2", "c44_43"):
        expected = query(net, name, given, method="enumeration")
        np.testing.assert_allclose(beliefs[name].values, expected.values, atol=1e-12)
    assert beliefs.log_evidence == pytest.approx(expected.log_evidence)


@pytest.mark.parametrize("method", METHODS)
def test_cost_is_checked_first(method):
    net, given = all_pairs(26)
    with pytest.raises(TooLargeError, match=r"needs .* memory budget is 1 MB.*importance"):
        marginals(net, given=given, method=method, memory=10**6)
    with pytest.raises(TooLargeError, match="time budget"):
        marginals(net, given=given, method=method, seconds=0.001, workers=1, memory=10**10)
    net, given = all_pairs(70)
    for verb in (marginals, most_probable):
        with pytest.raises(TooLargeError, match=r"10\^18"):
            verb(net, given=given, method=method)


@pytest.mark.parametrize("method", METHODS)
@given(questions())
def test_draws_are_independent_and_from_the_posterior(method, question):
    net, targets, given, do = question
    try:
        frame = sample(net, 1500, given, do, method=method, seed=0)
    except ImpossibleEvidenceError:
        with pytest.raises(ImpossibleEvidenceError):
            query(net, targets, given, do, method="enumeration")
    else:
        assert_independent(frame, net, targets, given, do, false_alarms=1e-8)


def test_draws_depend_on_the_seed_alone():
    net, given = grid(5, zeros=0.2)
    many = sample(net, 20_000, given, seed=1, workers=3)
    assert many.equals(sample(net, 20_000, given, seed=1, workers=1))
    assert many[:7].equals(sample(net, 7, given, seed=1))


def test_threads_share_a_network_and_no_answer_depends_on_an_earlier_one():
    net, everything = grid(7)
    cases = [dict(list(everything.items())[i::5]) for i in range(5)] * 8
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(lambda given: marginals(net, given=given).to_numpy(), cases))
    for case, values in zip(cases[:5], shared[-5:]):
        assert values.tolist() == marginals(grid(7)[0], given=case).to_numpy().tolist()


def test_a_small_question_needs_only_numpy():
    code = (
        "import sys, bninfer as b; net = b.load('asia'); b.query(net, 'P(lung | xray)'); "
        "b.marginals(net); b.most_probable(net, given={'dysp': True}); "
        "assert not {'numba', 'pandas', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_large_clique_can_be_interrupted_part_way(monkeypatch):
    sizes = []

    def interrupt(program, slices, share, tiles, *rest):
        counts = np.minimum(slices[2][share[0] :: share[1]], tiles[1]) - tiles[0]
        sizes.append(counts.sum() * program.cliques["tile"][0])
        raise KeyboardInterrupt

    net, given = all_pairs(13, states=4)
    monkeypatch.setattr(cliques, "contract_part", interrupt)
    with pytest.raises(KeyboardInterrupt):
        query(net, "r0", given, method="junction-tree", workers=2)
    assert 0 < max(sizes) < 4**13 / 10


def test_the_public_networks(data):
    for name, cases in json.loads((data / "bnlearn" / "answers.json").read_text()).items():
        net = load(data / "bnlearn" / f"{name}.bif.gz")
        for case in cases:
            beliefs = marginals(net, given=case["evidence"], memory=8 * 10**9)
            assert beliefs.exact
            assert beliefs.log_evidence == pytest.approx(case["log_evidence"], abs=1e-9)
            for target, expected in case["marginals"].items():
                np.testing.assert_allclose(beliefs[target].values, expected, rtol=0, atol=1e-9)
            alone = query(net, target, case["evidence"], method="elimination")
            np.testing.assert_allclose(alone.values, expected, rtol=0, atol=1e-9)


def test_the_hard_instances_that_planning_makes_easy(data):
    for case in json.loads((data / "hard" / "answers.json").read_text()):
        if case["file"][:-4] in ("bn_31", "bn_51", "linkage_17", "linkage_25", "promedus_14"):
            net = load(data / "hard" / case["file"])
            beliefs = marginals(net, given=case["evidence"], method="junction-tree", memory=2**30)
            assert beliefs.log_evidence / math.log(10) == pytest.approx(
                case["log10_evidence"], 1e-5
            )
            for target, expected in case["marginals"].items():
                np.testing.assert_allclose(beliefs[target].values, expected, atol=1e-5)
