"""Imports go one way, and use only what scikit-learn makes public."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import sklearn_chapter4

ROOT = Path(sklearn_chapter4.__file__).parent
LAYERS = ["_data", "_model", "_solvers", "_inference", "_estimator"]
CONVERSIONS = ["_from_sklearn.py", "_to_sklearn.py"]
FILES = sorted(ROOT.rglob("*.py"))
each_file = pytest.mark.parametrize(
    "file", FILES, ids=lambda file: str(file.relative_to(ROOT))
)


def imported(file):
    """Yield the parts of every name that a file imports, inside functions too."""
    package = ".".join(file.relative_to(ROOT.parent).parts[:-1])
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def height(name):
    """Everything that is not listed is on top."""
    return LAYERS.index(name) if name in LAYERS else len(LAYERS)


@each_file
def test_a_layer_imports_only_from_below(file):
    own = height(file.relative_to(ROOT).with_suffix("").parts[0])
    for library, *rest in imported(file):
        if library == ROOT.name:
            assert height(rest[0]) <= own, rest
        assert library != "sklearn" or own >= height("_estimator"), rest


@each_file
def test_nothing_private_or_ready_made_comes_from_scikit_learn(file):
    for library, *rest in imported(file):
        if library == "sklearn":
            assert not any(part.startswith("_") for part in rest), rest
            assert "linear_model" not in rest or file.name in CONVERSIONS
            assert "callback" not in rest or file.name == "callbacks.py"
