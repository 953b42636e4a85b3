"""The compiled loops of descent. Importing this module imports numba.

A model here is θ transposed: a row for each output, with the intercept first. The
loops share one file because numba's cache misses edits to a callee in another.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.arrays import Array
from ..._model.losses import HuberLoss, LogisticLoss, Loss, SoftmaxLoss, SquaredLoss
from ..compiled import kernel, prefetch, sparse_dot

# These allocate nothing, so they need no reference counts, which would otherwise be
# changed for each array of a tuple at each row. The rest saves time in compiling.
_kernel = partial(kernel, reorder=True, _nrt=False, no_cfunc_wrapper=True)
_loop, _inner = _kernel(forceinline=False), _kernel(no_cpython_wrapper=True)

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
        clipped = _clip(z - y, loss.epsilon)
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


@_inner
def _clip(value: float, limit: float) -> float:
    """Return the value within ±limit. The soft threshold of w is w - clip(w)."""
    value = limit if value > limit else value
    return -limit if value < -limit else value


class Rows(NamedTuple):
    values: Array  # X, as `flatten` returns it
    indices: Array
    starts: Array | None
    y: Array
    s: Array  # the rows' weights, or one weight for all
    loss: CompiledLoss


class Model(NamedTuple):
    theta: Array  # updated in place
    slopes: Array  # room for those of one batch, and of one more row
    path: Array  # receives theta after every update, unless it is empty


class Schedule(NamedTuple):
    order: Array  # the rows to visit
    batch_size: int
    rates: Array  # one for each batch


class Penalty(NamedTuple):
    l1: Array  # like `steps` below, these have an entry for the intercept
    l2: Array
    has_l1: bool
    same_l2: bool  # for all features


@_inner
def _fetch(
    rows: Rows, starts: Array | None, order: Array, at: int, p: int, half: int
) -> None:
    """Shuffled rows wait on memory, so ask early: for a row's page, then for the row.

    Half a row at a time, because the processor queues only so many requests.
    """
    if at + 8 >= order.size:
        return
    far, near = order[at + 8], order[at + 4]
    if half:
        prefetch(rows.y, far)
        prefetch(rows.s, far if far < rows.s.size else 0)
    elif starts is None:
        prefetch(rows.values, far * p)
    else:
        prefetch(starts, far)
    start = near * p if starts is None else starts[near]
    size = p if starts is None else starts[near + 1] - start
    size = (size if size < 512 else 512) // 2 + 4
    for e in range(start + half * size, start + (half + 1) * size, 8):
        prefetch(rows.values, e)
        if starts is not None:
            prefetch(rows.indices, e)


@_inner
def _row(rows: Rows, starts: Array | None, i: int, p: int) -> tuple[Array, Array]:
    """Return a row's values and their columns. A dense row's columns are left empty."""
    start = i * p if starts is None else starts[i]
    stop = start + p if starts is None else starts[i + 1]
    return rows.values[start:stop], rows.indices[start:stop]


@_inner
def _dot(
    x: Array, columns: Array, starts: Array | None, centre: Array | None, w: Array
) -> float:
    if starts is not None:
        return sparse_dot(x, columns, w)
    total = 0.0
    for j in range(x.size):
        total += w[j] * (x[j] if centre is None else x[j] - centre[j])
    return total


@_inner
def _row_slopes(
    rows: Rows,
    centre: Array | None,
    i: int,
    theta: Array,
    scale: float,
    slopes: Array,
    b: int,
) -> None:
    """Write to column b the slopes of row i's loss, at the scores z = θ_0 + w · x."""
    x, columns = _row(rows, rows.starts, i, theta.shape[1] - 1)
    for k in range(len(theta)):
        product = _dot(x, columns, rows.starts, centre, theta[k, 1:])
        slopes[k, b] = theta[k, 0] + scale * product
    to_slopes(rows.loss, slopes, b, rows.y[i])


