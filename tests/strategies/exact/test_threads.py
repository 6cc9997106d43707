"""Branches side by side and slices of large cliques, on trees that are made to count as large."""

import numpy as np
import pytest

from bninfer import Network, marginals, most_probable, query
from bninfer.errors import ImpossibleEvidenceError
from bninfer.runner.options import Options
from bninfer.strategies.exact import arenas, branches, side_by_side, slices
from tests.strategies.exact.engines import compiled


def thicket(seed, rare=None):
    """Three dense blocks under one root, with observable leaves and some zeros."""
    rng, net = np.random.default_rng(seed), Network()

    def add(name, parents, size):
        table = rng.random((*(parent.size for parent in parents), size)) + 0.01
        table[..., 1:] *= rng.random(table[..., 1:].shape) > 0.1
        table /= table.sum(axis=-1, keepdims=True)
        return net.add(name, table, parents=parents, states=range(size))

    root, given = add("root", [], 3), {}
    for block in "abc":
        causes = [add(f"{block}{i}", [root], int(rng.integers(3, 6))) for i in range(7)]
        for i, j in zip(*np.triu_indices(len(causes), 1)):
            given[add(f"{block}{i}{j}", [causes[i], causes[j]], 2).name] = 0
        for i in range(3 if rare else 0):
            table = [[rare * (k + 1), 1 - rare * (k + 1)] for k in range(causes[0].size)]
            net.add(f"{block}rare{i}", table, parents=[causes[0]], states=[0, 1])
            given[f"{block}rare{i}"] = 0
    return net, given


def answers(seed, rare, workers):
    net, given = thicket(seed, rare)
    every = marginals(net, given=given, workers=workers)
    joint = query(net, ["a1", "c2"], given, workers=workers)
    best = most_probable(net, given=given, method="elimination", workers=workers)
    return np.hstack([every.to_numpy(), every.log_evidence, joint.values.ravel(), best.log_joint])


@pytest.fixture
def divide(monkeypatch):
    """Call it to have small trees divided. It returns the list that records their branches."""

    def start():
        for name, work in (("_WORTH_DIVIDING", 0), ("_LEAST_BRANCH", 50), ("_LEAST_SLICED", 1000)):
            monkeypatch.setattr(branches, name, work)
        monkeypatch.setattr(side_by_side, "_WORK_A_THREAD", 1)
        monkeypatch.setattr(slices, "_PIECE", 500)
        seen, workspaces = [], side_by_side._workspaces
        monkeypatch.setattr(
            side_by_side, "_workspaces", lambda p, *rest: seen.append(p) or workspaces(p, *rest)
        )
        return seen

    with compiled():
        yield start


@pytest.mark.parametrize("rare", [None, 1e-150])
@pytest.mark.parametrize("seed", range(3))
def test_any_number_of_threads_gives_the_same_bits_and_the_undivided_answer(divide, seed, rare):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(branches, "_WORTH_DIVIDING", np.inf)
        undivided = answers(seed, rare, 1)
    seen = divide()
    alone = answers(seed, rare, 1)
    assert {branch.is_sliced for packed in seen for branch in packed.branches} == {True, False}
    np.testing.assert_allclose(alone, undivided, rtol=1e-10)
    for workers in (2, 5):
        assert answers(seed, rare, workers).tolist() == alone.tolist()


def test_impossible_evidence_in_one_branch_stops_them_all(divide):
    divide()
    net, given = thicket(0)
    net.add("never", [[1.0, 0.0]] * net["b3"].size, parents=["b3"], states=[0, 1])
    with pytest.raises(ImpossibleEvidenceError):
        marginals(net, given=given | {"never": 1}, workers=3)


def test_threads_get_workspaces_only_within_the_memory_budget(divide):
    workspaces, seen = side_by_side._workspaces, divide()
    net, given = thicket(0)
    marginals(net, given=given)
    packed = seen[-1]
    least = packed.nbytes + 8 * (packed.room + packed.spare)
    counts = set()
    for memory in np.linspace(least, 10 * least, 200):
        found = workspaces(packed, Options(memory=memory), 4)
        assert packed.nbytes + 8 * found[-1][1].stop <= memory
        counts.add(len(found))
    assert {1, 4} <= counts


def test_an_arena_that_is_used_again_changes_no_answer(divide):
    divide()
    net, given = thicket(0)
    first = marginals(net, given=given, workers=2)
    kept, (arena,) = first.to_numpy().copy(), arenas._spare
    arena.fill(np.nan)
    marginals(net, given={"a01": 1}, workers=2)
    assert arenas._spare[0] is arena
    assert marginals(net, given=given, workers=2).to_numpy().tolist() == kept.tolist()
    assert first.to_numpy().tolist() == kept.tolist()


@pytest.mark.parametrize("rare", [None, 1e-150])
@pytest.mark.parametrize("share", [0, 0.3])
def test_barren_cliques_send_nothing_and_change_nothing(divide, share, rare):
    net, given = thicket(1, rare)
    rng = np.random.default_rng(0)
    given = {name: 0 for name in given if "rare" in name or rng.random() < share}
    expected = marginals(net, given=given, method="elimination")
    seen = divide()
    found = marginals(net, given=given, workers=2)
    assert any(packed.program.cliques["barren"].any() for packed in seen)
    np.testing.assert_allclose(found.to_numpy(), expected.to_numpy(), rtol=1e-10)
    assert found.log_evidence == pytest.approx(expected.log_evidence, rel=1e-12)
