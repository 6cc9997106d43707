"""`state is True` cannot hold of a label, so a function that relies on it is refused."""

from functools import partial

import pytest

from bninfer import ModelError, Network, deterministic


def with_parents(states=("yes", "no")):
    net = Network()
    return net, [net.add(name, 0.5, states=states) for name in "AB"]


def is_on(state):
    return state is True


def by_match(a, b):
    match a:
        case True:
            return 0.1
    return 0.01


def enclosing(test):
    return lambda a, b: 0.1 if test(a) else 0.01


FUNCTIONS = {
    "is": lambda a, b: 0.1 if a is True else 0.01,
    "is not": lambda a, b: 0.1 if b is not False else 0.01,
    "both": lambda a, b: [0.1, 0.9] if a is True and b is True else [0.01, 0.99],
    "mixed": lambda a, b: 0.1 if a is True and str(b) != "none" and b else 0.01,
    "nested": lambda *states: 0.1 * sum(x is True for x in states),
    "helper": lambda a, b: 0.1 if is_on(a) else 0.01,
    "closure": enclosing(is_on),
    "partial": partial(lambda high, a, b: high if a is True else 0.01, 0.1),
    "match": by_match,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_identity_test_of_a_label_is_refused(name):
    for states in (("yes", "no"), ("True", "False"), (1, 0)):
        net, parents = with_parents(states)
        with pytest.raises(ModelError, match="is True"):
            net.add("C", FUNCTIONS[name], parents)
    net, parents = with_parents((True, False))
    assert net.add("C", FUNCTIONS[name], parents).table[0, 0, 0] >= 0.1


def test_so_it_is_in_a_deterministic_table_and_a_utility():
    net, parents = with_parents()
    with pytest.raises(ModelError, match="tests A with"):
        net.add("C", deterministic(lambda a, b: a is True), parents)
    with pytest.raises(ModelError, match="tests B with"):
        net.add_utility("U", lambda a, b: 5 * (b is True), parents)
    with pytest.raises(ModelError, match="same order"):
        net.add_utility("U", lambda b, a: 5 * bool(b), parents)


def test_other_identity_tests_are_left_alone():
    strict = True
    for function in (
        lambda a, b: 0.1 if a == "yes" and strict is True else 0.01,
        lambda a, b: 0.1 if a is True or a == "yes" else 0.01,
        lambda a, b: 0.1 if a.startswith("y") is True else 0.01,
        lambda a, b: 0.1 if bool(a) is True else 0.01,
    ):
        net, parents = with_parents()
        assert net.add("C", function, parents).table[:, 0, 0].tolist() == [0.1, 0.01]


def test_a_function_that_knows_only_its_labels_may_test_a_real_boolean():
    def by_branches(a, b):
        if a == "yes":
            chance = 0.9
        elif a == "no":
            chance = 0.1
        return chance if b is True else 0.5

    def checking(a, b):
        assert a in ("yes", "no")
        return by_branches(a, b)

    for function in (by_branches, checking):
        net, (a, _) = with_parents()
        table = net.add("C", function, [a, net.add("Real", 0.5)]).table
        assert table[..., 0].tolist() == [[0.9, 0.5], [0.1, 0.5]]


def test_a_plain_function_is_called_once_a_row():
    net, parents = with_parents()
    chances = iter([0.1, 0.2, 0.3, 0.4])
    assert net.add("C", lambda a, b: next(chances), parents).table[1, 1, 0] == 0.4
