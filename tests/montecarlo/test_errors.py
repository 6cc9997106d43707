"""Means whose draws cannot show their own error."""

import warnings

import numpy as np
import pytest
from scipy import stats

from bninfer import ConvergenceWarning
from bninfer.montecarlo import evidence, importance, sample, simulate
from bninfer.montecarlo.draws import Draws, Outcomes
from bninfer.runner.autocorrelation import effective_sample_size


def lognormal(sigma):
    return lambda x: -np.log(x[:, 0]) - np.log(x[:, 0]) ** 2 / (2 * sigma**2)


def outcomes(function, **settings):
    return simulate(function, stats.uniform(), vectorized=True, **settings)


def misses(runs, truth):
    """The share of intervals that claim to be reliable, and miss."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        means = [run.expectation() for run in runs]
    return np.mean([m.reliable and not m.interval()[0] < truth < m.interval()[1] for m in means])


@pytest.mark.parametrize("usual", [100, 0, 1])
def test_equal_amounts_give_no_error(usual):
    with pytest.warns(ConvergenceWarning, match="rare outcome"):
        draws = outcomes(lambda u: np.where(u < 1e-12, -1e15, usual), samples=1000)
    assert (draws.reliable, draws.stderr, draws.interval()) == (False, np.inf, (-np.inf, np.inf))
    loss = draws.probability(lambda amount: amount < 0)
    assert loss.reliable and loss.stderr == pytest.approx(0.001)


def test_equal_amounts_give_no_error_in_one_outcome_or_in_an_expectation():
    draws = outcomes(lambda u: np.column_stack([u, 0 * u]), samples=1000)
    assert draws.stderr[0] < 0.02 and draws.stderr[1] == np.inf
    with pytest.warns(ConvergenceWarning, match="rare outcome"):
        draws.mean()
    with pytest.warns(ConvergenceWarning, match="rare outcome"):
        assert draws.expectation(lambda x: 1e9 * (x[0] > 2)).stderr == np.inf
    assert draws.expectation(lambda x: x[0] > 2).stderr == pytest.approx(0.001)


def test_equal_passes_give_an_evidence_no_error():
    with pytest.warns(ConvergenceWarning, match="all equal"):
        found = evidence(lambda x: 50.0 * (x[:, 0] < 1e-12), stats.uniform(), vectorized=True)
    assert found.stderr == np.inf


def test_a_rare_loss_is_awaited_and_its_few_strikes_widen_the_interval():
    runs = [outcomes(lambda u: 100 - 1e7 * (u < 2e-5), seed=seed) for seed in range(40)]
    assert all(run.points.min() < 0 for run in runs)
    assert misses(runs, -100) <= 0.15


@pytest.mark.parametrize("sigma", [1.5, 2])
def test_the_mean_of_a_lognormal_is_covered_or_flagged(sigma):
    truth, settings = np.exp(sigma**2 / 2), {"vectorized": True, "samples": 2000}
    plain = (simulate(np.abs, stats.lognorm(sigma), seed=n, **settings) for n in range(300))
    assert misses(plain, truth) < 0.08
    short = stats.expon(scale=10)
    weighted = (importance(lognormal(sigma), short, seed=n, **settings) for n in range(100))
    assert misses(weighted, truth) < 0.08
    settings |= {"samples": 40_000, "bounds": [(0, None)], "method": "metropolis"}
    assert (
        misses((sample(lognormal(sigma), [1], seed=n, **settings) for n in range(12)), truth) < 0.2
    )


def flagged(distribution, count):
    """The share of many runs of `count` draws whose mean has no known error."""
    columns = distribution.rvs((count, 1000), random_state=0)
    return np.isinf(Draws(columns, (), "by hand", None).stderr).mean()


@pytest.mark.parametrize("count", [50, 300])
def test_few_draws_tell_a_very_long_tail_from_a_light_one(count):
    for long in (stats.lognorm(2), stats.weibull_min(0.35)):
        assert flagged(long, count) > 0.95
    for light in (stats.norm(), stats.expon(), stats.gumbel_r(), stats.poisson(3)):
        assert flagged(light, count) < 0.05


def test_tails_that_are_well_sampled_keep_their_error():
    settings = {"vectorized": True, "samples": 20_000, "seed": 0}
    runs = [
        simulate(np.abs, stats.lognorm(1), **settings),
        importance(lognormal(1.5), stats.lognorm(2.5), **settings),
        sample(lambda x: -x[:, 0], [1], bounds=[(0, None)], **settings),
    ]
    assert all(run.expectation().reliable for run in runs)


def test_a_mean_without_an_error_makes_the_draws_unreliable_but_not_their_median():
    draws = simulate(np.negative, stats.cauchy(), vectorized=True, samples=5000, seed=0)
    assert not draws.reliable and "extreme draws" in draws.note
    assert draws.quantile(0.5).reliable


def test_a_random_walk_allows_for_the_trips_into_a_tail_that_it_missed():
    settings = {"vectorized": True, "samples": 40_000, "bounds": [(0, None)], "seed": 0}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        run = sample(lognormal(1), [1], method="metropolis", **settings)
    plain = run.std() / np.sqrt(effective_sample_size(run.draws))
    assert run.stderr > 1.2 * plain


def test_a_rare_loss_of_a_fixed_size_is_no_long_tail():
    chance = 0.01

    def mean(loss):
        levels = (np.arange(2000) + 0.5) / 2000
        return Outcomes(loss(levels)[:, None], ("loss",), None).expectation(lambda x: x[0])

    fixed = mean(lambda u: u + 1000 * (u < chance))
    assert fixed.reliable
    assert fixed.stderr == pytest.approx(1000 * np.sqrt(chance * (1 - chance) / 2000), rel=0.3)
    with pytest.warns(ConvergenceWarning):
        assert mean(lambda u: u + (u < chance) / u).stderr == np.inf
