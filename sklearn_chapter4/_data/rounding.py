"""Make columns exactly dependent if only the rounding of float32 keeps them apart.

Three float32 shares add up to 1 within 1e-7. Without a penalty, a solver finds that
difference and gives it coefficients of a million. Least squares avoids this when it
judges the rank. For the other solvers, one column of the three is replaced by what the
others make of it, which moves it by no more than its own rounding.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .arrays import Array, column_squares
from .design import Compressed, Design, make_design, with_gram
from .factor import dependence, reveal_rank
from .rows import Rows

_MAX_FEATURES = 2000  # beyond, the factorisation would take longer than most fits


def may_fit_rounding(design: Design, l1: Array, l2: Array) -> bool:
    """Whether a penalty on the mean loss is too weak to hold back such coefficients.

    Rounding errors, averaged over the rows, leave a slope along the direction in which
    the columns are dependent. The L1 term must outweigh that slope, or the L2 term must
    keep what it adds to the coefficients under their third digit.
    """
    moments, p = design.moments, design.n_features
    if moments.rounding is None or p > min(_MAX_FEATURES, moments.n_rows - 1):
        return False
    slopes = design.stored_rounding() / np.sqrt(moments.n_rows)
    residual = max(np.sqrt(design.null_errors.max()), 1.0)  # of a target, or of a class
    is_free = (l1 < 10 * slopes * residual) & (l2 < 1e3 * slopes * design.norms)
    return bool(is_free.any())


def without_rounding(design: Design) -> Design:
    """Return the design with its dependent columns replaced, or itself if it has none.

    The new design is a copy in float64.
    """
    tall = with_gram(design)
    assert isinstance(tall, Compressed)
    if (T := _replacements(tall)) is None:
        return design
    p = design.n_features
    constants = design.centre[:p] - design.centre[:p] @ T  # they keep the means
    if design.source is None:
        return _from_moments(tall, T)

    def replaced(rows: Rows) -> Rows:
        if not rows.is_sparse:
            return Rows(rows.dense() @ T + constants, rows.Y, rows.weights)
        X = Rows(rows.X @ sparse.csr_array(T), rows.Y).shifted(-constants).X
        return Rows(X.sorted_indices(), rows.Y, rows.weights)

    source = design.source.mapped(replaced)
    return make_design(source, design.fit_intercept, gram=design.gram is not None)


def _replacements(design: Compressed) -> Array | None:
    """Return T such that X T is X with its dependent columns made from the others."""
    root, noise = design.pivoted_root(), design.noise()
    is_clear = (noise <= 1e-4 * design.norms)[root.order].all()
    if root.n_strong == root.order.size and is_clear:
        return None
    R, _, order = reveal_rank(root, noise, design.norms)
    rank = len(R)
    independent, dependent = order[:rank], order[rank:]
    T = np.diag((design.norms > 0).astype(float))
    T[dependent, dependent] = 0.0
    shares = dependence(R[:, :rank], R[:, rank:], noise[dependent])
    T[np.ix_(independent, dependent)] = shares
    # Columns that are exactly dependent already, as dummies are, need no copy.
    changes = design.columns(dependent) - design.times(T[:, dependent])
    is_exact = column_squares(changes) <= (1e-12 * design.norms[dependent]) ** 2
    return None if is_exact.all() else T


def _from_moments(design: Compressed, T: Array) -> Compressed:
    """A stream, or a fold that was merged from moments, has no rows to change."""
    moments, p = design.rooted_moments, design.n_features
    assert moments.root is not None
    root, offset = moments.root.copy(), moments.offset.copy()
    root[:, :p] = root[:, :p] @ T
    if not design.fit_intercept:
        offset[:p] += moments.mean[:p] @ T - moments.mean[:p]
    gram = root[:, :p].T @ root
    changed = replace(moments, offset=offset, gram=gram, root=root, rounding=None)
    return Compressed(changed, design.fit_intercept)
