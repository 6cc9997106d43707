"""A posterior for each row of coded cases: all rows at once if exact, or one by one."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bninfer.arrays import EMPTY, Array, Floats, Ints
from bninfer.errors import (
    BninferError,
    ImpossibleEvidenceError,
    QueryError,
    TooLargeError,
    warn_unreliable,
)
from bninfer.formats.cases.coded import Cases, witnessed
from bninfer.formats.cases.sheet import Sheet
from bninfer.inference.impossible_rows import with_reachable_rows
from bninfer.inference.methods import name_of, strategy_for
from bninfer.inference.query import checked_estimate
from bninfer.model.estimate import Estimate
from bninfer.model.network import Network
from bninfer.runner import costs
from bninfer.runner.options import Options
from bninfer.runner.progress import Progress
from bninfer.runner.workers import Workers
from bninfer.strategies.exact.lanes.rows import Schedule, distinct_rows, plan_rows
from bninfer.strategies.gates.spelling import spelled_network
from bninfer.strategies.problem import CodedNetwork, Problem


@dataclass(frozen=True)
class Scores:
    """`values[cell, row]` has the targets' states end to end. An impossible row scores -inf."""

    values: Floats
    log_likelihoods: Floats  # NaN from a method that has no estimate of them
    exact: bool = True
    largest_stderr: float | None = None

    @staticmethod
    def joined(values: Floats, log_likelihoods: Floats, parts: Sequence[Scores]) -> Scores:
        """Scores that were gathered from parts. A row is impossible if it is so in any."""
        is_impossible = np.any([part.log_likelihoods == -np.inf for part in parts], axis=0)
        errors = [part.largest_stderr for part in parts if part.largest_stderr is not None]
        logs, exact = np.where(is_impossible, -np.inf, log_likelihoods), all(x.exact for x in parts)
        return Scores(values, logs, exact, max(errors, default=None))

    def spread(self, which: Ints) -> Scores:
        values, logs = self.values.take(which, axis=1), self.log_likelihoods[which]
        return dataclasses.replace(self, values=values, log_likelihoods=logs)


