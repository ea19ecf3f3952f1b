"""Which columns can pair, and RNAalifold's bonus for those that covary (Hofacker et al. 2002)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rnagc.runtime.consensus.columns import SHORTEST_PAIR, Columns
from rnagc.runtime.engine.evidence import Floats, SparsePairs
from rnagc.runtime.sequence import UNKNOWN

CANONICAL = np.array([(1, 2), (2, 1), (2, 3), (3, 2), (0, 3), (3, 0)])
"""CG, GC, GU, UG, AU and UA: the order of a table of pair substitution scores."""
HAMMING: Floats = (CANONICAL[:, None] != CANONICAL).sum(2).astype(np.float64)


class Covariation(NamedTuple):
    """The defaults are RNAalifold's. Scores are in kcal/mol."""

    bonus: float = 1.0
    """Times the substitution scores between the rows' pairs."""
    penalty: float = 1.0
    """Per row that cannot pair; a quarter of it for a row with two gaps."""
    trained: bool = False
    """Whether substitution scores are the trained ones, or the number of differing bases."""
    floor: float | None = -2.0
    """Columns cannot pair if their score, summed over the rows, is lower."""


def pair_bonuses(
    columns: Columns, settings: Covariation, substitutions: Floats, any_pair: bool
) -> SparsePairs:
    """The bonus per row of the columns that can pair: those that do in over half of the rows."""
    codes, counts, rows = columns.codes, columns.counts, columns.counts.sum()
    # A grammar that pairs anything also pairs an N.
    missing = (codes > UNKNOWN if any_pair else codes >= UNKNOWN).astype(np.float64)
    bases = [(codes == base).astype(np.float64) for base in range(4)]

    def together(left: Floats, right: Floats) -> Floats:
        both: Floats = (left.T * np.tile(counts, len(left) // len(counts))) @ right
        return both

    if any_pair:
        pairing = together(1 - missing, 1 - missing)
    else:
        a, c, g, u = bases
        pairing = together(np.concatenate(bases), np.concatenate([u, g, c + u, a + g]))
    both_missing = together(missing, missing)
    cells = np.flatnonzero(2 * pairing + both_missing > rows * (1 + 1e-12))
    left, right = np.divmod(cells, max(1, codes.shape[1]))
    # Hairpins are the grammar's to limit if it sees the columns as they are.
    apart = right - left >= (1 if len(codes) == 1 else SHORTEST_PAIR)
    cells, left, right = cells[apart], left[apart], right[apart]

    gaps = both_missing.take(cells)
    score = -settings.penalty * (rows - pairing.take(cells) - 0.75 * gaps)
    if settings.bonus:
        types = np.array([together(bases[x], bases[y]).take(cells) for x, y in CANONICAL])
        table = np.triu(substitutions if settings.trained else HAMMING)
        score += settings.bonus * (types * (table @ types)).sum(0) / rows
    # RNAalifold counts in hundredths, and rounds towards zero.
    hundredths = np.trunc(100 * score * (1 + 1e-13))
    pairs = SparsePairs(left.astype(np.int32), right.astype(np.int32), hundredths / (100 * rows))
    return pairs if settings.floor is None else pairs.select(hundredths >= 100 * settings.floor)
