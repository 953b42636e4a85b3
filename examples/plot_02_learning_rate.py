"""
Too slow, about right, and divergent
====================================

Batch descent repeats θ ← θ − η·(2/m)·Xᵀ(Xθ − y). A numeric ``learning_rate`` is that η
exactly, and ``store_path=True`` keeps every step.
"""

# %%
# The first ten steps
# -------------------
# The lines darken with each step. At 0.02 the tenth is still well below the data, and
# at 0.1 it runs through it. On this data any rate above 0.4843 overshoots by more than
# it corrects, so at 0.5 the line jumps from side to side, further each time.
import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV

from sklearn_chapter4 import GDRegressor

r = np.random.RandomState(42)
x = 2 * r.rand(100, 1)
y = 4 + 3 * x[:, 0] + r.randn(100)

design = np.column_stack([np.ones(100), x])
print(f"Stability limit: {1 / np.linalg.eigvalsh(design.T @ design / 100).max():.4f}")

ends, shades = np.array([0, 2]), plt.cm.Blues(np.linspace(0.3, 1, 11))
_, axes = plt.subplots(1, 3, figsize=(10, 3.6), layout="constrained")
for ax, rate in zip(axes, [0.02, 0.1, 0.5], strict=True):
    model = GDRegressor(learning_rate=rate, max_iter=10, tol=None, store_path=True)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(x, y)
    for warning in caught:
        print(f"At {rate}: {warning.message}")
    ax.plot(x, y, ".", color="darkorange")
    ax.set_prop_cycle(color=shades)
    ax.plot(ends, (model.intercept_path_[:, None] + model.coef_path_ * ends).T)
    ax.set(title=f"learning_rate={rate}", xlabel="x", ylabel="y")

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
    search.fit(x, y)

print("R² at rate", *(f"{rate:7}" for rate in rates))
scores = search.cv_results_["mean_test_score"].reshape(len(alphas), len(rates))
for alpha, row in zip(alphas, scores, strict=True):
    print(f"alpha={alpha:<4}", *(f"{score:7.3f}" for score in row))
plt.show()
