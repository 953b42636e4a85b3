"""Line up Dask arrays and data frames by rows. Dask is imported once one arrives."""

import re
from collections.abc import Callable
from functools import partial
from numbers import Real
from operator import itemgetter
from typing import Any

import numpy as np

from .._data.chunked import ChunkedRows
from .._data.rows import Rows
from .warnings import warn

# The names of the tasks that end the shuffle of a data frame, by each of its methods.
_SHUFFLE = re.compile(r"(disk|task|simple|p2p)shuffle-|hashjoinp2p-")


def is_dask(data: Any) -> bool:
    """An xarray has Dask's methods even when it is in memory, but no chunks then."""
    is_collection = hasattr(type(data), "__dask_graph__")
    return is_collection and getattr(data, "chunks", ()) is not None


def in_memory(*columns: Any) -> tuple[Any, ...]:
    """Fetch those that are lazy, together. For targets and weights, never for X."""
    if not any(map(is_dask, columns)):
        return columns
    import dask

    return dask.compute(*_in_one_graph(*columns), traverse=False)


def beside(X: Any, y: Any, sample_weight: Any) -> tuple[Any, ...]:
    """Fetch the targets and weights of an X that is in memory already."""
    if is_dask(y):
        _warn_if_shuffled_apart(X, _by_rows(y))
    return in_memory(y, sample_weight)


def with_predictions(predict: Callable[[Any], Any], X: Any, *columns: Any) -> Any:
    """Return `predict(X)` and the columns that go with it, all in memory."""
    if not is_dask(X):
        return predict(X), *beside(X, *columns)
    if _is_frame(X):
        predict = partial(_on_frame, predict, X.columns)
    matrix, *rest = _in_one_graph(X, *columns)
    _warn_if_shuffled_apart(matrix, rest[0])
    return in_memory(_map_blocks(predict, matrix), *rest)


def _on_frame(function: Callable[[Any], Any], columns: Any, block: Any) -> Any:
    import pandas

    return function(pandas.DataFrame(block, columns=columns, copy=False))


def stand_in(data: Any) -> Any:
    """Return an empty table in memory with the same columns."""
    if hasattr(data, "columns"):
        import pandas

        return pandas.DataFrame(columns=data.columns)
    return np.empty((0, _by_rows(data).shape[1]))


def _is_frame(data: Any) -> bool:
    return hasattr(type(data), "map_partitions")


def _in_one_graph(*given: Any) -> list[Any]:
    """Turn the lazy ones into arrays by rows, with the columns of a frame kept paired.

    A merge, sort or shuffle leaves the rows of a partition in no fixed order. Converted
    one by one, X and y would each get a shuffle, and so an order, of their own.
    """
    frames = [data for data in given if _is_frame(data)]
    if len(frames) < 2 or len({frame.npartitions for frame in frames}) > 1:
        return [_by_rows(data) if is_dask(data) else data for data in given]
    empty = [_partition_values(frame._meta) for frame in frames]
    joint = _as_array(_values_of_each, np.empty(0, object), *frames)
    arrays = (
        joint.map_blocks(
            itemgetter(k),
            meta=meta,
            new_axis=range(1, meta.ndim) or None,
            chunks=(joint.chunks[0], *meta.shape[1:]),
        )
        for k, meta in enumerate(empty)
    )
    return [
        next(arrays) if _is_frame(data) else _by_rows(data) if is_dask(data) else data
        for data in given
    ]


def _as_array(function: Callable[..., Any], meta: Any, *frames: Any) -> Any:
    """Return an array whose chunks are a function of the partitions of the frames."""
    import dask

    # Only this method leaves the rows in one order in every pass, as folds need.
    with dask.config.set({"dataframe.shuffle.method": "tasks"}):
        return frames[0].map_partitions(
            function, *frames[1:], meta=meta, align_dataframes=False
        )


def _shuffles(array: Any) -> frozenset[str]:
    """Name the shuffles that are still to run before an array has its rows."""
    from dask.core import get_dependencies

    graph = dict(array.__dask_graph__())
    ends = {k for k in graph if isinstance(k, tuple) and _SHUFFLE.match(str(k[0]))}
    # After persist(), such keys remain, but hold data or point to one another.
    return frozenset(key[0] for key in ends if get_dependencies(graph, key) - ends)


def _warn_if_shuffled_apart(*arrays: Any) -> None:
    """Arrays that the user made from a frame one by one can no longer be paired."""
    if len({_shuffles(a) if is_dask(a) else frozenset() for a in arrays}) > 1:
        warn(
            "The rows of X, y and the weights may not be paired: they do not come from "
            "the same merge, sort or shuffle of a Dask frame, and each of those leaves "
            "rows in an order of its own. Pass columns of one frame as they are, "
            "without converting or computing them, or call persist() on the frame "
            "first.",
            UserWarning,
        )


