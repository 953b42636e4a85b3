"""The functions that doc/architecture.rst names are the ones that run."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "doc" / "architecture.rst"

# Runs each fit with numba off, and prints the package's functions that it entered.
TRACE = """
import json, sys
import numpy as np
from sklearn.datasets import load_iris
import sklearn_chapter4
from sklearn_chapter4 import *

root, traces = sklearn_chapter4.__path__[0], {}

def note(frame, event, _):
    code = frame.f_code
    if event == "call" and code.co_filename.startswith(root):
        file = code.co_filename[len(root) + 1 :].replace("\\\\", "/")
        entered.add((file, code.co_qualname))

X, species = load_iris(return_X_y=True)
for call in json.loads(sys.argv[1]):
    model = eval(call)
    y = species if "Classifier" in call else X[:, 0] + np.sin(np.arange(150))
    y = y == 2 if call == "SoftmaxClassifier()" else y
    if "max_iter" not in call and "learning_rate" in call:
        model.set_params(max_iter=2, tol=None)
    for _ in range(2):  # the first fit also runs the imports
        entered = set()
        sys.setprofile(note)
        model.fit(X, y)
        sys.setprofile(None)
    traces[call] = sorted(entered)
print(json.dumps(traces))
"""


def claims():
    """Return (fit, file, function) for each function that the page names.

    In its table and in its walk, ``name`` in :source:`file` belongs to the last fit
    that was mentioned, such as ``ManualRidge()``.
    """
    text = PAGE.read_text(encoding="utf-8").split("\nLayers\n")[0]
    pattern = r"``([A-Z]\w+\([^`]*\))``|``([\w.]+)``\s+in\s+:source:`([^`]+)`"
    found, fit = [], None
    for call, function, file in re.findall(pattern, text):
        fit = call or fit
        if function:
            found.append((fit, file, function))
    return found


@pytest.fixture(scope="module")
def traces():
    fits = json.dumps(sorted({fit for fit, _, _ in claims()}))
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    output = subprocess.check_output(
        [sys.executable, "-c", TRACE, fits], env=environment
    )
    return json.loads(output)


def test_each_named_function_is_called(traces):
    assert len(claims()) > 20
    assert not [it for it in claims() if list(it[1:]) not in traces[it[0]]]


def test_a_logistic_fit_enters_few_files_and_none_of_descents(traces):
    files = {file for file, _ in traces["SoftmaxClassifier()"]}
    assert len(files) <= 30, files
    assert not [file for file in files if "descent" in file]
