"""`rnagc alitrain`."""

import click

from rnagc.cli import common
from rnagc.runtime.consensus.training import train_consensus


@click.command()
@common.inputs_argument
@click.option("-o", "--output", type=click.Path(readable=False), metavar="FILE", required=True)
def command(inputs: tuple[str, ...], output: str) -> None:
    """Learn substitution rates and scores from alignments.

    INPUT is a Stockholm file whose alignments have an SS_cons line, or a folder of them. The
    result is for alifold --values.

    \b
    Example:
      rnagc alitrain seeds/ -o mine.json
      rnagc alifold family.sto --values mine.json
    """
    train_consensus(inputs).save(output)
