"""`rnagc show`."""

import click

from rnagc.cli import common
from rnagc.runtime.formats import open_output
from rnagc.runtime.model import Model


@click.command()
@common.named_model_options
@click.argument("tables", metavar="[TABLE]...", nargs=-1)
@click.option("--source", is_flag=True, help="Show the architecture's text instead.")
@common.output_option
def command(model: Model, tables: tuple[str, ...], source: bool, output: str | None) -> None:
    """Show a model's tables, with labels, in the unit of its scheme.

    \b
    Examples:
      rnagc show turner2004 stack hairpin
      rnagc show turner2004 stack -T 25
      rnagc show converted.json --source
    """
    if source and tables:
        raise click.UsageError("--source shows no tables")
    text = model.grammar.source.files[0][1] if source else model.show(*tables)
    with open_output(output) as stream:
        stream.write(text)
