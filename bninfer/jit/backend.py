"""Hands kernels and steps to numba. With `pipeline` and `lowering`, it is all that touches numba's
internals. `pyproject.toml` bounds the versions that they were tried on.
"""

import functools
import pickle
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature
from numba.core.typing.templates import (
    AbstractTemplate,
    infer,
    infer_global,
    make_overload_template,
)
from numba.extending import lower_builtin

from bninfer.garbage import collector_paused
from bninfer.jit import cache
from bninfer.jit.compile import STEPS, Kernel, compiled_form, compiling
from bninfer.jit.notice import before_compiling
from bninfer.jit.pipeline import InheritingStepCompiler, KernelCompiler, StepCompiler

# The settings, taken from NUMBA_* variables, that change the machine code.
_SETTINGS = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Without its own settings a step would inherit its first caller's.
_STEP_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True, "fastmath": False, "forceinline": False}
# How kernels are compiled shapes their machine code as much as their own source does.
_COMPILER = cache.digest(
    [Path(__file__).with_stem(name).read_bytes() for name in ("backend", "pipeline", "lowering")]
)


def dispatcher_for(kernel: Kernel[..., Any]) -> Any:
    """numba's form of a kernel, which compiles or loads once for each set of argument types."""
    options = {**_OPTIONS, "nogil": True, "pipeline_class": KernelCompiler, **kernel.options}
    dispatcher = numba.njit(**options)(_for_compiler(kernel.python))
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        dispatcher._cache = _Cache(kernel)
        dispatcher._compile_for_args = _undisturbed(dispatcher._compile_for_args)
    return dispatcher


@functools.cache
def _register(function: Any) -> None:
    if result := STEPS[function].get("builds"):
        _register_builder(function, normalize_signature(f"{result}()")[1])
        return
    inherits = "_nrt" not in STEPS[function]
    compiler = InheritingStepCompiler if inherits else StepCompiler
    options = {**_STEP_OPTIONS, "pipeline_class": compiler, **STEPS[function]}
    form = _for_compiler(function)
    template = make_overload_template(function, lambda *_, **__: form, options, False, "never")
    template._impl_cache = _Forms(inherits)
    infer(template)
    infer_global(function, numba.types.Function(template))


class _Forms(dict[Any, Any]):
    """A step's compiled forms. numba would make one for every set of options that a caller has,
    but a step inherits only whether references are counted, and only if it does not say."""

    def __init__(self, inherits: bool) -> None:
        self._inherits = inherits

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__((*key[:-1], self._inherits and key[-1].nrt))

    def __setitem__(self, key: Any, form: Any) -> None:
        super().__setitem__((*key[:-1], self._inherits and key[-1].nrt), form)


def _register_builder(build: Any, result: Any) -> None:
    """A step that writes LLVM's code itself, for any arguments."""

    @infer_global(build)
    class Typing(AbstractTemplate):
        def generic(self, args: Any, kws: Any) -> Any:
            return result(*args)

    lower_builtin(build, numba.types.VarArg(numba.types.Any))(build)


def _for_compiler(function: Any) -> Any:
    """A copy that calls the compiled forms, which so cost nothing to compile or to call."""
    known = {name: compiled_form(value) for name, value in function.__globals__.items()}
    twin = FunctionType(function.__code__, known, None, function.__defaults__, function.__closure__)
    twin.__name__, twin.__qualname__ = function.__name__, function.__qualname__
    return twin


def _undisturbed(compile_for: Any) -> Any:
    """Hold off forks, and the garbage collector, which would take a tenth of the time."""

    def locked(*arguments: Any, **named: Any) -> Any:
        with compiling, collector_paused():
            return compile_for(*arguments, **named)

    return locked


class _Cache(NullCache):
    """Stands in for numba's own cache, which misses a change to a step in another file."""

    def __init__(self, kernel: Kernel[..., Any]) -> None:
        self._kernel, self._stem = kernel, cache.stem(kernel)

    def _file(self, signature: Any, context: Any) -> str:
        made_for = (
            [_type_text(argument) for argument in signature],
            (numba.__version__, llvmlite.__version__),  # as loaded, which an upgrade may have left
            context.codegen().magic_tuple(),  # the processor
            _COMPILER,
            [getattr(numba.config, setting) for setting in _SETTINGS],
        )
        return f"{self._stem}.{cache.digest(made_for)}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        content = cache.read(file := self._file(sig, target_context))
        if content is None:
            before_compiling.get()(self._kernel, file)
            for function in cache.reached(self._kernel)[1:]:
                _register(function)
            return None
        # numba would first load all that it needs to compile, which is half of a new process's
        # wait. Compiled code needs only the runtime.
        rtsys.initialize(target_context)
        return CompileResult._rebuild(target_context, *pickle.loads(content))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # addresses hold in this process alone
            cache.write(self._file(sig, cres.target_context), dumps(cres._reduce()))


def _type_text(argument: Any) -> str:
    """numba's name for a named tuple leaves out its fields, whose order fixes its layout."""
    if not hasattr(argument, "types"):
        return str(argument)
    named = getattr(argument, "instance_class", tuple)
    members = ", ".join(map(_type_text, argument.types))
    return f"{named.__module__}.{named.__qualname__}{getattr(named, '_fields', '')}({members})"
