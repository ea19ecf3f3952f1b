"""`rnagc convert`."""

import click

from rnagc.cli import common
from rnagc.runtime.conversion.schemes import DEFAULT_MEAN_LENGTH, TARGETS, convert, describe
from rnagc.runtime.model import Model


@click.command()
@common.named_model_options
@click.option("--to", type=click.Choice(TARGETS), required=True, help="A scheme or a tool's file.")
@click.option(
    "--mean-length",
    type=click.FloatRange(0, min_open=True),
    metavar="N",
    help="Of the sequences that the probabilities generate.  "
    f"[default: a probabilistic model's own, else {DEFAULT_MEAN_LENGTH:g}]",
)
@click.option(
    "--keep-ties",
    is_flag=True,
    help="Fit probabilities to the same architecture, and report the error. This is not exact.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(readable=False),
    metavar="FILE",
    required=True,
    help="Write here, gzipped if the name ends in .gz.",
)
def command(model: Model, to: str, mean_length: float | None, keep_ties: bool, output: str) -> None:
    """Convert a model to another scheme, or to another tool's file.

    The probability of each structure, given its sequence, stays the same. A ViennaRNA file rounds
    energies to 0.01 kcal/mol.

    \b
    Examples:
      rnagc convert turner2004 --to probabilistic --mean-length 80 -o turner.json
      rnagc convert trained.json --to thermodynamic -o energies.json
      rnagc convert andronescu2007 --to vienna -o andronescu.par
    """
    result = convert(model, to, output, mean_length=mean_length, keep_ties=keep_ties)
    if note := describe(result):
        click.echo(f"rnagc: {note}", err=True)
