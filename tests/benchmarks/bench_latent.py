"""How often default EM finds the best fit of a latent-class model, and what the search costs."""

from time import process_time

import numpy as np

from bninfer import fit
from tests.benchmarks.harness import Figure, print_row
from tests.benchmarks.pools import by_the_release, side_by_side
from tests.latent import fit_from_truth, latent_classes, log_likelihood

FITS = 100


def default_fit(seed):
    """Its log-likelihood, and its CPU seconds."""
    truth, frame = latent_classes(seed)
    edges, states = list(truth.to_networkx().edges), {"Class": truth["Class"].states}
    started = process_time()
    fitted = fit(edges, frame, states=states)
    seconds = process_time() - started
    return log_likelihood(fitted, frame), seconds


def best_fit(seed):
    truth, frame = latent_classes(seed)
    return log_likelihood(fit_from_truth(truth, frame), frame)


def second_fit(seed):
    """The release has no `warm_up`, and any first fit may wait for its compiler."""
    default_fit(seed)
    return default_fit(seed)


def summary(title, fits, best):
    """How many end within 10 nats of the best, and the mean seconds."""
    scores, seconds = np.transpose(fits)
    found = int((best - scores < 10).sum())
    print_row(title, found, (best - scores).max(), seconds.mean())
    return found, seconds.mean()


def run():
    seeds = np.random.SeedSequence().spawn(FITS)
    best = np.array([best_fit(seed) for seed in seeds])
    print_row("code", "within 10 nats", "worst", "CPU s a fit")
    found, ours = summary("today", side_by_side(default_fit, zip(seeds)), best)
    yield Figure(f"EM, latent classes: fits of {FITS} within 10 nats", found, at_least=99)
    if released := by_the_release(second_fit, zip(seeds)):
        found, theirs = summary("the release", released, best)
        yield Figure("the same in the release", found)
        yield Figure("EM, latent classes: times the release's CPU time", ours / theirs, at_most=3)
