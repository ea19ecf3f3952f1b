"""`rnagc fold`."""

import math
from typing import TextIO

import click

from rnagc.cli import common
from rnagc.cli.batch import Batch
from rnagc.runtime.distribution import Gamma, settle_decoder
from rnagc.runtime.formats import Record, write_record
from rnagc.runtime.model import Model


@click.command()
@common.model_options
@common.decoder_option
@common.gamma_option
@common.evidence_options
@common.format_option
@common.batch_options
def command(
    model: Model,
    decoder: str | None,
    gamma: Gamma | None,
    evidence: common.EvidenceOptions,
    format: str,
    batch: Batch,
) -> None:
    """Predict a structure for each sequence.

    INPUT is a file in any common RNA format, a folder of them, or - for standard input. Scores are
    in the model's unit, which `rnagc models` lists: a log weight for the default model, and
    kcal/mol for a thermodynamic one such as turner2004.

    \b
    Examples:
      rnagc fold rnas.fa
      echo GGGGAAAACCCC | rnagc fold
      rnagc fold rnas.fa --decoder mea --gamma 2 -o rnas.ct
      rnagc fold rna.fa --gamma auto --shape rna.shape
      rnagc fold genome.fa.gz -m turner2004 --temperature 25 --max-span 200
    """
    unit = model.unit
    settle_decoder((model.decoder, model.gamma), decoder, gamma)  # fails once, not per record

    def write(stream: TextIO, record: Record) -> None:
        found = model.fold(record.sequence, decoder, gamma, **evidence.of(record, model))
        # Readers of RNAfold's output expect a score, even where the grammar has none to give.
        score = math.nan if found.score is None and format == "vienna" else found.score
        write_record(stream, format, record, found.structure, score, unit)

    batch.run(write, evidence=evidence)
