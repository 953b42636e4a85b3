"""
Logistic regression
===================

With two classes, ``SoftmaxClassifier`` is logistic regression. Here it tells *Iris
virginica* from the other two species by the width of a petal.

On the left, the probability passes one half at 1.66 cm: that is the decision boundary.
The species overlap around it, so some flowers fall on the wrong side. On the right is
each flower's log loss, minus the log of the probability given to its true class. It is
near zero deep on the correct side, log 2 at the boundary, and keeps growing beyond.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

from sklearn_chapter4 import SoftmaxClassifier

plt.style.use("petroff10")
X, species = load_iris(return_X_y=True)
width, y = X[:, 3:], (species == 2).astype(int)

model = SoftmaxClassifier().fit(width, y)
boundary = -model.intercept_[0] / model.coef_[0, 0]
losses = -model.predict_log_proba(width)[np.arange(len(y)), y]
print(f"Boundary at {boundary:.4f} cm; mean log loss {losses.mean():.4f}")

grid = np.linspace(0, 3, 200)[:, None]
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
left.plot(grid, model.predict_proba(grid)[:, 1], color="black", label="model")
for label, name, marker in (0, "other species", "s"), (1, "virginica", "^"):
    left.scatter(width[y == label], y[y == label], marker=marker, label=name)
    right.scatter(width[y == label], losses[y == label], marker=marker, label=name)
for ax, quantity in (left, "Probability of virginica"), (right, "Log loss"):
    ax.axvline(boundary, color="0.4", linestyle=":", label="boundary")
    ax.set(xlabel="Petal width (cm)", ylabel=quantity)
    ax.legend(loc="upper left")
plt.show()
