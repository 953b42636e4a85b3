"""Early stopping: follow the loss on held-out rows, and keep the best epoch."""

from dataclasses import dataclass, field

from .._data.arrays import Array
from .._model.problem import Problem
from .driver import Iterate, Result, Watcher

_MATERIAL = 0.01  # a share of the validation loss that is worth more epochs


@dataclass
class EarlyStopping(Watcher):
    held_out: Problem
    patience: int | None  # None only follows the loss
    curve: list[float] = field(default_factory=list)
    best: Array | None = None
    best_epoch: int = 0

    @property
    def n_waited(self) -> int:
        """The epochs since the best one."""
        return len(self.curve) - 1 - self.best_epoch

    def loss(self, theta: Array) -> float:
        return float(self.held_out.losses([self.held_out.to_beta(theta)])[0])

    def after(self, theta: Array, state: Iterate) -> bool:
        """best = argmin of the validation loss; stop `patience` epochs after it."""
        self.curve.append(self.loss(theta))
        epoch = len(self.curve) - 1
        if self.best is None or self.curve[epoch] < self.curve[self.best_epoch]:
            self.best, self.best_epoch = theta, epoch
        return self.patience is not None and self.n_waited >= self.patience

    def is_still_falling(self, result: Result) -> bool:
        """Whether more epochs promise a materially lower validation loss.

        Over the last quarter of the run, it fell by some share of what the cost fell.
        The same share of the remaining gap is still to come, however tiny the rate.
        """
        back = max(result.n_iter // 4, 1)
        if result.n_iter <= back or self.best_epoch < len(self.curve) - back:
            return False
        fall = min(self.curve[:-back]) - self.curve[self.best_epoch]
        gain = max(min(result.costs[:-back]) - min(result.costs), fall)
        return fall * result.gap > _MATERIAL * self.curve[self.best_epoch] * gain
