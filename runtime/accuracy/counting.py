"""Counting right and wrong pairs, for a whole set of structures at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnagc.dsl.errors import Error
from rnagc.runtime.structure import StructureError, nested, partners

Structure = str | NDArray[np.int32]
Counts = NDArray[np.int64]  # the last axis is COUNTS

# `tp` counts predicted pairs that are right, and `found` reference pairs that are predicted.
# They differ only with slip, where one pair can answer for two.
COUNTS = ("tp", "fp", "fn", "tn", "found")
MEASURES = ("sen", "ppv", "f", "mcc")


class Packed(NamedTuple):
    """Structures laid end to end."""

    pairs: NDArray[np.int32]  # positions in the whole, or -1
    lengths: NDArray[np.int64]

    def owners(self) -> NDArray[np.intp]:
        """The structure that each position belongs to."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)


def pack(structures: Sequence[Structure], pseudoknots: bool = False) -> Packed:
    """Prepare structures for `compare`. Pseudoknot pairs become unpaired unless asked for."""
    lengths = np.array([len(structure) for structure in structures], np.int64)
    text = "".join([s if isinstance(s, str) else "?" for s in structures])
    if not text.strip(".()"):  # the usual case, parsed in one call
        try:
            packed = Packed(partners(text), lengths)
            owners = packed.owners()
            if ((packed.pairs < 0) | (owners[packed.pairs] == owners)).all():
                return packed
        except StructureError:
            pass  # reported below, with its place
    arrays = [_pairs(structure, index, pseudoknots) for index, structure in enumerate(structures)]
    local = np.concatenate(arrays)
    shifted = local + np.repeat(lengths.cumsum() - lengths, lengths)
    return Packed(np.where(local < 0, -1, shifted).astype(np.int32), lengths)


def _pairs(structure: Structure, index: int, pseudoknots: bool) -> NDArray[np.int32]:
    try:
        if not pseudoknots:
            return nested(structure)
        return partners(structure) if isinstance(structure, str) else structure
    except StructureError as error:
        raise StructureError(f"structure {index + 1}: {error}", error.position) from None


def compare(references: Packed, predictions: Packed, slip: bool = False) -> Counts:
    """A row of COUNTS for each structure. With `slip`, one end of a pair may be off by one."""
    lengths = references.lengths
    if len(predictions.lengths) != len(lengths):
        raise Error(f"{len(predictions.lengths)} predictions for {len(lengths)} references")
    if (wrong := predictions.lengths != lengths).any():
        at = int(wrong.argmax())
        sizes = f"{predictions.lengths[at]} positions, but its reference has {lengths[at]}"
        raise Error(f"prediction {at + 1} has {sizes}")
    owners = references.owners()

    def tally(these: Packed, others: Packed) -> tuple[Counts, Counts]:
        """How many of these pairs are among the others, and how many are not."""
        i = (these.pairs > np.arange(len(these.pairs))).nonzero()[0]
        j = these.pairs[i]
        hit = others.pairs[i] == j
        if slip:
            for here, there in ((i, j), (j, i)):
                partner = others.pairs[here]
                hit |= (partner >= 0) & (np.abs(partner - there) == 1)
        return (
            np.bincount(owners[i[hit]], minlength=len(lengths)),
            np.bincount(owners[i[~hit]], minlength=len(lengths)),
        )

    tp, fp = tally(predictions, references)
    found, fn = tally(references, predictions)
    return np.stack([tp, fp, fn, lengths * (lengths - 1) // 2 - tp - fp - fn, found], axis=-1)


def count(
    references: Sequence[Structure],
    predictions: Sequence[Structure],
    *,
    slip: bool = False,
    pseudoknots: bool = False,
) -> Counts:
    """A row of COUNTS for each prediction."""
    return compare(pack(references, pseudoknots), pack(predictions, pseudoknots), slip)


def measure(counts: Counts | NDArray[np.float64]) -> NDArray[np.float64]:
    """MEASURES along the last axis. Pool counts by summing them first.

    A ratio with nothing to count is 0, except that predicting no pair where there is none has
    SEN, PPV and F of 1.
    """
    tp, fp, fn, tn, found = np.moveaxis(counts.astype(np.float64), -1, 0)
    no_pairs = tp + fp + fn == 0
    sen = _ratio(found, found + fn) + no_pairs
    ppv = _ratio(tp, tp + fp) + no_pairs
    mcc = _ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))
    return np.stack([sen, ppv, _ratio(2 * sen * ppv, sen + ppv), mcc], axis=-1)


def _ratio(top: NDArray[np.float64], bottom: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), 0.0)
