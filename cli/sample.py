"""`rnagc sample`."""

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
    "-n",
    "--count",
    type=click.IntRange(1, MOST_STRUCTURES),
    default=10,
    show_default=True,
    metavar="N",
    help="Structures for each sequence.",
)
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Makes the draw repeatable.")
@common.evidence_options
@common.format_option
@common.batch_options
def command(
    model: Model,
    count: int,
    seed: int | None,
    evidence: common.EvidenceOptions,
    format: str,
    batch: Batch,
) -> None:
    """Draw structures at random, each with its probability.

    Each structure is written as a record of its own, so other commands can read the output.

    \b
    Examples:
      rnagc sample rnas.fa -n 1000 --seed 1 --format jsonl -o samples.jsonl
      echo GGGGAAAACCCC | rnagc sample - --constraint 'x...........'
    """
    unit = model.unit

    def write(stream: TextIO, record: Record) -> None:
        ensemble = model.ensemble(record.sequence, **evidence.of(record, model))
        for structure, score in ensemble.sample(count, seed):
            write_record(stream, format, record, structure, score, unit)

    batch.run(write, evidence=evidence)
