"""The options that commands share.

A decorator whose name ends in `_options` adds several options and hands the command one value.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from rnagc.cli.batch import Batch
from rnagc.cli.evidence import OPTIONS as EVIDENCE_OPTIONS
from rnagc.cli.evidence import sources
from rnagc.runtime.distribution import DECODERS
from rnagc.runtime.evidence.sources import Sources
from rnagc.runtime.formats import FORMATS
from rnagc.runtime.loading import (
    DEFAULT_ENERGIES,
    DEFAULT_MODEL,
    Constants,
    built_in_architectures,
    built_in_models,
    load,
)
from rnagc.runtime.model import Model

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def bundle(keyword: str, make: Callable[..., object], **options: Decorator) -> Decorator:
    """Add the options, each under its parameter's name. The command gets `keyword=make(...)`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def bundled(**values: Any) -> Any:
            made = make(**{name: values.pop(name) for name in options})
            return command(**values, **{keyword: made})

        for option in reversed(options.values()):
            option(bundled)
        return bundled

    return decorate


def complete_model(ctx: click.Context, param: click.Parameter, start: str) -> list[Any]:
    """Shell completion for a model or an architecture: built-in names, or else files."""
    from click.shell_completion import CompletionItem

    names = sorted({*built_in_models(), *built_in_architectures()})
    found = [name for name in names if name.startswith(start)]
    return found or [CompletionItem(start, type="file")]


def _constants(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> object:
    constants: dict[str, int | str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise click.BadParameter(f"{text!r} is not of the form NAME=VALUE")
        try:
            constants[name] = int(value)
        except ValueError:
            constants[name] = value
    return constants


class _Gamma(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    name = "gamma"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "auto":
            return value
        number = click.FLOAT.convert(value, param, ctx)
        if not 0 < number < float("inf"):
            self.fail(f"{value} is not a positive number", param, ctx)
        return number


def _or_piped(ctx: click.Context, param: click.Parameter, inputs: Sequence[str]) -> Sequence[str]:
    """With no file, read a pipe, as RNAfold does. At a terminal that would look like a hang."""
    if not inputs and sys.stdin.isatty() and not ctx.resilient_parsing:
        raise click.MissingParameter(ctx=ctx, param=param)
    return inputs or ("-",)


inputs_argument = click.argument(
    "inputs", metavar="INPUT...", nargs=-1, type=click.Path(readable=False), callback=_or_piped
)
architecture_argument = click.argument(
    "architecture", metavar="ARCH", shell_complete=complete_model
)
constants_option = click.option(
    "--set",
    "constants",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_constants,
    help="Set a constant of an architecture. May be repeated.",
)
temperature_option = click.option(
    "-T",
    "--temperature",
    type=float,
    metavar="CELSIUS",
    help=f"For a model with enthalpies. If no model is named, this selects {DEFAULT_ENERGIES}.",
)
model_option = click.option(
    "-m",
    "--model",
    metavar="MODEL",
    shell_complete=complete_model,
    help=f"A name from `rnagc models`, or a file.  [default: {DEFAULT_MODEL}]",
)
decoder_option = click.option(
    "--decoder",
    type=click.Choice(DECODERS),
    help="The best structure, or a decoding of pair probabilities.  [default: the model's]",
)
gamma_option = click.option(
    "--gamma",
    type=_Gamma(),
    metavar="G|auto",
    help="Higher gives more pairs; auto takes the gamma of highest pseudo-expected MCC. "
    "Not for the decoder best.  [default: the model's]",
)
output_option = click.option(
    "-o",
    "--output",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Write here, gzipped if the name ends in .gz.  [default: standard output]",
)
_SUFFIXES = {"ct": "ct", "bpseq": "bpseq", "sto": "stockholm", "stk": "stockholm", "jsonl": "jsonl"}


def _format(context: click.Context, _: click.Parameter, named: str | None) -> str:
    """Options that were given come first, so the output is known by now."""
    name = str(context.params.get("output")).lower().removesuffix(".gz")
    return named or _SUFFIXES.get(os.path.splitext(name)[1][1:], "vienna")


format_option = click.option(
    "--format",
    type=click.Choice(FORMATS),
    callback=_format,
    help="[default: as -o ends in .ct, .bpseq, .sto, .stk or .jsonl, or else vienna]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Write JSON.")
threads_option = click.option(
    "-j", "--threads", type=click.IntRange(1), metavar="N", help="[default: all cores]"
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."
)

model_options = bundle(
    "model", load, model=model_option, temperature=temperature_option, constants=constants_option
)
"""Gives `model`, a loaded Model."""
named_model_options = bundle(
    "model",
    load,
    model=click.argument("model", shell_complete=complete_model),
    temperature=temperature_option,
    constants=constants_option,
)
"""The same, for a command whose subject is the model."""


def load_if_named(
    model: str | None, temperature: float | None, constants: Constants
) -> Model | None:
    """For a command that does something else when no option speaks of a model."""
    named = model or temperature is not None or constants
    return load(model, temperature=temperature, constants=constants) if named else None


EvidenceOptions = Sources
evidence_options = bundle("evidence", sources, **EVIDENCE_OPTIONS)
"""Gives `evidence`, an EvidenceOptions."""


batch_options = bundle(
    "batch",
    Batch,
    inputs=inputs_argument,
    output=output_option,
    threads=threads_option,
    scheduler=scheduler_option,
)
"""Gives `batch`, a Batch."""
