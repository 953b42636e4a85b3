"""Say which column holds the value that made a sum non-finite."""

import numpy as np

from .arrays import Array, Matrix
from .rows import Rows


def _column_label(column: int, names: Array | None) -> str:
    return f"column {column}" + ("" if names is None else f" ({names[column]!r})")


def refuse_non_finite(X: Matrix, names: Array | None) -> None:
    """Raise if X holds NaN or infinity."""
    dense = isinstance(X, np.ndarray)
    bad = ~np.isfinite(X if dense else X.data)
    if not bad.any():
        return
    place = np.unravel_index(bad.argmax(), bad.shape)
    value, column = (X[place], place[1]) if dense else (X.data[place], X.indices[place])
    raise ValueError(
        f"Input X contains {'NaN' if np.isnan(value) else 'infinity'} in "
        f"{_column_label(int(column), names)}. Drop those rows or fill in the values, "
        "for example with sklearn.impute.SimpleImputer."
    )


def require_finite(rows: Rows) -> None:
    """Scan X for NaN and infinity, a block at a time."""
    for block in [rows] if rows.is_sparse else rows.dense_blocks():
        refuse_non_finite(block.X, rows.names)


def require_finite_squares(mean_squares: Array, rows: Rows) -> None:
    """Raise unless the mean squares of the columns of [X Y] are all finite.

    A bad value always shows in these sums, so good data needs no scan of its own.
    """
    finite = np.isfinite(mean_squares)
    if finite.all():
        return
    require_finite(rows)
    column = int(finite.argmin())
    in_X = column < rows.n_features
    where = f"{_column_label(column, rows.names)} of X" if in_X else "y"
    raise ValueError(
        f"The values in {where} are too large: their weighted squares overflow "
        "float64. Divide them by a constant, or take their logarithm."
    )
