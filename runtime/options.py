"""The keywords by which a caller adds evidence about a sequence."""

from __future__ import annotations

from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rnagc.dsl.errors import Error
from rnagc.runtime.distribution import whole_number
from rnagc.runtime.engine.engine import Codes
from rnagc.runtime.engine.evidence import NO_EVIDENCE, Evidence
from rnagc.runtime.evidence import soft
from rnagc.runtime.evidence.constraints import Constraint
from rnagc.runtime.evidence.probing import (
    Method,
    Reactivities,
    Reagent,
    add_probing,
    method_of,
    reactivities_of,
)
from rnagc.runtime.parameters.values import Parameters


class Options(TypedDict, total=False):
    """None is the same as leaving a keyword out."""

    constraint: str | None
    """In ViennaRNA's notation, `.x|<>()`. Every mark is enforced."""
    unpaired_scores: ArrayLike | None
    paired_scores: ArrayLike | None
    pair_scores: soft.PairScores | None
    """In the model's unit: added for each unpaired residue, each paired one, and each pair."""
    shape: Reactivities | None
    dms: Reactivities | None
    """A reactivity for each residue, NaN or -999 where there is none; or the path of a file."""
    shape_method: Method | None
    dms_method: Method | None
    """A Deigan or a Likelihood; or "deigan" (the default), "learned", or a Likelihood's file."""
    max_span: int | None
    """The most residues that a pair may cover, its own two included."""


class Given(NamedTuple):
    """Checked options."""

    soft: Evidence = NO_EVIDENCE
    """All but the constraint."""
    constraint: Constraint | None = None
    pair_order: NDArray[np.intp] | None = None
    """Where each of the listed pairs stood in the caller's list."""

    @property
    def evidence(self) -> Evidence:
        return self.soft if self.constraint is None else self.constraint.imposed_on(self.soft)


def gather(options: Options, sequence: str, codes: Codes, parameters: Parameters) -> Given:
    if not options:
        return Given()
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    evidence, order, n = NO_EVIDENCE, None, len(codes)
    if (span := options.get("max_span")) is not None:
        evidence = Evidence(max_span=whole_number("max_span", span, 1))
    if (scores := options.get("unpaired_scores")) is not None:
        evidence = evidence.plus(soft.residue_weights("unpaired_scores", scores, n, parameters))
    if (scores := options.get("paired_scores")) is not None:
        weights = soft.residue_weights("paired_scores", scores, n, parameters)
        evidence = evidence.plus(opening=weights, closing=weights)
    if (pair_scores := options.get("pair_scores")) is not None:
        pairs = soft.pair_weights(pair_scores, n, parameters)
        if isinstance(pairs, soft.ListedPairs):
            evidence, order = evidence._replace(pairs=pairs.pairs), pairs.order
        else:
            evidence = evidence._replace(pair_matrix=pairs)
    probes: tuple[tuple[Reagent, Reactivities | None, Method | None], ...] = (
        ("shape", options.get("shape"), options.get("shape_method")),
        ("dms", options.get("dms"), options.get("dms_method")),
    )
    for reagent, given, method in probes:
        if given is not None:
            values, scorer = reactivities_of(reagent, given, sequence), method_of(method, reagent)
            evidence = add_probing(evidence, reagent, values, scorer, codes, parameters)
        elif method is not None:
            raise Error(f"{reagent}_method needs reactivities: give {reagent} too")
    text = options.get("constraint")
    return Given(evidence, None if text is None else Constraint.parse(text, n), order)