@dataclass(frozen=True)
class Scorer:
    model: Network
    targets: Sequence[int]
    strategy: Any
    needs_likelihood: bool

    @property
    def network(self) -> CodedNetwork:
        return CodedNetwork.of(self.model)

    @property
    def cells(self) -> int:
        return sum(self.model.variables[target].size for target in self.targets)

    @property
    def is_vectorised(self) -> bool:
        return self.strategy in (strategy_for("auto"), strategy_for("junction-tree"))

    def score(self, sheet: Sheet, cases: Cases, options: Options) -> Scores:
        if not len(sheet.rows):
            return Scores(np.empty((self.cells, 0)), np.empty(0))
        if cases.uncertain:
            model, cases, logs = witnessed(self.model, cases)
            found = dataclasses.replace(self, model=model).score(sheet, cases, options)
            return dataclasses.replace(found, log_likelihoods=found.log_likelihoods + logs)
        scores = None
        # Only a question of its own shows whether a case reaches a row that has no chances.
        is_whole = not with_reachable_rows(self.network, self.network.impossible_rows)
        if self.is_vectorised and options.seconds is None and is_whole:
            scores = self._all_at_once(cases, options)
        return scores or self._one_by_one(sheet, cases, options)

    def score_unseen(self, sheet: Sheet, cases: Cases, options: Options) -> Scores:
        """Like `score`, but each target is scored without its own cell, in a pass of its own."""
        recorded = cases.recorded()
        passes = [
            (dataclasses.replace(self, targets=[target]), cases.without(target))
            for target in self.targets
            if target in recorded
        ]
        if not passes:
            return self.score(sheet, cases, options)
        rest = [target for target in self.targets if target not in recorded]
        if rest or self.needs_likelihood:
            passes.insert(0, (dataclasses.replace(self, targets=rest), cases))
        options.fixed_seed()
        seconds = options.seconds and options.seconds / len(passes)
        parts = []
        by_target: dict[int, Floats] = {}
        for scorer, evidence in passes:
            share = dataclasses.replace(options, seconds=seconds)
            parts.append(scorer.score(sheet, evidence, share))
            ends = np.cumsum([self.network.sizes[target] for target in scorer.targets], dtype=int)
            by_target.update(zip(scorer.targets, np.split(parts[-1].values, ends)))
        values = np.concatenate([by_target[target] for target in self.targets])
        return Scores.joined(values, parts[0].log_likelihoods, parts)

    def _all_at_once(self, cases: Cases, options: Options) -> Scores | None:
        """`None` if one tree for all the rows would be too large."""
        try:
            network = spelled_network(self.network, [*cases.variables.tolist(), *self.targets])
        except TooLargeError:
            return None
        plan, _ = plan_rows(network, cases.variables, cases.codes, self.targets)
        codes, which = cases.codes, None
        if plan.work[0] > costs.DISTINCT_ROW_WORK:
            codes, which = distinct_rows(codes)
        schedule = Schedule.of(plan, cases.variables, codes, options)
        count, work = codes.shape[1], schedule.work
        is_heavy = (
            work.sum() > count * costs.MOST_ROW_WORK or work.max() > costs.MOST_ROW_BATCH_WORK
        )
        if is_heavy or not schedule.job.fits(options):
            return None
        tasks = list(schedule.tasks())
        scores = Scores(np.empty((self.cells, count)), np.empty(count))
        job = partial(schedule.job.marginals, self.targets)
        with (
            Workers(job, schedule.job.within_memory(options)) as workers,
            Progress(options, "predict", count, "rows") as progress,
        ):
            for rows, (logs, values) in zip(tasks, workers.map(codes[:, rows] for rows in tasks)):
                scores.log_likelihoods[rows], scores.values[:, rows] = logs, values
                progress.advance(len(logs))
        return scores if which is None else scores.spread(which)

    def _one_by_one(self, sheet: Sheet, cases: Cases, options: Options) -> Scores:
        """Each row gets what `marginals` would give it: all of `samples`, and the same seed."""
        codes, which = distinct_rows(cases.codes)
        count = codes.shape[1]
        options.fixed_seed()
        seconds = options.seconds and options.seconds / count
        share = dataclasses.replace(options, seconds=seconds, executor=None, progress=False)
        # Here the method has the threads and the memory to itself; a cluster takes a row a task.
        if options.executor is None:
            outer = dataclasses.replace(options, workers=1)
        else:
            outer, share.workers = options, 1
        values, logs = np.zeros((self.cells, count)), np.full(count, -math.inf)
        exact, errors, doubts = True, [], {}
        with (
            Workers(partial(self._solve, cases.variables, share), outer) as workers,
            Progress(options, "predict", count, "rows") as progress,
        ):
            for row, outcome in enumerate(workers.map(codes.T)):
                progress.advance(1)
                if isinstance(outcome, ImpossibleEvidenceError):
                    continue
                if isinstance(outcome, BninferError):
                    rows = sheet.name_rows(np.flatnonzero(which == row))
                    raise type(outcome)(f"For {rows}: {outcome}")
                values[:, row], logs[row] = outcome.values, self._log_likelihood(outcome)
                exact &= outcome.exact
                if outcome.stderr is not None:
                    errors.append(float(outcome.stderr.max(initial=0)))
                if not outcome.reliable:
                    doubts[row] = outcome.note
        if doubts:
            rows = sheet.name_rows(np.flatnonzero(np.isin(which, list(doubts))))
            warn_unreliable(f"The estimate is not reliable for {rows}. {doubts[min(doubts)]}")
        return Scores(values, logs, exact, max(errors, default=None)).spread(which)

    def _solve(self, variables: Ints, options: Options, row: Array) -> Estimate | BninferError:
        observed = {v: code for v, code in zip(variables.tolist(), row.tolist()) if code != EMPTY}
        # Where only the likelihood is wanted, a method still needs something to estimate.
        groups = tuple((target,) for target in self.targets or self.network.order[:1])
        problem = Problem(self.network, groups, observed)
        try:
            estimate = checked_estimate(problem, self.strategy, options.restarted())
        except ImpossibleEvidenceError:
            return ImpossibleEvidenceError()  # Sending the first would search for its explanation.
        except BninferError as error:
            return error
        return dataclasses.replace(estimate, values=estimate.values[: self.cells])

    def _log_likelihood(self, estimate: Estimate) -> float:
        if estimate.log_evidence is None and self.needs_likelihood:
            raise QueryError(
                f"The method {name_of(self.strategy)!r} has no estimate of a row's likelihood. "
                "Use method='auto' or 'importance', or leave log_likelihood out."
            )
        return math.nan if estimate.log_evidence is None else estimate.log_evidence
