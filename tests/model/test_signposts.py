"""What a user looks for in the wrong place, or leaves out, gets an error with the way on."""

import pytest

import bninfer
from bninfer import ModelError, Network, all_of, any_of, deterministic, load, noisy_or
from bninfer.model.signposts import VERBS


@pytest.mark.parametrize("name", ["sprinkler", "umbrella"])
def test_a_verb_is_no_method(name):
    net = load(name)
    for verb in VERBS:
        assert callable(getattr(bninfer, verb)) and verb not in dir(net)
        with pytest.raises(AttributeError, match=rf"Call {verb}\(net, \.\.\.\)"):
            getattr(net, verb)


def test_a_dynamic_network_has_each_method_or_points_to_unroll():
    net = load("umbrella")
    lacking = {x for x in dir(Network()) if not x.startswith(("_", "from_"))} - set(dir(net))
    assert {"d_separated", "active_paths", "markov_blanket", "replace"} <= lacking
    for name in lacking:
        with pytest.raises(AttributeError, match=rf"net\.unroll\(5\)\.{name}"):
            getattr(net, name)


def test_the_tables_of_a_dynamic_network():
    net = load("umbrella")
    two = net.unroll(2)
    assert str(net.tables()) == str(two.tables())
    for names in ("rain", net["Rain"], ["Rain"], "Rain[0], Rain[1]"):
        assert str(net.tables(names)) == str(two.tables(["Rain[0]", "Rain[1]"]))


TABLES = {
    "mapping": {True: 0.8, False: 0.1},
    "array": [[0.8, 0.2], [0.1, 0.9]],
    "function": lambda cloudy: 0.3,
    "deterministic": deterministic(lambda cloudy: cloudy),
    "noisy_or": noisy_or([0.3]),
    "any_of": any_of(),
    "all_of": all_of(),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_conditional_table_needs_its_parents(kind):
    net = load("sprinkler")
    with pytest.raises(ModelError, match=r"name them in parents="):
        net.add("Mud", TABLES[kind])
    assert net.add("Mud", TABLES[kind], ["Cloudy"]).table.shape == (2, 2)


def test_a_function_takes_a_state_for_each_parent():
    with pytest.raises(ModelError, match=r"takes \(rain\).*parents \(Rain, Cloudy\)\.$"):
        load("sprinkler").add("Mud", lambda rain: 0.3, ["Rain", "Cloudy"])
