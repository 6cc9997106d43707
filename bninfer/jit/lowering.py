"""Writing less of LLVM's code for a function than numba does. It optimises to the same.

numba keeps every value in memory and copies it whole at each use, and leaves it to LLVM to undo
that. A named tuple of arrays has about a hundred words, so undoing it is slow.
"""

from collections import Counter
from types import SimpleNamespace
from typing import Any

from numba.core import cgutils, ir, types
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.np.arrayobj import basic_indexing, load_item, store_item


class _Lower(Lower):
    def init(self) -> None:
        """Keep out of memory the variables that are set once, before any branch."""
        super().init()
        if self.context.enable_nrt:
            return  # numba may release a variable twice, which is safe only if it is in memory
        by_block = [
            [assignment.target.name for assignment in self.blocks[label].find_insts(ir.Assign)]
            for label in sorted(self.blocks)
        ]
        times_set = Counter(name for names in by_block for name in names)
        self._singly_assigned_vars |= {name for name in by_block[0] if times_set[name] == 1}

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (entry := self._entry(value, index, signature)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        item = load_item(self.context, self.builder, signature.args[0], entry)
        return self.context.cast(self.builder, item, signature.return_type, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        if (entry := self._entry(target_var, index_var, signature)) is None:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        kind, _, given = signature.args
        item = self.context.cast(self.builder, self._cast_var(value_var, given), given, kind.dtype)
        return store_item(self.context, self.builder, kind, item, entry)

    def _entry(self, array: Any, index: Any, signature: Any) -> Any:
        """The address of one entry of an array, or `None` if the index means anything else."""
        kind, index_kind = signature.args[:2]
        is_tuple = isinstance(index_kind, types.BaseTuple)
        axes = index_kind.types if is_tuple else (index_kind,)
        if not isinstance(kind, types.Array) or len(axes) != kind.ndim:
            return None
        if not all(isinstance(axis, types.Integer) for axis in axes):
            return None
        model, whole = self.context.data_model_manager[kind], self._cast_var(array, kind)
        parts = {
            name: model.get(self.builder, whole, name) for name in ("data", "shape", "strides")
        }
        place = self._cast_var(index, index_kind)
        places = cgutils.unpack_tuple(self.builder, place, len(axes)) if is_tuple else [place]
        checked = self.context.enable_boundscheck
        return basic_indexing(
            self.context, self.builder, kind, SimpleNamespace(**parts), axes, places, checked
        )[0]


@register_pass(mutates_CFG=True, analysis_only=False)
class BriefLowering(NativeLowering):
    _name = "bninfer_lowering"
    lowering_class = _Lower
