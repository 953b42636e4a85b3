"""Standard errors, tests and diagnostics for a fitted model."""

import copy
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from ._data.arrays import Array, require_room
from ._data.design import make_design
from ._data.rows import Rows
from ._data.threads import threads_for
from ._estimator import fitted, pipelines
from ._estimator.base import LinearModel, theta_of
from ._estimator.dask import is_dask, map_rows, refuse
from ._estimator.groups import read_groups
from ._estimator.inputs import as_matrix, check_columns
from ._estimator.parameters import (
    FLAG,
    NONE,
    InvalidParameterError,
    number,
    one_of,
    require,
)
from ._estimator.search import AlphaSearch
from ._estimator.tables import warn_if_misaligned
from ._estimator.warnings import warn
from ._inference import notes
from ._inference.analysis import Analysis
from ._inference.hypothesis import read_hypothesis
from ._inference.per_row import influence, intervals
from ._inference.sandwich import Sampling
from ._inference.table import Layout, as_html, as_text
from ._inference.uncertainty import Uncertainty, contrast_test
from ._model.losses import Loss
from ._model.problem import Problem

_COVARIANCE = one_of("classical", "robust", "cluster", "hac")
_LEVEL = number(lambda level: 0 < level < 1, "a number between 0 and 1, such as 0.95")
_LAG = number(lambda lag: lag >= 0, "a whole number, 0 or more,", Integral) | NONE
_MEANING = FLAG.advising("Pass the weights themselves as sample_weight.")
_PER_TERM = "coef", "std_error", "statistic", "p_value", "lower", "upper", "vif"


