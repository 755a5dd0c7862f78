"""Dask arrays and frames as pieces of rows. Nothing here brings rows to the caller's machine."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import getitem
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from labelwise.errors import InputError
from labelwise.outputs.labels import Labels, as_labels, class_name, natural_order
from labelwise.runtime.arrays import Array
from labelwise.runtime.extras import import_extra
from labelwise.runtime.parts import Parts, later
from labelwise.runtime.seeds import coins
from labelwise.tables.inputs import check_lengths, count_rows, is_dask, take_rows, warn_of_other_index
from labelwise.tables.table import Table


def is_partitioned(X: Any) -> bool:
    return isinstance(X, Parts) or is_dask(X)


def as_parts(X: Any, optimise: bool = True) -> Parts[Any]:
    if isinstance(X, Parts):
        return X
    if not hasattr(X, "chunks"):
        return Parts(X.to_delayed(optimize_graph=optimise))
    whole_rows = X.rechunk({1: -1}) if X.ndim == 2 and X.numblocks[1] > 1 else X
    return Parts(whole_rows.to_delayed(optimize_graph=optimise).ravel())


def paired(X: Any, Y: Any) -> Parts[tuple[Any, Any]]:
    """Each piece of `X` with its rows of `Y`.

    Neither graph is optimised. Dask would give each its own copy of a shuffle that they share, and two runs of a
    shuffle need not put the rows in one order.
    """
    rows = as_parts(X, optimise=False)
    if not is_partitioned(Y):
        raise InputError("X is partitioned, but Y is not. Give Y as a Dask array or frame with the same partitions.")
    if hasattr(X, "chunks") and hasattr(Y, "chunks") and not np.isnan(X.shape[0] + Y.shape[0]):
        check_lengths(X.shape[0], Y.shape[0])
        Y = Y.rechunk({0: X.chunks[0]})
    if len(outputs := as_parts(Y, optimise=False)) != len(rows):
        raise InputError(f"X has {len(rows)} partitions, but Y has {len(outputs)}. Partition them alike.")
    return Parts([later(_pair, *pair) for pair in zip(rows.pieces, outputs.pieces, strict=True)])


def without_empty(parts: Parts[tuple[Any, Any]]) -> Parts[tuple[Any, Any]]:
    sizes = parts.each(lambda part: count_rows(part[0]))
    if not any(sizes):
        raise InputError("The partitions have no rows. Give data with rows in it.")
    return parts.only(number for number, size in enumerate(sizes) if size)


def with_common_labels(parts: Parts[tuple[Any, Any]]) -> tuple[Parts[tuple[Any, Labels]], Labels]:
    """The pieces with their labels over one list of names, and that list as labels of no rows."""
    heads = parts.each(lambda part: as_labels(part[1]).rows(slice(0)))
    common = heads[0]
    if common.classes is not None:
        classes = np.unique(np.concatenate([head.classes for head in heads if head.classes is not None]))
        common = replace(common, names=tuple(map(class_name, classes)), classes=classes)
    elif any(head.form == "sets" for head in heads):
        names = sorted({name for head in heads for name in head.names}, key=natural_order)
        common = replace(common, names=tuple(names), form="sets")
    parts.first(partial(_check_label_count, common.names))

    def widened(part: tuple[Any, Any]) -> tuple[Any, Labels]:
        return part[0], replace(as_labels(part[1]).aligned(common.names)[0], classes=common.classes)

    return parts.map(widened), common


def shuffled(parts: Parts[tuple[Any, Labels]], n_shards: int, seed: int) -> Parts[tuple[Any, Labels]]:
    """Disjoint random shards. Files are often sorted, and a partition alone may lack most labels."""
    dealt = parts.numbered(partial(_dealt, n_shards, seed)).pieces
    return Parts([later(_joined, *(later(getitem, hands, shard) for hands in dealt)) for shard in range(n_shards)])


def as_dask_array(X: Any, method: Callable[[Any], Array], example: Array) -> Any:
    """`method` on each piece, lazily. `example` is an answer of the right type and width."""
    arrays = import_extra("dask.array", "dask", "Partitioned data")
    pieces = as_parts(X).map(lambda rows: method(rows) if count_rows(rows) else example[:0]).delayed()
    sizes = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(pieces)
    blocks = [
        arrays.from_delayed(own, (n, *example.shape[1:]), example.dtype) for own, n in zip(pieces, sizes, strict=True)
    ]
    return arrays.concatenate(blocks, allow_unknown_chunksizes=True)


def _pair(X: Any, Y: Any) -> tuple[Any, Any]:
    check_lengths(count_rows(X), count_rows(Y))
    warn_of_other_index(X, Y)
    return X, Y


def _check_label_count(names: tuple[str, ...], part: tuple[Any, Any]) -> None:
    """Files that are each within the limit on labels may be past it together."""
    if isinstance(table := part[0], Table):
        table.limits.check_labels(f"{table.source}, with the other files,", names)


def _dealt(n_shards: int, seed: int, part: tuple[Any, Labels], number: int) -> list[tuple[Any, Labels]]:
    shards = (coins(seed, "shards", number).permutation(len(part[1])) + number) % n_shards
    return [
        (take_rows(part[0], rows), part[1].rows(rows))
        for s in range(n_shards)
        for rows in [np.flatnonzero(shards == s)]
    ]


def _joined(*hands: tuple[Any, Labels]) -> tuple[Any, Labels]:
    rows = [hand[0] for hand in hands]
    X: Any
    if isinstance(rows[0], Table):
        X = Table.stacked(rows)
    elif sparse.issparse(rows[0]) or isinstance(rows[0], np.ndarray):
        X = sparse.vstack(rows, "csr") if sparse.issparse(rows[0]) else np.concatenate(rows)
    elif isinstance(first := nw.from_native(rows[0], allow_series=True), nw.Series):
        X = nw.concat([nw.from_native(own, series_only=True).to_frame() for own in rows])[:, 0].to_native()
    else:
        X = nw.concat([first, *map(nw.from_native, rows[1:])]).to_native()
    return X, Labels.stacked([hand[1] for hand in hands])
