"""Soft scores per residue and per pair, in the model's unit, and the gradients of log Z."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rnagc.dsl.errors import Error
from rnagc.runtime.engine.evidence import Floats, SparsePairs
from rnagc.runtime.parameters.values import Parameters

PairScores = ArrayLike | Mapping[tuple[int, int], float] | tuple[ArrayLike, ArrayLike, ArrayLike]
"""An n x n matrix, a mapping from (i, j), or a tuple of three arrays: i, j and score."""


class Gradients(NamedTuple):
    """The derivatives of log Z with respect to the keywords of the same names."""

    unpaired_scores: Floats
    paired_scores: Floats
    pair_scores: Floats
    """For listed pairs, in the order given. Otherwise n x n, and zero below the diagonal."""


class ListedPairs(NamedTuple):
    pairs: SparsePairs
    order: NDArray[np.intp]
    """Where each of `pairs` stood in the caller's list."""


def numbers(name: str, values: Any, shape: tuple[int, ...] | None = None) -> Floats:
    """A copy, so that a lazy ensemble does not see its caller's later changes."""
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        raise Error(f"{name} must be an array of numbers: {error}") from None
    if shape is None or array.shape == shape:
        return array
    if array.ndim == len(shape) == 1:
        hint = "; its first value is for the first residue" * (len(array) == shape[0] + 1)
        raise Error(f"{name} has {len(array)} values, but the sequence has {shape[0]} nt{hint}")
    raise Error(f"{name} has the shape {array.shape}, but this sequence needs {shape}")


def residue_weights(name: str, scores: ArrayLike, length: int, parameters: Parameters) -> Floats:
    return _log_weights(name, numbers(name, scores, (length,)), parameters)


def pair_weights(scores: PairScores, length: int, parameters: Parameters) -> Floats | ListedPairs:
    if isinstance(scores, Mapping):
        ends = numbers("the keys of pair_scores", list(scores) or np.zeros((0, 2)))
        if ends.shape != (len(scores), 2):
            raise Error("the keys of pair_scores must be pairs of positions (i, j)")
        return _listed(ends.T, list(scores.values()), length, parameters)
    if isinstance(scores, tuple) and len(scores) == 3:
        return _listed(numbers("pair_scores", scores[:2]), scores[2], length, parameters)
    matrix = numbers("pair_scores", scores, (length, length))
    np.fill_diagonal(matrix, 0)
    matrix = _log_weights("pair_scores", matrix, parameters)
    if np.tril(matrix).any():  # scores below the diagonal must not be lost in silence
        differs = np.tril(~np.isclose(matrix, matrix.T, atol=1e-5))
        if differs.any():
            j, i = np.argwhere(differs)[0]
            raise Error(
                f"pair_scores differs for {i + 1}-{j + 1} and {j + 1}-{i + 1}: "
                "make it symmetric, or zero below the diagonal"
            )
    return matrix


def values_at(known: SparsePairs, wanted: SparsePairs, length: int) -> Floats:
    """The known value of each wanted pair, or 0."""
    keys, asked = (pairs.left * np.int64(length) + pairs.right for pairs in (known, wanted))
    places = keys.searchsorted(asked)
    return np.where(np.append(keys, -1)[places] == asked, np.append(known.values, 0)[places], 0.0)


def _listed(ends: Floats, scores: Any, length: int, parameters: Parameters) -> ListedPairs:
    values = numbers("pair_scores", scores)
    if values.ndim != 1 or ends.shape != (2, len(values)):
        raise Error("pair_scores needs one score for each i and j")
    left, right = np.sort(ends, axis=0)
    fits = (left >= 0) & (left < right) & (right < length) & (ends == np.floor(ends)).all(axis=0)
    if not fits.all():
        i, j = ends[:, fits.argmin()]
        raise Error(
            f"pair_scores lists ({i:g}, {j:g}), but needs two different indices "
            f"from 0 to {length - 1}"
        )
    order = np.lexsort((right, left))
    pairs = SparsePairs(left.astype(np.int32), right.astype(np.int32), values).select(order)
    if (again := (np.diff(pairs.left) == 0) & (np.diff(pairs.right) == 0)).any():
        k = again.argmax()
        raise Error(f"pair_scores lists ({pairs.left[k]}, {pairs.right[k]}) twice")
    weights = _log_weights("pair_scores", values, parameters)
    return ListedPairs(pairs._replace(values=weights[order]), order)


def _log_weights(name: str, scores: Floats, parameters: Parameters) -> Floats:
    weights = parameters.to_log_weight(scores)
    if not (usable := weights < np.inf).all():
        index = np.argwhere(~usable)[0]
        raise Error(
            f"{name}{index.tolist()} is {scores[tuple(index)]}: a score must be finite, "
            f"or {parameters.to_score(-np.inf)} to forbid"
        )
    return weights
