"""`rnagc emit`."""

import json

import click

from rnagc.cli import common
from rnagc.runtime.emission.generation import distribution
from rnagc.runtime.formats import open_output, write_record
from rnagc.runtime.loading import load


@click.command()
@click.argument("name", metavar="[MODEL]", required=False, shell_complete=common.complete_model)
@click.option("-m", "--model", metavar="MODEL", help="The model, as other commands take it.")
@click.option("-n", "--count", type=click.IntRange(0), default=10, show_default=True)
@click.option("--seed", type=click.IntRange(0), help="[default: a new one each time]")
@click.option("--min-length", type=click.IntRange(1), help="Draw shorter ones again.  [default: 1]")
@click.option("--max-length", type=click.IntRange(1), help="Draw longer ones again.")
@click.option(
    "--expected",
    is_flag=True,
    help="Write the expected length and numbers of pairs and helices instead, as JSON.",
)
@common.format_option
@common.output_option
def command(
    name: str | None,
    model: str | None,
    count: int,
    seed: int | None,
    min_length: int | None,
    max_length: int | None,
    expected: bool,
    format: str,
    output: str | None,
) -> None:
    """Generate sequences with structures from a probabilistic model.

    No sequence file can hold an empty sequence, so those are drawn again. --expected counts them.

    \b
    Examples:
      rnagc emit g6 -n 1000 --seed 1 -o emitted.dbn
      rnagc emit g6 --expected
      rnagc convert turner2004 --to probabilistic -o turner.json && rnagc emit turner.json
    """
    if (name is None) == (model is None):
        raise click.UsageError("name one model")
    if expected and (min_length or max_length):
        raise click.UsageError("--expected covers every length")
    generated = distribution(load(name or model))
    with open_output(output) as stream:
        if expected:
            stream.write(json.dumps(generated.summary(), indent=1) + "\n")
            return
        for record in generated.emit(count, seed, min_length or 1, max_length):
            write_record(stream, format, record)
