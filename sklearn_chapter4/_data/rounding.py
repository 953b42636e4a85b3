"""Make unpenalised columns exactly dependent if only their rounding keeps them apart.

Three float32 shares add up to 1 within 1e-7. Without a penalty, a solver finds that
difference and gives it coefficients of a million. Least squares avoids this when it
judges the rank. For the other solvers, one column of the three is replaced by what the
others make of it, which moves it by no more than its own rounding.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from .arrays import Array, Matrix
from .design import Compressed, Design, make_design
from .factor import PivotedRoot, dependence, reveal_rank, scaled_cholesky
from .rows import Rows

_MAX_FEATURES = 2000  # beyond, the factorisation would take longer than most fits


def without_rounding(design: Design, is_free: Array) -> Design:
    """Return the design itself, or a float64 copy with dependent columns replaced.

    Only the columns in the mask `is_free`, which have no penalty, are considered.
    """
    if not design.rounding(is_free).any():
        return design
    p, free = design.n_features, np.flatnonzero(is_free & (design.norms > 0))
    if not 0 < free.size <= _MAX_FEATURES or (T := _replacements(design, free)) is None:
        return design
    if design.source is None:
        return _from_moments(design, T)
    constants = design.centre[:p] - design.centre[:p] @ T  # they keep the means

    def replaced(rows: Rows) -> Rows:
        if not rows.is_sparse:
            return Rows(rows.dense() @ T + constants, rows.Y, rows.weights)
        X = Rows(rows.X @ T, rows.Y).shifted(-constants).X
        return Rows(X.sorted_indices(), rows.Y, rows.weights)

    source = design.source.mapped(replaced)
    return make_design(source, design.fit_intercept, gram=design.gram is not None)


def _replacements(design: Design, free: Array) -> Matrix | None:
    """Return T such that X T is X with its dependent columns made from the others."""
    part, places = design, free
    if design.gram is None:
        source = design.source.mapped(lambda rows: rows.gathered().with_columns(free))
        part = make_design(source, design.fit_intercept, gram=True)
        places = np.arange(free.size)
    if design.resolves(scaled_cholesky(part.gram[np.ix_(places, places)])[1], free):
        return None
    noise = design.noise()
    root = PivotedRoot(part.columns(places), part.targets, part.leftover, free, 0)
    R, _, order = reveal_rank(root, noise, design.norms)
    rank = len(R)
    is_rounded = design.rounding()[order[rank:]] > 0  # unlike dummies, which are exact
    if not is_rounded.any():
        return None
    independent, dependent = order[:rank], order[rank:][is_rounded]
    shares = dependence(R[:, :rank], R[:, rank:][:, is_rounded], noise[dependent])
    T = sparse.eye_array(design.n_features, format="lil")
    T[dependent, dependent] = 0.0
    T[np.ix_(independent, dependent)] = shares
    return T.tocsr()


def _from_moments(design: Design, T: Matrix) -> Compressed:
    """A stream, or a fold that was merged from moments, has no rows to change."""
    assert isinstance(design, Compressed)
    moments, p = design.rooted_moments, design.n_features
    assert moments.root is not None
    root, offset = moments.root.copy(), moments.offset.copy()
    root[:, :p] = root[:, :p] @ T
    if not design.fit_intercept:
        offset[:p] += moments.mean[:p] @ T - moments.mean[:p]
    gram = root[:, :p].T @ root
    variance = np.append(gram.diagonal(), moments.variance[p:])
    changed = replace(moments, offset=offset, variance=variance, gram=gram, root=root)
    return Compressed(replace(changed, rounding=None), design.fit_intercept)