def summarize(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    covariance: str = "classical",
    groups: Any = None,
    max_lag: int | None = None,
    sampling_weights: bool = False,
    level: float = 0.95,
) -> "Summary":
    """Say how far the coefficients of a fitted model can be trusted.

    A model without a penalty gets standard errors, tests and intervals. One with an L2
    penalty is biased, and gets standard errors only. One with an L1 penalty is refused.
    :doc:`/inference` has the formulas and the reasons.

    Parameters
    ----------
    estimator : estimator or Pipeline
        A model of this package, fitted to one target, or a pipeline that ends in one.
        It is not changed.
    X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
        The data that was given to ``fit``; of a stream, all its chunks. Other data, or
        a fit that is short of its optimum, gets a ``UserWarning`` and a note.
    y : array-like of shape (n_samples,)
        The targets that were given to ``fit``.
    sample_weight : float or array-like of shape (n_samples,), default=None
        The weights that were given to ``fit``. For a regressor they are precisions: a
        row of weight 2 has half the variance, as a rate has at twice the exposure. For
        a classifier they are counts: it was seen twice. So are class weights, except
        that robust errors allow for their being no real rows. Under the Huber loss the
        errors take each row as one draw. Zero leaves a row out.
    covariance : {"classical", "robust", "cluster", "hac"}, default="classical"
        What the errors assume. Dask input can have the first two only.

        - "classical": the model is true, the rows are independent, and their noise is
          as the model says, such as equal at equal weight. The Huber loss and sampling
          weights get "robust" in its place.
        - "robust": only that the rows are independent. It is HC3 for a regressor, and
          the plain sandwich for a classifier.
        - "cluster": only that rows with different ``groups`` are independent. The
          corrections are those of R's ``vcovCL``. For G clusters, t has G - 1 degrees
          of freedom; with two ways, G is the smaller count.
        - "hac": that the rows are in time order, and independent if they are more than
          ``max_lag`` apart. It is Newey and West's estimate times n / (n - k), for n
          rows and k coefficients.
    groups : array-like of shape (n_samples,) or (n_samples, 2), default=None
        For "cluster", the label of each row's cluster, such as its firm: text,
        categories or numbers, in any order. Two columns, such as firm and year, or a
        MultiIndex of two levels, allow for dependence between rows that share either.
    max_lag : int, default=None
        For "hac", the longest lag. None is 4 (n / 100)^(2/9), rounded down.
    sampling_weights : bool, default=False
        Whether each row is one draw that stands for ``sample_weight`` rows, as in a
        survey. No result then depends on the weights' scale, and there is no
        likelihood.
    level : float, default=0.95
        The share of samples in which an interval should hold the truth.

    Returns
    -------
    Summary
        The numbers, which print as a table.

    Examples
    --------
    >>> from sklearn_chapter4 import ManualLinearRegression, summarize
    >>> X, y = [[0], [1], [2], [3], [4]], [1, 3, 4, 8, 9]
    >>> summary = summarize(ManualLinearRegression().fit(X, y), X, y)
    >>> summary.coef.round(2), summary.std_error.round(2)
    (array([0.8, 2.1]), array([0.62, 0.25]))
    """
    require(_COVARIANCE, "covariance", covariance, "summarize")
    require(_LEVEL, "level", level, "summarize")
    require(_LAG, "max_lag", max_lag, "summarize")
    require(_MEANING, "sampling_weights", sampling_weights, "summarize")
    _require_matching_options(covariance, groups, max_lag)
    steps, model = pipelines.split_pipeline(estimator)
    _require_an_answer(model)
    objective, theta = model._objective(), theta_of(model)
    loss = objective.loss
    if covariance == "classical" and (loss.epsilon or sampling_weights):
        covariance = "robust"  # the cost is no likelihood
    warn_if_misaligned(X, y, sample_weight)
    factors = fitted.class_factors_of(model, y, sample_weight)
    transformed, features = pipelines.transform(steps, X)
    all_rows = fitted.read_again(model, transformed, y, sample_weight, factors)
    features = features or [f"x{j}" for j in range(all_rows.n_features)]
    features = getattr(model, "feature_names_in_", features)
    names = np.array(["intercept", *map(str, features)], dtype=object)
    sampling = Sampling(
        covariance,
        *_dependence(covariance, groups, max_lag, X, all_rows),
        has_weights=sample_weight is not None,
        rows_are_draws=bool(sampling_weights),
        class_factors=factors,
        level=float(level),
    )
    has_errors = not getattr(model, "_epsilon_collapsed", False)

    def compared(rows: Any) -> tuple[Any, str | None]:
        rows = rows.without_zero_weights()
        design = make_design(rows, model.fit_intercept, gram=rows.is_tall)
        return design, fitted.difference_from_fit(model, design, names[1:])

    with threads_for(all_rows, sparse_is_iterative=False):
        design, difference = compared(all_rows)
        is_cross_fitted = bool(difference) and any(map(pipelines.cross_fits, steps))
        if is_cross_fitted:
            transformed, _ = pipelines.transform(steps, X, y, pipelines.cross_fits)
            rows = fitted.read_again(model, transformed, y, sample_weight, factors)
            design, difference = compared(rows)
        problem = objective.problem(design)
        _require_no_held_coefficient(problem, theta, names)
        analysis = Analysis(problem, theta, sampling, has_errors)
        statistics = analysis.statistics()

    said = [] if has_errors else [notes.COLLAPSED]
    if difference and is_cross_fitted:
        said.append(notes.OTHER_FOLDS)
    elif difference:
        other_data = notes.OTHER_DATA.format(difference=difference)
        said.append(other_data + (notes.MAYBE_A_STEP if steps else ""))
    elif has_errors and (shortfall := analysis.shortfall()):
        said.append(notes.not_optimal(*shortfall, fitted.stops_early(model)))
    if covariance == "hac" and _has_shuffled_dates(X):
        said.append(notes.SHUFFLED)
    for message in said:
        warn(message, UserWarning)
    said += notes.notes_on(analysis, names)
    if supervised := pipelines.supervised_steps(steps):
        said.append(notes.SAW_TARGETS.format(steps=" and ".join(supervised)))
    if isinstance(model, AlphaSearch):
        said.append(notes.SEARCHED)
    if factors is not None and covariance == "classical":
        said.append(notes.CLASS_WEIGHTS)

    terms = slice(0 if model.fit_intercept else 1, None)
    scores = 0 if loss.n_outputs == 1 else slice(None)
    table = analysis.terms.tested(analysis.uncertainty)
    table["vif"] = np.resize([np.nan, *analysis.cost.axes.vif], table["coef"].shape)
    bare = fitted.bare_copy(model)
    bare._keep_spread(design.moments)  # by which a plot ranks the terms
    return Summary(
        names=names[terms],
        **{name: values[scores, terms] for name, values in table.items()},
        **statistics,
        overall_test=analysis.overall_test and Bunch(**analysis.overall_test),
        classes=model.classes_.copy() if loss.predicts_classes else None,
        n_rows=design.moments.n_rows,
        covariance=covariance,
        n_clusters=sampling.n_clusters,
        max_lag=sampling.max_lag,
        sampling_weights=sampling.rows_are_draws,
        level=sampling.level,
        notes=said,
        _steps=copy.deepcopy(steps),
        _is_cross_fitted=is_cross_fitted,
        _model=bare,
        _class_factors=factors,
        _has_weights=sampling.has_weights,
        _has_constant=analysis.has_constant,
        _is_penalised=analysis.is_penalised,
        _uncertainty=analysis.uncertainty._asdict(),
    )


