"""`rnagc models`."""

import json
from collections.abc import Sequence

import click

from rnagc.cli import common
from rnagc.runtime.catalogue import architectures, models


@click.command()
@common.json_option
def command(as_json: bool) -> None:
    """List the built-in models and architectures.

    A model has values, and is what -m takes. An architecture has none: check, compile or train it.
    With --json, each architecture comes with the path of its file, to copy or extend.

    \b
    Examples:
      rnagc models
      rnagc models --json
    """
    if as_json:
        listed = {
            "models": [model._asdict() for model in models()],
            "architectures": [architecture._asdict() for architecture in architectures()],
        }
        click.echo(json.dumps(listed, indent=2))
        return
    rows = [("MODEL", "ARCHITECTURE", "SCHEME", "UNIT", "DECODER", "")]
    for model in models():
        name = f"{model.name} (default)" if model.default else model.name
        gamma = model.gamma if model.gamma == "auto" else f"{model.gamma:g}"
        decoder = "best" if model.decoder == "best" else f"{model.decoder} {gamma}"
        rows.append(
            (name, model.architecture, model.scheme, model.unit, decoder, model.description)
        )
    _print(rows)
    click.echo()
    _print([("ARCHITECTURE", ""), *((x.name, x.description) for x in architectures())])


def _print(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
