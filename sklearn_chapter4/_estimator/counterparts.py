"""Meet scripts that were written for `LogisticRegression` or `SGDRegressor`."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from .parameters import SEE_CONVERSIONS, InvalidParameterError
from .stored import missing_attribute

Method = TypeVar("Method", bound=Callable[..., Any])

# LogisticRegression's names for algorithms that we lack. Each means "auto".
OTHER_SOLVERS = (
    "liblinear",
    "newton-cd",
    "newton-cd-gram",
    "newton-cg",
    "newton-cholesky",
    "sag",
    "saga",
)

_INSTEAD = {
    "average": "Leave it out: learning_rate='auto' reaches the optimum without it.",
    "eta0": "For SGDRegressor's eta0=e, write learning_rate=e / 2.",
    "l1_ratios": "Write l1_ratio, which may be a list.",
    "multi_class": "Leave it out: three or more classes always get softmax regression.",
    "n_jobs": "Leave it out: threads follow the BLAS limit.",
    "penalty": "Write l1_ratio=0 for 'l2', l1_ratio=1 for 'l1', and alpha=0 for None.",
    "refit": "Leave it out: the best setting is always refitted on all rows.",
    "shuffle": "Write sampling='shuffle' for True, and sampling='cyclic' for False.",
    "verbose": "Use set_callbacks(sklearn.callback.ProgressBar()), or loss_curve_.",
    **dict.fromkeys(
        ["dual", "intercept_scaling", "solver", "use_legacy_attributes"],
        "Leave it out: the model does not depend on it.",
    ),
}


def _refuse_other_spellings(model: Any, names: Iterable[str]) -> None:
    for name in names:
        if name in _INSTEAD and name not in model._get_param_names():
            raise InvalidParameterError(
                f"{type(model).__name__} has no parameter {name!r}. {_INSTEAD[name]} "
                f"{SEE_CONVERSIONS}"
            )


def explains_other_spellings(method: Method) -> Method:
    """Make a constructor say what to write for a parameter of its counterpart."""

    @wraps(method)
    def explained(self: Any, *args: Any, **params: Any) -> Any:
        try:
            return method(self, *args, **params)
        except (TypeError, ValueError):
            _refuse_other_spellings(self, params)
            raise

    return cast(Method, explained)


def as_csr(coef: Any) -> Any:
    """Return coefficients in the sparse class that scikit-learn is set to use."""
    is_array = get_config()["sparse_interface"] == "sparray"
    return (sparse.csr_array if is_array else sparse.csr_matrix)(coef)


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


class LikeLogisticRegression:
    """What a script may read from a fitted `LogisticRegression`, besides the model."""

    coef_: Any

    @property
    def n_iter_(self) -> int:
        """Iterations in the last call. ``n_iter_[0]`` is the same number."""
        if "n_iter_" not in vars(self):
            raise missing_attribute(self, "n_iter_")
        return _Count(vars(self)["n_iter_"])

    @n_iter_.setter
    def n_iter_(self, count: int) -> None:
        vars(self)["n_iter_"] = count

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
        if sparse.issparse(self.coef_):
            self.coef_ = self.coef_.toarray()
        return self
