"""numba's options, in one place."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(rb"^from (ambiscope[\w.]+) import", re.MULTILINE)
_REORDER = {"reassoc", "contract", "arcp", "nsz"}


@cache
def _source_digest(module: str) -> bytes:
    """A digest of a module and of all that it imports names from."""
    path = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    imported = (_source_digest(name.decode()) for name in _OWN_IMPORT.findall(source))
    return hashlib.sha256(source + b"".join(imported)).digest()


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba watches only a kernel's own file, but compiles in the kernels that it calls."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        key = super()._index_key(signature, codegen)
        return key, _source_digest(self._py_func.__module__), numba.config.BOUNDSCHECK

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """As numba's, but without loading the compiler: a quarter of a second of every start."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)


def _compile(function: Function, **options: Any) -> Function:
    # No `parallel=True`: it aborts after a fork and under two calling threads. See threads.py.
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, so that passing arrays costs no reference counting."""
    return _compile(function, _nrt=False)


def float_kernel(function: Function) -> Function:
    """A kernel whose sums and products may be reordered, so that they vectorise."""
    return _compile(function, fastmath=_REORDER)


def lean_float_kernel(function: Function) -> Function:
    """Both of the above."""
    return _compile(function, _nrt=False, fastmath=_REORDER)


def _step(function: Function, **options: Any) -> Function:
    """Only kernels call it, so it is compiled with no way in from Python."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    step = numba.njit(error_model="numpy", **wrappers, **options)(function)
    # numba would compile the step again for every integer constant that it is called with.
    typed = step.get_call_template
    step.get_call_template = lambda types, keywords: typed(
        tuple(map(numba.types.unliteral, types)), keywords
    )
    return cast(Function, step)


def inline(function: Function) -> Function:
    """A small step of a kernel, which LLVM folds into it."""
    return _step(function, forceinline=True)


def float_step(function: Function) -> Function:
    """A larger step of a kernel, whose sums and products may be reordered."""
    return _step(function, fastmath=_REORDER)
