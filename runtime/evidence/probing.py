"""Chemical probing: from SHAPE and DMS reactivities to log weights."""

from __future__ import annotations

import math
import os
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rnagc.dsl.errors import Error
from rnagc.runtime.engine.engine import Codes
from rnagc.runtime.engine.evidence import Evidence, Floats
from rnagc.runtime.evidence.soft import numbers
from rnagc.runtime.formats.probing import MISSING_BELOW, read_reactivities
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.parameters.values import Parameters

if TYPE_CHECKING:
    from rnagc.runtime.evidence.likelihood import Likelihood

Reagent = Literal["shape", "dms"]
Reactivities: TypeAlias = ArrayLike | StrPath
Method: TypeAlias = "Deigan | Likelihood | StrPath"


class Deigan(NamedTuple):
    """Deigan et al. 2009: slope ln(1 + reactivity) + intercept kcal/mol, per residue of a stack."""

    slope: float = 1.8
    intercept: float = -0.6

    def add(
        self, evidence: Evidence, reactivities: Floats, codes: Codes, parameters: Parameters
    ) -> Evidence:
        if not math.isfinite(self.slope + self.intercept):
            raise Error(f"Deigan's slope and intercept must be finite, not {tuple(self)}")
        # As in ViennaRNA, a negative reactivity counts as a missing one.
        energies = self.slope * np.log1p(np.fmax(reactivities, 0)) + self.intercept
        weights = energies * ((reactivities >= 0) / -parameters.rt)
        return evidence.plus(stacked=rounded(weights, parameters))


def rounded(weights: Floats, parameters: Parameters) -> Floats:
    """In the model's whole steps, which keeps its scores exact and its folds on the fast kernel."""
    step = parameters.quantum
    return weights if step is None else np.rint(weights / step) * step


def method_of(method: Method | None, reagent: Reagent) -> Deigan | Likelihood:
    """The method that "deigan", "learned" or the path of a saved Likelihood stands for."""
    if isinstance(method, Deigan):
        return method
    if method is None or method == "deigan":
        return Deigan()
    from rnagc.runtime.evidence.likelihood import Likelihood, shipped

    if isinstance(method, Likelihood):
        return method
    if method == "learned":
        return shipped(reagent)
    if isinstance(method, str | os.PathLike) and os.path.exists(method):
        return Likelihood.load(method)
    raise Error(f"the {reagent} method {method!r} is neither 'deigan', 'learned' nor a file")


def reactivities_of(name: str, given: Reactivities, sequence: str) -> Floats:
    """A value for each residue, NaN where it is missing."""
    if isinstance(given, str | os.PathLike):
        return read_reactivities(given, sequence)
    values = numbers(name, given, (len(sequence),))
    values[values < MISSING_BELOW] = np.nan
    if np.inf in values:
        raise Error(f"{name} is infinite at position {np.nanargmax(values) + 1}")
    return values


def add_probing(
    evidence: Evidence,
    reagent: Reagent,
    reactivities: Floats,
    method: Deigan | Likelihood,
    codes: Codes,
    parameters: Parameters,
) -> Evidence:
    if reagent == "dms" and isinstance(method, Deigan):
        # DMS leaves G and U alone whether they pair or not, so their low values say nothing.
        reactivities = np.where(codes <= 1, reactivities, np.nan)
    return method.add(evidence, reactivities, codes, parameters)