@_inner
def _stochastic_step(
    rows: Rows,
    i: int,
    eta: float,
    theta: Array,
    unscale: float,
    slopes: Array,
    fit_intercept: bool,
) -> None:
    """θ ← θ - η s slope x, for row i of weight s. For the MSE, slope = 2 (θ'x - y)."""
    x, columns = _row(rows, rows.starts, i, theta.shape[1] - 1)
    for k in range(len(theta)):
        step = eta * rows.s[i if i < rows.s.size else 0] * slopes[k]
        theta[k, 0] -= fit_intercept * step
        w, step = theta[k, 1:], step * unscale
        for e in range(x.size):
            w[e if rows.starts is None else columns[e]] -= step * x[e]


@_loop
def _rescale(theta: Array, factor: float, out: Array) -> None:
    """Write theta to `out`, with all but the intercepts multiplied by the factor."""
    for k in range(theta.shape[0]):
        out[k, 0] = theta[k, 0]
        for j in range(1, theta.shape[1]):
            out[k, j] = factor * theta[k, j]


@_loop
def textbook_steps(
    rows: Rows, model: Model, schedule: Schedule, penalty: Penalty, fit_intercept: bool
) -> None:
    """θ ← θ - η (the batch's mean of slope · x + l2 w), then soft-threshold by η l1.

    The coefficients are kept as w = scale · θ[1:], so that the same L2 decay of them
    all is one multiplication, and a sparse row costs only its non-zeros.
    """
    (theta, slopes, path), (order, batch_size, rates) = model, schedule
    starts, l1, l2 = rows.starts, penalty.l1, penalty.l2
    n_outputs, p, scale = theta.shape[0], theta.shape[1] - 1, 1.0
    for update in range(rates.size):
        eta, first = rates[update], update * batch_size
        size = batch_size if first + batch_size < order.size else order.size - first
        for b in range(size):
            _fetch(rows, starts, order, first + b, p, np.intp(0))
            _row_slopes(rows, None, order[first + b], theta, scale, slopes, b)
            _fetch(rows, starts, order, first + b, p, np.intp(1))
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
            _stochastic_step(
                rows, i, share, theta, unscale, slopes[:, b], fit_intercept
            )
        if penalty.has_l1:
            for k in range(n_outputs):
                for j in range(p + 1):
                    theta[k, j] -= _clip(theta[k, j], eta * abs(unscale) * l1[j])
        if len(path):
            _rescale(theta, scale, path[update])
    _rescale(theta, scale, theta)


class Scaling(NamedTuple):
    centre: Array | None  # None for sparse rows, which come centred
    steps: Array  # a factor on the rate for each coefficient
    anchor: Array  # a model, or empty
    anchor_gradient: Array  # of the mean loss there, or zeros


@_loop
def scaled_steps(
    rows: Rows, model: Model, schedule: Schedule, penalty: Penalty, scaling: Scaling
) -> None:
    """θ ← θ - η steps ((slope - anchor's slope) (x - centre) + anchor_gradient + l2 w).

    The anchor's two terms are equal on average, and cancel the noise near it (SVRG).
    Only a row's non-zeros are updated and soft-thresholded, so `anchor_gradient`, l1
    and l2 come divided by each column's density, which makes them right on average.
    """
    (theta, slopes, path), (order, batch_size, rates) = model, schedule
    centre, anchor, gradient = scaling.centre, scaling.anchor, scaling.anchor_gradient
    starts, s, steps = rows.starts, rows.s, scaling.steps[1:]
    l1, l2 = penalty.l1[1:], penalty.l2[1:]
    n_outputs, p = theta.shape[0], theta.shape[1] - 1
    for update in range(rates.size):
        eta, first = rates[update] / batch_size, update * batch_size
        size = batch_size if first + batch_size < order.size else order.size - first
        for b in range(size):
            _fetch(rows, starts, order, first + b, p, np.intp(0))
            _row_slopes(rows, centre, order[first + b], theta, 1.0, slopes, b)
            _fetch(rows, starts, order, first + b, p, np.intp(1))
            if len(anchor):
                _row_slopes(
                    rows, centre, order[first + b], anchor, 1.0, slopes, batch_size
                )
                for k in range(n_outputs):
                    slopes[k, b] -= slopes[k, batch_size]
        for b in range(size):
            i = order[first + b]
            x, columns = _row(rows, starts, i, p)
            for k in range(n_outputs):
                slope = s[i if i < s.size else 0] * slopes[k, b]
                theta[k, 0] -= eta * scaling.steps[0] * (slope + gradient[k, 0])
                w, mean = theta[k, 1:], gradient[k, 1:]
                for e in range(x.size):
                    j = e if starts is None else columns[e]
                    step, centred = eta * steps[j], x[e] - _entry(centre, j)
                    moved = w[j] - step * (slope * centred + mean[j] + l2[j] * w[j])
                    w[j] = moved - _clip(moved, step * l1[j])
        if len(path):
            _rescale(theta, 1.0, path[update])


