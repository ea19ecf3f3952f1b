"""A method's accuracy on alignments of known structure."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rnagc.runtime.accuracy import Report, evaluate_consensus
from rnagc.runtime.batch import ordered_map
from rnagc.runtime.consensus.estimator import alifold
from rnagc.runtime.consensus.methods import Method
from rnagc.runtime.distribution import Gamma
from rnagc.runtime.formats import Alignment, read_alignments
from rnagc.runtime.formats.streams import StrPath

if TYPE_CHECKING:
    from concurrent.futures import Executor

Alignments = StrPath | Iterable[StrPath | Alignment]


def alignments_of(data: Alignments) -> list[Alignment]:
    """Those of a file or a folder, or of several, which may also be given as they are."""
    if isinstance(data, str | os.PathLike | Alignment):
        data = [data]
    return [
        alignment
        for item in data
        for alignment in ([item] if isinstance(item, Alignment) else read_alignments(item))
    ]


def evaluate_alignments(
    data: Alignments,
    method: Method | str | None = None,
    decoder: str | None = None,
    gamma: Gamma | None = None,
    *,
    references: Alignments | None = None,
    pseudoknots: bool = False,
    resamples: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    **settings: Any,
) -> Report:
    """Score consensus structures on columns (process 1) and on rows (process 2).

    `references` hold the same sequences as `data`, in the same order of alignments, with their
    structures. `settings` are keywords of `alifold`.
    """
    alignments = alignments_of(data)
    known = alignments if references is None else alignments_of(references)

    def score(predictions: list[str], resamples: int) -> Report:
        return evaluate_consensus(
            alignments, predictions, known, pseudoknots=pseudoknots, resamples=resamples, seed=seed
        )

    def predict(alignment: Alignment) -> str:
        return alifold(alignment, method, decoder, gamma, **settings).structure

    score(["." * a.columns for a in alignments], 0)  # faulty references show before the long part
    return score(list(ordered_map(predict, alignments, work, threads, executor)), resamples)


def work(alignment: Alignment) -> int:
    """The length of a sequence that takes about as long to fold."""
    return 4 * alignment.columns
