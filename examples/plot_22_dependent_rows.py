"""
Dependent rows: clustered standard errors
=========================================

Ten rows from one firm say less than ten rows from ten firms. Classical errors do not
know that, so their intervals are too short. Clustered errors allow for it.
"""

# %%
# A panel of firms
# ----------------
# Fifty firms are each seen for ten years, and the true slope of y on x is 1. Every firm
# has its own usual level of x, and its own lasting luck, which is a part of the noise.
# The two summaries below have the same estimate, but not the same standard error.
import matplotlib.pyplot as plt
import numpy as np

from sklearn_chapter4 import ManualLinearRegression, summarize

rng = np.random.default_rng(0)
firm = np.repeat(np.arange(50), 10)


def summaries_of_a_new_sample():
    x = rng.normal(size=50)[firm] + rng.normal(size=500) / 2
    noise = rng.normal(size=50)[firm] + rng.normal(size=500) / 2
    X, y = x[:, None], x + noise
    model = ManualLinearRegression().fit(X, y)
    return {
        "Classical": summarize(model, X, y),
        "Clustered by firm": summarize(model, X, y, covariance="cluster", groups=firm),
    }


for summary in summaries_of_a_new_sample().values():
    print(summary, end="\n\n")

# %%
# Which intervals hold the truth?
# -------------------------------
# Draw a hundred such samples. About five of a hundred 95% intervals should miss the
# true slope. The clustered ones keep that promise, and the classical ones do not.
samples = [summaries_of_a_new_sample() for _ in range(100)]
number = np.arange(1, 101)

figure, axes = plt.subplots(1, 2, figsize=(8, 5), sharex=True, layout="constrained")
for ax, kind in zip(axes, samples[0], strict=True):
    lower = np.array([sample[kind].lower[1] for sample in samples])
    upper = np.array([sample[kind].upper[1] for sample in samples])
    holds = (lower < 1) & (1 < upper)
    ax.hlines(number[holds], lower[holds], upper[holds], "silver", label="Holds it")
    ax.hlines(
        number[~holds], lower[~holds], upper[~holds], "tab:red", label="Misses it"
    )
    ax.axvline(1, color="black", linewidth=1, label="The true slope")
    ax.set_title(f"{kind}: {np.sum(~holds)} of 100 miss")
    ax.set_xlabel("95% interval for the slope")
axes[0].set_ylabel("Sample")
holding, missing, truth = ax.get_legend_handles_labels()[0]
figure.legend(handles=[truth, holding, missing], loc="outside lower center", ncols=3)
plt.show()
