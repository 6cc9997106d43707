import io
import math
import pickle

import numpy as np
import pandas as pd
import pytest

from bninfer import (
    DynamicNetwork,
    ImpossibleEvidenceError,
    QueryError,
    TooLargeError,
    Tracker,
    at_least,
    intervals,
    load,
    marginals,
    noisy_or,
    previous,
    read_cases,
    sample,
    track,
)
from tests.dynamic.worlds import at_step, evidence_of, random_world, umbrella, with_gaps

DAYS = pd.DataFrame({"Umbrella": [True, True, False]})


def unrolled(net, frame, step, method="enumeration"):
    answer = marginals(net.unroll(len(frame)), given=evidence_of(net, frame), method=method)
    values = [answer[at_step(net, v.name, step)].values for v in net]
    return np.concatenate(values), answer.log_evidence


def test_the_umbrella_world(engine):
    rain = track(umbrella(), DAYS, "Rain")["Rain", True]
    assert rain.tolist() == pytest.approx([0.818, 0.883, 0.191], abs=5e-4)
    smoothed = track(umbrella(), DAYS[:2], "Rain", smooth=True)["Rain", True]
    assert smoothed.tolist() == pytest.approx([0.883, 0.883], abs=5e-4)


@pytest.mark.parametrize("seed", range(40))
def test_every_belief_is_that_of_the_unrolled_network(engine, seed):
    net = random_world(seed)
    frame = with_gaps(sample(net, 3, seed=seed), seed)
    filtered = track(net, frame, log_likelihood=True).to_numpy()
    smoothed, tracker = track(net, frame, smooth=True), Tracker(net)
    for step in range(3):
        values, log_evidence = unrolled(net, frame[: step + 1], step)
        assert filtered[step, :-1] == pytest.approx(values)
        assert filtered[: step + 1, -1].sum() == pytest.approx(log_evidence, abs=1e-12)
        assert tracker.update(
            frame.astype(object).iloc[step].to_dict()
        ).to_numpy() == pytest.approx(values)
        assert tracker.log_likelihood == pytest.approx(log_evidence, abs=1e-12)
        assert smoothed.iloc[step].tolist() == pytest.approx(unrolled(net, frame, step)[0])
    for name in "AD":
        alone = track(net, frame, name, smooth=True)
        assert alone.to_numpy() == pytest.approx(smoothed[name].to_numpy())


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_sequences_are_apart_even_when_their_rows_are_mixed(engine, seed, smooth):
    net = random_world(seed)
    frame = with_gaps(sample(net, 4, sequences=3, seed=seed), seed).sort_index(level="step")
    together = track(net, frame, sequence="sequence", smooth=smooth, log_likelihood=True)
    for number in range(3):
        alone = track(net, frame.loc[number], smooth=smooth, log_likelihood=True)
        assert together.loc[number].to_numpy() == pytest.approx(alone.to_numpy())


def test_empty_rows_are_steps_in_a_frame_and_in_a_file():
    frame = pd.DataFrame({"Umbrella": [True, None, True, None, None]})
    expected = track(umbrella(), frame).to_numpy()
    assert expected[-1, 0] - 0.5 == pytest.approx(0.4**2 * (expected[2, 0] - 0.5))
    for text in (
        "Umbrella\ntrue\n\ntrue\n\n\n",
        "Umbrella;Rain\r\ntrue;\r\n;\r\ntrue;\r\n;\r\n;\r\n\r\n",
    ):
        assert track(umbrella(), io.StringIO(text)).to_numpy() == pytest.approx(expected)
        assert len(read_cases(io.StringIO(text), umbrella())) == 5
    assert track(umbrella(), frame[:0], smooth=True).shape == (0, 4)


def coins():
    net = DynamicNetwork("coins")
    net.add("Biased", 0.5, static=True)
    net.add("Toss", [[0.9, 0.1, 0], [0.1, 0.8, 0.1]], "Biased", ["heads", "tails", "edge"])
    return net


def test_a_state_of_probability_1e_1000_is_not_forgotten():
    tosses = pd.DataFrame({"Toss": ["heads"] * 1100 + ["tails"] * 1200})
    log_odds = 1100 * math.log(9) - 1200 * math.log(8)
    for smooth in (False, True):
        last = track(coins(), tosses, "Biased", smooth=smooth).iloc[-1]
        assert math.log(last["Biased", True]) == pytest.approx(log_odds)
    tosses.loc[1100, "Toss"] = "edge"
    assert track(coins(), tosses[:1101], "Biased").iloc[-1].tolist() == [0, 1]


def test_a_million_steps_underflow_nowhere():
    days = pd.DataFrame({"Umbrella": np.ones(10**6, bool)})
    beliefs = track(umbrella(), days, "Rain", log_likelihood=True).to_numpy()
    assert beliefs[-1] == pytest.approx(beliefs[100])
    assert np.isfinite(beliefs).all()


