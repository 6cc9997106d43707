import math
import pickle
from itertools import combinations
from unittest.mock import patch

import pytest
from hypothesis import assume
from hypothesis import given as for_all

import bninfer
from bninfer import ImpossibleEvidenceError, Network, QueryError, any_of, impact, load, query
from bninfer.inference import contradiction
from tests.analysis.oracle import chance, first_states, joint
from tests.generators import networks, questions


@pytest.mark.parametrize("few", [30, 0], ids=["by queries", "by derivatives"])
@for_all(questions())
def test_impact_is_that_of_the_whole_joint(few, question):
    net, targets, given, do = question
    assume(given and joint(net, given, do).sum())
    event, text = first_states(net, targets)
    with (
        patch("bninfer.analysis.impact._FEW_FINDINGS", few),
        patch("bninfer.analysis.many_findings._QUERY_WORK", 1e9),
    ):
        table = impact(net, text, given, do)

    def log(findings):
        return math.log2(joint(net, findings, do).sum())

    assert set(table.index) == set(given)
    for name, row in table.iterrows():
        alone, rest = {name: given[name]}, {k: v for k, v in given.items() if k != name}
        assert name in row["finding"]
        assert row["without"] == pytest.approx(chance(net, event, rest, do))
        assert row["alone"] == pytest.approx(chance(net, event, alone, do))
        assert row["conflict"] == pytest.approx(log(alone) + log(rest) - log(given), abs=1e-10)
    conflict = sum(log({name: given[name]}) for name in given) - log(given)
    assert table.attrs["conflict"] == pytest.approx(conflict, abs=1e-10)
    assert table.attrs["answer"] == pytest.approx(chance(net, event, given, do))
    assert table.attrs["prior"] == pytest.approx(chance(net, event, {}, do))
    assert abs(table["without"] - table.attrs["answer"]).is_monotonic_decreasing


def test_a_target_without_a_state_is_true_or_likeliest():
    assert "P(lung=yes |" in impact(load("asia"), "lung", {"smoke": False}).attrs["query"]
    net, given = load("student"), {"Letter": "l0", "SAT": "s0"}
    best = max(query(net, "Grade", given).items(), key=lambda item: item[1])[0]
    table = impact(net, "Grade", given, top=1)
    assert f"Grade={best}" in repr(table) and len(table) == 1
    with pytest.raises(QueryError, match="there are none"):
        impact(net, "Grade")


@pytest.mark.parametrize("method", ["likelihood-weighting", "gibbs"])
def test_an_estimate_has_errors(method):
    net, given = load("sprinkler"), {"WetGrass": True, "Sprinkler": True}
    right = impact(net, "Rain", given)
    table = impact(net, "Rain", given, method=method, samples=20_000, seed=0).loc[right.index]
    assert ("conflict" in table) == (method != "gibbs")
    for column in {"without", "alone", "conflict"} & set(table):
        assert (abs(table[column] - right[column]) < 5 * table[f"{column}_stderr"]).all()


def refusal(verb, *arguments, **options):
    with pytest.raises(ImpossibleEvidenceError) as caught:
        verb(*arguments, **options)
    return caught.value


@for_all(networks())
def test_the_contradiction_named_is_a_smallest_one(net):
    given = {v.name: v.states[-1] for v in net}
    assume(not joint(net, given, {}).sum())
    named = refusal(bninfer.marginals, net, given=given).findings
    assert named.items() <= given.items() and not joint(net, named, {}).sum()
    for fewer in combinations(given.items(), len(named) - 1):
        assert joint(net, dict(fewer), {}).sum()


@pytest.mark.parametrize("verb", ["query", "most_probable", "informative", "impact", "sensitivity"])
def test_every_verb_names_the_contradiction(verb):
    given = {"smoke": True, "lung": True, "xray": True, "either": False}
    error = refusal(getattr(bninfer, verb), load("asia"), "tub", given)
    for one in (pickle.loads(pickle.dumps(error)), error):
        assert str(one).endswith("contradict each other: lung=yes, either=no.")
        assert one.findings == {"lung": "yes", "either": "no"}


def test_the_search_is_bounded_and_waits_to_be_read(monkeypatch):
    net = Network()
    net.add("Any", any_of(), parents=[net.add(f"c{i}", 0.1) for i in range(300)])
    checks, check = [], contradiction.cheap_log_evidence
    monkeypatch.setattr(contradiction, "cheap_log_evidence", lambda p: checks.append(p) or check(p))
    clear = {f"c{i}": False for i in range(300)}
    error = refusal(query, net, "c0", clear | {"c77": True, "Any": False})
    assert not checks
    assert error.findings == {"c77": True, "Any": False}
    checks.clear()
    error = refusal(query, net, "c0", clear | {"Any": True})
    assert str(error) == "The evidence has probability zero." and len(checks) < 200


def alarms(count):
    """A chain of states, each with a sensor, and a gate over the first ten."""
    net = Network()
    for i in range(count):
        table, parents = ({True: 0.9, False: 0.2}, [f"X{i - 1}"]) if i else (0.3, [])
        net.add(f"X{i}", table, parents=parents)
        net.add(f"S{i}", {True: 0.01, False: 0.0 if i % 7 else 0.001}, parents=[f"X{i}"])
    net.add("Any", any_of(), parents=[f"X{i}" for i in range(10)])
    return net, {f"S{i}": i % 3 != 1 for i in range(count)} | {"Any": True}


def test_many_findings_need_no_query_each():
    net, given = alarms(250)  # P(evidence) is far below the least float.
    given["X5"] = bninfer.Likelihood({True: 30, False: 2})
    with patch("bninfer.analysis.impact.query", wraps=query) as counted:
        table = impact(net, "X1", given, {"X20": True})
    assert counted.call_count == 2
    whole = query(net, "X1", given, {"X20": True})
    for name in ("S0", "S1", "S2", "X5", "Any", "S249"):
        alone = query(net, "X1", {name: given[name]}, {"X20": True})
        rest = query(net, "X1", {k: x for k, x in given.items() if k != name}, {"X20": True})
        conflict = (alone.log_evidence + rest.log_evidence - whole.log_evidence) / math.log(2)
        found = table.loc[name, ["without", "alone", "conflict"]].tolist()
        assert found == pytest.approx([rest[True], alone[True], conflict], abs=1e-9)


def test_many_findings_keep_their_digits_beside_a_very_unlikely_one():
    net, given = alarms(40)
    net.add("Fault", 1e-40)
    net.add("Rare", {True: 3e-300, False: 1e-300}, parents=["Fault"])
    with patch("bninfer.analysis.many_findings._QUERY_WORK", 1e9):
        row = impact(net, "Fault", given | {"Rare": True}).loc["Rare"]
    assert row["alone"] == pytest.approx(3e-40, rel=1e-9, abs=0)


def test_many_findings_that_contradict_are_named():
    net, given = alarms(40)
    with pytest.raises(ImpossibleEvidenceError, match="X2"):
        impact(net, "X1", given | {"X2": False})
