"""`rnagc plot`. Matplotlib is imported only to draw, so that --help works without it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

import rnagc
from rnagc.cli import common
from rnagc.cli.progress import Progress
from rnagc.codegen.toolchain import BuildError
from rnagc.dsl.errors import Error
from rnagc.runtime.formats import FormatError, Record, read, read_alignments
from rnagc.runtime.formats.streams import stem
from rnagc.runtime.loading import load
from rnagc.runtime.model import Model

if TYPE_CHECKING:
    from rnagc.runtime.plots import Picture
    from rnagc.runtime.plots.records import Named


class _Kinds(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, *ctx.help_option_names):
            args = ["structure", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_Kinds, subcommand_metavar="[KIND] ARGS...")
def command() -> None:
    """Draw structures, alignments, accuracy and parameters as SVG, PNG or PDF.

    The default KIND is structure. With several records, x.pdf gets a page for each, and x.svg or
    x.png becomes x-1.svg, x-2.svg and so on. Needs `pip install 'rnagc[plot]'`.

    \b
    Examples:
      rnagc plot trna.fa -o trna.svg
      rnagc plot arcs known.dbn -o arcs.pdf
      rnagc plot table stack -m turner2004 -o stack.png
    """


def _picture_path(ctx: click.Context, param: click.Parameter, path: str) -> str:
    from rnagc.runtime.plots.picture import format_of

    try:
        format_of(path)
    except Error as error:
        raise click.BadParameter(str(error)) from None
    return path


_output_option = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(readable=False),
    metavar="FILE",
    callback=_picture_path,
    help="A name that ends in .svg, .png or .pdf; or - for SVG on standard output.",
)
_name_option = click.option(
    "--name", "names", multiple=True, metavar="NAME", help="Draw only this one. May be repeated."
)
_title_option = click.option("--title", default="", help="Text above the picture.")


def _record_options(function: common.Command) -> common.Command:
    for option in (
        common.evidence_options,
        common.gamma_option,
        common.decoder_option,
        common.model_options,
        _name_option,
        _output_option,
        common.inputs_argument,
    ):
        function = option(function)
    return function


def _draw_each(
    draw: Callable[[Named], Picture],
    reader: Callable[[Callable[[Error], None]], Iterable[Named]],
    names: Sequence[str],
    output: str,
) -> None:
    """What cannot be read or drawn is reported and skipped, and the exit status is then 1."""
    from rnagc.runtime.plots.records import choose

    def pictures(items: Iterable[Named], progress: Progress) -> Iterator[Picture | None]:
        for item in items:
            try:
                picture = draw(item)
            except BuildError:
                raise
            except Error as error:
                located = FormatError(str(error), item.file, item.line, 0, item.name)
                progress.skip(error if isinstance(error, FormatError) else located)
                yield None
            else:
                progress.write("")
                yield picture

    with Progress(beside=sys.stderr, unit="pictures") as progress:
        chosen = choose(reader(progress.skip), names)
        files = rnagc.plot.save_all(pictures(chosen, progress), output)
    if files and files != [output]:
        click.echo(f"rnagc: wrote {' to '.join(dict.fromkeys([files[0], files[-1]]))}", err=True)
    progress.conclude()


def _draw_records(
    kind: str,
    inputs: Sequence[str],
    names: Sequence[str],
    output: str,
    model: Model,
    evidence: common.EvidenceOptions,
    decoder: str | None,
    gamma: Any,
    **keywords: Any,
) -> None:
    from rnagc.runtime.plots.records import Illustrator

    def records(skip: Callable[[Error], None]) -> Iterator[Record]:
        for path in inputs:
            yield from read(path, skip, constraints=evidence.reads_constraints)

    def admitted(skip: Callable[[Error], None]) -> Iterator[Record]:
        return evidence.admit(one for one in records(skip) if not names or one.name in names)

    draw = getattr(Illustrator(model, evidence, decoder, gamma), kind)
    _draw_each(lambda record: draw(record, **keywords), admitted, names, output)


@command.command()
@_record_options
@click.option(
    "--colour",
    "--color",
    type=click.Choice(["probability", "reactivity", "none"]),
    help="[default: reactivity with --shape or --dms, or else probability]",
)
@click.option("--fold", is_flag=True, help="Draw a prediction even if the file has a structure.")
def structure(**arguments: Any) -> None:
    """A numbered 2D drawing of the file's structure, or else of a prediction.

    \b
    Examples:
      rnagc plot structure rnas.fa -o rnas.pdf
      rnagc plot structure 16S.ct --shape 16S.shape -o 16S.svg
    """
    _draw_records("structure", **arguments)


@command.command()
@_record_options
def arcs(**arguments: Any) -> None:
    """The prediction as arcs, compared with the file's structure.

    \b
    Example:
      rnagc plot arcs known.dbn --decoder mea -o arcs.pdf
    """
    _draw_records("arcs", **arguments)


@command.command()
@_record_options
def dots(**arguments: Any) -> None:
    """A dot plot of pair probabilities, with the file's structure or a prediction.

    \b
    Example:
      rnagc plot dots rnas.fa --name my_rna -o dots.svg
    """
    _draw_records("dot_plot", **arguments)


@command.command()
@common.inputs_argument
@_output_option
@_name_option
@click.option(
    "--rows", type=click.IntRange(1, 500), default=40, show_default=True, help="The most to draw."
)
def alignment(inputs: Sequence[str], output: str, names: Sequence[str], rows: int) -> None:
    """An alignment with its consensus structure and covariation.

    \b
    Examples:
      rnagc plot alignment family.sto -o family.svg
      rnagc alifold family.aln --format stockholm | rnagc plot alignment - -o family.svg
    """
    _draw_each(
        lambda one: rnagc.plot.alignment(one, max_rows=rows),
        lambda skip: (one for path in inputs for one in read_alignments(path, skip)),
        names,
        output,
    )


def _labelled(paths: Sequence[str]) -> dict[str, str]:
    """Paths by their files' names, or by themselves if those are not distinct."""
    short = {stem(path): path for path in paths}
    return short if len(short) == len(paths) else {path: path for path in paths}


