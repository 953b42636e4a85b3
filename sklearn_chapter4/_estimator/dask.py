"""Line up Dask arrays and data frames by rows. Dask is imported once one arrives."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from .._data.chunked import ChunkedRows
from .._data.rows import Rows


def is_dask(data: Any) -> bool:
    """An xarray has Dask's methods even when it is in memory, but no chunks then."""
    is_collection = hasattr(type(data), "__dask_graph__")
    return is_collection and getattr(data, "chunks", ()) is not None


def in_memory(*columns: Any) -> tuple[Any, ...]:
    """Fetch those that are lazy, together. For targets and weights, never for X."""
    if not any(map(is_dask, columns)):
        return columns
    import dask

    arrays = (_by_rows(column) if is_dask(column) else column for column in columns)
    return dask.compute(*arrays, traverse=False)


def stand_in(data: Any) -> Any:
    """Return an empty table in memory with the same columns."""
    if hasattr(data, "columns"):
        import pandas

        return pandas.DataFrame(columns=data.columns)
    return np.empty((0, _by_rows(data).shape[1]))


def _by_rows(data: Any) -> Any:
    """Return a Dask array whose chunks hold whole rows."""
    import dask.array

    if not is_dask(data):
        return dask.array.from_array(np.asarray(data), chunks=-1)
    if not hasattr(data, "chunks"):
        return data.map_partitions(
            _partition_values, meta=_partition_values(data._meta)
        )
    if data.ndim == 2 and np.isnan(data.shape[1]):
        data = data.copy().compute_chunk_sizes()
    return data.rechunk({1: -1}) if data.ndim == 2 else data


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
    arrays = [_by_rows(data) for data in given]
    if arrays[0].ndim != 2:
        raise ValueError(
            f"Expected 2D array, got {arrays[0].ndim}D array instead. For a single "
            "feature, pass X[:, None]."
        )
    # Columns of one frame have the same partitions, so counting rows can be spared.
    divisions = {d.divisions for d in given if is_dask(d) and hasattr(d, "divisions")}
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


def counted(rows: Any) -> Any:
    """Return the rows with known chunk lengths, counting y's chunks if need be."""
    if rows.in_memory or rows.is_counted:
        return rows
    import dask

    lengths = dask.compute(*(dask.delayed(len)(y) for _, y, _ in rows.chunks))
    return replace(rows, lengths=lengths)


def map_chunks(function: Callable[[Any, Any], Any], y: Any, weights: Any) -> list[Any]:
    """Return `function(y, weights)` for every chunk of a Dask y."""
    import dask

    rows = chunk_rows(_by_rows(y)[:, None], y, weights, Rows)
    tasks = [dask.delayed(function)(y, weights) for _, y, weights in rows.chunks]
    return list(dask.compute(*tasks))


def map_rows(function: Callable[[Any], Any], X: Any) -> Any:
    """Apply a function of rows, such as `predict`, lazily."""
    X = _by_rows(X)
    example = function(np.zeros((1, X.shape[1]), dtype=X.dtype))
    return X.map_blocks(
        partial(_unless_empty, function, example[:0]),
        drop_axis=1 if example.ndim == 1 else None,
        chunks=(X.chunks[0], *example.shape[1:]),
        meta=example[:0],
    )


def _unless_empty(function: Callable[[Any], Any], empty: Any, block: Any) -> Any:
    return function(block) if block.shape[0] else empty


def refuse(setting: str, way_out: str) -> ValueError:
    return ValueError(
        f"{setting} needs all rows in one place, and Dask input is never gathered. "
        f"{way_out}"
    )