@_inner
def _entry(centre: Array | None, j: int) -> float:
    return 0.0 if centre is None else centre[j]


class Table(NamedTuple):
    """A small problem as dense arrays: mean loss = Σ s loss(β'A, y) + constant."""

    A: Array  # a row for the intercept, and one for each centred feature
    y: Array
    s: Array
    constant: float
    loss: CompiledLoss
    baseline: float  # β is the model with the intercept shift · θ - baseline
    shift: Array
    curvatures: Array  # of the cost in each coefficient alone, at most
    scores: Array  # room for them


@_loop
def evaluate(
    table: Table, penalty: Penalty, theta: Array, gradient: Array
) -> tuple[float, float]:
    """`Cost.evaluate`: write the loss's gradient, return the cost and a rough gap."""
    A, y, s, constant, loss, baseline, shift, curvatures, scores = table
    (q, n), cost, gap = A.shape, constant, 0.0
    for k in range(theta.shape[0]):
        intercept = 0.0
        for j in range(1, q):
            intercept += shift[j] * theta[k, j]
        intercept += theta[k, 0] - baseline
        for i in range(n):
            scores[k, i] = 0.0
        for j in range(q):
            w = theta[k, j] if j else intercept
            for i in range(n):
                scores[k, i] += w * A[j, i]
    for i in range(n):
        cost += s[i] * to_slopes(loss, scores, i, y[i])
    for k in range(theta.shape[0]):
        for j in range(q):
            total = 0.0
            for i in range(n):
                total += s[i] * scores[k, i] * A[j, i]
            gradient[k, j] = total + shift[j] * gradient[k, 0] if j else total
            w, l1, l2, h = theta[k, j], penalty.l1[j], penalty.l2[j], curvatures[j]
            cost += l1 * abs(w) + l2 * w * w / 2
            # What this coefficient could gain by a proximal step of its own.
            pull = total + l2 * w
            step = -pull / h - _clip(w - pull / h, l1 / h)
            gap += l1 * (abs(w) - abs(w + step)) - step * (pull + h * step / 2)
    return cost, abs(gap)


@_loop
def batch_steps(
    table: Table, penalty: Penalty, steps: Array, rates: Array, out: tuple[Array, ...]
) -> None:
    """`batch_step` at each of the rates, from the first of `thetas`."""
    thetas, gradient, costs, gaps = out
    for t in range(rates.size + 1):
        costs[t], gaps[t] = evaluate(table, penalty, thetas[t], gradient)
        for k in range(gradient.shape[0] if t < rates.size else 0):
            for j in range(steps.size):
                w, eta = thetas[t, k, j], rates[t] * steps[j]
                w -= eta * (gradient[k, j] + penalty.l2[j] * w)
                thetas[t + 1, k, j] = w - _clip(w, eta * penalty.l1[j])


class Pace(NamedTuple):
    """How boldly variance-reduced descent steps."""

    rate: float
    streak: int  # slow epochs in a row; the momentum is streak / (streak + 3)
    gain: float  # by how much the last good epoch lowered the cost
    slowest: float
    fastest: float


