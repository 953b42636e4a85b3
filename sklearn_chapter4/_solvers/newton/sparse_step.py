"""The step of proximal Newton on sparse columns, by sweeps and without a Hessian.

The loss's Hessian in the scores of one row is diag(D) - v v', where v couples the
outputs. For a step d, let t = √D X d, and let m be the sum over outputs of t v / √D.
Then

    d'H d = |t|² - |m|²,

and changing one entry of d changes t and m only where its column is not zero. A *state*
holds the coefficients, t and m in one vector, so states can be added and subtracted.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._data.arrays import Array
from ..._model.problem import Point
from ..._tuning import SPARSE_STEP_NEGLIGIBLE
from ..compiled import kernel, sparse_dot
from .hessian import LEAST_DAMPING, damping_scale

# Short columns that share a row converge slowest and cost least, so each sweep is
# followed by this many over those of less than half the mean length.
_SHORT_SWEEPS = 4
# Two columns may be twins if they are largest in the same row, and that row's shares of
# their lengths differ by less than this.
_ALIKE = 0.02
# Far from the optimum, no coefficient should move a score by more than this many times
# the usual size of scores, plus its own part in that score: the curvature would no
# longer be what the model takes it for.
_REACH = 2.0
_MEMORY = 6  # the moves that are combined after each sweep
# A step is done when its last few sweeps have added this share to its gain.
_RECENT, _SETTLED, _MAX_SWEEPS = 3, 0.03, 200

# These loops make no arrays, and counting references to theirs would take most of the
# time.
_loop = kernel(reorder=False, _nrt=False)


class _Columns(NamedTuple):
    """One for each coefficient that moves."""

    values: Array  # of √D X
    places: Array  # of those values in t
    starts: Array
    outputs: Array
    coupling: Array  # v / √D, in the order of t; empty for a single output
    diagonal: Array  # of H
    extra: Array  # the part of the diagonal that the values leave out
    l1: Array


class _Twins(NamedTuple):
    """Pairs of columns with first ≈ ratio · second, such as the two parts of a name."""

    first: Array
    second: Array
    ratios: Array
    curvatures: Array  # along the move that trades one for the other


class SweepingModel:
    """Covers the entries of beta in the mask `moving`, on a `SparseTable`."""

    def __init__(self, table: Any, point: Point, moving: Array) -> None:
        self.offset, self.moving = table.offset, moving
        terms, outputs = (part.copy() for part in moving.nonzero())
        D = curvatures = table.loss.curvatures(point.slopes)
        coupling = np.zeros(0)
        if (v := table.loss.coupling(point.slopes, table.y)) is not None:
            D = curvatures + v**2
            coupling = (v / np.sqrt(D + 1e-300)).ravel()
        Z, size = table.Z, terms.size
        room = int(np.diff(Z.indptr)[terms].sum())
        self.columns = columns = _Columns(
            np.empty(room),
            np.empty(room, np.uint32),
            np.zeros(size + 1, np.intp),
            outputs,
            coupling,
            np.empty(size),
            np.empty(size),
            table.penalty.l1[terms, 0],
        )
        factors = curvatures * table.weights, np.sqrt(D * table.weights)
        peaks, largest = np.zeros(size, np.intp), np.zeros(size)
        _gather(Z.data, Z.indices, Z.indptr, terms, *factors, columns, peaks, largest)
        slopes = table.penalty.steepest_slope(point.beta, point.gradient)[moving]
        reach = _REACH * np.sqrt(table.null_cost / table.loss.max_curvature)
        reach = reach + _REACH * np.abs(point.beta[moving]) * largest
        added = np.abs(slopes) * largest / reach + table.penalty.l2[terms, 0]
        added += LEAST_DAMPING * damping_scale(table, columns.diagonal, terms)
        for part in columns.diagonal, columns.extra:
            part += added
        self.twins = _find_twins(columns, peaks, D.size)
        # For a move between two states, d'H d is the sum of its squares times these.
        self.n_scores, n_mixed = D.size, table.y.size * (v is not None)
        self.signature = np.concatenate(
            [columns.extra, np.ones(D.size), -np.ones(n_mixed)]
        )
        lengths, shuffled = (
            np.diff(columns.starts),
            np.random.default_rng(0).permutation,
        )
        short = np.flatnonzero(2 * lengths < lengths.mean())
        repeats = [shuffled(short) for _ in range(_SHORT_SWEEPS)]
        self.order = np.concatenate([shuffled(size), *repeats])

    def best_step(self, point: Point) -> tuple[Array, float]:
        """Return about the best step, and the decrease that it expects."""
        # The columns are not centred, so here the intercept is the score at x = 0.
        g = (point.gradient + self.offset[:, None] * point.gradient[0])[self.moving]
        start = np.zeros(self.signature.size)
        start[: g.size] = w = point.beta[self.moving]
        state, moves, gains = start, np.zeros((_MEMORY, start.size)), [0.0] * _RECENT
        for count in range(_MAX_SWEEPS):
            earlier, state, latest = state, state.copy(), moves[count % _MEMORY]
            _sweep(self.columns, self.twins, self.order, g, w, state, self.n_scores)
            np.subtract(state, earlier, out=latest)
            state, gain = self._combined(state, moves[: count + 1], start, g)
            np.subtract(state, earlier, out=latest)
            gains.append(gain)
            if gain - gains[-1 - _RECENT] <= _SETTLED * gain:
                break
        step = np.zeros(point.beta.shape)
        step[self.moving] = state[: g.size] - w
        step[0] += self.offset @ step
        return step, max(gain, 0.0)

    def _combined(
        self, state: Array, moves: Array, start: Array, g: Array
    ) -> tuple[Array, float]:
        """Go to the lowest point in the span of the last moves, with the signs held.

        Like conjugate gradients, this crosses flat regions in which sweeps crawl.
        """
        l1, size = self.columns.l1, g.size
        w, gain = state[:size], self._gain(state, start, g)
        _clear(self.columns, np.flatnonzero((w == 0) & (l1 > 0)), moves, self.n_scores)
        images = moves * self.signature
        slopes = images @ (state - start) + moves[:, :size] @ (g + l1 * np.sign(w))
        products = images @ moves.T
        scale = np.sqrt(np.abs(products.diagonal())) + 1e-150
        products = products / scale / scale[:, None] + 1e-12 * np.eye(len(moves))
        move = -(np.linalg.solve(products, slopes / scale) / scale) @ moves
        for length in 1.0, 0.5, 0.2, 0.05:
            trial = state + length * move
            crossed = np.flatnonzero((trial[:size] * w < 0) & (l1 > 0))
            _clear(self.columns, crossed, trial[None], self.n_scores)
            if (trial_gain := self._gain(trial, start, g)) > gain:
                return trial, trial_gain
        return state, gain

    def _gain(self, state: Array, start: Array, g: Array) -> float:
        """-(g'd + d'H d / 2 + the change of the L1 term)."""
        move, size = state - start, g.size
        shrinkage = self.columns.l1 @ (np.abs(start[:size]) - np.abs(state[:size]))
        return shrinkage - g @ move[:size] - (move * self.signature) @ move / 2


def _find_twins(columns: _Columns, peaks: Array, n_scores: int) -> _Twins:
    """Sorted by the row in which they peak and by its share, twins are neighbours."""
    values, places, starts = columns[:3]
    filled = np.flatnonzero(np.diff(starts))
    tops, rows = values[peaks[filled]], places[peaks[filled]]
    shares = np.abs(tops) / np.sqrt(columns.diagonal[filled])
    order = np.lexsort([shares, rows])
    is_pair = (np.diff(rows[order]) == 0) & (np.diff(shares[order]) < _ALIKE)
    one, other = order[:-1][is_pair], order[1:][is_pair]
    first, second, ratios = filled[one], filled[other], tops[one] / tops[other]
    twins = _Twins(first, second, ratios, np.empty(first.size))
    _measure_twins(columns, twins, np.zeros(n_scores), np.zeros(0))
    return twins


@_loop
def _measure_twins(columns: _Columns, twins: _Twins, t: Array, m: Array) -> None:
    """Leaving out m can only overstate the curvature, which is safe."""
    for k in range(twins.first.size):
        a, b, ratio = twins.first[k], twins.second[k], twins.ratios[k]
        _add(columns, a, 1.0, t, m)
        _add(columns, b, -ratio, t, m)
        total = columns.extra[a] + ratio**2 * columns.extra[b]
        for e in a, b:
            for s in range(columns.starts[e], columns.starts[e + 1]):
                total += t[columns.places[s]] ** 2
                t[columns.places[s]] = 0.0
        twins.curvatures[k] = total


@_loop
def _gather(
    data: Array,
    rows: Array,
    bounds: Array,
    terms: Array,
    curvatures: Array,
    roots: Array,
    out: _Columns,
    peaks: Array,
    largest: Array,
) -> None:
    """Fill in `out` from sparse columns, given √D in `roots`.

    Also note where each column's values peak, and its largest entry of X.
    """
    values, places, size = out.values, out.places, 0
    for e in range(terms.size):
        k, first, last = out.outputs[e], bounds[terms[e]], bounds[terms[e] + 1]
        total = left_out = peak = 0.0
        for s in range(first, last):
            total += data[s] ** 2 * curvatures[k, rows[s]]
            largest[e] = max(largest[e], abs(data[s]))
        least = SPARSE_STEP_NEGLIGIBLE * total / (last - first + 1)
        for s in range(first, last):
            value = values[size] = data[s] * roots[k, rows[s]]
            places[size] = k * roots.shape[1] + rows[s]
            if value**2 > peak:
                peak, peaks[e] = value**2, size
            size += value**2 > least
            left_out += (value**2 <= least) * data[s] ** 2 * curvatures[k, rows[s]]
        out.starts[e + 1], out.diagonal[e], out.extra[e] = size, total, left_out


@_loop
def _add(columns: _Columns, e: int, by: float, t: Array, m: Array) -> None:
    """Keep t and m up to date when coefficient e changes."""
    first, last = columns.starts[e], columns.starts[e + 1]
    values, places = columns.values[first:last], columns.places[first:last]
    for s in range(values.size):
        t[places[s]] += by * values[s]
    shift = columns.outputs[e] * m.size
    for s in range(values.size if m.size else 0):
        m[places[s] - shift] += by * values[s] * columns.coupling[places[s]]


@_loop
def _product(columns: _Columns, e: int, t: Array, m: Array) -> float:
    """Return entry e of H d, without the extra diagonal."""
    first, last = columns.starts[e], columns.starts[e + 1]
    values, places = columns.values[first:last], columns.places[first:last]
    total, shift = sparse_dot(values, places, t), columns.outputs[e] * m.size
    for s in range(values.size if m.size else 0):
        total -= values[s] * columns.coupling[places[s]] * m[places[s] - shift]
    return total


@_loop
def _sweep(
    columns: _Columns,
    twins: _Twins,
    order: Array,
    g: Array,
    start: Array,
    w: Array,
    n_scores: int,
) -> None:
    """w_e = soft_threshold(H_ee w_e - (g + H d)_e, l1_e) / H_ee, for each e in turn.

    `w` is a whole state. Then twins trade weight, which one at a time they hardly can.
    """
    t, m = w[g.size : g.size + n_scores], w[g.size + n_scores :]
    l1, extra = columns.l1, columns.extra
    for e in order:
        slope = g[e] + extra[e] * (w[e] - start[e]) + _product(columns, e, t, m)
        pull = columns.diagonal[e] * w[e] - slope
        value = (pull - min(max(pull, -l1[e]), l1[e])) / columns.diagonal[e]
        if value != w[e]:
            _add(columns, e, value - w[e], t, m)
            w[e] = value
    for k in range(twins.first.size):
        pair, rates = (twins.first[k], twins.second[k]), (1.0, -twins.ratios[k])
        if w[pair[0]] == 0 or w[pair[1]] == 0:
            continue
        slope, lowest, highest = 0.0, -np.inf, np.inf
        for i in range(2):
            e, rate = pair[i], rates[i]
            slope += rate * (
                g[e] + extra[e] * (w[e] - start[e]) + l1[e] * np.sign(w[e])
            )
            slope += rate * _product(columns, e, t, m)
            to_zero = -w[e] / rate
            if to_zero < 0:
                lowest = max(lowest, to_zero)
            else:
                highest = min(highest, to_zero)
        length = min(max(-slope / twins.curvatures[k], lowest), highest)
        for i in range(2):
            e, rate = pair[i], rates[i]
            by = -w[e] if length == -w[e] / rate else length * rate
            _add(columns, e, by, t, m)
            w[e] += by


@_loop
def _clear(columns: _Columns, entries: Array, states: Array, n_scores: int) -> None:
    """Set these coefficients to zero, in each of some states or moves."""
    size = columns.l1.size
    for i in range(len(states)):
        t, m = states[i, size : size + n_scores], states[i, size + n_scores :]
        for e in entries:
            if states[i, e] != 0:
                _add(columns, e, -states[i, e], t, m)
                states[i, e] = 0.0
