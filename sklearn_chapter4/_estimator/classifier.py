"""What the classifiers share: their predictions, their labels and class weights."""

from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from .._data.arrays import Array, require_room
from .._model.losses import softmax
from .base import LinearModel, as_csr, to_score
from .dask import in_memory, is_dask, map_chunks
from .docs import shared_docs
from .inputs import Encoder, as_weights, unboxed, unmasked
from .warnings import warn

_FEW_ROWS = 20  # so few rows may well have a class each; scikit-learn's figure too
_FEW_PER_CLASS = 20  # with no more rows for each, a great many classes look like ids


class _Count(int):
    """An integer that can also be read as an array of one entry."""

    shape = (1,)

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: Any) -> Any:
        return np.array([int(self)])[index]

    def __getattr__(self, name: str) -> Any:
        if name not in ("item", "max", "mean", "min", "sum", "tolist"):
            raise AttributeError(f"'int' object has no attribute {name!r}")
        return getattr(self[:], name)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return int, (int(self),)


class LinearClassifier(ClassifierMixin, LinearModel):
    classes_: Array
    _class_factors: Array | None = None  # on the weights of the rows that are read

    @property
    def n_iter_(self) -> int:
        """Iterations in the last call. ``n_iter_[0]`` is the same number."""
        if "n_iter_" not in vars(self):
            raise AttributeError("There is no n_iter_: the model is not fitted yet.")
        return _Count(vars(self)["n_iter_"])

    @n_iter_.setter
    def n_iter_(self, count: int) -> None:
        self._set({"n_iter_": count})

    def sparsify(self) -> Self:
        """Hold ``coef_`` in CSR format, which is smaller if most of it is zero.

        Returns
        -------
        self
            The same estimator. Its next fit makes ``coef_`` dense again.
        """
        check_is_fitted(self, "coef_")
        self.coef_ = as_csr(self.coef_)
        return self

    def densify(self) -> Self:
        """Hold ``coef_`` as a plain array again, after :meth:`sparsify`.

        Returns
        -------
        self
            The same estimator.
        """
        check_is_fitted(self, "coef_")
        self.coef_ = self._dense_coef()
        return self

    @shared_docs
    def decision_function(self, X: Any) -> Any:
        """Return the scores, ``X @ coef_.T + intercept_``.

        {rows_to_predict}

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
            For two classes, the log-odds of the second.
        """
        return self._from_scores(X, lambda z: z[:, 0] if z.shape[1] == 1 else z)

    @shared_docs
    def predict(self, X: Any) -> Any:
        """Return the most probable class.

        {rows_to_predict}

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        classes = getattr(self, "classes_", None)
        return self._from_scores(X, partial(_best_class, classes), exact=True)

    @shared_docs
    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each class.

        {rows_to_predict}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        return self._from_scores(X, lambda z: softmax(_all_scores(z).T)[0].T)

    @shared_docs
    def predict_log_proba(self, X: Any) -> Any:
        """Return the log of each probability, finite even where that rounds to zero.

        {rows_to_predict}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        return self._from_scores(X, lambda z: log_softmax(_all_scores(z), axis=1))

    @shared_docs
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy: the share of the labels that are predicted right.

        {rows_to_score}

        Returns
        -------
        float
            The score; 1 is perfect.
        """
        predicted, y, weights = to_score(self.predict, X, y, sample_weight)
        return accuracy_score(_as_labels(y), unboxed(predicted), sample_weight=weights)

    def _encoder(self) -> Encoder:
        return partial(encode_labels, self.classes_, self._class_factors)


def require_two_classes(
    classes: Array, where: str = "the data", mend: str = ""
) -> None:
    if classes.size < 2:
        raise ValueError(
            f"A classifier needs rows of at least two classes, but {where} has only "
            f"one class. {mend}".strip()
        )


def _all_scores(scores: Array) -> Array:
    """With two classes, the first has score zero."""
    return (
        np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores
    )


def _best_class(classes: Any, scores: Array) -> Array:
    return classes[_all_scores(scores).argmax(axis=1)]


def count_labels(
    y: Any, sample_weight: Any, *, is_chunk: bool = False
) -> tuple[Array, Array]:
    """Return the labels that occur, sorted, and the total weight of each."""
    if is_dask(y):
        parts = [part for part in map_chunks(_count, y, sample_weight) if part[0].size]
        labels, totals, counts = map(np.concatenate, zip(*parts, strict=True))
        labels, codes = np.unique(labels, return_inverse=True)
        totals = np.bincount(codes, totals)
    else:
        labels, totals, counts = _count(y, *in_memory(sample_weight))
    n_rows = int(counts.sum())
    if n_rows <= _FEW_PER_CLASS * labels.size and not is_chunk:
        require_room(
            (n_rows, labels.size),
            "The probability of every class for every row",
            "If y is an id, pass the column of labels in its place; if it is a "
            "quantity, use a regressor. Otherwise merge the rare classes.",
        )
    if n_rows > _FEW_ROWS and labels.size > round(n_rows / 2) and not is_chunk:
        warn(
            "The number of unique classes is greater than 50% of the number of "
            f"samples: {labels.size} in {n_rows} rows. If y is a quantity and not a "
            "label, use a regressor.",
            UserWarning,
        )
    return labels, totals


def _count(y: Array, sample_weight: Any) -> tuple[Array, Array, Array]:
    """Return the labels, and the weight and the number of rows of each."""
    y = _as_labels(y)
    if not y.size:
        return y, np.zeros(0), np.zeros(0, int)
    labels = np.array(sorted(set(y)), object) if y.dtype.kind == "O" else np.unique(y)
    if y.dtype.kind not in "biuUO":
        _require_discrete(labels)
    codes = labels.searchsorted(y)
    counts, weights = np.bincount(codes), as_weights(sample_weight, y.size)
    totals = counts.astype(float) if weights is None else np.bincount(codes, weights)
    return labels, totals, counts


def _as_labels(y: Any) -> Array:
    """Unbox labels that are numbers held as objects; refuse a mix of kinds."""
    y = unboxed(np.asarray(unmasked(y, "y")))
    if y.dtype == object and not all(
        issubclass(t, str) for t in set(map(type, y.flat))
    ):
        raise ValueError(
            "Unknown label type: y has missing values, or labels that are not all "
            "numbers or all text. Drop the rows without a label, and convert the rest, "
            "for example with y.astype(str)."
        )
    return y


def _require_discrete(labels: Array) -> None:
    if labels.dtype.kind in "mM" and np.isnat(labels).any():
        raise ValueError("Input y contains NaN, as NaT. Drop the rows without a label.")
    assert_all_finite(labels, input_name="y")
    if (kind := type_of_target(labels, input_name="y")) not in ("binary", "multiclass"):
        raise ValueError(
            f"Unknown label type: {kind}. A classifier needs discrete classes. For a "
            "continuous target, use a regressor."
        )


def number_labels(y: Array, classes: Array) -> Array:
    """Return the position of each label in `classes`."""
    if y.dtype.kind == classes.dtype.kind != "O":  # these can be ordered together
        codes = classes.searchsorted(y)
        if (classes.take(codes, mode="clip") == y).all():
            return codes
    known = np.isin(y, classes)
    if not known.all():
        stranger = y[~known][:1].tolist()[0]
        raise ValueError(
            f"y contains the label {stranger!r}, which is not among the classes "
            f"{classes.tolist()}. Every class must occur in the y given to fit, or "
            "in the classes given to the first partial_fit."
        )
    return np.searchsorted(classes, y)


def class_factors(class_weight: Any, classes: Array, totals: Array) -> Array | None:
    if class_weight is None:
        return None
    if class_weight == "balanced":
        share = totals.sum() / max(np.count_nonzero(totals), 1)
        return np.divide(share, totals, out=np.ones(totals.size), where=totals > 0)
    given = class_weight
    if classes.dtype.kind in "UO":  # as in scikit-learn, the key 1 finds the label "1"
        given = {str(key): factor for key, factor in class_weight.items()}
    left_out = [label not in given for label in classes]
    if any(left_out) and left_out.count(False) < len(given):
        raise ValueError(
            f"The classes, {classes[left_out].tolist()}, are not in class_weight, "
            "which has keys that are not classes. Use the labels of y as its keys."
        )
    factors = np.array([given.get(label, 1) for label in classes], dtype=np.float64)
    if not np.all((factors >= 0) & (factors < np.inf)):
        raise ValueError(
            f"class_weight must be finite and not negative. Got {class_weight}."
        )
    return factors


def encode_labels(
    classes: Array, factors: Array | None, y: Any, weights: Array | None
) -> tuple[Array, Array | None]:
    """The classifier's `Encoder`, once the first two arguments are bound."""
    codes = number_labels(np.asarray(unmasked(y, "y")), classes)
    if factors is not None:
        weights = factors[codes] if weights is None else factors[codes] * weights
    return codes[:, None].astype(np.float64), weights
