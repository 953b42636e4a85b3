"""Ridge for every alpha from one decomposition.

Choose directions W in which both the data and the penalty are diagonal:
X W = U diag(sigma) with orthonormal U, and W' diag(l2) W = I. Then

    w(alpha) = W diag(sigma / (sigma^2 + alpha)) U'Y.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._data.arrays import Array, column_squares, reciprocal, require_room
from ..._data.design import Centred, Design
from .orthogonal import Factors, has_like_scales, orthogonal_factors

# Eigenvalues of a Gram matrix below this share of the largest have too few digits.
_WEAK = 1e-5
# Wide data has no cheaper matrix to turn to, so its Gram matrix is trusted further, and
# measured a second time down to the second share.
_WEAK_WIDE, _LOST_WIDE = 1e-6, 1e-10
# Columns this many times longer than the n-th longest would drown the others in it, at
# the first measurement and at the second.
_SWAMPING, _TOO_LONG = 300, 5000
_FEW_ENTRIES = 2**14  # their QR is quick, and a digit better than a second measurement
_BLOCK_ENTRIES = 2**21  # of a dense product with a wide X


@dataclass(frozen=True)
class Spectrum:
    l2: Array  # the penalty on each feature at alpha = 1
    singular: Array  # sigma
    penalised: Array  # False for a direction that the penalty does not touch
    projections: Array  # U'Y
    to_coef: Callable[[Array], Array]  # C -> W C; for wide data W is never formed
    left: Array | None = None  # U, for wide data
    is_from_gram: bool = True  # and not from the columns, which keep more digits

    def curvature(self, alphas: Array) -> Array:
        """Return sigma^2 + alpha, of shape (alphas, directions)."""
        return self.singular**2 + alphas[:, None] * self.penalised

    def coefs(self, alphas: Array) -> Array:
        """Return the solutions, of shape (alphas, features, targets)."""
        filters = self.singular / self.curvature(alphas)
        C = filters.T[:, :, None] * self.projections[:, None, :]
        rank, n_alphas, n_targets = C.shape
        flat = self.to_coef(C.reshape(rank, n_alphas * n_targets))
        return flat.reshape(-1, n_alphas, n_targets).swapaxes(0, 1)

    def directions(self) -> Array:
        """Return W."""
        return self.to_coef(np.eye(self.singular.size))


def decompose(design: Design, l2: Array, *, penalised: bool = True) -> Spectrum:
    """Return the spectrum. With `penalised=False` it judges the rank for alpha = 0."""
    if design.gram is None:
        return _decompose_wide(design.by_rows, l2, penalised)
    live = design.norms.nonzero()[0]
    if live.size and l2[live].all() and not design.rounding(not penalised).any():
        if has_like_scales(design.norms[live] / np.sqrt(l2[live])):
            return _decompose_gram(design, l2, live)
    return _decompose_columns(design, l2, live, penalised)


def _decompose_gram(design: Design, l2: Array, live: Array) -> Spectrum:
    """The directions are the eigenvectors of X'X, and sigma^2 are its eigenvalues."""
    p, scale = design.n_features, 1 / np.sqrt(l2[live])
    gram = design.gram if live.size == p else design.gram[np.ix_(live, live)]
    values, vectors = np.linalg.eigh(gram * scale * scale[:, None])
    W = np.zeros((p, live.size))
    W[live] = scale[:, None] * vectors
    m = np.count_nonzero(values < _WEAK * values[-1])
    weak, W, singular = W[:, :m], W[:, m:], np.sqrt(values[m:])
    projections = W.T @ design.cross / singular[:, None]
    if m:
        more_W, more_singular, U = _measure_weak(design, weak, W / singular)
        W, singular = np.hstack([more_W, W]), np.concatenate([more_singular, singular])
        projections = np.concatenate([U.T @ design.targets, projections])
    return Spectrum(l2, singular, singular > 0, projections, W.__matmul__)


def _measure_weak(
    design: Design, weak: Array, strong: Array
) -> tuple[Array, Array, Array]:
    """Return W, sigma and U within the weak directions, from X itself and not X'X.

    X @ strong is orthonormal. Directions that hold only rounding error are left out.
    """
    X = design.columns(slice(None))
    image = X @ weak
    leak = strong @ (strong.T @ (X.T @ image))
    U, singular, Vt = np.linalg.svd(image - X @ leak, full_matrices=False)
    W = (weak - leak) @ Vt.T
    kept = singular > np.sqrt(column_squares(design.noise(False)[:, None] * W))
    return W[:, kept], singular[kept], U[:, kept]


def _decompose_wide(design: Centred, l2: Array, penalised: bool) -> Spectrum:
    """Decompose the rows' Gram matrix, keeping aside columns that would swamp it."""
    live, scale = design.norms > 0, reciprocal(np.sqrt(l2))
    size, n = design.norms * scale, design.rows.n_rows
    sizes = size[size > 0]
    nth_longest = np.sort(sizes)[-n:][0] if sizes.size else 0.0
    aside = live & ((l2 == 0) | (size > _SWAMPING * nth_longest))
    # The QR that columns aside need is slow, and a second measurement may spare it.
    is_mild = l2[aside].all() and size.max() < _TOO_LONG * nth_longest
    if aside.any() and is_mild and n * design.n_features > _FEW_ENTRIES:
        if (whole := _decompose_kernel(design, l2, live)) is not None:
            return whole
    rest = _decompose_kernel(design, l2, live & ~aside)
    if rest is not None and not aside.any():
        return rest
    chosen = np.flatnonzero(live if rest is None else aside)
    return _decompose_columns(design, l2, chosen, penalised, rest)


