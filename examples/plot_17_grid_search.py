"""
Searching over the learning rate and alpha
==========================================

Stochastic descent has two settings to choose: the size of its steps, and the strength
of its penalty. This example searches over both, for scikit-learn's ``SGDRegressor`` and
for our counterpart of it. The data is diabetes, whose 10 columns become 65 at degree 2.

Read each picture from left to right. The smallest rates are too slow to arrive in 100
epochs, and the largest diverge. Between them, alpha decides: the top rows underfit.
The two sides score about the same wherever descent is stable. Where it diverges, our
fit fails and names a stable rate, while ``SGDRegressor`` returns a useless model.
Both warn of each fit that falls short. The script counts those, and prints the first.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import SGDRegressor
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import GDRegressor, from_sklearn
from sklearn_chapter4.plot import CoefficientDisplay, GridSearchDisplay

X, y = load_diabetes(return_X_y=True, as_frame=True)
X, X_test, y, y_test = train_test_split(X, y, random_state=0)


def search(model, **grid):
    """Search on the training rows, and score the winner on the test rows."""
    powers = PolynomialFeatures(2, include_bias=False)
    steps = [("powers", powers), ("scale", StandardScaler()), ("model", model)]
    grid = {f"model__{name}": values for name, values in grid.items()}
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = GridSearchCV(Pipeline(steps), grid).fit(X, y)
    print(type(model).__name__, found.best_params_)
    print(f"  R² on the test rows: {found.score(X_test, y_test):.3f}")
    print(f"  {len(caught)} warnings", *(w.message for w in caught[:1]), sep="\n  ")
    return found


rates, alphas = [1e-6, 1e-5, 1e-4, 1e-3, 1e-2], [0.001, 0.01, 0.1, 1, 10]
sgd = SGDRegressor(learning_rate="constant", max_iter=100, random_state=0)
ours = search(from_sklearn(sgd), learning_rate=rates, alpha=alphas)
# scikit-learn's squared error is half the book's, so it needs twice the rate.
theirs = search(sgd, eta0=[2 * rate for rate in rates], alpha=alphas)

_, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for ax, found in zip(axes, (ours, theirs), strict=True):
    GridSearchDisplay.from_estimator(found, ax=ax)
    ax.set_title(type(found.best_estimator_[-1]).__name__, loc="left")
plt.show()

# %%
# Searching over alpha alone
# --------------------------
# The rate only decides whether descent arrives; alpha decides where. With the default,
# ``learning_rate="auto"``, every fit reaches its optimum, and one parameter is left.
# The winner's largest coefficients are on the right.
automatic = search(GDRegressor(), alpha=np.geomspace(0.001, 10, 9).round(3).tolist())

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
GridSearchDisplay.from_estimator(automatic, ax=left)
CoefficientDisplay.from_estimator(automatic, top=10, ax=right)
plt.show()
