"""The checks that the notebooks call, one for each exercise.

A check prints "Correct." or "Not answered yet.", or raises `WrongAnswer` with a hint.
Reading the files of this folder gives the answers away.
"""

# ruff: noqa: F401

from ._classification import (
    boundary,
    cross_entropy,
    findings,
    log_loss,
    measured_gradient,
    model_for,
    softmax,
    train,
)
from ._counts import dispersion, expected_claims, percent_change, poisson_gradient
from ._descent import (
    best_batch_size,
    endings,
    epoch,
    largest_rate,
    least_squares,
    million_features,
    minds_units,
    mse,
    mse_gradient,
    scale,
    schedule,
)
from ._feedback import WrongAnswer
from ._overfitting import (
    alpha_max,
    best_alpha,
    best_epoch,
    best_model,
    bias_and_variance,
    diagnosis,
    lasso_coefficient,
    learning_curves,
    n_columns,
    next_move,
    penalty_for,
    remedies,
    ridge_alpha,
    with_penalty_rows,
)
