"""
Collinear features and the ridge trace
======================================

When one feature is nearly a combination of others, the data cannot say how to share
the weight among them. Ridge settles the question.
"""

# %%
# A singular matrix, mended
# -------------------------
# With the same feature twice, :math:`X^\top X` has an eigenvalue of zero and no
# inverse. Ridge adds alpha to the diagonal, which lifts that eigenvalue, and the copies
# then share the weight equally. The plain normal equation is left with rounding error,
# or with a ``LinAlgError``.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_chapter4 import ManualLasso, ManualRidge, regularization_path, textbook
from sklearn_chapter4.plot import RegularizationPathDisplay

# No grey among these: the display keeps that for the features it does not name.
colors = ["#3f90da", "#ffa90e", "#bd1f01", "black", "#832db6"]
plt.rc("axes", prop_cycle=plt.cycler(color=colors))

x, y = textbook.linear_data()
copies = np.hstack([x, x]) - x.mean()
for alpha in 0, 1:
    eigenvalues = np.linalg.eigvalsh(copies.T @ copies + alpha * np.eye(2))
    print(f"Eigenvalues at alpha={alpha}:", np.abs(eigenvalues).round(6))
print("Coefficients at alpha=1:", textbook.ridge(copies, y, alpha=1)[1:, 0])

# %%
# Coefficients over resamples
# ---------------------------
# Now the copies differ by a little noise. On the left, the smaller eigenvalue is almost
# zero until alpha lifts it. On the right, each dot is a fit to the 100 rows drawn again
# with replacement. Least squares is sure only of the coefficients' sum, and scatters
# along the line where it is constant. Ridge gives nearly the same answer each time.
rng = np.random.default_rng(0)
X = copies + 0.02 * rng.normal(size=copies.shape)
resamples = rng.integers(100, size=(200, 100))

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.9), layout="constrained")
alphas = np.geomspace(1e-4, 1e3, 100)
for value, name in zip(np.linalg.eigvalsh(X.T @ X), ["smaller", "larger"], strict=True):
    left.loglog(
        alphas, value + alphas, "k-" if name == "smaller" else "k--", label=name
    )
left.set(xlabel="alpha", ylabel=r"Eigenvalue of $X^\top X + \alpha I$")
left.legend()
for alpha in 0, 0.1, 1:
    w = np.hstack([textbook.ridge(X[rows], y[rows], alpha)[1:] for rows in resamples])
    right.plot(*w, ".", label=f"alpha={alpha}: spread {w[0].std():.2f}")
right.set(xlabel="$w_1$", ylabel="$w_2$")
right.legend()
plt.show()

# %%
# The ridge trace
# ---------------
# In the diabetes data, the blood measurements s1 and s2 have a correlation of 0.9, and
# least squares gives them large coefficients of opposite sign. Follow those two from
# left to right. Ridge pulls them together long before it does much to bmi, and the
# coefficients then fade without reaching zero. The lasso sets coefficients to exactly
# zero, and bmi and s5 are the last to go.
data = load_diabetes()
X, y, names = data.data, data.target, data.feature_names
print(f"Correlation of s1 and s2: {np.corrcoef(X[:, 4], X[:, 5])[0, 1]:.2f}")

scaled = StandardScaler().fit_transform(X)
path = regularization_path(ManualRidge(), scaled, y, alphas=[0.01, 1, 10, 100])
for alpha, w in zip(path.alphas[::-1], path.coefs[::-1], strict=True):
    print(f"alpha={alpha:<5g} s1 {w[4]:6.1f}   s2 {w[5]:6.1f}   bmi {w[2]:6.1f}")

models = {"Ridge": ManualRidge(), "Lasso": ManualLasso()}
_, axes = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
for ax, (title, model) in zip(axes, models.items(), strict=True):
    pipeline = make_pipeline(StandardScaler(), model)
    RegularizationPathDisplay.from_estimator(
        pipeline, X, y, feature_names=names, max_labels=5, ax=ax
    )
    ax.set_title(title)
plt.show()
