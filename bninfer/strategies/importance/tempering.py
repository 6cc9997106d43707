"""Tempering: particles start from the prior, and meet the evidence gradually.

This is a sequential Monte Carlo sampler (Del Moral, Doucet and Jasra, 2006). At each step every
finding is taken to be mere noise with some chance, which falls from one to zero. Unlike a power
of the likelihood, that also softens evidence which is deterministic.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from bninfer.arrays import Floats, Ints
from bninfer.jit.compile import kernel
from bninfer.jit.numbers import squared
from bninfer.jit.random import random_bits, uniform
from bninfer.model.estimate import Estimate
from bninfer.runner.options import Options, whole_number
from bninfer.strategies.importance.products import Population, Products, run_products
from bninfer.strategies.importance.resampling import inherit, is_uneven, resample, reweigh
from bninfer.strategies.problem import Problem
from bninfer.strategies.protocol import Draws
from bninfer.strategies.sampling.lookup import exp_of_nonpositive

# The marginals of rows are checked on this many particles: enough for errors of about 0.01.
_CHECKED_PARTICLES = 4096


@dataclass(frozen=True, kw_only=True)
class Tempering:
    """Draw particles from the prior, then raise the evidence in steps: weigh, move, resample.

    The moves are blocked Gibbs sweeps. A population of `particles` takes `steps` of them, and the
    error comes from comparing independent populations. `samples` counts the particles of them all.
    By default a pilot run and the budget choose both numbers.

    It keeps modes that an importance proposal loses, and fails where the particles freeze before
    the evidence is whole, as in a long parity-check code. The result then says so. It can
    also pass a narrow mode by, so its result is reliable only if a second estimate confirms it.

    >>> from bninfer import load, query
    >>> round(query(load("sprinkler"), "P(Rain | WetGrass)", method=Tempering(), seed=0)[True], 1)
    0.7
    """

    steps: int | None = None
    particles: int | None = None

    name: ClassVar[str] = "tempering"

    def __post_init__(self) -> None:
        whole_number("steps", 1 if self.steps is None else self.steps)
        whole_number("particles", 1 if self.particles is None else self.particles)

    def solve(self, problem: Problem, options: Options) -> Estimate:
        from bninfer.strategies.importance.confirmed import checked_tempering

        return checked_tempering(self, problem, options)

    def draw(self, problem: Problem, count: int, options: Options) -> Draws:
        """Unweighted rows, resampled from many more particles."""
        from bninfer.strategies.importance.populations import Populations

        options.fixed_seed()
        draws = Populations.of(self, problem, options).rows(count, options)
        found = self.solve(problem, replace(options, samples=_CHECKED_PARTICLES, progress=False))
        return draws if found.reliable else draws._replace(doubt=found.note)


@kernel(_nrt=False)
def temper(
    plan: Products,
    bounds: tuple[int, int, int, int, int],
    cutset: Ints,
    noises: Floats,
    key: np.uint64,
    room: Population,
    gains: Floats,
    spreads: Floats,
) -> float:
    """Take one population through `noises`, which start at one, and estimate log P(findings).

    `spreads` gets the standard deviation of the log of each step's gains in weight.
    """
    start, weigh, sweep, finish, stop = bounds
    weights, lanes, log_evidence = room.weights, len(room.weights), 0.0
    run_products(plan, start, weigh, 1.0, random_bits(key, 0), room)
    for turn in range(1, len(noises)):
        stream = random_bits(key, turn)
        if is_uneven(weights, lanes):
            resample(weights, uniform(stream, stop), lanes, room.offsets)
            for variable in cutset:
                inherit(room.states[variable], room.offsets, room.numbers, lanes)
        # A particle gains the ratio of its probability with less noise to that with more.
        run_products(plan, weigh, sweep, noises[turn - 1], stream, room)
        for lane in range(lanes):
            gains[lane] = room.log_totals[lane]
        run_products(plan, weigh, sweep, noises[turn], stream, room)
        largest, mean, square = -math.inf, 0.0, 0.0
        for lane in range(lanes):
            is_alive = weights[lane] > 0 and min(room.log_totals[lane], gains[lane]) > -1e299
            gains[lane] = room.log_totals[lane] - gains[lane] if is_alive else -math.inf
            if is_alive:
                largest = max(largest, gains[lane])
                mean += weights[lane] * gains[lane]
                square += weights[lane] * squared(gains[lane])
        if largest == -math.inf:
            return largest
        spreads[turn] = math.sqrt(max(square - mean * mean, 0.0))
        for lane in range(lanes):
            gains[lane] = exp_of_nonpositive(gains[lane] - largest)
        log_evidence += largest + reweigh(weights, gains, lanes)
        run_products(plan, sweep, finish, noises[turn], stream, room)
    run_products(plan, finish, stop, noises[-1], random_bits(key, 0), room)
    return log_evidence
