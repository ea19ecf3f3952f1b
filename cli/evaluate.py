"""`rnagc evaluate`."""

import json
import sys
from collections.abc import Sequence
from typing import Any

import click
from tqdm import tqdm

from rnagc.cli import common
from rnagc.cli.batch import executor_at
from rnagc.runtime.accuracy import format_report
from rnagc.runtime.consensus.evaluation import evaluate_alignments
from rnagc.runtime.consensus.methods import METHODS
from rnagc.runtime.evaluation import evaluate, scorable
from rnagc.runtime.formats import open_output
from rnagc.runtime.loading import Constants


@click.command()
@click.argument("data", metavar="DATA...", nargs=-1, required=True, type=click.Path(readable=False))
@common.model_option
@common.temperature_option
@common.constants_option
@common.decoder_option
@common.gamma_option
@click.option("--sweep", is_flag=True, help="Try gammas from 2^-5 to 2^10, and report the best.")
@click.option(
    "--predictions",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Score the structures in this file or folder, and fold nothing.",
)
@click.option(
    "--method",
    type=click.Choice(METHODS),
    help="DATA holds alignments: score this method's consensus, on columns and on rows.",
)
@click.option(
    "--references",
    type=click.Path(readable=False),
    metavar="FILE",
    multiple=True,
    help="For re-aligned DATA: the alignments, in the same order, that hold the structures.",
)
@click.option("--pseudoknots", is_flag=True, help="Count pseudoknot pairs like any other.")
@click.option(
    "--resamples",
    type=click.IntRange(0, 1_000_000),
    default=1000,
    show_default=True,
    help="For the bootstrap intervals; 0 for none.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="For the bootstrap.")
@click.option("--details", is_flag=True, help="Add each sequence's figures to the JSON.")
@common.json_option
@common.output_option
@common.threads_option
@common.scheduler_option
def command(
    data: Sequence[str],
    model: str | None,
    temperature: float | None,
    constants: Constants,
    method: str | None,
    references: Sequence[str],
    as_json: bool,
    output: str | None,
    scheduler: str | None,
    **arguments: Any,
) -> None:
    """Score a model, or another tool's predictions, against known structures.

    Reports sensitivity, PPV, F and MCC: pooled and per sequence, exact and with slip, and by
    family. DATA is a file of structures in any common format, or a folder of them.

    \b
    Examples:
      rnagc evaluate structures.sto -m contrafold
      rnagc evaluate structures.sto -m turner2004 --decoder centroid --sweep --json
      rnagc evaluate structures.sto --predictions rnafold.out
      rnagc evaluate realigned/ --method centroidalifold --references curated/
    """
    if arguments["details"] and not as_json:
        raise click.UsageError("--details needs --json.")
    loaded = common.load_if_named(model, temperature, constants)
    with executor_at(scheduler) as executor, open_output(output) as stream:
        if method or references:
            for name in ("sweep", "predictions", "details"):
                if arguments.pop(name):
                    raise click.UsageError(f"--{name} is not for consensus structures.")
            arguments |= {"references": references or None, "model": loaded}
            report = evaluate_alignments(data, method, **arguments, executor=executor)
        else:
            known, hidden = scorable(data), not sys.stderr.isatty()
            with tqdm(total=len(known), leave=False, delay=0.5, disable=hidden) as bar:
                report = evaluate(
                    known, loaded, **arguments, executor=executor, progress=bar.update
                )
        stream.write(json.dumps(report, indent=1) + "\n" if as_json else format_report(report))
