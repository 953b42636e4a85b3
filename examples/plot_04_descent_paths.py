"""
Batch, mini-batch and stochastic descent
========================================

Three ways down the same cost, all from zero. They differ in how many rows each update
sees: all 100, 20, or one drawn with replacement. The last two decay their rates, as
η = 200/(t + 1000) and η = 5/(t + 50).

Notice that batch descent is smooth and ends on the optimum, while the other two zigzag
along its route and end near it, at the dots. In the close-up, the mini-batches still
take long steps at the end: their rate has fallen by a fifth, and the stochastic one a
hundredfold.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_chapter4 import GDRegressor, ManualLinearRegression
from sklearn_chapter4.plot import DescentPathDisplay

plt.style.use("petroff10")
r = np.random.RandomState(42)
x = 2 * r.rand(100, 1)
y = 4 + 3 * x[:, 0] + r.randn(100)

noisy = {"schedule": "inverse", "max_iter": 50, "random_state": 42}
models = {
    "stochastic": GDRegressor(
        batch_size=1, sampling="replacement", learning_rate=0.1, decay_steps=50, **noisy
    ),
    "mini-batch": GDRegressor(
        batch_size=20, learning_rate=0.2, decay_steps=1000, **noisy
    ),
    "batch": GDRegressor(learning_rate=0.1, max_iter=1000),
}
best = ManualLinearRegression().fit(x, y)

_, (whole, close) = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
whole.set(title="The whole way")
close.set(title="Close-up", xlim=(3.7, 4.5), ylim=(2.5, 3.3))
for ax in whole, close:
    ax.plot(best.intercept_, best.coef_, "k+", markersize=18, zorder=4, label="optimum")
for (name, model), width in zip(models.items(), [0.7, 1.2, 2.2], strict=True):
    model.set_params(tol=None, store_path=True).fit(x, y)
    print(f"{name:11} intercept {model.intercept_:.4f}, slope {model.coef_[0]:.4f}")
    display = DescentPathDisplay.from_estimator(
        model, x, y, ax=whole, name=name, lw=width, feature_names=["x"]
    )
    display.plot(close, lw=width)
close.get_legend().remove()
plt.show()