@_loop
def adapted(pace: Pace, gain: float) -> Pace:
    """While epochs gain slowly, rate and momentum creep up. A setback cuts both."""
    rate, streak, earlier_gain, slowest, fastest = pace
    if not gain >= 0:
        return Pace(max(rate / 2, slowest), 0, earlier_gain, slowest, fastest)
    if streak or gain > 0.2 * earlier_gain:
        streak += 1
        rate = min(rate * (1 + 0.5 / streak), fastest)
    return Pace(rate, streak, gain, slowest, fastest)


class Walk(NamedTuple):
    """The arrays of `table_epochs`, which it keeps from call to call."""

    X: Array  # the table's A, transposed
    models: Array  # the current one, the anchor, and where the last epoch's steps ended
    gradient: Array
    slopes: Array  # room for those of one row
    order: Array  # of the rows, and then the state of the random numbers
    shuffles: bool
    replaces: bool


@_loop
def table_epochs(
    table: Table,
    penalty: Penalty,
    walk: Walk,
    pace: Pace,
    goal: tuple[float, float],
    costs: Array,
    path: Array,
) -> tuple[int, float, Pace]:
    """`variance_reduced_descent` row by row, until `costs` is full or gap <= goal.

    `goal` is a share of the cost, and a floor. Return the epochs, gap and pace.
    """
    X, models, gradient, slopes, order, shuffles, replaces = walk
    theta, anchor, landed, (n, q) = models[0], models[1], models[2], X.shape
    done, anchor_cost, is_trial = 0, 0.0, False
    while True:
        cost, gap = evaluate(table, penalty, theta, gradient)
        if is_trial:
            is_trial, pace = False, adapted(pace, anchor_cost - cost)
            if not cost <= anchor_cost:
                _rescale(anchor, 1.0, theta)
                _rescale(anchor, 1.0, landed)
                continue
        if done:
            costs[done - 1], least = cost, min(gap, cost)
            if done == costs.size or least <= max(goal[0] * cost, goal[1]):
                return done, gap, pace
        _rescale(theta, 1.0, anchor)
        anchor_cost, is_trial, done, random = cost, True, done + 1, order[n]
        for t in range(n):
            random = random * 48271 % (2**31 - 1)  # Park and Miller's generator
            if shuffles:
                other = t + (random * (n - t) >> 31)
                order[t], order[other] = order[other], order[t]
            i = random * n >> 31 if replaces else order[t]
            for k in range(len(theta)):
                slopes[k, 0] = _dot(X[i], order, None, None, theta[k]) - table.baseline
            to_slopes(table.loss, slopes, np.intp(0), table.y[i])
            for k in range(len(theta)):
                change = n * table.s[i] * (slopes[k, 0] - table.scores[k, i])
                for j in range(q):
                    w, eta = theta[k, j], pace.rate / table.curvatures[j]
                    w -= eta * (change * X[i, j] + gradient[k, j] + penalty.l2[j] * w)
                    theta[k, j] = w - _clip(w, eta * penalty.l1[j])
            if len(path):
                _rescale(theta, 1.0, path[t])
        order[n] = random
        for k in range(len(theta)):
            for j in range(q):
                w = theta[k, j]
                moved = w + pace.streak / (pace.streak + 3) * (w - landed[k, j])
                theta[k, j] = 0.0 if moved * w <= 0 and penalty.l1[j] else moved
                landed[k, j] = w


@_loop
def add_zeros(
    origin: Array,
    offset: Array,
    variance: Array,
    share: float,
    new_offset: Array,
    new_variance: Array,
    new_spread: Array,
) -> None:
    """Write the moments of columns that keep `share` of the weight, and gain zeros."""
    for j in range(origin.size):
        mean = origin[j] + offset[j]
        new_offset[j] = share * mean - origin[j]
        new_variance[j] = share * (variance[j] + (1 - share) * mean * mean)
        new_spread[j] = np.sqrt(new_variance[j])
