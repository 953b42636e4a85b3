"""
Ridge, lasso or elastic net?
============================

There are 60 rows and 120 columns. Only the first 15 columns matter, and they come in
three groups of five near-copies. Each model picks its alpha by cross-validation.

Notice that ridge keeps every column, and so spreads weight over the useless ones. The
lasso drops most of those, but loads each group's weight onto one or two of its members.
The elastic net predicts about as well as the lasso, and keeps the groups whole.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_chapter4 import ManualElasticNetCV, ManualLassoCV, ManualRidgeCV

plt.style.use("petroff10")
r = np.random.default_rng(0)
X = r.normal(size=(1060, 120))
X[:, :15] = np.repeat(r.normal(size=(1060, 3)), 5, axis=1) + 0.05 * X[:, :15]
truth = np.concatenate([np.repeat([1, -1, 0.6], 5), np.zeros(105)])
y = X @ truth + 2 * r.normal(size=1060)

models = {
    "Ridge": ManualRidgeCV(),
    "Lasso": ManualLassoCV(),
    "Elastic net": ManualElasticNetCV(l1_ratio=0.5),
}
_, axes = plt.subplots(
    3, figsize=(8, 7), sharex=True, sharey=True, layout="constrained"
)
for ax, (name, model) in zip(axes, models.items(), strict=True):
    kept = model.fit(X[:60], y[:60]).coef_ != 0
    ax.bar(range(120), model.coef_, label="fitted")
    ax.step(range(120), truth, where="mid", color="black", linewidth=0.8, label="true")
    ax.set_ylabel("Coefficient")
    ax.set_title(
        f"{name}: keeps {kept[:15].sum()} of 15 useful and {kept[15:].sum()} of 105 "
        f"useless; held-out R² {model.score(X[60:], y[60:]):.2f}"
    )
axes[0].legend()
axes[-1].set_xlabel("Column")
plt.show()
