"""Decide whether a cost has no finite optimum, and find the columns that cause it.

A row's *margin* is the score of its class less that of another class. For a count of
zero it is minus the score. As a margin grows, its part of the loss falls towards zero.
So there is no optimum exactly if some change d of the unpenalised coefficients lifts
some margins, lowers none, and keeps the scores of the counts above zero (Albert and
Anderson, 1984). Such margins are *separated*. All others are *tied*: no such d moves
them.

Give the margins that are known to be tied the goal 0, the others the goal 1, and
minimise

    F(d) = Σ_tied margin² + Σ_others max(1 - margin, 0)².

If F reaches zero, d proves that the others are separated. If not, those that fall short
at its minimum are tied too, or else F could fall further. Mark them so, and repeat.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._data.arrays import Array, reciprocal
from .._data.rows import Rows, Sums
from .._model.hessian import Entries, Hessian
from .._model.problem import Problem
from .driver import PROMISE
from .quadratic.conjugate_gradient import Operator, conjugate_gradient
from .quadratic.inverse import Inverse

_TIED, _LIFTED, _IGNORED = 0.0, 1.0, -np.inf  # the goals
_EXACT = 1e-7  # a tied margin may move by this much, when the others move by 1
_DAMPING = 1e-10  # a smaller share of the usual curvature is taken for none
_MAX_SIDE = 1000  # with more unknowns, conjugate gradients stand in for a matrix
_MAX_PASSES = 2000  # over the rows; then the search gives up, and claims nothing
_FEW = 10  # so many columns are worth trying one by one, since a warning lists them


class Trial(NamedTuple):
    d: Array
    total: float  # F(d)
    downhill: Array  # minus half its gradient
    is_proof: bool


class Separation:
    """The directions that lift margins: of `single` coefficients, and a `joint` one.

    `rows` holds each row's target in Y, and then the goals of its margins.
    """

    def __init__(self, problem: Problem, beta: Array, gap: float) -> None:
        """`beta` is a fit whose cost is about `gap` above the infimum, or less."""
        self.problem, self.terms = problem, problem.terms._replace(factor=1.0)
        self.passes = 0
        (l1, l2, _), K = problem.penalty, problem.shape[1]
        self.is_free = (l1 + l2 == 0) & (problem.variances > 0)
        # Only differences between classes matter, so the first is held at zero.
        self.unknowns = self.is_free & (np.arange(K) >= (K > 1))
        self.single = self.joint = np.zeros(problem.shape)
        if not self.is_free[1:].any():
            return
        self.rows = self._with_first_goals(beta, gap)
        if not self._count_open() or self._is_held_by_a_sample():  # an ordinary fit
            return
        self.single = self._single_columns()
        self._mark(self.single, 0.0, np.inf, _IGNORED)
        self.joint = self._joint_direction(beta)

    def features(self) -> list[int]:
        """Return some features that are enough to lift every separated margin."""
        if not (self.single.any() or self.joint.any()):
            return []
        alone = np.flatnonzero(self.single[1:].any(axis=1))
        return np.union1d(alone, self._fewest(self.joint)).tolist()

    def direction(self) -> Array:
        """Return a change of beta that lifts every separated margin by 1/2 or more."""
        if not self.single.any():
            return self.joint
        single, joint = self.terms.scorer(self.single), self.terms.scorer(self.joint)

        def needed(block: Rows) -> Sums:
            lack = 1 - _margins(joint(block), block)
            return ([(lack * reciprocal(_margins(single(block), block))).max()],)

        return self.joint + max(0, *self.rows.reduce(needed)[0]) * self.single

    def _with_first_goals(self, beta: Array, gap: float) -> Any:
        """The loss of a separated margin could all be removed, so it is within the gap.

        This is all that the fit decides, and it only saves work.
        """
        loss, scores = self.problem.loss, self.terms.scorer(beta)
        promised = PROMISE * self.problem.loss_weight * self.problem.null_model[1]
        limit = max(100 * gap, promised) / self.problem.terms.factor

        def goals(block: Rows) -> Array:
            y = block.Y[:, 0]
            shares = np.abs(loss.evaluate(scores(block), y)[1]) * block.row_weights
            goals = np.where(shares > limit, _TIED, _LIFTED)
            if len(goals) > 1:  # a class has no margin over itself
                goals[_own(block)] = _IGNORED
            return goals if loss.predicts_classes else goals * (y == 0)

        return _with_goals(self.problem.design.by_rows.shifted, goals)

    def _is_held_by_a_sample(self) -> bool:
        """Whether the tied margins of a few rows leave no way to move any score.

        Take a random d, and keep the part of it that moves none of those margins. For
        their Hessian H and a tiny diagonal D, repeating (H + D)⁻¹ D does just that.
        """
        n, side = self.problem.design.moments.n_rows, self.unknowns.sum()
        if not self.rows.can_index or side > _MAX_SIDE:
            return False
        sample = self.rows.take(np.arange(0, n, n // (10 * side + 200) + 1))
        hessian = self._hessian(sample, lambda block: block.Y.T[1:] == _TIED)
        variances = self.problem.variances * self.unknowns
        D = _DAMPING * sample.n_rows * variances
        solve = self._inverse(hessian, D, self.unknowns)
        d = np.random.default_rng(0).normal(size=D.shape) * reciprocal(variances**0.5)
        scores = self.terms.scorer(solve(D * solve(D * solve(D * d))))
        (moved,) = self.rows.reduce(lambda block: ([np.abs(scores(block)).max()],))
        return max(moved) < _EXACT

    def _count_open(self) -> int:
        return self.rows.over_chunks(lambda rows: (rows.Y[:, 1:] == _LIFTED).sum(), sum)

    def _mark(self, d: Array, low: float, high: float, goal: float) -> None:
        """Give a new goal to the open margins that d moves by between low and high."""
        scores = self.terms.scorer(d)

        def goals(block: Rows) -> Array:
            old, moves = block.Y.T[1:], _margins(scores(block), block)
            is_marked = (old == _LIFTED) & (low < moves) & (moves < high)
            return np.where(is_marked, goal, old)

        self.rows = _with_goals(self.rows, goals)

    def _single_columns(self) -> Array:
        """Return the sum of the directions that move one coefficient alone.

        That is the usual case: a category without counts, or without some class. Count
        the margins that a coefficient lifts, and those that it moves at all.
        """

        def counts(block: Rows) -> Sums:
            signs = block.X.sign() if block.is_sparse else np.sign(block.X)
            lifted = _slopes(1.0 * (block.Y.T[1:] == _LIFTED), block).T
            moved = np.abs(_slopes(1.0 * (block.Y.T[1:] != _IGNORED), block).T)
            return (
                np.vstack([lifted.sum(axis=0), signs.T @ lifted]),
                np.vstack([moved.sum(axis=0), abs(signs).T @ moved]),
            )

        lifted, moved = self.rows.reduce(counts)
        is_allowed = self.is_free & (lifted * self.problem.penalty.signs >= 0)
        is_alone = is_allowed & (np.abs(lifted) == moved)
        is_alone[1:] &= ~is_alone[0]  # no column is to blame for a class without rows
        d = np.sign(lifted) * is_alone * reciprocal(self.problem.variances**0.5)
        d[0] += self.terms.offsets @ d
        return d

    def _joint_direction(self, beta: Array) -> Array:
        """Return a d that lifts all the open margins that can be lifted."""
        zero, n_open = np.zeros(self.problem.shape), self._count_open()
        # Where most margins are separated, a tenth of the fit nearly does it already.
        fit = (beta - beta[:, :1] * (zero.shape[1] > 1)) * self.unknowns / 10
        while n_open:
            start = fit if self._try(fit).total < n_open / 10 else zero
            end, error = self._minimise(start, self.unknowns, _MAX_PASSES)
            if end.is_proof:
                return end.d
            self._mark(end.d, -np.inf, 1 - error, _TIED)
            before, n_open = n_open, self._count_open()
            if n_open == before:
                break
        return zero

    def _try(self, d: Array) -> Trial:
        terms, scores = self.terms, self.terms.scorer(d)

        def sums(block: Rows) -> Sums:
            r = _residuals(scores(block), block)
            allowed = np.where(block.Y.T[1:] == _TIED, _EXACT, 0.5)
            gradient = terms.block_sums(block, _slopes(r, block))
            return np.vdot(r, r), np.count_nonzero(np.abs(r) > allowed), *gradient

        self.passes += 1
        total, n_short, *parts = terms.reduce(self.rows, sums, 4 * d.shape[1])
        # A coefficient of the wrong sign counts as one more margin that is lowered.
        wrong = self._sign_curvatures(d) * d
        total, downhill = total + np.vdot(wrong, d), terms.total(*parts) - wrong
        return Trial(d, total, downhill, not n_short and np.vdot(wrong, d) < _EXACT**2)

    def _sign_curvatures(self, d: Array) -> Array:
        return self.problem.variances * (d * self.problem.penalty.signs < 0)

    def _minimise(self, d: Array, unknowns: Array, n_steps: int) -> tuple[Trial, float]:
        """Run Newton's method on F. Also return how far a margin may still move."""
        here = self._try(d * unknowns)
        for _ in range(n_steps):
            if here.is_proof or self.passes > _MAX_PASSES:
                break
            enough = 1e-8 * min(here.total, 1.0)
            step = self._newton_step(here, unknowns, enough / 100)
            decrease = float(np.vdot(step, here.downhill))
            if not decrease > enough:
                return here, 100 * max(decrease, 1e-12 * here.total) ** 0.5
            here = self._lowest_along(here, step)
        return here, np.inf

    def _lowest_along(self, start: Trial, step: Array) -> Trial:
        """Stop just beyond the lowest point, where the margin in the way counts."""
        low, high, end = 0.0, 1.0, self._try(start.d + step)
        while end.total > start.total and high - low > _EXACT:
            middle = self._try(start.d + (low + high) / 2 * step)
            if np.vdot(middle.downhill, step) > 0:
                low = (low + high) / 2
            else:
                high, end = (low + high) / 2, middle
        return end

    def _newton_step(self, here: Trial, unknowns: Array, enough: float) -> Array:
        scores = self.terms.scorer(here.d)
        hessian = self._hessian(
            self.rows,
            lambda block: (
                (_residuals(scores(block), block) > 0) | (block.Y.T[1:] == _TIED)
            ),
        )
        diagonal = self.problem.variances * hessian.mean_curvatures.mean()
        added = _DAMPING * diagonal + self._sign_curvatures(here.d)
        if (side := unknowns.sum()) <= _MAX_SIDE:
            self.passes += side // 30
            return self._inverse(hessian, added, unknowns)(here.downhill)
        scale = unknowns * reciprocal(diagonal + added)
        steps = conjugate_gradient(
            lambda v: hessian.times(v) + added * v, lambda r: scale * r, here.downhill
        )
        for found in islice(steps, 200):
            self.passes += 1
            if found.left <= max(enough, 1e-4 * found.gain):
                break
        return found.x

    def _hessian(self, rows: Any, is_active: Callable[[Rows], Array]) -> Hessian:
        """Return half the Hessian of the sum of the squares of some margins.

        For the softmax, that is diag(p) - p p' divided by δ, in the limit where each of
        those classes has the small probability δ, and the row's own class the rest.
        """
        delta = 1.0 if self.problem.shape[1] == 1 else 1e-5

        def curvatures(block: Rows) -> Array:
            p = delta * is_active(block)
            if len(p) > 1:
                p[_own(block)] = 1 - p.sum(axis=0)
            return p

        rows = _with_goals(rows, curvatures)
        rows = rows.mapped(lambda chunk: replace(chunk, Y=chunk.Y[:, 1:]))
        return Hessian(self.terms._replace(factor=1 / delta), lambda: rows)

    def _inverse(self, hessian: Hessian, added: Array, unknowns: Array) -> Operator:
        """Return (H + diag(added))⁻¹ for the unknowns, as a function."""
        wanted = np.tile(unknowns.any(axis=1, keepdims=True), unknowns.shape[1])
        wanted[0] = True  # `Entries` begin with the intercept
        kept = unknowns.T[wanted.T]
        H = hessian.matrix(Entries.of(wanted))[np.ix_(kept, kept)]
        inverse = Inverse(H, added.T[unknowns.T])

        def solve(b: Array) -> Array:
            x = np.zeros(b.shape)
            x.T[unknowns.T] = inverse(b.T[unknowns.T])
            return x

        return solve

    def _ranked(self, d: Array) -> Array:
        """Return the features that have a part in d, the largest first."""
        parts = np.abs(d[1:]).max(axis=1) * self.problem.design.norms
        return np.argsort(-parts)[: np.count_nonzero(parts > 1e-5 * parts.max())]

    def _fewest(self, d: Array) -> Array:
        """Drop the features that only ride along, such as the other dummies."""

        def with_only(features: Array, n_steps: int) -> Trial:
            is_kept = np.isin(np.arange(len(d)), [0, *(features + 1)])[:, None]
            return self._minimise(d, self.unknowns & is_kept, n_steps)[0]

        ranked, count = self._ranked(d), _FEW
        while count < min(ranked.size, _MAX_SIDE / 4 / d.shape[1]):
            # Dependent columns drop out in one step. Only a short list gets more.
            if (end := with_only(ranked[:count], 30 if count == _FEW else 2)).is_proof:
                d, ranked = end.d, self._ranked(end.d)
            count *= 2
        for feature in ranked[::-1] if 1 < ranked.size <= _FEW else ():
            if (end := with_only(others := ranked[ranked != feature], 30)).is_proof:
                d, ranked = end.d, others
        return ranked


