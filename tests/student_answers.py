"""What students might write for each exercise, besides the worked answers."""

# For each function: an edit that spoils the worked answer, and words of its true hint.
# A hint with "should" only says where the result differs, as it does for any mistake
# that the check does not know.
MISTAKES = {
    "mse": [
        ("np.mean", "np.sum", "the sum"),
        ("- y", "- y.ravel()", "m by m"),
        ("errors**2", "abs(errors)", "absolute"),
        ("np.mean(errors**2)", "np.sum(errors**2) / 23", "should be"),
        ("return ", "", "returns nothing"),
        ("textbook.add_bias(X)", "X", "Your mse fails at line 2"),
        ("(X, y, theta)", "(X, y)", "def line"),
    ],
    "least_squares": [
        ("textbook.add_bias(X)", "X", "without an intercept"),
        ("textbook.add_bias(X)", "np.c_[X, np.ones(len(X))]", "comes first"),
        ("@ y", "@ y.ravel()", "should have shape (4, 1)"),
    ],
    "mse_gradient": [
        ("2 /", "1 /", "half"),
        ("2 / len(X_b)", "2", "number of rows"),
        ("return ", "return -", "sign"),
    ],
    "largest_rate": [
        (".max()", ".min()", "smallest eigenvalue"),
        ("1 /", "2 /", "twice"),
        ("1 /", "0.5 /", "half"),
        (" / len(X_b)", "", "m times"),
    ],
    "scale": [
        ("X_train.", "X_new.", "their own"),
        ("axis=0", "", "Each column"),
        (".std(", ".var(", "the variance"),
        (".std(", ".std(ddof=1, ", "ddof=1"),
        ("X_train.std", "X_new.std", "should be"),
    ],
    "epoch": [
        ("len(rows)", "batch_size", "divide by batch_size"),
        ("len(rows)", "len(X_b)", "all rows"),
        ("2 /", "1 /", "half"),
        ("0, len(X_b),", "0, len(X_b) - batch_size + 1,", "skip"),
        ("    return", "        return", "only the first"),
    ],
    "schedule": [
        ("20 / (t + 100)", "0.2 * 0.5 ** (t / 100)", "halves every"),
        ("20 /", "10 /", "Given 0, the rate should be 0.2, not 0.1"),
    ],
    "learning_curves": [
        ("(X_seen) - y_seen", "(X_train) - y_train", "all the training rows. Use"),
        ("(X_val) - y_val", "(X_val[:size]) - y_val[:size]", "first rows only"),
        ("fit(X_seen, y_seen)", "fit(X_train, y_train)", "You fit to all"),
        ("return training, validation", "return validation, training", "come first"),
        ("return training, validation", "return validation", "two things"),
    ],
    "n_columns": [
        (" - 1", "", "column of ones"),
        ("math.comb(n + d, d) - 1", "n * d", "no products"),
    ],
    "bias_and_variance": [
        ("np.mean(bias**2)", "np.mean(bias) ** 2", "before you average"),
        ("predictions.mean(axis=0)", "predictions", "whole squared error"),
        ("var(axis=0)", "var()", "all the predictions"),
        ("var(axis=0)", "var(axis=0, ddof=1)", "less one"),
        (".var(", ".std(", "the variance should be"),
    ],
    "with_penalty_rows": [
        ("np.sqrt(alpha)", "alpha", "alpha². Least"),
        ("[1:]", "", "penalise the intercept"),
        ("np.zeros", "np.ones", "should be"),
        ("[1:]", "[1:].sum(axis=0, keepdims=True)", "should be"),
        ("[y, np.zeros((len(extra), 1))]", "[y]", "needs one target"),
        ("np.sqrt(alpha)", "np.sqrt(-alpha)", "NaN"),
    ],
    "ridge_alpha": [(" / 2", "", "twice"), ("m * a", "a", "m plays a part")],
    "best_alpha": [
        ("(X_val) - y_val", "(X_train) - y_train", "smallest alpha"),
        ("alphas[np.argmin(errors)]", "np.argmin(errors)", "its index"),
        ("argmin", "argmax", "highest error"),
        ("in alphas", "in alphas[:-1]", "should be"),
        (
            "ManualRidge(alpha)",
            "make_pipeline(PolynomialFeatures(1), "
            "ManualRidge(alpha, fit_intercept=False))",
            "intercept is penalised",
        ),
        ("ManualRidge(alpha)", "ManualRidge(alpha, fit_intercept=False)", "should be"),
        ("predict(X_val)", "predict(StandardScaler().fit_transform(X_val))", "should"),
    ],
    "lasso_coefficient": [
        ("np.sign(c) * ", "", "negative c"),
        ("max(abs(c) - alpha, 0)", "(abs(c) - alpha)", "crosses zero"),
        ("abs(c) - alpha, 0", "abs(c) - alpha / 2, 0", "w should be 2.5, not 2.75"),
    ],
    "alpha_max": [
        (" - y.mean()", "", "intercept of zero"),
        (" / len(y)", "", "m times"),
        ("np.abs", "", "its size"),
        (".max()", "[-1]", "should be"),
        (".max()", "[0]", "should be"),
    ],
    "best_epoch": [
        (">=", ">", "later"),
        ("break", "pass", "all the epochs"),
        ("error <", "error <=", "equals the best"),
        ("return best", "return epoch", "last epoch"),
        ("epoch - best >=", "(bad := locals().get('bad', -1) + 1) >=", "Reset"),
        ("errors[best]", "errors[max(epoch - 1, 0)]", "should be"),
    ],
    "best_model": [
        ("deepcopy(model)", "model", "last epoch"),
        ("(X_val) - y_val", "(X_train) - y_train", "last epoch"),
        ("from copy import deepcopy", "from sklearn import clone as deepcopy", "clone"),
        (
            "    return best",
            "        else:\n            break\n    return best",
            "rise",
        ),
        ("range(n_epochs)", "range(n_epochs + 1)", "should be 20, not 21"),
        ("fit(X_train, y_train)", "fit(X_val, y_val)", "any epoch"),
        ("return best", "return best, lowest", "a tuple of length 2"),
    ],
    "log_loss": [
        ("-np.mean", "np.mean", "sign"),
        ("np.log", "np.log2", "base 2"),
        ("mean", "sum", "the sum"),
        (" + (1 - y) * np.log(1 - p)", "", "y is 0 count"),
    ],
    "measured_gradient": [
        ("(2 * h)", "h", "2 * h"),
        ("theta - nudge)) / (2 * h)", "theta)) / h", "only up"),
        ("nudge[j]", "nudge[:]", "should be"),
        ("nudge = np.zeros(theta.shape)", "nudge = np.zeros(len(theta))", "should be"),
    ],
    "boundary": [
        ("np.log(p / (1 - p))", "0", "1/2"),
        ("p / (1 - p)", "p", "log(p)"),
        ("p / (1 - p)", "1 / p - 1", "1 - p"),
    ],
    "softmax": [
        (" - Z.max(axis=1, keepdims=True)", "", "overflows at 1,000"),
        ("Z.max(axis=1, keepdims=True)", "Z.max()", "each row apart"),
        ("Z.max", "Z.min", "minimum"),
        ("Z.max", "Z.mean", "mean"),
        ("axis=1", "axis=0", "columns"),
        ("Z.max(axis=1, keepdims=True)", "Z[:, :1]", "not nan"),
        ("Z.max", "abs(Z).max", "not nan"),
        ("Z - Z.max(axis=1, keepdims=True)", "Z.clip(-500, 500)", "should be"),
    ],
    "cross_entropy": [
        ("np.mean", "np.sum", "the sum"),
        ("np.arange(len(y))", ":", "m by m"),
        (
            "np.log(P[np.arange(len(y)), y])",
            "textbook.one_hot(y) * np.log(P)",
            "K times",
        ),
    ],
    "train": [
        ("return best_theta", "return theta", "last epoch"),
        ("theta = theta - eta", "theta -= eta", "copy it"),
        ("theta - eta", "theta + eta", "uphill"),
        ("- eta", "- 2 * eta", "twice"),
        (" / len(X_b)", "", "m times"),
        ("X_val_b @ theta), y_val", "X_b @ theta), y_train", "training rows"),
        (">= patience", "> patience", "later"),
        (">= patience", ">= patience - 1", "before the patience"),
        ("epoch - best_epoch >=", "(bad := locals().get('bad', 0) + 1) >=", "Reset"),
        ("break", "pass", "all the epochs"),
        ("range(max_epochs)", "range(1, max_epochs)", "one step fewer"),
        ("break\n    return best_", "return best_theta\n    return ", "should be"),
        ("y_train.max() + 1", "3", "should have shape (3, 2)"),
        ("return best_theta", "return best_theta, best_epoch", "a tuple of length 2"),
    ],
    "poisson_gradient": [
        ("np.exp", "", "exponential"),
        (" / len(X_b)", "", "number of rows"),
        ("return ", "return 2 * ", "twice"),
    ],
    "percent_change": [
        ("np.exp(w * step) - 1", "w * step", "change in the score"),
        (" - 1", "", "not the change"),
        ("100 * ", "", "fraction"),
    ],
    "expected_claims": [
        (" * years_new", "", "Those are claims per year"),
        (", sample_weight=years", "", "no weights"),
        ("claims / years", "claims", "Your target"),
        ("* years_new", "* years[: len(X_new)]", "should be"),
        ("GLMRegressor()", "GLMRegressor(alpha=1)", "should be"),
    ],
    "dispersion": [
        (" - n_parameters", "", "number of parameters"),
        ("/ expected", "/ expected**2", "its square"),
        ("/ expected", "/ counts", "observed"),
    ],
}