def _require_matching_options(covariance: str, groups: Any, max_lag: Any) -> None:
    for name, value, kind in ("groups", groups, "cluster"), ("max_lag", max_lag, "hac"):
        if value is not None and covariance != kind:
            raise InvalidParameterError(
                f"{name} is used only with covariance={kind!r}, but covariance is "
                f"{covariance!r}. Pass covariance={kind!r}, or leave {name} out."
            )
    if covariance == "cluster" and groups is None:
        raise InvalidParameterError(
            "covariance='cluster' needs groups, the label of each row's cluster."
        )


def _require_an_answer(model: Any) -> None:
    """Refuse what has no honest summary, or too large a one, before reading data."""
    if not isinstance(model, LinearModel):
        advice = "Fit its counterpart here, such as ManualLinearRegression."
        if hasattr(model, "best_estimator_"):
            advice = "Pass its best_estimator_."
        elif hasattr(model, "regressor_"):
            advice = "Pass its regressor_, and the transformed y."
        raise InvalidParameterError(
            "summarize takes a fitted estimator of sklearn_chapter4, or a pipeline "
            f"that ends in one, not {type(model).__name__}. {advice}"
        )
    check_is_fitted(model, "coef_")
    n_terms, n_outputs = theta_of(model).shape
    if n_outputs > 1 and not is_classifier(model):
        raise ValueError(
            f"A summary is of one target, and this model has {n_outputs}. Fit and "
            "summarize a model for each column of y."
        )
    objective = model._objective()
    weights = objective.penalty_weights
    if objective.has_l1 and (weights is None or weights.any()):
        raise ValueError(
            "A model with an L1 penalty has no honest standard errors: it picks its "
            "columns by looking at y, and the error of a coefficient set to zero would "
            "come out as zero. Choose the columns on one half of the rows, then fit "
            "and summarize a model without a penalty on the other half. Or use an L2 "
            "penalty (ManualRidge, or l1_ratio=0). plot.CoefficientDisplay."
            "from_estimator(model) draws the coefficients alone."
        )
    require_room(
        (n_terms * n_outputs,) * 2,
        "The covariance matrix of the coefficients",
        "Summarize a model with fewer columns or classes.",
    )


def _dependence(
    covariance: str, groups: Any, max_lag: int | None, X: Any, all_rows: Any
) -> tuple[list[Array], int | None]:
    """Return the clusters and the longest lag, for the rows that have any weight."""
    if covariance not in ("cluster", "hac"):
        return [], None
    if not all_rows.can_index:
        raise refuse(
            f"covariance={covariance!r}", "Pass X in memory, such as X.compute()."
        )
    is_kept = all_rows.row_weights > 0
    if covariance == "hac":
        n = int(is_kept.sum())
        if max_lag is None:
            return [], min(int(4 * (n / 100) ** (2 / 9) + 1e-9), n - 1)
        if max_lag >= n:
            raise ValueError(
                f"max_lag is {max_lag}, but there are only {n} rows. Use a lag that is "
                "far shorter than the series, or leave it out for the default."
            )
        return [], int(max_lag)
    ways = read_groups(groups, X, is_kept)
    if not all(way.any() for way in ways):
        raise ValueError(
            "groups puts all rows in a single cluster. The errors come from the "
            "differences between clusters, so there must be at least two, and should "
            "be dozens. For one series in time order, use covariance='hac'."
        )
    return ways, None


def _has_shuffled_dates(X: Any) -> bool:
    index: Any = getattr(X, "index", None)
    if getattr(index, "inferred_type", None) not in ("datetime64", "period", "date"):
        return False
    return not (index.is_monotonic_increasing or index.is_monotonic_decreasing)


def _require_no_held_coefficient(problem: Problem, theta: Array, names: Array) -> None:
    has_sign = (problem.unit_penalty.signs != 0) & (problem.design.norms > 0)
    if (is_held := has_sign & (theta[1:, 0] == 0)).any():
        raise ValueError(
            "The sign set by positive=True or monotonic_cst holds "
            f"{notes.listed(names[1:][is_held])} at zero, and an estimate at its bound "
            "has no honest standard error. Refit without the signs. Or choose the "
            "columns on one half of the rows, and fit and summarize them on the other."
        )


