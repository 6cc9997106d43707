import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy import stats

from bninfer import (
    ConvergenceWarning,
    ImpossibleEvidenceError,
    Network,
    QueryError,
    TooLargeError,
    all_of,
    at_least,
    fit,
    load,
    noisy_or,
    query,
    sample,
    save,
    uncertainty,
)
from bninfer.cli.main import main
from tests.benchmarks.bench_belief import coverage
from tests.generators import questions
from tests.strategies.grids import grid

ASIA = load("asia")
LEARNED = fit(ASIA, sample(ASIA, 200, seed=0))


@pytest.mark.parametrize("counts", [(4, 8), (0.02, 0.05), (0.3, 5)])
def test_one_entry_follows_its_beta_distribution(counts):
    net = Network()
    net.add("A", counts[0] / sum(counts))
    net.add("B", 0.5)
    learned = fit(net, {"B": [True]}, experience=sum(counts))
    draws = uncertainty(learned, "A=true", samples=4000).points
    for level in (0.1, 0.4, 0.7):
        below = np.mean(draws < stats.beta(*counts).ppf(level))
        assert below == pytest.approx(level, abs=5 * 0.5 / np.sqrt(4000))


@settings(max_examples=40)
@given(questions())
def test_with_endless_experience_every_draw_is_the_answer(question):
    net, targets, given, do = question
    sure = fit(net, sample(net, 1, seed=0), experience=1e16)
    try:
        answer = query(sure, targets, given, do, method="enumeration")
    except ImpossibleEvidenceError:
        with pytest.raises(ImpossibleEvidenceError):
            uncertainty(sure, targets, given, do, samples=3)
        return
    points = uncertainty(sure, targets, given, do, samples=3).points
    np.testing.assert_allclose(points.reshape(3, -1), [answer.values.ravel()] * 3, atol=1e-5)


def test_it_agrees_with_a_loop_that_draws_whole_tables():
    question, random = "lung=yes, bronc=no | xray=yes, smoke=yes", np.random.default_rng()
    answers = []
    for _ in range(300):
        gammas = [random.standard_gamma(v.counts + 1e-9) for v in LEARNED]
        nodes = [
            n._replace(table=x / x.sum(-1, keepdims=True)) for n, x in zip(LEARNED.nodes(), gammas)
        ]
        answers.append(float(query(LEARNED.with_nodes(nodes), question)))
    assert stats.ks_2samp(uncertainty(LEARNED, question).points, answers).pvalue > 1e-6


def test_credible_intervals_cover_a_truth_drawn_from_the_prior():
    trials = 250
    assert coverage(trials, np.random.default_rng()) == pytest.approx(0.9, abs=1.5 / trials**0.5)


def test_a_seed_fixes_the_draws_whatever_the_workers():
    one, two = (
        uncertainty(LEARNED, "lung | xray", samples=5001, seed=1, workers=n) for n in (1, 2)
    )
    assert one.points.shape == (5001, 2)
    assert one.names == ("yes", "no")
    assert np.array_equal(one.points, two.points)


def test_what_em_inferred_does_not_narrow_the_interval():
    cases = pd.DataFrame({"A": [True, False] * 5 + [None] * 990, "B": [True, False] * 500})
    draws = uncertainty(fit([("C", "A"), ("C", "B")], cases.assign(C=True)), "A=true")
    assert draws.std() == pytest.approx(stats.beta(6, 6).std(), rel=0.1)
    assert "wide side" in draws.note


def test_gates():
    net, parts = Network(), list("ABCDEFG")
    for name in parts:
        net.add(name, 0.3)
    net.add("Outage", at_least(3), parts)
    net.add("Alarm", noisy_or(dict.fromkeys(parts, 0.5)), parts)
    learned = fit(net, sample(net, 50, seed=0), keep="Alarm")
    draws = uncertainty(learned, "Outage=true")
    assert draws.std() > 0.01
    assert draws.mean() == pytest.approx(query(learned, "Outage")[True], abs=5 * draws.stderr)
    with pytest.raises(QueryError, match=r"noisy gates.*Alarm.*keep="):
        uncertainty(learned, "A=true | ~Alarm")
    draws = uncertainty(learned, "A=true | ~Alarm", keep="Alarm")
    assert draws.mean() == pytest.approx(query(learned, "A | ~Alarm")[True], abs=0.01)


def test_tables_without_counts():
    with pytest.raises(QueryError, match="asia has no counts"):
        uncertainty(ASIA, "lung=yes")
    edited = LEARNED.replace("smoke", [0.5, 0.5])
    assert "Taken as exact, having no counts: smoke." in uncertainty(edited, "lung=yes").note
    assert set(uncertainty(edited, "smoke=yes", samples=10).points) == {0.5}


def test_evidence_that_no_count_supports_is_not_reliable():
    net = Network()
    net.add("A", 0.5)
    net.add("B", {True: 1e-6, False: 1e-5}, parents="A")
    learned = fit(net, {"A": [True], "B": [False]}, experience=10)
    with pytest.warns(ConvergenceWarning, match="almost no counts"):
        assert not uncertainty(learned, "A=true | B", samples=100).reliable


def test_past_exact_it_says_why_not():
    net, _ = grid(32)
    with pytest.raises(TooLargeError, match="exactly under each draw"):
        uncertainty(fit(net, sample(net, 5, seed=0)), net.variables[-1].name)


def test_it_prints_draws_and_has_a_command(tmp_path, capsys):
    draws = uncertainty(LEARNED, "lung=yes | xray", seed=0)
    assert "credible interval; ± is only the sampling error" in str(draws)
    save(LEARNED, path := tmp_path / "learned.json")
    words = ["uncertainty", str(path), "lung=yes | xray", "--seed", "0", "--json"]
    assert main([*words, "--plot", str(tmp_path / "a.svg")]) == 0
    (row,) = json.loads(capsys.readouterr().out)["rows"]
    assert [row["5%"], row["95%"]] == draws.quantile([0.05, 0.95]).value.tolist()
    assert "90% credible interval" in draws.plot().get_xlabel()
    assert len(uncertainty(LEARNED, "lung").plot().patches) == 2


def test_a_rare_event_and_a_certain_one_have_reliable_intervals():
    net = Network()
    net.add("Top", all_of(), [net.add(f"Part {i}", 0.01) for i in range(20)])
    learned = fit(net, sample(net, 100, seed=0))
    rare = uncertainty(learned, "Top=true")
    assert rare.reliable and rare.quantile([0.05, 0.95]).reliable
    certain = uncertainty(learned, "Top", {"Part 0": False})
    assert certain.reliable and not certain.stderr.any()
    assert certain.mean() == pytest.approx([0, 1])


def test_a_dynamic_network_is_not_sent_to_unroll():
    with pytest.raises(QueryError, match="unrolled or not"):
        uncertainty(load("umbrella"), "Rain")
    with pytest.raises(QueryError, match="An unrolled one has none"):
        uncertainty(load("umbrella").unroll(2), "Rain[1]")
