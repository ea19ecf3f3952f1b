"""`rnagc score`."""

from typing import TextIO

import click

from rnagc.cli import common
from rnagc.cli.batch import Batch
from rnagc.runtime.formats import Record, write_record
from rnagc.runtime.model import Model


@click.command()
@common.model_options
@common.evidence_options
@common.format_option
@common.batch_options
def command(model: Model, evidence: common.EvidenceOptions, format: str, batch: Batch) -> None:
    """Score given structures.

    INPUT holds sequences with structures: dot-bracket, CT, bpseq, Stockholm or JSON Lines. Scores
    are log weights under the default model, and kcal/mol under one such as turner2004. For a
    structure that the model cannot derive, the error names the loop at fault.

    \b
    Examples:
      rnagc score structures.dbn
      rnagc fold rnas.fa -m turner2004 | rnagc score -m andronescu2007
    """
    if evidence.reads_constraints:
        raise click.UsageError("the line under each sequence is its structure; use --constraint")
    unit = model.unit

    def write(stream: TextIO, record: Record) -> None:
        if record.structure is None:
            raise record.error("there is no structure to score")
        score = model.score(record.sequence, record.structure, **evidence.of(record, model))
        write_record(stream, format, record, None, score, unit)

    batch.run(write, evidence=evidence)
