"""The compiled loops of descent. Importing this module imports numba.

A model here is θ transposed: a row for each output, with the intercept first.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array
from ..._model.losses import HuberLoss, LogisticLoss, Loss, SoftmaxLoss, SquaredLoss
from ..._model.penalty import soft_threshold
from ..compiled import add_row, also_in_kernels, kernel, prefetch, row_dot, row_of
from .batch import batch_step

# These allocate nothing, so they need no reference counts, which would otherwise be
# changed for each array of a tuple at each row. The rest saves time in compiling.
_kernel = partial(kernel, reorder=True, _nrt=False, no_cfunc_wrapper=True)
_loop, _inner = _kernel(forceinline=False), _kernel(no_cpython_wrapper=True)

also_in_kernels(batch_step)

# X of up to this many entries stays in the processor's cache, and needs no prefetching.
_CACHED_ENTRIES = 2**15
# Memory comes in lines of 8 entries. After 512 of a row, the processor reads on itself.
_LINE, _FETCHED = 8, 512

_SQUARED, _HUBER, _LOGISTIC, _SOFTMAX = range(4)
_KINDS = {
    SquaredLoss: _SQUARED,
    HuberLoss: _HUBER,
    LogisticLoss: _LOGISTIC,
    SoftmaxLoss: _SOFTMAX,
}


class CompiledLoss(NamedTuple):
    kind: int
    epsilon: float


def compiled(loss: Loss) -> CompiledLoss:
    if type(loss) not in _KINDS:
        raise NotImplementedError(
            f"{type(loss).__name__} has no compiled slope. Add it to `to_slopes` and "
            f"`_KINDS` in {__name__}."
        )
    return CompiledLoss(_KINDS[type(loss)], loss.epsilon or 0.0)


@_kernel()
def to_slopes(loss: CompiledLoss, scores: Array, i: int, y: float) -> float:
    """`Loss.evaluate` for column i: turn its scores into slopes, return its loss."""
    z = scores[0, i]
    if loss.kind == _SQUARED:
        scores[0, i] = 2 * (z - y)
        return (z - y) * (z - y)
    if loss.kind == _HUBER:
        clipped = np.minimum(np.maximum(z - y, -loss.epsilon), loss.epsilon)
        scores[0, i] = 2 * clipped
        return clipped * (2 * (z - y) - clipped)
    if loss.kind == _LOGISTIC:
        against = (1 - 2 * y) * z
        small = np.exp(-abs(against))
        scores[0, i] = (1 - 2 * y) * (1.0 if against > 0 else small) / (1 + small)
        return (against if against > 0 else 0.0) + np.log(1 + small)
    if loss.kind == _SOFTMAX:
        true_score, total = scores[np.intp(y), i], 0.0
        for k in range(scores.shape[0]):
            z = scores[k, i] if scores[k, i] > z else z  # the largest
        for k in range(scores.shape[0]):
            scores[k, i] = np.exp(scores[k, i] - z)
            total += scores[k, i]
        for k in range(scores.shape[0]):
            scores[k, i] = scores[k, i] / total - (k == y)
        return np.log(total) + (z - true_score)
    return np.nan


class TrainingSet(NamedTuple):
    values: Array  # X, as `flatten` returns it
    indices: Array
    starts: Array | None
    y: Array
    s: Array  # the rows' weights, or one weight for all
    loss: CompiledLoss
    batch_size: int
    slopes: Array  # room for those of one batch, and of one more row


class CompiledPenalty(NamedTuple):
    l1: Array  # like `steps` below, these have an entry for the intercept
    l2: Array
    has_l1: bool
    same_l2: bool  # for all features


@_inner
def _fetch(
    data: TrainingSet, starts: Array | None, order: Array, at: int, p: int, half: int
) -> None:
    """Shuffled rows wait on memory, so ask early: for a row's page, then for the row.

    The page is that of the row eight steps after `at`, and the row is four steps after.
    Half a row at a time, because the processor queues only so many requests.
    """
    if at + 8 >= order.size or data.values.size <= _CACHED_ENTRIES:
        return
    far, near = order[at + 8], order[at + 4]
    if half:
        prefetch(data.y, far)
        prefetch(data.s, far if far < data.s.size else 0)
    elif starts is None:
        prefetch(data.values, far * p)
    else:
        prefetch(starts, far)
    start = near * p if starts is None else starts[near]
    size = p if starts is None else starts[near + 1] - start
    size = (size if size < _FETCHED else _FETCHED) // 2 + _LINE // 2
    for e in range(start + half * size, start + (half + 1) * size, _LINE):
        prefetch(data.values, e)
        if starts is not None:
            prefetch(data.indices, e)


@_inner
def _row_slopes(
    data: TrainingSet, centre: Array | None, i: int, theta: Array, scale: float, b: int
) -> None:
    """Write to column b the slopes of row i's loss, at the scores z = θ_0 + w · x."""
    x, columns = row_of(data.values, data.indices, data.starts, i, theta.shape[1] - 1)
    for k in range(len(theta)):
        product = row_dot(x, columns, data.starts, centre, theta[k, 1:])
        data.slopes[k, b] = theta[k, 0] + scale * product
    to_slopes(data.loss, data.slopes, b, data.y[i])


