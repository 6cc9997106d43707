"""The search for an elimination order, with effort in proportion to what it may save."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bninfer.arrays import Floats, Ints
from bninfer.jit.interpret import sized
from bninfer.runner import costs
from bninfer.strategies.exact.ordering.min_fill import eliminate_greedily
from bninfer.strategies.exact.scopes import ScopeList

MOST_WORK = 4e9  # a user who waits for an answer will wait about four seconds for its plan
# No machine could run an order of more entries, and its tree may be too large even to build.
MOST_ENTRIES = 2.0**60
_WORK_TO_START = 1e5  # less than this does not pay for making a random generator
_FIRST_ROUND = 4e6  # rounds double in length, so an easy problem stops after a few milliseconds


class Order(NamedTuple):
    """An elimination order, and the entries of all the tables that it multiplies out."""

    variables: Ints
    entries: float


def find_order(
    scopes: Sequence[Sequence[int]],
    sizes: Sequence[int] | Ints,
    *,
    last: Iterable[int] = (),
    hint: Ints | None = None,
    work: float = MOST_WORK,
    uses: int = 1,
    affordable: float = math.inf,
    out_of_time: Callable[[], bool] = bool,
) -> Order:
    """A cheap order of the variables in `scopes`, with those of `last` at its end.

    One greedy run is always made, and one that keeps to the turns of a `hint`. Rounds of randomised
    runs and of annealing follow, for about a third of the time that the best order would take in
    all its `uses`, and for at most `work`. They stop sooner if no order of `affordable` entries is
    in sight. The same arguments give the same order, unless `out_of_time` cuts the search short.
    """
    counts = np.asarray(sizes, np.int64)
    stages = np.zeros(len(counts), np.int64)
    if last := list(last):
        stages[last] = 1
    search = _Search(ScopeList.of(scopes), counts, stages, work, out_of_time, uses)
    if hint is not None:
        search.follow(hint + stages * (hint.max() + 1))
    share = _FIRST_ROUND
    while search.work_left() > _WORK_TO_START:
        search.restart(share)
        search.anneal(4 * share)
        share *= 2
        if search.best.entries > affordable * max(work / search.spent, 1) ** 1.5:
            break
    return search.best


def staged_order(scopes: ScopeList, sizes: Ints, stages: Ints) -> Order:
    """The greedy order in which no variable goes before one of a lower stage."""
    return _Search(scopes, sizes, stages, 0, bool).best


class _Search:
    """The best order so far, and the work spent."""

    def __init__(
        self,
        scopes: ScopeList,
        sizes: Ints,
        stages: Ints,
        work: float,
        out_of_time: Callable[[], bool],
        uses: int = 1,
    ) -> None:
        self.scopes, self.sizes, self.stages, self.uses = scopes, sizes, stages, uses
        self.work, self.out_of_time, self.spent = work, out_of_time, 0.0
        self.weights, self.level = sizes.astype(float), np.ones(len(sizes))
        self.best = self._run(stages, self.weights, self.level, 0.0, math.inf)

    def work_left(self) -> float:
        worth = min(self.work, self.uses * self.best.entries)
        return 0.0 if self.out_of_time() else worth - self.spent

    def restart(self, work: float) -> None:
        """Greedy runs, each with its own idea of the cheapest variable to take next."""
        until = self.spent + work
        while self.spent < until and self.work_left() > 0:
            power, spread, damping = self._random.random(3)
            weights = np.round(4 * self.weights**power)
            handicaps = np.exp(spread * self._random.random(len(weights)))
            self._keep(self._run(self.stages, weights, handicaps, damping**4, self.best.entries))

    def anneal(self, work: float) -> None:
        overhead = costs.ANNEALING_SCOPE * len(self.scopes)
        work, order = min(work, self.work_left()), self.best.variables
        # Annealing knows nothing of stages.
        if work < overhead or self.best.entries > MOST_ENTRIES or np.ptp(self.stages[order]):
            return
        from bninfer.strategies.exact.ordering.annealing import annealed

        key = int(self._random.integers(2**32))
        order = annealed(self.scopes, self.sizes, order, work, key, self.out_of_time)
        self.spent += work + overhead
        positions = np.zeros_like(self.stages)
        positions[order] = np.arange(len(order))
        self.follow(positions)

    def follow(self, turns: Ints) -> None:
        """A greedy run in which no variable goes before one with an earlier turn."""
        self._keep(self._run(turns, self.weights, self.level, 0.0, self.best.entries))

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(0)

    @cached_property
    def _turns(self) -> float:
        """Of a greedy run, which may join every pair in a scope or around a variable."""
        lengths, degrees = np.diff(self.scopes.starts), np.bincount(self.scopes.items)
        return float(20 * len(self.scopes.items) + 10 * (lengths @ lengths + degrees @ degrees))

    def _keep(self, order: Order) -> None:
        if order.entries < self.best.entries:
            self.best = order

    def _run(
        self, stages: Ints, weights: Floats, handicaps: Floats, damping: float, bound: float
    ) -> Order:
        starts, items = self.scopes.starts, self.scopes.items
        run = eliminate_greedily.dispatcher or sized(eliminate_greedily, self._turns)
        variables, entries, turns = run(
            starts, items, self.sizes, stages, weights, handicaps, damping, bound
        )
        self.spent += costs.GREEDY_STEP * turns + costs.GREEDY_RUN
        return Order(variables, entries)
