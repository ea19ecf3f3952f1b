"""Says why a given structure has no score, or why a sequence has no structure."""

from __future__ import annotations

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.dsl.grammar import CANONICAL_PAIRS, Grammar
from rnagc.runtime.engine.engine import Engine, NoStructureError
from rnagc.runtime.engine.evidence import NO_EVIDENCE, Evidence
from rnagc.runtime.evidence.constraints import Constraint, ConstraintError
from rnagc.runtime.sequence import encode
from rnagc.runtime.structure import Partners, StructureError, nested, partners


def fitting_partners(structure: str, length: int) -> Partners:
    """The pairs of a structure that is as long as the sequence."""
    if not isinstance(structure, str):
        raise StructureError(f"a structure is dot-bracket text, not {type(structure).__name__}")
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
    if letters := _refused_pair(grammar, sequence, culprit, closing):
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


def check_evidence(evidence: Evidence, pairs: Partners) -> None:
    """Raise an error if the span limit or an infinite soft score forbids the structure."""
    here = np.arange(len(pairs))
    opens = pairs > here
    if evidence.max_span and (wide := pairs - here >= evidence.max_span).any():
        left = int(wide.argmax())
        cause = f"spans more than the limit of {evidence.max_span} nt"
        raise NoStructureError(f"the pair {left + 1}-{pairs[left] + 1} {cause}", left)
    weights = np.zeros(len(pairs))
    states = (pairs < 0, opens, (pairs >= 0) & ~opens)
    for state, given in zip(states, evidence[:3], strict=True):
        if given is not None:
            weights[state] += given[state]
    if evidence.pair_matrix is not None:
        weights[opens] += evidence.pair_matrix[opens, pairs[opens]]
    if evidence.pairs is not None:
        used = evidence.pairs.select(pairs[evidence.pairs.left] == evidence.pairs.right)
        weights[used.left] += used.values
    if -np.inf in weights:
        k = int(weights.argmin())
        role = "be unpaired" if pairs[k] < 0 else f"pair with {pairs[k] + 1}"
        raise NoStructureError(f"the soft scores forbid position {k + 1} to {role}", k)


def blame(engine: Engine, sequence: str, soft: Evidence, constraint: Constraint | None) -> Error:
    """Why nothing derives, found by folding again under less and less of the evidence."""
    grammar, codes = engine.kernels.grammar, encode(sequence)

    def allows(evidence: Evidence) -> bool:
        try:
            engine.best(codes, evidence)
        except NoStructureError:
            return False
        return True

    if constraint is None or not allows(soft):
        span = f" with a span of {soft.max_span}" if soft.max_span else ""
        if soft.weights() and allows(NO_EVIDENCE._replace(max_span=soft.max_span)):
            return NoStructureError(f"the soft scores forbid every structure{span}")
        return NoStructureError(f"the model allows no structure for this sequence{span}")
    first, last = constraint.conflict(lambda part: allows(part.imposed_on(soft)))
    position = last
    cause = f"no structure of {grammar.name} allows that"
    if soft.max_span or any(-np.inf in weights for weights in soft.weights().values()):
        cause += " under the other evidence"
    if first != last:
        cause += f" when {constraint.demand(first)} and the marks between them hold"
    if constraint.forced is not None and constraint.forced[last] >= 0:
        position = int(constraint.forced[last])
        if letters := _refused_pair(grammar, sequence, position, last):
            cause = f"{grammar.name} does not allow {letters} pairs"
        elif soft.max_span and last - position >= soft.max_span:
            cause = f"that spans more than the limit of {soft.max_span} nt"
    demand = constraint.demand(last)
    return ConstraintError(f"the constraint cannot be met: {demand}, but {cause}", position)


def _refused_pair(grammar: Grammar, sequence: str, left: int, right: int) -> str | None:
    letters = (sequence[left] + sequence[right]).upper().replace("T", "U")
    return letters if grammar.pairs == "canonical" and letters not in CANONICAL_PAIRS else None


def _loop(runs: list[int]) -> str:
    """A loop's name, from the lengths of its unpaired runs."""
    if len(runs) == 1:
        return f"hairpin of {runs[0]} nt"
    if len(runs) > 2:
        return f"multiloop of {len(runs)} helices"
    if all(runs):
        return f"{runs[0]}x{runs[1]} interior loop"
    return f"bulge of {max(runs)} nt" if any(runs) else "stack"
