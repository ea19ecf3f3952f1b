"""A method is a mixture of distributions and a gain (Hamada, Sato and Asai 2011)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rnagc.dsl.errors import Error
from rnagc.runtime.consensus.components import Averaged, Component, EachRow, Phylogenetic, as_model
from rnagc.runtime.consensus.covariation import Covariation
from rnagc.runtime.consensus.stacking import Stacked
from rnagc.runtime.distribution import Gamma
from rnagc.runtime.formats.streams import StrPath
from rnagc.runtime.loading import DEFAULT_ENERGIES, DEFAULT_MODEL
from rnagc.runtime.model import Model

DEFAULT_METHOD = "mixture"


class Method(NamedTuple):
    components: Sequence[tuple[float, Component]]
    """Each with its weight. Only the ratios of the weights matter."""
    decoder: str = "centroid"
    gamma: Gamma = "auto"
    weighting: float = 0.0
    """The power of the position-based weights of rows: at 0 all rows count alike."""
    alone: Model | StrPath | None = None
    """If the rows are all the same, this model folds them as one sequence, with its own decoder."""


def single_sequence(model: Model | StrPath) -> Method:
    model = as_model(model)
    part = Averaged(model) if model.decoder == "best" else EachRow(model)
    return Method([(1, part)], model.decoder, model.gamma)


def named_methods(model: Model | StrPath | None = None) -> dict[str, Method]:
    """The published methods, with `model` in place of Turner 2004, or in Pfold of g6."""
    energies = model or DEFAULT_ENERGIES
    # Without the gappiest columns, loops are about as long as they are in the rows.
    averaged, rows = Averaged(energies, gaps=0.6), EachRow(energies)
    pfold = Phylogenetic()
    return {
        "rnaalifold": Method([(1, averaged)], "best"),
        "rnaalipffold-centroid": Method([(1, averaged)]),
        "pfold": Method([(1, Phylogenetic(model))], "mea", 1.0),
        "pfold-centroid": Method([(1, Phylogenetic(model))]),
        "petfold": Method(
            [(1, pfold), (1, EachRow(energies, pfold.gaps, guide=pfold))], "mea", 2.5
        ),
        "mccaskill-mea": Method([(1, rows)], "mea"),
        "centroidalifold-old": Method([(1, rows)]),
        "centroidalifold": Method([(1, averaged), (1, rows)]),
    }


def opinions(model: Model | StrPath = DEFAULT_MODEL) -> tuple[Component, ...]:
    """What the default's network reads. After a change, train it with consensus_fit.py."""
    scores = Averaged(model, Covariation(0.2, 0.4, True, None), gaps=0.5)
    evolution = Phylogenetic(gaps=0.5, strength=0.6)
    rows = EachRow(model, most_rows=64, hints=(scores, evolution))
    return scores, evolution, Phylogenetic(gaps=0.5), rows


MIXTURE = Method([(1, Stacked(opinions()))], gamma=2.0, alone=DEFAULT_MODEL)
METHODS = (DEFAULT_METHOD, *named_methods())


def find_method(method: Method | str | None, model: Model | StrPath | None = None) -> Method:
    """A model alone asks for CentroidAlifold, since the default's models are fixed."""
    if method is None:
        method = DEFAULT_METHOD if model is None else "centroidalifold"
    if isinstance(method, str) and method != DEFAULT_METHOD:
        if method not in METHODS:
            raise Error(f"unknown method {method!r}: choose from {', '.join(METHODS)}")
        return named_methods(model)[method]
    if model is not None:
        raise Error("a mixture has models of its own: name another method, or no model")
    return MIXTURE if isinstance(method, str) else method
