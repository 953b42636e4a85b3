"""The one loop around every iterative solver: stopping, history and callbacks."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._solvers.iterate import Iterate, Tolerance
from .callbacks import SILENT, Progress

_OWN_FRAMES = "sklearn_chapter4.", "sklearn.callback."


@dataclass
class Validation:
    """Follows the loss on held-out rows, and remembers the best iterate."""

    loss: Callable[[Iterate], float]
    patience: int | None
    curve: list[float] = field(default_factory=list)
    best: Iterate | None = None
    best_index: int = 0

    def has_stalled(self, state: Iterate) -> bool:
        self.curve.append(float(self.loss(state)))
        if self.best is None or self.curve[-1] < self.curve[self.best_index]:
            self.best, self.best_index = state, len(self.curve) - 1
        waited = len(self.curve) - 1 - self.best_index
        return self.patience is not None and waited >= self.patience


@dataclass
class Run:
    last: Iterate
    costs: list[float]
    fell_short: bool  # it ended too far from the optimum, and nobody had asked it to
    stalled: bool = False  # the solver gave up before max_iter

    @property
    def n_iter(self) -> int:
        return len(self.costs)

    @property
    def excess(self) -> float:
        """The gap as a share of the cost."""
        return self.last.gap / self.last.cost if self.last.cost else 0.0


def drive(
    iterates: Iterator[Iterate],
    max_iter: int,
    tolerance: Tolerance | None,
    progress: Progress = SILENT,
    attributes: Callable[[Iterate], dict[str, Any]] | None = None,
    validation: Validation | None = None,
) -> Run:
    """Take iterates until one is good enough, diverges, or something says stop."""
    costs: list[float] = []
    is_done = False
    for state in iterates:
        costs.append(float(state.cost))
        if not np.isfinite(state.cost):
            return Run(state, costs, False)
        is_done = validation is not None and validation.has_stalled(state)
        step = progress.begin("iteration")
        is_done |= progress.end(step, attributes and partial(attributes, state))
        if not is_done and tolerance is not None and tolerance.is_met(state):
            is_done = tolerance.is_met(_sharpened(state))
        if is_done or len(costs) == max_iter:
            break
    if is_done or tolerance is None:
        return Run(state, costs, False)
    fell_short = not tolerance.is_acceptable(_sharpened(state))
    return Run(state, costs, fell_short, stalled=len(costs) < max_iter)


def _sharpened(state: Iterate) -> Iterate:
    if state.sharper_gap is not None:
        state.gap, state.sharper_gap = state.sharper_gap(), None
    return state


def warn_if_short(owner: object, runs: list[Run], advice: str) -> None:
    """Warn once for all the runs of a fit, saying how far the worst is."""
    short = [run for run in runs if run.fell_short]
    if not short:
        return
    worst = max(short, key=lambda run: run.excess)
    which = f" in {len(short)} of its {len(runs)} fits" if len(runs) > 1 else ""
    if worst.stalled:
        advice = (
            "Rounding hides any further gain. Drop or combine nearly collinear "
            "columns, or strengthen the penalty."
        )
    warn(
        f"{type(owner).__name__} did not converge{which}: after {worst.n_iter} "
        f"iterations, an estimated {100 * worst.excess:.3g}% of the objective "
        f"({worst.last.cost:.6g}) could still be removed. {advice}"
    )


def warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    """Warn at the line that called the package, however deep the call went."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(_OWN_FRAMES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
