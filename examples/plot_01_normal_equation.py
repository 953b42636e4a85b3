"""
The normal equation, and what it costs
======================================

Least squares has a closed form. Here it fits noisy points around y = 4 + 3x, and is
then timed against gradient descent as the data grows.
"""

# %%
# The fit
# -------
# The noise keeps the estimate, 4.215 + 2.770x, off the true line. The formula, the
# estimator and a thousand steps of batch descent arrive at the same two numbers.
from timeit import repeat

import matplotlib.pyplot as plt
import numpy as np
from threadpoolctl import threadpool_limits

from sklearn_chapter4 import ManualLinearRegression, textbook

plt.style.use("petroff10")
X, y = textbook.linear_data()

model = ManualLinearRegression().fit(X, y)
print("Normal equation:", textbook.normal_equation(X, y).ravel())
print("Estimator:      ", np.append(model.intercept_, model.coef_))
print("Batch descent:  ", textbook.batch_descent(X, y, eta=0.1, n_epochs=1000).ravel())

ends = np.array([[0], [2]])
_, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
ax.plot(X, y, ".", color="0.5")
ax.plot(ends, model.predict(ends), label="least squares")
ax.plot(ends, 4 + 3 * ends, "--", label="true line")
ax.set(xlabel="x", ylabel="y")
ax.legend()
plt.show()

# %%
# The cost
# --------
# Both methods take time in proportion to the rows. Features are different: the closed
# form's work grows with their square and then their cube, and an epoch's only in
# proportion. So the closed form is the quicker with few features, and a fixed number of
# epochs overtakes it with many.
#
# These are the plain functions of :mod:`sklearn_chapter4.textbook`, in which each epoch
# reads every row. On few features ``GDRegressor`` takes a short cut: it reads the rows
# once, and gets each gradient from :math:`X^\top X`.
methods = {
    "normal equation": textbook.normal_equation,
    "20 epochs of descent": lambda X, y: textbook.batch_descent(X, y, 0.1, 20),
}


def milliseconds(method, m, n):
    X = np.random.default_rng(0).random((m, n)) - 0.5
    y = X.sum(axis=1)
    with threadpool_limits(1):  # so that the time measures the work
        times = repeat(lambda: method(X, y), number=1, repeat=3)
    return 1000 * min(times)


rows, features = [1000, 4000, 16_000, 64_000], [10, 30, 100, 300, 800]
_, axes = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
for (name, method), style in zip(methods.items(), ["o-", "s--"], strict=True):
    axes[0].loglog(rows, [milliseconds(method, m, 20) for m in rows], style, label=name)
    axes[1].loglog(features, [milliseconds(method, 2000, n) for n in features], style)
axes[0].set(xlabel="Rows (with 20 features)", ylabel="Time (ms)")
axes[1].set(xlabel="Features (with 2,000 rows)")
axes[0].legend(loc="upper left")
plt.show()
