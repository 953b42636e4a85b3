"""The compiled loops of stochastic and mini-batch descent.

X comes as (values, indices, starts), see `flatten`. Coefficients W are outputs x
features. `order` lists the rows to visit, `batch` at a time, with a rate for each
batch. A non-empty `path` receives the model after every update.
"""

import numpy as np

from .._design.arrays import Array
from .compiled import kernel, prefetch

_AHEAD = 3  # shuffled rows wait on memory, so they are requested this many rows early


@kernel(reorder=True)
def _row(starts: Array | None, i: int, p: int) -> tuple[int, int]:
    if starts is None:
        return i * p, (i + 1) * p
    return starts[i], starts[i + 1]


@kernel(reorder=True)
def _request(
    values: Array, indices: Array | None, starts: Array | None, i: int, p: int
) -> None:
    start, stop = _row(starts, i, p)
    for e in range(start, min(stop, start + 512), 64 // values.itemsize):
        prefetch(values, e)
        if indices is not None:
            prefetch(indices, e)


@kernel(reorder=True)
def _dot(
    values: Array,
    indices: Array | None,
    start: int,
    stop: int,
    centre: Array | None,
    W: Array,
    k: int,
) -> float:
    total = 0.0
    for e in range(stop - start):
        at = np.uint64(start + e)
        j = np.uint64(e if indices is None else indices[at])
        total += W[k, j] * (values[at] if centre is None else values[at] - centre[j])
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
            path[update, j, k] = scale * W[k, j]
        path[update, -1, k] = b[k]


@kernel(reorder=True)
def textbook_updates(
    values: Array,
    indices: Array | None,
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
            if first + row + _AHEAD < order.size:
                _request(values, indices, starts, order[first + row + _AHEAD], p)
            start, stop = _row(starts, order[first + row], p)
            for k in range(n_outputs):
                product = _dot(values, indices, start, stop, None, W, k)
                slopes[row, k] = scale * product + b[k]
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
        for row in range(size):
            start, stop = _row(starts, order[first + row], p)
            for k in range(n_outputs):
                step = rate * s[first + row] * slopes[row, k] / size
                b[k] -= intercept_step * step
                step /= scale
                for e in range(stop - start):
                    at = np.uint64(start + e)
                    j = np.uint64(e if indices is None else indices[at])
                    W[k, j] -= step * values[at]
        if has_l1:
            reach = rate / abs(scale)
            for k in range(n_outputs):
                for j in range(p):
                    W[k, j] -= min(max(W[k, j], -reach * l1[j]), reach * l1[j])
        if len(path):
            _record(path, update, W, scale, b)
    _rescale(W, scale)


@kernel(reorder=True)
def scaled_updates(
    values: Array,
    indices: Array | None,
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
            if first + row + _AHEAD < order.size:
                _request(values, indices, starts, order[first + row + _AHEAD], p)
            start, stop = _row(starts, order[first + row], p)
            for k in range(n_outputs):
                slopes[row, k] = _dot(values, indices, start, stop, centre, W, k) + b[k]
            _to_slopes(slopes, row, y[first + row], classify)
            if len(anchor):
                for k in range(n_outputs):
                    product = _dot(values, indices, start, stop, centre, anchor, k)
                    slopes[batch, k] = product + anchor[k, p]
                _to_slopes(slopes, batch, y[first + row], classify)
                for k in range(n_outputs):
                    slopes[row, k] -= slopes[batch, k]
        for row in range(size):
            start, stop = _row(starts, order[first + row], p)
            for k in range(n_outputs):
                slope = s[first + row] * slopes[row, k]
                b[k] -= rate * steps[p] * (slope + anchor_gradient[k, p])
                for e in range(stop - start):
                    at = np.uint64(start + e)
                    j = np.uint64(e if indices is None else indices[at])
                    x = values[at] if centre is None else values[at] - centre[j]
                    step, w = rate * steps[j], W[k, j]
                    w -= step * (slope * x + anchor_gradient[k, j] + l2[j] * w)
                    W[k, j] = w - min(max(w, -step * l1[j]), step * l1[j])
        if len(path):
            _record(path, update, W, 1.0, b)
