"""
Ridge and lasso on twenty points
================================

A penalty on the coefficients gives up some fit to the training rows for a calmer model.
"""

# %%
# Lines and polynomials
# ---------------------
# As alpha grows, the lines flatten and the polynomials lose their wiggles. The lasso
# also drops features. At degree 10 and alpha 1e-7 it barely restrains the curve, and
# keeps 9 of the 10 powers. At 0.01 it keeps two. At 1 every coefficient is zero, and it
# predicts the mean.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import (
    GDRegressor,
    ManualElasticNet,
    ManualLasso,
    ManualRidge,
    regularization_path,
    textbook,
)

plt.style.use("petroff10")
x, y = textbook.small_data()
y = y.ravel()

panels = [
    ("Ridge", ManualRidge, 1, [0, 10, 100]),
    ("Ridge", ManualRidge, 10, [0, 1e-5, 1]),
    ("Lasso", ManualLasso, 1, [0, 0.1, 1]),
    ("Lasso", ManualLasso, 10, [1e-7, 0.01, 1]),
]
grid, styles = np.linspace(0, 3, 300)[:, None], ["-", "--", "-."]
_, axes = plt.subplots(2, 2, figsize=(9, 6.4), layout="constrained")
for ax, (name, cls, degree, alphas) in zip(axes.flat, panels, strict=True):
    ax.plot(x, y, ".", color="0.3")
    powers = [PolynomialFeatures(degree, include_bias=False), StandardScaler()]
    for alpha, style in zip(alphas, styles, strict=True):
        model = make_pipeline(*(powers if degree > 1 else []), cls(alpha)).fit(x, y)
        label = f"alpha={alpha:g}"
        if cls is ManualLasso:
            label += f", keeps {np.count_nonzero(model[-1].coef_)} of {degree}"
        ax.plot(grid, model.predict(grid), style, label=label)
    ax.set(title=f"{name}, degree {degree}", xlabel="x", ylabel="y", ylim=(0, 4))
    ax.legend(loc="upper center")
plt.show()

# %%
# A sparse fit
# ------------
# The coefficients of the ten scaled powers. Ridge gives each a little weight. The
# lasso's zeros are exact, so those powers need not be computed at all.
powers = make_pipeline(PolynomialFeatures(10, include_bias=False), StandardScaler())
X = powers.fit_transform(x)
with np.printoptions(precision=3, suppress=True):
    print("Ridge:", ManualRidge(1).fit(X, y).coef_)
    print("Lasso:", ManualLasso(0.01).fit(X, y).coef_)

# %%
# Why the lasso finds zeros
# -------------------------
# The grey ellipses are contours of the squared error for two coefficients. A penalty
# acts as a budget: the fit is the best point of the shaded region, where an ellipse
# just touches it. The lasso's region has corners on the axes, and an ellipse often
# meets a corner first. Ridge's is round, so the touch is almost never on an axis. The
# dashed lines follow the fit as alpha grows.
rng = np.random.default_rng(0)
X = StandardScaler().fit_transform(rng.normal(size=(200, 2)) @ [[1, 0.3], [0.3, 1]])
target = X @ [2, 0.8]
W = np.stack(np.meshgrid(np.linspace(-1.5, 3, 200), np.linspace(-1.5, 2, 200)), axis=-1)
covariance = X.T @ X / len(X)


def error(w):
    return np.sum((w - [2, 0.8]) @ covariance * (w - [2, 0.8]), axis=-1)


figure, axes = plt.subplots(1, 2, figsize=(9, 4.4), sharey=True, layout="constrained")
for ax, model, norm in (axes[0], ManualLasso(1.5), 1), (axes[1], ManualRidge(350), 2):
    w = model.fit(X, target).coef_
    path = regularization_path(model, X, target, alphas=np.geomspace(1e-3, 1e5, 300))
    grid, budget = (W[..., 0], W[..., 1]), np.linalg.norm(w, norm)
    ax.contourf(
        *grid, np.linalg.norm(W, norm, axis=-1), [0, budget], colors="C0", alpha=0.3
    )
    rings = error(w) * (np.arange(1, 9) / 4) ** 2
    ax.contour(*grid, error(W), rings, colors="0.6", linewidths=0.8)
    ax.axhline(0, color="black", linewidth=0.5)
    ax.axvline(0, color="black", linewidth=0.5)
    ax.plot([], [], color="0.6", linewidth=0.8, label="equal squared error")
    ax.fill([], [], color="C0", alpha=0.3, label="within the budget")
    ax.plot(*path.coefs.T, "--", color="C2", label="the fit as alpha grows")
    ax.plot(2, 0.8, "k+", markersize=14, label="least squares")
    ax.plot(*w, "o", color="C2", label="the fit at this alpha")
    ax.set_title(f"{model}: w = ({w[0]:.2f}, {w[1]:.2f})")
    ax.set(xlabel="$w_1$", ylabel="$w_2$", aspect="equal")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
plt.show()

# %%
# Predictions at x = 1.5
# ----------------------
# Ridge adds its penalty to a sum of squared errors and ``GDRegressor`` to a mean, so
# the first two are the same model once alpha is divided by the 20 rows.
for model in (
    ManualRidge(1, solver="cholesky"),
    GDRegressor(alpha=1 / 20, learning_rate=0.1, tol=None),
    ManualLasso(0.1),
    ManualElasticNet(0.1, l1_ratio=0.5),
):
    print(f"{model.fit(x, y).predict([[1.5]])[0]:.8f}  {model}")

# %%
# A drop-in for ``Ridge``
# -----------------------
# Polynomial ridge on 30 points of x·sin x. Degree 3 misses the waves; degree 5 follows
# them roughly. The circles are the same pipeline with scikit-learn's ``Ridge``.
x, grid = np.linspace(0, 10, 30)[:, None], np.linspace(0, 10, 300)[:, None]
y = x[:, 0] * np.sin(x[:, 0])
_, ax = plt.subplots(layout="constrained")
ax.plot(x, y, ".", color="0.3", label="data: x·sin x")
for degree, style in zip([3, 4, 5], styles, strict=True):
    ours, theirs = (
        make_pipeline(PolynomialFeatures(degree, include_bias=False), cls()).fit(x, y)
        for cls in (ManualRidge, Ridge)
    )
    (line,) = ax.plot(
        grid, ours.predict(grid), style, label=f"ManualRidge, degree {degree}"
    )
    ax.plot(x, theirs.predict(x), "o", color=line.get_color(), fillstyle="none")
    difference = np.abs(ours.predict(grid) - theirs.predict(grid)).max()
    print(f"Degree {degree}: the predictions differ by at most {difference:.0e}")
ax.plot([], [], "ko", fillstyle="none", label="scikit-learn's Ridge")
ax.set(xlabel="x", ylabel="y")
ax.legend()
plt.show()
