"""Giving hidden variables more states than they should have, and merging the surplus away.

EM's usual local optimum has one state that stands for two kinds of case, while two others share a
kind. With states to spare, every kind gets at least one, and the duplicates are easy to find.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from bninfer.arrays import Floats
from bninfer.strategies.problem import CodedNetwork


def doubled(network: CodedNetwork, hidden: Collection[int]) -> CodedNetwork:
    """The network with two of each state of the `hidden` variables."""
    tables = repeated(network, hidden, network.tables)
    states = tuple(x * 2 if v in hidden else x for v, x in enumerate(network.states))
    return replace(
        network,
        states=states,
        sizes=tuple(map(len, states)),
        tables=tuple(table / 2 if v in hidden else table for v, table in enumerate(tables)),
        cache=type(network.cache)(),
    )


def repeated(
    network: CodedNetwork, hidden: Collection[int], tables: Sequence[Floats]
) -> list[Floats]:
    """Arrays shaped like the network's tables, repeated to fit the doubled network."""
    copies = ([2 if member in hidden else 1 for member in family] for family in network.families)
    return list(map(np.tile, tables, copies))


def halved(network: CodedNetwork, hidden: Collection[int], counts: list[Floats]) -> list[Floats]:
    """The doubled network's expected counts, with the most alike states added until half remain."""
    counts = list(counts)
    for variable in hidden:
        owners = (variable, *network.children[variable])
        axes = [network.families[owner].index(variable) for owner in owners]
        by_state = [np.moveaxis(counts[owner], axis, 0) for owner, axis in zip(owners, axes)]
        for owner, axis, part in zip(owners, axes, _merged(by_state, network.sizes[variable])):
            counts[owner] = np.moveaxis(part, 0, axis)
    return counts


def _merged(counts: list[Floats], size: int) -> list[Floats]:
    """Merges the cheapest pair, again and again. The variable's own counts come first."""
    counts = [part.copy() for part in counts]
    states = len(counts[0])
    # Each becomes [state, context, outcome]. The parents' setting counts as one more outcome.
    views = [counts[0].reshape(states, 1, -1)]
    views += [part.reshape(states, -1, part.shape[-1]) for part in counts[1:]]
    kept = np.ones(states, bool)
    losses = np.array([_losses(views, state) for state in range(states)])
    for _ in range(states - size):
        candidates = np.where(np.triu(np.outer(kept, kept), 1), losses, np.inf)
        first, second = divmod(int(candidates.argmin()), states)
        for view in views:
            view[first] += view[second]
        kept[second] = False
        losses[first] = losses[:, first] = _losses(views, first)
    return [part[kept] for part in counts]


def _losses(counts: list[Floats], state: int) -> Floats:
    """About how much log-likelihood is lost by merging `state` with each state.

    The loss is the dependence among the neighbours that the pair explains: the sum of what each
    tells of which state it is, less what they tell together. The second is worked out as if each
    neighbour either revealed the state or said nothing.
    """
    told = []
    for _, alike in groupby(counts, np.shape):  # neighbours of one shape go through NumPy together
        each = np.stack(list(alike))
        own = _entropy(each)
        told.append(_entropy(each + each[:, [state]]) - own - own[:, [state]])
    totals = counts[0].sum(axis=2)
    doubt = _entropy(np.stack(np.broadcast_arrays(totals, totals[state]), axis=2))
    revealed = np.clip(np.concatenate(told) / np.maximum(doubt, 1e-300), 0, 1)
    return doubt * (revealed.sum(axis=0) - 1 + np.prod(1 - revealed, axis=0))


def _entropy(counts: Floats) -> Floats:
    """Of the outcome given the context, in nats summed over the cases, for each state."""
    shares = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)
    return -np.sum(counts * np.log(np.maximum(shares, 1e-300)), axis=(-2, -1))
