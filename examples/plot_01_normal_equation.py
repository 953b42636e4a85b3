"""
The normal equation, and what it costs
======================================

Least squares has a closed form. Here it fits noisy points around y = 4 + 3x, and is
then timed against gradient descent as the data grows.
"""

# %%
# The fit
# -------
# The noise keeps the estimate, 4.215 + 2.770x, off the true line. A thousand steps of
# batch descent arrive at the same two numbers.
from timeit import repeat

import matplotlib.pyplot as plt
import numpy as np

from sklearn_chapter4 import GDRegressor, ManualLinearRegression

plt.style.use("petroff10")
r = np.random.RandomState(42)
x = 2 * r.rand(100, 1)
y = 4 + 3 * x[:, 0] + r.randn(100)

exact = ManualLinearRegression().fit(x, y)
descent = GDRegressor(learning_rate=0.1, max_iter=1000, tol=None).fit(x, y)
for name, model in ("closed form", exact), ("descent", descent):
    print(f"{name:12} intercept {model.intercept_:.8f}, slope {model.coef_[0]:.8f}")

ends = np.array([[0], [2]])
_, ax = plt.subplots(layout="constrained")
ax.plot(x, y, ".", color="0.5")
ax.plot(ends, exact.predict(ends), label="least squares")
ax.plot(ends, 4 + 3 * ends, "--", label="true line")
ax.set(xlabel="x", ylabel="y")
ax.legend()

# %%
# The cost
# --------
# Both methods take time in proportion to the rows, once there are enough to outweigh
# the fixed cost of a call. Columns are different: the closed form's work grows with
# their square and then their cube, and an epoch's only in proportion. The closed form
# is the quicker with few columns, and a fixed number of epochs overtakes it with many.


def milliseconds(model, shape):
    X = np.random.default_rng(0).normal(size=shape)
    y = X.sum(axis=1)
    return 1000 * min(repeat(lambda: model.fit(X, y), number=1, repeat=2))


models = {
    "closed form": ManualLinearRegression(),
    "20 epochs of descent": GDRegressor(learning_rate=0.1, max_iter=20, tol=None),
}
rows, columns = [1000, 4000, 16_000, 64_000, 256_000], [10, 40, 160, 640, 1280]
_, axes = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
for (name, model), style in zip(models.items(), ["o-", "s--"], strict=True):
    times = [milliseconds(model, (n, 20)) for n in rows]
    axes[0].loglog(rows, times, style, label=name)
    axes[1].loglog(columns, [milliseconds(model, (4000, p)) for p in columns], style)
axes[0].set(xlabel="Rows (20 columns)", ylabel="Fit time (ms)")
axes[1].set(xlabel="Columns (4,000 rows)")
axes[0].legend()
plt.show()
