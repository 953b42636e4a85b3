r"""
Too slow, about right, and divergent
====================================

Batch descent repeats the step
:math:`\theta \leftarrow \theta - \eta \cdot \frac{2}{m} X^\top (X\theta - y)`.
A numeric ``learning_rate`` is that :math:`\eta` exactly, and ``store_path=True`` keeps
every step.
"""

# %%
# The first ten steps
# -------------------
# The lines darken with each step. At 0.02 the tenth is still well below the data, and
# at 0.1 it runs through it. On this data any rate above 0.4843 overshoots by more than
# it corrects, so at 0.5 the line jumps from side to side, further each time.
import warnings
from textwrap import fill

import matplotlib.pyplot as plt
import numpy as np
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV

from sklearn_chapter4 import GDRegressor, ManualLinearRegression, textbook
from sklearn_chapter4.plot import LossCurveDisplay

plt.style.use("petroff10")
X, y = textbook.linear_data()

X_b = textbook.add_bias(X)
print(f"Stability limit: {1 / np.linalg.eigvalsh(X_b.T @ X_b / len(X)).max():.4f}")

models = {}
for rate in 0.02, 0.1, 0.5:
    model = GDRegressor(learning_rate=rate, max_iter=60, tol=None, store_path=True)
    with warnings.catch_warnings(record=True, action="always") as caught:
        models[rate] = model.fit(X, y)
    for warning in caught:
        print(fill(f"At {rate}: {warning.message}", 80))

ends, shades = np.array([0, 2]), plt.cm.Blues(np.linspace(0.3, 1, 11))
_, axes = plt.subplots(1, 3, figsize=(9, 3.3), layout="constrained")
for ax, (rate, model) in zip(axes, models.items(), strict=True):
    ax.plot(X, y, ".", color="darkorange")
    ax.set_prop_cycle(color=shades)
    ax.plot(ends, (model.intercept_path_[:, None] + model.coef_path_ * ends)[:11].T)
    ax.set(title=f"learning_rate={rate}", xlabel="x", ylabel="y")
plt.show()

# %%
# The cost by epoch
# -----------------
# With many features there is no line to look at, but this curve tells the same story.
# If it is still falling at the end, raise the rate or the epochs. If it climbs, lower
# the rate.
_, ax = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
lowest = np.mean((ManualLinearRegression().fit(X, y).predict(X) - y) ** 2)
ax.axhline(lowest, color="0.4", linestyle=":", label="optimum")
for rate, model in models.items():
    LossCurveDisplay.from_estimator(model, ax=ax, name=f"learning_rate={rate}")
ax.set(yscale="log", ylabel="Mean squared error")
plt.show()

# %%
# Searching for a rate
# --------------------
# Unless ``tol=None``, a divergent fit raises an error. A grid search scores that cell
# NaN and goes on. The stable rates score about the same; here alpha matters more.
rates, alphas = [0.02, 0.1, 0.2, 1.0], [0.0, 0.1, 1.0]
search = GridSearchCV(GDRegressor(), {"alpha": alphas, "learning_rate": rates})
with warnings.catch_warnings():
    warnings.simplefilter("ignore", FitFailedWarning)
    warnings.filterwarnings("ignore", "One or more of the test scores")
    search.fit(X, y)

print("R² at rate", *(f"{rate:7}" for rate in rates))
scores = search.cv_results_["mean_test_score"].reshape(len(alphas), len(rates))
for alpha, row in zip(alphas, scores, strict=True):
    print(f"alpha={alpha:<4}", *(f"{score:7.3f}" for score in row))

# %%
# Why the start does not matter
# -----------------------------
# The MSE is convex, like the bowl on the left, so a stable rate leads to the same point
# from any start. The made-up cost on the right has two dips, and the run that starts on
# its right is caught in a local minimum.
costs = {
    "Convex": np.polynomial.Polynomial([0.5, 0, 2]),
    "Not convex": np.polynomial.Polynomial([2, 0.6, -2, 0, 1]),
}
grid = np.linspace(-1.75, 1.75, 200)
_, axes = plt.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
for ax, (title, cost) in zip(axes, costs.items(), strict=True):
    ax.plot(grid, cost(grid), color="0.5")
    slope = cost.deriv()
    for start, marker in (-1.7, "o"), (1.6, "s"):
        path = np.full(60, start)
        for t in range(1, len(path)):
            path[t] = path[t - 1] - 0.03 * slope(path[t - 1])
        ax.plot(path, cost(path), marker, markersize=4, label=f"steps from {start}")
    ax.set(title=title, xlabel=r"$\theta$")
axes[0].set_ylabel("Cost")
axes[0].legend(loc="upper center")
plt.show()