def _with_goals(rows: Any, goals: Callable[[Rows], Array]) -> Any:
    """Put `goals(block)` beside the targets. Weights no longer matter, but for 0."""

    def on_chunk(chunk: Rows) -> Rows:
        (parts,) = chunk.reduce(lambda block: ([goals(block)],))
        weights = None if chunk.weights is None else np.sign(chunk.weights)
        Y = np.vstack([chunk.Y[:, 0], np.hstack(parts)]).T
        return replace(chunk, Y=Y, weights=weights)

    return rows.mapped(on_chunk)


def _own(block: Rows) -> tuple[Array, Array]:
    """Return the places of the scores of each row's own class."""
    return block.Y[:, 0].astype(np.intp), np.arange(block.n_rows)


def _margins(scores: Array, block: Rows) -> Array:
    if len(scores) == 1:
        return np.where(block.Y[:, 0] > 0, scores, -scores)
    return scores[_own(block)] - scores


def _slopes(factors: Array, block: Rows) -> Array:
    """Return the derivatives of Σ factor * margin in the scores."""
    if len(factors) == 1:
        return _margins(factors, block)
    slopes = -factors
    slopes[_own(block)] += factors.sum(axis=0)
    return slopes


def _residuals(scores: Array, block: Rows) -> Array:
    """Return by how much each margin misses its goal."""
    goals = block.Y.T[1:]
    r = goals - _margins(scores, block)
    return np.where(goals == _TIED, r, np.maximum(r, 0.0))
