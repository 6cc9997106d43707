"""numba's compiler, arranged so that a long step is optimised once.

numba optimises a function together with all that it calls, so a step three calls deep would be
optimised four times. Here a step too long to inline joins the kernel only after the optimiser.
Every step is still optimised by itself first: loops that wait for their caller vectorise worse.
"""

import copy
from types import CodeType
from typing import Any, ClassVar

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering, NopythonRewrites, NopythonTypeInference
from numba.core.untyped_passes import InlineClosureLikes

from bninfer.jit.lowering import BriefLowering

# LLVM inlines a call of up to 50 instructions, and of one more for each word of its arguments.
_MOST_LINES_INLINED = 300


class _Library(JITCodeLibrary):
    is_long = False

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.long_steps: list[_Library] = []  # all that it reaches, each before those it calls

    def add_linking_library(self, library: Any) -> None:
        reached = getattr(library, "long_steps", [])
        if getattr(library, "is_long", False):
            reached = [library, *reached]
        else:
            super().add_linking_library(library)
        self.long_steps = [step for step in self.long_steps if step not in reached] + reached

    def _finalize_final_module(self) -> None:
        for step in self.long_steps:
            self._final_module.link_in(step._get_module_for_linking(), preserve=True)
        super()._finalize_final_module()


class _StepLibrary(_Library):
    """A step only ever runs as part of a kernel, so it needs no machine code of its own."""

    def __init__(self, codegen: Any, name: str, is_inlined: bool) -> None:
        codegen = copy.copy(codegen)
        codegen.set_env = lambda name, environment: None  # it would write into the machine code
        super().__init__(codegen, name)
        self._is_inlined = is_inlined

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        if not self._is_inlined:
            self.is_long = str(self._final_module).count("\n") > _MOST_LINES_INLINED

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


@register_pass(mutates_CFG=True, analysis_only=False)
class _ViewTyping(NopythonTypeInference):
    """Lets a step return a view without counting references, which numba takes for a new array."""

    _name = "bninfer_view_typing"

    def run_pass(self, state: Any) -> Any:
        context = state.targetctx
        state.targetctx = context.subtarget(enable_nrt=True)
        try:
            return super().run_pass(state)
        finally:
            state.targetctx = context


class KernelCompiler(Compiler):
    replacements: ClassVar[dict[type, type]] = {NativeLowering: BriefLowering}

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        idle: list[type] = [NopythonRewrites]  # it fuses array arithmetic, but kernels use loops
        if not any(isinstance(value, CodeType) for value in self.state.func_id.code.co_consts):
            idle.append(InlineClosureLikes)
        pipeline.passes = [
            (self.replacements.get(stage, stage), words)
            for stage, words in pipeline.passes
            if stage not in idle
        ]
        return [pipeline]

    def compile_extra(self, func: Any) -> Any:
        self.state.library = self._library(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)

    def _library(self, codegen: Any, name: str) -> _Library:
        library = _Library(codegen, name)
        library.enable_object_caching()
        return library


class StepCompiler(KernelCompiler):
    def _library(self, codegen: Any, name: str) -> _Library:
        return _StepLibrary(codegen, name, self.state.flags.forceinline)


class InheritingStepCompiler(StepCompiler):
    """For a step that counts references only if its caller does, and so may hand it a view."""

    replacements: ClassVar = KernelCompiler.replacements | {NopythonTypeInference: _ViewTyping}
