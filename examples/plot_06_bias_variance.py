"""
Error is bias², variance and noise
==================================

With a known function we can draw 2,000 training sets and fit them all. Bias is how far
the average fit is from the truth; variance is how far the fits are from their average.

Notice that the two, with the noise, add up to the error measured on fresh targets (the
circles). A higher degree trades bias for variance, a larger alpha trades it back, and
the least error lies in between.
"""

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


def parts(degree, alpha):
    powers = PolynomialFeatures(degree, include_bias=False)
    model = make_pipeline(powers, StandardScaler(), ManualRidge(alpha))
    fits = model.fit(x, samples).predict(x)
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
left.set(title="No penalty", xlabel="Degree", ylabel="Mean squared error")
right.set(title="Ridge at degree 12", xlabel="alpha", xscale="log")
figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=5)
plt.show()
