"""`rnagc subopt`."""

from typing import TextIO

import click

from rnagc.cli import common
from rnagc.cli.batch import Batch
from rnagc.runtime.distribution import MOST_STRUCTURES
from rnagc.runtime.formats import Record, write_record
from rnagc.runtime.model import Model


@click.command()
@common.model_options
@click.option(
    "-k", "-n", "--count", type=click.IntRange(1, MOST_STRUCTURES), metavar="K", help="The K best."
)
@click.option(
    "-e",
    "--band",
    type=click.FloatRange(0),
    metavar="DELTA",
    help="Those within DELTA of the best score, in the model's unit.",
)
@common.evidence_options
@common.format_option
@common.batch_options
def command(
    model: Model,
    count: int | None,
    band: float | None,
    evidence: common.EvidenceOptions,
    format: str,
    batch: Batch,
) -> None:
    """List the best structures, in order.

    Give --count, --band or both. Without --count, a band of over 100,000 structures is refused.

    \b
    Examples:
      rnagc subopt rnas.fa -k 20
      rnagc subopt rnas.fa --band 1.5 --format jsonl
    """
    if count is None and band is None:
        raise click.UsageError("give --count, --band or both")
    unit = model.unit

    def write(stream: TextIO, record: Record) -> None:
        ensemble = model.ensemble(record.sequence, **evidence.of(record, model))
        for structure, score in ensemble.suboptimal(count, band):
            write_record(stream, format, record, structure, score, unit)

    batch.run(write, evidence=evidence)
