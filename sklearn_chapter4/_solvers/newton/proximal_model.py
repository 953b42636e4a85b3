"""The quadratic model of a loss in some entries of beta, as a matrix or as columns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._data.arrays import Array, Matrix, require_room
from ..._data.rows import Rows, Sums
from ..._model.hessian import Entries, curvatures
from ..._model.penalty import Penalty
from ..._model.problem import Point, Problem, once_for_all_strengths
from ..compiled import kernel
from ..optima import shifted_best
from ..quadratic.columns import MAX_DENSE, ColumnModel
from ..quadratic.gram import GramModel
from ..quadratic.sweeps import Ending, Goal
from .preconditioner import is_small, n_sampled, work_of
from .thinning import Thinned, thinnable

_SMALL = 500  # a matrix of this side is factorised in a few milliseconds
_VERY_TALL = 50  # with so many rows for each entry, a sample makes the matrix quick
_MOST_PRODUCTS = 50  # of a step by blocks
# The sweeps of a rough step end once they add this share to its gain.
_ROUGH_GAIN = 1e-3
_NEGLIGIBLE = 1e-4  # a term of H under this share of the mean is left out
_DAMPING = 1e-13  # a share of H's diagonal, which keeps it definite despite rounding
_CRAWLING = 4  # an effort that is asked for only after the steps have crawled twice
THOROUGH = 32  # an effort at which next to nothing is left out
# No coefficient should move a score by more than this many times the usual size of
# scores, plus its own part in that score: the curvature would no longer be what the
# model takes it for. A rare column is apt to, and would shorten the whole step.
_REACH = 2.0


def model_at(
    problem: Problem, point: Point, moving: Array, effort: int, is_far: bool
) -> Model:
    """Return a model of the entries of beta that `moving` marks, by their shape.

    A matrix copes with any correlation, but has the square of their number. Blocks
    divide that by the number of classes, and are good enough far from the optimum.
    Columns avoid it, and serve if they are sparse, or many and short.

    `effort` starts at 1. With more, a model leaves out fewer rows, and is solved more
    fully.
    """
    size, K = int(np.count_nonzero(moving)), problem.shape[1]
    rows = problem.design.rows
    kind: type[_Matrix | _ClassBlocks | _Columns] = _Matrix
    if effort >= _CRAWLING and size <= MAX_DENSE:
        return _Matrix(problem, point, moving, effort)
    is_large = size > max(_SMALL, problem.design.moments.n_rows / _VERY_TALL)
    if K > 1 and ((is_far and is_large) or size > MAX_DENSE):
        kind = _ClassBlocks
    if rows is not None and point.hessian.rows is not None:
        if rows.is_sparse and not rows.is_tall:
            is_large = size > _SMALL / 2
        elif rows.is_sparse:
            is_large = K == 1 and size > 2 * _SMALL
        else:
            is_large = K == 1 and size > max(_SMALL, 3 * rows.n_rows)
        if is_large or (moving.sum(axis=0) ** 2).sum() > 4 * MAX_DENSE**2:
            kind = _Columns
    return kind(problem, point, moving, effort)


class Model(ABC):
    is_rough = True  # whether more effort would improve it
    is_joint = True  # whether it solves for all classes at once

    def __init__(self, moving: Array, effort: int) -> None:
        self.effort = effort
        self.moving, self.entries = moving, Entries.of(moving)
        self.is_used: Array = np.asarray(moving.any(axis=1))  # of the terms
        self.places = self.entries.terms * moving.shape[1] + self.entries.outputs

    @abstractmethod
    def minimum(
        self, problem: Problem, point: Point, is_near: bool
    ) -> tuple[Array, float]:
        """Return the best step, and the decrease that it expects.

        That is negative if the model could not be minimised.
        """

    def _start(self, problem: Problem, point: Point) -> tuple[Array, Array, Penalty]:
        """Return the coefficients, minus the loss's gradient, and their penalty."""
        (l1, l2, signs), terms = problem.penalty, self.entries.terms
        penalty = Penalty(l1.take(terms), l2.take(terms), signs.take(terms))
        w = point.beta.take(self.places)
        return w, penalty.l2 * w - point.gradient.take(self.places), penalty

    def _within_reach(
        self, problem: Problem, w: Array, c: Array, penalty: Penalty
    ) -> Array:
        """Return the curvatures that keep each coefficient's own move within reach."""
        largest = _largest_entries(problem)[self.entries.terms]
        slopes = np.abs(penalty.steepest_slope(w, penalty.l2 * w - c))
        usual_score = np.sqrt(problem.null_model[1] / problem.usual_curvature)
        return slopes * largest / (_REACH * (usual_score + np.abs(w) * largest))

    def _like_beta(self, d: Array) -> Array:
        direction = np.zeros(self.moving.shape)
        direction.put(self.places, d)
        return direction


