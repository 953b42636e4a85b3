"""
Early stopping
==============

A polynomial of degree 90 is too flexible for 25 points. But descent learns the broad
shape first and the noise later, so stopping in time does the work of a penalty.
"""

# %%
# The best epoch
# --------------
# The training loss only falls. The validation loss falls, then rises, and the model
# keeps the weights from its lowest point. ``n_iter_no_change=None`` runs on past that
# point, so that the rise can be seen.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import GDRegressor
from sklearn_chapter4.plot import LossCurveDisplay

plt.style.use("petroff10")
r = np.random.RandomState(42)
x = 6 * r.rand(100, 1) - 3
y = 0.5 * x[:, 0] ** 2 + x[:, 0] + 2 + r.randn(100)

features = make_pipeline(PolynomialFeatures(90, include_bias=False), StandardScaler())
X_train, y_train = features.fit_transform(x[:25]), y[:25]
X_val, y_val = features.transform(x[25:50]), y[25:50]

model = GDRegressor(early_stopping=True, n_iter_no_change=None, max_iter=20_000)
model.fit(X_train, y_train, X_val=X_val, y_val=y_val)
print(f"Lowest validation loss: {model.validation_loss_curve_.min():.4f}")
print(f"Of the model returned:  {np.mean((model.predict(X_val) - y_val) ** 2):.4f}")

display = LossCurveDisplay.from_estimator(model)
display.ax_.set(xscale="log", ylabel="Mean squared error")

# %%
# An epoch at a time
# ------------------
# With ``warm_start=True``, each call of ``fit`` goes on where the last one ended, so a
# loop of your own equals one long fit. To keep a model from such a loop, use
# ``copy.deepcopy``: ``clone`` returns an unfitted one.
stepwise = GDRegressor(learning_rate=0.005, max_iter=1, tol=None, warm_start=True)
for _ in range(200):
    stepwise.fit(X_train, y_train)
at_once = GDRegressor(learning_rate=0.005, max_iter=200, tol=None).fit(X_train, y_train)
print("The same coefficients:", np.allclose(stepwise.coef_, at_once.coef_, 0, 1e-12))
plt.show()
