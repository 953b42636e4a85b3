"""The rows on which descent follows its validation loss."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .._data.arrays import Array


@contextmanager
def naming_validation_rows() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In the validation rows: {error}") from error


def draw_held_out(strata: Array, fraction: float, seed: int) -> Array:
    """Mark the same share of each stratum, always leaving it a row to train on."""
    order = np.random.default_rng([seed, 1]).permutation(strata.size)
    held = np.zeros(strata.size, dtype=bool)
    for stratum in np.unique(strata):
        members = order[strata[order] == stratum]
        count = min(max(round(fraction * members.size), 1), members.size - 1)
        held[members[:count]] = True
    if not held.any():
        raise ValueError(
            f"Too few rows (n_samples={strata.size}) to hold any out for early "
            "stopping. Pass X_val and y_val, or set early_stopping=False."
        )
    return held