@pytest.mark.parametrize("smooth", [False, True])
def test_an_impossible_observation_names_its_step(engine, smooth):
    frame = pd.DataFrame(
        {
            "coin": list("abab"),
            "Biased": [None, True, None, None],
            "Toss": ["heads"] * 2 + ["edge"] * 2,
        },
        index=list("wxyz"),
    )
    with pytest.raises(ImpossibleEvidenceError, match=r"step 1 \(row 'z'\)"):
        track(coins(), frame, sequence="coin", smooth=smooth)
    with pytest.raises(ImpossibleEvidenceError, match=r"step 2 \(row 2\)"):
        track(coins(), {"Biased": [True, True, False]}, smooth=smooth)


def test_a_tracker_outlives_a_bad_observation_and_can_begin_again():
    net = coins()
    tracker = Tracker(net, "Biased")
    tracker.update({net["Toss"]: "edge"})
    with pytest.raises(ImpossibleEvidenceError, match=r"step 1 \(Biased=True\)"):
        tracker.update({"Biased": True})
    with pytest.raises(QueryError, match="no state"):
        tracker.update({"Toss": "side"})
    assert (tracker.update()["Biased"][False], tracker.steps) == (1, 2)
    tracker.reset()
    assert tracker.update("Toss=heads")["Biased"][True] == pytest.approx(0.9)


def test_a_pickled_tracker_goes_on_where_it_was():
    tracker = Tracker(umbrella())
    tracker.update({"Umbrella": True})
    twin = pickle.loads(pickle.dumps(tracker))
    assert twin.update({"Umbrella": True})["Rain"][True] == pytest.approx(0.883, abs=5e-4)


def test_wide_gates_and_numbers():
    net = DynamicNetwork()
    causes = [net.add(f"Seal {i}", 0.01 * (1 + i % 3)) for i in range(70)]
    leak = noisy_or([0.2] * 70 + [0.9])
    net.add("Leak", leak, [*causes, previous("Leak")], initial=noisy_or([0.1] * 70))
    net.add("Alarm", at_least(2), [*causes[:9], "Leak"])
    net.add("Level", [[0.2, 0.8], [0.7, 0.3]], "Leak", intervals(0, 2, 5))
    frame = pd.DataFrame({"Level": [3.1, 0.4, 4.0], "Alarm": [False, None, True]})
    expected = unrolled(net, frame, 1, "auto")[0]
    assert track(net, frame, smooth=True).iloc[1].tolist() == pytest.approx(expected)
    drawn = sample(net, 2, sequences=4000, targets="Leak", seed=0).xs(1, level="step")["Leak"]
    chance = marginals(net.unroll(2), "Leak[1]")["Leak[1]"][True]
    assert abs(drawn.astype(bool).mean() - chance) < 5 * math.sqrt(0.25 / 4000)


def test_observed_chains_cost_nothing_and_hidden_ones_are_refused_at_once():
    net = DynamicNetwork()
    for i in range(60):
        net.add(f"X{i}", {True: 0.9, False: 0.2}, previous(f"X{i}"), initial=0.5)
    frame = sample(net, 5, seed=0)
    expected = frame["X0"].astype(bool).to_numpy()
    assert (track(net, frame, "X0", smooth=True)["X0", True] == expected).all()
    with pytest.raises(TooLargeError, match="particles"):
        track(net, frame[["X0"]], method="junction-tree")


@pytest.mark.parametrize("seed", range(4))
def test_sampled_sequences_have_the_unrolled_marginals(seed):
    net, count = random_world(seed), 4000
    last = sample(net, 3, sequences=count, seed=seed).xs(2, level="step")
    shares = np.concatenate([last[v.name].value_counts(sort=False) / count for v in net])
    expected = unrolled(net, pd.DataFrame(index=range(3)), 2)[0]
    assert np.abs(shares - expected).max() < 5 * math.sqrt(0.25 / count)


def test_each_sequence_has_its_own_random_numbers():
    many, few = (sample(umbrella(), n, sequences=k, seed=0) for n, k in ((200, 1100), (7, 600)))
    assert many.loc[few.index].equals(few)
    assert not many["Rain"].unstack().duplicated().any()


def test_the_columns_are_those_of_predict():
    result = track(umbrella(), DAYS, "Rain", stderr=True, log_likelihood=True, flat=True)
    errors = ["stderr(Rain=True)", "stderr(Rain=False)"]
    assert list(result) == [
        "P(Rain=True)",
        "P(Rain=False)",
        *errors,
        "log_likelihood",
        "stderr(log_likelihood)",
    ]
    assert not result[errors].any(axis=None)
    assert result.attrs["exact"]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: track(load("sprinkler"), DAYS), "use predict"),
        (lambda: track(umbrella(), DAYS, "Rian"), "Did you mean 'Rain'"),
        (lambda: track(umbrella(), DAYS, method="gibbs"), "no method 'gibbs'"),
        (lambda: track(umbrella(), DAYS, seconds=1), "no option 'seconds'"),
        (lambda: track(umbrella(), DAYS.assign(who=[1, None, 2]), sequence="who"), "row 1.*which"),
        (lambda: track(umbrella(), sample(umbrella(), 3, sequences=2)), "sequence='sequence'"),
        (lambda: sample(umbrella(), 3, given={"Rain": True}), "unroll it first"),
    ],
)
def test_a_wrong_call_says_what_to_do(ask, message):
    with pytest.raises(QueryError, match=message):
        ask()
