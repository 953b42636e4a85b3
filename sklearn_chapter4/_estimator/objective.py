"""What a model minimises: its loss and its penalty, before they meet any rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Array
from .._data.chunked import AnyRows
from .._data.design import Design, make_design
from .._data.moments import Moments
from .._model.losses import Loss
from .._model.penalty import Penalty
from .._model.problem import Problem, make_problem
from .._solvers.huber import about_the_median
from .._solvers.settings import Settings, takes_gram
from .parameters import InvalidParameterError, own_parameter
from .warnings import warn


class Objective(NamedTuple):
    """cost = loss_weight * mean loss + alpha_factor * alpha * penalty.

    The penalty is l1_ratio |w|_1 + (1 - l1_ratio) |w|² / 2. With `penalises_sum`, alpha
    is weighed against the sum of the losses, and so is divided by the total weight.
    """

    loss: Loss
    fit_intercept: bool
    alpha: Any = 0.0  # as the user gives it; ridge may have one for each target
    l1_ratio: float = 0.0
    penalty_weights: Array | None = None  # a factor for each column of X
    standardize: bool = False
    signs: Array | None = None  # 1, -1 or 0 for each column of X
    loss_weight: float = 1.0
    alpha_factor: float = 1.0
    penalises_sum: bool = False

    @property
    def has_l1(self) -> bool:
        return self.l1_ratio > 0 and bool(np.count_nonzero(self.alpha))

    @property
    def has_kinks(self) -> bool:
        """Whether an L1 term or a sign keeps the cost from being smooth."""
        return self.has_l1 or self.signs is not None

    def at(self, alpha: Any, l1_ratio: float | None = None) -> Objective:
        """Return the objective with another penalty."""
        ratio = self.l1_ratio if l1_ratio is None else l1_ratio
        return self._replace(alpha=alpha, l1_ratio=ratio)

    def of_columns(self, columns: Array | None) -> Objective:
        """Return the objective for some columns of X. None is all of them."""
        if columns is None:
            return self
        weights, signs = self.penalty_weights, self.signs
        return self._replace(
            penalty_weights=None if weights is None else weights[columns],
            signs=None if signs is None else signs[columns],
        )

    def design(self, rows: AnyRows, settings: Settings) -> Design:
        """Take the first pass over the rows, for the solver that `settings` name."""
        gram = takes_gram(rows, self.loss, self.has_kinks, settings)
        return make_design(rows, self.fit_intercept, gram=gram)

    def problem(self, design: Design, seen: Moments | None = None) -> Problem:
        """Return the cost on some rows. On a stream, `seen` covers all rows so far."""
        seen = seen or design.moments
        penalty = Penalty.elastic_net(
            float(self.l1_ratio),
            seen,
            self.penalty_weights,
            self.standardize,
            self.signs,
        )
        strength = self.alpha_factor * self.alpha
        if self.penalises_sum:
            strength = strength / seen.weight
        share = design.moments.mean_weight / seen.mean_weight
        problem = make_problem(
            design, self.loss, penalty, strength, self.loss_weight * share
        )
        return about_the_median(problem) if self.loss.epsilon else problem


def objective_of(model: Any, loss: Loss, alpha: Any = 0.0, **scales: Any) -> Objective:
    """Return a model's objective, with those options of the penalty that it has.

    `scales` are the fields of `Objective` that weigh the loss against the penalty.
    """
    if (weights := own_parameter(model, "penalty_weights")) is not None:
        weights = in_column_order(model, "penalty_weights", weights, 1.0)
    return Objective(
        loss=loss,
        fit_intercept=model.fit_intercept,
        alpha=alpha,
        l1_ratio=own_parameter(model, "l1_ratio", 0.0),
        penalty_weights=weights,
        standardize=own_parameter(model, "standardize", False),
        signs=signs_of(model),
        **scales,
    )


def signs_of(model: Any) -> Array | None:
    """Return 1, -1 or 0 for each column of X, or None if every coefficient is free.

    They come from the model's `monotonic_cst`; `positive` makes them all 1.
    """
    positive = own_parameter(model, "positive", False)
    if (given := own_parameter(model, "monotonic_cst")) is None:
        return np.ones(model.n_features_in_) if positive else None
    signs = in_column_order(model, "monotonic_cst", given, 0.0)
    if positive and (signs < 0).any():
        raise InvalidParameterError(
            "positive=True keeps every coefficient at zero or above, but monotonic_cst "
            "asks for one at zero or below. Give all the signs in monotonic_cst, and "
            "leave positive out."
        )
    if positive:
        return np.ones(signs.size)
    return signs if signs.any() else None


_KEEP_NAMES = (
    "Fit on a data frame. In a pipeline, set_output(transform='pandas') keeps the "
    "names."
)


def in_column_order(model: Any, name: str, given: Any, default: float) -> Array:
    """Match a parameter to the columns of X, by label where it has labels."""
    n_features = model.n_features_in_
    labels = getattr(model, "feature_names_in_", getattr(model, "_column_labels", None))
    columns = range(n_features) if labels is None else list(labels)
    if np.isscalar(given):
        return np.full(n_features, given, dtype=np.float64)
    if not _is_by_label(name, given, columns, has_labels=labels is not None):
        values = np.asarray(given, dtype=np.float64)
        if values.size != n_features:
            raise ValueError(
                f"{name} has {values.size} entries, but X has {n_features} features. "
                "Pass one for each feature."
            )
        return values
    by_label, known = dict(given.items()), set(columns)
    if len(by_label) < len(given):
        raise ValueError(f"{name} names a column twice. Give each one value.")
    if unknown := [label for label in by_label if label not in known]:
        shown = ", ".join(map(repr, columns[:10])) + ", ..." * (n_features > 10)
        raise ValueError(
            f"{name} names {unknown[0]!r}, which is not a column of X. "
            + (_KEEP_NAMES if labels is None else f"The columns are {shown}.")
        )
    return np.array([by_label.get(label, default) for label in columns], np.float64)


def _is_by_label(name: str, given: Any, columns: Any, has_labels: bool) -> bool:
    """A dict always is. A Series is, unless its index cannot refer to the columns."""
    if not hasattr(given, "keys"):
        return False
    if not hasattr(given, "index"):
        return True
    index = list(given.index)
    if any(isinstance(label, str) for label in index):
        if not has_labels:
            warn(
                f"{name} has names but X has none, so the values are taken in the "
                f"order given. {_KEEP_NAMES} To accept this order, pass "
                f"{name}.to_numpy().",
                UserWarning,
            )
        return has_labels
    if index == list(range(len(index))):  # pandas numbers the rows of a plain list
        return set(index) == set(columns)
    return set(index) <= set(columns)
