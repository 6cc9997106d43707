"""Running independent populations of tempered particles: their schedule, budget and errors."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import numpy as np

from bninfer.arrays import Array, Floats, Ints, code_type, pack
from bninfer.errors import TooLargeError
from bninfer.jit.interpret import sized
from bninfer.model.estimate import Estimate
from bninfer.runner import costs
from bninfer.runner.budget import Budget
from bninfer.runner.memory import memory_budget, require_memory
from bninfer.runner.options import Options
from bninfer.runner.progress import Progress
from bninfer.runner.thresholds import (
    FEWEST_EFFECTIVE,
    FEWEST_EFFECTIVE_POPULATIONS,
    FEWEST_POPULATIONS,
)
from bninfer.runner.verdict import closed, conclude, half_width
from bninfer.runner.workers import Workers
from bninfer.strategies.exact.simplify import simplify
from bninfer.strategies.importance.cutset import CutsetPlan, plan_cutset
from bninfer.strategies.importance.findings import prior_and_findings
from bninfer.strategies.importance.tempering import Tempering, temper
from bninfer.strategies.problem import Problem
from bninfer.strategies.protocol import Draws
from bninfer.strategies.sampling.cells import plan_cells
from bninfer.strategies.sampling.independent import no_samples
from bninfer.strategies.sampling.tally import Tally

ADVICE = "Allow more seconds=, or try method='importance'."

# Minus the log of the noise at each step of the pilot: from nearly all noise to 1e-100 of it.
_PILOT_SCHEDULE = np.concatenate([[0.0], np.geomspace(0.02, 230, 63)])
# With perfect moves, a path of length L in n steps gives the log weights a variance of L^2 / n.
# So L^2 steps are taken, and never fewer than these.
_FEWEST_STEPS = 8
# Moves are slow near a phase transition. Each retry is this much slower, so the last costs most.
_SLOWDOWN = 4
# Fewer particles do not fill the vector instructions, and more fall out of the processor's cache.
_PARTICLES = 64, 256
# The limit on a summed table. The least takes in a gate's leak, and more fall out of the cache.
_TABLE_LIMITS = 16, 2**15
_PILOT_STREAM, _POPULATION_STREAM, _ROW_STREAM = 11, 12, 13


@dataclass(frozen=True)
class Populations:
    """Tempering made ready for one problem, for a run of at most `work`."""

    problem: Problem
    plan: CutsetPlan
    noises: Floats
    particles: int
    work: float
    speed: float
    members: Ints  # the variables of all the groups, end to end
    group_starts: Ints
    cells: Ints  # what each state of each member adds to the number of its group's cell
    member_starts: Ints  # into `cells`

    @staticmethod
    def of(
        method: Tempering, problem: Problem, options: Options, work: float = 0, speed: float = 1
    ) -> Populations:
        """The schedule is as slow as a pilot asks for and `work` allows, over `speed`.

        Where `work` is given and far too little, it raises `TooLargeError`.
        """
        factors = simplify(problem)
        # A quarter of the memory goes to the summed tables, at eight bytes an entry.
        largest = int(np.clip(memory_budget(options) // 32 // len(factors.sizes), *_TABLE_LIMITS))
        plan = problem.cached(
            (CutsetPlan, largest), lambda: plan_cutset(prior_and_findings(factors, largest))
        )
        cells = int(problem.cell_starts()[-1])
        size = plan.products.entries.nbytes + 96 * cells * (len(problem.groups) == 1)
        require_memory(size, options, "Tempering", "Raise memory=, or ask for fewer targets.")
        is_limited, work = (
            bool(work),
            work or (costs.TOLERANCE_WORK if options.tolerance else costs.DEFAULT_WORK),
        )
        if options.seconds is not None:
            work = min(work, 1e9 * max(options.seconds_left(), 0) * options.threads())
        least = FEWEST_POPULATIONS * _PARTICLES[0] * _FEWEST_STEPS * plan.step_work
        if is_limited and least > 2 * work:
            raise TooLargeError("The shortest tempering would take twice its budget.", ADVICE)
        each = min(work / FEWEST_POPULATIONS, costs.MOST_POPULATION_WORK)
        spreads, sweeps = _pilot_spreads(plan, options), each / plan.step_work
        wanted = max(spreads.sum() ** 2, _FEWEST_STEPS) / speed
        fewest, most = _PARTICLES
        if options.tolerance:  # the first round need not be more precise than that
            enough = max(options.tolerance, 1e-3) ** -2 / FEWEST_POPULATIONS
            most = int(np.clip(enough // fewest * fewest, fewest, most))
        particles = int(
            method.particles or np.clip(sweeps / wanted // fewest * fewest, fewest, most)
        )
        steps = int(method.steps or max(min(wanted, sweeps / particles), _FEWEST_STEPS))
        noises = _schedule(spreads, steps)
        parts = [np.empty(0, np.int64)]
        for group, first in zip(problem.groups, problem.cell_starts().tolist()):
            for axis, variable in enumerate(group):
                stride = math.prod(problem.shape(group[axis + 1 :]))
                parts.append(factors.states(variable) * stride + first * (axis == 0))
        group_starts, members = pack(problem.groups)
        layout = np.concatenate(parts), np.cumsum(list(map(len, parts)))[:-1]
        return Populations(
            problem, plan, noises, particles, work, speed, members, group_starts, *layout
        )

    @property
    def cost(self) -> float:
        """The work of one population."""
        a_particle = (len(self.noises) - 1) * self.plan.step_work + self.plan.end_work
        a_particle += costs.PARTICLE_TALLY * len(self.members)
        return self.particles * a_particle + costs.POPULATION_CALL

    def estimate(self, options: Options, patient: bool = True) -> Estimate:
        """Run until the budget is met, or, if not `patient`, until the diagnostics fail."""
        budget = Budget(options, self.cost / self.particles)
        tally, particles = Tally.empty(int(self.problem.cell_starts()[-1])), 0
        with (
            Workers(self._tally, options) as workers,
            Progress(options, Tempering.name, options.samples, "particles") as progress,
        ):
            for tasks in self._rounds(options):
                for part, size in workers.map(tasks):
                    tally, particles = tally + part, particles + size
                    progress.advance(size)
                if not tally.accepted:
                    raise no_samples(self.problem, Tempering.name, particles, ADVICE)
                estimate = self._concluded(tally, particles)
                if half_width(estimate) <= (budget.tolerance or 0) or budget.out_of_time():
                    break
                if not (patient or estimate.reliable):
                    break
        return closed(estimate, budget)

    def rows(self, count: int, options: Options) -> Draws:
        """Each population gives one particle, or several if too few populations are affordable."""
        wanted = max(4 * count, FEWEST_POPULATIONS)  # so that uneven weights repeat few
        most = max(int(self.work / self.cost), FEWEST_POPULATIONS)
        populations = min(wanted, most)
        kept = min(math.ceil(wanted / populations), self.particles)
        tasks = [(options.key(_POPULATION_STREAM, n), self.particles) for n in range(populations)]
        with Workers(partial(self._keep, kept), options) as workers:
            parts, logs = zip(*workers.map(tasks))
        if max(logs) == -math.inf:
            raise no_samples(self.problem, Tempering.name, populations * self.particles, ADVICE)
        weights = np.exp(np.array(logs) - max(logs))
        random = np.random.default_rng(options.key(_ROW_STREAM))
        # Systematic resampling repeats no particle unless its weight demands that.
        marks = (np.arange(count) + random.random()) / count * weights.sum() * kept
        chosen = np.repeat(weights, kept).cumsum().searchsorted(marks, "right")
        chosen = np.minimum(chosen, populations * kept - 1)
        sources = len(np.unique(chosen // kept))
        doubt = ""
        if sources < count / 2:
            doubt = (
                f"These {count:,} rows come from {sources:,} independent populations of "
                "particles, so they are not independent of one another. Draw fewer."
            )
        return Draws(np.hstack(parts)[:, random.permutation(chosen)], doubt=doubt)

    def _rounds(self, options: Options) -> Iterator[Iterator[tuple[np.uint64, int]]]:
        """Ever more populations, each as its key and its number of particles."""
        most = max(int(self.work / self.cost), FEWEST_POPULATIONS)
        if options.samples is not None:
            fewest = min(FEWEST_POPULATIONS, options.samples)
            most = max(math.ceil(options.samples / self.particles), fewest)
        elif options.seconds is not None:
            most = 2**40
        particles = options.samples or most * self.particles
        done, total = 0, min(FEWEST_POPULATIONS, most)
        while done < most:
            numbers = takewhile(lambda n: not n or options.seconds_left() > 0, range(done, total))
            yield ((options.key(_POPULATION_STREAM, n), (particles + n) // most) for n in numbers)
            done, total = total, min(total + max(total // 2, FEWEST_POPULATIONS), most)

    def _run(self, key: np.uint64, size: int) -> tuple[Array, Floats, float]:
        """The cell that each particle is in, by group; their weights; and log P(evidence)."""
        plan, room = self.plan, self.plan.population(size)
        scratch = np.empty(size), np.empty(len(self.noises))
        run = sized(temper, plan.step_work * len(self.noises) * size)
        log = run(plan.products, plan.bounds, plan.cutset, self.noises, key, room, *scratch)
        cells = self.cells[self.member_starts[:, None] + room.states[self.members]]
        if len(self.members) >= len(self.group_starts):
            cells = np.add.reduceat(cells, self.group_starts[:-1])
        return cells, room.weights, log + plan.log_constant

    def _tally(self, task: tuple[np.uint64, int]) -> tuple[Tally, int]:
        """A population counts as one sample, whose weight is its estimate of P(evidence)."""
        cells, weights, log_evidence = self._run(*task)
        tally = Tally.empty(int(self.problem.cell_starts()[-1]))
        tally.samples, moments = 1, tally.sums.moments
        if log_evidence > -math.inf:
            shares = np.bincount(cells.ravel(), np.tile(weights, len(cells)), moments.shape[1])
            shares[-1] = 1
            moments[:] = shares, shares, shares**2
            tally.sums.log_scale[0], tally.accepted = log_evidence, 1
        return tally, task[1]

    def _keep(self, count: int, task: tuple[np.uint64, int]) -> tuple[Array, float]:
        cells, weights, log_evidence = self._run(*task)
        marks = (np.arange(count) + np.random.default_rng(task[0]).random()) / count
        chosen = np.minimum(weights.cumsum().searchsorted(marks, "right"), len(weights) - 1)
        states = cells[:, chosen] - self.problem.cell_starts()[:-1, None]
        return states.astype(code_type(max(self.problem.network.sizes))), log_evidence

    def _concluded(self, tally: Tally, particles: int) -> Estimate:
        values, variances = tally.means_and_variances()
        effective, fault = tally.ess, ""
        if effective < np.clip(tally.samples / 4, FEWEST_EFFECTIVE_POPULATIONS, FEWEST_EFFECTIVE):
            fault = f"tempering: only {effective:.3g} of {tally.samples} populations are effective."
        variances = variances * effective / max(effective - 1, 1)
        # The independent samples that would give these errors.
        most = effective * particles / tally.samples
        spread = float((values * (1 - values)).sum())
        ess = min(max(spread / variances.sum(), effective), most) if variances.any() else most
        log_variance = max(1 / effective - 1 / tally.samples, 0) + 1 / most**2
        estimate = Estimate(
            values,
            tally.log_mean_weight,
            stderr=np.sqrt(variances + (0.5 if fault else 1 / ess) ** 2),
            log_evidence_error=math.sqrt(log_variance + bool(fault)),
            method=Tempering.name,
            samples=particles,
            ess=ess,
            degrees_of_freedom=None if fault else round(effective) - 1,
        )
        return conclude(estimate, plan_cells(self.problem).uncertain, fault and f"{fault} {ADVICE}")


def slower_until_sound(
    method: Tempering, problem: Problem, options: Options, work: float = 0, speed: float = 1
) -> Iterator[tuple[Populations, Estimate]]:
    """A run, and slower ones for as long as the populations disagree and the work lasts."""
    run = Populations.of(method, problem, options, work, speed)
    while True:
        is_last = method.steps is not None or options.samples is not None
        estimate = run.estimate(options, patient=is_last)
        yield run, estimate
        left = run.work - (estimate.samples or 0) * run.cost / run.particles
        if estimate.reliable or is_last or left <= 0 or options.seconds_left() <= 0:
            return
        try:
            slower = Populations.of(method, problem, options, left, run.speed / _SLOWDOWN)
        except TooLargeError:
            return
        if len(slower.noises) < 2 * len(run.noises):
            return
        run = slower


def _pilot_spreads(plan: CutsetPlan, options: Options) -> Floats:
    """How far each step of a fixed schedule spreads the log weights of one small population."""
    lanes, spreads = _PARTICLES[0] // 2, np.zeros(len(_PILOT_SCHEDULE))
    job = plan.products, plan.bounds, plan.cutset, np.exp(-_PILOT_SCHEDULE)
    run = sized(temper, plan.step_work * len(spreads) * lanes)
    run(*job, options.key(_PILOT_STREAM), plan.population(lanes), np.empty(lanes), spreads)
    return spreads


def _schedule(spreads: Floats, steps: int) -> Floats:
    """The noise at each step, spaced so that the weights spread about equally at each."""
    length = float(spreads.sum())
    # A small pilot can miss where rare states come in, so a third of the steps are spread evenly.
    stop = np.flatnonzero(spreads > 1e-3 * length).max(initial=1) + 1
    lengths = (spreads[:stop] + max(length, 1e-9) / 2 / stop).cumsum()
    marks = np.linspace(lengths[0], lengths[-1], steps + 1)[:-1]
    return np.append(np.exp(-np.interp(marks, lengths, _PILOT_SCHEDULE[:stop])), 0.0)
