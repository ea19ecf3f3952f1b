"""`rnagc measure`."""

from typing import TextIO

import click

from rnagc.cli import common
from rnagc.cli.batch import Batch
from rnagc.runtime import summary
from rnagc.runtime.distribution import MOST_STRUCTURES, Gamma
from rnagc.runtime.formats import Record
from rnagc.runtime.model import Model


@click.command()
@common.model_options
@common.decoder_option
@common.gamma_option
@click.option("--given", is_flag=True, help="Measure the input's structures, not predictions.")
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.95,
    show_default=True,
    metavar="P",
    help="The share of the ensemble that lies within the credibility limit.",
)
@click.option(
    "--samples",
    type=click.IntRange(1, MOST_STRUCTURES),
    default=1000,
    show_default=True,
    metavar="N",
    help="Structures drawn to estimate the credibility limit.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, metavar="N")
@common.evidence_options
@common.json_option
@common.batch_options
def command(
    model: Model,
    decoder: str | None,
    gamma: Gamma | None,
    given: bool,
    level: float,
    samples: int,
    seed: int,
    evidence: common.EvidenceOptions,
    as_json: bool,
    batch: Batch,
) -> None:
    """Say how far to trust each prediction.

    Writes a tab-separated row, or with --json an object, for each sequence: the ensemble's entropy
    and diversity, and the structure's probability, ensemble defect, pseudo-expected accuracy and
    credibility limit.

    \b
    Examples:
      rnagc measure rnas.fa --gamma auto
      rnagc measure structures.dbn --given --json
    """
    if given and (decoder or gamma or evidence.reads_constraints):
        raise click.UsageError("--given cannot go with --decoder, --gamma or -C")

    def write(stream: TextIO, record: Record) -> None:
        if given and record.structure is None:
            raise record.error("there is no structure to measure")
        ensemble = model.ensemble(record.sequence, **evidence.of(record, model))
        structure = record.structure if given else ensemble.decode(decoder, gamma).structure
        found = summary.summarise(record.label, ensemble, structure or "", level, samples, seed)
        stream.write(found.as_json() if as_json else found.as_row())

    batch.run(write, "" if as_json else summary.HEADER, evidence)
