"""`rnagc compile`."""

import click

from rnagc.cli import common
from rnagc.runtime.loading import Constants, load_architecture


@click.command()
@common.architecture_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False),
    default=".",
    metavar="DIR",
    help="Write the module inside this folder.  [default: the current one]",
)
@click.option(
    "--params",
    metavar="FILE",
    shell_complete=common.complete_model,
    help="The values that the module carries: a model, by name or file.  [default: ARCH's own]",
)
@common.constants_option
@click.option("--name", metavar="NAME", help="Of the module.  [default: the architecture's]")
@click.option("--project", is_flag=True, help="Write a project that pip can install.")
def command(
    architecture: str,
    output: str,
    params: str | None,
    constants: Constants,
    name: str | None,
    project: bool,
) -> None:
    """Write an architecture as an importable Python module.

    The module holds its values, its C source and its kernels, so it folds without a C compiler. On
    another kind of CPU it rebuilds them. ARCH is a built-in name, a .rnag file or a model.

    \b
    Examples:
      rnagc compile mine.rnag --params mine.json
      python -c "import mine; print(mine.load().fold('GGGGAAAACCCC'))"
      rnagc compile refined --name my_refined
      rnagc compile mine.json --project -o dist && pip install dist/mine
    """
    from rnagc.runtime.compiling import compile

    for warning in load_architecture(architecture, constants).warnings:
        click.echo(warning, err=True)
    path = compile(
        architecture, output, parameters=params, constants=constants, name=name, project=project
    )
    click.echo(path)
