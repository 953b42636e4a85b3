"""What the compiled loops share. Importing this module imports numba."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import cache, partial
from numbers import Number
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from .._data.arrays import Array, Matrix
from .._model.penalty import soft_threshold

_PACKAGE = __name__.partition(".")[0] + "."

# Lets kernels call a plain function, which numba then compiles for single numbers.
also_in_kernels = register_jitable(forceinline=True, fastmath={"contract"})
also_in_kernels(soft_threshold)


@cache
def _fingerprint(module_name: str) -> str:
    """Hash all that a module's kernels can depend on.

    Machine code holds a copy of each function that it calls and each constant that it
    reads. Those are in the module, or in the modules that it imports from, and so on.
    """
    digest, modules = hashlib.sha256(), [sys.modules[module_name]]
    for module in modules:  # the list grows as more are found
        loader: Any = module.__loader__
        digest.update(loader.get_data(module.__file__))
        for name, value in vars(module).items():
            if isinstance(value, Number):
                digest.update(f"{name}={value!r}".encode())
            home = inspect.getmodule(value)
            if home and home.__name__.startswith(_PACKAGE) and home not in modules:
                modules.append(home)
    return digest.hexdigest()[:12]


def _save_if_possible(save: Callable, *compiled: Any) -> None:
    with suppress(OSError):  # a full disk must not fail a fit
        save(*compiled)


def kernel(*, reorder: bool, **more: Any) -> Callable[[Callable], Any]:
    """Compile a loop, cached on disk and free of the GIL.

    `reorder` lets sums be regrouped into vector instructions. NaN and infinity keep
    their meaning, because divergence is detected by them. `more` goes to numba.
    """
    fastmath = {"reassoc", "contract", "nsz"} if reorder else False
    jit: Any = partial(njit, fastmath=fastmath, nogil=True, error_model="numpy")
    more.setdefault("forceinline", True)

    def compile_(source: Any) -> Any:
        # Numba's cache notices edits to the kernel's own file only. But it files the
        # code under the kernel's name, so a copy gets a name that covers the rest.
        function = FunctionType(source.__code__, source.__globals__)
        function.__doc__ = source.__doc__
        function.__qualname__ += "_" + _fingerprint(source.__module__)
        try:
            loop = jit(cache=True, **more)(function)
        except RuntimeError:  # neither the installation nor the home folder is writable
            return jit(**more)(function)
        if store := getattr(loop, "_cache", None):  # none under NUMBA_DISABLE_JIT
            store.save_overload = partial(_save_if_possible, store.save_overload)
        return loop

    return compile_


def flatten(X: Matrix) -> tuple[Array, Array, Array | None]:
    """Return (values, indices, starts), so that one loop serves dense and sparse rows.

    For dense X `starts` is None, and numba compiles the sparse branches away.
    Unsigned indices spare it the test for negative ones.
    """
    if isinstance(X, np.ndarray):
        dtype = np.float32 if X.dtype == np.float32 else np.float64
        values = np.ascontiguousarray(X, dtype=dtype).reshape(-1)
        return values, np.zeros(0, np.uint32), None
    indices = np.ascontiguousarray(X.indices)
    if indices.itemsize == 4:
        indices = indices.view(np.uint32)
    return np.ascontiguousarray(X.data), indices, X.indptr.astype(np.int64)


@kernel(reorder=True, _nrt=False)
def row_of(
    values: Array, indices: Array, starts: Array | None, i: int, width: int
) -> tuple[Array, Array]:
    """Return row i's values and their columns. A dense row's columns are left empty.

    These slices have no reference counts, so a caller needs `_nrt=False` as well.
    """
    start = i * width if starts is None else starts[i]
    stop = start + width if starts is None else starts[i + 1]
    return values[start:stop], indices[start:stop]


@kernel(reorder=True, _nrt=False)
def row_dot(
    x: Array, columns: Array, starts: Array | None, centre: Array | None, v: Array
) -> float:
    """Return (x - centre)'v. Only a dense row can have a centre."""
    total = 0.0
    for e in range(x.size):
        j = e if starts is None else columns[e]
        total += v[j] * (x[e] if centre is None else x[e] - centre[j])
    return total


@kernel(reorder=True, _nrt=False)
def add_row(
    x: Array, columns: Array, starts: Array | None, times: float, v: Array
) -> None:
    """v ← v + times x"""
    for e in range(x.size):
        v[e if starts is None else columns[e]] += times * x[e]


def _fused_multiply_add(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with a single rounding."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), generate


def _prefetch(context: Any, array: Any, position: Any) -> Any:
    """Ask the processor to start loading array[position]. A hint: nothing is read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array_type = context.make_array(signature.args[0])
        data = array_type(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, flag(0), flag(2), flag(1)])  # read, to L2, data
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


def _exact_multiply_add(a: float, b: float, c: float) -> float:
    rounded = np.float64(a) * b + c
    if not np.isfinite(rounded):
        return rounded
    return np.float64(Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c)))


fused_multiply_add: Any
prefetch: Any
# NUMBA_DISABLE_JIT=1 runs the loops as plain Python, for a debugger.
if config.DISABLE_JIT:  # type: ignore[attr-defined]
    fused_multiply_add, prefetch = _exact_multiply_add, lambda array, position: None
else:  # numba supplies the first argument of each
    fused_multiply_add, prefetch = intrinsic(_fused_multiply_add), intrinsic(_prefetch)
