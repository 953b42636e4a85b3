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
# 5 cm by 2 cm, at the star, is virginica with a probability of 94%.
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.preprocessing import StandardScaler

from sklearn_chapter4 import SoftmaxClassifier
from sklearn_chapter4.plot import LossCurveDisplay

plt.style.use("petroff10")
iris = load_iris()
X, y = iris.data[:, 2:], iris.target

model = SoftmaxClassifier(C=10, solver="lbfgs").fit(X, y)
for name, chance in zip(iris.target_names, *model.predict_proba([[5, 2]]), strict=True):
    print(f"{name:11}{chance:.7f}")

lengths, widths = np.meshgrid(np.linspace(0.5, 7.5, 500), np.linspace(0, 3, 500))
regions = model.predict(np.column_stack([lengths.ravel(), widths.ravel()]))
colors = ListedColormap(["C0", "C1", "C2"])
_, ax = plt.subplots(figsize=(8, 4), layout="constrained")
ax.pcolormesh(lengths, widths, regions.reshape(500, 500), cmap=colors, alpha=0.2)
for k, marker in enumerate("os^"):
    ax.scatter(*X[y == k].T, s=20, marker=marker, label=iris.target_names[k])
ax.plot(5, 2, "k*", markersize=14)
ax.set(xlabel="Petal length (cm)", ylabel="Petal width (cm)")
ax.legend(loc="upper left")

# %%
# By descent, with early stopping
# -------------------------------
# With a numeric rate and no penalty, each step subtracts the rate times (P − Y)ᵀX/m,
# where P holds the probabilities and Y the true classes as zeros and ones. This fit
# uses all four measurements, scaled, and only 20 of the flowers.
X = StandardScaler().fit_transform(iris.data)
train, held = np.split(np.random.default_rng(1).permutation(150), [20])
descent = SoftmaxClassifier(C=np.inf, learning_rate=0.1, tol=None, store_path=True)
descent.set_params(early_stopping=True, n_iter_no_change=None, max_iter=10_000)
descent.fit(X[train], y[train], X_val=X[held], y_val=y[held])

W, b = descent.coef_path_[100], descent.intercept_path_[100]
errors = softmax(X[train] @ W.T + b, axis=1) - np.eye(3)[y[train]]
by_formula = W - 0.1 * errors.T @ X[train] / len(train)
print("Step 101 equals the formula:", np.allclose(descent.coef_path_[101], by_formula))

# %%
# The training loss keeps falling, while the loss on the other 130 flowers turns
# upward. The model keeps the weights of the marked epoch.
display = LossCurveDisplay.from_estimator(descent)
display.ax_.set(xscale="log", ylabel="Mean cross-entropy")
plt.show()
