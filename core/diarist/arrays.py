"""Array types that can be part of a saved stream, and the operations that stages share."""

import base64
import io
import itertools
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def dump_array(array: NDArray[Any]) -> str:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return base64.b64encode(file.getvalue()).decode()


def load_array(text: str) -> NDArray[Any]:
    return np.lib.format.read_array(io.BytesIO(base64.b64decode(text)), allow_pickle=False)


Array = Annotated[NDArray[Any], PlainValidator(load_array), PlainSerializer(dump_array)]
# The same type, named for what it holds.
Floats = Array
Ints = Array
Mask = Array


def stretches(values: Array) -> list[tuple[int, int]]:
    """The (start, end) of each stretch of one non-zero value."""
    padded = np.concatenate(([0], values, [0]))
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return [(start, end) for start, end in itertools.pairwise(edges) if values[start]]


def bridge(mask: Mask, gap: int) -> Mask:
    """`mask` with every inner gap shorter than `gap` filled."""
    filled = mask.copy()
    for start, end in stretches(~mask):
        if start > 0 and end < len(mask) and end - start < gap:
            filled[start:end] = True
    return filled


def count_within(mask: Mask, before: int, after: int = 0) -> Ints:
    """For each position, how many are set from `before` places earlier to `after` places later."""
    totals = np.concatenate((np.zeros(before + 1, bool), mask, np.zeros(after, bool))).cumsum()
    counts: Ints = totals[before + after + 1 :] - totals[: len(mask)]
    return counts


def outer_sum(vectors: Floats) -> Floats:
    """Σ [1, x][1, x]ᵀ over rows, which holds their count, sum and scatter. [..., d + 1, d + 1]"""
    padded = np.concatenate((np.ones((*vectors.shape[:-1], 1)), vectors), axis=-1)
    return padded.swapaxes(-1, -2) @ padded
