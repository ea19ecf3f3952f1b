"""`rnagc check`."""

import json

import click

from rnagc.cli import common
from rnagc.runtime.loading import Constants


@click.command()
@common.architecture_argument
@common.constants_option
@common.json_option
def command(architecture: str, constants: Constants, as_json: bool) -> None:
    """Prove an architecture unambiguous, and report on it.

    ARCH is a built-in name, a .rnag file or a model. The report gives a shortest structure with two
    derivations and a shortest one with none, the cost of folding, and the free parameters. The exit
    status is 1 for a mistake in the file, or for ambiguity that the file does not declare.

    \b
    Examples:
      rnagc check mine.rnag
      rnagc check g6 --set pairs=canonical --json
    """
    from rnagc.runtime.checking import check

    found = check(architecture, constants=constants)
    click.echo(json.dumps(found.as_dict()) if as_json else found.describe())
    if not found.passed:
        raise click.exceptions.Exit(1)