def _decompose_kernel(design: Centred, l2: Array, chosen: Array) -> Spectrum | None:
    """U holds the eigenvectors of X L^-1 X', and W = L^-1 X'U / sigma.

    Here L = diag(l2), and X has only the `chosen` columns. Returns None if that matrix
    has lost some of the data.
    """
    scale = reciprocal(np.sqrt(l2)) * chosen
    values, U = np.linalg.eigh(design.kernel(scale))
    top = max(values[-1], 0.0)

    def from_rows(dual: Array) -> Array:
        return scale[:, None] ** 2 * design.transposed_times(dual)

    def are_empty(directions: Array) -> bool:
        """Centring and repeated rows leave directions that are truly empty."""
        data = scale[:, None] * design.transposed_times(directions[:, -8:])
        return bool(np.linalg.norm(data) <= 1e-12 * np.sqrt(top))

    m = np.count_nonzero(values <= _WEAK_WIDE * top)
    if is_remeasured := not are_empty(U[:, :m]):
        if design.rows.n_rows * design.n_features <= _FEW_ENTRIES:
            return None
        weak, strong = U[:, :m], U[:, m:]
        parts = np.array_split(weak, min(m * scale.size // _BLOCK_ENTRIES + 1, m), 1)
        image = np.hstack([design.times(from_rows(part)) for part in parts])
        leak = strong.T @ image / values[m:, None]
        values[:m], turn = np.linalg.eigh(weak.T @ image)
        U = np.hstack([(weak - strong @ leak) @ turn, strong + weak @ leak.T])
        m = np.count_nonzero(values <= _LOST_WIDE * top)
        if not are_empty(U[:, :m]):
            return None
    U, singular = U[:, m:], np.sqrt(values[m:])

    def to_coef(C: Array) -> Array:
        coef = from_rows(U @ (C / singular[:, None]))
        if is_remeasured:  # that sum has cancelled, so correct it by X W = U sigma
            missing = C - U.T @ design.times(coef) / singular[:, None]
            coef += from_rows(U @ (missing / singular[:, None]))
        return coef

    return Spectrum(l2, singular, singular > 0, U.T @ design.targets, to_coef, U)


def _decompose_columns(
    design: Design,
    l2: Array,
    chosen: Array,
    penalised: bool,
    rest: Spectrum | None = None,
) -> Spectrum:
    """Factorise the chosen columns themselves, beside the spectrum of the `rest`."""
    require_room(
        (len(design.targets), chosen.size),
        "The orthogonal factorisation that this ill-conditioned data needs",
        "Use a larger alpha, solver='sparse_cg', or fewer columns.",
    )
    X, strength = design.columns(chosen), l2[chosen]
    noise = design.noise(l2 * penalised == 0)[chosen]
    if rest is not None:
        assert rest.left is not None
        X = np.hstack([X, rest.left * rest.singular])
        # An eigenvector is only as exact as its eigenvalue is large.
        leak = 1e-12 * rest.singular + 1e-14 * rest.singular[-1:] ** 2 / rest.singular
        noise = np.concatenate([noise, leak])
        strength = np.concatenate([strength, np.ones(rest.singular.size)])
    factors, n_free = _factorise_around_free(X, noise, strength)

    def to_coef(C: Array) -> Array:
        both = factors.right @ C
        own, others = both[: chosen.size], both[chosen.size :]
        if rest is None:
            coef = np.zeros((design.n_features, C.shape[1]))
        else:
            coef = rest.to_coef(others)
        coef[chosen] = own
        return coef

    U, singular = factors.left, factors.singular
    is_penalised = np.arange(singular.size) >= n_free
    projections = U.T @ design.targets
    return Spectrum(l2, singular, is_penalised, projections, to_coef, U, False)


def _factorise_around_free(X: Array, noise: Array, l2: Array) -> tuple[Factors, int]:
    """Put the unpenalised columns first, then what they leave of the others."""
    free = l2 == 0
    if not free.any():
        return orthogonal_factors(X, noise, np.sqrt(l2)), 0
    first = orthogonal_factors(X[:, free], noise[free], np.ones(free.sum()))
    explained = first.left.T @ X[:, ~free]
    remainder = X[:, ~free] - first.left @ explained
    second = orthogonal_factors(remainder, noise[~free], np.sqrt(l2[~free]))
    n_free = first.singular.size
    right = np.zeros((l2.size, n_free + second.singular.size))
    right[free, :n_free] = first.right
    right[free, n_free:] = -(first.right / first.singular) @ explained @ second.right
    right[~free, n_free:] = second.right
    left = np.hstack([first.left, second.left])
    singular = np.concatenate([first.singular, second.singular])
    return Factors(left, singular, right), n_free
