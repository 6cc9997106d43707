"""What can be asked of any sample: means, quantiles, probabilities, tables and pictures."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bninfer.arrays import Array, Floats
from bninfer.confidence import Z_95
from bninfer.display import Displayed, Grid, with_error
from bninfer.errors import QueryError, warn_unreliable
from bninfer.labels import find_name
from bninfer.montecarlo.functions import each_result, refuse_results
from bninfer.montecarlo.measurement import Measurement
from bninfer.montecarlo.tails import has_ceiling, has_long_tail, has_power_tail, is_all_tail
from bninfer.runner.budget import Budget
from bninfer.runner.memory import memory_budget, require_memory
from bninfer.runner.options import Options
from bninfer.runner.thresholds import FEWEST_IN_A_LONG_TAIL, FEWEST_IN_A_VARIANCE

if TYPE_CHECKING:
    import pandas as pd

# Without a budget, means are found to within this many standard deviations.
RELATIVE_TOLERANCE = 0.04

# Joining and summarising the draws makes copies, which count against the memory.
_COPIES_HELD = 4
# A run with no budget keeps at most 64 MB of draws.
_MOST_NUMBERS_UNASKED = 2**23

_HEAVY = "A few extreme draws carry a mean, so its error is unknown. Use quantiles, or draw more."
_EQUAL = (
    "All the draws of an amount are equal, so a rare outcome may be missing, and its mean has no "
    "known error. Draw more, or ask for the probability of that outcome."
)


def most_stored(width: int, options: Options) -> int:
    """How many draws of `width` numbers to keep: all `samples`, which must fit, or a fair limit."""
    size = 8 * width * _COPIES_HELD
    if options.samples is None:
        return max(min(_MOST_NUMBERS_UNASKED // width, memory_budget(options) // size), 1)
    job = f"Keeping {options.samples:,} draws"
    require_memory(size * options.samples, options, job, "Ask for fewer samples.")
    return options.samples


class Draws(Displayed):
    """Independent draws, one a row of `.points`, with `.weights` that sum to 1 or are `None`.

    `mean()`, `std()` and `stderr` are arrays by coordinate. `expectation`, `probability` and
    `quantile` return a `Measurement`, which carries its error.

    >>> coin = Draws(np.arange(1000) % 2, ("heads",), "by hand", seed=None)
    >>> coin.probability(lambda heads: heads == 1)
    0.500 ± 0.016
    """

    weights: Floats | None = None
    _is_faulty = False  # whether the sampler itself failed a check, as opposed to one mean
    _note = ""

    def __init__(self, points: Array, names: tuple[str, ...], method: str, seed: int | None):
        self._are_events = points.dtype == bool
        self.points = points.astype(float) if self._are_events else points
        self.names, self.method, self.seed = names, method, seed
        self.samples = len(points)

    @property
    def reliable(self) -> bool:
        """Whether the sampler passed its checks, and every coordinate's mean has a known error."""
        return not self._is_faulty and self._means.reliable

    @property
    def note(self) -> str:
        """Why the draws are unreliable, or fall short of their tolerance."""
        if self._is_faulty or self.reliable:
            return self._note
        return f"{self._note} {_why_unknown(self.points, self._means)}".lstrip()

    def mean(self) -> Any:
        """The mean of each coordinate. It warns if the draws cannot give that an error."""
        return self.expectation().value.copy()

    def std(self) -> Any:
        """The standard deviation of each coordinate."""
        deviations, unit = _in_units(self.points - self._average(self.points))
        return unit * np.sqrt(self._average(deviations**2))

    @property
    def stderr(self) -> Any:
        """The Monte Carlo error of each mean; infinite where the draws cannot give one."""
        return self._means.stderr

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """The Monte Carlo interval of each mean. For the spread of the draws, see `quantile`."""
        return self._means.interval(level)

    def expectation(
        self, function: Callable[..., Any] | None = None, *, vectorized: bool = False
    ) -> Measurement:
        """The mean of a function of a draw, or of the draws themselves."""
        if function is None:
            values, measured = self.points, self._means
        else:
            values = self._values(function, "The function", vectorized)
            measured = self._mean_of(values)
        if not (self._is_faulty or measured.reliable):
            warn_unreliable(_why_unknown(values, measured))
        return measured

    def probability(self, event: Callable[..., Any], *, vectorized: bool = False) -> Measurement:
        """The chance that `event`, a function of a draw, is true."""
        values = self._values(event, "The event", vectorized)
        advice = "It must return True or False; for a number, use expectation()."
        refuse_results((values != 0) & (values != 1), "The event", self.points, values, advice)
        return self._mean_of(values != 0)

    def quantile(self, level: float | Sequence[float]) -> Measurement:
        """The value of each coordinate that the share `level` of the draws do not exceed."""
        levels = np.asarray(level, dtype=float)
        if not np.all((levels > 0) & (levels < 1)):
            raise QueryError(f"A quantile's level lies between 0 and 1, like 0.5; got {level!r}.")
        table = np.array([[self._quantile(c, q) for c in self._columns.T] for q in levels.ravel()])
        value, stderr = np.moveaxis(table, -1, 0).reshape(2, *levels.shape, *self.points.shape[1:])
        measured = self._measured(value, stderr)
        if not (self._is_faulty or measured.reliable):
            warn_unreliable(
                f"Too few draws lie beyond the quantile {level} to place it. Draw more."
            )
        return measured

    def __getitem__(self, name: str) -> Array:
        """The draws of one named coordinate."""
        return self._columns[:, self._index(name)]

    def to_pandas(self) -> pd.DataFrame:
        """A row a draw and a column a coordinate, then any weights."""
        import pandas as pd

        frame = pd.DataFrame(self._columns, columns=list(self.names), copy=True)
        if self.weights is not None:
            frame.insert(len(self.names), "weight", self.weights, allow_duplicates=True)
        return frame

    def plot(self, names: Sequence[str] | None = None, **style: Any) -> Any:
        """A histogram of one coordinate, or a pair plot of several."""
        from bninfer.plots.distributions import histogram, pair_plot

        shown = self._indices(names)
        points, labels = self._columns[:, shown], [self.names[i] for i in shown]
        if len(shown) == 1:
            return histogram(points, weights=self.weights, **{"label": labels[0], **style})
        if self.weights is not None:
            even = (np.arange(len(points)) + 0.5) / len(points)
            points = points[np.searchsorted(self.weights.cumsum(), even)]
        return pair_plot(points, labels, **style)

    def half_width(self, budget: Budget) -> float:
        """What the budget's tolerance is held against; infinite while the draws are in doubt."""
        if self._is_faulty:
            return math.inf
        if budget.options.tolerance is None:
            return Z_95 / math.sqrt(self._fewest_effective())
        return Z_95 * float(np.max(self.stderr))

    def conclude(self, budget: Budget) -> None:
        """Note a missed tolerance, and warn of a fault. A mean in doubt warns when it is read."""
        if budget.options.tolerance:
            self._note = budget.shortfall(self.half_width(budget)) or self._note
        if self._is_faulty:
            warn_unreliable(self._note)

    def grid(self) -> Grid:
        columns = self._summary()
        facts = "; ".join([f"by {self.method}", *self._facts(), f"seed {self.seed}"])
        note = f"({facts}){'' if self.reliable else ' NOT RELIABLE.'} {self.note}".rstrip()
        return Grid("", ["", *columns], list(zip(self.names, *columns.values())), note)

    def _summary(self) -> dict[str, list[str]]:
        low, median, high = self._quantiles(self._columns, [0.05, 0.5, 0.95])
        spreads = {"std": np.ravel(self.std()), "5%": low, "median": median, "95%": high}
        return {
            "mean": list(map(with_error, np.ravel(self._means.value), np.ravel(self.stderr))),
            **{title: [f"{x:.4g}" for x in values] for title, values in spreads.items()},
        }

    def _facts(self) -> list[str]:
        return [f"{self.samples:,} samples"]

    def _is_sound(self) -> bool:
        """Whether a measurement that has an error can be trusted."""
        return not self._is_faulty

    def _fewest_effective(self) -> float:
        return len(self.points)

    def _error(self, values: Array) -> Any:
        """The standard error of the mean of one value a draw."""
        if len(values) < 2:
            return np.full(values.shape[1:], np.inf)[()]
        return values.std(axis=0, ddof=1) / math.sqrt(len(values))

    def _measured(self, value: Any, stderr: Any, is_probability: bool = False) -> Measurement:
        reliable = self._is_sound() and bool(np.isfinite(stderr).all())
        freedom = max(int(self._fewest_effective()) - 1, 1)
        return Measurement(value, stderr, reliable, freedom, is_probability)

    def _average(self, values: Array) -> Any:
        return np.average(values, axis=0, weights=self.weights)

    @functools.cached_property
    def _means(self) -> Measurement:
        return self._mean_of(self.points != 0 if self._are_events else self.points)

    def _mean_of(self, values: Array) -> Measurement:
        """Booleans are events. So are amounts that are sometimes 0 and otherwise 1."""
        is_equal = np.all(values == values[0], axis=0)
        is_binary = np.all((values == 0) | (values == 1), axis=0)
        is_event = is_binary & (~is_equal | (values.dtype == bool))
        mean = self._average(values)
        deviations, unit = _in_units(values - mean)
        error = self._error(deviations)
        # The second term stands for one more draw, so an event never seen still has an error.
        stderr = np.minimum(np.hypot(unit * error, 1 / self._fewest_effective()), 0.5)
        if not is_event.all():
            # A sample that lacks its share of a long tail understates the mean and the error both.
            of_amount = unit * error * (1 + np.abs(self._skewness(deviations, error)))
            is_unknown = is_equal | self._has_unknown_error(deviations)
            stderr = np.where(is_event, stderr, np.where(is_unknown, np.inf, of_amount))
        return self._measured(mean, stderr[()], bool(is_event.all()))

    def _skewness(self, deviations: Floats, error: Any) -> Any:
        """Of the mean: that of the draws, over the root of their effective number."""
        squares = deviations**2
        spread = np.maximum(self._average(squares), 1e-100)
        return self._average(squares * deviations) * np.minimum(error, 1) / spread**2

    def _has_unknown_error(self, deviations: Floats) -> Any:
        """Whether a tail is long, and the variance rests on too few draws to be believed."""
        squares = deviations**2
        variance, error = self._average(squares), self._error(squares)
        is_unknown = np.zeros(deviations.shape[1:], bool)
        for fewest, has_tail in (
            (FEWEST_IN_A_VARIANCE, self._has_power_tail),
            (self._fewest_in_a_long_tail(), lambda x: has_long_tail(x, self._quantiles)),
        ):
            # Reading a tail takes a sort, which most runs are spared.
            if np.any(is_scant := error * math.sqrt(fewest) > variance):
                is_unknown |= is_scant & has_tail(deviations)
        return is_unknown

    def _has_power_tail(self, deviations: Floats) -> Any:
        is_far = has_power_tail(deviations, self._quantiles)
        return is_far | is_all_tail(deviations, self._quantiles)

    def _fewest_in_a_long_tail(self) -> int:
        return FEWEST_IN_A_LONG_TAIL

    def _quantile(self, column: Array, level: float) -> tuple[float, float]:
        """The error of the share below the quantile, carried back to the coordinate."""
        value = self._quantiles(column, level)
        doubt = Z_95 * self._mean_of(column <= value).stderr
        if not doubt < level < 1 - doubt:  # it may lie beyond every draw
            return value, math.inf
        low, high = self._quantiles(column, [level - doubt, level + doubt])
        return value, (high - low) / (2 * Z_95)

    def _quantiles(self, values: Array, levels: Any) -> Any:
        return np.quantile(values, levels, axis=0, weights=self.weights, method="inverted_cdf")

    def _values(self, function: Callable[..., Any], name: str, vectorized: bool) -> Array:
        values = each_result(function, name, self.points, vectorized)
        refuse_results(~np.isfinite(values), name, self.points, values, "It must be finite.")
        return values[:, 0] if values.shape[1:] == (1,) else values

    @property
    def _columns(self) -> Array:
        return self.points.reshape(len(self.points), -1)

    def _index(self, name: str) -> int:
        return find_name(name, self.names, "The sample", "coordinate")

    def _indices(self, names: Sequence[str] | None) -> list[int]:
        listed = self.names if names is None else [names] if isinstance(names, str) else names
        return [self._index(name) for name in listed]


class Outcomes(Draws):
    """The draws of a simulation, which is unreliable while it has met only one amount."""

    def __init__(self, points: Array, names: tuple[str, ...], seed: int | None):
        super().__init__(points, names, "simulation", seed)
        if not self._are_events and np.all(points == points[0]):
            self._is_faulty, self._note = True, _EQUAL

    def _is_sound(self) -> bool:
        return True

    def _has_unknown_error(self, deviations: Floats) -> Any:
        is_unknown = super()._has_unknown_error(deviations)
        return is_unknown & ~has_ceiling(deviations) if is_unknown.any() else is_unknown


def _why_unknown(values: Array, mean: Measurement) -> str:
    is_equal = np.all(values == values[0], axis=0)
    return _EQUAL if np.any(is_equal & np.isinf(mean.stderr)) else _HEAVY


def _in_units(deviations: Floats) -> tuple[Floats, Any]:
    """Each column over its largest size, and that size. The square of 1e-200 would vanish."""
    unit = np.abs(deviations).max(axis=0)
    return deviations / np.where(unit > 0, unit, 1), unit
