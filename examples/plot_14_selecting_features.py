"""
A short list from 500 features
==============================

A made-up study measures 500 genes in 200 patients, and asks which genes go with an
illness. With more features than rows, some plane always separates the classes, so a
model without a penalty could fit any labels at all. The lasso's penalty, also called
L1, keeps only a few features.
"""

# %%
# The search
# ----------
# Four genes really matter. ``l1_ratio=1`` is the lasso's penalty, and
# ``alpha_rule="1se"`` asks for the shortest list that predicts about as well as the
# best. Another 2,000 patients, whom the search never sees, test the result.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_wine

from sklearn_chapter4 import SoftmaxClassifier, SoftmaxClassifierCV, textbook
from sklearn_chapter4.plot import AlphaSearchDisplay, RegularizationPathDisplay

# No grey among these: the display keeps that for the features it does not name.
colors = ["#3f90da", "#ffa90e", "#bd1f01", "black"]
plt.rc("axes", prop_cycle=plt.cycler(color=colors))

rng = np.random.default_rng(0)
names = np.array([f"gene {j}" for j in range(500)])
truth = np.zeros(500)
truth[[12, 123, 234, 345]] = [4, -4, 3, -3]
genes = rng.normal(size=(2200, 500))
is_ill = rng.random(2200) < textbook.sigmoid(genes @ truth)
X, y, X_test, y_test = genes[:200], is_ill[:200], genes[200:], is_ill[200:]

search = SoftmaxClassifierCV(l1_ratio=1, scoring="accuracy", alpha_rule="1se")
search.fit(X, y)
keeps_all = SoftmaxClassifierCV().fit(X, y)
print(f"Test accuracy with L1:           {search.score(X_test, y_test):.2f}")
print(f"With ridge's penalty, all genes: {keeps_all.score(X_test, y_test):.2f}")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
AlphaSearchDisplay.from_estimator(search, ax=left)
RegularizationPathDisplay.from_estimator(
    SoftmaxClassifier(l1_ratio=1),
    X,
    y,
    alphas=search.alphas_,
    feature_names=names,
    max_labels=4,
    ax=right,
)
right.plot([], [], color="0.8", label="the other genes")
right.axvline(search.alpha_, color="0.4", linestyle=":", label="chosen alpha")
right.legend(loc="upper right", fontsize="small", framealpha=1)
plt.show()

# %%
# The list
# --------
# These are the four true genes, with coefficients that the penalty has shrunk. With
# some other seeds, or scored by the default log loss, the list also holds genes that
# match the illness by chance. So it names candidates, to be checked on new patients.
w = search.coef_[0]
print(f"{'':10}{'fitted':>8}{'true':>8}")
for j in np.argsort(-np.abs(w))[: np.count_nonzero(w)]:
    print(f"{names[j]:10}{w[j]:8.2f}{truth[j]:8.1f}")

# %%
# Three classes
# -------------
# With more than two classes, each has coefficients of its own, and so a path of its
# own. Here they are three kinds of wine. Reading from the right, the first features to
# leave zero are those that best tell that wine from the others. A feature keeps its
# colour in all three pictures.
wine = load_wine()
X = (wine.data - wine.data.mean(axis=0)) / wine.data.std(axis=0)
names = [name.split("_of_")[0] for name in wine.feature_names]
palette = iter("green purple sienna hotpink c olive navy lime salmon".split())
named_lines = {}
figure, axes = plt.subplots(1, 3, figsize=(9, 4.2), sharey=True, layout="constrained")
for label, ax in enumerate(axes):
    RegularizationPathDisplay.from_estimator(
        SoftmaxClassifier(l1_ratio=1),
        X,
        wine.target,
        alphas=np.geomspace(1, 100, 30),
        class_of_interest=label,
        feature_names=names,
        max_labels=3,
        ax=ax,
    )
    ax.set(title=f"Wine {label}", ylabel="" if label else "Coefficient")
    ax.get_legend().remove()
    for line, name in zip(*ax.get_legend_handles_labels(), strict=True):
        is_new = name not in named_lines
        line.set_color(next(palette) if is_new else named_lines[name].get_color())
        named_lines[name] = line
named_lines["other features"] = plt.Line2D([], [], color="0.8")
figure.legend(named_lines.values(), named_lines, loc="outside lower center", ncols=4)
plt.show()
