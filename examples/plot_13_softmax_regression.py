"""
Softmax regression
==================

Each class gets a linear score, and the softmax turns those into probabilities. Here
the classes are three species of iris, and the features are petal length and width.
"""

# %%
# Decision regions
# ----------------
# The borders are straight, since they lie where two linear scores are equal. A petal of
# 5 cm by 2 cm, at the star, is virginica with a probability of 94%. The curves give the
# probability of versicolor, the middle class, which falls off towards both neighbours.
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.datasets import load_iris
from sklearn.preprocessing import StandardScaler

from sklearn_chapter4 import SoftmaxClassifier, textbook
from sklearn_chapter4.plot import LossCurveDisplay

plt.style.use("petroff10")
iris = load_iris()
X, y = iris.data[:, 2:], iris.target

model = SoftmaxClassifier(C=10).fit(X, y)
for name, chance in zip(iris.target_names, *model.predict_proba([[5, 2]]), strict=True):
    print(f"{name:11}{chance:.7f}")

lengths, widths = np.meshgrid(np.linspace(0.5, 7.5, 500), np.linspace(0, 3.5, 500))
points = np.column_stack([lengths.ravel(), widths.ravel()])
chances = model.predict_proba(points).reshape(500, 500, 3)
colors = ListedColormap(["C0", "C1", "C2"])
_, ax = plt.subplots(figsize=(8, 4), layout="constrained")
ax.pcolormesh(lengths, widths, chances.argmax(axis=2), cmap=colors, alpha=0.2)
levels = [0.1, 0.3, 0.6, 0.9]
lines = ax.contour(
    lengths, widths, chances[..., 1], levels, colors="0.3", linewidths=0.8
)
ax.clabel(lines, fmt="%g")
for k, marker in enumerate("os^"):
    ax.scatter(*X[y == k].T, s=20, marker=marker, label=iris.target_names[k])
ax.plot(5, 2, "k*", markersize=14, label="a new flower")
ax.plot([], [], color="0.3", linewidth=0.8, label="probability of versicolor")
ax.set(xlabel="Petal length (cm)", ylabel="Petal width (cm)")
ax.legend(loc="upper right", ncols=2, fontsize="small")
plt.show()

# %%
# By descent, with early stopping
# -------------------------------
# With a numeric rate and no penalty, the steps are those of
# :func:`~sklearn_chapter4.textbook.softmax_descent`. This fit uses all four
# measurements, scaled, and only 20 of the flowers.
X = StandardScaler().fit_transform(iris.data)
train, held = np.split(np.random.default_rng(1).permutation(150), [20])
descent = SoftmaxClassifier(C=np.inf, learning_rate=0.1, tol=None, store_path=True)
descent.set_params(early_stopping=True, n_iter_no_change=None, max_iter=10_000)
descent.fit(X[train], y[train], X_val=X[held], y_val=y[held])

theta = textbook.softmax_descent(X[train], y[train], eta=0.1, n_epochs=100)
print("Step 100 equals the formula:", np.allclose(descent.coef_path_[100], theta[1:].T))

# %%
# The training loss keeps falling, while the loss on the other 130 flowers turns
# upward. The model keeps the weights of the marked epoch.
_, ax = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
LossCurveDisplay.from_estimator(descent, ax=ax)
ax.set(xscale="log", ylabel="Mean cross-entropy")
plt.show()