@command.command("sen-ppv")
@click.argument("reports", metavar="REPORT...", nargs=-1, required=True, type=click.Path())
@_output_option
@_title_option
def sen_ppv(reports: Sequence[str], output: str, title: str) -> None:
    """Sensitivity against PPV, from reports of `rnagc evaluate --json`.

    \b
    Example:
      rnagc evaluate known.dbn --decoder mea --sweep --json -o turner.json
      rnagc plot sen-ppv turner.json mine.json -o curves.svg
    """
    rnagc.plot.sen_ppv(_labelled(reports), title=title).save(output)


@command.command()
@click.argument(
    "models", metavar="MODEL...", nargs=-1, required=True, shell_complete=common.complete_model
)
@_output_option
@_title_option
def learning(models: Sequence[str], output: str, title: str) -> None:
    """The loss and validation F of each pass of training.

    \b
    Example:
      rnagc plot learning cml.json online.json -o learning.svg
    """
    loaded = {name: load(path) for name, path in _labelled(models).items()}
    rnagc.plot.learning(loaded, title=title).save(output)


@command.command()
@click.argument("name", metavar="TABLE")
@_output_option
@common.model_options
def table(name: str, output: str, model: Model) -> None:
    """A heat map of one of a model's tables.

    \b
    Example:
      rnagc plot table stack -m turner2004 -o stack.svg
    """
    rnagc.plot.heat_map(model, name).save(output)


@command.command()
@common.inputs_argument
@_output_option
@common.model_options
@_title_option
def reliability(inputs: Sequence[str], output: str, model: Model, title: str) -> None:
    """How often pairs of each probability are in the known structures.

    \b
    Example:
      rnagc plot reliability known.dbn -m turner2004 -o reliability.svg
    """
    cases = ((model.ensemble(one.sequence), one) for path in inputs for one in read(path))
    rnagc.plot.reliability(cases, title=title).save(output)
