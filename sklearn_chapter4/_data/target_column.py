"""A y that is a column on purpose, as the book's formulas need it."""

from typing import Any

import numpy as np


class TargetColumn(np.ndarray):
    """An array of shape (m, 1) that estimators with one target flatten quietly.

    scikit-learn's rules make them warn about any other column, whose shape may be a
    mistake. Rows taken from this array keep its type. Whatever is computed from it is
    a plain array.
    """

    def __array_wrap__(
        self, array: Any, context: Any = None, return_scalar: bool = False
    ) -> Any:
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(np.asarray(self))
