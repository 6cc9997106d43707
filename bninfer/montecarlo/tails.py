"""Whether the tail of some draws is too long for their mean to have a known error.

A tail's index is the shape of a generalised Pareto distribution: 0 for an exponential tail, and
1/2 or more for a power tail with no variance. It is read short of the extremes, which most
samples lack: from three quantiles (Pickands, 1975), or from all the draws past some point.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bninfer.arrays import Floats
from bninfer.runner.thresholds import INFINITE_VARIANCE, LONG_TAIL

Quantiles = Callable[[Floats, Any], Floats]

# Each share of the draws is a third of the one before.
_SHARES = 0.15 / 3.0 ** np.arange(4)
_FEWEST_BEYOND = 10
_NEARLY = 0.8


def has_power_tail(values: Floats, quantiles: Quantiles) -> Any:
    """For each column, whether the far tail falls like a power that leaves no variance."""
    sizes = np.abs(values - quantiles(values, 0.5))
    return _is_above(quantiles(sizes, 1 - _SHARES), INFINITE_VARIANCE)


def is_all_tail(values: Floats, quantiles: Quantiles) -> Any:
    """The same of all the draws, which shows even in a few dozen that have no far tail."""
    high, low = (_is_uneven(x, INFINITE_VARIANCE) for x in _sides(values, quantiles))
    return high | low


def has_long_tail(values: Floats, quantiles: Quantiles) -> Any:
    """For each column, whether a tail starts like a slow power, and stays above an exponential.

    This shows even in chains that have seen too little of the far tail for `has_power_tail`.
    """
    is_unseen = len(values) * _SHARES[2] < _FEWEST_BEYOND  # how the tail goes on
    high, low = (
        _is_uneven(x[len(x) // 2 :], LONG_TAIL)
        & (is_unseen | _is_above(x[(len(x) * (1 - _SHARES[:3])).astype(int)], 0))
        for x in _sides(values, quantiles)
    )
    return high | low


def has_ceiling(values: Floats) -> Any:
    """For each column of independent draws, whether the farthest crowd together, as at a bound.

    A rare loss of a fixed size is as uneven as a long tail, whose farthest draws lie well apart.
    """
    sizes = np.abs(values)
    return (sizes > _NEARLY * sizes.max(axis=0)).sum(axis=0) >= _FEWEST_BEYOND


def _sides(values: Floats, quantiles: Quantiles) -> tuple[Floats, Floats]:
    """Evenly spaced quantiles, rising towards the upper tail, and their mirror image."""
    count = min(len(values), round(1 / _SHARES[-1]))
    points = quantiles(values, (np.arange(count) + 0.5) / count)
    return points, -points[::-1]


def _is_uneven(points: Floats, index: float) -> Any:
    """Whether the excesses of these rising points over the first give an index above this one.

    A generalised Pareto has the Gini coefficient 1 / (2 - index), so this is the fit of Hosking
    and Wallis (1987). Ties with the first point, such as the claims of nothing, are left out.
    """
    excess = points - points[0]
    is_above = excess > 0
    count, ranks = is_above.sum(axis=0), is_above.cumsum(axis=0)
    differences = ((2 * ranks - count - 1) * excess).sum(axis=0)
    return (2 - index) * differences > (count - 1) * excess.sum(axis=0)


def _is_above(points: Floats, index: float) -> Any:
    """Whether each three consecutive quantiles give an index above this one."""
    gaps = np.diff(points, axis=0)
    return np.all(gaps[1:] > 3**index * gaps[:-1], axis=0) & (gaps[0] > 0)
