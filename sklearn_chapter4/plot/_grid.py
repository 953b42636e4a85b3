"""Arrange the results of one of scikit-learn's searches as a table."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._inference.table import printable

# In order of preference: SGDRegressor's `learning_rate` only names a schedule.
_RATES, _PENALTIES = ("eta0", "learning_rate_init", "learning_rate"), ("alpha", "C")
_NOT_SET = "(not set)"  # in a list of grids, one may lack another's parameter


def is_grid_search(model: Any) -> bool:
    return hasattr(model, "param_grid") or hasattr(model, "param_distributions")


def read_grid(search: Any, x: Any, y: Any, scoring: str | None) -> dict[str, Any]:
    """Return the arguments of `GridSearchDisplay`."""
    if not is_grid_search(search):
        raise ValueError(
            f"GridSearchDisplay takes a GridSearchCV, not a {type(search).__name__}. "
            "For our own searches, such as ManualRidgeCV, use AlphaSearchDisplay."
        )
    check_is_fitted(search, "cv_results_")
    results, metric = search.cv_results_, _metric(search, scoring)
    means = np.array(results[f"mean_test_{metric}"])
    # A fit that failed is not scored, and gets `error_score`, which may be a number.
    got_error_score = results[f"split0_test_{metric}"] == search.error_score
    means[got_error_score & (results["mean_score_time"] == 0)] = np.nan

    names = list(dict.fromkeys(name for each in results["params"] for name in each))
    axes = {name: _distinct(results["params"], name) for name in names}
    varying = [name for name in names if len(axes[name][0]) > 1]
    drawn = _names_to_draw(names, varying, x, y)
    cells = tuple(axes[name][1] for name in reversed(drawn))
    scores = np.full([len(axes[name][0]) for name in reversed(drawn)], np.nan)
    np.fmax.at(scores, cells, means)  # the best of each cell, and NaN if all failed
    is_untried = np.ones(scores.shape, dtype=bool)
    is_untried[cells] = False

    score_name = search.scoring if isinstance(search.scoring, str) else metric
    label = f"Mean test {score_name}"
    if others := [_label(name, names) for name in varying if name not in drawn]:
        label += f"\n(the best over {', '.join(others)})"
    table = {"scores": np.ma.array(scores, mask=is_untried), "score_name": label}
    for axis, name in zip("xy", drawn, strict=False):
        table |= {f"{axis}_values": axes[name][0], f"{axis}_name": _label(name, names)}
    if hasattr(search, "best_index_"):  # which a `refit` of the user's may have chosen
        if not search.multimetric_ or search.refit == metric or callable(search.refit):
            table["best"] = tuple(places[search.best_index_] for places in cells)
    return table


def _metric(search: Any, scoring: str | None) -> str:
    keys = (key for key in search.cv_results_ if key.startswith("mean_test_"))
    metrics = [key.removeprefix("mean_test_") for key in keys]
    if scoring is None or scoring == search.scoring:
        return search.refit if search.refit in metrics else metrics[0]
    if scoring not in metrics:
        raise ValueError(f"The search has no score {scoring!r}. It has {metrics}.")
    return scoring


def _distinct(candidates: list[dict[str, Any]], name: str) -> tuple[list[Any], Any]:
    """Return a parameter's values, the numbers first and in order, and each's place."""
    values = [candidate.get(name, _NOT_SET) for candidate in candidates]
    keys = [value if is_number(value) else repr(value) for value in values]
    by_key = dict(zip(keys, values, strict=True))  # a list or a dict is no key itself
    ordered = sorted(by_key, key=lambda key: (0, key) if is_number(key) else (1, 0))
    place = {key: i for i, key in enumerate(ordered)}
    return [by_key[key] for key in ordered], np.array([place[key] for key in keys])


def _names_to_draw(names: list[str], varying: list[str], x: Any, y: Any) -> list[str]:
    given = [_full_name(name, names) for name in (x, y) if name is not None]
    if len(set(given)) < len(given):
        raise ValueError(f"x and y are both {given[0]!r}. For a curve, give x alone.")
    if x is not None:
        return given
    free = [name for name in varying or names[:1] if name not in given]
    rates = [name for short in _RATES for name in free if _short(name) == short]
    penalties = [name for name in free if _short(name) in _PENALTIES]
    usual, n_missing = rates[:1] + penalties[:1], 2 - len(given)
    if len(free) > n_missing > len(usual) or not names:
        raise ValueError(f"Name the parameters to draw as x and y, from {varying}.")
    return list(dict.fromkeys(usual + free))[:n_missing] + given


def _full_name(name: str, names: list[str]) -> str:
    found = [name] if name in names else [n for n in names if n.endswith(f"__{name}")]
    if len(found) != 1:
        raise ValueError(f"{name!r} must name one of the search's parameters: {names}.")
    return found[0]


def _short(name: str) -> str:
    return name.rpartition("__")[2]


def _label(name: str, names: list[str]) -> str:
    """Drop a pipeline's prefix, unless two steps have the same parameter."""
    return _short(name) if list(map(_short, names)).count(_short(name)) == 1 else name


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def labels_of(values: Sequence[Any]) -> list[str]:
    """Round floats to three digits, if that keeps them apart, and cut long text."""
    rounded = [
        f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)
        for value in values
    ]
    texts = rounded if len(set(rounded)) == len(values) else map(str, values)
    return [printable(text if len(text) <= 30 else f"{text[:29]}…") for text in texts]
