"""Methods that users look for on a network, and that say where to look instead."""

from collections.abc import Iterable
from typing import NoReturn

VERBS = (
    *("query", "marginals", "most_probable", "sample", "predict", "fit", "track", "exact_plan"),
    *("informative", "impact", "sensitivity", "uncertainty", "decide", "value_of_information"),
    *("explain", "convergence", "gibbs_chain", "draw", "save", "to_pgmpy"),
)
CALL_THE_VERB = "Call {name}(net, ...), after `from bninfer import {name}`."


class _Signpost:
    """An attribute that is absent. `__getattr__` would slow the look-up of every other one."""

    def __init__(self, name: str, advice: str) -> None:
        self.name, self.advice = name, advice.format(name=name)

    def __get__(self, instance: object, owner: type) -> NoReturn:
        # With a name of its own and no object, Python adds no guess to the message.
        raise AttributeError(
            f"A {owner.__name__} has no {self.name}. {self.advice}", name=self.name
        )


def put_up(owner: type, names: Iterable[str], advice: str) -> None:
    """Give the advice for each name that the class lacks."""
    for name in set(names).difference(vars(owner)):
        setattr(owner, name, _Signpost(name, advice))


def without_signposts(instance: object) -> list[str]:
    """What `dir` lists, so that an editor offers no name that fails."""
    own = vars(type(instance))
    return [name for name in object.__dir__(instance) if not isinstance(own.get(name), _Signpost)]