@_inner
def stochastic_step(
    data: TrainingSet,
    i: int,
    eta: float,
    theta: Array,
    unscale: float,
    b: int,
    fit_intercept: bool,
) -> None:
    """θ ← θ - η s slope x, for row i of weight s. For the MSE, slope = 2 (θ'x - y)."""
    x, columns = row_of(data.values, data.indices, data.starts, i, theta.shape[1] - 1)
    for k in range(len(theta)):
        step = eta * data.s[i if i < data.s.size else 0] * data.slopes[k, b]
        theta[k, 0] -= fit_intercept * step
        add_row(x, columns, data.starts, -step * unscale, theta[k, 1:])


@_kernel(forceinline=False, no_cpython_wrapper=True)
def _rescale(theta: Array, factor: float, out: Array) -> None:
    """Write theta to `out`, with all but the intercepts multiplied by the factor."""
    for k in range(theta.shape[0]):
        for j in range(theta.shape[1]):
            out[k, j] = factor * theta[k, j] if j else theta[k, j]


@_loop
def textbook_steps(
    data: TrainingSet,
    penalty: CompiledPenalty,
    fit_intercept: bool,
    orders: Array,
    rates: Array,
    theta: Array,
    ends: Array,
    path: Array,
) -> None:
    """θ ← θ - η (the batch's mean of slope · x + l2 w), then soft-threshold by η l1.

    For each epoch, `orders` has the rows to visit and `rates` a rate for each batch.
    `theta` changes in place. It is copied to `ends` after each epoch, and to `path`,
    unless that is empty, after each update.

    The coefficients are kept as w = scale · θ[1:], so that the same L2 decay of them
    all is one multiplication, and a sparse row costs only its non-zeros.
    """
    batch_size, starts, l1, l2 = data.batch_size, data.starts, penalty.l1, penalty.l2
    n_outputs, p = theta.shape[0], theta.shape[1] - 1
    for epoch in range(len(orders)):
        order, scale = orders[epoch], 1.0
        for update in range(rates.shape[1]):
            eta, first = rates[epoch, update], update * batch_size
            size = batch_size if first + batch_size < order.size else order.size - first
            for b in range(size):
                _fetch(data, starts, order, first + b, p, np.intp(0))
                _row_slopes(data, None, order[first + b], theta, scale, b)
                _fetch(data, starts, order, first + b, p, np.intp(1))
            if penalty.same_l2:
                scale *= 1 - eta * l2[1]
                if not 1e-50 < abs(scale) < 1e50:
                    _rescale(theta, scale, theta)
                    scale = 1.0
            else:
                for k in range(n_outputs):
                    for j in range(p + 1):
                        theta[k, j] *= 1 - eta * l2[j]
            share, unscale = eta / size, 1 / scale
            for b in range(size):
                i = order[first + b]
                stochastic_step(data, i, share, theta, unscale, b, fit_intercept)
            if penalty.has_l1:
                for k in range(n_outputs):
                    for j in range(p + 1):
                        threshold = eta * abs(unscale) * l1[j]
                        theta[k, j] = soft_threshold(theta[k, j], threshold)
            if path.size:
                _rescale(theta, scale, path[epoch, update])
        _rescale(theta, scale, theta)
        _rescale(theta, 1.0, ends[epoch])


class Scaling(NamedTuple):
    centre: Array | None  # None for sparse rows, which come centred
    steps: Array  # a factor on the rate for each coefficient
    anchor: Array  # a model, or empty
    anchor_gradient: Array  # of the mean loss there, or zeros


