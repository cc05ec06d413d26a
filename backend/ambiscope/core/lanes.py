"""Sixteen floats as one value, in whatever vector registers the machine has.

LLVM keeps no sum in a register across a loop that numba wrote over an array, since other arrays
might overlap it. So a sparse product that is written with these is several times as fast.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from ambiscope.base.arrays import F32

LANES = 16  # which fill a cache line
WORD = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Lanes(types.Type):  # type: ignore[misc]
    """numba's type for them."""


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


register_model(Lanes)(_Model)
_LANES = Lanes("lanes")


def zero_panels(n_rows: int, n_columns: int) -> F32:
    """Room for a matrix as [panel, row, lane], with each row's lanes in one cache line."""
    shape = -(-n_columns // LANES), n_rows, LANES
    room = np.zeros(shape[0] * n_rows * LANES + LANES, np.float32)
    return room[-room.ctypes.data // room.itemsize % LANES :][: len(room) - LANES].reshape(shape)


def as_panels(dense: F32) -> F32:
    panels = zero_panels(*dense.shape)
    for panel, first in zip(panels, range(0, dense.shape[1], LANES), strict=True):
        panel[:, : dense.shape[1] - first] = dense[:, first : first + LANES]
    return panels


def from_panels(panels: F32, n_columns: int) -> F32:
    return panels.swapaxes(0, 1).reshape(panels.shape[1], len(panels) * LANES)[:, :n_columns]


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    view = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(view.data, _VECTOR.as_pointer()), [arguments[1]])


def _load(typing: Any, panel: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(panel, types.uint64), generate


def _store(typing: Any, panel: Any, row: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(panel, types.uint64, _LANES), generate


def _plus_scaled(typing: Any, total: Any, factor: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        factors = _VECTOR(None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[1], ir.IntType(32)(lane))
        product = builder.fmul(factors, arguments[2], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return _LANES(_LANES, types.float32, _LANES), generate


def _nonzero_bits(typing: Any, values: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.VectorType(ir.FloatType(), WORD)
        view = context.make_array(values)(context, builder, arguments[0])
        address = builder.gep(builder.bitcast(view.data, wide.as_pointer()), [arguments[1]])
        are_set = builder.fcmp_unordered("!=", builder.load(address, align=4), wide(None))
        return builder.bitcast(are_set, ir.IntType(WORD))

    return types.int64(values, types.int64), generate


# `nonzero_bits(values, word)`: a bit for each of the WORD values from `word * WORD` on.
nonzero_bits: Callable[[F32, int], int] = intrinsic(_nonzero_bits)
# A panel is a contiguous [row, lane], and its bounds are not checked.
load: Callable[[F32, Any], Lanes] = intrinsic(_load)
store: Callable[[F32, Any, Lanes], None] = intrinsic(_store)
plus_scaled: Callable[[Lanes, Any, Lanes], Lanes] = intrinsic(_plus_scaled)
