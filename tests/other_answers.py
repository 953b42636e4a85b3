"""A right answer to each exercise that asks for a function, unlike the worked one."""

import pickle

import numpy as np
import pandas as pd
from scipy import optimize, special
from sklearn import linear_model, metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from sklearn_chapter4 import GDRegressor, SoftmaxClassifier, textbook


def mse(X, y, theta):
    errors = y - theta[0] - X.dot(theta[1:])
    return errors.T @ errors / len(y)  # of shape (1, 1)


def least_squares(X, y):
    model = linear_model.LinearRegression().fit(X, y.ravel())
    return [[value] for value in (model.intercept_, *model.coef_)]


def mse_gradient(X_b, y, theta):
    terms = [2 * (x @ theta - target) * x for x, target in zip(X_b, y, strict=True)]
    return np.mean(terms, axis=0).reshape(-1, 1)


def largest_rate(X_b):
    return 2 / max(np.linalg.eigvals(2 * X_b.T @ X_b / len(X_b)).astype(complex))


def scale(X_train, X_new):
    return StandardScaler().fit(X_train).set_output(transform="pandas").transform(X_new)


def epoch(X_b, y, theta, eta, batch_size):
    model = GDRegressor(learning_rate=eta, batch_size=batch_size, sampling="cyclic")
    model.set_params(max_iter=1, tol=None, fit_intercept=False)
    theta[:, 0] = model.fit(X_b, y.ravel(), coef_init=theta.ravel()).coef_
    return theta


def schedule(t):
    return 0.2 / (1 + t / 100)


def learning_curves(model, X_train, y_train, X_val, y_val, sizes):
    def errors(m):
        model.fit(X_train[:m], y_train[:m])
        parts = (X_train[:m], y_train[:m]), (X_val, y_val)
        return [metrics.mean_squared_error(y, model.predict(X)) for X, y in parts]

    return np.array([errors(m) for m in sizes]).T


def n_columns(n, d):
    return PolynomialFeatures(d, include_bias=False).fit([[0] * n]).n_output_features_


def bias_and_variance(predictions, truth):
    variance = np.mean((predictions - predictions.mean(0)) ** 2)
    return [np.mean((predictions - truth) ** 2) - variance, variance]


def with_penalty_rows(X_b, y, alpha):
    extra = -(alpha**0.5) * np.eye(X_b.shape[1])
    extra[0, 0] = 0
    return np.r_[X_b, extra], np.append(y, np.zeros(len(extra)))


def ridge_alpha(a, m):
    return 0.5 * a / (1 / m)


def best_alpha(alphas, X_train, y_train, X_val, y_val):
    def score(alpha):
        model = make_pipeline(StandardScaler(), linear_model.Ridge(alpha))
        return model.fit(X_train, y_train).score(X_val, y_val)

    return max(alphas, key=score)


def lasso_coefficient(c, alpha):
    return optimize.minimize_scalar(lambda w: (w - c) ** 2 / 2 + alpha * abs(w)).x


def alpha_max(X, y):
    return linear_model.lasso_path(X - X.mean(axis=0), y - y.mean(), alphas=2)[0][0]


def best_epoch(errors, patience):
    for end in range(1, len(errors) + 1):
        best = errors.index(min(errors[:end]))
        if end - 1 - best == patience:
            break
    return best


def best_model(model, X_train, y_train, X_val, y_val, n_epochs):
    saved = [pickle.dumps(model.fit(X_train, y_train)) for _ in range(n_epochs)]
    return max(map(pickle.loads, saved), key=lambda fit: fit.score(X_val, y_val))


def log_loss(X_b, y, theta):
    return metrics.log_loss(y, special.expit(X_b @ theta))


def measured_gradient(cost, theta, h=1e-5):
    gradient = []
    for j in range(len(theta)):
        theta[j] += h
        above = cost(theta)
        theta[j] -= 2 * h
        gradient.append([(above - cost(theta)) / 2 / h])
        theta[j] += h
    return gradient


def boundary(intercept, slope, p):
    return optimize.brentq(lambda x: special.expit(intercept + slope * x) - p, -9, 9)


def softmax(Z):
    return np.exp(Z.T - np.logaddexp.reduce(Z, axis=1)).T


def cross_entropy(P, y):
    # The book adds a little to keep the logarithm finite.
    return -np.mean(np.sum(textbook.one_hot(y) * np.log(P + 1e-7), axis=1))


def train(X_train, y_train, X_val, y_val, eta, patience, max_epochs):
    if y_train.max() == 1:  # the estimator would keep one column, not two
        return textbook.softmax_descent(X_train, y_train, eta, max_epochs)
    model = SoftmaxClassifier(C=np.inf, learning_rate=eta, early_stopping=True)
    model.set_params(n_iter_no_change=patience, max_iter=max_epochs, tol=None)
    model.fit(X_train, y_train, X_val=X_val, y_val=y_val)
    return np.vstack([model.intercept_, model.coef_.T])


def poisson_gradient(X_b, y, theta):
    def cost(theta):
        return np.mean(np.exp(X_b @ theta) - y * (X_b @ theta))

    return measured_gradient(cost, theta)


def percent_change(w, step):
    return np.exp(w) ** step * 100 - 100


def expected_claims(X, claims, years, X_new, years_new):
    model = linear_model.PoissonRegressor(alpha=0, solver="newton-cholesky")
    return pd.Series(years_new) * model.fit(X, claims / years, years).predict(X_new)


def dispersion(counts, expected, n_parameters):
    residuals = (counts - expected) / np.sqrt(expected)
    return residuals @ residuals / (counts.size - n_parameters)
