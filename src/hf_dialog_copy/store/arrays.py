"""What is derived from cases, as named arrays, and as the bytes that go in a conversation's row.

Each array has a row for each case. The exception is one whose name ends in `.words`: it holds
text after text, and its neighbour that ends in `.lengths` says how long each is.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

Arrays = dict[str, np.ndarray]
Layout = dict[str, list]  # each array's type, and then the shape of its rows


def layout_of(arrays: Arrays) -> Layout:
    return {name: [array.dtype.str, *array.shape[1:]] for name, array in arrays.items()}


def _rows_per_case(arrays: Arrays, name: str) -> np.ndarray | None:
    return arrays[name.replace(".words", ".lengths")] if name.endswith(".words") else None


def selected(arrays: Arrays, is_kept: np.ndarray) -> Arrays:
    """Those of the cases where `is_kept` [N] is true."""
    if is_kept.all():
        return arrays
    counts = {name: _rows_per_case(arrays, name) for name in arrays}
    return {
        name: arrays[name][is_kept if count is None else is_kept.repeat(count)]
        for name, count in counts.items()
    }


def joined(parts: Sequence[Arrays]) -> Arrays:
    """One part's cases after another's, in the arrays that all of them have."""
    names = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def pack(arrays: Arrays, layout: Layout, cases: Sequence[int]) -> list[bytes]:
    """The bytes for each conversation, which has that many `cases`. Their sizes come first."""
    bounds, data, edges = np.cumsum([0, *cases]), [], []
    for name, (kind, *shape) in layout.items():
        counts = _rows_per_case(arrays, name)
        rows = bounds if counts is None else np.concatenate([[0], counts.cumsum()])[bounds]
        data.append(arrays[name].astype(kind, copy=False).tobytes())
        edges.append(rows * np.dtype(kind).itemsize * int(np.prod(shape)))
    table = np.array(edges, np.int64).reshape(len(layout), len(bounds)).T
    sizes = np.diff(table, axis=0).astype("<u4")
    return [
        b"".join([size.tobytes(), *(d[a:b] for d, a, b in zip(data, *ends, strict=True))])
        for size, ends in zip(sizes, pairwise(table.tolist()), strict=True)
    ]


def unpack(packed: Sequence[bytes], layout: Layout) -> Arrays:
    head = 4 * len(layout)
    sizes = np.frombuffer(b"".join(row[:head] for row in packed), "<u4")
    sizes = sizes.reshape(len(packed), len(layout)).astype(np.int64)
    ends, arrays = head + sizes.cumsum(1), {}
    for n, (name, (kind, *shape)) in enumerate(layout.items()):
        spans = zip(packed, (ends[:, n] - sizes[:, n]).tolist(), ends[:, n].tolist(), strict=True)
        data = bytearray().join([row[start:end] for row, start, end in spans])
        arrays[name] = np.frombuffer(data, kind).reshape(-1, *shape)
    return arrays
