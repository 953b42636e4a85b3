"""Stochastic descent anchored to the last epoch's full gradient (SVRG).

Its noise vanishes at the optimum, so the rate need not decay. While epochs gain slowly,
the rate and a step of momentum after each creep up. An epoch that raises the cost is
undone, and cuts both.
"""

from collections.abc import Iterator

import numpy as np

from ..._data.arrays import Array
from ..driver import Iterate
from .schedules import constant
from .stochastic import Epochs

_SLOW = 0.2  # gains that shrink by less than this factor an epoch show slow progress
_RATE_RANGE = 1e6  # the rate stays within this factor of the stable one


def variance_reduced_descent(
    epochs: Epochs, model: Array, numbers: range
) -> Iterator[Iterate]:
    """Yield the model after each of the epochs with these numbers."""
    cost, n_updates = epochs.cost, epochs.n_updates
    # With many updates to an epoch, small steps get as far and add less noise.
    rate = min(epochs.rate, 100 / n_updates)
    # A parabola overshoots at four times the stable rate. The other losses flatten as
    # the fit improves, and then allow far more.
    fastest = 3 * epochs.rate if cost.problem.loss.is_quadratic else _RATE_RANGE
    anchor, landed = cost.evaluate(model), model
    n_slow, last_gain = 0, np.inf
    for epoch in numbers:
        before, used_rate = landed, rate
        rates, one_epoch = constant(rate), range(epoch, epoch + 1)
        (landed,), paths = epochs.run(anchor.model, one_epoch, rates, anchor)
        path = None if paths is None else paths[0]
        momentum = n_slow / (n_slow + 3)  # Nesterov's, which rises from 0 towards 1
        moved = landed + momentum * (landed - before)
        if cost.problem.has_l1:  # momentum must not carry a coefficient through zero
            moved[(moved * landed <= 0) & (cost.penalty.l1 > 0)] = 0.0
        reached = cost.evaluate(moved)
        gain = anchor.cost - reached.cost
        if is_kept := gain >= 0:
            if n_slow or gain > _SLOW * last_gain:
                n_slow += 1
                rate = min(rate * (1 + 0.5 / n_slow), fastest)
            anchor, last_gain = reached, gain
        else:
            rate = max(rate / 2, epochs.rate / _RATE_RANGE)
            landed, n_slow = anchor.model, 0
        if path is not None:  # it ends at the model that is kept, or never leaves it
            path[-1 if is_kept else 0 :] = cost.coordinates.to_theta(anchor.model)
        yield cost.iterate(anchor, rate=used_rate, updates=n_updates, path=path)
