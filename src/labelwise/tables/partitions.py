"""Dask arrays and frames as pieces of rows. Nothing here brings rows to the caller's machine."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from scipy import sparse

from labelwise.errors import InputError
from labelwise.outputs.labels import Labels, as_labels, class_name, natural_order
from labelwise.runtime.arrays import Array, is_dask
from labelwise.runtime.extras import import_extra
from labelwise.runtime.parts import Parts, later
from labelwise.runtime.seeds import coins
from labelwise.tables.inputs import check_lengths, count_rows, take_rows, warn_of_other_index
from labelwise.tables.table import Table

Pair: TypeAlias = tuple[Any, Any]
"""A piece of `X`, and its rows of `Y` as the user gave them."""
Labelled: TypeAlias = tuple[Any, Labels]
"""A piece of `X`, and its labels."""


def is_partitioned(X: Any) -> bool:
    return isinstance(X, Parts) or is_dask(X)


def as_parts(X: Any, optimise: bool = True) -> Parts[Any]:
    """A Dask frame's partitions, or an array's blocks of whole rows. With `optimise`, Dask may fuse their tasks."""
    if isinstance(X, Parts):
        return X
    if not _is_dask_array(X):
        return Parts(X.to_delayed(optimize_graph=optimise))
    if X.ndim == 2 and X.numblocks[1] > 1:
        X = X.rechunk({1: -1})
    return Parts(X.to_delayed(optimize_graph=optimise).ravel())


def paired(X: Any, Y: Any) -> Parts[Pair]:
    """Each piece of `X` with its rows of `Y`.

    Neither graph is optimised. Dask would give each its own copy of a shuffle that they share, and two runs of a
    shuffle need not put the rows in one order.
    """
    rows = as_parts(X, optimise=False)
    if not is_partitioned(Y):
        raise InputError("X is partitioned, but Y is not. Give Y as a Dask array or frame with the same partitions.")
    if _is_dask_array(X) and _is_dask_array(Y) and not np.isnan(X.shape[0] + Y.shape[0]):
        check_lengths(X.shape[0], Y.shape[0])
        Y = Y.rechunk({0: X.chunks[0]})
    outputs = as_parts(Y, optimise=False)
    if len(outputs) != len(rows):
        raise InputError(f"X has {len(rows)} partitions, but Y has {len(outputs)}. Partition them alike.")
    return Parts([later(_checked_pair, *pair) for pair in zip(rows.pieces, outputs.pieces, strict=True)])


def without_empty(parts: Parts[Pair]) -> Parts[Pair]:
    """The pieces that have rows. It is an error if none has."""
    sizes = parts.each(_n_rows)
    if not any(sizes):
        raise InputError("The partitions have no rows. Give data with rows in it.")
    return parts.only(number for number, size in enumerate(sizes) if size)


def with_common_labels(parts: Parts[Pair]) -> tuple[Parts[Labelled], Labels]:
    """The pieces with their labels over one shared list of names; and `Labels` of no rows that have those names.

    Each piece alone may lack some of the labels or classes.
    """
    label_sets = parts.each(_labels_of_no_rows)
    common = label_sets[0]
    if common.classes is not None:
        classes = np.unique(np.concatenate([each.classes for each in label_sets if each.classes is not None]))
        common = replace(common, names=tuple(map(class_name, classes)), classes=classes)
    elif any(each.form == "sets" for each in label_sets):
        names = sorted({name for each in label_sets for name in each.names}, key=natural_order)
        common = replace(common, names=tuple(names), form="sets")
    parts.first(partial(_check_label_count, common.names))
    return parts.map(partial(_aligned_to, common)), common


def shuffled(parts: Parts[Labelled], n_shards: int, seed: int) -> Parts[Labelled]:
    """The rows dealt at random into `n_shards` new pieces. Files are often sorted, so one may lack most labels."""
    return parts.regrouped(partial(_dealt, n_shards, seed), n_shards, _joined)


def as_dask_array(X: Any, method: Callable[[Any], Array], example: Array) -> Any:
    """A lazy array of `method`'s answers for each piece of `X`. `example` is an answer of the right type and width."""
    arrays = import_extra("dask.array", "dask", "Partitioned data")
    answers = as_parts(X).map(lambda rows: method(rows) if count_rows(rows) else example[:0]).delayed()
    sizes = X.chunks[0] if _is_dask_array(X) else [np.nan] * len(answers)
    blocks = [
        arrays.from_delayed(answer, (size, *example.shape[1:]), example.dtype)
        for answer, size in zip(answers, sizes, strict=True)
    ]
    return arrays.concatenate(blocks, allow_unknown_chunksizes=True)


def _is_dask_array(X: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(X, import_module("dask.array").Array)


def _checked_pair(X: Any, Y: Any) -> Pair:
    check_lengths(count_rows(X), count_rows(Y))
    warn_of_other_index(X, Y)
    return X, Y


def _n_rows(part: Pair) -> int:
    X, _ = part
    return count_rows(X)


def _labels_of_no_rows(part: Pair) -> Labels:
    """The names and the form of a piece's labels, which are small enough to bring back."""
    _, Y = part
    return as_labels(Y).rows(slice(0))


def _aligned_to(common: Labels, part: Pair) -> Labelled:
    """The piece with its `Y` as labels over the names of `common`."""
    X, Y = part
    labels, _ = as_labels(Y).aligned(common.names)
    return X, replace(labels, classes=common.classes)


def _check_label_count(names: tuple[str, ...], part: Pair) -> None:
    """Refuse more `names` than the piece's limit on labels allows. Files may each be within it, but not together."""
    X, _ = part
    if isinstance(X, Table):
        X.limits.check_labels(f"{X.source}, with the other files,", names)


def _dealt(n_shards: int, seed: int, part: Labelled, number: int) -> list[Labelled]:
    """The rows of the piece with this `number`, dealt evenly and at random into a share for each shard."""
    X, labels = part
    shard_of_row = (coins(seed, "shards", number).permutation(len(labels)) + number) % n_shards
    shares = [np.flatnonzero(shard_of_row == shard) for shard in range(n_shards)]
    return [(take_rows(X, rows), labels.rows(rows)) for rows in shares]


def _joined(*shares: Labelled) -> Labelled:
    return _stacked([X for X, _ in shares]), Labels.stacked([labels for _, labels in shares])


def _stacked(pieces: list[Any]) -> Any:
    """The rows of several pieces of `X`, in the form that they have."""
    first = pieces[0]
    if isinstance(first, Table):
        return Table.stacked(pieces)
    if sparse.issparse(first):
        return sparse.vstack(pieces, "csr")
    if isinstance(first, np.ndarray):
        return np.concatenate(pieces)
    if isinstance(nw.from_native(first, allow_series=True), nw.Series):
        frames = [nw.from_native(piece, series_only=True).to_frame() for piece in pieces]
        return nw.concat(frames)[:, 0].to_native()
    return nw.concat([nw.from_native(piece) for piece in pieces]).to_native()
