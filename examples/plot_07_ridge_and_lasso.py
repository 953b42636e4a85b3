"""
Ridge and lasso on twenty points
================================

A penalty on the coefficients gives up some fit to the training rows for a calmer model.
"""

# %%
# Lines and polynomials
# ---------------------
# As alpha grows, the lines flatten and the polynomials lose their wiggles. The lasso
# goes all the way: at alpha 1 every coefficient is zero, and it predicts the mean. At
# alpha 1e-7 it barely restrains degree 10, and its optimum keeps 9 coefficients.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import GDRegressor, ManualElasticNet, ManualLasso, ManualRidge

plt.style.use("petroff10")
r = np.random.RandomState(42)
x = 3 * r.rand(20, 1)
y = 1 + 0.5 * x[:, 0] + r.randn(20) / 1.5

panels = [
    ("Ridge", ManualRidge, 1, [0, 10, 100]),
    ("Ridge", ManualRidge, 10, [0, 1e-5, 1]),
    ("Lasso", ManualLasso, 1, [0, 0.1, 1]),
    ("Lasso", ManualLasso, 10, [0, 1e-7, 1]),
]
grid, styles = np.linspace(0, 3, 300)[:, None], ["-", "--", "-."]
_, axes = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")
for ax, (name, cls, degree, alphas) in zip(axes.flat, panels, strict=True):
    ax.plot(x, y, ".", color="0.3")
    powers = [PolynomialFeatures(degree, include_bias=False), StandardScaler()]
    for alpha, style in zip(alphas, styles, strict=False):
        model = make_pipeline(*(powers if degree > 1 else []), cls(alpha)).fit(x, y)
        label = f"alpha={alpha:g}"
        if cls is ManualLasso:
            label += f", keeps {np.count_nonzero(model[-1].coef_)}"
        ax.plot(grid, model.predict(grid), style, label=label)
    ax.set(title=f"{name}, degree {degree}", xlabel="x", ylabel="y", ylim=(0, 4))
    ax.legend(loc="upper center")

# %%
# Predictions at x = 1.5
# ----------------------
# Ridge penalises a sum of squared errors and descent a mean, so the first two are the
# same model once alpha is divided by the 20 rows.
for model in (
    ManualRidge(1, solver="cholesky"),
    GDRegressor(alpha=1 / 20),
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
ax.plot(x, y, ".", color="0.3", label="x·sin x")
for degree, style in zip([3, 4, 5], styles, strict=True):
    ours, theirs = (
        make_pipeline(PolynomialFeatures(degree, include_bias=False), cls()).fit(x, y)
        for cls in (ManualRidge, Ridge)
    )
    (line,) = ax.plot(grid, ours.predict(grid), style, label=f"degree {degree}")
    ax.plot(x, theirs.predict(x), "o", color=line.get_color(), fillstyle="none")
    difference = np.abs(ours.predict(grid) - theirs.predict(grid)).max()
    print(f"Degree {degree}: the predictions differ by at most {difference:.0e}")
ax.set(xlabel="x", ylabel="y")
ax.legend()
plt.show()
