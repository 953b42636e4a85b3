"""Run a student's function, and say only what is true of its results."""

import linecache
import traceback
from copy import deepcopy
from functools import partial, wraps
from textwrap import fill

import numpy as np


class WrongAnswer(AssertionError):
    def _render_traceback_(self):
        """Have Jupyter show the hint, and not the lines of the check."""
        return [fill(line, 88) for line in f"Not yet. {self}".splitlines()]


class NotAnswered(Exception):
    pass


def require(condition, hint):
    if not condition:
        raise WrongAnswer(hint)


def report(test, answer):
    """Print the verdict of a test that raises if the answer is wrong or missing."""
    try:
        with np.errstate(all="ignore"):  # wrong answers often overflow
            test(answer)
    except NotAnswered:
        print("Not answered yet.")
    else:
        print("Correct.")


def exercise(test):
    """Make the check of an exercise whose answer is a function."""

    @wraps(test)
    def check(function):
        require(callable(function), "Pass the function itself, without calling it.")
        report(test, partial(_call, function))

    return check


def _call(function, *arguments):
    """Call a student's function on copies, so that it cannot change the test's data."""
    try:
        result = function(*deepcopy(arguments))
    except Exception as error:
        raise WrongAnswer(_describe_error(error)) from error
    items = result if isinstance(result, tuple) else [result]
    if any(item is ... for item in items):
        raise NotAnswered
    require(result is not None, "Your function returns nothing. Is a return missing?")
    return result


def _describe_error(error):
    """Name the error, and the last line of the student's own code that ran."""
    text = f"{type(error).__name__}: {error}"
    _, *calls = traceback.walk_tb(error.__traceback__)
    if not calls:
        return f"The check cannot call your function. Keep its def line.\n{text}"
    notebook = calls[0][0].f_globals
    frame, number = [call for call in calls if call[0].f_globals is notebook][-1]
    line = linecache.getline(frame.f_code.co_filename, number).strip()
    return f"Your {frame.f_code.co_name} fails at line {number}:\n    {line}\n{text}"


def kind_of(value):
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of length {len(value)}"
    return f"of type {type(value).__name__}"


def numbers(value, name="the result"):
    """Return the value as an array of floats, or refuse it."""
    try:
        array = np.real_if_close(value)  # np.linalg.eig may return complex numbers
        if array.dtype.kind in "biufO":
            return array.astype(float)
    except (TypeError, ValueError, OverflowError):
        pass
    raise WrongAnswer(
        f"The check needs {name} to be a number or an array of real numbers, "
        f"but it is {kind_of(value)}."
    )


def pair(result, names):
    """Return the two parts of a result, as arrays."""
    if isinstance(result, np.ndarray):
        result = result.tolist()
    require(
        isinstance(result, tuple | list) and len(result) == 2,
        f"Return two things, with a comma between them: {names[0]} and {names[1]}.",
    )
    return [numbers(part, name) for part, name in zip(result, names, strict=True)]


def compare(function, cases, right, advice, mistakes, names=("the result",), tol=1e-5):
    """Require that `function` agrees with `right` on each tuple of arguments.

    `mistakes` maps a hint to a function that makes that mistake. The hint is given
    only if the student's function agrees with that one on every case. Any other wrong
    answer is told where it differs, with `advice`, which must accuse it of nothing.
    `names` has a name for each of the one or two things that the functions return.
    """

    def parts(function, case):
        result = function(*case)
        return pair(result, names) if len(names) == 2 else [numbers(result, *names)]

    def is_same(part, wanted):
        return _has_shape(part, wanted.shape) and np.allclose(
            part.ravel(), wanted.ravel(), rtol=tol, atol=tol / 10, equal_nan=True
        )

    def differences(other):
        for case, result in zip(cases, results, strict=True):
            for name, got, wanted in zip(
                names, result, parts(other, case), strict=True
            ):
                if not is_same(got, wanted):
                    yield case, name, got, wanted

    results = [parts(function, case) for case in cases]
    difference = next(differences(right), None)
    if difference is None:
        return
    for hint, mistake in mistakes.items():
        require(any(differences(mistake)), hint)
    raise WrongAnswer(f"{_describe_difference(*difference)} {advice}")


def _has_shape(array, shape):
    """A column may stand for a flat array, and an array of one for a number."""
    if shape == ():
        return array.size == 1
    return array.shape == shape or (len(shape) == 1 and array.shape == (*shape, 1))


def _describe_difference(case, name, got, wanted):
    is_short = all(np.ndim(item) < 3 and np.size(item) < 10 for item in case)
    shown = ", ".join(str(np.asarray(item).tolist()) for item in case)
    start = f"Given {shown}" if is_short and len(shown) < 60 else "On the check's data"
    if not _has_shape(got, wanted.shape):
        shape = f"have shape {wanted.shape}" if wanted.ndim else "be one number"
        return f"{start}, {name} should {shape}, and yours has shape {got.shape}."
    got = got.reshape(wanted.shape)
    worst = np.unravel_index(np.argmax(np.abs(got - wanted)), wanted.shape)
    if wanted.ndim:
        name = f"entry {list(map(int, worst))} of {name}"
    return f"{start}, {name} should be {wanted[worst]:.7g}, not {got[worst]:.7g}."
