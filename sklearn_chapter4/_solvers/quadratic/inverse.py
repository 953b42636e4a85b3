"""Factorise a Hessian once, in its own precision, to solve with it many times."""

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from ..._data.arrays import Array


class Inverse:
    """H + diag(diagonal) = L L', by Cholesky's method. Calling it solves for H⁻¹ b."""

    def __init__(self, H: Array, diagonal: Array | float) -> None:
        factorise, self._solve = get_lapack_funcs(("potrf", "potrs"), (H,))
        self._substitute = get_blas_funcs("trsv", (H,))
        total, damping = H.diagonal() + diagonal, 10 * float(np.finfo(H.dtype).eps)
        while True:  # add a share of the diagonal until rounding leaves H definite
            damped = H.copy()
            damped.ravel()[:: len(H) + 1] = total * (1 + damping)
            self.L, failed = factorise(damped.T, lower=True, clean=0, overwrite_a=True)
            if not failed or damping > 1:
                break
            damping *= 30
        # Whether each column has a part outside the span of those before it that stands
        # clear of the damping. If not, H has directions too flat for this precision.
        self.is_sharp = bool((self.L.diagonal() ** 2 > 10 * damping * total).all())

    def __call__(self, b: Array) -> Array:
        if b.size > len(b):
            return self._solve(self.L, b, lower=True)[0]
        half = self._substitute(self.L, b.ravel(), lower=True)  # several times faster
        return self._substitute(self.L, half, lower=True, trans=True).reshape(b.shape)


class InverseByRows:
    """The same for H = A'A, where A has fewer rows than columns.

    With B = A / √diagonal, Woodbury's identity needs only a small factorisation:
    (B'B + I)⁻¹ = I - B'(B B' + I)⁻¹ B.
    """

    def __init__(self, A: Array, diagonal: Array) -> None:
        self.scale = (diagonal**-0.5).astype(A.dtype)
        self.B = A * self.scale
        self.small = Inverse(self.B @ self.B.T, 1.0)
        self.is_sharp = self.small.is_sharp

    def __call__(self, b: Array) -> Array:
        scaled = b.T.astype(self.B.dtype) * self.scale
        scaled -= self.small(self.B @ scaled.T).T @ self.B
        return (scaled * self.scale).T
