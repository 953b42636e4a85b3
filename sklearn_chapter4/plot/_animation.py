"""Descent paths that grow, update by update."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.animation import FuncAnimation
    from matplotlib.axes import Axes
    from matplotlib.text import Text

    from ._descent_path import DescentPathDisplay

_COUNTER = "descent-update-counter"  # the gid of the text, so that it is made once


def grow_paths(
    displays: Sequence[DescentPathDisplay], n_frames: int, interval: float
) -> FuncAnimation:
    from matplotlib.animation import FuncAnimation

    paths = [np.asarray(display.path) for display in displays]
    last = max(map(len, paths)) - 1
    counter = _counter(displays[0].ax_)

    def show(t: int = last) -> list[Text]:
        for display, path in zip(displays, paths, strict=True):
            display.line_.set_data(*path[: t + 1].T)
            display.end_marker_.set_data(*path[: t + 1][-1:].T)
        counter.set_text(f"update {t:,}")
        return [counter]

    # Until it plays, the figure shows the whole paths.
    frames = updates_to_show(last, n_frames)
    return FuncAnimation(displays[0].figure_, show, frames, show, interval=interval)


def updates_to_show(last: int, n_frames: int) -> list[int]:
    """Go from 0 to `last` in strides that start at one update and grow."""
    if last < n_frames:
        return list(range(last + 1))
    skipped = np.geomspace(1, last - n_frames + 2, n_frames).round().astype(int) - 1
    return (np.arange(n_frames) + skipped).tolist()


def _counter(ax: Axes) -> Text:
    for text in ax.texts:
        if text.get_gid() == _COUNTER:
            return text
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8}
    return ax.text(
        0.97, 0.04, "", ha="right", transform=ax.transAxes, bbox=box, gid=_COUNTER
    )