class Summary:
    """The errors and diagnostics of a fitted model, as made by :func:`summarize`.

    It prints as a table, in a notebook too. It can be pickled, and holds no training
    data, unless a pipeline's own steps do. A number that does not apply or cannot be
    known is NaN.

    The arrays have an entry for each term. With three or more classes they have the
    shape (n_classes - 1, n_terms): a row for each class after the first, which gives
    the log-odds of that class against the first.

    Attributes
    ----------
    names : ndarray of shape (n_terms,)
        "intercept", if the model has one, and then the columns that reach the model.
    coef : ndarray
        The estimates. NaN for dependent columns, and where none is finite.
    std_error : ndarray
        How much each would vary between samples, as a standard deviation.
    statistic : ndarray
        ``coef / std_error``: z for a classifier or Poisson counts, else Student's t.
    p_value : ndarray
        The chance of a statistic this far from zero if the coefficient were zero.
    lower : ndarray
        The lower end of the confidence interval.
    upper : ndarray
        Its upper end. Under a penalty, these last four are NaN.
    vif : ndarray
        The variance inflation factor 1 / (1 - R²), for the R² of a column on the other
        columns. It describes X, whatever the penalty. It is NaN for the intercept, and
        for columns that stand in for one. With neither, R² is taken around zero.
    df_model : float
        The number of independent coefficients, without intercepts. Under a penalty it
        is the effective number, which is smaller.
    df_residual : float
        The degrees of freedom left for the residuals.
    residual_std : float
        The estimated standard deviation of the noise in a row of weight 1.
    r2 : float
        The share of y's variance that is explained; without an intercept, or columns
        that add up to one, of its mean square. This and ``residual_std`` are for the
        squared loss only.
    pseudo_r2 : float
        McFadden's 1 - log L / log L₀, where L₀ is the likelihood of an intercept alone.
        For classifiers and Poisson counts.
    deviance : float
        The weighted sum of the rows' deviances. This and the next two are for
        :class:`GLMRegressor` and its search.
    null_deviance : float
        The deviance of an intercept alone or, if the model has none, of predicting 1.
    dispersion : float
        The φ in var(y) = φ μ^power / weight, for the mean μ. It is 1 for Poisson
        counts, and otherwise Pearson's estimate.
    log_likelihood : float
        The log of the data's probability under the model; for Poisson, that of the
        counts ``sample_weight * y``. The Huber, gamma and Tweedie losses have none.
    aic : float
        ``2 * k - 2 * log_likelihood``, where k is ``df_model`` plus the intercepts.
    bic : float
        ``k * log(n) - 2 * log_likelihood``, for n rows or, in a classifier, counts.
    condition_number : float
        The largest singular value of the standardised columns over the smallest.
    overall_test : Bunch or None
        The :meth:`test` of all features together, against a model without any. None
        if there can be no such test.
    classes : ndarray of shape (n_classes,) or None
        A classifier's labels.
    n_rows : int
        The number of rows with a weight above zero.
    covariance : {"classical", "robust", "cluster", "hac"}
        The kind of standard errors.
    n_clusters : tuple of int
        For "cluster", the number of clusters in each column of ``groups``.
    max_lag : int or None
        For "hac", the longest lag.
    sampling_weights : bool
        Whether the weights were taken as sampling weights.
    level : float
        The level of the intervals.
    notes : list of str
        What the numbers leave out, and why any of them is NaN.

    Examples
    --------
    >>> from sklearn_chapter4 import ManualLinearRegression, summarize
    >>> X, y = [[0], [1], [2], [3], [4]], [1, 3, 4, 8, 9]
    >>> summary = summarize(ManualLinearRegression().fit(X, y), X, y)
    >>> summary.predict_interval([[2]]).round(2)
    array([[3.87, 6.13]])
    >>> summary.influence(X, y).leverage.round(2)
    array([0.6, 0.3, 0.2, 0.3, 0.6])
    """

    # A default stands where a number does not apply, or an older release lacked it.
    names: Array
    coef: Array
    std_error: Array
    statistic: Array
    p_value: Array
    lower: Array
    upper: Array
    vif: Array
    df_model: float
    df_residual: float
    residual_std: float = np.nan
    r2: float = np.nan
    pseudo_r2: float = np.nan
    deviance: float = np.nan
    null_deviance: float = np.nan
    dispersion: float = np.nan
    log_likelihood: float = np.nan
    aic: float = np.nan
    bic: float = np.nan
    condition_number: float
    overall_test: Bunch | None = None
    classes: Array | None
    n_rows: int
    covariance: str
    n_clusters: tuple[int, ...] = ()
    max_lag: int | None = None
    sampling_weights: bool = False
    level: float
    notes: list[str]
    _steps: list[Any]  # a pipeline's transformers
    _is_cross_fitted: bool = False  # whether they treated the training rows apart
    _model: Any
    _class_factors: Array | None
    _has_weights: bool
    _has_constant: bool
    _is_penalised: bool
    _uncertainty: dict[str, Any]  # as plain values, which later releases can load

    def __init__(self, **attributes: Any) -> None:
        self.__dict__.update(attributes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "overall_test" not in state:  # it was stored by version 1.1
            df = state["df_residual"] if state["classes"] is None else None
            holds_constant = any("hold a constant" in note for note in state["notes"])
            state["_has_constant"] = state["_model"].fit_intercept or holds_constant
            state["_uncertainty"] |= {"df": df, "floor": None}
        self.__dict__.update(state)

    @property
    def coef_covariance(self) -> Array:
        """The covariance matrix of the estimates, in the order of ``coef.ravel()``.

        Its diagonal holds the squares of ``std_error``. A term without an error has
        NaN in its row and its column.
        """
        covariance = self._fit.term_covariance(self.names.size)
        is_missing = np.isnan(self.std_error).ravel()
        covariance[is_missing] = covariance[:, is_missing] = np.nan
        return covariance

    def test(self, terms: Any, value: Any = 0) -> Bunch:
        """Test several terms at once, or relations between them, by Wald's test.

        Parameters
        ----------
        terms : str, list of str, dict or array-like
            Some of ``names``, or patterns such as ``"region_*"``, in which ``*`` stands
            for any text and ``?`` for one character, or a boolean mask of ``names``. Or
            a matrix R of contrasts with a column for each of ``names``, to test that
            ``R @ coef`` is ``value``. A dict, a Series or a frame is matched by its
            labels, and a term that it lacks gets 0. With three or more classes, the
            test is in all classes together; for any other test, give a column for each
            entry of ``coef.ravel()``, or label by (class, term).
        value : float, dict or array-like, default=0
            What the terms or contrasts are under the hypothesis: one number for all,
            or one for each. A dict, a Series or a frame is matched by its labels.

        Returns
        -------
        :class:`~sklearn.utils.Bunch`
            The ``statistic``, which is F where the table has t, and χ² where it has z.
            ``df``, the number of terms or contrasts tested. ``df_denominator``, the
            second number of degrees of freedom of F, or None for χ². And ``p_value``.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn_chapter4 import ManualLinearRegression, summarize
        >>> X, y = load_diabetes(return_X_y=True)
        >>> summary = summarize(ManualLinearRegression().fit(X, y), X, y)
        >>> result = summary.test(["x0", "x9"])
        >>> round(result.statistic, 2), result.df, round(result.p_value, 2)
        (0.53, 2, 0.59)
        """
        self._require_tests("a test would reject the truth too often")
        classes = [None] if self.classes is None else self.classes[1:].tolist()
        R, values = read_hypothesis(terms, value, self.names, classes)
        if not self._model.fit_intercept:
            R = np.insert(R, 0, 0.0, axis=-1)
        return Bunch(**contrast_test(self._fit, R, values))

    def _require_tests(self, consequence: str) -> None:
        if self._is_penalised:
            raise ValueError(
                f"A penalised model is biased by an unknown amount, so {consequence}. "
                "Summarize a model without a penalty, or measure the errors on "
                "held-out rows."
            )
        if getattr(self._model, "_epsilon_collapsed", False):
            raise ValueError(notes.COLLAPSED)

    @property
    def _fit(self) -> Uncertainty:
        return Uncertainty(**self._uncertainty)

    @property
    def _loss(self) -> Loss:
        return self._model._objective().loss

    def predict_interval(self, X: Any, kind: str = "mean") -> Any:
        """Return an interval around each prediction, by the summary's covariance.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to predict for, as the estimator or pipeline takes them.
        kind : {"mean", "observation"}, default="mean"
            "mean" is for the expected target at each row, or for a classifier's
            probability. "observation" is for one new target of weight 1, so it adds the
            noise, which it takes to be normal. It needs the squared loss.

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, n_classes, 2)
            The lower and upper ends; with two classes, for the second. NaN where the
            prediction depends on terms that the data cannot determine. Lazy for Dask.
        """
        require(one_of("mean", "observation"), "kind", kind, "predict_interval")
        self._require_tests("an interval would miss the truth too often")
        if kind == "observation" and not self._loss.is_quadratic:
            raise ValueError(
                "kind='observation' needs normal noise, which only the squared loss "
                "assumes. Use kind='mean'."
            )
        X, _ = pipelines.transform(self._steps, X)
        matrix = X if is_dask(X) else as_matrix(X)
        check_columns(self._model, X, reset=False)
        noise = self.residual_std**2 if kind == "observation" else 0.0
        ends = partial(self._interval_ends, noise=noise)
        return map_rows(ends, X) if is_dask(X) else ends(matrix)

    def _interval_ends(self, X: Any, noise: float) -> Array:
        X, names = as_matrix(X), getattr(self._model, "feature_names_in_", None)
        rows = Rows(X, np.empty((X.shape[0], 0)), names=names)
        ends = intervals(rows, self._fit, self._loss, noise)
        return ends[:, 0] if ends.shape[1] == 1 else ends

    def influence(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Measure how much each training row moves the fit.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            Training rows, as the estimator or pipeline takes them: all or some, but
            all if the pipeline has a ``TargetEncoder``.
        y : array-like of shape (n_samples,)
            Their targets.
        sample_weight : float or array-like of shape (n_samples,), default=None
            Their weights in the fit.

        Returns
        -------
        :class:`~sklearn.utils.Bunch`
            Two arrays of shape (n_samples,). ``leverage`` is how closely a row's
            prediction follows its own target; over all rows it adds up to the effective
            number of parameters. Under the Huber loss it is 0 for an outlier.
            ``cooks_distance`` is how far the fit would move without the row, in squared
            standard errors per parameter: 1 is a lot. It is NaN at a leverage of 1.
        """
        if self._has_weights and sample_weight is None:
            raise ValueError(
                "This summary is of a weighted fit, and a row's influence depends on "
                "its weight. Pass sample_weight."
            )
        if self._is_cross_fitted and len(y) < self.n_rows:
            raise ValueError(
                "TargetEncoder encodes each training row by the targets of the others, "
                "so pass all the training rows, in their order."
            )
        warn_if_misaligned(X, y, sample_weight)
        refit = pipelines.cross_fits if self._is_cross_fitted else None
        X, _ = pipelines.transform(self._steps, X, y, refit)
        rows = fitted.read_again(
            self._model, X, y, sample_weight, self._class_factors, weights_in_Y=True
        )
        leverage, distance = influence(rows, self._fit, self._loss)
        return Bunch(leverage=leverage, cooks_distance=distance)

    def to_frame(self, exponentiate: bool = False) -> Any:
        """Return the table of terms. This alone needs pandas.

        Parameters
        ----------
        exponentiate : bool, default=False
            Whether to return the exponentials of ``coef``, ``lower`` and ``upper``. A
            classifier's are odds ratios and a :class:`GLMRegressor`'s are rate ratios:
            the factor on the odds or the mean for one more unit of the column.
            ``std_error``, ``statistic`` and ``p_value`` stay those of the logarithm.

        Returns
        -------
        pandas.DataFrame
            A column for each array from ``coef`` to ``vif``, indexed by term. With
            three or more classes, it is indexed by class and term.
        """
        if exponentiate and self._loss.is_of_residual:
            raise ValueError(
                "exponentiate=True gives the odds ratios of a classifier and the rate "
                "ratios of GLMRegressor. This model's coefficients are not logarithms. "
                "If y was one, apply np.exp to coef, lower and upper."
            )
        try:
            import pandas
        except ImportError as error:
            raise ImportError(
                "to_frame needs pandas: run pip install pandas. The summary's "
                "attributes hold the same numbers."
            ) from error
        index = pandas.Index(self.names, name="term")
        if self.classes is not None and self.coef.ndim == 2:
            levels = [self.classes[1:], self.names]
            index = pandas.MultiIndex.from_product(levels, names=["class", "term"])
        columns = {name: getattr(self, name).ravel() for name in _PER_TERM}
        if exponentiate:
            with np.errstate(over="ignore"):
                for name in "coef", "lower", "upper":
                    columns[name] = np.exp(columns[name])
        return pandas.DataFrame(columns, index=index)

    def __repr__(self) -> str:
        return as_text(Layout(self))

    def _repr_html_(self) -> str:
        return as_html(Layout(self))
