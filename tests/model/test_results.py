import pickle

import numpy as np
import pytest
from scipy.stats import binomtest

from bninfer import ImpossibleEvidenceError, Network, QueryError, load, marginals, query
from bninfer.confidence import interval
from bninfer.model.cache import MAX_BYTES, MAX_ENTRIES, Cache

SPRINKLER = load("sprinkler")


def test_marginals_read_alike_by_name_in_turn_and_as_a_dict():
    beliefs = marginals(load("student"), given={"Letter": "l1"}, method="rejection", seed=0)
    assert len(beliefs.values()) == len(beliefs.items()) == len(beliefs) == 5
    for (name, item), value in zip(beliefs.items(), beliefs.values(), strict=True):
        named = beliefs[name]
        assert beliefs.to_dict()[name] == {state: named[state] for state in named}
        for other in (item, value):
            assert other.to_dict() == named.to_dict() and other.title() == named.title()
            assert other.stderr.tolist() == named.stderr.tolist()


def test_a_joint_has_one_axis_a_target_in_the_order_asked():
    net = load("student")
    result = query(net, ["Letter", "Grade"])
    assert result.values.shape == result.stderr.shape == (2, 3)
    assert result["l1", "g3"] == result.values[1, 2]
    # Another order of the axes is another order of rounding.
    assert query(net, "Grade, Letter")["g3", "l1"] == pytest.approx(result["l1", "g3"], rel=1e-14)
    assert result.to_pandas().loc[("l1", "g3"), "probability"] == result["l1", "g3"]
    assert not result.stderr.any()
    np.testing.assert_array_equal(result.interval(), [result.values, result.values])
    with pytest.raises(QueryError, match="one state for each"):
        result["l1"]


def test_only_an_event_is_a_number():
    net = load("student")
    assert float(query(net, "Grade in {g1, g2}")) == pytest.approx(1 - query(net, "Grade")["g3"])
    for question in ("Grade", "Grade=g1, Letter"):
        with pytest.raises(QueryError, match="distribution"):
            float(query(net, question))


def test_it_prints_under_the_resolved_query():
    lines = str(query(SPRINKLER, "P(rain | sprinkler, wetgrass=yes)")).splitlines()
    assert lines[0] == "P(Rain | Sprinkler=True, WetGrass=True)"
    assert lines[2].split() == ["True", "0.320388"]


def test_names_stay_text():
    net = Network()
    net.add("<script>", [0.5, 0.5], states=["<b>", "\x1b[2J"])
    for result in (query(net, "<script>"), marginals(net), query(net, "<script> | each(<script>)")):
        assert "<script>" not in result._repr_html_()
        assert "&lt;b&gt;" in result._repr_html_()
        assert "\x1b" not in str(result)


def test_marginals_are_a_mapping_that_includes_the_observed():
    result = marginals(SPRINKLER, given={"WetGrass": True})
    assert list(result) == ["Cloudy", "Sprinkler", "Rain", "WetGrass"]
    assert result["WetGrass"][True] == 1
    assert result[SPRINKLER["Rain"]][True] == result["rain"][True] == pytest.approx(509 / 719)
    assert result.to_pandas().loc[("Rain", True), "probability"] == result["Rain"][True]
    some = marginals(SPRINKLER, ["Rain"])
    assert "Cloudy" not in some
    assert some.get("Nope") is None
    with pytest.raises(QueryError, match="not among the targets"):
        some["Cloudy"]


def test_results_pickle():
    sampled = marginals(SPRINKLER, method="direct", samples=1000)
    for result in (sampled, sampled["Rain"], query(SPRINKLER, "Rain | each(Cloudy)")):
        assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_a_marginal_has_its_own_errors_however_it_is_read():
    sampled = marginals(SPRINKLER, method="direct", samples=1000)
    errors = sampled.estimate.stderr.reshape(-1, 2).tolist()
    by_name = [sampled[name] for name in sampled]
    for parts in (by_name, list(sampled.values()), pickle.loads(pickle.dumps(by_name))):
        assert [part.stderr.tolist() for part in parts] == errors
        assert {part.samples for part in parts} == {1000}


def test_a_conditional_table_marks_impossible_rows():
    table = query(SPRINKLER, "Cloudy | each(Sprinkler, Rain), WetGrass")
    assert table.impossible == [(False, False)]
    assert table.values.shape == (2, 2, 2)
    assert table[True, False][True] == table[True, False, True] == pytest.approx(1 / 21)
    assert table.to_pandas().loc[(True, False, True), "probability"] == pytest.approx(1 / 21)
    assert "impossible" in str(table)
    with pytest.raises(ImpossibleEvidenceError):
        table[False, False]
    assert query(SPRINKLER, "WetGrass | do(each(Sprinkler))")[True][True] == pytest.approx(0.945)


@pytest.mark.parametrize(("hits", "draws"), [(0, 100), (3, 50), (500, 1000), (20, 20)])
def test_the_interval_of_a_count_is_wilsons(hits, draws):
    share = np.array([hits / draws])
    low, high = interval(share, np.sqrt(share * (1 - share) / draws + draws**-2.0), 0.9)
    expected = binomtest(hits, draws).proportion_ci(0.9, "wilson")
    assert (low[0], high[0]) == pytest.approx(expected, abs=1e-12)


def test_the_cache_is_bounded_and_drops_the_least_recently_used():
    cache = Cache()
    for key in range(2 * MAX_ENTRIES):
        cache.get(key, lambda: "old")
        cache.get(0, lambda: "new")
    assert (cache.get(0, lambda: "new"), cache.get(1, lambda: "new")) == ("old", "new")
    large = np.broadcast_to(np.uint8(0), MAX_BYTES * 2 // 3)
    cache.get("first", lambda: large)
    cache.get("second", lambda: large)
    assert cache.get("first", lambda: None) is None
