"""Effective samples a second against emcee's best move, given the same density.

Both sides start from the same points, are timed with their burn-in, and are scored by ArviZ's
rank-normalised ESS of the worst coordinate. Compiling the density is timed on neither side.
Our default favours means, so its ESS for the spread is also held against emcee's for the mean.
"""

import statistics
from typing import Any, NamedTuple

import numba
import numpy as np

from bninfer import montecarlo
from bninfer.runner.autocorrelation import effective_sample_size, rank_normalised
from tests.benchmarks.harness import Figure, Skipped, installed, print_row, timed

SAMPLES = 400_000
EMCEE_EVALUATIONS = 128_000
EMCEE_TRIAL_SECONDS = 1.0


class Problem(NamedTuple):
    name: str
    vectorised: Any
    compiled: Any
    centre: np.ndarray  # of the starts
    mean: np.ndarray


def correlated_gaussian():
    lags = np.abs(np.subtract.outer(np.arange(10), np.arange(10)))
    deviations = np.geomspace(0.5, 5, 10)
    precision = np.linalg.inv(0.9**lags * np.outer(deviations, deviations))

    @numba.njit
    def compiled(x):
        total = 0.0
        for i in range(10):
            for j in range(10):
                total += x[i] * precision[i, j] * x[j]
        return -total / 2

    def vectorised(x):
        return -((x @ precision) * x).sum(axis=1) / 2

    return Problem("10-d Gaussian", vectorised, compiled, np.zeros(10), np.zeros(10))


def two_modes():
    def height(x):
        return np.logaddexp(np.log(0.3) - 0.2 * x**2, np.log(0.7) - 0.2 * (x - 10) ** 2)

    scalar = numba.njit(height)
    compiled = numba.njit(lambda x: scalar(x[0]))
    return Problem("two modes", lambda x: height(x[:, 0]), compiled, np.array([5.0]), np.array([7]))


def logistic_regression(rows=200, columns=6):
    rng = np.random.default_rng()
    inputs = np.column_stack([np.ones(rows), rng.normal(size=(rows, columns - 1))])
    happened = rng.random(rows) < 1 / (1 + np.exp(-inputs @ rng.normal(0, 0.7, columns)))
    signed = inputs * np.where(happened, -1, 1)[:, None]

    @numba.njit
    def compiled(x):
        total = 0.0
        for j in range(columns):
            total -= x[j] ** 2 / 50
        for i in range(rows):
            margin = 0.0
            for j in range(columns):
                margin += signed[i, j] * x[j]
            total -= np.log1p(np.exp(margin))
        return total

    def vectorised(x):
        return -np.log1p(np.exp(x @ signed.T)).sum(axis=1) - (x**2).sum(axis=1) / 50

    start = np.zeros(columns)
    mean = montecarlo.sample(vectorised, start, vectorized=True, method="slice").mean()
    return Problem("logistic", vectorised, compiled, start, mean)


def starts(problem, count):
    return problem.centre + np.random.default_rng().normal(size=(count, len(problem.centre)))


def fewest_effective(problem, draws, folded=False):
    error = np.abs(draws.mean(axis=(0, 1)) - problem.mean) / draws.std(axis=(0, 1))
    draws = np.abs(draws - np.median(draws, axis=(0, 1))) if folded else draws
    return effective_sample_size(rank_normalised(draws)).min() if error.max() < 0.3 else 0.0


def ours(problem, vectorized, **settings):
    """Effective samples a second, for the mean and for the spread."""
    density = problem.vectorised if vectorized else problem.compiled
    points = starts(problem, 32 if vectorized else 8)

    def call(samples):
        return montecarlo.sample(
            density, points, vectorized=vectorized, samples=samples, **settings
        )

    call(SAMPLES // 2)
    timings = [timed(lambda: call(SAMPLES)) for _ in range(3)]
    draws, seconds = timings[0][1].draws, statistics.median(t for t, _ in timings)
    return [fewest_effective(problem, draws, folded) / seconds for folded in (False, True)]


def emcee_rate(problem, vectorized, moves, walkers):
    """The better of discarding a tenth and a quarter of the run as burn-in."""
    import emcee

    density = problem.vectorised if vectorized else problem.compiled
    sampler = emcee.EnsembleSampler(
        walkers, len(problem.centre), density, moves=moves, vectorize=vectorized
    )
    state = starts(problem, walkers)
    seconds, state = timed(lambda: sampler.run_mcmc(state, 20))
    steps = int(min(max(EMCEE_EVALUATIONS / walkers, 1500), 20 * EMCEE_TRIAL_SECONDS / seconds))
    seconds += timed(lambda: sampler.run_mcmc(state, steps))[0]
    draws = sampler.get_chain().swapaxes(0, 1)
    return max(fewest_effective(problem, draws[:, steps // part :]) for part in (10, 4)) / seconds


def emcee_best(problem, vectorized):
    from emcee import moves

    choices = {
        "stretch": moves.StretchMove(),
        "DE": moves.DEMove(),
        "DE+snooker": [(moves.DEMove(), 0.8), (moves.DESnookerMove(), 0.2)],
        "KDE": moves.KDEMove(),
    }
    return max(
        (emcee_rate(problem, vectorized, move, walkers), f"{name}/{walkers}")
        for name, move in choices.items()
        for walkers in ((32, 128, 512) if name in ("DE", "KDE") else (64,))
    )


def run(problems=(correlated_gaussian, two_modes, logistic_regression)):
    if not installed("emcee"):
        raise Skipped("emcee is the peer")
    print_row("problem", "density", "emcee's best", "emcee", "auto", "spread", "metropolis")
    for problem in (make() for make in problems):
        problem.compiled(problem.centre)
        for form, target in (("vectorised", 2), ("compiled", 20)):
            vectorized = form == "vectorised"
            peer, move = emcee_best(problem, vectorized)
            default, spread = ours(problem, vectorized)
            walk, _ = ours(problem, vectorized, method="metropolis")
            print_row(problem.name, form, move, peer, default, spread, walk)
            name = f"ESS a second over emcee's best move: {problem.name}, {form}"
            yield Figure(name, default / peer, at_least=target)
            yield Figure(f"{name}, for the spread", spread / peer)
            yield Figure(f"{name}, random walk alone", walk / peer)
