"""The compiled loops of stochastic and mini-batch descent.

X comes as (values, indices, starts), see `flatten`. Coefficients W are outputs x
features. `order` lists the rows to visit, `batch` at a time, with a rate for each
batch; y and the weights s are in that order. A non-empty `path` receives the model
after every update.
"""

import numpy as np

from ..._data.arrays import Array
from ..compiled import kernel, prefetch, sparse_dot


@kernel(reorder=True)
def _row(
    values: Array, indices: Array, starts: Array | None, i: int, p: int
) -> tuple[Array, Array]:
    """Return a row's values and their columns. A dense row's columns are left empty."""
    start = i * p if starts is None else starts[i]
    stop = start + p if starts is None else starts[i + 1]
    return values[start:stop], indices[start:stop]


@kernel(reorder=True)
def _request(
    values: Array,
    indices: Array,
    starts: Array | None,
    order: Array,
    place: int,
    p: int,
    half: int,
) -> None:
    """Shuffled rows wait on memory, so ask early: for a row's page, then for the row.

    Half a row at a time, because the processor queues only so many requests.
    """
    if place + 8 >= order.size:
        return
    far, near = order[place + 8], order[place + 4]
    if starts is None:
        prefetch(values, far * p)
    else:
        prefetch(starts, far)
    start = near * p if starts is None else starts[near]
    size = min(p if starts is None else starts[near + 1] - start, 512) // 2 + 4
    for e in range(start + half * size, start + (half + 1) * size, 8):
        prefetch(values, e)
        if starts is not None:
            prefetch(indices, e)


@kernel(reorder=True)
def _dot(
    x: Array, columns: Array, starts: Array | None, centre: Array | None, w: Array
) -> float:
    if starts is not None:
        return sparse_dot(x, columns, w)
    total = 0.0
    for j in range(x.size):
        total += w[j] * (x[j] if centre is None else x[j] - centre[j])
    return total


@kernel(reorder=True)
def _to_slopes(scores: Array, row: int, y: float, classify: bool) -> None:
    """Replace one row's scores by the derivatives of its loss with respect to them."""
    n_outputs = scores.shape[1]
    if not classify:
        scores[row, 0] = 2 * (scores[row, 0] - y)
    elif n_outputs == 1:
        scores[row, 0] = 1 / (1 + np.exp(-scores[row, 0])) - y
    else:
        top, total = scores[row, 0], 0.0
        for k in range(n_outputs):
            top = max(top, scores[row, k])
        for k in range(n_outputs):
            scores[row, k] = np.exp(scores[row, k] - top)
            total += scores[row, k]
        for k in range(n_outputs):
            scores[row, k] = scores[row, k] / total - (k == y)


@kernel(reorder=True)
def _rescale(W: Array, factor: float) -> None:
    for k in range(W.shape[0]):
        for j in range(W.shape[1]):
            W[k, j] *= factor


@kernel(reorder=True)
def _record(path: Array, update: int, W: Array, scale: float, b: Array) -> None:
    for k in range(W.shape[0]):
        for j in range(W.shape[1]):
            path[update, j + 1, k] = scale * W[k, j]
        path[update, 0, k] = b[k]


