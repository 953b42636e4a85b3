"""
Counts: Poisson regression
==========================

A thousand made-up drivers were insured for different lengths of time. How many claims a
year should we expect from a driver, given where they live and their experience?
"""

# %%
# Claims a year
# -------------
# The target is each driver's claims per year, and the weight is the years insured. Each
# marker pools the drivers in a band of experience. Poisson regression follows the bend,
# and keeps the city a fixed multiple of the country. Least squares keeps it a fixed
# amount above, and ends up predicting a negative number of claims.
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import poisson

from sklearn_chapter4 import GLMRegressor, ManualLinearRegression, summarize, textbook

plt.style.use("petroff10")
X, claims, years = textbook.claims_data()
models = {
    "Poisson regression": GLMRegressor(),
    "Least squares": ManualLinearRegression(),
}

grid, edges = np.linspace(0, 25, 50), np.linspace(0, 20, 9)
middles = (edges[:-1] + edges[1:]) / 2
_, axes = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
for ax, (title, model) in zip(axes, models.items(), strict=True):
    model.fit(X, claims / years, sample_weight=years)
    for in_city, name, marker in (1, "city", "o"), (0, "country", "s"):
        rows = X[:, 0] == in_city
        counted, _ = np.histogram(X[rows, 1], edges, weights=claims[rows])
        insured, _ = np.histogram(X[rows, 1], edges, weights=years[rows])
        predicted = model.predict(np.c_[np.full(50, in_city), grid])
        (line,) = ax.plot(grid, predicted, label=f"{name}: model")
        style = {"color": line.get_color(), "label": f"{name}: observed"}
        ax.plot(middles, counted / insured, marker, **style)
    ax.axhline(0, color="black", linewidth=0.5)
    ax.set(title=title, xlabel="Experience (years)")
axes[0].set_ylabel("Claims a year")
axes[0].legend()
plt.show()

# %%
# Overdispersion
# --------------
# On the right, each driver also has a risk of their own that no feature shows. The
# average is unchanged, but more drivers have no claim, and more have very many, than a
# Poisson distribution allows. The coefficients still estimate the same average, but
# their classical standard errors are too small. The robust ones allow for that.
rng = np.random.default_rng(0)
hidden_risk = rng.gamma(shape=0.5, scale=2, size=len(X))  # its mean is 1
mean_claims = years * np.exp(-1 + X @ [0.6, -0.1])
samples = {"Poisson": claims, "Overdispersed": rng.poisson(mean_claims * hidden_risk)}

numbers = np.arange(13)
_, axes = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
for ax, (title, counts) in zip(axes, samples.items(), strict=True):
    model = GLMRegressor().fit(X, counts / years, sample_weight=years)
    expected = model.predict(X) * years
    dispersion = np.sum((counts - expected) ** 2 / expected) / (len(X) - 3)
    observed = np.bincount(counts, minlength=len(numbers))[numbers]
    allowed = poisson.pmf(numbers[:, None], expected).sum(axis=1)
    ax.bar(numbers, observed, label="observed")
    ax.plot(numbers, allowed, "ko-", markersize=4, label="the Poisson model expects")
    ax.set(title=f"{title}: dispersion {dispersion:.1f}", xlabel="Claims")
    ax.set(yscale="log", ylim=(0.5, 1000))
    for kind in "classical", "robust":
        summary = summarize(model, X, counts / years, years, covariance=kind)
        error = summary.std_error[1]
        print(f"{title:13} city: {model.coef_[0]:.2f}, {kind} error {error:.3f}")
axes[0].set_ylabel("Drivers")
axes[0].legend()
plt.show()
