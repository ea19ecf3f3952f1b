"""`rnagc train`."""

import os
import shlex
import sys
from collections.abc import Sequence
from typing import Any

import click
from click.core import ParameterSource
from tqdm import tqdm

from rnagc.cli import common
from rnagc.cli.batch import executor_at
from rnagc.runtime.formats import FormatError
from rnagc.runtime.training.settings import CHOICES, PASSES, RATES, Settings, TrainingError
from rnagc.runtime.training.tidying import DROPPED
from rnagc.runtime.training.trainer import Event, train

_PATH = click.Path(readable=False)


def _setting(name: str, help: str, **details: Any) -> common.Decorator:
    default = Settings._field_defaults[name]
    if name in CHOICES:
        details["type"] = click.Choice(CHOICES[name])
    flag = "--" + name.replace("_", "-")
    return click.option(flag, default=default, show_default=True, help=help, **details)


def _listed(defaults: dict[str, Any]) -> str:
    return f"  [default: {', '.join(f'{name} {x}' for name, x in defaults.items())}]"


def _weights(ctx: click.Context, param: click.Parameter, text: str | None) -> list[float] | None:
    return None if text is None else [click.FLOAT(x, param, ctx) for x in text.split(",")]


def _l2(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> object:
    parts = (text.rpartition("=") for text in texts)
    by_table = {name or "*": click.FLOAT(x, param, ctx) for name, _, x in parts}
    return by_table if by_table.keys() - {"*"} else by_table.get("*", Settings().l2)


@click.command()
@common.architecture_argument
@click.argument("data", metavar="DATA...", nargs=-1, type=_PATH)
@click.option("-o", "--output", type=_PATH, metavar="MODEL", required=True, help="The model file.")
@_setting("method", "Counting, conditional likelihood, mini-batches, or from sequences alone.")
@common.constants_option
@click.option("--start", metavar="MODEL", help="Begin with this model's tables.")
@click.option("--freeze", "frozen", metavar="TABLE", multiple=True, help="May be repeated.")
@click.option("--weights", metavar="W,...", callback=_weights, help="One for each DATA.")
@_setting("balance", "Divide a record's weight by its family's size to this power.")
@_setting("length_power", "Divide a record's weight by its length to this power.")
@_setting("longest", "Leave out longer records.", type=int, metavar="N")
@click.option(
    "--validation",
    type=_PATH,
    metavar="DATA",
    multiple=True,
    help="Choose the pass, decoder and gamma on these structures.",
)
@_setting("pseudocount", "ml, em: added to every count.")
@_setting("tails", "ml: whether a tail may fall more slowly than its table.")
@click.option("--counts", type=_PATH, metavar="FILE", multiple=True, help="ml: add saved counts.")
@click.option("--save-counts", type=_PATH, metavar="FILE", help="ml: save the counts.")
@click.option(
    "--l2",
    metavar="[TABLE=]X",
    multiple=True,
    callback=_l2,
    help="cml, online: the strength of the prior, for all tables or for one.  [default: 1]",
)
@_setting("prior", "cml, online: where the prior pulls the weights.")
@_setting("margin", "cml, online: the cost of a wrong pair.")
@_setting("miss", "cml, online: the cost of a missed pair.  [default: the margin]", type=float)
@_setting("doubt", "cml, online: the cost of taking a reference's pair to be wrong.", type=float)
@_setting("extra", "cml, online: the cost of adding one to it.  [default: the doubt]", type=float)
@_setting("loss", "online: over all structures, or over the best rival.")
@_setting("optimiser", "online: how a step is taken.")
@_setting("rate", "online: the step size." + _listed(RATES), type=float)
@_setting("batch", "online: records to a step.")
@click.option("--average/--no-average", default=True, help="online: average the steps.")
@_setting("passes", "The most passes over the data." + _listed(PASSES), type=int)
@_setting("patience", "Stop after this many passes without a better validation F.", type=int)
@_setting("tolerance", "Stop when the loss changes by less than this share.")
@_setting("seed", "For the order of records, and the start of em.")
@click.option("--checkpoint", type=_PATH, metavar="FILE", help="Save here, and resume from here.")
@common.threads_option
@common.scheduler_option
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
def command(output: str, scheduler: str | None, quiet: bool, **arguments: Any) -> None:
    """Fit an architecture's parameters to RNAs.

    ARCH is a built-in architecture or a .rnag file. DATA is a file of structures in any common
    format, or a folder of them. What the grammar cannot derive is dropped and reported.

    \b
    Examples:
      rnagc train g6 structures.sto -o g6.json
      rnagc train basic a.sto b.sto --weights 1,2 --validation held-out.dbn -o basic.json
      rnagc train contrafold structures.sto --method online --margin 0.3 -o weights.json
      rnagc train nearest_neighbor ct/ --method cml --start turner2004 -o tuned.json
      rnagc train g6 sequences.fa --method em --start g6 -o adapted.json
    """
    if not arguments["data"] and not arguments["counts"]:
        raise click.UsageError("Missing argument 'DATA...'.")
    try:
        Settings(**{name: arguments[name] for name in Settings._fields}).checked()
    except TrainingError as error:
        raise click.UsageError(str(error)) from None
    if not os.path.isdir(os.path.dirname(output) or ".") or os.path.isdir(output):
        raise FormatError("cannot write: this is no file in a folder that exists", output)
    arguments["validation"] = arguments["validation"] or None

    hidden = quiet or not sys.stderr.isatty()
    with (
        executor_at(scheduler) as executor,
        tqdm(unit=" records", leave=False, delay=0.5, disable=hidden) as bar,
    ):

        def show(event: Event) -> None:
            if bar.total != event.total or (event.records and bar.n >= event.total):
                bar.n, bar.total = 0, event.total
            bar.update(event.records)
            for line in _lines(event, quiet):
                bar.write(line, sys.stderr)

        model = train(**arguments, executor=executor, progress=show)
    model.replace(provenance={**model.provenance, "command": _command_line()}).save(output)
    if (held_out := model.provenance.get("validation")) and not quiet:
        choice = model.decoder + (f" at gamma {model.gamma}" if model.decoder != "best" else "")
        click.echo(f"decoder {choice}: validation F {100 * held_out['pooled_f']:.1f}", err=True)


def _lines(event: Event, quiet: bool) -> list[str]:
    if event.dropped is not None:
        lines = [f"dropped {DROPPED[name]}: {n:,}" for name, n in sorted(event.dropped.items())]
        return lines if quiet or not event.total else [f"{event.total:,} records", *lines]
    if quiet or not (row := event.finished):
        return []
    accuracy = f", validation F {100 * row['validation_f']:.1f}" if "validation_f" in row else ""
    return [f"pass {row['pass']}: loss {row['loss']:.2f}{accuracy}"]


def _command_line() -> str:
    """The command that remakes the model, with no folders and none of the options for one run."""
    context, words = click.get_current_context(), ["rnagc", "train"]
    passing = ("output", "threads", "scheduler", "quiet", "checkpoint", "save_counts")
    for param in context.command.params:
        if param.name in passing or param.name not in context.params:
            continue
        if context.get_parameter_source(param.name) is ParameterSource.DEFAULT:
            continue
        value = context.params[param.name]
        if isinstance(value, dict):
            value = tuple(f"{name}={x}" for name, x in value.items())
        elif isinstance(value, list):
            value = ",".join(f"{x:g}" for x in value)
        for one in value if isinstance(value, tuple) else [value]:
            if isinstance(one, bool):
                words.append((param.opts if one else param.secondary_opts)[-1])
            else:
                flag = param.opts[-1:] if isinstance(param, click.Option) else []
                words += [*flag, os.path.basename(os.path.normpath(str(one)))]
    return shlex.join(words)
