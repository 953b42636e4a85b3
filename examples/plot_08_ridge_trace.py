"""
Collinear features and the ridge trace
======================================

In the diabetes data, the blood measurements s1 and s2 have a correlation of 0.9. Least
squares cannot tell them apart well, and gives them large coefficients of opposite sign.

Follow those two from left to right. Ridge pulls them together long before it does much
to bmi, and the coefficients then settle, and fade without reaching zero. The lasso sets
coefficients to exactly zero, and bmi and s5 are the last to go.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_chapter4 import ManualLasso, ManualRidge, regularization_path
from sklearn_chapter4.plot import RegularizationPathDisplay

# No grey among these: the display keeps that for the features it does not name.
colors = ["#3f90da", "#ffa90e", "#bd1f01", "black", "#832db6"]
plt.rc("axes", prop_cycle=plt.cycler(color=colors))
data = load_diabetes()
X, y, names = data.data, data.target, data.feature_names
print(f"Correlation of s1 and s2: {np.corrcoef(X[:, 4], X[:, 5])[0, 1]:.2f}")

scaled = StandardScaler().fit_transform(X)
path = regularization_path(ManualRidge(), scaled, y, alphas=[0.01, 1, 10, 100])
for alpha, w in zip(path.alphas[::-1], path.coefs[::-1], strict=True):
    print(f"alpha={alpha:<5g} s1 {w[4]:6.1f}   s2 {w[5]:6.1f}   bmi {w[2]:6.1f}")

models = {"Ridge": ManualRidge(), "Lasso": ManualLasso()}
_, axes = plt.subplots(1, 2, figsize=(10, 4.5), sharey=True, layout="constrained")
for ax, (title, model) in zip(axes, models.items(), strict=True):
    pipeline = make_pipeline(StandardScaler(), model)
    RegularizationPathDisplay.from_estimator(
        pipeline, X, y, feature_names=names, max_labels=5, ax=ax
    )
    ax.set_title(title)
plt.show()
