"""Keep a child that is forked during a fit from waiting for a lock for ever.

A child has only the thread that forked. A lock that any other thread held at that
moment is never released there. A fit may hold three kinds besides those of `threads`:
of a module that it is importing, of numba's compiler, and of a cached property.
"""

import importlib
import os
import sys
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

_PACKAGE = __name__.partition(".")[0]
_held = threading.local()


def _own_modules() -> list[str]:
    return [name for name in list(sys.modules) if name.startswith(f"{_PACKAGE}.")]


def _wait_for_imports_and_compiler() -> None:
    for name in _own_modules():
        importlib.import_module(name)  # returns once no other thread is importing it
    if compiler := sys.modules.get("numba.core.compiler_lock"):
        compiler.global_compiler_lock.acquire()
        _held.lock = compiler.global_compiler_lock


def _release_compiler() -> None:
    if lock := vars(_held).pop("lock", None):
        lock.release()


def _renew_property_locks() -> None:
    """Before Python 3.12, all instances of a class share a lock for each property."""
    members: Any = (m for n in _own_modules() for m in vars(sys.modules[n]).values())
    for cls in (member for member in members if isinstance(member, type)):
        for attribute in vars(cls).values():
            if isinstance(attribute, cached_property) and hasattr(attribute, "lock"):
                attribute.lock = threading.RLock()


def guard_forks(in_child: Callable[[], None]) -> None:
    """Set up the above, and `in_child` as well, where the system can fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_wait_for_imports_and_compiler, after_in_parent=_release_compiler
        )
        for step in _release_compiler, _renew_property_locks, in_child:
            os.register_at_fork(after_in_child=step)
