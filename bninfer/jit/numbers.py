"""Functions of one number that give the same bits compiled or not."""

import math

import numpy as np

from bninfer.jit.compile import compiled_as, step


@compiled_as(np.log)
def log(x: float) -> float:
    """Minus infinity at zero. Uncompiled, NumPy's own can differ in the last bit."""
    return math.log(x) if x else -math.inf


@step(forceinline=True)
def squared(x: float) -> float:
    """Uncompiled, `x ** 2` goes through `pow`, which can differ in the last bit."""
    return x * x
