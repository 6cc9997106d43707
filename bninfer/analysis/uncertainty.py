"""The verb `uncertainty`."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from bninfer.analysis.asking import Names, question_of
from bninfer.analysis.drawn_tables import LEAST_ENTRY, bearing_on, plan_draws
from bninfer.arrays import Floats
from bninfer.display import Grid
from bninfer.errors import QueryError, TooLargeError
from bninfer.inference.impossible_rows import refuse_impossible_rows
from bninfer.inference.methods import prepare
from bninfer.inference.query import checked_estimate
from bninfer.labels import listing
from bninfer.model.network import Network
from bninfer.model.query import Evidence, Query, Targets
from bninfer.model.variable import Variable
from bninfer.montecarlo.draws import RELATIVE_TOLERANCE, Draws
from bninfer.montecarlo.independent import gather
from bninfer.montecarlo.measurement import Measurement
from bninfer.runner.budget import Budget
from bninfer.runner.options import OPTIONS, OptionValues, refuse_others
from bninfer.strategies.gates.spelling import spelled
from bninfer.strategies.problem import Problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_OUTCOMES = 1000
MAX_CELLS = 2**20  # of the table that marks the outcome of each setting of the targets

_NO_EXPERIENCE = 1e-9  # a row that nothing has shown may be anything that its zeros allow
_MOST_FLOORED = 0.01  # of the draws; fewer hardly move a 5% quantile
_MOST_NAMED = 5
_ROUNDING = 1e-14  # of an exact answer
_FLOORED = (
    "The evidence needs entries with almost no counts, so the answer could be anything. Fit more "
    "cases, or use a larger prior."
)
_OVER_TIME = (
    "uncertainty takes no dynamic network, unrolled or not: it draws each table apart, and the "
    "steps share theirs. To see how far an answer moves, fit again to resampled sequences."
)


class Uncertainty(Draws):
    """An answer under each draw of the tables. `quantile` gives its credible interval.

    `interval()` and `stderr` are only the sampling error of the mean, which more draws shrink.
    """

    def __init__(
        self,
        points: Floats,
        names: tuple[str, ...],
        title: str,
        note: str,
        seed: int | None,
        is_faulty: bool,
    ) -> None:
        super().__init__(points, names, "drawing the tables", seed)
        self.title, self._note, self._is_faulty = title, note, is_faulty

    @property
    def reliable(self) -> bool:
        """Whether the credible interval holds. A rare event's long tail harms only its mean."""
        return not self._is_faulty

    @cached_property
    def _means(self) -> Measurement:
        """Tables vary smoothly, so an answer that is the same under every draw has no error."""
        means = self._mean_of(self.points)
        is_fixed = np.ptp(self.points, axis=0) <= _ROUNDING * means.value
        return self._measured(
            means.value, np.where(is_fixed & (len(self.points) > 1), 0.0, means.stderr)[()]
        )

    def grid(self) -> Grid:
        reading = "From 5% to 95% is the 90% credible interval; ± is only the sampling error."
        grid = super().grid()
        return replace(grid, title=self.title, note=f"{reading} {grid.note}")

    def records(self) -> list[dict[str, Any]]:
        """For each outcome, the mean and spread of its probability, and its credible interval."""
        figures = self._columns.mean(axis=0), self._columns.std(axis=0)
        table = np.vstack((*figures, self._quantiles(self._columns, [0.05, 0.5, 0.95]))).T.tolist()
        keys = "outcome", "mean", "std", "5%", "median", "95%"
        return [dict(zip(keys, (name, *row))) for name, row in zip(self.names, table)]

    def plot(self, names: Any = None, ax: Axes | None = None, **style: Any) -> Axes:
        """A histogram of one event, or a bar for each state, with the 90% credible interval."""
        from bninfer.plots.distributions import probability_bars

        shown = self._indices(names)
        low, high = self._quantiles(self._columns[:, shown], [0.05, 0.95])
        if len(shown) > 1:
            labels, means = [self.names[i] for i in shown], self._columns[:, shown].mean(axis=0)
            bounds = np.minimum(low, means), np.maximum(high, means)
            bars = probability_bars(labels, means, bounds, title=self.title, ax=ax)
            bars.set_xlabel("probability, with 90% credible interval")
            return bars
        axes: Axes = super().plot(names, **{"title": self.title, "ax": ax, **style})
        interval = f"90% credible interval {low[0]:.3g} to {high[0]:.3g}"
        axes.set_xlabel(f"{axes.get_xlabel()}, with {interval}")
        for edge in (low[0], high[0]):
            axes.axvline(edge, color="black", linestyle="--", linewidth=1)
        return axes


