"""
Polynomial regression and learning curves
=========================================

A linear model fits a curve if it is given powers of x as features. The points here lie
around y = 2 + x + 0.5x², with noise of standard deviation 1.
"""

# %%
# Three degrees
# -------------
# The line misses the bend, the parabola is close to the true coefficients, and degree
# 300 follows the noise and leaves the picture near the edges.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import LearningCurveDisplay
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import ManualLinearRegression, textbook

plt.style.use("petroff10")
x, y = textbook.quadratic_data()
y = y.ravel()

parabola = ManualLinearRegression().fit(np.hstack([x, x**2]), y)
print(f"Degree 2: intercept {parabola.intercept_:.8f}, coefficients {parabola.coef_}")


def polynomial(degree):
    powers = PolynomialFeatures(degree, include_bias=False)
    return make_pipeline(powers, StandardScaler(), ManualLinearRegression())


grid = np.linspace(x.min(), x.max(), 600)[:, None]
_, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
ax.plot(x, y, ".", color="0.4")
for degree, style, width in (300, "-", 1), (2, "-", 2.5), (1, "--", 2):
    curve = polynomial(degree).fit(x, y).predict(grid)
    ax.plot(grid, curve, style, linewidth=width, label=f"degree {degree}")
ax.set(xlabel="x", ylabel="y", ylim=(-1, 11))
ax.legend(loc="upper center")
plt.show()

# %%
# Learning curves
# ---------------
# Both models fit their first rows perfectly. The line's two errors then meet well above
# the noise: it underfits, and more rows will not help. Degree 10 overfits: its
# validation error is off the chart around ten rows, and the gap narrows with more.
_, axes = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
for ax, degree in zip(axes, [1, 10], strict=True):
    display = LearningCurveDisplay.from_estimator(
        polynomial(degree),
        x,
        y,
        train_sizes=[1, 2, 3, 5, 7, *range(10, 81, 5)],
        scoring="neg_root_mean_squared_error",
        negate_score=True,
        std_display_style=None,
        ax=ax,
    )
    display.lines_[1].set_linestyle("--")
    noise = ax.axhline(1, color="0.4", linestyle=":")
    ax.legend([*display.lines_, noise], ["training", "validation", "noise"])
    ax.set(title=f"Degree {degree}", xlabel="Training rows", ylabel="RMSE", ylim=(0, 4))
plt.show()