@_loop
def scaled_steps(
    data: TrainingSet,
    penalty: CompiledPenalty,
    scaling: Scaling,
    orders: Array,
    rates: Array,
    theta: Array,
    ends: Array,
    path: Array,
) -> None:
    """`batch_step` at the rate η steps, with a row's estimate of the gradient.

    That is (slope - anchor's slope) (x - centre) + anchor_gradient. The anchor's two
    terms are equal on average, and cancel the noise near it (SVRG).

    Only a row's non-zeros are updated and soft-thresholded, so `anchor_gradient`, l1
    and l2 come divided by each column's density, which makes them right on average.
    """
    batch_size, slopes = data.batch_size, data.slopes
    centre, anchor, gradient = scaling.centre, scaling.anchor, scaling.anchor_gradient
    starts, s, steps = data.starts, data.s, scaling.steps[1:]
    l1, l2 = penalty.l1[1:], penalty.l2[1:]
    n_outputs, p = theta.shape[0], theta.shape[1] - 1
    for epoch in range(len(orders)):
        order = orders[epoch]
        for update in range(rates.shape[1]):
            eta, first = rates[epoch, update] / batch_size, update * batch_size
            size = batch_size if first + batch_size < order.size else order.size - first
            for b in range(size):
                i = order[first + b]
                _fetch(data, starts, order, first + b, p, np.intp(0))
                _row_slopes(data, centre, i, theta, 1.0, b)
                _fetch(data, starts, order, first + b, p, np.intp(1))
                if len(anchor):
                    _row_slopes(data, centre, i, anchor, 1.0, batch_size)
                    for k in range(n_outputs):
                        slopes[k, b] -= slopes[k, batch_size]
            for b in range(size):
                i = order[first + b]
                x, columns = row_of(data.values, data.indices, starts, i, p)
                for k in range(n_outputs):
                    slope = s[i if i < s.size else 0] * slopes[k, b]
                    theta[k, 0] -= eta * scaling.steps[0] * (slope + gradient[k, 0])
                    w, mean = theta[k, 1:], gradient[k, 1:]
                    for e in range(x.size):
                        j = e if starts is None else columns[e]
                        estimate = slope * (x[e] - _entry(centre, j)) + mean[j]
                        w[j] = batch_step(w[j], estimate, eta * steps[j], l1[j], l2[j])
            if path.size:
                _rescale(theta, 1.0, path[epoch, update])
        _rescale(theta, 1.0, ends[epoch])


@_inner
def _entry(centre: Array | None, j: int) -> float:
    return 0.0 if centre is None else centre[j]


class SmallProblem(NamedTuple):
    """A small problem as dense arrays: mean loss = Σ s loss(β'A, y) + constant."""

    A: Array  # a row for the intercept, and one for each centred feature
    y: Array
    s: Array
    constant: float
    loss: CompiledLoss
    l1: Array
    l2: Array
    baseline: float  # β is the model with the intercept shift · θ - baseline
    shift: Array
    curvatures: Array  # of the cost in each coefficient alone, at most
    scores: Array  # room for them, and for the gradient of the loss
    gradient: Array


@_kernel(inline="always")  # so that it is compiled once, within its only caller
def _evaluate(small: SmallProblem, theta: Array) -> tuple[float, float]:
    """Write the gradient of the loss, and return the cost and a rough gap."""
    A, s, shift = small.A, small.s, small.shift
    scores, gradient = small.scores, small.gradient
    (q, n), cost, gap = A.shape, small.constant, 0.0
    for k in range(theta.shape[0]):
        intercept = 0.0
        for j in range(1, q):
            intercept += shift[j] * theta[k, j]
        intercept += theta[k, 0] - small.baseline
        for i in range(n):
            scores[k, i] = 0.0
        for j in range(q):
            w = theta[k, j] if j else intercept
            for i in range(n):
                scores[k, i] += w * A[j, i]
    for i in range(n):
        cost += s[i] * to_slopes(small.loss, scores, i, small.y[i])
    for k in range(theta.shape[0]):
        for j in range(q):
            total = 0.0
            for i in range(n):
                total += s[i] * scores[k, i] * A[j, i]
            gradient[k, j] = total + shift[j] * gradient[k, 0] if j else total
            w, l1, l2, h = theta[k, j], small.l1[j], small.l2[j], small.curvatures[j]
            cost += l1 * abs(w) + l2 * w * w / 2
            # What this coefficient could gain by a proximal step of its own.
            slope = total + l2 * w
            target = w - slope / h
            step = (soft_threshold(target, l1 / h) - target) - slope / h
            gap += l1 * (abs(w) - abs(w + step)) - step * (slope + h * step / 2)
    return cost, abs(gap)


@_loop
def batch_steps(
    small: SmallProblem,
    steps: Array,
    rates: Array,
    thetas: Array,
    costs: Array,
    gaps: Array,
) -> None:
    """Evaluate each of `thetas`. While `rates` last, a `batch_step` gives the next."""
    gradient, l1, l2 = small.gradient, small.l1, small.l2
    for t in range(len(thetas)):
        costs[t], gaps[t] = _evaluate(small, thetas[t])
        if t < rates.size:
            for k in range(len(gradient)):
                for j in range(steps.size):
                    w, g, eta = thetas[t, k, j], gradient[k, j], rates[t] * steps[j]
                    thetas[t + 1, k, j] = batch_step(w, g, eta, l1[j], l2[j])
