"""
Error is bias², variance and noise
==================================

The true function here is a sine, y = sin 3x. Each training set holds its values at the
same 25 points, plus noise of standard deviation 0.5. Since we make the data, we can
draw 2,000 such sets, and fit a polynomial to each.
"""

# %%
# Many fits to a sine
# -------------------
# Bias is how far the average fit is from the truth. Variance is how far the fits are
# from their average. A line has much bias and little variance, and degree 12 the
# reverse.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import ManualRidge

plt.style.use("petroff10")
x, noise = np.linspace(-1, 1, 25)[:, None], 0.5
truth = np.sin(3 * x)
# A column for each training set, so that one fit with 2,000 targets does them all.
samples, fresh = truth + noise * np.random.default_rng(0).normal(size=(2, 25, 2000))


def polynomial(degree, alpha=0):
    powers = PolynomialFeatures(degree, include_bias=False)
    return make_pipeline(powers, StandardScaler(), ManualRidge(alpha)).fit(x, samples)


grid = np.linspace(-1, 1, 200)[:, None]
figure, axes = plt.subplots(1, 3, figsize=(9, 3.4), sharey=True, layout="constrained")
for ax, degree in zip(axes, [1, 3, 12], strict=True):
    fits = polynomial(degree).predict(grid)
    thin = ax.plot(grid, fits[:, :20], color="C0", linewidth=0.6, alpha=0.5)
    thin[0].set_label("fits to 20 of the training sets")
    ax.plot(grid, fits.mean(axis=1), color="C2", linewidth=2, label="average fit")
    ax.plot(grid, np.sin(3 * grid), "k--", label="truth: sin 3x")
    ax.set(title=f"Degree {degree}", xlabel="x")
axes[0].set_ylabel("y")
figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
plt.show()


# %%
# The three parts add up
# ----------------------
# The squared bias, the variance and the noise add up to the error measured on fresh
# targets (the circles). A higher degree trades bias for variance, a larger alpha trades
# it back, and the least error lies in between.
def parts(degree, alpha):
    fits = polynomial(degree, alpha).predict(x)
    squared_bias = np.mean((fits.mean(axis=1, keepdims=True) - truth) ** 2)
    return squared_bias, fits.var(axis=1).mean(), np.mean((fits - fresh) ** 2)


def draw(ax, settings, results):
    squared_bias, variance, measured = np.transpose(results)
    total = squared_bias + variance + noise**2
    ax.plot(settings, squared_bias, label="bias²")
    ax.plot(settings, variance, "--", label="variance")
    ax.axhline(noise**2, color="0.4", linestyle=":", label="noise")
    ax.plot(settings, total, color="black", label="their sum")
    ax.plot(settings, measured, "ko", fillstyle="none", label="measured error")
    print(f"The sum is within {np.abs(total / measured - 1).max():.1%} of the error.")


degrees, alphas = range(1, 13), np.geomspace(1e-5, 100, 15)
figure, (left, right) = plt.subplots(
    1, 2, figsize=(9, 4), sharey=True, layout="constrained"
)
draw(left, degrees, [parts(degree, 0) for degree in degrees])
draw(right, alphas, [parts(12, alpha) for alpha in alphas])
left.set(
    title="Fits to sin 3x: no penalty", xlabel="Degree", ylabel="Mean squared error"
)
right.set(title="Ridge at degree 12", xlabel="alpha", xscale="log")
figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=5)
plt.show()