@kernel(reorder=True)
def textbook_updates(
    values: Array,
    indices: Array,
    starts: Array | None,
    y: Array,
    s: Array,
    classify: bool,
    order: Array,
    batch: int,
    rates: Array,
    W: Array,
    b: Array,
    slopes: Array,
    path: Array,
    intercept_step: float,
    l1: Array,
    l2: Array,
    has_l1: bool,
    same_l2: bool,
) -> None:
    """w <- soft_threshold(w - rate * (batch's mean gradient + l2 w), rate * l1).

    The coefficients are kept as scale * W, so that the same L2 decay of them all is
    one multiplication and a sparse row costs only its non-zeros.
    """
    n_outputs, p = W.shape
    scale = 1.0
    for update in range(rates.size):
        rate, first = rates[update], update * batch
        size = min(batch, order.size - first)
        for row in range(size):
            _request(values, indices, starts, order, first + row, p, 0)
            x, columns = _row(values, indices, starts, order[first + row], p)
            for k in range(n_outputs):
                slopes[row, k] = scale * _dot(x, columns, starts, None, W[k]) + b[k]
            _request(values, indices, starts, order, first + row, p, 1)
            _to_slopes(slopes, row, y[first + row], classify)
        if same_l2:
            scale *= 1 - rate * l2[0]
            if not 1e-50 < abs(scale) < 1e50:
                _rescale(W, scale)
                scale = 1.0
        else:
            for k in range(n_outputs):
                for j in range(p):
                    W[k, j] *= 1 - rate * l2[j]
        per_row, unscale = rate / size, 1 / scale
        for row in range(size):
            x, columns = _row(values, indices, starts, order[first + row], p)
            for k in range(n_outputs):
                step, w = per_row * s[first + row] * slopes[row, k], W[k]
                b[k] -= intercept_step * step
                step *= unscale
                for e in range(x.size):
                    w[e if starts is None else columns[e]] -= step * x[e]
        if has_l1:
            reach = rate * abs(unscale)
            for k in range(n_outputs):
                for j in range(p):
                    W[k, j] -= min(max(W[k, j], -reach * l1[j]), reach * l1[j])
        if len(path):
            _record(path, update, W, scale, b)
    _rescale(W, scale)


@kernel(reorder=True)
def scaled_updates(
    values: Array,
    indices: Array,
    starts: Array | None,
    y: Array,
    s: Array,
    classify: bool,
    order: Array,
    batch: int,
    rates: Array,
    W: Array,
    b: Array,
    slopes: Array,
    path: Array,
    centre: Array | None,
    steps: Array,
    l1: Array,
    l2: Array,
    anchor: Array,
    anchor_gradient: Array,
) -> None:
    """Steps on X - centre with a size for each feature, touching only non-zeros.

    A non-empty `anchor` (a model) is subtracted row by row and added back as its mean
    `anchor_gradient`, which cancels the noise near the optimum. That gradient, l1 and
    l2 come divided by each column's density, so they are right on average.
    """
    n_outputs, p = W.shape
    for update in range(rates.size):
        rate, first = rates[update] / batch, update * batch
        size = min(batch, order.size - first)
        for row in range(size):
            _request(values, indices, starts, order, first + row, p, 0)
            x, columns = _row(values, indices, starts, order[first + row], p)
            for k in range(n_outputs):
                slopes[row, k] = _dot(x, columns, starts, centre, W[k]) + b[k]
            _request(values, indices, starts, order, first + row, p, 1)
            _to_slopes(slopes, row, y[first + row], classify)
            if len(anchor):
                for k in range(n_outputs):
                    product = _dot(x, columns, starts, centre, anchor[k])
                    slopes[batch, k] = product + anchor[k, p]
                _to_slopes(slopes, batch, y[first + row], classify)
                for k in range(n_outputs):
                    slopes[row, k] -= slopes[batch, k]
        for row in range(size):
            x, columns = _row(values, indices, starts, order[first + row], p)
            for k in range(n_outputs):
                slope, w, mean = (
                    s[first + row] * slopes[row, k],
                    W[k],
                    anchor_gradient[k],
                )
                b[k] -= rate * steps[p] * (slope + mean[p])
                for e in range(x.size):
                    j = e if starts is None else columns[e]
                    centred = x[e] if centre is None else x[e] - centre[j]
                    step = rate * steps[j]
                    moved = w[j] - step * (slope * centred + mean[j] + l2[j] * w[j])
                    w[j] = moved - min(max(moved, -step * l1[j]), step * l1[j])
        if len(path):
            _record(path, update, W, 1.0, b)
