"""Running one method on one question many times, and scoring each answer."""

import inspect
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from bninfer.arrays import Floats, Ints
from bninfer.confidence import interval
from bninfer.errors import NoSamplesError, QueryError
from bninfer.inference.methods import is_built_in
from bninfer.inference.query import posed
from bninfer.jit.interpret import compiled_code
from bninfer.labelled import has_labels, read_array
from bninfer.model.estimate import Estimate
from bninfer.model.query import Query
from bninfer.model.results.posterior import Posterior
from bninfer.runner.options import Options
from bninfer.strategies.problem import Problem

# Trials share the interpreter, so each is charged its own thread's time. Windows counts that
# too coarsely.
_own_time = time.perf_counter if sys.platform == "win32" else time.thread_time
# Any small run loads the kernels and makes the plan.
_WARM_UP_SAMPLES = 64
# Two exact answers may differ by this much.
_ROUNDING = 1e-12


class Batch(NamedTuple):
    """Trials that run together, with a seed each."""

    method: str
    samples: int
    first_trial: int
    seeds: list[int]


class TrialScores(NamedTuple):
    """One answer against the truth. Distances are means over the variables, for marginals."""

    error: float = math.nan  # total variation
    estimate: float = math.nan
    squared_error: float = math.nan
    hellinger: float = math.nan
    kl: float = math.nan
    coverage: float = math.nan
    ess: float = math.nan
    reliable: bool = False
    usable: bool = False


@dataclass(frozen=True)
class Truth:
    """The exact answer. A question about one event has two cells: the event and the rest."""

    values: Floats
    starts: Ints  # of each variable's cells, for marginals; else just zero
    event: Ints | None

    def cells(self, values: Floats) -> Floats:
        if self.event is None:
            return values
        chance = min(values[self.event].sum(), 1.0)
        return np.array([chance, 1 - chance])

    def score(self, estimate: Estimate) -> tuple[TrialScores, Floats]:
        """The scores of an estimate, and its deviation in each cell."""
        from scipy.special import rel_entr

        found, exact = self.cells(estimate.values), self.cells(self.values)
        deviation = np.where(np.abs(found - exact) > _ROUNDING, found - exact, 0.0)
        found = exact + deviation
        squares = np.square(np.sqrt(found) - np.sqrt(exact)) / 2
        scores = TrialScores(
            error=np.abs(deviation).sum() / 2 / len(self.starts),
            estimate=found[0],
            squared_error=np.square(deviation).mean(),
            hellinger=np.sqrt(np.add.reduceat(squares, self.starts)).mean(),
            kl=max(rel_entr(found, exact).sum() / len(self.starts), 0.0),
            coverage=self._coverage(estimate),
            ess=math.nan if estimate.ess is None else estimate.ess,
            reliable=estimate.reliable,
            usable=True,
        )
        return scores, deviation

    def _coverage(self, estimate: Estimate) -> float:
        """The share of 95% intervals that hold the truth, where that is not a certainty."""
        uncertain = (self.values > 0) & (self.values < 1 - _ROUNDING)
        if estimate.stderr is None or not uncertain.any():
            return math.nan
        stderr, freedom = np.ravel(estimate.stderr), estimate.degrees_of_freedom
        low, high = interval(estimate.values, stderr, 0.95, freedom)
        held = (low - _ROUNDING <= self.values) & (self.values <= high + _ROUNDING)
        return held[uncertain].mean()


