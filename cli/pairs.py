"""`rnagc pairs`."""

from typing import TextIO

import click

from rnagc.cli import common
from rnagc.cli.batch import Batch
from rnagc.runtime import tables
from rnagc.runtime.formats import Record
from rnagc.runtime.model import Model


@click.command()
@common.model_options
@click.option(
    "--table",
    type=click.Choice(tuple(tables.HEADERS)),
    default="pairs",
    show_default=True,
    help="A row for each pair, each residue or each sequence.",
)
@click.option(
    "--cutoff",
    type=click.FloatRange(0, 1),
    default=tables.CUTOFF,
    show_default=True,
    metavar="P",
    help="List the pairs whose probability is above this.",
)
@common.evidence_options
@common.batch_options
def command(
    model: Model, table: str, cutoff: float, evidence: common.EvidenceOptions, batch: Batch
) -> None:
    """Write pair probabilities as a tab-separated table.

    Positions count from 1. `--table residues` gives the probability that each residue is unpaired.
    `--table ensembles` gives ln Z, also in the model's unit: for energies, the ensemble's energy.

    \b
    Examples:
      rnagc pairs rnas.fa --cutoff 0.01 -o pairs.tsv
      rnagc pairs rnas.fa --table ensembles
      rnagc pairs genome.fa --table residues --max-span 200
    """

    def write(stream: TextIO, record: Record) -> None:
        ensemble = model.ensemble(record.sequence, **evidence.of(record, model))
        stream.write(tables.rows(table, record, ensemble, cutoff))

    batch.run(write, tables.HEADERS[table], evidence)
