"""
Early stopping
==============

A polynomial of degree 90 is too flexible for 25 points. But descent learns the broad
shape first and the noise later, so stopping in time does the work of a penalty.
"""

# %%
# The best epoch
# --------------
# The training loss only falls. The validation loss falls, then rises, and the model
# keeps the weights from its lowest point. ``n_iter_no_change=None`` runs on past that
# point, so that the rise can be seen.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import GDRegressor, textbook
from sklearn_chapter4.plot import LossCurveDisplay

plt.style.use("petroff10")
x, y = textbook.quadratic_data()
y = y.ravel()

features = make_pipeline(PolynomialFeatures(90, include_bias=False), StandardScaler())
X_train, y_train = features.fit_transform(x[:25]), y[:25]
X_val, y_val = features.transform(x[25:50]), y[25:50]

model = GDRegressor(learning_rate=0.01, max_iter=20_000, tol=None, store_path=True)
model.set_params(early_stopping=True, n_iter_no_change=None)
model.fit(X_train, y_train, X_val=X_val, y_val=y_val)
print(f"Lowest validation loss: {model.validation_loss_curve_.min():.4f}")
print(f"Of the model returned:  {np.mean((model.predict(X_val) - y_val) ** 2):.4f}")

_, ax = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
LossCurveDisplay.from_estimator(model, ax=ax)
ax.set(xscale="log", yscale="log", ylabel="Mean squared error")
plt.show()

# %%
# Before, at and after the stop
# -----------------------------
# Too early, the curve has not yet found the parabola. Too late, it has grown a spike
# at the left edge, to pass through the last training points there.
grid = np.linspace(x[:25].min(), x[:25].max(), 300)[:, None]
best = model.best_iteration_ + 1
epochs = {"Too early": best // 40, "Best": best, "Too late": model.n_iter_}
_, axes = plt.subplots(1, 3, figsize=(9, 3.4), sharey=True, layout="constrained")
for ax, (name, epoch) in zip(axes, epochs.items(), strict=True):
    w, b = model.coef_path_[epoch], model.intercept_path_[epoch]
    ax.plot(x[:25], y_train, "o", markersize=4, label="training")
    ax.plot(x[25:50], y_val, "x", markersize=5, label="validation")
    ax.plot(grid, features.transform(grid) @ w + b, color="black")
    error = model.validation_loss_curve_[epoch - 1]
    ax.set_title(f"{name}: epoch {epoch:,}\nvalidation error {error:.2f}")
    ax.set(xlabel="x", ylim=(-1, 11))
axes[0].set_ylabel("y")
axes[0].legend()
plt.show()

# %%
# An epoch at a time
# ------------------
# With ``warm_start=True``, each call of ``fit`` goes on where the last one ended, so a
# loop of your own equals one long fit. To keep a model from such a loop, use
# ``copy.deepcopy``: ``clone`` returns an unfitted one.
stepwise = GDRegressor(learning_rate=0.005, max_iter=1, tol=None, warm_start=True)
for _ in range(200):
    stepwise.fit(X_train, y_train)
at_once = GDRegressor(learning_rate=0.005, max_iter=200, tol=None).fit(X_train, y_train)
print("The same coefficients:", np.allclose(stepwise.coef_, at_once.coef_, 0, 1e-12))
