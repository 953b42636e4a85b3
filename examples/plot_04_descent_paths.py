"""
Batch, mini-batch and stochastic descent
========================================

Three ways down the same cost. They differ in how many rows each update sees: all 100,
20, or one.
"""

# %%
# Three paths
# -----------
# All three start from zero and make 300 updates at the same falling rate, so the only
# difference is the batch. The fewer its rows, the noisier the path, and the cheaper
# each update: the titles count the rows that were read. The star is the optimum.
import matplotlib.pyplot as plt
import numpy as np

from sklearn_chapter4 import GDRegressor, textbook
from sklearn_chapter4.plot import DescentPathDisplay

plt.style.use("petroff10")
X, y = textbook.linear_data()
optimum = textbook.normal_equation(X, y)

shared = {"schedule": "inverse", "tol": None, "store_path": True, "random_state": 42}
sizes = {"Batch": 100, "Mini-batch": 20, "Stochastic": 1}
star = dict(marker="*", markersize=15, color="gold", markeredgecolor="k", zorder=4)
displays = {}
_, axes = plt.subplots(1, 3, figsize=(9, 3.3), sharey=True, layout="constrained")
for ax, (name, size), color in zip(
    axes, sizes.items(), ["C2", "C4", "C0"], strict=True
):
    model = GDRegressor(batch_size=size, max_iter=3 * size, **shared)
    model.set_params(learning_rate=0.1, decay_steps=100).fit(X, y)
    ax.set(
        xlim=(-0.2, 5.2), ylim=(-0.2, 4.6), title=f"{name}: {300 * size:,} rows read"
    )
    displays[name] = DescentPathDisplay.from_estimator(
        model, X, y, feature_names=["x"], ax=ax, color=color, linewidth=0.9
    )
    ax.plot(*optimum, **star)
    ax.label_outer()
plt.show()

# %%
# The same, in motion
# -------------------
# ``animate`` replays all the paths of a figure together.
figure, ax = plt.subplots(figsize=(5.6, 4.4))
ax.set(xlim=(-0.2, 5.2), ylim=(-0.2, 4.6))
ax.plot(*optimum, linestyle="", label="Optimum", **star)
for name, color, width in ("Stochastic", "C0", 0.7), ("Batch", "C2", 2):
    display = displays[name].plot(ax, name=name, color=color, linewidth=width)
ax.legend(loc="upper left")
animation = display.animate(n_frames=24, interval=250)
plt.show()

# %%
# The book's schedules
# --------------------
# The book runs 50 epochs, with the rate 5 / (t + 50) at update t for single rows drawn
# with replacement, and 200 / (t + 1000) for batches of 20. Both end near the optimum,
# at a point that depends on the random draws.
stochastic = GDRegressor(batch_size=1, sampling="replacement", max_iter=50, **shared)
stochastic.set_params(learning_rate=5 / 50, decay_steps=50).fit(X, y)
mini_batch = GDRegressor(batch_size=20, max_iter=50, **shared)
mini_batch.set_params(learning_rate=200 / 1000, decay_steps=1000).fit(X, y)
print("Optimum:   ", optimum.ravel().round(4))
print("Stochastic:", np.append(stochastic.intercept_, stochastic.coef_).round(4))
print("Mini-batch:", np.append(mini_batch.intercept_, mini_batch.coef_).round(4))

# %%
# The first steps of stochastic descent
# -------------------------------------
# The lines darken with each of the first 20 updates. Each is pulled towards a single
# point, so they reach the data within a few rows, and then jump about in it.
ends = np.array([0, 2])
lines = stochastic.intercept_path_[:21, None] + stochastic.coef_path_[:21] * ends
_, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
ax.plot(X, y, ".", color="darkorange")
ax.plot(ends, lines[0], "--", color="0.4", label="start")
ax.set_prop_cycle(color=plt.cm.Blues(np.linspace(0.3, 1, 20)))
ax.plot(ends, lines[1:].T, linewidth=1)[-1].set_label("after 20 updates")
ax.set(xlabel="x", ylabel="y")
ax.legend()
plt.show()
