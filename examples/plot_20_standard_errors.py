"""
Standard errors: from collinear columns to ridge
================================================

A coefficient is an estimate: another sample would have given another number. Its
standard error says by how much. Collinear columns make that large, and ridge trades it
for a little bias.
"""

# %%
# Least squares
# -------------
# The diabetes data has ten measurements of 442 patients. Look at the last column of the
# table: the variance of s1's coefficient is 59 times what it would be if s1 were
# unrelated to the other columns. It is total cholesterol, and s2, s3 and s5 measure
# its parts.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import StandardScaler

from sklearn_chapter4 import ManualLinearRegression, ManualRidge, summarize
from sklearn_chapter4.plot import CoefficientDisplay

X, y = load_diabetes(return_X_y=True, as_frame=True)
X = StandardScaler().set_output(transform="pandas").fit_transform(X)
least_squares = summarize(ManualLinearRegression().fit(X, y), X, y)
print(least_squares)

# %%
# Ridge
# -----
# A mild penalty gives up two of the ten degrees of freedom, and R² hardly
# changes. The errors of s1 and s2 fall to a fifth or less, while bmi, which is not
# collinear with anything, stays much as it was. The estimates have moved too, and the
# dashed bars do not include that bias. They reach one standard error to each side, so
# least squares is drawn at the level of 68%, which does the same.
ridge = summarize(ManualRidge(alpha=30).fit(X, y), X, y)
print(ridge)

model = ManualLinearRegression().fit(X, y)
display = CoefficientDisplay.from_estimator(
    model, X, y, level=0.68, name="Least squares"
)
CoefficientDisplay(ridge, name="Ridge").plot(display.ax_)
plt.show()

# %%
# Are the errors right?
# ---------------------
# Draw the patients again with replacement, refit, and repeat. The coefficients of s1
# and s2 scatter about as widely as the standard errors said, which are the black
# crosses. Least squares knows their sum far better than either one.
rng = np.random.default_rng(0)
resamples = rng.integers(len(X), size=(300, len(X)))
table, targets = X.to_numpy(), y.to_numpy()

_, ax = plt.subplots(layout="constrained")
for name, model, summary in [
    ("Least squares", ManualLinearRegression(), least_squares),
    ("Ridge", ManualRidge(alpha=30), ridge),
]:
    fits = [clone(model).fit(table[rows], targets[rows]) for rows in resamples]
    w = np.array([fit.coef_[4:6] for fit in fits])
    told = summary.to_frame().loc[["s1", "s2"]]
    errors = told.std_error.to_numpy()
    print(f"{name}: standard errors {errors.round(1)}, spread {w.std(0).round(1)}")
    ax.plot(*w.T, ".", alpha=0.5, label=f"{name}, refitted to a resample")
    cross = ax.errorbar(*told.coef, xerr=errors[0], yerr=errors[1], color="black")
cross.set_label("Estimate ± 1 standard error")
ax.set(xlabel="Coefficient of s1", ylabel="Coefficient of s2")
ax.legend()
plt.show()