@dataclass
class Trials:
    """The job that workers run: it turns a `Batch` into rows and a sum of deviations."""

    question: Query
    problem: Problem
    truth: Truth
    methods: dict[str, Any]
    memory: int | None
    stopped: bool = False
    _warm: set[str] = field(default_factory=set)

    def __call__(self, batch: Batch) -> tuple[list[tuple[Any, ...]], Floats]:
        label, samples = batch.method, batch.samples
        built_in = is_built_in(self.methods[label])
        if built_in and label not in self._warm:  # loading kernels and planning are no trial's cost
            self._answer(label, _WARM_UP_SAMPLES, 0)  # the plans, which need no compiled code
            with compiled_code():  # or the first trials would time the uncompiled sampler
                self._answer(label, _WARM_UP_SAMPLES, 0)
            self._warm.add(label)
        clock = _own_time if built_in else time.perf_counter
        rows, deviations = [], np.zeros_like(self.truth.cells(self.truth.values))
        for trial, seed in enumerate(batch.seeds, batch.first_trial):
            started = clock()
            estimate = self._answer(label, samples, seed)
            seconds = clock() - started
            scores, deviation = (
                (TrialScores(), 0) if estimate is None else self.truth.score(estimate)
            )
            rows.append((label, samples, trial, seconds, seed, *scores))
            deviations += deviation
        return rows, deviations

    def _answer(self, label: str, samples: int, seed: int) -> Estimate | None:
        method = self.methods[label]
        try:
            if hasattr(method, "solve"):
                options = _Stoppable(
                    samples, seed=seed, memory=self.memory, workers=1, progress=False, trials=self
                )
                answer = method.solve(self._posed(method), options)
            else:
                answer = _call(method, samples, np.random.default_rng(seed))
        except NoSamplesError:
            return None
        return answer if is_built_in(method) else self._understood(answer, label)

    def _posed(self, method: Any) -> Any:
        return posed(self.problem, method)

    def _understood(self, answer: Any, label: str) -> Estimate | None:
        """A user's answer as an estimate, or `None` if it says that nothing was usable."""
        if answer is None:
            return None
        if isinstance(answer, Posterior):
            if [t.name for t in answer.targets] != [t.name for t in self.question.targets]:
                raise QueryError(f"{label} answered {answer.title()}, not {self.question!r}.")
            return replace(answer.estimate, values=answer.values.ravel(), stderr=answer.stderr)
        estimate = answer if isinstance(answer, Estimate) else Estimate(self._numbers(answer))
        values = np.asarray(estimate.values, dtype=float).ravel()
        if values.shape != self.truth.values.shape or (values < 0).any() or np.isinf(values).any():
            raise QueryError(
                f"{label} returned {answer!r:.80}. It should return the distribution of the "
                f"targets: a dictionary by state, or {len(self.truth.values)} numbers in order."
            )
        if not values.sum() > 0:  # no counts, or the NaN of dividing by none
            return None
        estimate.values = values * (len(self.truth.starts) / values.sum())
        return estimate

    def _numbers(self, answer: Any) -> Floats:
        targets, event = self.question.targets, self.truth.event
        values = np.zeros(len(self.truth.values))
        if event is None and len(targets) == 1 and targets[0].is_boolean:
            event = np.array([targets[0].code(True)])
        if isinstance(answer, Real) and event is not None and len(event) < len(values):
            values[:] = (1 - float(answer)) / (len(values) - len(event))
            values[event] = float(answer) / len(event)
            return values
        if has_labels(answer) and targets:
            return read_array(answer, targets, "The answer", fill=0, every_row=False).ravel()
        numbers = np.asarray(answer)
        return numbers if numbers.dtype.kind in "iuf" else np.empty(0)


@dataclass(kw_only=True)
class _Stoppable(Options):
    """Runs out of time once the study is interrupted, so a long trial does not hold up Ctrl-C."""

    trials: Trials

    def seconds_left(self) -> float:
        return 0.0 if self.trials.stopped else math.inf


def _call(function: Callable[..., Any], samples: int, rng: np.random.Generator) -> Any:
    """A second parameter with a default, such as `burn_in=100`, is not taken for the generator."""
    signature = inspect.signature(function)
    named = {"rng": rng} if "rng" in signature.parameters else {}
    for arguments in ((samples,), (samples, rng)):
        try:
            signature.bind(*arguments, **named)
        except TypeError:
            continue
        return function(*arguments, **named)
    raise QueryError(f"A function in a study takes (samples, rng), and this one takes {signature}.")
