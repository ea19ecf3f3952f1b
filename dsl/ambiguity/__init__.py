"""Proves that a grammar derives each structure at most once, and finds those it cannot derive.

skeleton    grammar -> rules without scores -> rules without conditions (with `linear`)
automaton   rules -> an automaton over unpaired residues and whole helices, a path per derivation
search      automaton -> a shortest structure for each vector of path counts
chart       a structure -> its derivations under the real rules
proof       the verdicts: search, confirm, refine
"""

from rnagc.dsl.ambiguity.chart import Derivation, Step
from rnagc.dsl.ambiguity.proof import (
    AmbiguityError,
    Finding,
    Verdict,
    find_missing,
    missing,
    prove,
    require_unambiguous,
)

__all__ = [
    "AmbiguityError",
    "Derivation",
    "Finding",
    "Step",
    "Verdict",
    "find_missing",
    "missing",
    "prove",
    "require_unambiguous",
]
