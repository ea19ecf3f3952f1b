"""Accuracy over a set of RNAs, as plain data that `json.dumps` accepts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rnagc.dsl.errors import Error
from rnagc.runtime.accuracy.counting import (
    COUNTS,
    MEASURES,
    Counts,
    Packed,
    Structure,
    compare,
    measure,
    pack,
)
from rnagc.runtime.accuracy.provenance import overlap
from rnagc.runtime.formats import Record

Report = dict[str, Any]

GAMMAS = tuple(2 ** (step / 2) for step in range(-10, 21))  # the sweep of Rivas et al. 2012
CONFIDENCE = 0.95


def evaluate(
    references: Sequence[Record],
    predictions: Sequence[Structure] | Mapping[float, Sequence[Structure]],
    *,
    pseudoknots: bool = False,
    resamples: int = 1000,
    seed: int = 0,
    groups: Sequence[int] | None = None,
    training: str | None = None,
    details: bool = False,
) -> Report:
    """Score predictions, one for each reference and in the same order.

    Given a mapping from gamma to predictions, the report has the sweep, and its other figures are
    those of the gamma with the best pooled F. The bootstrap draws sequences, or whole `groups`.
    `training` is a fingerprint of training sequences. `details` adds a row for each sequence.
    """
    truth = _pack_references(references, pseudoknots)
    report: Report = {"sequences": len(references), "pseudoknots": pseudoknots}
    if isinstance(predictions, Mapping):
        if not predictions:
            raise Error("the sweep has no gammas")
        report["sweep"] = [
            {"gamma": gamma, **_pooled(compare(truth, pack(predictions[gamma], pseudoknots)))}
            for gamma in sorted(predictions)
        ]
        report["gamma"] = max(report["sweep"], key=lambda row: row["f"])["gamma"]
        predictions = predictions[report["gamma"]]
    predicted = pack(predictions, pseudoknots)
    exact, slipped = compare(truth, predicted), compare(truth, predicted, slip=True)

    for metric, counts in (("exact", exact), ("slip", slipped)):
        report[metric] = _summary(counts)
        if resamples:
            for average, bounds in bootstrap(counts, resamples, seed, groups).items():
                report[metric][average]["interval"] = _named(MEASURES, bounds.T)
    if resamples:
        report["bootstrap"] = {"resamples": resamples, "seed": seed, "confidence": CONFIDENCE}

    members: dict[str | None, list[int]] = {}
    for index, record in enumerate(references):
        members.setdefault(record.family, []).append(index)
    if any(members):
        report["families"] = {
            family or "(none)": {
                "sequences": len(rows),
                "exact": _summary(exact[rows]),
                "slip": _summary(slipped[rows]),
            }
            for family, rows in sorted(members.items(), key=lambda item: item[0] or "")
        }
    if training is not None:
        seen = overlap(training, [record.sequence for record in references])
        unseen = None if seen.all() else _summary(exact[~seen])
        report["overlap"] = {"sequences": int(seen.sum()), "unseen": unseen}
    if details:
        report["records"] = [
            {"name": record.name, "length": len(record.sequence)}
            | _named(COUNTS, counts)
            | _named(MEASURES, values)
            for record, counts, values in zip(references, exact, measure(exact), strict=True)
        ]
    return report


def bootstrap(
    counts: Counts, resamples: int = 1000, seed: int = 0, groups: Sequence[int] | None = None
) -> dict[str, NDArray[np.float64]]:
    """Percentile intervals, (low, high) by MEASURES, for the pooled and per-sequence figures."""
    # All three parts are sums over sequences, so a resample is one weighted sum.
    terms = np.hstack([counts, measure(counts), np.ones((len(counts), 1))])
    if groups is not None:
        labels = np.unique(groups, return_inverse=True)[1]
        terms = np.stack([np.bincount(labels, column) for column in terms.T], axis=-1)
    size, random = len(terms), np.random.default_rng(seed)
    draws = (
        np.bincount(random.integers(size, size=size), minlength=size) for _ in range(resamples)
    )
    sums = np.array([weights @ terms for weights in draws])
    tails = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    return {
        "pooled": np.quantile(measure(sums[:, : len(COUNTS)]), tails, axis=0),
        "per_sequence": np.quantile(sums[:, len(COUNTS) : -1] / sums[:, -1:], tails, axis=0),
    }


def _pack_references(references: Sequence[Record], pseudoknots: bool) -> Packed:
    if not references:
        raise Error("there are no references to score against")
    structures = []
    for record in references:
        if record.structure is None:
            raise record.error("there is no reference structure to score against")
        structures.append(record.structure)
    return pack(structures, pseudoknots)


def _summary(counts: Counts) -> Report:
    return {"pooled": _pooled(counts), "per_sequence": _named(MEASURES, measure(counts).mean(0))}


def _pooled(counts: Counts) -> Report:
    total = counts.sum(0)
    return _named(COUNTS, total) | _named(MEASURES, measure(total))


def _named(names: Sequence[str], values: NDArray[Any]) -> Report:
    return dict(zip(names, values.tolist(), strict=True))
