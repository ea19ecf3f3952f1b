"""Reactivities scored by a likelihood ratio (Eddy 2014) that is learned from known structures."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rnagc.dsl.errors import Error
from rnagc.runtime.engine.engine import Codes
from rnagc.runtime.engine.evidence import Evidence, Floats
from rnagc.runtime.evidence.probing import Reactivities, Reagent, reactivities_of, rounded
from rnagc.runtime.formats.streams import StrPath, label, open_input, open_output
from rnagc.runtime.impossible import fitting_partners
from rnagc.runtime.parameters.values import Parameters
from rnagc.runtime.sequence import encode

SHIPPED = Path(__file__).with_name("shape.json")
_FORMAT, _VERSION = "rnagc probing likelihood", 1
_BASES = "ACGUN"
_BINS = 10
_PRIOR = 50.0
"""Each base's histogram starts with this many residues, spread as those of all bases are."""
_FEWEST = 20
_LARGEST_FILE = 1 << 20


class Likelihood(NamedTuple):
    """ln P(reactivity | unpaired) / P(reactivity | paired), linear between knots, flat beyond."""

    knots: Floats
    """Reactivities, ascending."""
    log_ratios: Floats
    """A row for each of A, C, G, U and N, and a column for each knot."""
    credit: str = ""

    @classmethod
    def fit(cls, examples: Iterable[tuple[str, str, Reactivities]], credit: str = "") -> Likelihood:
        """Learn from (sequence, structure, reactivities). Pseudoknots count as paired."""
        columns = [np.zeros((3, 0))]
        for sequence, structure, given in examples:
            is_paired = fitting_partners(structure, len(sequence)) >= 0
            values = reactivities_of("reactivities", given, sequence)
            columns.append(np.array([encode(sequence), is_paired, values])[:, ~np.isnan(values)])
        bases, paired, values = np.hstack(columns)
        if min(paired.sum(), len(paired) - paired.sum()) < _FEWEST:
            raise Error(
                f"fitting needs reactivities of {_FEWEST} paired and unpaired residues each"
            )
        # Bins hold equal shares of the data; tied values can merge some.
        edges = np.quantile(values, np.arange(1, _BINS) / _BINS)
        used, bins = np.unique(edges.searchsorted(values), return_inverse=True)
        counts = np.zeros((2, len(_BASES), len(used)))
        np.add.at(counts, (paired.astype(int), bases.astype(int), bins), 1)
        pooled = _shares(counts.sum(axis=1, keepdims=True) + 1)
        if_unpaired, if_paired = np.log(_shares(counts + _PRIOR * pooled))
        # A base that the data never measured, as DMS does not G and U, is given no say.
        log_ratios = np.where(counts.sum(axis=(0, 2))[:, None], if_unpaired - if_paired, 0.0)
        knots = np.array([np.median(values[bins == k]) for k in range(len(used))])
        return cls(knots, log_ratios, credit)

    @classmethod
    def load(cls, path: StrPath) -> Likelihood:
        with open_input(path) as stream:
            text = stream.read(_LARGEST_FILE)
        try:
            data = json.loads(text)
            if data["format"] != _FORMAT:
                raise ValueError(f"its format is {data['format']!r}")
            if data["version"] != _VERSION:
                raise Error(f"{label(path)}: version {data['version']!r} needs a newer rnagc")
            knots = np.array(data["knots"], np.float64)
            ratios = np.array([data["log_ratios"][base] for base in _BASES], np.float64)
            if knots.ndim != 1 or not knots.size or ratios.shape != (len(_BASES), knots.size):
                raise ValueError("each base needs one ratio for each knot")
            if not np.isfinite([knots, *ratios]).all() or (np.diff(knots) <= 0).any():
                raise ValueError("the numbers must be finite, and the knots must rise")
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise Error(f"{label(path)}: not a probing likelihood: {cause}") from None
        return cls(knots, ratios, str(data.get("credit", "")))

    def save(self, path: StrPath | None) -> None:
        """Write a JSON file; None stands for standard output."""
        ratios = dict(zip(_BASES, self.log_ratios.round(4).tolist(), strict=True))
        head = {"format": _FORMAT, "version": _VERSION, "credit": self.credit}
        data = head | {"knots": self.knots.tolist(), "log_ratios": ratios}
        with open_output(path) as stream:
            stream.write(json.dumps(data, indent=1) + "\n")

    def add(
        self, evidence: Evidence, reactivities: Floats, codes: Codes, parameters: Parameters
    ) -> Evidence:
        curves = [np.interp(reactivities, self.knots, row) for row in self.log_ratios]
        weights = np.where(np.isnan(reactivities), 0.0, np.choose(codes, curves))
        return evidence.plus(unpaired=rounded(weights, parameters))


@cache
def shipped(reagent: Reagent) -> Likelihood:
    if reagent != "shape":
        raise Error("no learned DMS values come with rnagc; fit some with `rnagc calibrate`")
    return Likelihood.load(SHIPPED)


def _shares(counts: Floats) -> Floats:
    shares: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return shares
