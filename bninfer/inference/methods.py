"""From a method's name, or a user's own object, to a strategy that can do the job."""

import functools
from collections.abc import Sequence
from typing import Any

import bninfer
from bninfer.errors import QueryError
from bninfer.runner.options import OPTIONS, Options, OptionValues, refuse_others
from bninfer.strategies.names import method_name, unknown_method
from bninfer.strategies.protocol import Strategy

Method = str | Strategy | Any

# Each name stands for the default settings of the public class of that name.
METHODS = (
    "auto",
    "enumeration",
    "elimination",
    "junction-tree",
    "direct",
    "rejection",
    "likelihood-weighting",
    "gibbs",
    "metropolis",
    "importance",
    "tempering",
    "loopy",
    "annealing",
    "branch-and-bound",
)


@functools.lru_cache(maxsize=64)
def _built_in(typed: str) -> Any:
    name = method_name(typed)
    if name not in METHODS:
        raise unknown_method(typed, METHODS)
    return getattr(bninfer, name.title().replace("-", ""))()


def strategy_for(method: Method) -> Any:
    if isinstance(method, str):
        return _built_in(method)
    return method() if isinstance(method, type) else method


def name_of(strategy: object) -> str:
    return getattr(strategy, "name", None) or type(strategy).__name__


def is_built_in(strategy: object) -> bool:
    """Whether this package defines the strategy's class. A user's subclass of one is not ours."""
    return type(strategy).__module__.startswith("bninfer.")


def prepare(
    method: Method, values: OptionValues, verb: str, ability: str, takes: Sequence[str] = OPTIONS
) -> tuple[Any, Options]:
    """The strategy and checked options of a call to `verb`, which uses the strategy's `ability`."""
    if values:
        refuse_others(verb, values, takes)
    options = Options.checked(values)
    strategy = strategy_for(method)
    if not hasattr(strategy, ability):
        able = ", ".join(name for name in METHODS if hasattr(_built_in(name), ability))
        shown = method if isinstance(method, str) else name_of(strategy)
        raise QueryError(
            f"The method {shown!r} cannot serve {verb}. Use one of: {able}; or an object of your "
            f"own with a {ability} method."
        )
    if values:
        options.refuse(getattr(strategy, "refuses", ()), name_of(strategy))
    return strategy, options
