"""
Choosing alpha by cross-validation
==================================

Degree-2 features turn the 10 columns of the diabetes data into 65, enough to overfit.
Ridge scores each alpha by exact leave-one-out, and the lasso by five folds. Both make
their grid from the data.

Notice that the error rises to the left, where the model overfits, and to the right,
where it shrinks to a constant. The band shows that the minimum between them is
uncertain. ``alpha_rule="1se"`` takes the largest alpha whose error is within one
standard error of the lowest, and for the lasso that means fewer features.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from sklearn_chapter4 import ManualLassoCV, ManualRidgeCV
from sklearn_chapter4.plot import AlphaSearchDisplay

plt.style.use("petroff10")
X, y = load_diabetes(return_X_y=True)


def fit(cls, **settings):
    powers = PolynomialFeatures(2, include_bias=False)
    return make_pipeline(powers, cls(standardize=True, **settings)).fit(X, y)


lassos = {rule: fit(ManualLassoCV, alpha_rule=rule) for rule in ("best", "1se")}
for rule, (_, lasso) in lassos.items():
    kept = np.count_nonzero(lasso.coef_)
    print(f"Lasso, {rule:4}: alpha {lasso.alpha_:.2f} keeps {kept} features")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
AlphaSearchDisplay.from_estimator(fit(ManualRidgeCV), ax=left)
AlphaSearchDisplay.from_estimator(lassos["1se"], ax=right)
left.set_title("Ridge")
right.set_title('Lasso with alpha_rule="1se"')
plt.show()
