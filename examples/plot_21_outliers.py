"""
Outliers: influence and the Huber loss
======================================

Squaring the residuals lets a few wild targets pull the whole fit. Cook's distance finds
them, and the Huber loss limits their pull.
"""

# %%
# Five wrong targets
# ------------------
# The chapter's linear data follows y = 4 + 3x. Here five of its hundred targets were
# recorded 15 too low, and that is enough to flatten the line of least squares. Ridge
# would only flatten it further. The Huber loss is the square for small residuals, but
# grows only in proportion for those beyond epsilon, so its line moves little.
#
# The band around each line is its 95% interval, from ``predict_interval``: at each x,
# the range in which the data places the mean of y. It shows how uncertain the line is,
# not where single targets fall, so most dots lie outside it. The five wrong targets
# look like noise to least squares, which makes its band the wider one.
import matplotlib.pyplot as plt
import numpy as np

from sklearn_chapter4 import GDRegressor, ManualLinearRegression, summarize, textbook

X, y = textbook.linear_data()
y = y.ravel()
is_wrong = np.isin(np.arange(100), np.argsort(X[:, 0])[-15::3])
clean = ManualLinearRegression().fit(X, y)
y[is_wrong] -= 15

models = {
    "Least squares": ManualLinearRegression().fit(X, y),
    "Huber": GDRegressor(loss="huber").fit(X, y),
}
summaries = {name: summarize(model, X, y) for name, model in models.items()}

grid = np.linspace(0, 2, 50)[:, None]
_, ax = plt.subplots(layout="constrained")
ax.plot(X[~is_wrong], y[~is_wrong], ".", color="grey", label="Correct target")
ax.plot(X[is_wrong], y[is_wrong], "x", color="tab:red", label="Wrong target")
ax.plot(grid, clean.predict(grid), "k:", label="Least squares on the correct targets")
for name, model in models.items():
    (line,) = ax.plot(grid, model.predict(grid), label=name)
    lower, upper = summaries[name].predict_interval(grid).T
    band = {"color": line.get_color(), "alpha": 0.2, "linewidth": 0}
    ax.fill_between(
        grid[:, 0], lower, upper, label="95% interval for that line", **band
    )
ax.set(xlabel="x", ylabel="y")
ax.legend()
plt.show()

# %%
# On the correct targets, the slope is 2.77. Least squares now finds a third of that,
# and cannot even rule out a slope of zero. The Huber fit stays near, with under half
# the standard error. It has moved a little, because all five targets pull the same way.
for summary in summaries.values():
    print(summary, end="\n\n")

# %%
# Which rows matter?
# ------------------
# Leverage depends on x alone: it is high at the ends of the range, where a row can tilt
# the line. Cook's distance says how far the fit would move without a row, and is large
# where high leverage meets a large residual. It picks out the five.
influence = summaries["Least squares"].influence(X, y)

_, axes = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
panels = {"Leverage": influence.leverage, "Cook's distance": influence.cooks_distance}
for ax, (title, values) in zip(axes, panels.items(), strict=True):
    ax.plot(X[~is_wrong], values[~is_wrong], ".", color="grey", label="Correct target")
    ax.plot(X[is_wrong], values[is_wrong], "x", color="tab:red", label="Wrong target")
    ax.set(xlabel="x", ylabel=title)
ax.legend()
plt.show()
