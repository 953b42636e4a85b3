"""Answers to 06_lasso.ipynb. Paste each into its exercise's cell."""

# ruff: noqa: F821 (the answers use their notebook's names)


# %% Exercise 1
# For w > 0 the slope is w - c + alpha, which is zero at c - alpha. For w < 0 it is zero
# at c + alpha. If neither has the sign assumed, the lowest point is the corner at zero.
# This is the soft threshold.
def lasso_coefficient(c, alpha):
    return np.sign(c) * max(abs(c) - alpha, 0)


# %% Exercise 2
# The intercept is then the mean of y, and the slopes are -X.T @ residuals / m.
def alpha_max(X, y):
    return np.abs(X.T @ (y - y.mean())).max() / len(y)


# %% Exercise 3
# Among near copies the lasso picks almost at random. A share of ridge's penalty makes
# it cheaper to spread the weight over them.
for model in ManualRidge(1), ManualLasso(1), ManualElasticNet(1):
    kept = model.fit(X, y).coef_ != 0
    print(f"{model} keeps {kept[:5].sum()} copies and {kept[5:].sum()} others")

penalty_for = {
    "as few features as possible": "lasso",
    "all five copies, and few others": "elastic net",
    "every feature, each shrunk": "ridge",
}
