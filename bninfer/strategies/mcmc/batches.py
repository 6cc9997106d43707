"""The counts of Markov chains, in a few batches a chain, and the estimate that they give."""

import math

import numpy as np

from bninfer.arrays import Array, Floats, Ints
from bninfer.jit.compile import kernel
from bninfer.jit.lanes import each_lane
from bninfer.model.estimate import Estimate
from bninfer.runner.autocorrelation import rhat_of
from bninfer.runner.thresholds import ENOUGH_CHAINS, FEWEST_BATCHES, FEWEST_EFFECTIVE, NETWORK_RHAT
from bninfer.strategies.mcmc.transitions import CHAIN_LANES
from bninfer.strategies.sampling.lookup import Scopes, locate

# Comparing with each cell vectorises, and so beats an indexed increment while cells are few.
_MOST_CELLS_COMPARED = 12


@kernel(_nrt=False)
def tally_history(groups: Scopes, starts: Ints, history: Array, counts: Array, rows: Array) -> None:
    """Count, for each cell and lane, the snapshots that fall in it."""
    for sweep in range(len(history)):
        for group in range(len(starts) - 1):
            locate(groups, group, history[sweep], CHAIN_LANES, rows)
            cells = counts[starts[group] : starts[group + 1]]
            if len(cells) > _MOST_CELLS_COMPARED:
                for lane in each_lane(CHAIN_LANES):
                    cells[rows[lane], lane] += 1
                continue
            for cell in range(len(cells)):
                for lane in each_lane(CHAIN_LANES):
                    cells[cell, lane] += rows[lane] == np.uint32(cell)


class Batches:
    """`counts[batch, cell, chain]`, where a batch is `length` sweeps and the last cell counts all.

    As the chains grow, neighbouring batches merge, so the memory stays the same.
    """

    def __init__(self, cells: int, chains: int, sweeps: int, holding_time: int) -> None:
        self.holding_time = holding_time
        self.least = batches_a_chain(chains)
        self.length = max(math.ceil(sweeps / self.least), 1)
        self.counts = np.zeros((2 * self.least, cells + 1, chains))

    def make_room(self, sweeps: int) -> None:
        while sweeps > self.length * len(self.counts):
            self.counts[: self.least] = self.counts[0::2] + self.counts[1::2]
            self.counts[self.least :] = 0
            self.length *= 2

    def add(self, first_sweep: int, counts: Array) -> None:
        """Counts of the first few chains, by batch from the one that holds this sweep."""
        batch = first_sweep // self.length
        self.counts[batch : batch + len(counts), :, : counts.shape[-1]] += counts

    def estimate(self) -> tuple[Estimate, str]:
        """The estimate, and what is wrong with it, if anything."""
        filled = self.counts[: np.count_nonzero(self.counts[:, -1, 0])]
        totals = filled.sum(axis=(0, 2))
        samples, values = int(totals[-1]), totals[:-1] / totals[-1]
        spread = values * (1 - values)
        middle = len(filled) // 2
        halves = np.hstack([filled[:middle].sum(axis=0), filled[middle:].sum(axis=0)])
        deviations = _deviations(halves, values)
        rhat = _rhat(np.sum(deviations**2, axis=1), spread, samples, deviations.shape[1])
        many = filled.shape[2] >= ENOUGH_CHAINS
        deviations = _deviations(filled.sum(axis=0) if many else np.hstack(list(filled)), values)
        between, groups = np.sum(deviations**2, axis=1), deviations.shape[1]
        moving = (spread > 0) & (between > 0)
        ess = samples * min(
            (spread[moving] / between[moving]).min(initial=1.0), 1 / self.holding_time
        )
        fault = ""
        if rhat > NETWORK_RHAT:
            fault = f"the chains disagree (R-hat {rhat:.3g})"
        elif ess < FEWEST_EFFECTIVE:
            fault = f"only {ess:.3g} effective samples"
        # The error allows for one more visit to a rare state. Stays there are geometric, so each
        # counts for the autocorrelation time 2 h - 1, where h is their mean length.
        one_visit = 0.5 if fault else max(1 / ess, (2 * self.holding_time - 1) / samples)
        estimate = Estimate(
            values,
            stderr=np.sqrt(between / samples + one_visit**2),
            samples=samples,
            ess=float(ess),
            rhat=rhat,
            degrees_of_freedom=max(groups - 1, 1),
            batch_errors=deviations / math.sqrt(samples),
        )
        return estimate, fault


def batches_a_chain(chains: int) -> int:
    return 2 * math.ceil(FEWEST_BATCHES / (2 * chains))


def _deviations(counts: Array, values: Floats) -> Floats:
    """Of each filled group in `counts[cell, group]`. Their squares sum to the mean square."""
    counts = counts[:, counts[-1] > 0]
    lengths = counts[-1]
    return (counts[:-1] - np.outer(values, lengths)) / np.sqrt(lengths * max(len(lengths) - 1, 1))


def _rhat(between: Floats, spread: Floats, samples: int, groups: int) -> float:
    """The largest split R-hat of any cell. It is infinite where the halves are stuck apart."""
    if samples <= groups or not spread.any():
        return 1.0
    length = samples / groups
    within = (samples * spread - (groups - 1) * between) / (samples - groups)
    within *= within > 1e-9 * spread  # what is left of a stuck chain's variance is rounding
    return float(rhat_of(within, ((length - 1) * within + between) / length)[spread > 0].max())
