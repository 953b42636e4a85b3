"""
Why descent wants scaled features
=================================

One rate has to serve every direction. Here the feature x₂ is ten times the size of x₁,
so the cost is a long, narrow bowl: the rate must be small enough for its steep sides,
and is then far too small for its length.

Each run below takes half the largest stable rate for its data. Notice the sharp turn
and the long crawl on the left, and the nearly straight line after ``StandardScaler``.
The titles count the epochs. ``learning_rate="auto"`` runs conjugate gradients on scaled
features in place of these steps, and needs only a few epochs.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.preprocessing import StandardScaler

from sklearn_chapter4 import GDRegressor
from sklearn_chapter4.plot import DescentPathDisplay

plt.style.use("petroff10")
r = np.random.RandomState(0)
raw = r.randn(200, 2) * [1, 10]
y = raw @ [3, 0.5] + r.randn(200)

versions = {"Raw": raw, "Scaled": StandardScaler().fit_transform(raw)}
_, axes = plt.subplots(1, 2, figsize=(9, 4.5), layout="constrained")
for ax, (name, X) in zip(axes, versions.items(), strict=True):
    rate = 0.5 / np.linalg.eigvalsh(X.T @ X / len(X)).max()
    model = GDRegressor(learning_rate=rate, tol=1e-6, max_iter=5000, store_path=True)
    model.fit(X, y)
    # Equal units on both axes show the true shape of the bowl.
    reach = model.coef_.max()
    ax.set(xlim=(-0.3 * reach, 1.5 * reach), ylim=(-0.3 * reach, 1.5 * reach))
    DescentPathDisplay.from_estimator(
        model, X, y, feature_names=["x₁", "x₂"], ax=ax, marker="."
    )
    ax.set(aspect="equal", title=f"{name}: {model.n_iter_} epochs at rate {rate:.2g}")

print("Epochs on the raw features with 'auto':", GDRegressor().fit(raw, y).n_iter_)
plt.show()
