"""
Logistic regression
===================

With two classes, ``SoftmaxClassifier`` is logistic regression. Here it tells *Iris
virginica* from the other two species by the size of a petal. ``C=np.inf`` turns off the
penalty, so the cost is the log loss alone.
"""

# %%
# One feature
# -----------
# On the left, the probability passes one half at 1.63 cm: that is the decision
# boundary. The species overlap around it, so some flowers fall on the wrong side. On
# the right is each flower's log loss, minus the log of the probability given to its
# true class. It is near zero deep on the correct side, log 2 at the boundary, and keeps
# growing beyond.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

from sklearn_chapter4 import SoftmaxClassifier

plt.style.use("petroff10")
X, species = load_iris(return_X_y=True)
width, y = X[:, 3:], (species == 2).astype(int)

model = SoftmaxClassifier(C=np.inf).fit(width, y)
boundary = -model.intercept_[0] / model.coef_[0, 0]
losses = -model.predict_log_proba(width)[np.arange(len(y)), y]
print(f"Boundary at {boundary:.4f} cm; mean log loss {losses.mean():.4f}")

grid = np.linspace(0, 3, 200)[:, None]
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.7), layout="constrained")
left.plot(grid, model.predict_proba(grid)[:, 1], color="black", label="model")
for label, name, marker in (0, "other species", "s"), (1, "virginica", "^"):
    left.scatter(width[y == label], y[y == label], marker=marker, label=name)
    right.scatter(width[y == label], losses[y == label], marker=marker, label=name)
for ax, quantity in (left, "Probability of virginica"), (right, "Log loss"):
    ax.axvline(boundary, color="0.4", linestyle=":", label="boundary")
    ax.set(xlabel="Petal width (cm)", ylabel=quantity)
    ax.legend(loc="upper left")
plt.show()

# %%
# Two features
# ------------
# The probability depends only on the score, which is linear in the features. So each
# probability has a straight line of its own, and the boundary is the line for one half.
petals = X[:, 2:]
model = SoftmaxClassifier(C=np.inf).fit(petals, y)

lengths, widths = np.meshgrid(np.linspace(3, 8, 200), np.linspace(0.8, 2.7, 200))
points = np.column_stack([lengths.ravel(), widths.ravel()])
chances = model.predict_proba(points)[:, 1].reshape(lengths.shape)
_, ax = plt.subplots(figsize=(8, 4), layout="constrained")
for label, name, marker in (0, "other species", "s"), (1, "virginica", "^"):
    ax.scatter(*petals[y == label].T, s=20, marker=marker, label=name)
ax.contour(lengths, widths, chances, [0.5], colors="black", linewidths=2)
lines = ax.contour(lengths, widths, chances, [0.01, 0.1, 0.9, 0.99], colors="0.5")
ax.clabel(lines, fmt="%g")
ax.plot([], [], color="black", linewidth=2, label="boundary: probability 0.5")
ax.plot([], [], color="0.5", label="other probabilities of virginica")
ax.set(xlabel="Petal length (cm)", ylabel="Petal width (cm)")
ax.set(xlim=(3, 8), ylim=(0.8, 2.7))
ax.legend(loc="center right", framealpha=1, fontsize="small")
plt.show()
