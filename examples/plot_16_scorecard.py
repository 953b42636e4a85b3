"""
A scorecard with known signs
============================

A lender scores applicants by their risk of not repaying. It must be able to explain
each score, so more debt may never earn points. ``monotonic_cst`` holds each coefficient
to the sign that is known beforehand. This example needs pandas, for the columns' names.
"""

# %%
# A wrong sign, by chance
# -----------------------
# In these 400 made-up loans, the use of a credit card goes closely with debt, and both
# truly raise the risk. The data can hardly tell the two apart, so the free fit gives
# too much weight to one, and makes up for it with a negative weight on the other. With
# the signs given, that coefficient is held at zero, and the others are fitted again.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_chapter4 import SoftmaxClassifier, textbook

plt.style.use("petroff10")
rng = np.random.RandomState(5)
X = pd.DataFrame({"debt": rng.uniform(10, 60, 400)})  # in percent of income
X["card_use"] = X["debt"] + rng.normal(20, 4, 400)  # in percent of the card's limit
X["late_payments"] = rng.poisson(1, 400)
X["years_in_job"] = rng.uniform(0, 15, 400)
truth = [0.04, 0.01, 0.6, -0.1]
defaulted = rng.rand(400) < textbook.sigmoid(X @ truth - 3)

signs = {"debt": 1, "card_use": 1, "late_payments": 1, "years_in_job": -1}
free = SoftmaxClassifier(standardize=True).fit(X, defaulted)
signed = SoftmaxClassifier(standardize=True, monotonic_cst=signs).fit(X, defaulted)

places = np.arange(4)
_, ax = plt.subplots(figsize=(6.4, 3.8), layout="constrained")
ax.barh(places - 0.2, free.standardized_coef_[0], 0.4, label="free")
ax.barh(places + 0.2, signed.standardized_coef_[0], 0.4, label="with signs")
for place in places[signed.coef_[0] == 0]:
    ax.text(0, place + 0.2, "held at 0 ", ha="right", va="center")
ax.plot(truth * X.std(ddof=0), places, "k|", markersize=34)
ax.plot([], [], "k|", markersize=10, label="true")
ax.axvline(0, color="0.5", linewidth=0.5)
ax.set_yticks(places, X.columns)
ax.invert_yaxis()
ax.set_xlabel("Effect of one standard deviation on the log odds of default")
ax.legend(loc="lower right")
plt.show()

# %%
# From coefficients to points
# ---------------------------
# The model's score is the logarithm of the odds of default. On this card, even odds get
# 500 points, and each halving of the odds earns 20 more.
points_per_score = -20 / np.log(2)
print(f"{'To start with':26}{500 + points_per_score * signed.intercept_[0]:6.1f}")
for name, w in zip(X.columns, signed.coef_[0], strict=True):
    if w != 0:
        print(f"{'Per unit of ' + name:26}{points_per_score * w:+6.1f}")