# For each quiz: right answers, in other words than ours, and then some wrong ones, each
# with the number of its question.
QUIZZES = {
    "million_features": (
        ["1,000,000,000", "10^3", "8 TB", "Gradient descent"],
        [(0, 1e6), (1, "1,000,000"), (2, 7.28), (3, "the normal equation")],
    ),
    "minds_units": (["no", "Yes", 1], [(0, "yes"), (1, False), (2, "no")]),
    "endings": (
        ["Converges", "it bounces", "converge", "freezes."],
        [(1, "converges"), (2, "freezes"), (3, "converges")],
    ),
    "best_batch_size": (["1", 100.0], [(0, 100), (1, 1), (1, 10)]),
    "diagnosis": (
        [
            "underfitting",
            "a higher degree",
            "Overfit",
            "penalty, more data and lower degree",
        ],
        [
            (0, "overfits"),
            (1, ["more rows", "higher degree"]),
            (3, ["more rows"]),
            (3, []),
        ],
    ),
    "next_move": (
        ["high bias", "decrease", "Variance", "increase"],
        [(1, "raise"), (2, "bias")],
    ),
    "penalty_for": (
        ["the Lasso", "ElasticNet", "ridge regression"],
        [(0, "elastic-net"), (1, "lasso")],
    ),
    "remedies": (
        ["go back", "continue", "Lower the learning rate"],
        [(1, "go back to the best epoch"), (2, "keep going")],
    ),
    "findings": (["No", 0], [(0, True), (1, "yes")]),
    "model_for": (
        ["softmax regression", "logistic regression", "Logistic"],
        [(0, "logistic"), (2, "softmax")],
    ),
}
