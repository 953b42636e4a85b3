"""One contract for every view of the data, checked against plain numpy.

With weights s, S = sum(s), and means that are zero without an intercept, a view
stands for A = sqrt(s / S) (X - mean) and B = sqrt(s / S) (Y - mean).
"""

from functools import partial
from itertools import product

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sklearn_chapter4._data.design import Compressed, make_design, with_gram
from sklearn_chapter4._data.factor import compress, merge
from sklearn_chapter4._data.folds import Folds, plan_splits
from sklearn_chapter4._data.rows import Rows
from sklearn_chapter4._estimator.dask import chunk_rows

# Everything is compared per length of a column. Subtracting a rounded mean of 1e9
# would be wrong by 1e-7.
close = partial(assert_allclose, rtol=1e-10, atol=1e-10)


def table(n, p, is_weighted, seed=0, density=0.5):
    """Return X in mixed units, two targets, and weights of which a few are zero."""
    random = np.random.default_rng(seed)
    X = random.normal(1, 1, (n, p)) * (random.random((n, p)) < density)
    X[0] = 1
    Y = X @ random.normal(size=(p, 2)) + random.normal(size=(n, 2))
    weights = random.uniform(0.1, 3, n) * (np.arange(n) % 7 != 3)
    return X * np.geomspace(1e-4, 1e4, p), Y, weights if is_weighted else None


def offset_table(is_weighted, seed=0):
    X, Y, s = table(40, 5, is_weighted, seed)
    return X + [0, 0, 1e9, -1e9, 0], Y + [0, 1e9], s


def dependent_table(is_weighted, seed=0):
    """The last columns are a multiple of the first, a constant, and empty."""
    X, Y, s = table(40, 3, is_weighted, seed)
    return np.column_stack([X, 3 * X[:, 0], np.full(40, 0.1), np.zeros(40)]), Y, s


TABLES = {
    "tall": partial(table, 40, 5),
    "wide": partial(table, 9, 12),
    "offset": offset_table,
    "dependent": dependent_table,
}


class Truth:
    def __init__(self, X, Y, s, fit_intercept):
        s = np.ones(len(X)) if s is None else s
        self.shares, self.p = s / s.sum(), X.shape[1]
        both = np.hstack([X, Y]).astype(float)
        # The difference between two close numbers is exact.
        self.origin = both[0] * fit_intercept
        self.offset = self.shares @ (both - self.origin) * fit_intercept
        self.A, self.B = self.centred(X, Y, s)
        self.norms = np.linalg.norm(self.A, axis=0)
        self.x_unit = np.where(self.norms > 0, self.norms, 1.0)
        self.y_unit = np.linalg.norm(self.B, axis=0)
        # Three models, in which every column counts about as much as the target.
        normal = np.random.default_rng(1).normal(size=(3, self.p, 2))
        self.models = normal * self.y_unit / self.x_unit[:, None]

    def centred(self, X, Y, s):
        """Return A and B of any rows, about the means of this table."""
        s = np.ones(len(X)) if s is None else s
        both = np.hstack([X, Y]) - self.origin - self.offset
        return np.hsplit(np.sqrt(s / s.sum())[:, None] * both, [self.p])

    def check_x_products(self, found, expected, other_unit):
        unit = np.multiply.outer(self.x_unit, other_unit)
        close(found / unit, expected / unit)


def squared_errors(A, B, models):
    return ((B - A @ models) ** 2).sum(axis=1)


def as_sparse(X, Y, s):
    return Rows(sparse.csr_array(X), Y, s)


def as_chunks(X, Y, s):
    """Chunks of uneven size, of which one is empty and one has a single row."""
    X = da.from_array(X, chunks=((3, 1, 0, len(X) - 4), -1))
    return chunk_rows(X, Y, s, Rows)


def whole(source, gram, X, Y, s, fit_intercept):
    return make_design(source(X, Y, s).without_zero_weights(), fit_intercept, gram=gram)


def streamed(X, Y, s, fit_intercept):
    """A view that holds only moments, merged from three batches."""
    batches = (Rows(X, Y, s).take(i) for i in np.array_split(np.arange(len(X)), 3))
    parts = [compress(batch.without_zero_weights()) for batch in batches]
    return Compressed(merge(parts), fit_intercept)


def fold(side, source, gram, X, Y, s, fit_intercept):
    """One side of a fold of a longer table, whose other rows must leave no trace."""
    X, Y = np.repeat(X, 2, axis=0), np.repeat(Y, 2, axis=0)
    X[1::2], Y[1::2] = -2 * X[1::2], Y[1::2] + 5
    rows = source(X, Y, None if s is None else np.repeat(s, 2))
    even, odd = np.arange(0, len(X), 2), np.arange(1, len(X), 2)
    plan = plan_splits(len(X), [(even, odd), (odd, even)])
    return Folds(rows, plan, fit_intercept, gram).designs(side)[side]