def _by_rows(data: Any) -> Any:
    """Return a Dask array whose chunks hold whole rows."""
    import dask.array

    if not is_dask(data):
        held = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
        return dask.array.from_array(held, chunks=-1, asarray=False)
    if _is_frame(data):
        return _as_array(_partition_values, _partition_values(data._meta), data)
    data = getattr(data, "data", data)  # of an xarray
    if data.ndim == 2 and np.isnan(data.shape[1]):
        data = data.copy().compute_chunk_sizes()
    return data.rechunk({1: -1}) if data.ndim == 2 else data


def _values_of_each(*partitions: Any) -> tuple[Any, ...]:
    return tuple(map(_partition_values, partitions))


def _partition_values(partition: Any) -> Any:
    """Missing values of nullable columns become NaN, to be reported like any other."""
    is_numeric = partition.ndim == 2 and not partition.select_dtypes(object).shape[1]
    kinds = {dtype.kind for dtype in partition.dtypes} if is_numeric else set()
    if kinds and kinds <= set("biuf"):
        return partition.to_numpy(dtype=float, na_value=np.nan)
    return partition.to_numpy()


def _with_known_lengths(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def chunk_rows(
    X: Any, y: Any, sample_weight: Any, load: Callable[[Any, Any, Any], Rows]
) -> ChunkedRows:
    """Pair each chunk of X with its targets and weights, which move to suit X."""
    has_weights = sample_weight is not None and not isinstance(sample_weight, Real)
    given = (X, y, sample_weight)[: 2 + has_weights]
    arrays = [_by_rows(data) for data in _in_one_graph(*given)]
    _warn_if_shuffled_apart(*arrays)
    if arrays[0].ndim != 2:
        raise ValueError(
            f"Expected 2D array, got {arrays[0].ndim}D array instead. For a single "
            "feature, pass X[:, None]."
        )
    # Columns of one frame have the same partitions, so counting rows can be spared.
    divisions = {d.divisions for d in given if _is_frame(d)}
    in_step = len({a.numblocks[0] for a in arrays}) == 1 and len(divisions) <= 1
    if not (in_step and all(np.isnan(array.shape[0]) for array in arrays)):
        arrays = [_with_known_lengths(array) for array in arrays]
        lengths = [array.shape[0] for array in arrays]
        if len(set(lengths)) > 1:
            raise ValueError(
                "Found input variables with inconsistent numbers of samples: "
                f"{lengths}. Pass one target and one weight for each row of X."
            )
        arrays = [array.rechunk({0: arrays[0].chunks[0]}) for array in arrays]
    # Unoptimised, the graphs of X and y share their tasks, so a source is read once.
    columns = [array.to_delayed(optimize_graph=False).ravel() for array in arrays]
    if not has_weights:
        columns.append([sample_weight] * len(columns[0]))
    chunks = list(zip(*columns, strict=True))
    return ChunkedRows(chunks, load, arrays[0].shape[1], arrays[0].chunks[0])


def map_chunks(function: Callable[[Any, Any], Any], y: Any, weights: Any) -> list[Any]:
    """Return `function(y, weights)` for every chunk of a Dask y."""
    import dask

    y, weights = _in_one_graph(y, weights)
    rows = chunk_rows(y[:, None], y, weights, Rows)
    tasks = [dask.delayed(function)(y, weights) for _, y, weights in rows.chunks]
    return list(dask.compute(*tasks))


def map_rows(function: Callable[[Any], Any], X: Any) -> Any:
    """Apply a function of rows, such as `predict`, lazily."""
    X = _by_rows(X)
    if _shuffles(X):  # results are of use only if the rows come in that order again
        raise ValueError(
            "X comes from a merge, sort or shuffle in Dask, which leaves its rows in "
            "another order each time, so the results could not be matched to them. "
            "Call frame = frame.persist() first, or predict each partition inside "
            "frame.map_partitions, and add the result to it as a column."
        )
    return _map_blocks(function, X)


def _map_blocks(function: Callable[[Any], Any], X: Any) -> Any:
    example = function(np.zeros((1, X.shape[1]), dtype=X.dtype))
    return X.map_blocks(
        lambda block: function(block) if block.shape[0] else example[:0],
        drop_axis=1 if example.ndim == 1 else None,
        new_axis=2 if example.ndim == 3 else None,
        chunks=(X.chunks[0], *example.shape[1:]),
        meta=example[:0],
    )


def refuse(setting: str, way_out: str) -> ValueError:
    return ValueError(
        f"{setting} needs all rows in one place, and Dask input is never gathered. "
        f"{way_out}"
    )
