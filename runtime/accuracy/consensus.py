"""The two ways to score consensus structures (Hamada, Sato and Asai 2011)."""

from collections.abc import Sequence

from rnagc.dsl.errors import Error
from rnagc.runtime.accuracy.matching import match
from rnagc.runtime.accuracy.report import Report, evaluate
from rnagc.runtime.formats import Alignment, Record


def row_structures(
    alignment: Alignment, prediction: str, reference: Alignment
) -> tuple[list[Record], list[str]]:
    """Process 2's input: the rows with their reference structures, and the prediction on each.

    `reference` holds the same sequences, in any order and aligned in any way.
    """
    rows = [row for row in alignment.with_structure(prediction).records() if row.sequence]
    known = match(rows, reference.records(), "reference")
    return (
        [row._replace(structure=structure) for row, structure in zip(rows, known, strict=True)],
        [row.structure or "" for row in rows],
    )


def evaluate_consensus(
    alignments: Sequence[Alignment],
    predictions: Sequence[str],
    references: Sequence[Alignment] | None = None,
    *,
    pseudoknots: bool = False,
    resamples: int = 1000,
    seed: int = 0,
) -> Report:
    """Two reports of `evaluate`: "columns" (process 1) and "rows" (process 2).

    The references are the alignments themselves unless given. "columns" is None if any of them
    is aligned differently or has no consensus structure. The bootstrap draws whole alignments.
    """
    references = alignments if references is None else references
    if not len(alignments) == len(predictions) == len(references):
        given = f"{len(predictions)} predictions and {len(references)} references"
        raise Error(f"{given} for {len(alignments)} alignments")
    known: list[Record] = []
    predicted: list[str] = []
    groups: list[int] = []
    for index, case in enumerate(zip(alignments, predictions, references, strict=True)):
        rows, structures = row_structures(*case)
        known += rows
        predicted += structures
        groups += [index] * len(rows)

    def report(
        truth: Sequence[Record], guesses: Sequence[str], groups: Sequence[int] | None = None
    ) -> Report:
        return evaluate(
            truth, guesses, pseudoknots=pseudoknots, resamples=resamples, seed=seed, groups=groups
        )

    on_rows, on_columns = report(known, predicted, groups), None
    if all(map(_comparable, alignments, references)):
        on_columns = report([reference.consensus() for reference in references], predictions)
    return {"alignments": len(alignments), "columns": on_columns, "rows": on_rows}


def _comparable(alignment: Alignment, reference: Alignment) -> bool:
    """Whether the reference has a consensus on the alignment's own columns."""
    ours, theirs = ({row.tobytes() for row in a.codes()} for a in (alignment, reference))
    return reference.structure is not None and ours <= theirs