SOURCES = {"dense": Rows, "sparse": as_sparse, "dask": as_chunks}
PARTS = {"whole": whole, "train": partial(fold, 0), "test": partial(fold, 1)}
VIEWS = {
    f"{part}-{source}-{kind}": partial(PARTS[part], SOURCES[source], kind == "gram")
    for part, source, kind in product(PARTS, SOURCES, ["gram", "rows"])
}
VIEWS["streamed"] = streamed


def check_moments(view, truth):
    close(view.norms / truth.x_unit, truth.norms / truth.x_unit)
    close(view.null_errors, truth.y_unit**2)
    truth.check_x_products(with_gram(view).gram, truth.A.T @ truth.A, truth.x_unit)
    if view.cross is not None:
        truth.check_x_products(view.cross, truth.A.T @ truth.B, truth.y_unit)
    x_mean, y_mean = np.split(truth.origin + truth.offset, [truth.p])
    close(view.with_intercept(truth.models)[:, 0], y_mean - x_mean @ truth.models)


def check_products(view, truth):
    for target, unit in enumerate(truth.y_unit):
        w = truth.models[0, :, target]
        image = truth.A @ w
        residual = truth.B[:, target] - image
        for (back, square), expected in (
            (view.gram_times(w), image),
            (view.correlations(w, target), residual),
        ):
            truth.check_x_products(back, truth.A.T @ expected, unit)
            close(square, expected @ expected)
    close(view.errors(truth.models), squared_errors(truth.A, truth.B, truth.models))


def check_columns(view, truth):
    """A view may give fewer rows than A has, with the same inner products."""
    A, B = view.columns(slice(None)), view.targets
    truth.check_x_products(A.T @ A, truth.A.T @ truth.A, truth.x_unit)
    truth.check_x_products(A.T @ B, truth.A.T @ truth.B, truth.y_unit)
    close((B**2).sum(axis=0) + view.leftover, truth.y_unit**2)
    for chosen in slice(1, 3), np.array([0, 2, 4]):
        assert_array_equal(view.columns(chosen), A[:, chosen])


def check_contract(view, truth):
    check_moments(view, truth)
    check_products(view, truth)
    if view.rows is not None or view.gram is not None:  # chunks are never gathered
        check_columns(view, truth)


@pytest.fixture(autouse=True)
def without_dask_threads():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(params=[False, True], ids=["unweighted", "weighted"])
def is_weighted(request):
    return request.param


@pytest.fixture(params=[True, False], ids=["intercept", "no-intercept"])
def fit_intercept(request):
    return request.param


@pytest.mark.parametrize("data", TABLES)
@pytest.mark.parametrize("view", VIEWS)
def test_every_view_keeps_the_contract(view, data, is_weighted, fit_intercept):
    X, Y, s = TABLES[data](is_weighted)
    X.flags.writeable = Y.flags.writeable = False
    check_contract(VIEWS[view](X, Y, s, fit_intercept), Truth(X, Y, s, fit_intercept))


@pytest.mark.parametrize("gram", [True, False])
@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, np.float32, lambda X: np.repeat(X, 2, axis=1)[:, ::2]],
    ids=["fortran", "float32", "strided"],
)
def test_layout_and_precision_change_nothing(form, gram):
    X, Y, s = table(40, 5, is_weighted=True)
    X = form(X + [0, 0, 1e3, 0, 0])
    check_contract(whole(Rows, gram, X, Y, s, True), Truth(X, Y, s, True))


@pytest.mark.parametrize("gram", [True, False])
@pytest.mark.parametrize(
    "source, density", [("dense", 1), ("sparse", 0.9), ("sparse", 0.02)]
)
def test_many_blocks_add_up(source, density, gram):
    X, Y, s = table(40_000, 40, is_weighted=True, density=density)
    check_contract(whole(SOURCES[source], gram, X, Y, s, True), Truth(X, Y, s, True))


@pytest.mark.parametrize("data", ["tall", "offset"])
@pytest.mark.parametrize("view", [name for name in VIEWS if name.startswith("test")])
def test_held_out_errors_use_the_training_intercept(view, data, fit_intercept):
    train, test = TABLES[data](True), TABLES[data](True, seed=1)
    truth = Truth(*train, fit_intercept)
    errors = VIEWS[view](*test, fit_intercept).errors_of(
        truth.models, fitted_on=streamed(*train, fit_intercept)
    )
    close(errors, squared_errors(*truth.centred(*test), truth.models))


@pytest.mark.parametrize("data", TABLES)
@pytest.mark.parametrize("gram", [True, False])
@pytest.mark.parametrize("source", ["dense", "sparse"])
def test_products_over_rows(source, gram, data, is_weighted, fit_intercept):
    X, Y, s = TABLES[data](is_weighted)
    truth = Truth(X, Y, s, fit_intercept)
    A, B = truth.A[truth.shares > 0], truth.B[truth.shares > 0]
    view = whole(SOURCES[source], gram, X, Y, s, fit_intercept).by_rows
    scaled = A / truth.x_unit
    close(view.kernel(1 / truth.x_unit), scaled @ scaled.T)
    R = B / truth.y_unit + 1  # not centred
    truth.check_x_products(view.transposed_times(R), A.T @ R, np.ones(2))
