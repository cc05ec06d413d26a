"""Asking for memory ahead of its use, which numba has no word for."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ambiscope.base.arrays import Array

AHEAD = 16  # items of a loop, which take about as long as a fetch from memory


def _prefetch(typing: Any, table: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(table)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(view.strides, 0))
        address = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # to read, to keep near, and data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *flags])

    return types.void(table, types.int64), generate


# `prefetch(table, row)` changes nothing but the speed, even for a row that does not exist.
prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