class _Matrix(Model):
    def __init__(
        self, problem: Problem, point: Point, moving: Array, effort: int
    ) -> None:
        super().__init__(moving, effort)
        size, n_rows = self.entries.terms.size, problem.design.moments.n_rows
        what = "The Hessian of the coefficients in use"
        require_room(
            (size, size), what, "Use a stronger L1 penalty, or data in memory."
        )
        thinned = Thinned(point.hessian, None, n_rows)
        if not is_small(problem, size):
            thinned = thinnable(problem, point.hessian, is_used=self.is_used)
            thinned = thinned.without_flat_rows(_NEGLIGIBLE / effort**4)
            count = n_sampled(problem, size, work_of(problem, n_rows, 2))
            thinned = thinned.sample(effort * count)
        self.is_rough = thinned.n_rows < n_rows
        H = problem.definite_matrix(thinned.hessian, self.entries)
        _damp(H, self._within_reach(problem, *self._start(problem, point)))
        self.quadratic = GramModel.of(H, np.sqrt(point.cost), is_damped=True)

    def minimum(
        self, problem: Problem, point: Point, is_near: bool
    ) -> tuple[Array, float]:
        (w, c, penalty), model = self._start(problem, point), self.quadratic
        model.move_to(w, c)
        if is_near:
            moved = model.solve(w, penalty)
        # Sweeps never raise the cost, so they also serve if rounding spoils the above.
        if not is_near or model.ending is Ending.STUCK:
            moved = model.minimise(w.copy(), c, penalty, Goal(0.0, _ROUGH_GAIN))
        d = moved - w
        decrease = d @ (c - model.times(d) / 2) + penalty.fall(w, moved)
        return self._like_beta(d), float(decrease)


