"""The answer to `marginals`."""

from __future__ import annotations

from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from bninfer.arrays import Floats
from bninfer.display import Grid
from bninfer.errors import QueryError
from bninfer.labels import State
from bninfer.model.estimate import Estimate
from bninfer.model.network import Name
from bninfer.model.query import Query
from bninfer.model.results.posterior import Posterior
from bninfer.model.results.result import Result
from bninfer.model.variable import Variable

if TYPE_CHECKING:
    import pandas as pd

# For each name: its variable as a one-tuple, and where its cells lie in the estimate.
Layout = dict[str, tuple[tuple[Variable], slice]]


def layout_of(variables: Iterable[Variable]) -> Layout:
    layout: Layout = {}
    start = 0
    for variable in variables:
        layout[variable.name] = (variable,), slice(start, start + variable.size)
        start += variable.size
    return layout


class _Marginal(Posterior):
    """One variable's part of the `Marginals`, which holds all that the parts share.

    Its maker fills it in, since a call of `__init__` would take as long again.
    """

    __slots__ = ("_whole",)
    __init__ = object.__init__

    _whole: Marginals
    question: Any = property(attrgetter("_whole.question"))
    estimate: Any = property(attrgetter("_whole.estimate"))
    _start: Any = property(lambda self: self._whole._layout[self.targets[0].name][1].start)

    def __reduce__(self) -> tuple[Any, ...]:
        return Posterior, (self.question, self.estimate, self.targets, self.values, self._start)


class NotAskedError(QueryError, KeyError):
    """A KeyError too, so that the methods of a mapping work."""

    __str__ = QueryError.__str__


class Marginals(Result, Mapping[str, Posterior]):
    """A mapping from name to `Posterior`, with the diagnostics of the one pass that made them."""

    __slots__ = ("_layout",)

    def __init__(self, question: Query, estimate: Estimate, layout: Layout) -> None:
        self.question = question
        self.estimate = estimate
        self._layout = layout

    def __getitem__(self, name: Name) -> Posterior:
        try:
            targets, cells = self._layout[name]  # type: ignore[index]
        except KeyError:
            targets, cells = self._layout[self._resolved(name)]
        posterior = _Marginal()
        posterior._whole, posterior.targets = self, targets
        posterior.values = self.estimate.values[cells]
        return posterior

    def _resolved(self, name: Name) -> str:
        try:
            resolved = self.question.network[name].name
        except QueryError as error:
            raise NotAskedError(str(error)) from None
        if resolved not in self._layout:
            raise NotAskedError(f"{resolved} was not among the targets.")
        return resolved

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout)

    def values(self) -> ValuesView[Posterior]:
        return _Values(self)

    def items(self) -> ItemsView[str, Posterior]:
        return _Items(self)

    def __len__(self) -> int:
        return len(self._layout)

    def to_dict(self) -> dict[str, dict[State, float]]:
        """Probabilities by name, then by state."""
        chances = iter(self.estimate.values.tolist())
        return {v.name: dict(zip(v.states, chances)) for (v,), _ in self._layout.values()}

    def to_numpy(self) -> Floats:
        """Every probability in one flat array: variable by variable, then state by state."""
        return self.estimate.values

    def to_pandas(self) -> pd.DataFrame:
        """A row for each `(variable, state)`, with the columns of `Posterior.to_pandas`."""
        import pandas as pd

        pairs = [(v.name, state) for (v,), _ in self._layout.values() for state in v.states]
        everything = Posterior(self.question, self.estimate, (), self.estimate.values)
        frame = pd.DataFrame(everything.columns(), index=variable_state_index(pairs))
        if not self.question.top:
            return frame
        return frame.iloc[[one._start + x for one in self.values() for x in one.shown_cells()]]

    def grid(self) -> Grid:
        header = ["variable", "state", *next(iter(self.values())).printed_columns()]
        rows = ([name, *row] for name, one in self.items() for row in one.printed_rows())
        return Grid(self.question.titled("Marginals"), header, rows, self.summary())


class _Values(ValuesView[Posterior]):
    __slots__ = ()
    _mapping: Marginals

    def __iter__(self) -> Iterator[Posterior]:
        """Each in turn, without the look-up and the call that reading it by name takes."""
        whole = self._mapping
        values = whole.estimate.values
        for targets, cells in whole._layout.values():
            posterior = _Marginal()
            posterior._whole = whole
            posterior.targets = targets
            posterior.values = values[cells]
            yield posterior


class _Items(ItemsView[str, Posterior]):
    _mapping: Marginals

    def __iter__(self) -> Iterator[tuple[str, Posterior]]:
        return zip(self._mapping, self._mapping.values())


def variable_state_index(pairs: Iterable[tuple[str, object]]) -> pd.MultiIndex:
    import pandas as pd

    return pd.MultiIndex.from_tuples(pairs, names=["variable", "state"])
