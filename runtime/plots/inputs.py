"""Checking what callers ask to have drawn."""

import numpy as np
from numpy.typing import ArrayLike

from rnagc.dsl.errors import Error
from rnagc.runtime.engine.evidence import SparsePairs
from rnagc.runtime.ensemble import Ensemble, Prediction
from rnagc.runtime.formats import Record
from rnagc.runtime.structure import Partners, partners

Structure = str | Prediction | Record
Probabilities = Ensemble | ArrayLike
"""An ensemble, or its n x n matrix."""


def dot_bracket_of(structure: Structure) -> str:
    if isinstance(structure, Record) and structure.structure is None:
        raise structure.error("there is no structure to draw")
    text = structure if isinstance(structure, str) else structure.structure
    if not text:
        raise Error("the structure is empty")
    return text


def partners_of(structure: Structure, length: int | None = None) -> Partners:
    pairs = partners(dot_bracket_of(structure))
    if length is not None and len(pairs) != length:
        raise Error(f"the structure has {len(pairs)} positions for {length} residues")
    return pairs


def name_of(*given: object) -> str:
    """The name of the first record among the arguments."""
    return next((one.name for one in given if isinstance(one, Record)), "")


def listed(probabilities: Probabilities, cutoff: float) -> tuple[SparsePairs, int]:
    """The pairs whose probability is above the cutoff, and the sequence's length."""
    if isinstance(probabilities, Ensemble):
        return probabilities.pairs(cutoff), len(probabilities.sequence)
    matrix = np.asarray(probabilities, np.float64)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or not matrix.size:
        raise Error(f"pair probabilities are an n x n matrix, not of shape {matrix.shape}")
    if not (matrix.min() >= 0 and matrix.max() <= 1 + 1e-6):
        raise Error("pair probabilities must lie between 0 and 1")
    left, right = np.triu(matrix > cutoff, 1).nonzero()
    pairs = SparsePairs(left.astype(np.int32), right.astype(np.int32), matrix[left, right])
    return pairs, len(matrix)