class _ClassBlocks(Model):
    """Proximal gradient steps with momentum (FISTA), scaled by a block for each class.

    Each step solves a lasso for each class alone, which copes with any correlation of
    the columns. Products with H then bring in how the classes act on each other.
    """

    is_joint = False

    def __init__(
        self, problem: Problem, point: Point, moving: Array, effort: int
    ) -> None:
        super().__init__(moving, effort)
        whole = thinnable(problem, point.hessian, is_used=self.is_used)
        self.hessian = whole.without_flat_rows(_NEGLIGIBLE / effort**4).hessian
        self.share = 10 * _ROUGH_GAIN / effort**2
        self.parts, self.blocks = self.entries.parts(), []
        self.damping = self._within_reach(problem, *self._start(problem, point))
        for k, part in enumerate(self.parts):
            terms = self.entries.terms[part]
            sample = whole.of_outputs(slice(k, k + 1)).without_flat_rows(_NEGLIGIBLE)
            n_rows = 2 * effort * n_sampled(problem, terms.size)
            own = Entries(0 * terms, terms)
            H = problem.definite_matrix(sample.sample(n_rows).hessian, own)
            self.damping[part] = _damp(H, self.damping[part])
            self.blocks.append(GramModel.of(H, np.sqrt(point.cost), is_damped=True))
        # The places of the terms in which all classes move: a row for each term.
        is_in_all = moving[self.entries.terms].all(axis=1)
        self.shiftable = np.flatnonzero(is_in_all).reshape(len(self.parts), -1).T

    def minimum(
        self, problem: Problem, point: Point, is_near: bool
    ) -> tuple[Array, float]:
        start, c_start, penalty = self._start(problem, point)
        w, c, earlier = start, c_start, (start, c_start)
        gains, streak, stiffness = [0.0], 0, 1.3
        for _ in range(_MOST_PRODUCTS * self.effort):
            momentum = streak / (streak + 3)
            ahead = w + momentum * (w - earlier[0]), c + momentum * (c - earlier[1])
            moved = self._each_class(w, *ahead, penalty, stiffness)
            d = self._shifted(moved, start, penalty) - start
            image = self.hessian.times(self._like_beta(d)).take(self.places)
            there = c_start - image - self.damping * d
            gain = d @ (c_start + there) / 2 + penalty.fall(start, start + d)
            if gain < gains[-1]:  # too much momentum, or else H is steeper than assumed
                stiffness *= 1 if streak else 2
                streak = 0
                if stiffness > 100:
                    break
                continue
            earlier, (w, c), streak = (w, c), (start + d, there), streak + 1
            gains.append(float(gain))
            if len(gains) > 3 and gain - gains[-4] <= self.share * gain:
                break
        return self._like_beta(w - start), gains[-1] or float(gain)

    def _each_class(
        self, w: Array, ahead: Array, c: Array, penalty: Penalty, stiffness: float
    ) -> Array:
        """Minimise about `ahead`, as if H were `stiffness` times the blocks."""
        moved, penalty = w.copy(), penalty.times(1 / stiffness)
        for part, block in zip(self.parts, self.blocks, strict=True):
            block.move_to(ahead[part], c[part] / stiffness)
            moved[part] = block.solve(w[part], penalty.of(part))
        return moved

    def _shifted(self, w: Array, start: Array, penalty: Penalty) -> Array:
        """Add to all classes of a term the constant that its penalty likes best.

        The loss does not change, so the steps would only creep that way. The damping
        does, and a shift is not made if it adds more there than it saves.
        """
        places = self.shiftable
        W = np.stack([w[places], shifted_best(w[places], penalty.of(places[:, :1]))])
        costs = penalty.of(places).each(W)
        costs += self.damping[places] * (W - start[places]) ** 2 / 2
        before, after = costs.sum(axis=2, keepdims=True)
        w[places] = np.where(after < before, W[1], W[0])
        return w


class _Columns(Model):
    """For one output, d'H d = |√(s c) Z d|². For the softmax it is a difference,

    d'H d = Σ_k |√(s p_k) Z d_k|² - |Σ_k √s p_k Z d_k|².
    """

    def __init__(
        self, problem: Problem, point: Point, moving: Array, effort: int
    ) -> None:
        super().__init__(moving, effort)
        rows, (outputs, terms) = point.hessian.rows, self.entries
        self.goal = Goal(0.0, 5 * _ROUGH_GAIN / effort**2)
        # Sparse columns are not centred, so their intercept is the score at x = 0.
        self.offsets = problem.terms.offsets * rows.is_sparse
        if rows.is_sparse:
            Z, places = _sparse_terms(problem), terms.copy()
        else:
            used, places = np.unique(terms, return_inverse=True)
            X = rows.dense(used[1:] - 1) - problem.terms.offsets[used[1:]]
            Z = sparse.csr_array(np.vstack([np.ones(rows.n_rows), X.T]))
        counts, c = np.diff(Z.indptr)[places], np.ascontiguousarray(rows.Y.T)
        s, is_coupled = rows.row_weights * problem.terms.factor, len(c) > 1
        room = int(counts.sum()) * (1 + is_coupled)
        out = _Gathered(
            np.empty(room),
            np.empty(room, np.int32),
            np.zeros(terms.size + 1, np.int32),
            *np.zeros((2, terms.size)),
        )
        factors = curvatures(c) * s, np.sqrt(c * s), np.sqrt(c)
        which = places, outputs.copy(), _NEGLIGIBLE / effort**4
        _gather((Z.data, Z.indices, Z.indptr), which, factors, out)
        A = sparse.csr_array(out[:3], (terms.size, c.size + rows.n_rows * is_coupled))
        B = None
        if is_coupled:
            B = sparse.csr_array((A.data.copy(), A.indices, A.indptr), A.shape)
            B.data[1::2] *= -1
        is_live = problem.variances[terms, 0] > 0
        norms = np.sqrt(out.diagonal + problem.least_curvatures[terms]) * is_live
        self.quadratic = ColumnModel(A, norms, 0 * norms, np.sqrt(point.cost), B)
        self.quadratic.is_damped = True
        self.quadratic.is_full = (2 * counts > rows.n_rows) & rows.is_sparse
        self.left_out = out.left_out

    def minimum(
        self, problem: Problem, point: Point, is_near: bool
    ) -> tuple[Array, float]:
        (w, c, penalty), model = self._start(problem, point), self.quadratic
        outputs, terms = self.entries
        c -= self.offsets[terms] * point.gradient[0, outputs]
        damping = self._within_reach(problem, w, c, penalty)
        damping += self.left_out + _DAMPING * model.norms**2
        # Its term, damping (moved - w)² / 2, is an L2 term and a linear one.
        damped = penalty._replace(l2=penalty.l2 + damping)
        moved = model.minimise(w.copy(), c + damping * w, damped, self.goal)
        d = moved - w
        decrease = d @ (c - (model.times(d) + damping * d) / 2) + penalty.fall(w, moved)
        direction = self._like_beta(d)
        direction[0] += self.offsets @ direction
        return direction, float(decrease)


