"""The draws of several Markov chains, and whether to trust them."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bninfer.arrays import Array, Floats
from bninfer.montecarlo.chains import Chains
from bninfer.montecarlo.diagnosis import judge
from bninfer.montecarlo.draws import Draws
from bninfer.montecarlo.tails import has_long_tail, has_power_tail
from bninfer.runner.autocorrelation import (
    autocorrelation,
    effective_sample_size,
    rank_normalised,
)
from bninfer.runner.thresholds import FEWEST_EFFECTIVE_DRAWS

if TYPE_CHECKING:
    import pandas as pd

# More panels than this make a figure too tall to read.
_MOST_TRACES = 12


class Run(Draws):
    """Markov chains: `.draws` is `(chains, draws, dimensions)`, with `.log_densities` beside it.

    `.ess` and `.rhat` are by coordinate, and use ranks. `.burn_in` is in steps of each chain.

    >>> from bninfer.montecarlo import sample
    >>> run = sample(lambda x: -x @ x / 2, [0, 0], samples=40_000, names=["a", "b"])
    >>> round(float(run.expectation(lambda x: x @ x))), run["b"].shape
    (2, (40000,))
    """

    def __init__(
        self,
        record: Floats,
        names: tuple[str, ...],
        chains: Chains,
        burn_in: int,
        thin: int,
        seed: int | None,
    ) -> None:
        self.draws: Array = record[..., :-1].astype(int if chains.model.density.discrete else float)
        self.log_densities = record[..., -1].copy()
        super().__init__(self.draws.reshape(-1, len(names)), names, chains.model.scheme.name, seed)
        self.burn_in, self.thin = burn_in, thin
        tried, accepted = chains.walkers.tried.sum(), chains.walkers.accepted.sum()
        self.acceptance_rate = float(accepted / tried) if tried else 1.0
        self._effective, fault, rhat = judge(record, (*names, "the log-density"))
        self.rhat: Floats = rhat[:-1]
        if fault:
            self._is_faulty, self._note = True, f"{self.method}: {fault}"

    @functools.cached_property
    def ess(self) -> Floats:
        """How many independent draws the bulk of each coordinate is worth."""
        return np.array([effective_sample_size(rank_normalised(x)) for x in self._coordinates])

    def to_pandas(self) -> pd.DataFrame:
        """A column a coordinate, indexed by chain and draw."""
        import pandas as pd

        ranges = [range(length) for length in self.draws.shape[:2]]
        index = pd.MultiIndex.from_product(ranges, names=["chain", "draw"])
        return super().to_pandas().set_index(index)

    def to_arviz(self) -> Any:
        """The draws as ArviZ's `posterior`, and their log-densities as `sample_stats.lp`."""
        import arviz

        groups: dict[str, Any] = {
            "posterior": dict(zip(self.names, self._coordinates)),
            "sample_stats": {"lp": self.log_densities},
        }
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups)
        return arviz.from_dict(groups)

    def plot_trace(self, names: Sequence[str] | None = None) -> Any:
        """The first chains' paths, in a panel for each of the named or the first coordinates."""
        from bninfer.plots.canvas import new_axes
        from bninfer.plots.series import trace

        shown = self._indices(self.names[:_MOST_TRACES] if names is None else names)
        axes = new_axes(7.2, 1 + 1.5 * len(shown), nrows=len(shown), sharex=True, squeeze=False)
        for ax, index in zip(axes[:, 0], shown):
            trace(self.draws[..., index], label=self.names[index], ax=ax).label_outer()
        return axes[:, 0]

    def plot_autocorrelation(self, names: Sequence[str] | None = None, lags: int = 50) -> Any:
        """A line for each of the named or the first coordinates."""
        from bninfer.plots import series

        shown = self._indices(self.names[:_MOST_TRACES] if names is None else names)
        correlations = autocorrelation(self.draws[..., shown], lags)
        return series.autocorrelation(correlations, [self.names[index] for index in shown])

    @property
    def _coordinates(self) -> Array:
        return np.moveaxis(self.draws, -1, 0)

    def _summary(self) -> dict[str, list[str]]:
        return {
            **super()._summary(),
            "ESS": [f"{size:,.0f}" for size in self.ess],
            "R-hat": [f"{ratio:.3f}" for ratio in self.rhat],
        }

    def _facts(self) -> list[str]:
        return [
            f"{self.samples:,} samples from {len(self.draws)} chains",
            f"burn-in {self.burn_in:,}",
            f"acceptance rate {self.acceptance_rate:.2f}",
        ]

    def _fewest_effective(self) -> float:
        # Chains that are in doubt count for one draw each.
        return min(self._effective, len(self.draws)) if self._is_faulty else self._effective

    def _skewness(self, deviations: Floats, error: Any) -> Any:
        """Chains enter a tail in a few long trips, so only the draws in the variance count."""
        squares = deviations**2
        spread = np.maximum(self._average(squares), 1e-100)
        return super()._skewness(deviations, self._error(squares) / np.sqrt(spread))

    def _has_power_tail(self, deviations: Floats) -> Any:
        """Chains are long enough to show a far tail, and have their own rule for a long one."""
        return has_power_tail(deviations, self._quantiles)

    def _fewest_in_a_long_tail(self) -> int:
        # Chains visit a coordinate's long tail in rare, long trips, so most runs see too little.
        return FEWEST_EFFECTIVE_DRAWS if self._has_long_tail else super()._fewest_in_a_long_tail()

    @functools.cached_property
    def _has_long_tail(self) -> bool:
        return bool(has_long_tail(self.points, self._quantiles).any())

    def _error(self, values: Array) -> Any:
        series = values.reshape(len(values), -1).T.reshape(-1, *self.draws.shape[:2])
        effective = np.array([effective_sample_size(x) for x in series]).reshape(values.shape[1:])
        if self._is_faulty:
            effective = np.minimum(effective, self._fewest_effective())
        return super()._error(values) * np.sqrt(len(values) / effective)
