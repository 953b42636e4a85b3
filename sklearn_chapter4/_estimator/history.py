"""What descent remembers: its curves and its path, continued from fit to fit."""

from typing import Any

import numpy as np

from .._data.arrays import Array, require_room
from .._model.problem import Problem
from .._solvers.driver import Watcher
from .._solvers.early_stopping import EarlyStopping
from .._solvers.result import Iterate, Result


class Path(Watcher):
    """Keeps theta at the start and after every update, for `store_path`."""

    def __init__(self, start: Array, n_updates: int) -> None:
        require_room(
            (1 + n_updates, start.size),
            "With store_path=True, the weights after every update",
            "Lower max_iter, raise batch_size, or set store_path=False.",
        )
        self.pieces = [start[None]]

    def after(self, theta: Array, state: Iterate) -> bool:
        self.pieces.append(theta[None] if state.path is None else state.path)
        return False


def forget(model: Any) -> None:
    model.t_, model.loss_curve_, model._last_theta = 0, np.zeros(0), None
    model.validation_loss_curve_ = model.best_iteration_ = None
    for name in "coef_path_", "intercept_path_":
        vars(model).pop(name, None)


def resume(model: Any, held_out: Problem, start: Array) -> tuple[EarlyStopping, Array]:
    """Return what follows the validation loss, and the theta to go on from."""
    stops = model.early_stopping
    validation = EarlyStopping(held_out, model.n_iter_no_change if stops else None)
    curve, epoch = model.validation_loss_curve_, model.best_iteration_
    if curve is None:
        return validation, start
    validation.curve = curve.tolist()
    # The earlier best still counts if it is on the same validation rows.
    if not stops or np.isclose(validation.loss(start), curve[epoch], 1e-12, 0):
        validation.best, validation.best_epoch = start, epoch
        if stops and model._last_theta is not None:
            return validation, model._last_theta
    return validation, start


def record(
    model: Any, result: Result, validation: EarlyStopping | None, path: Path | None
) -> None:
    theta, model._last_theta = result.theta, None
    model.validation_loss_curve_ = model.best_iteration_ = None
    if validation is not None:
        model.validation_loss_curve_ = np.array(validation.curve)
        model.best_iteration_ = validation.best_epoch
        if model.early_stopping and validation.best is not None:
            theta, model._last_theta = validation.best, theta
    model._set(model._shaped(theta))
    model.n_iter_, model.learning_rate_ = result.n_iter, float(result.rate)
    model.t_, model.solver_ = model.t_ + result.updates, result.method
    model.loss_curve_ = np.concatenate([model.loss_curve_, result.costs])
    steps = model._shaped(np.concatenate(path.pieces)) if path else {}
    for name in "coef_", "intercept_":
        earlier = vars(model).pop(f"{name}path_", None)
        if steps and earlier is not None:
            steps[name] = np.concatenate([earlier, steps[name][1:]])
        if steps:
            setattr(model, f"{name}path_", steps[name])
