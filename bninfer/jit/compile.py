"""Marks plain functions for numba, which is imported only when a kernel first runs.

A `kernel` is called from Python. A `step` is called from kernels and other steps. Both stay
ordinary Python too, so a small job can go through `interpret.sized` and skip numba altogether.
"""

import logging
import os
import sys
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

# Each step, with its options for numba.
STEPS: dict[Callable[..., Any], dict[str, Any]] = {}
# The few functions whose compiled form is not their Python form, with the compiled form.
_COMPILED_FORMS: dict[Callable[..., Any], Callable[..., Any]] = {}

LOG = logging.getLogger("bninfer")

# Held while numba is imported or compiles. A fork waits for it, because the child would inherit
# the compiler's locks without the thread that frees them. The compiler logs, so this lock must be
# taken before that of `logging`, which it is by being registered after it.
compiling = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=compiling.acquire,
        after_in_parent=compiling.release,
        after_in_child=compiling.release,
    )


def step(**numba_options: Any) -> Callable[[Function], Function]:
    """Let kernels call the decorated function.

    With `builds="a type"`, it is not compiled: it writes the code that gives a value of that type.
    """

    def mark(function: Function) -> Function:
        STEPS[function] = numba_options
        return function

    return mark


def compiled_as(form: Callable[..., Any]) -> Callable[[Function], Function]:
    """Let kernels call the decorated function, which stands for `form` once they are compiled."""

    def mark(function: Function) -> Function:
        _COMPILED_FORMS[function] = form
        return function

    return mark


def compiled_form(value: Any) -> Any:
    """What a global value of a kernel or a step means in compiled code."""
    return _COMPILED_FORMS.get(value, value) if isinstance(value, FunctionType) else value


class Kernel(Generic[Arguments, Result]):
    """A function that is compiled, or read from the disk cache, on its first call."""

    dispatcher: Callable[Arguments, Result] | None = None

    def __init__(self, function: Callable[Arguments, Result], options: dict[str, Any]) -> None:
        self.python = function
        self.options = options
        self.rent = 0.0  # the seconds spent so far on doing without it

    @property
    def compiled(self) -> Callable[Arguments, Result]:
        if self.dispatcher is None:
            with compiling:
                from bninfer.jit.backend import dispatcher_for

                self.dispatcher = self.dispatcher or dispatcher_for(self)
        return self.dispatcher

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return (self.dispatcher or self.compiled)(*args, **kwargs)

    def unchecked(self, *args: Any) -> Result:
        """Call it with arguments of the same types as in every other such call.

        numba then need not look at their types, which takes longer than a small job.
        """
        dispatcher: Any = self.compiled
        result: Result = dispatcher(*args)
        if hasattr(dispatcher, "get_overload"):  # NUMBA_DISABLE_JIT leaves a plain function
            types = tuple(map(dispatcher.typeof_pyval, args))
            vars(self)["unchecked"] = dispatcher.get_overload(types)
        return result


def kernel(
    **numba_options: Any,
) -> Callable[[Callable[Arguments, Result]], Kernel[Arguments, Result]]:
    """Compile the decorated function on its first call. It runs without the GIL."""
    return lambda function: Kernel(function, numba_options)


def numba_is_loaded() -> bool:
    """Whether this process has already paid for importing numba."""
    return "numba" in sys.modules
