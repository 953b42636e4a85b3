"""Docstring entries that several estimators share, written once."""

import re
from textwrap import dedent, indent
from typing import Any, TypeVar

Documented = TypeVar("Documented")

_ENTRIES = {
    "X": """
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            Training data. It is never written to.
        """,
    "y": """
        y : array-like of shape (n_samples,)
            Targets.
        """,
    "Y": """
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Targets.
        """,
    "sample_weight": """
        sample_weight : float or array-like of shape (n_samples,), default=None
            Weights of the rows, zero or more. Zero leaves a row out.
        """,
    "self": """
        Returns
        -------
        self
            The fitted estimator. If the fit fails, it is left as it was.
        """,
    "fit_intercept": """
        fit_intercept : bool, default=True
            Whether to fit an intercept. It is never penalised.
        """,
    "copy_X": """
        copy_X : bool, default=True
            Accepted for compatibility. X is never overwritten, so the result is
            the same.
        """,
    "unused_random_state": """
        random_state : int or RandomState, default=None
            Accepted for compatibility. Nothing is random, so the result is the same.
        """,
    "positive": """
        positive : bool, default=False
            Whether to keep every coefficient at zero or above, as a ``monotonic_cst``
            of all 1 does.
        """,
    "monotonic_cst": """
        monotonic_cst : int, array-like of shape (n_features,) or dict, default=None
            The sign of each coefficient: 1 keeps it at zero or above, -1 at zero or
            below, and 0 leaves it free. A dict or a pandas Series is matched to the
            columns by name, and a column that it leaves out is free. A coefficient
            that its sign holds back is exactly 0. One number stands for every feature.
        """,
    "family": """
        family : {"poisson", "gamma"} or float, default="poisson"
            How the variance of y grows with its mean. "poisson", in proportion to the
            mean, is for counts. "gamma", with its square, is for amounts above zero. A
            number from 1 to 2 is the Tweedie family with that power of the mean, for
            amounts that are often exactly zero.
        """,
    "warm_start": """
        warm_start : bool, default=False
            Start from the last fit's coefficients.
        """,
    "verbose": """
        verbose : bool or int, default=0
            Print the objective as the fit goes on: after each of the first 1,000
            iterations, then after every 10th up to 10,000, every 100th, and so on.
        """,
    "penalty_options": """
        penalty_weights : array-like of shape (n_features,) or dict, default=None
            A factor, zero or more, on each feature's penalty terms. Zero leaves
            the feature unpenalised. A dict or a pandas Series is matched to the
            columns by name, and a column that it leaves out gets 1.
        standardize : bool, default=False
            Penalise as if ``StandardScaler`` had been applied, and report the
            coefficients in the units of X. Sparse X stays sparse. In a K-fold
            search, the scales come from each training fold. ``RFE`` and
            ``SelectFromModel`` compare raw coefficients, and the second drops any
            under 1e-5, so pass them ``importance_getter="standardized_coef_"``.
        """,
    "alpha_rule": """
        alpha_rule : {"best", "1se"}, default="best"
            Keep the alpha with the best score, or the largest alpha whose mean
            squared error is within one standard error of the lowest.
        """,
    "lasso_options": """
        {fit_intercept}
        max_iter : int, default=1000
            The most rounds of the solver. A round looks at all features once,
            then sweeps over the promising ones.
        tol : float, default=1e-10
            Stop when the duality gap is this share of the objective, and a sweep
            changes the coefficients by well under this share of the largest.
        precompute : bool, "auto" or array-like
            Accepted for compatibility. The solver decides when to use the Gram
            matrix, and the result is the same.
        selection : {"cyclic", "random"}, default="cyclic"
            Accepted for compatibility. Sweeps are cyclic, and the result is the
            same.
        {unused_random_state}
        {copy_X}
        {positive}
        {penalty_options}
        {monotonic_cst}
        """,
    "lasso_search": """
        eps : float or "auto", default="auto"
            The smallest alpha of a generated grid, as a share of the largest.
            "auto" is 1e-3, lowered as far as the units of the columns and the
            noise in the data require.
        alphas : int or array-like, default=100
            The alphas to try, or how many to generate. A grid of your own warns
            if it ends where the error is still falling.
        cv : int, splitter or iterable of (train, test) indices, default=None
            The folds. None means 5 consecutive folds.
        n_jobs : int, default=None
            How many folds to work on at once, in threads.
        verbose : bool or int, default=False
            Print the progress through the folds.
        {lasso_options}
        {alpha_rule}
        scoring : str or callable, default=None
            What the best alpha maximises, and what "1se" then goes by. None is the
            negative mean squared error, which also decides between equal scores.
        """,
    "descent": """
        learning_rate : float or "auto", default="auto"
            A number is the textbook's step, taken on the data as given and from
            zeros. "auto" descends in centred, scaled coordinates and finds its own
            steps; the objective is the same.
        batch_size : int, default=None
            Rows for each update: None is batch descent, 1 is stochastic descent.
            A short last batch is averaged over its own rows.
        sampling : {"shuffle", "replacement", "cyclic"}, default="shuffle"
            How each epoch draws its rows.
        schedule : str or callable, default="auto"
            The factor on the rate at update t, counted from 0: "constant";
            "inverse", ``1 / (1 + t / decay_steps)``; "invscaling",
            ``1 / (t + 1) ** power_t``; or a function from an array of t to factors.
            "auto" is constant for a numeric rate, and otherwise whatever converges
            best.
        decay_steps : float, default=1000
            The number of updates after which "inverse" has halved the rate.
        power_t : float, default=0.25
            The exponent of "invscaling".
        max_iter : int, default=1000
            The most epochs, or iterations of another solver.
        tol : float, "auto" or None, default="auto"
            Stop when the cost is estimated to be within this share of its optimum.
            "auto" is 1e-10, but 0.005 in batches without early stopping; descent at a
            numeric rate, in batches or on a schedule warns only beyond 1%. None runs
            every epoch, unless stopped early.
        early_stopping : bool, default=False
            Stop when the validation loss no longer falls, and keep the weights of
            its best epoch. ``partial_fit`` ignores it.
        validation_fraction : float, default=0.1
            The share of rows held out for early stopping, unless ``X_val`` is given.
        n_iter_no_change : int or None, default=20
            How many epochs early stopping waits for a new best. None waits for ever.
        warm_start : bool, default=False
            Continue the last fit: its weights, schedule, random draws and curves.
        store_path : bool, default=False
            Keep the weights after every update.
        random_state : int or RandomState, default=None
            Seeds the draws of rows and the validation split.
        {verbose}
        """,
    "descent_attributes": """
        solver_ : str
            The method that ran: "batch descent", "stochastic descent" or "mini-batch
            descent", the last two with "variance-reduced" in front for SVRG; or
            "conjugate gradients", "L-BFGS", "Newton" or "proximal Newton".
        n_iter_ : int
            Epochs or iterations in the last call.
        t_ : int
            Updates made so far.
        learning_rate_ : float
            The rate before the schedule. For "auto" it is in scaled coordinates; a
            method that adapts its steps reports the first.
        loss_curve_ : ndarray of shape (n_epochs,)
            The objective after each epoch.
        validation_loss_curve_ : ndarray of shape (n_epochs,) or None
            The unpenalised loss on the validation rows, if there are any.
        best_iteration_ : int or None
            The index of that curve's minimum.
        coef_path_ : ndarray of shape (n_updates + 1, ...)
            ``coef_`` at the start and after each update. Only with ``store_path``.
        intercept_path_ : ndarray of shape (n_updates + 1, ...)
            The same for ``intercept_``.
        {features_in}
        """,
    "coef": """
        coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
            The coefficients, in float64.
        intercept_ : float or ndarray of shape (n_targets,)
            The intercept.
        """,
    "single_coef": """
        coef_ : ndarray of shape (n_features,)
            The coefficients, in float64.
        intercept_ : float
            The intercept.
        """,
    "class_coef": """
        classes_ : ndarray of shape (n_classes,)
            The labels, sorted.
        coef_ : ndarray of shape (n_classes, n_features)
            The coefficients, in float64. Two classes have one row: (1, n_features).
        intercept_ : ndarray of shape (n_classes,), or (1,) for two classes
            The intercepts.
        """,
    "lasso_attributes": """
        dual_gap_ : float or ndarray of shape (n_targets,)
            A bound on how far the objective is above its optimum.
        n_iter_ : int or list of int
            Rounds of the solver.
        {features_in}
        """,
    "newton_attributes": """
        solver_ : str
            The method of the fit on all rows.
        n_iter_ : int
            Its iterations.
        loss_curve_ : ndarray of shape (n_iter,)
            The objective after each of them.
        {features_in}
        """,
    "search_attributes": """
        alpha_ : float
            The chosen alpha.
        alphas_ : ndarray of shape (n_alphas,)
            The alphas tried.
        mse_mean_ : ndarray of shape (n_alphas,)
            The cross-validated mean squared error of each.
        mse_std_error_ : ndarray of shape (n_alphas,)
            Its standard error, over the folds or the rows left out.
        """,
    "lasso_search_attributes": """
        mse_path_ : ndarray of shape (n_alphas, n_folds)
            The mean squared error on each test fold.
        score_mean_ : ndarray of shape (n_alphas,)
            The mean score of each alpha over the folds. Only with ``scoring``, as are
            ``score_std_error_``, its standard error, and ``best_score_``, the score of
            the chosen alpha.
        {lasso_attributes}
        """,
    "newton_search": """
        {fit_intercept}
        {penalty_options}
        {monotonic_cst}
        alpha_rule : {"best", "1se"}, default="best"
            Keep the alpha with the best mean score, or the largest alpha whose mean
            score is within one standard error of the best.
        tol : float, default=1e-10
            Stop each fit when the cost is estimated to be within this share of its
            optimum.
        max_iter : int, default=1000
            The most iterations of each fit.
        n_jobs : int, default=None
            How many folds to work on at once, in threads.
        {unused_random_state}
        """,
    "newton_search_attributes": """
        alpha_ : float
            The chosen alpha. The coefficients are of a fit to all rows with it.
        l1_ratio_ : float
            The chosen l1_ratio. For a list of them, ``score_mean_``,
            ``score_std_error_`` and a generated ``alphas_`` gain a first axis.
        alphas_ : ndarray of shape (n_alphas,)
            The alphas tried, descending.
        score_mean_ : ndarray of shape (n_alphas,)
            The mean score of each over the folds. Higher is better.
        score_std_error_ : ndarray of shape (n_alphas,)
            Its standard error.
        best_score_ : float
            The mean score of the chosen alpha.
        {newton_attributes}
        """,
    "rows_to_predict": """
        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to predict for.
        """,
    "rows_to_score": """
        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The rows to predict for. Of Dask input, only the predictions are fetched.
        y : array-like
            Their true targets, in the form that ``fit`` takes.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.
        """,
    "features_in": """
        standardized_coef_ : ndarray of the shape of ``coef_``
            Each coefficient times the standard deviation of its column. Unlike
            ``coef_``, these can be compared between columns in different units.
        n_features_in_ : int
            The number of columns seen in ``fit``.
        feature_names_in_ : ndarray of shape (n_features,)
            Their names, if X had names that are all strings.
        """,
}


def shared_docs(
    documented: Documented, entries: dict[str, str] = _ENTRIES
) -> Documented:
    """Replace each docstring line of the form ``{name}`` by the shared entry."""

    def entry(match: Any) -> str:
        return indent(filled(dedent(entries[match[2]]).strip()), match[1])

    def filled(text: str) -> str:  # an entry may name others
        return re.sub(r"^( *)\{(\w+)\}$", entry, text, flags=re.MULTILINE)

    documented.__doc__ = filled(documented.__doc__ or "")
    return documented
