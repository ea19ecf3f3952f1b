"""Says why a given structure has no score."""

from __future__ import annotations

import numpy as np

from rnagc.dsl.grammar import CANONICAL_PAIRS, Grammar
from rnagc.runtime.engine.engine import NoStructureError
from rnagc.runtime.structure import Partners, StructureError, nested, partners


def fitting_partners(structure: str, length: int) -> Partners:
    """The pairs of a structure that is as long as the sequence."""
    if len(structure) != length:
        sizes = f"{len(structure)} positions, but the sequence has {length}"
        raise StructureError(f"the structure has {sizes}")
    return partners(structure)


def nested_partners(structure: str, length: int) -> Partners:
    """The pairs of a structure that fits the sequence and has no pseudoknot."""
    pairs = fitting_partners(structure, length)
    if structure.strip(".()"):  # only other brackets can cross
        knotted = np.flatnonzero(nested(pairs) != pairs)
        if len(knotted):
            left, right = int(knotted[0]), int(pairs[knotted[0]])
            cause = "crosses another, and a grammar cannot derive a pseudoknot"
            raise StructureError(f"the pair {left + 1}-{right + 1} {cause}", left)
    return pairs


def explain(
    grammar: Grammar, sequence: str, pairs: Partners, culprit: int | None
) -> NoStructureError:
    """`culprit` opens the loop that failed to parse; -1 stands for the exterior loop."""
    if culprit is None or culprit < 0:
        return NoStructureError(f"{grammar.name} cannot derive the exterior loop", culprit)
    closing = int(pairs[culprit])
    where = f"{culprit + 1}-{closing + 1}"
    letters = (sequence[culprit] + sequence[closing]).upper().replace("T", "U")
    if grammar.pairs == "canonical" and letters not in CANONICAL_PAIRS:
        return NoStructureError(
            f"{grammar.name} does not allow the {letters} pair {where}", culprit
        )
    runs, position = [0], culprit + 1
    while position < closing:
        if pairs[position] < 0:
            runs[-1] += 1
        else:
            runs.append(0)
        position = max(position, int(pairs[position])) + 1
    return NoStructureError(
        f"{grammar.name} cannot derive the {_loop(runs)} closed by {where}", culprit
    )


def _loop(runs: list[int]) -> str:
    """A loop's name, from the lengths of its unpaired runs."""
    if len(runs) == 1:
        return f"hairpin of {runs[0]} nt"
    if len(runs) > 2:
        return f"multiloop of {len(runs)} helices"
    if all(runs):
        return f"{runs[0]}x{runs[1]} interior loop"
    return f"bulge of {max(runs)} nt" if any(runs) else "stack"
