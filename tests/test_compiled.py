"""An upgrade never runs the machine code of the version before it."""

import errno
import importlib
import os
import sys

import pytest

import sklearn_chapter4

KERNEL = """
from ._solvers.compiled import kernel
{imports}

@kernel(reorder=False)
def {name}():
    return {body}
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Return a function that writes modules into the package, and imports one anew."""
    folders = [*sklearn_chapter4.__path__, str(tmp_path)]
    monkeypatch.setattr(sklearn_chapter4, "__path__", folders)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        from sklearn_chapter4._solvers.compiled import _fingerprint

        _fingerprint.cache_clear()
        for file in tmp_path.glob("*.py"):
            sys.modules.pop(f"sklearn_chapter4.{file.stem}", None)
            vars(sklearn_chapter4).pop(file.stem, None)

    def write_and_import(**sources):
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(source)
        forget()
        importlib.invalidate_caches()
        return importlib.import_module("sklearn_chapter4.outer").outer

    yield write_and_import
    forget()


def kernel(name, body, imports=""):
    return KERNEL.format(name=name, body=body, imports=imports)


def test_a_changed_callee_or_constant_is_compiled_again(install):
    outer = install(
        outer=kernel("outer", "middle()", "from .middle import middle"),
        middle=kernel("middle", "inner()", "from .inner import inner"),
        inner=kernel("inner", "FACTOR", "from .constants import FACTOR"),
        constants="FACTOR = 1",
    )
    assert outer() == 1
    unchanged = install()
    assert unchanged() == 1 and unchanged.stats.cache_hits
    assert install(constants="FACTOR = 2")() == 2
    assert install(inner=kernel("inner", "3"))() == 3


def test_a_full_disk_only_leaves_the_code_uncached(install, monkeypatch):
    def no_space(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    outer = install(outer=kernel("outer", "4"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", no_space)
        assert outer() == 4
    again = install()
    assert again() == 4 and not again.stats.cache_hits