def _damp(H: Array, least: Array) -> Array:
    """Raise H's diagonal to `least`, and a trace more. Return the first part."""
    diagonal = np.einsum("ii->i", H)  # a view
    added = np.maximum(least - diagonal, 0.0)
    diagonal += added + _DAMPING * diagonal
    return added


@once_for_all_strengths
def _largest_entries(problem: Problem) -> Array:
    """Return the most that each term reaches in any row."""

    def block_largest(block: Rows) -> Sums:
        X, largest = block.X, np.zeros(block.n_features)
        if not block.is_sparse:
            return ([np.abs(X - problem.terms.offsets[1:]).max(axis=0)],)
        np.maximum.at(largest, X.indices, np.abs(X.data))
        return ([largest],)

    (each,) = problem.design.by_rows.shifted.reduce(block_largest)
    return np.append(1.0, np.max(each, axis=0))


@once_for_all_strengths
def _sparse_terms(problem: Problem) -> Matrix:
    """Return [1, X]', so that each term can be read alone."""
    X = problem.design.by_rows.rows.X
    ones = sparse.csr_array(np.ones((1, X.shape[0])))
    return sparse.vstack([ones, X.T.tocsr()], "csr")


class _Gathered(NamedTuple):
    """A sparse matrix with a row for each entry of beta, and two facts of each row."""

    values: Array
    places: Array
    starts: Array
    diagonal: Array  # of H
    left_out: Array  # the part of the diagonal that was negligible


@kernel(reorder=False, _nrt=False)
def _gather(Z: tuple, which: tuple, factors: tuple, out: _Gathered) -> None:
    """Write the non-zeros of √(s p_k) Z, and after each that of √s p_k Z."""
    (data, rows, bounds), (terms, outputs, negligible) = Z, which
    curvatures, roots, couplings = factors
    (K, n), size = roots.shape, 0
    for e in range(terms.size):
        k, first, last = outputs[e], bounds[terms[e]], bounds[terms[e] + 1]
        total = kept = 0.0
        for s in range(first, last):
            total += data[s] ** 2 * curvatures[k, rows[s]]
        least = negligible * total / (last - first + 1)
        for s in range(first, last):
            i = rows[s]
            if data[s] ** 2 * curvatures[k, i] > least:
                kept += data[s] ** 2 * curvatures[k, i]
                out.values[size], out.places[size] = data[s] * roots[k, i], k * n + i
                size += 1
                if K > 1:
                    out.values[size] = out.values[size - 1] * couplings[k, i]
                    out.places[size] = K * n + i
                    size += 1
        out.starts[e + 1], out.diagonal[e] = size, kept
        out.left_out[e] = max(total - kept, 0.0)