def uncertainty(
    subject: Query | Network,
    targets: Targets = None,
    given: Evidence = None,
    do: Evidence = None,
    *,
    keep: Names = None,
    **options: Unpack[OptionValues],
) -> Uncertainty:
    """How far an answer can be trusted, given how many cases the network was fitted to.

    It draws the tables from their Dirichlet posterior, and answers exactly under each draw. An
    event gives one number a draw, and targets without states a column for each state. Tables
    without counts, and those named in `keep`, are taken as exact.

    >>> from bninfer import fit, load, sample
    >>> net = load("sprinkler")
    >>> learned = fit(net, sample(net, 500, seed=0))
    >>> low, high = uncertainty(learned, "Rain=true | WetGrass").quantile([0.05, 0.95]).value
    >>> round(float(high - low), 1)
    0.1
    """
    refuse_others("uncertainty", options, [name for name in OPTIONS if name != "method"])
    exact, checked = prepare("junction-tree", {**options, "executor": None}, "uncertainty", "solve")
    settings = replace(checked, executor=options.get("executor"))
    if hasattr(subject, "unroll"):
        raise QueryError(_OVER_TIME)
    question = question_of("uncertainty", subject, targets, given, do)
    network = question.network
    if not any(variable.details.experience for variable in network):
        raise QueryError(
            f"{network.name} has no counts, so nothing says how sure its tables are. A network "
            "gets them from fit, and keeps them in a .json or .net file. An unrolled one has none."
        )
    names, outcomes = _outcomes(question)
    problem = Problem.of(question, joint=True)
    refuse_impossible_rows(problem)
    tabled = spelled(problem)
    factors = bearing_on(tabled)
    kept = network.select(() if keep is None else keep)
    settled = question.interventions.keys() | {variable.index for variable in kept}
    bearing = [network.variables[v] for v in sorted(_owners(problem, factors) - settled)]
    counts = {v.index: _counts(v) for v in bearing if v.details.experience}
    title, note = repr(question), _note(bearing)
    plan = plan_draws(tabled, factors, counts, outcomes, settings)
    # This also shows that the evidence is possible, in the factors that cancel too.
    checked_estimate(replace(problem, groups=(problem.groups[0][:1],)), exact, checked)
    least_log = plan.at_the_means()[-1] + 0.75 * math.log(LEAST_ENTRY)

    def result(rows: Floats, samples: int) -> Uncertainty:
        points = np.clip(rows[:, 0] if len(names) == 1 else rows[:, : len(names)], 0.0, 1.0)
        is_floored = bool(np.mean(rows[:, -1] < least_log) > _MOST_FLOORED)
        remark = f"{_FLOORED} {note}" if is_floored else note
        return Uncertainty(points, names, title, remark, settings.seed, is_floored)

    budget = Budget(settings, plan.work, RELATIVE_TOLERANCE)
    budget.batch = plan.lanes
    threads = plan.job.within_memory(settings)
    return gather(plan, result, "uncertainty", budget, outcomes.shape[-1] + 1, threads)


def _owners(problem: Problem, factors: Iterable[int]) -> set[int]:
    """The user's variables whose tables may bear on the answer. Helpers hide whose they are."""
    own = {variable for variable in factors if variable < len(problem.network.sizes)}
    return own | problem.network.gates.keys() & set(problem.relevant())


def _outcomes(question: Query) -> tuple[tuple[str, ...], Floats]:
    """The name of each outcome, and a table that marks it. A last one takes all other states."""
    targets, events = question.targets, question.events
    loose = [target for target in targets if target.index not in events]
    count = math.prod(target.size for target in loose)
    if count > MAX_OUTCOMES or count * math.prod(target.size for target in targets) > MAX_CELLS:
        raise TooLargeError(
            f"uncertainty follows at most {MAX_OUTCOMES:,} probabilities, and targets with "
            f"{MAX_CELLS:,} settings in all.",
            "Ask about fewer variables.",
        )
    numbers = np.arange(count).reshape([t.size if t in loose else 1 for t in targets])
    codes = np.full([target.size for target in targets], count)
    asked = np.ix_(*(events.get(target.index, range(target.size)) for target in targets))
    codes[asked] = numbers
    names = tuple(", ".join(map(str, states)) for states in product(*(t.states for t in loose)))
    return names if loose else ("probability",), np.eye(count + 1)[codes]


def _counts(variable: Variable) -> Floats:
    """What EM inferred is no observation, and counting it as one would claim too much."""
    rows = np.subtract(variable.details.experience, variable.details.imputed or 0.0)
    return variable.table * np.maximum(rows, _NO_EXPERIENCE).reshape(*variable.table.shape[:-1], 1)


def _note(bearing: list[Variable]) -> str:
    """What the intervals leave out, or overstate. It raises for what they must not leave out."""
    if noisy := [v.name for v in bearing if v.gate and v.gate.is_noisy]:
        raise QueryError(
            f"The answer rests on noisy gates, whose parameters have no counts: "
            f"{listing(noisy, _MOST_NAMED)}. To take those as exact, name them in keep=."
        )
    notes = []
    if exact := [v.name for v in bearing if not v.gate and not v.details.experience]:
        notes.append(f"Taken as exact, having no counts: {listing(exact, _MOST_NAMED)}.")
    if partial := [v.name for v in bearing if v.details.imputed]:
        notes.append(
            f"Only cases that show a whole family count for {listing(partial, _MOST_NAMED)}, so "
            "the interval errs on the wide side."
        )
    return " ".join(notes)
